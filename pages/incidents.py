"""Which events belong together, and which came first."""

import streamlit as st

from eventlens.findings.streams import event_noun, incident_finding, new_marker_warning
from eventlens.ui import loaded
from eventlens.ui.incidents.grouped import choose_file, group
from eventlens.ui.incidents.listing import show_incidents
from eventlens.ui.incidents.markers import show_flapping, show_new_markers, show_roots
from eventlens.ui.progress import show_unfinished
from eventlens.ui.result import result_page, show_finding, show_tabs
from eventlens.ui.tables import download_table
from eventlens.ui.text import plain

if run := result_page("Incidents", "network"):
    if run.is_finished():
        dataset = choose_file(run)
        grouped = group(run, dataset)
        show_finding(incident_finding(grouped.summary, event_noun(dataset.report)))
        if warning := new_marker_warning(grouped.summary):
            st.warning(plain(warning), icon=":material/new_releases:")
        if not loaded.network(run).tested:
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
