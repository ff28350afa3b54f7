"""The state of a view, which is kept in the page's address.

A control takes its value from here, as in `st.toggle("All", **state.linked("all", False))`. The
value belongs to the page's subject (its run, data set or upload) and to the values named in `of`,
and is dropped when one of them changes. An untouched control follows its default.

The functions that return a `Control` share these arguments: `name` is the value's name in the
address, `default` is what the control shows while the address lacks that name, and `of` names the
values that it belongs to.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

import streamlit as st

from eventlens.ui.internals import Container, browser_holds, came_by_history
from eventlens.ui.text import plain

Address = dict[str, list[str]]
Control = dict[str, Any]  # keyword arguments for one of Streamlit's controls
Owners = str | tuple[str, ...]

_SUBJECTS = ("run", "dataset", "upload")
_OF_THE_PAGE = ("tab", "like")  # These outlive a change of subject.
_LARGEST = 2**53 - 1  # whole number that a browser holds exactly
_FIRST: Any = object()  # As a default: the first option.


@dataclass
class _View:
    """What one browser tab remembers of one page."""

    page: str
    address: Address = field(default_factory=dict)
    sent: list[Address] = field(default_factory=list)  # those that the browser may still hold
    owners: dict[str, tuple[str, ...]] = field(default_factory=dict)
    replaced: Counter[str] = field(default_factory=Counter)  # how often, for each control's key
    restored: bool = False  # whether the address was remembered, and not given by a link
    next_page: str = ""
    next_address: Address | None = None


def open_page(page: str) -> None:
    """Read the address of the script `page`. A bare address reopens the page as it was left."""
    view = st.session_state.setdefault(f"view of {page}", _View(page))
    asked = {name: st.query_params.get_all(name) for name in st.query_params}
    back = came_by_history()
    arrived = st.session_state.get("view") is not view
    # On leaving, the browser gets the next page's address first, and holds it with this page.
    halfway = asked == view.next_address and view.next_page != page
    if halfway and not back:  # A second click came at just that moment.
        st.switch_page(f"pages/{view.next_page}.py", query_params=asked)
    view.restored = halfway or (arrived and not asked and not back)
    # A quick second click reports an address from before the first, which must not undo it.
    if back or arrived or asked not in view.sent:
        view.sent = [asked]
        if not view.restored:
            view.address = dict(asked)
    del view.sent[: view.sent.index(asked)]
    st.session_state.update(view=view, notices=st.container())
    _publish()


def leave_for(page: str, **address: str) -> NoReturn:
    """Open `page` at `address`. A second click leads there too, and Back finds this as it was."""
    view = _view()
    view.next_page, view.next_address = page, {name: [text] for name, text in address.items()}
    st.switch_page(f"pages/{page}.py", query_params=address)


def subject(name: str, ids: Collection[str], kind: str) -> str | None:
    """The id that the address gives for `name`, even if it is not among `ids`.

    Without one, it is the last choice of this `kind` on any page, or else the first of `ids`.
    """
    chosen, last = value(name, None), st.session_state.get(f"last {kind}")
    if chosen is None or _view().restored:
        usual = last if last in ids else next(iter(ids), None)
        if chosen not in (None, usual):
            change(name, None)
        if usual:
            _view().address[name] = [usual]
        chosen = usual
        _publish()
    st.session_state[f"last {kind}"] = chosen
    return chosen


def value(name: str, default: Any, fits: Callable[[Any], bool] | None = None) -> Any:
    """What the address says of `name`, or `default`. A list as the default gives a list.

    A value that `fits` refuses is ignored with a warning. Without `fits`, a value must be of the
    default's type, or text where the default is None.
    """
    if (texts := _view().address.get(name)) is None:
        return default
    fits = fits or (lambda it: type(it) is (str if default is None else type(default)))
    if texts == [""] and not isinstance(default, list):  # The user has cleared the control.
        return next(filter(fits, ("", None)), default)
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


def names() -> list[str]:
    """The names that the address has a value for."""
    return list(_view().address)


def change(name: str, new: Any) -> None:
    """Set `name` to `new`, or unset it with None, and drop what belonged to the old value.

    Call it from a callback, or before a rerun.
    """
    view = _view()
    view.address.pop(name, None)
    if name in _SUBJECTS:
        view.address = {each: view.address[each] for each in _OF_THE_PAGE if each in view.address}
    for owned, owners in view.owners.items():
        if name in owners:
            change(owned, None)
    if new is not None:
        parts = (new or [""]) if isinstance(new, list | tuple) else [new]
        view.address[name] = [it if isinstance(it, str) else json.dumps(it) for it in parts]


def notices() -> Container:
    """The space under the page's title."""
    return st.session_state["notices"]


