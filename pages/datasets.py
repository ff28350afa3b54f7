"""A stored data set: its import report, and new data sets made from it."""

import streamlit as st

from eventlens.ui.frame import page
from eventlens.ui.importing.deriving import show_joining, show_slicing
from eventlens.ui.importing.stored import show_managing, show_stored_report, show_table_start
from eventlens.ui.result import show_tabs
from eventlens.ui.session import choose_dataset

page("Data sets")
if dataset := choose_dataset():
    st.page_link(
        "pages/train.py",
        label="Train on it",
        icon=":material/play_circle:",
        query_params={"dataset": dataset.id},
    )
    views = {
        "Report": show_stored_report,
        "Rows": show_table_start,
        "Slice": show_slicing,
        "Add a table": show_joining,
        "Rename or delete": show_managing,
    }
    if st.session_state.pop("derived", False):  # A data set just made here opens on its report.
        st.session_state["tab"] = "Report"
    show_tabs(dataset, views)
