"""The Incidents page: the file to group, its incidents, and the markers that open them or flap."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.incident import drawable, outline, timeline
from eventlens.charts.theme import named_bars
from eventlens.findings import incidents as findings
from eventlens.findings.incidents import FLAPPING_COLUMNS, INCIDENT_COLUMNS, ROOT_COLUMNS
from eventlens.intake import Imported, IntakeError
from eventlens.intake.clock import read_span
from eventlens.periods import Periods
from eventlens.runs import Dataset, Run
from eventlens.runs.dataset import fingerprint
from eventlens.runs.files import LONGEST_NAME
from eventlens.runs.jobs import stream
from eventlens.ui import session, state
from eventlens.ui.chooser import choose_name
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
_FILTERS = {"where", "conditions", "leave_out"}  # among the settings of an import

_ORDERS = {
    "Largest": ("events", False),
    "Most markers": ("markers", False),
    "Longest": ("lasted", False),
    "Longest active": ("active", False),
    "Worst": ("severity", False),
    "Newest": ("start", False),
    "Oldest": ("start", True),
}
_LISTED = 1000  # incidents

_DRAWN = 12  # markers


@dataclass(frozen=True)
class Grouped:
    """The events of one file, or a run's whole stream, with their incidents."""

    run: Run
    dataset: Dataset
    grouping: stream.Grouping
    periods: Periods

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def summary(self) -> IncidentSummary:
        """Of these events alone."""
        return self.grouping.summary

    @property
    def whole(self) -> stream.Grouping:
        """With those events of their incidents that another file brought."""
        return self.grouping.whole_incidents


def choose_stream(run: Run) -> Dataset:
    """Like `choose_file`, but an upload also joins the stream of `run`, if it continues that."""
    later = len(stream.additions(run))
    own = f"trained on, and {counted(later, 'later file')}" if later else "trained on"
    model = session.network(run).model
    return choose_file(run, own, lambda imported: stream.add_to_stream(run, model, imported))


def choose_file(
    run: Run, own: str = "trained on", on_upload: Callable[[Imported], object] | None = None
) -> Dataset:
    """Choose some events: those of `run`, which are described as `own`, or of any stored log. An
    upload that the run can read goes to `on_upload`, and is stored as one more."""
    logs = {each.id: each for each in home().datasets() if each.kind == "events"}
    logs = {key: it for key, it in logs.items() if it.fingerprint != run.dataset.fingerprint}
    names = {_OWN: f"{run.dataset.name} ({own})"} | distinct_names(list(logs.values()))
    left, right = st.columns([3, 1], vertical_alignment="bottom")
    meaning = "The run reads any file with the same markers, without retraining."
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
        same_slice = on_upload is not None  # A run keeps no row that its slice leaves out.
        if uploads and (
            imported := read_upload(uploads, run.dataset.report, same_slice=same_slice)
        ):
            with messages():
                # If the model refuses the file, this raises, and nothing is stored.
                session.network(run).model.incidents(imported.table.head(_TRIED))
                if on_upload:
                    on_upload(imported)
                _keep(run, uploads[0].name, imported)
                st.session_state["incident uploads"] += 1
                st.rerun()
    if chosen not in logs:
        return run.dataset
    show_reading(logs[chosen].report)
    return logs[chosen]


def _keep(run: Run, name: str, imported: Imported) -> None:
    """Store an upload and choose it."""
    stored = home().find_dataset(fingerprint(imported.table))
    stored = stored or home().add_dataset(name[:LONGEST_NAME], imported)
    state.change("file", None if stored.fingerprint == run.dataset.fingerprint else stored.id)


def _version(run: Run) -> str:
    """Changes with the run's stream, so that a later file empties what is kept in memory."""
    return " ".join([session.identity(run), *(each.id for each in stream.additions(run))])