def warn(text: str) -> None:
    """Show `text`, which says what is wrong with the address, under the page's title."""
    notices().warning(plain(text), icon=":material/link_off:")


def linked(name: str, default: Any, *, of: Owners = ()) -> Control:
    """The arguments of a switch, or of a box for text."""
    return control(name, default, value(name, default), of)


def one_of(name: str, options: Collection, default: Any = _FIRST, *, of: Owners = ()) -> Control:
    """The arguments of a choice of one among `options`, which may map values to their labels."""
    default = next(iter(options)) if default is _FIRST else default
    chosen = value(name, default, lambda it: it in options)
    return choice(name, options, default, chosen, of)


def some_of(name: str, options: Collection, default: Sequence = (), *, of: Owners = ()) -> Control:
    """The arguments of a choice of several among `options`."""
    return one_of(name, options, list(default), of=of)


def choice(name: str, options: Collection, default: Any, current: Any, of: Owners = ()) -> Control:
    """Like `one_of`, where the caller has already read the `current` value."""
    labels = options if isinstance(options, Mapping) else {}
    # Streamlit may still ask for the label of an option that has gone.
    listing = {"options": list(options), "format_func": lambda it: labels.get(it, str(it))}
    # The browser reports a choice by its label, so other labels must make another control.
    return control(name, default, current, of, hash(tuple(labels.items()))) | listing


def between(name: str, least: Any, most: Any, default: Any, *, of: Owners = ()) -> Control:
    """The arguments of a number of the type of `least`. With `most` as None, it has no top."""
    shown = number(name, least, most, default)
    return control(name, default, shown, of, least, most) | {"min_value": least, "max_value": most}


def number(name: str, least: Any, most: Any, default: Any) -> Any:
    """The number that the control of `between` shows."""
    top = _LARGEST if most is None else most
    found = value(name, default, lambda it: type(it) in (int, type(least)) and least <= it <= top)
    return None if found is None else type(least)(found)


def tabs(labels: list[str]) -> Sequence[Any]:
    """Draw tabs with these `labels`, and return them. One of them is `open`."""
    chosen = value("tab", labels[0], lambda it: it in labels)
    # Streamlit takes other labels for other tabs, which must be told again which one is open.
    return st.tabs(labels, **control("tab", labels[0], chosen, (), labels))


def control(name: str, default: Any, current: Any, of: Owners = (), *details: object) -> Control:
    """The arguments of any control: it shows `current`, and puts changes in the address.

    Other `details` make it another control.
    """
    belongs(name, of)
    widget = _showing(key(name, *details), current)

    @while_open
    def on_change() -> None:
        new = st.session_state[widget]
        change(name, None if new == default else new)
        if new is None and default is not None:  # Cleared, which is not the same as untouched.
            _view().address[name] = [""]

    return {"key": widget, "on_change": on_change}


def key(name: str, *details: object) -> str:
    """A key for the control `name`, which differs for each page, subject, owner and `details`."""
    view = _view()
    owners = () if name in _OF_THE_PAGE + _SUBJECTS else (*_SUBJECTS, *view.owners.get(name, ()))
    return repr((view.page, name, [view.address.get(owner) for owner in owners], details))


def while_open(on_change: Callable[[], None]) -> Callable[[], None]:
    """Make the callback `on_change` do nothing once the user has left this page.

    A click that comes late reports every control of the page that was left.
    """
    view = _view()
    return lambda: on_change() if _view() is view else None


def belongs(name: str, of: Owners) -> None:
    """Drop the value `name` whenever one of the values `of` changes."""
    _view().owners[name] = (of,) if isinstance(of, str) else of


def _showing(control_key: str, current: Any) -> str:
    """Make a control show `current`, and return the key to draw it with.

    Streamlit sends a value only in the run that sets it, and the browser takes it only if the
    control is on screen then, which one in a closed popover or expander is not. So the value is
    set in every run until the browser holds it, and no longer, as that would wipe what the user
    is typing. If the browser holds another value, as after Back, a new control takes its place.
    """
    replaced = _view().replaced
    widget = f"{control_key} {replaced[control_key]}"
    if st.session_state.get(widget, current) != current:
        replaced[control_key] += 1
        widget = f"{control_key} {replaced[control_key]}"
    if widget not in st.session_state or not browser_holds(widget):
        st.session_state[widget] = current
    return widget


def _view() -> _View:
    return st.session_state["view"]


def _publish() -> None:
    """Each write is a step in the browser's history, so there is one for all of a run's changes."""
    view = _view()
    if view.sent[-1] != view.address or len(view.sent) > 1:
        view.sent.append(dict(view.address))
        st.query_params.from_dict(view.address)
