"""What every result page opens with: the choice of run, and what that run found."""

from collections.abc import Callable, Mapping

import streamlit as st

from eventlens.findings import Finding
from eventlens.runs import Run
from eventlens.runs.home import Stored
from eventlens.runs.run import RunKind
from eventlens.ui import state
from eventlens.ui.frame import page
from eventlens.ui.session import choose_run, home
from eventlens.ui.text import plain


def result_page(title: str, kind: RunKind) -> Run | None:
    """Open the page, and return the chosen run. With none to choose from, it says what to do."""
    with page(title):
        if (run := choose_run(kind)) or any(each.kind == kind for each in home().runs()):
            return run
    data = "an event log" if kind == "network" else "an order history"
    st.info(f"Nothing has been trained on {data} yet. Try a sample, or bring your own file.")
    with st.container(horizontal=True):
        st.page_link("pages/start.py", label="Try a sample", icon=":material/home:")
        st.page_link("pages/upload.py", label="Upload a file", icon=":material/upload_file:")
        st.page_link("pages/train.py", label="Train", icon=":material/play_circle:")
    return None


def show_finding(found: Finding) -> None:
    if found.beats_baseline:
        st.success(plain(found.text), icon=":material/check_circle:")
    else:
        st.warning(plain(found.text), icon=":material/info:")


def show_tabs(stored: Stored, views: Mapping[str, Callable[[Stored], None]]) -> None:
    """Only the open tab is computed, and the address remembers which it is."""
    tabs = state.tabs(list(views))
    for tab, view in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab:
                view(stored)
