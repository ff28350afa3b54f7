"""The searchable list of incidents, and one of them in full."""

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.incident import drawable, outline, timeline
from eventlens.ui import state
from eventlens.ui.figures import show_chart
from eventlens.ui.incidents.grouped import Grouped
from eventlens.ui.network.parts import choose_period
from eventlens.ui.tables import choose_rows, download_table, moment, number, show_table
from eventlens.ui.text import plain
from eventlens.wording import counted

_ORDERS = {
    "Largest": ("events", False),
    "Most markers": ("markers", False),
    "Newest": ("start", False),
    "Oldest": ("start", True),
}
_LISTED = 1000


def show_incidents(grouped: Grouped) -> None:
    found = _filter(grouped)
    if found.empty:
        st.info("No incident fits. Widen the search, the size or the period.")
        return
    listed, dated = found.head(_LISTED), found["start"].dtype.kind == "M"
    spans = Clock().spans(listed["end"] - listed["start"])
    clock = Clock.suiting(dated, spans.mean())
    columns = {
        "incident": number("Incident", "%d"),
        "root": "Root marker",
        "sequence_id": "Sequence",
        "start": moment("Start", found["start"]),
        "lasted": number(f"Lasted ({clock.unit})", "%,.2f"),
        "events": number("Events", "localized"),
        "markers": number("Markers", "localized", "How many different ones it has."),
    }
    if grouped.summary.incidents["sequences"].max() > 1:
        columns["sequences"] = number("Sequences", "localized", "Those that it crossed to, too.")
    ids = listed["incident"].astype("str").tolist()
    listed = listed.assign(lasted=clock.spans(spans))
    ticked = choose_rows(listed, columns, ids, "incident", height=213)
    with st.container(horizontal=True, vertical_alignment="center"):
        download_table("These incidents", found, grouped.name, "incident-list.csv")
        first = f"The first {_LISTED:,} of " if len(found) > _LISTED else ""
        st.caption(f"{first}{counted(len(found), 'incident')}. Tick one to see it below.")
    wanted = found[found["incident"].astype("str").isin(ticked[:1])] if ticked else found
    if wanted.empty:
        st.warning(plain(f"Incident {ticked[0]} is not in this list, so the first is shown."))
    _show_incident(grouped, (wanted if len(wanted) else found).iloc[0], dated)


def _filter(grouped: Grouped) -> pd.DataFrame:
    incidents, marks = grouped.summary.incidents, grouped.periods
    text, size, order, when = st.columns([3, 2, 2, 4])
    search = text.text_input(
        "Search",
        placeholder="Marker, sequence or #number",
        help="Keeps the incidents that have such an event.",
        **state.linked("search", "", of="file"),
    )
    least = size.number_input("Events, at least", **state.between("least", 1, None, 1, of="file"))
    first = order.selectbox("Sort by", **state.one_of("order", list(_ORDERS)))
    column, ascending = _ORDERS[str(first)]
    with when:
        period = choose_period(marks, marks.whole, of="file")
    kept = (incidents["events"] >= least) & marks.holds(incidents["start"], period)
    if search := search.strip():
        kept &= incidents["incident"].isin(_matching(grouped.events, search))
    return incidents[kept].sort_values(column, ascending=ascending, kind="stable")


def _matching(events: pd.DataFrame, search: str) -> np.ndarray:
    if search.startswith("#") and search[1:].isdecimal():
        return np.array([float(search[1:])])
    marker, sequence = (
        events[name].str.contains(search, case=False, regex=False)
        for name in ("marker", "sequence_id")
    )
    return events.loc[marker | sequence, "incident"].unique()


def _show_incident(grouped: Grouped, incident: pd.Series, dated: bool) -> None:
    everything, name = grouped.summary.events, f"incident-{incident['incident']}"
    rows = np.flatnonzero(everything["incident"] == incident["incident"])
    events = everything.take(rows).sort_values(["time", "is_root"], ascending=[True, False])
    st.subheader(
        plain(f"Incident {incident['incident']}: {incident['root']} on {incident['sequence_id']}"),
        anchor=False,
    )
    drawn = drawable(events)
    show_chart(timeline(drawn, dated), name)
    part = f"The first {len(drawn):,} of {len(events):,} events. " * (len(drawn) < len(events))
    st.caption(
        f"{part}A line joins each event to its likeliest parent. The root is the first sign in "
        "the log: the real cause may not have been logged."
    )
    st.code(outline(drawn), language=None)
    parents = everything["marker"].reindex(events["parent_event"].fillna(-1))
    columns = {
        "time": moment("Time", events["time"]),
        "sequence_id": "Sequence",
        "marker": "Marker",
        "parent": "Set off by",
        "confidence": number(
            "Confidence",
            "percent",
            "The model’s chance that it belongs here, or that it is a root.",
        ),
    }
    show_table(events.assign(parent=parents.array), columns)
    own = grouped.events.take(rows).rename_axis("event").reset_index()
    download_table("This incident’s events", own, grouped.name, f"{name}.csv")