@st.cache_resource(
    max_entries=3,
    show_spinner="Grouping the events",
    hash_funcs={Run: _version, Dataset: lambda it: (it.fingerprint, it.name)},
)
def group(run: Run, dataset: Dataset) -> Grouped:
    """The events of `dataset`, grouped by the model of `run`. Its own stand for its stream."""
    model = session.network(run).model
    if dataset.fingerprint == run.dataset.fingerprint:
        grouping = stream.stored_stream(run, model)
    else:
        grouping = stream.group_later(run, model, session.table(dataset), dataset.name)
    times = grouping.whole_incidents.summary.events[["sequence_id", "time", "marker"]]
    return Grouped(run, dataset, grouping, Periods.of(times))


def show_continuation(grouped: Grouped) -> None:
    """Say how a file's `grouped` events stand to the run's stream, and offer to add them."""
    run, added = grouped.run, grouped.grouping.addition
    if grouped.grouping.is_other_log:
        st.caption(findings.OTHER_LOG)
    elif added and not added.events:
        st.caption("These events are part of the run’s stream, and are numbered as they are there.")
    elif added:
        if warning := findings.gap_warning(added):
            st.warning(warning)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(findings.addition_summary(added))
            meaning = "Their incidents then keep these numbers, and the next file continues them."
            # A stored log may have rows that the run left out, and only an upload is filtered.
            if not _FILTERS & run.dataset.report.settings.keys() and st.button(
                "Add to the stream", help=meaning, key=state.key("add", added.id)
            ):
                with messages():
                    stream.add_to_stream(
                        run, session.network(run).model, grouped.dataset.imported()
                    )
                    st.rerun()


def show_incidents(grouped: Grouped) -> None:
    """The tab with the searchable list of the `grouped` incidents, and one of them in full."""
    incidents = grouped.whole.summary.incidents
    found = _filter(grouped)
    if found.empty:
        st.info("No incident fits. Widen the filters or the period.")
        return
    listed, dated = found.head(_LISTED), found["start"].dtype.kind == "M"
    spans = Clock().spans(listed["lasted"])
    clock = Clock.suiting(dated, spans.median())
    columns = {
        "incident": number("Incident", "%d"),
        "root": INCIDENT_COLUMNS["root"],
        "sequence_id": "Sequence",
        "start": moment(INCIDENT_COLUMNS["start"].label, found["start"]),
        "lasted": number(f"Lasted ({clock.unit})", "%,.2f", "From its first event to its last."),
        "events": INCIDENT_COLUMNS["events"],
        "markers": INCIDENT_COLUMNS["markers"],
    }
    if "active" in found:
        meaning = "Until its last alarm cleared, or until the log ends if one is still active."
        columns["active"] = number(f"Active ({clock.unit})", "%,.2f", meaning)
        listed = listed.assign(active=clock.spans(listed["active"]))
    if "severity" in found:
        columns["severity"] = "Worst severity"
    if incidents["sequences"].max() > 1:
        columns["sequences"] = number("Sequences", "localized", "Those that it crossed to, too.")
    if any(remarks := _remarks(listed)):
        columns["remarks"] = "Remarks"
    ids = listed["incident"].astype("str").tolist()
    listed = listed.assign(lasted=clock.spans(spans), remarks=remarks)
    ticked = choose_rows(listed, columns, ids, "incident", height=213)
    with st.container(horizontal=True, vertical_alignment="center"):
        table = found.drop(columns=["lasted", "active"], errors="ignore")
        download_table("These incidents", table, grouped.name, "incident-list.csv")
        first = f"The first {_LISTED:,} of " if len(found) > _LISTED else ""
        st.caption(f"{first}{counted(len(found), 'incident')}. Tick one to see it below.")
    wanted = found[found["incident"].astype("str").isin(ticked[:1])] if ticked else found
    if wanted.empty:
        st.warning(plain(f"Incident {ticked[0]} is not in this list, so the first is shown."))
    _show_incident(grouped, (wanted if len(wanted) else found).iloc[0], dated)


