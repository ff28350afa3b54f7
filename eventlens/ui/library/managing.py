"""Renaming, rerunning, exporting, deleting and importing runs."""

import io
from pathlib import Path

import streamlit as st

from eventlens.findings import finding
from eventlens.runs import Run
from eventlens.runs.archive import export_run, import_archive, import_folder
from eventlens.ui import state
from eventlens.ui.frame import messages
from eventlens.ui.labels import edit_label, offer_deletion
from eventlens.ui.launch import go_to, rerun_with_changes
from eventlens.ui.reporting import offer_report
from eventlens.ui.result import show_finding
from eventlens.ui.session import home
from eventlens.ui.tables import download
from eventlens.ui.text import plain


def show_run(run: Run) -> None:
    active = run.status().state.active
    st.subheader(plain(run.name), anchor=False)
    if run.is_finished():
        with messages():
            show_finding(finding(run.kind, run.metrics()))
    with st.container(horizontal=True):
        if st.button("Open", type="primary", help="See its results, or its progress."):
            go_to(run)
        if st.button("Rerun with changes", help="Start a new run from these settings."):
            rerun_with_changes(run)
        offer_report(run)
        if not active:
            meaning = "One zip file with the data, the weights and the results."
            download("Export", lambda: _archive(run), run.name, "run.zip", meaning)
        if offer_deletion(run):
            state.change("runs", None)
            st.rerun()
    edit_label(run)


def show_import() -> None:
    st.write("Bring in a run from another machine or from the command line. It is copied here.")
    with st.form("import", clear_on_submit=True):
        archive = st.file_uploader(
            "Archive", type="zip", help="An exported run, or a run folder that you zipped."
        )
        typed = st.text_input("Or a run folder on this machine", help="The one given as --out.")
        folder = typed.strip().strip('"')
        if st.form_submit_button("Import"):
            with messages():
                if archive:
                    go_to(import_archive(home(), archive))
                if folder:
                    go_to(import_folder(home(), Path(folder).expanduser()))
                st.warning("Choose an archive, or type a folder, first.")


def _archive(run: Run) -> bytes:
    export_run(run, packed := io.BytesIO())
    return packed.getvalue()
