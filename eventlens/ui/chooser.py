"""Choosing one of very many names, with the choice kept in the page's address."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from eventlens.ui import state
from eventlens.ui.text import plain

_MOST_LISTED = 2000
_MOST_SUGGESTED = 8
_MOST_CHOSEN = 50


def choose_name(
    label: str,
    names: pd.Index,
    name: str,
    meaning: str,
    *,
    blank: str | None = None,
    of: state.Owners = (),
) -> str | None:
    """A box that lists the first of `names`, and lets the user type any other. Returns the choice.

    The address keeps it under `name`, and `meaning` is the tooltip. With `blank`, the box may be
    left empty, and then shows that text. The result is None if so, or for an unknown name.
    """
    default = None if blank else names[0]
    asked = state.value(name, default) or default
    chosen = None if asked is None else _look_up(asked, names)
    st.selectbox(
        label,
        index=None if blank or chosen is None else 0,
        placeholder=blank,
        **_listing(names, [] if chosen is None else [chosen], meaning),
        **state.control(name, None if chosen is None else default, chosen, of),
    )
    return chosen


def choose_names(
    label: str,
    names: pd.Index,
    name: str,
    meaning: str,
    *,
    blank: str,
    start: Sequence[str] = (),
    of: state.Owners = (),
) -> list[str]:
    """Like `choose_name`, for any number of `names`, beginning with those of `start`."""
    asked = state.value(name, list(start), lambda it: isinstance(it, str))[:_MOST_CHOSEN]
    chosen = [each for each in asked if _look_up(each, names) is not None]
    return st.multiselect(
        label,
        placeholder=blank,
        max_selections=_MOST_CHOSEN,
        **_listing(names, chosen, meaning),
        **state.control(name, list(start), chosen, of),
    )


def _listing(names: pd.Index, chosen: list[str], meaning: str) -> state.Control:
    is_long = len(names) > _MOST_LISTED
    listed = list(dict.fromkeys([*names[:_MOST_LISTED], *chosen]))
    if is_long:
        meaning += " Type any name that is not listed, and press Enter."
    return {"options": listed, "accept_new_options": is_long, "help": meaning}


def _look_up(typed: str, names: pd.Index) -> str | None:
    if typed in names:
        return typed
    near = names[names.str.contains(typed, case=False, regex=False)][:_MOST_SUGGESTED]
    hint = f" These contain it: {', '.join(near)}." if len(near) else ""
    st.warning(plain(f"There is no “{typed}” here.{hint}"))
    return None
