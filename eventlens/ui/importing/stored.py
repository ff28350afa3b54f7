"""A stored data set: its report, its rows, and renaming or deleting it."""

import streamlit as st

from eventlens.intake import Imported
from eventlens.runs import Dataset
from eventlens.runs.dataset import fingerprint
from eventlens.ui import loaded
from eventlens.ui.importing.report import show_figures, show_rows, show_warnings
from eventlens.ui.labels import edit_label, offer_deletion
from eventlens.ui.session import home
from eventlens.ui.tables import download_table
from eventlens.ui.text import plain

_ROWS_SHOWN = 200


def store(name: str, imported: Imported) -> Dataset:
    """A second click finds what the first has saved."""
    with st.spinner("Saving"):
        for each in home().datasets():
            same = each.name == name and each.report.text() == imported.report.text()
            if same and each.fingerprint == fingerprint(imported.table):
                return each
        return home().add_dataset(name, imported)


def show_stored_report(dataset: Dataset) -> None:
    show_warnings(dataset.report)
    show_figures(dataset.report, dataset.dropped, dataset.name)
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
