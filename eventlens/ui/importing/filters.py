"""The controls that choose a slice's rows."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.intake.clock import OFFSET, typed
from eventlens.intake.imported import NAMED, OWNER
from eventlens.intake.items import not_goods
from eventlens.intake.slicing import SIGNS
from eventlens.runs import Dataset
from eventlens.ui import state
from eventlens.ui.chooser import choose_names
from eventlens.ui.text import plain

Filter = tuple[str, str, list[str]]  # A column, a sign, and values.

_SIGNS = {"=": "is", **SIGNS}
_MOST_FILTERS = 6


def choose_left_out(dataset: Dataset, table: pd.DataFrame) -> list[str]:
    named = NAMED[dataset.kind]
    meaning = "Such as postage or a heartbeat, which say nothing about the rest."
    if not len(names := _values(table[named])):
        return []
    left_out = choose_names(f"Leave out {named}s", names, "leave", meaning, blank="None")
    extras = not_goods(table, dataset.report) if dataset.kind == "orders" else []
    if more := [name for name in extras if name not in left_out]:
        st.button(
            "Leave out what is not goods",
            help=plain(", ".join(more)),
            on_click=state.change,
            args=["leave", left_out + more],
        )
    return left_out


def choose_filters(table: pd.DataFrame) -> list[Filter]:
    """Each filter that is filled in brings a row for another."""
    columns = table.columns[table.notna().any()].drop(["time", OFFSET], errors="ignore")
    filters = []
    for place in range(_MOST_FILTERS):
        suffix, (left, middle, right) = str(place or ""), st.columns([2, 1, 2])
        by = f"by{suffix}"
        column = left.selectbox(
            "And by" if place else "Keep rows by",
            index=None,
            placeholder="Any column",
            help="Such as a country or a topic. “Add a table” brings in more columns.",
            **state.one_of(by, columns, None),
        )
        values: list[str] = []
        if column:
            meaning = "Numbers and dates can be compared."
            sign: Any = middle.selectbox(
                "Which", help=meaning, **state.one_of(f"sign{suffix}", _SIGNS, of=by)
            )
            with right:
                values = _choose_values(table[column], sign, suffix)
            filters += [(column, sign, values)] * bool(values)
        if not values and not any(
            state.value(f"by{it}", None) for it in range(place + 1, _MOST_FILTERS)
        ):
            break
    return filters


def _choose_values(column: pd.Series, sign: str, suffix: str) -> list[str]:
    if sign in ("=", "!="):
        meaning = f"Rows with any of these values are {'kept' if sign == '=' else 'dropped'}."
        names, name = _values(column), f"values{suffix}"
        return choose_names("Values", names, name, meaning, blank="Choose", of=f"by{suffix}")
    meaning = "A number, or a date such as 2024-03-31."
    bound = st.text_input(
        "Value", help=meaning, **state.linked(f"bound{suffix}", "", of=f"by{suffix}")
    )
    return [typed(bound)] if typed(bound) else []


def choose_period(dataset: Dataset) -> tuple[str, str, bool]:
    ends = {"From": dataset.report.first_time, "Until": dataset.report.last_time}
    since, until = (
        typed(
            place.text_input(
                label,
                placeholder=time,
                help=f"Written like `{time}`, on the file’s own clock, and included.",
                **state.linked(label.lower(), ""),
            )
        )
        for place, (label, time) in zip(st.columns(2), ends.items(), strict=True)
    )
    by_start = st.checkbox(
        f"Keep whole {OWNER[dataset.kind].removesuffix('_id')}s, by when they began",
        help="Otherwise a period cuts them in the middle, and late events look like first ones.",
        disabled=not (since or until),
        **state.linked("by_start", False),
    )
    return since, until, by_start and bool(since or until)


def _values(column: pd.Series) -> pd.Index:
    """The commonest first."""
    counts = column.value_counts()
    values = counts.index[counts > 0]
    return values.map("{:.15g}".format) if column.dtype.kind in "iuf" else values.astype(str)
