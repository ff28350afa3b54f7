"""A new data set from a stored one: a slice, less some markers, or with a table joined on."""

from typing import Any, NoReturn

import pandas as pd
import streamlit as st

from eventlens.intake import Refinement, refine
from eventlens.intake.refining import NAMED
from eventlens.runs import Dataset
from eventlens.runs.label import LONGEST_NAME
from eventlens.ui import loaded
from eventlens.ui.chooser import choose_names
from eventlens.ui.session import home
from eventlens.ui.uploads import saved

_TABLES = {"Names for ids": "names", "Columns to slice by": "attributes"}


def show_slicing(dataset: Dataset) -> None:
    table, named = loaded.table(dataset), NAMED[dataset.kind]
    st.write("Make a data set from part of this one, to clean it or to compare runs between parts.")
    left_out = choose_names(
        f"Leave out {named}s",
        _values(table[named]),
        "leave",
        "Such as postage or a heartbeat, which say nothing about the rest.",
        blank="None",
    )
    left, right = st.columns(2)
    column = left.selectbox(
        "Keep rows by",
        [name for name in table.columns if name != "time" and table[name].notna().any()],
        index=None,
        placeholder="Any column",
        help="Such as a country or a topic. “Add a table” brings in more columns.",
    )
    kept: list[str] = []
    if column:
        with right:
            meaning = "Rows with any of these values are kept."
            kept = choose_names("Values", _values(table[column]), "values", meaning, blank="All")
    report = dataset.report
    since, until = (
        place.text_input(label, placeholder=time, help=f"Written like {time}, and included.")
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
    if name := _confirmed(f"{dataset.name}: {', '.join(parts)}" if parts else "", bool(parts)):
        _save(name, dataset, refinement)


def show_joining(dataset: Dataset) -> None:
    st.write("Bring a table whose first column holds ids of this data set.")
    purpose = st.radio(
        "It gives",
        list(_TABLES),
        horizontal=True,
        help="Names replace the ids in every result. Columns, such as a sequence’s topic or a "
        "customer’s region, can be sliced by.",
    )
    upload = st.file_uploader("Table", help="In any format that the Upload page takes.")
    field = _TABLES[purpose]
    if (name := _confirmed(f"{dataset.name}, with {field}", upload is not None)) and upload:
        with saved([upload]) as (path,):
            table: dict[str, Any] = {field: path}
            _save(name, dataset, Refinement(**table))


def _values(column: pd.Series) -> pd.Index:
    """The commonest first."""
    counts = column.value_counts()
    values = counts.index[counts > 0]
    return values.map("{:.15g}".format) if column.dtype.kind in "iuf" else values.astype(str)


def _confirmed(suggestion: str, ready: bool) -> str | None:
    """The new data set's name, once the button is pressed."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("New name", suggestion[:LONGEST_NAME], help="This one stays as it is.")
        meaning = "The rows that go are listed in its report."
        if st.button("Save as a new data set", type="primary", disabled=not ready, help=meaning):
            return name or suggestion[:LONGEST_NAME]
    return None


def _save(name: str, dataset: Dataset, refinement: Refinement) -> NoReturn:
    with st.spinner("Saving"):
        made = home().add_dataset(name, refine(dataset.imported(), refinement))
    st.session_state["derived"] = True
    st.switch_page("pages/datasets.py", query_params={"dataset": made.id})
