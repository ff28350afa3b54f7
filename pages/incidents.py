"""Which events belong together, and which came first."""

from collections.abc import Callable

import streamlit as st

from eventlens.findings.events import event_noun
from eventlens.findings.incidents import incident_finding, new_marker_warning
from eventlens.ui import session
from eventlens.ui.display import download_table
from eventlens.ui.incidents import (
    Grouped,
    choose_stream,
    group,
    show_continuation,
    show_flapping,
    show_incidents,
    show_later_files,
    show_new_markers,
    show_pauses,
    show_roots,
    show_standing,
)
from eventlens.ui.precursors import show_precursors
from eventlens.ui.result import result_page, show_finding, show_tabs
from eventlens.ui.text import plain
from eventlens.ui.training import show_unfinished

if run := result_page("Incidents", "network"):
    if run.is_finished():
        dataset = choose_stream(run)
        grouped = group(run, dataset)
        show_continuation(grouped)
        show_finding(incident_finding(grouped.summary, event_noun(dataset.report)))
        if warning := new_marker_warning(grouped.summary):
            st.warning(plain(warning), icon=":material/new_releases:")
        if session.network(run).model.results.is_older:
            st.caption(
                "An earlier release trained this run. Its model knows no daily rhythm, so "
                "incidents may run together. Train it again for better ones."
            )
        views: dict[str, Callable[[Grouped], None]] = {
            "Incidents": show_incidents,
            "Early warnings": lambda it: show_precursors(it.run, it.dataset),
            "Root markers": show_roots,
            "Flapping": show_flapping,
            "Standing": show_standing,
            "New markers": show_new_markers,
            "Fixed pause": show_pauses,
        }
        if session.network(run).model.is_stream:
            views["Later files"] = show_later_files
        show_tabs(grouped, views)
        download_table(
            "Every event with its incident", grouped.grouping.events, dataset.name, "incidents.csv"
        )
    else:
        show_unfinished(run)
