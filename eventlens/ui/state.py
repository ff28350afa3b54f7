"""The state of a view, which is its address.

A control takes its value from here, as in `st.toggle("All", **state.linked("all", False))`. The
value belongs to the page's subject and to the values named in `of`, and is dropped when one of
them changes. An untouched control follows its default.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.elements.lib.mutable_tab_container import TabContainer
from streamlit.runtime.scriptrunner import get_script_run_ctx

from eventlens.ui.text import plain

Address = dict[str, list[str]]
Control = dict[str, Any]  # keyword arguments for one of Streamlit's
Owners = str | tuple[str, ...]

_SUBJECTS = ("run", "dataset", "upload")
_OF_THE_PAGE = ("tab", "like")
_LARGEST = 2**53 - 1  # that a browser holds exactly
_FIRST: Any = object()


@dataclass
class _View:
    page: str
    address: Address = field(default_factory=dict)
    sent: list[Address] = field(default_factory=list)  # those that the browser may still hold
    owners: dict[str, tuple[str, ...]] = field(default_factory=dict)
    restored: bool = False
    next_page: str = ""
    next_address: Address | None = None


def open_page(page: str) -> None:
    """Follow a link, or Back. A bare address reopens the page as it was left."""
    view = st.session_state.setdefault(f"view of {page}", _View(page))
    asked = {name: st.query_params.get_all(name) for name in st.query_params}
    back = getattr(get_script_run_ctx(), "is_history_navigation", False)
    arrived = st.session_state.get("view") is not view
    # On leaving, the browser gets the next page's address first, and holds it with this page.
    halfway = asked == view.next_address and view.next_page != page
    if halfway and not back:  # A second click, at just that moment.
        st.switch_page(f"pages/{view.next_page}.py", query_params=asked)
    view.restored = halfway or (arrived and not asked and not back)
    # A quick second click reports an address from before the first, which must not undo it.
    if back or arrived or asked not in view.sent:
        view.address, view.sent = view.address if view.restored else dict(asked), [asked]
    del view.sent[: view.sent.index(asked)]
    st.session_state.update(view=view, notices=st.container())
    _publish()


def leave_for(page: str, **address: str) -> NoReturn:
    """Open a page on a subject. A second click leads there too, and Back finds this as it was."""
    view = _view()
    view.next_page, view.next_address = page, {name: [text] for name, text in address.items()}
    st.switch_page(f"pages/{page}.py", query_params=address)


def subject(name: str, ids: Collection[str], kind: str) -> str | None:
    """The link's id, even a dead one. Without a link, this `kind`'s last choice or the first."""
    chosen, last = value(name, None), st.session_state.get(f"last {kind}")
    if chosen is None or _view().restored:
        usual = last if last in ids else next(iter(ids), None)
        if chosen not in (None, usual):
            change(name, None)
        _view().address |= {name: [usual]} if usual else {}
        chosen = usual
        _publish()
    st.session_state[f"last {kind}"] = chosen
    return chosen


def value(name: str, default: Any, fits: Callable[[Any], bool] | None = None) -> Any:
    """What the address says. Without `fits`, it is of the default's type, or text."""
    if (texts := _view().address.get(name)) is None:
        return default
    fits = fits or (lambda it: type(it) is (str if default is None else type(default)))
    if texts == [""] and not isinstance(default, list):
        return "" if fits("") else None if fits(None) else default
    found = []
    for text in dict.fromkeys(filter(None, texts)):
        readings = [text]
        with suppress(ValueError):
            readings.append(json.loads(text.lower()))
        fitting = [it for it in readings if not isinstance(it, list | dict) and fits(it)]
        found += fitting[:1]
        if not fitting:
            warn(f"The address asks for {name} “{text}”, which is not here, so it is ignored.")
    return found if isinstance(default, list) else next(iter(found), default)