def _remarks(incidents: pd.DataFrame) -> list[str]:
    remarks = []
    for incident in incidents.to_dict("records"):
        applies = {
            f"{incident['likely_roots']} likely roots": incident["likely_roots"] > 1,
            "standing": incident["is_standing"],
            "not cleared": pd.isna(incident.get("cleared", True)),
        }
        remarks.append(", ".join(remark for remark in applies if applies[remark]))
    return remarks


def _filter(grouped: Grouped) -> pd.DataFrame:
    summary, marks = grouped.whole.summary, grouped.periods
    events, incidents = summary.events, _with_lengths(summary.incidents)
    marker, sequence, text, order = st.columns([3, 3, 3, 2])
    kept = pd.Series(True, incidents.index)
    for place, name, column in (
        (marker, "marker", "marker"),
        (sequence, "sequence", "sequence_id"),
    ):
        names = events[column].value_counts().loc[lambda counts: counts > 0].index.astype("str")
        meaning = f"Keeps the incidents that have an event of exactly this {name}."
        with place:
            chosen = choose_name(name.title(), names, name, meaning, blank="Any", of="file")
        if chosen is not None:
            kept &= incidents["incident"].isin(events.loc[events[column] == chosen, "incident"])
    search = text.text_input(
        "Search",
        placeholder="Part of a name, or #number",
        help="Keeps the incidents that have such a marker or sequence. A whole name finds only "
        "itself.",
        **state.linked("search", "", of="file"),
    )
    if search := search.strip():
        kept &= incidents["incident"].isin(_matching(events, search))
    orders = [name for name, (column, _) in _ORDERS.items() if column in incidents]
    column, ascending = _ORDERS[str(order.selectbox("Sort by", **state.one_of("order", orders)))]

    size, length, *severity, when = st.columns([2, 2, 2, 5] if summary.severities else [2, 2, 5])
    least = size.number_input("Events, at least", **state.between("least", 1, None, 1, of="file"))
    kept &= incidents["events"] >= least
    with length:
        kept &= _lasting(incidents)
    if severity:
        meaning = "Keeps the incidents that have an event this severe, or one higher in the list."
        options = state.one_of("severity", summary.severities[::-1], None, of="file")
        mildest = severity[0].selectbox(
            "Severity, at least", index=None, placeholder="Any", help=meaning, **options
        )
        if mildest is not None:
            kept &= incidents["severity"] >= mildest
    with when:
        kept &= marks.holds(incidents["start"], choose_period(marks, marks.whole, of="file"))
    found = incidents[kept].sort_values("events", ascending=False, kind="stable")
    return found.sort_values(column, ascending=ascending, kind="stable")


def _with_lengths(incidents: pd.DataFrame) -> pd.DataFrame:
    """With how long each `lasted` and, if the log says so, how long its alarms were `active`."""
    starts, ends = incidents["start"], incidents["end"]
    if "cleared" in incidents:
        incidents = incidents.assign(active=incidents["cleared"].fillna(ends.max()) - starts)
    return incidents.assign(lasted=ends - starts)


def _lasting(incidents: pd.DataFrame) -> pd.Series | bool:
    """Ask for a least duration, and tell which `incidents` have it."""
    dated = incidents["start"].dtype.kind == "M"
    length = "active" if "active" in incidents else "lasted"
    typed = st.text_input(
        f"{length.title()}, at least",
        placeholder="As in 30min or 2h" if dated else "In the log’s unit",
        **state.linked("lasted", "", of="file"),
    )
    try:
        return incidents[length] >= read_span(typed, dated, "duration") if typed.strip() else True
    except IntakeError as error:
        st.warning(plain(error.cause))
        return True


def _matching(events: pd.DataFrame, search: str) -> np.ndarray:
    if search.startswith("#") and search[1:].isdecimal():
        return np.array([float(search[1:])])
    names = events["marker"], events["sequence_id"]
    marker, sequence = (column == search for column in names)
    if not (marker | sequence).any():
        marker, sequence = (it.str.contains(search, case=False, regex=False) for it in names)
    return events.loc[marker | sequence, "incident"].unique()


