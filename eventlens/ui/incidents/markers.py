"""The markers that open incidents, those that flap, and those that are new."""

import pandas as pd
import streamlit as st

from eventlens.charts.bars import named_bars
from eventlens.ui.figures import show_chart
from eventlens.ui.incidents.grouped import Grouped
from eventlens.ui.tables import download_table, number, show_table

_DRAWN = 12


def show_roots(grouped: Grouped) -> None:
    st.write("Markers that open incidents, by the events that those incidents hold.")
    roots = grouped.summary.roots
    parts = {
        "Of its own marker": roots["events"] - roots["others"],
        "Of other markers": roots["others"],
    }
    columns = {
        "marker": "Root marker",
        "events": number("Events", "localized", "All events of the incidents that it opened."),
        "share": number("Share", "percent", "Of all events."),
        "others": number("Of other markers", "localized"),
        "incidents": number("Incidents", "localized"),
        "largest": number("Largest", "localized", "The events of its largest incident."),
    }
    _show(grouped, roots, parts, columns, "Root markers")


def show_flapping(grouped: Grouped) -> None:
    flapping = grouped.summary.flapping
    if flapping.empty:
        st.info("No marker flaps: no event is put down to an earlier one of its own marker.")
        return
    st.write("Markers that set themselves off again. Holding back their repeats would save these.")
    parts = {"Repeats": flapping["repeats"], "The rest": flapping["events"] - flapping["repeats"]}
    columns = {
        "marker": "Marker",
        "repeats": number("Repeats", "localized", "Events whose parent has the same marker."),
        "events": number("Events", "localized"),
        "share": number("Share", "percent", "Of the marker’s events."),
    }
    _show(grouped, flapping, parts, columns, "Flapping markers")


def show_new_markers(grouped: Grouped) -> None:
    if (new := grouped.summary.new_markers).empty:
        st.info("The run knows every marker of these events.")
        return
    st.write("The run never saw these markers. Train on a log that has them to learn their edges.")
    columns = {"marker": "Marker", "events": number("Events", "localized")}
    _show(grouped, new, {"Events": new["events"]}, columns, "New markers")


def _show(
    grouped: Grouped, table: pd.DataFrame, parts: dict[str, pd.Series], columns: dict, title: str
) -> None:
    name = title.lower().replace(" ", "-")
    bars = named_bars(pd.DataFrame(parts).set_axis(table["marker"]).head(_DRAWN), "Events")
    left, right = st.columns([2, 3])
    with left:
        show_chart(bars.update_layout(barmode="stack", legend_traceorder="normal"), name)
    with right:
        show_table(table, columns)
        download_table(title, table, grouped.name, f"{name}.csv")