def change(name: str, new: Any) -> None:
    """Set a value, from a callback or before a rerun, and drop what belonged to the old one."""
    view = _view()
    view.address.pop(name, None)
    if name in _SUBJECTS:
        view.address = {each: view.address[each] for each in _OF_THE_PAGE if each in view.address}
    for owned, owners in view.owners.items():
        if name in owners:
            change(owned, None)
    if new is not None:
        parts = (new or [""]) if isinstance(new, list) else [new]
        view.address[name] = [it if isinstance(it, str) else json.dumps(it) for it in parts]


def notices() -> DeltaGenerator:
    """The space under the page's title."""
    return st.session_state["notices"]


def warn(text: str) -> None:
    notices().warning(plain(text), icon=":material/link_off:")


def linked(name: str, default: Any, *, of: Owners = ()) -> Control:
    """For a switch, or for text."""
    return control(name, default, value(name, default), of)


def one_of(name: str, options: Collection, default: Any = _FIRST, *, of: Owners = ()) -> Control:
    """`options` may map values to their labels."""
    default = next(iter(options)) if default is _FIRST else default
    chosen = value(name, default, lambda it: it in options)
    return choice(name, options, default, chosen, of)


def choice(name: str, options: Collection, default: Any, current: Any, of: Owners = ()) -> Control:
    """The browser reports a choice by its label, so other labels make another control."""
    labels = options if isinstance(options, Mapping) else {}
    # Streamlit may still ask for the label of an option that has gone.
    listing = {"options": list(options), "format_func": lambda it: labels.get(it, str(it))}
    return control(name, default, current, of, hash(tuple(labels.items()))) | listing


def some_of(name: str, options: Collection, default: Sequence = (), *, of: Owners = ()) -> Control:
    return one_of(name, options, list(default), of=of)


def between(name: str, least: Any, most: Any, default: Any, *, of: Owners = ()) -> Control:
    """For a number of the type of `least`. There is no upper limit if `most` is None."""
    top = _LARGEST if most is None else most
    number = value(name, default, lambda it: type(it) in (int, type(least)) and least <= it <= top)
    number = None if number is None else type(least)(number)
    return control(name, default, number, of, least, most) | {"min_value": least, "max_value": most}


def tabs(labels: list[str]) -> Sequence[TabContainer]:
    chosen = value("tab", labels[0], lambda it: it in labels)
    return st.tabs(labels, **control("tab", labels[0], chosen))


def key(name: str, *details: object) -> str:
    """A key for Streamlit that no control of another page or subject has."""
    view = _view()
    owners = () if name in _OF_THE_PAGE + _SUBJECTS else (*_SUBJECTS, *view.owners.get(name, ()))
    return repr((view.page, name, [view.address.get(owner) for owner in owners], details))


def control(name: str, default: Any, current: Any, of: Owners = (), *details: object) -> Control:
    """Show `current`, and put the user's changes in the address."""
    belongs(name, of)
    widget = key(name, *details)

    @while_open
    def on_change() -> None:
        new = st.session_state[widget]
        change(name, None if new == default else new)
        if new is None and default is not None:  # Cleared, which is not the same as untouched.
            _view().address[name] = [""]

    # Setting it at every run would wipe what the user is still typing.
    if widget not in st.session_state or st.session_state[widget] != current:
        st.session_state[widget] = current
    return {"key": widget, "on_change": on_change}


def while_open(on_change: Callable[[], None]) -> Callable[[], None]:
    """For a control's callback. A late click reports every control of a page that was left."""
    view = _view()
    return lambda: on_change() if _view() is view else None


def belongs(name: str, of: Owners) -> None:
    """Drop this value when one of those changes."""
    _view().owners[name] = (of,) if isinstance(of, str) else of


def _view() -> _View:
    return st.session_state["view"]


def _publish() -> None:
    """Each write is a step in the browser's history, so there is one for all of a run's changes."""
    view = _view()
    if view.sent[-1] != view.address or len(view.sent) > 1:
        view.sent.append(dict(view.address))
        st.query_params.from_dict(view.address)
