"""A stored data set: its report, its rows, and renaming or deleting it."""

import streamlit as st

from eventlens.runs import Dataset
from eventlens.ui import loaded
from eventlens.ui.importing.report import show_report, show_rows
from eventlens.ui.labels import edit_label, offer_deletion
from eventlens.ui.tables import download_table
from eventlens.ui.text import plain

_ROWS_SHOWN = 200


def show_stored_report(dataset: Dataset) -> None:
    show_report(dataset.report, dataset.dropped, dataset.name)
    files = "; ".join(f"{name}: {form}" for name, form in dataset.report.files.items())
    st.caption(plain(f"Read from {files}"))


def show_table_start(dataset: Dataset) -> None:
    table = loaded.table(dataset)
    show_rows(table, _ROWS_SHOWN)
    st.caption(f"The first {min(len(table), _ROWS_SHOWN):,} of {len(table):,} rows.")
    download_table("The whole table", table, dataset.name, "table.csv")


def show_managing(dataset: Dataset) -> None:
    edit_label(dataset)
    if offer_deletion(dataset):
        st.switch_page("pages/datasets.py")
