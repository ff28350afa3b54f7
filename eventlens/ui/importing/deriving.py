"""A new data set from a stored one: a slice, less some markers, or with a table joined on."""

from typing import Any, NoReturn

import pandas as pd
import streamlit as st

from eventlens.intake import Refinement, refine
from eventlens.intake.imported import NAMED
from eventlens.runs import Dataset
from eventlens.runs.label import LONGEST_NAME
from eventlens.ui import loaded, state
from eventlens.ui.chooser import choose_names
from eventlens.ui.session import home
from eventlens.ui.uploads import saved

_TABLES = {"names": "Names for ids", "attributes": "Columns to slice by"}


def show_slicing(dataset: Dataset) -> None:
    table, named = loaded.table(dataset), NAMED[dataset.kind]
    st.write("Make a data set from part of this one, to clean it or to compare runs between parts.")
    meaning = "Such as postage or a heartbeat, which say nothing about the rest."
    names = _values(table[named])
    left_out = choose_names(f"Leave out {named}s", names, "leave", meaning, blank="None")
    left, right = st.columns(2)
    column = left.selectbox(
        "Keep rows by",
        index=None,
        placeholder="Any column",
        help="Such as a country or a topic. “Add a table” brings in more columns.",
        **state.one_of(
            "by", table.columns[table.notna().any()].drop("time", errors="ignore"), None
        ),
    )
    kept: list[str] = []
    if column:
        with right:
            meaning = "Rows with any of these values are kept."
            values = _values(table[column])
            kept = choose_names("Values", values, "values", meaning, blank="All", of="by")
    report = dataset.report
    since, until = (
        place.text_input(
            label,
            placeholder=time,
            help=f"Written like {time}, and included.",
            **state.linked(label.lower(), ""),
        )
        for place, label, time in zip(
            st.columns(2), ("From", "Until"), (report.first_time, report.last_time), strict=True
        )
    )
    refinement = Refinement(
        leave_out=tuple(left_out),
        where={column: kept} if column and kept else {},
        since=since.strip() or None,
        until=until.strip() or None,
    )
    parts = [*kept, *filter(None, [since, until]), *(f"no {name}" for name in left_out)]
    if name := _confirmed(
        "name", f"{dataset.name}: {', '.join(parts)}" if parts else "", bool(parts)
    ):
        _save(name, dataset, refinement)


def show_joining(dataset: Dataset) -> None:
    st.write("Bring a table whose first column holds ids of this data set.")
    field: Any = st.radio(
        "It gives",
        horizontal=True,
        help="Names replace the ids in every result. Columns, such as a sequence’s topic or a "
        "customer’s region, can be sliced by.",
        **state.one_of("gives", _TABLES),
    )
    upload = st.file_uploader("Table", help="In any format of Upload’s.", key=state.key("table"))
    if (
        name := _confirmed("joined", f"{dataset.name}, with {field}", upload is not None)
    ) and upload:
        with saved([upload]) as (path,):
            _save(
                name,
                dataset,
                Refinement(names=path) if field == "names" else Refinement(attributes=path),
            )


def _values(column: pd.Series) -> pd.Index:
    """The commonest first."""
    counts = column.value_counts()
    values = counts.index[counts > 0]
    return values.map("{:.15g}".format) if column.dtype.kind in "iuf" else values.astype(str)


def _confirmed(key: str, suggestion: str, ready: bool) -> str | None:
    """The new data set's name, once the button is pressed."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        named = state.linked(key, suggestion[:LONGEST_NAME])
        name = st.text_input("New name", help="This one stays as it is.", **named)
        meaning = "The rows that go are listed in its report."
        if st.button("Save as a new data set", type="primary", disabled=not ready, help=meaning):
            return name or suggestion[:LONGEST_NAME]
    return None


def _save(name: str, dataset: Dataset, refinement: Refinement) -> NoReturn:
    with st.spinner("Saving"):
        made = home().add_dataset(name, refine(dataset.imported(), refinement))
    st.switch_page("pages/datasets.py", query_params={"dataset": made.id})
