"""Which events belong together, and which came first."""

import streamlit as st

from eventlens.findings.events import event_noun, incident_finding, new_marker_warning
from eventlens.ui import session
from eventlens.ui.display import download_table
from eventlens.ui.incidents import (
    choose_file,
    group,
    show_flapping,
    show_incidents,
    show_new_markers,
    show_roots,
)
from eventlens.ui.result import result_page, show_finding, show_tabs
from eventlens.ui.text import plain
from eventlens.ui.training import show_unfinished

if run := result_page("Incidents", "network"):
    if run.is_finished():
        dataset = choose_file(run)
        grouped = group(run, dataset)
        show_finding(incident_finding(grouped.summary, event_noun(dataset.report)))
        if warning := new_marker_warning(grouped.summary):
            st.warning(plain(warning), icon=":material/new_releases:")
        if session.network(run).model.results.is_older:
            st.caption(
                "An earlier release trained this run. Its model knows no daily rhythm, so "
                "incidents may run together. Train it again for better ones."
            )
        views = {
            "Incidents": show_incidents,
            "Root markers": show_roots,
            "Flapping": show_flapping,
            "New markers": show_new_markers,
        }
        show_tabs(grouped, views)
        download_table(
            "Every event with its incident", grouped.events, dataset.name, "incidents.csv"
        )
    else:
        show_unfinished(run)
