"""Choosing one of very many names, with the choice kept in the page's address."""

import pandas as pd
import streamlit as st

from eventlens.ui.text import plain

_MOST_LISTED = 2000
_MOST_SUGGESTED = 8
_MOST_CHOSEN = 50
_TYPING = " Type any name that is not listed, and press Enter."


def choose_name(
    label: str, names: pd.Index, key: str, meaning: str, *, blank: str | None = None
) -> str | None:
    """List the first names, and let the user type any other. `blank` stands for no choice."""
    is_long = len(names) > _MOST_LISTED
    chosen = st.selectbox(
        label,
        names[:_MOST_LISTED].tolist(),
        index=None if blank else 0,
        placeholder=blank,
        accept_new_options=is_long,
        key=key,
        bind="query-params",
        help=meaning + _TYPING * is_long,
    )
    return None if chosen is None else _look_up(chosen, names)


def choose_names(label: str, names: pd.Index, key: str, meaning: str, *, blank: str) -> list[str]:
    is_long = len(names) > _MOST_LISTED
    chosen = st.multiselect(
        label,
        names[:_MOST_LISTED].tolist(),
        placeholder=blank,
        accept_new_options=is_long,
        max_selections=_MOST_CHOSEN,
        key=key,
        bind="query-params",
        help=meaning + _TYPING * is_long,
    )
    return [found for name in chosen if (found := _look_up(name, names)) is not None]


def _look_up(typed: str, names: pd.Index) -> str | None:
    if typed in names:
        return typed
    near = names[names.str.contains(typed, case=False, regex=False)][:_MOST_SUGGESTED]
    hint = f" These contain it: {', '.join(near)}." if len(near) else ""
    st.warning(plain(f"There is no “{typed}” here.{hint}"))
    return None