def _show_incident(grouped: Grouped, incident: pd.Series, dated: bool) -> None:
    summary, name = grouped.whole.summary, f"incident-{incident['incident']}"
    everything, likely = summary.events, summary.likely_roots
    rows = np.flatnonzero(everything["incident"] == incident["incident"])
    events = everything.take(rows).sort_values(["time", "is_root"], ascending=[True, False])
    st.subheader(
        plain(f"Incident {incident['incident']}: {incident['root']} on {incident['sequence_id']}"),
        anchor=False,
    )
    if note := findings.root_note(likely[likely["incident"] == incident["incident"]]):
        st.info(plain(note), icon=":material/balance:")
    drawn = drawable(events)
    show_chart(timeline(drawn, dated), name)
    part = ""
    if len(drawn) < len(events):
        part = f"The first {len(drawn):,} of {len(events):,} events. "
    st.caption(
        f"{part}A line joins each event to its parent, and is dotted where only their timing links "
        "them. The root is the first sign in the log: the real cause may not have been logged."
    )
    st.code(outline(drawn), language=None)
    parents = everything["marker"].reindex(events["parent_event"].fillna(-1))
    columns = {"time": moment("Time", events["time"])}
    if "cleared" in events:
        columns["cleared"] = moment("Cleared", events["time"])
    columns |= {"sequence_id": "Sequence", "marker": "Marker"}
    if "severity" in events:
        columns["severity"] = "Severity"
    meaning = "The model’s chance that it continues an incident, or that it is a root."
    columns |= {
        "parent": "Parent",
        "link": "Joined as",
        "confidence": number("Confidence", "percent", meaning),
    }
    show_table(
        events.assign(parent=parents.array, link=events["link"].map(findings.LINKS)), columns
    )
    own = grouped.whole.events.take(rows).rename_axis("event").reset_index()
    download_table("This incident’s events", own, grouped.name, f"{name}.csv")


def show_pauses(grouped: Grouped) -> None:
    """The tab that sets the `grouped` incidents beside those that fixed pauses would give."""
    st.write(findings.PAUSE_NOTE)
    table = findings.pause_table(grouped.summary)
    show_table(table, findings.PAUSE_COLUMNS)
    download_table("This comparison", table, grouped.name, "fixed-pauses.csv")


def show_standing(grouped: Grouped) -> None:
    """The tab on the alarms among the `grouped` events that keep coming."""
    if not (note := findings.standing_note(grouped.summary)):
        st.info("No alarm is standing: none keeps coming in one sequence for days on end.")
        return
    st.write(plain(note))
    standing = grouped.summary.standing
    columns = findings.STANDING_COLUMNS
    times = {end: moment(columns[end].label, standing[end]) for end in ("start", "end")}
    show_table(standing, {"marker": None, "sequence_id": "Sequence", **columns, **times})
    download_table("Standing alarms", standing, grouped.name, "standing-alarms.csv")


def show_later_files(grouped: Grouped) -> None:
    """The tab on the files that have joined the stream of the run that `grouped` the events."""
    run = grouped.run
    if not (added := stream.additions(run)):
        st.info(
            "No later file has joined this run’s stream. Use **Upload a new file** to add one: "
            "events that overlap count once, and incidents keep their numbers."
        )
        return
    latest = added[-1]
    st.success(plain(f"{latest.files}: {findings.addition_summary(latest)}"))
    if warning := findings.gap_warning(latest):
        st.warning(warning)
    show_table(
        pd.DataFrame(map(asdict, added[::-1])), {"files": "File"} | findings.ADDITION_COLUMNS
    )
    with st.popover("Remove the latest file", key=state.key("undo", latest.id)):
        st.write(plain(f"The events that {latest.files} added will leave the stream."))
        if st.button("Yes, remove them", key=state.key("confirm", latest.id)):
            with messages():
                stream.undo_addition(run, latest.id)
                st.rerun()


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
