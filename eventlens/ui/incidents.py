"""The Incidents page: the file to group, its incidents, and the markers that open them or flap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.incident import drawable, outline, timeline
from eventlens.charts.theme import named_bars
from eventlens.findings.event_tables import FLAPPING_COLUMNS, INCIDENT_COLUMNS, ROOT_COLUMNS
from eventlens.intake import Imported
from eventlens.periods import Periods, events_with_file_clock
from eventlens.runs import Dataset, Run
from eventlens.runs.dataset import fingerprint
from eventlens.runs.files import LONGEST_NAME
from eventlens.ui import session, state
from eventlens.ui.display import choose_rows, download_table, moment, number, show_chart, show_table
from eventlens.ui.frame import messages
from eventlens.ui.network.parts import choose_period
from eventlens.ui.session import distinct_names, home
from eventlens.ui.text import plain
from eventlens.ui.uploads import read_upload, show_reading
from eventlens.wording import counted
from lantern_core import IncidentSummary

_OWN = "own"  # in the address, for the events that the run was trained on
_TRIED = 100  # events of an upload, to see whether the model takes its kind of times

_ORDERS = {
    "Largest": ("events", False),
    "Most markers": ("markers", False),
    "Newest": ("start", False),
    "Oldest": ("start", True),
}
_LISTED = 1000  # incidents

_DRAWN = 12  # markers


@dataclass(frozen=True)
class Grouped:
    """One file's events, with their incidents."""

    name: str
    events: pd.DataFrame  # as `eventlens incidents` writes them
    summary: IncidentSummary  # with times on the file's own clock
    periods: Periods


def choose_file(run: Run) -> Dataset:
    """Choose the events to group: those of `run`, or of any stored log. An upload that the run can
    group is stored as one more."""
    logs = {each.id: each for each in home().datasets() if each.kind == "events"}
    logs = {key: it for key, it in logs.items() if it.fingerprint != run.dataset.fingerprint}
    names = {_OWN: f"{run.dataset.name} (trained on)"} | distinct_names(list(logs.values()))
    left, right = st.columns([3, 1], vertical_alignment="bottom")
    meaning = "The run groups any file with the same markers, without retraining."
    state.belongs("incident", "file")
    chosen = str(left.selectbox("Events", help=meaning, **state.one_of("file", names)))
    # New keys empty the uploader and close the popover once the files have been stored.
    turn = st.session_state.setdefault("incident uploads", 0)
    with right.popover(
        "Upload a new file",
        icon=":material/upload_file:",
        width="stretch",
        key=state.key("upload", turn),
    ):
        uploads = st.file_uploader(
            "Next week’s events",
            accept_multiple_files=True,
            help="They are read as the run’s own file was.",
            key=state.key("new file", turn),
        )
        if uploads and (imported := read_upload(uploads, run.dataset.report)):
            with messages():
                _keep(run, uploads[0].name, imported)
                st.session_state["incident uploads"] += 1
                st.rerun()
    if chosen not in logs:
        return run.dataset
    show_reading(logs[chosen].report)
    return logs[chosen]


def _keep(run: Run, name: str, imported: Imported) -> None:
    """Store an upload and choose it. If the model refuses it, this raises and stores nothing."""
    session.network(run).model.incidents(imported.table.head(_TRIED))
    stored = home().find_dataset(fingerprint(imported.table))
    stored = stored or home().add_dataset(name[:LONGEST_NAME], imported)
    state.change("file", None if stored.fingerprint == run.dataset.fingerprint else stored.id)


@st.cache_resource(
    max_entries=3,
    show_spinner="Grouping the events",
    hash_funcs={Run: session.identity, Dataset: lambda it: (it.fingerprint, it.name)},
)
def group(run: Run, dataset: Dataset) -> Grouped:
    """The events of `dataset`, grouped by the model of `run`."""
    table = session.table(dataset)
    events, periods = session.network(run).model.incidents(table), Periods.of(table)
    summary = IncidentSummary(events.assign(time=periods.times.to_numpy()))
    return Grouped(dataset.name, events_with_file_clock(events, table), summary, periods)


def show_incidents(grouped: Grouped) -> None:
    """The tab with the searchable list of the `grouped` incidents, and one of them in full."""
    found = _filter(grouped)
    if found.empty:
        st.info("No incident fits. Widen the search, the size or the period.")
        return
    listed, dated = found.head(_LISTED), found["start"].dtype.kind == "M"
    spans = Clock().spans(listed["end"] - listed["start"])
    clock = Clock.suiting(dated, spans.mean())
    columns = {
        "incident": number("Incident", "%d"),
        "root": INCIDENT_COLUMNS["root"],
        "sequence_id": "Sequence",
        "start": moment(INCIDENT_COLUMNS["start"].label, found["start"]),
        "lasted": number(f"Lasted ({clock.unit})", "%,.2f"),
        "events": INCIDENT_COLUMNS["events"],
        "markers": INCIDENT_COLUMNS["markers"],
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
    part = ""
    if len(drawn) < len(events):
        part = f"The first {len(drawn):,} of {len(events):,} events. "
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


def show_roots(grouped: Grouped) -> None:
    """The tab on the markers that open the `grouped` incidents."""
    st.write("Markers that open incidents, by the events that those incidents hold.")
    roots = grouped.summary.roots
    parts = {
        "Of its own marker": roots["events"] - roots["others"],
        "Of other markers": roots["others"],
    }
    _show_markers(grouped, roots, parts, ROOT_COLUMNS, "Root markers")


def show_flapping(grouped: Grouped) -> None:
    """The tab on the markers of the `grouped` events that set themselves off again."""
    flapping = grouped.summary.flapping
    if flapping.empty:
        st.info("No marker flaps: no event is put down to an earlier one of its own marker.")
        return
    st.write("Markers that set themselves off again. Holding back their repeats would save these.")
    parts = {"Repeats": flapping["repeats"], "The rest": flapping["events"] - flapping["repeats"]}
    _show_markers(grouped, flapping, parts, FLAPPING_COLUMNS, "Flapping markers")


def show_new_markers(grouped: Grouped) -> None:
    """The tab on the markers of the `grouped` events that the run never saw."""
    if (new := grouped.summary.new_markers).empty:
        st.info("The run knows every marker of these events.")
        return
    st.write("The run never saw these markers. Train on a log that has them to learn their edges.")
    columns = {"marker": "Marker", "events": number("Events", "localized")}
    _show_markers(grouped, new, {"Events": new["events"]}, columns, "New markers")


def _show_markers(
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
