"""What every result page opens with: the choice of run, and what that run found."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import streamlit as st

from eventlens.runs import Run
from eventlens.runs.run import RunKind
from eventlens.ui import state
from eventlens.ui.display import download
from eventlens.ui.frame import page
from eventlens.ui.session import choose_run
from eventlens.ui.text import plain
from eventlens.wording import Finding

Subject = TypeVar("Subject")


def result_page(title: str, kind: RunKind) -> Run | None:
    """Open the page called `title`, and return the chosen run of this `kind`, if there is one."""
    with page(title), st.container(horizontal=True, vertical_alignment="bottom"):
        if run := choose_run(kind):
            offer_report(run)
    return run


def offer_report(run: Run) -> None:
    """A button that downloads the report on `run`, once that has finished."""

    def make() -> str:
        from eventlens.reports import html_report  # which loads both cores

        return html_report(run)

    if run.is_finished():
        meaning = "One HTML file to hand on: the finding, figures, tables, method and settings."
        download("Report", make, run.name, "report.html", meaning)


def show_finding(found: Finding) -> None:
    """Show what was `found`: in green only if it beats its baseline."""
    if found.beats_baseline:
        st.success(plain(found.text), icon=":material/check_circle:")
    else:
        st.warning(plain(found.text), icon=":material/info:")


def show_tabs(subject: Subject, views: Mapping[str, Callable[[Subject], None]]) -> None:
    """A tab for each of the `views` of `subject`, by its label. Only the open one is computed."""
    for tab, view in zip(state.tabs(list(views)), views.values(), strict=True):
        if tab.open:
            with tab:
                view(subject)
