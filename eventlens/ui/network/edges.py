"""A run's edges: their filters, their tables and matrix, and one edge's evidence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.network import selection
from eventlens.charts.network.figures import delay_counts, matrix
from eventlens.findings import event_tables as tables
from eventlens.findings import evidence
from eventlens.findings.events import what_would_help
from eventlens.periods import on_file_clock, with_file_clock
from eventlens.runs import Run
from eventlens.ui import session, state
from eventlens.ui.display import (
    MOST_ROWS,
    choose_rows,
    download_table,
    moment,
    show_chart,
    show_table,
    show_wide_chart,
)
from eventlens.ui.network.parts import edges_in_period, process_of, show_period
from eventlens.ui.text import plain
from eventlens.ui.training import rerun_with_changes
from eventlens.wording import Column, counted, listed, percent

_RANKINGS = {"Evidence in the log": "score", "The generator’s view": "generator_score"}
_CANDIDATES_PER_MARKER = 2  # shown at first, where no edge passed
_MOST_OFFERED = 200  # edges, in the box that chooses one
_MATRIX_MARKERS = 60
_MOST_GROUPS = 10  # of causes, that are told in sentences
_OLDER_CHECK = (
    "**An older check made this run’s flags.** It compared the log with shuffled copies, and can "
    "mistake daily rhythms and bursts for edges."
)
_NO_COUNTS = (
    "**An earlier release made this run.** Its edges have no counts, and it can mistake jobs on "
    "timers for causes, and miss the slow steps of a process."
)

_EXAMPLES = 8
_SEQUENCES_EXPLAINED, _EVENTS_EXPLAINED = 30, 100_000  # at most, in the search for examples
_EXCERPT_ENDS = 3  # markers named at either end of a long excerpt

_per_edge = st.cache_data(max_entries=32, hash_funcs={Run: session.identity}, show_spinner=False)


@dataclass(frozen=True)
class Choice:
    """The edges that the graph, the table and the matrix show."""

    pool: pd.DataFrame  # what the slider runs over
    edges: pd.DataFrame  # what it has chosen


def show_notes(run: Run) -> None:
    """What to know before reading a `run`'s network: an earlier release made it, the log has timers
    or stray times, or no edge passed."""
    network = session.network(run)
    results = network.model.results
    if network.markers["ends"].isna().all():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(_NO_COUNTS if network.tested else _OLDER_CHECK, width="stretch")
            if st.button("Train it again", help="With today’s tests, and counts for each edge."):
                rerun_with_changes(run)
    if notes := evidence.log_notes(network.model, network.clock):
        st.caption(plain(" ".join(notes)))
    if results.topology and (count := results.topology.unknown_count):
        names = listed(results.topology.unknown, count)
        st.caption(plain(f"The log lacks {counted(count, 'name')} of the topology: {names}."))
    if not results.network.significant:
        with st.expander("No edge passed the test. What would help", expanded=True):
            st.markdown("\n".join(f"- {plain(text)}" for text in _advice(run)))


def show_edges(run: Run) -> None:
    """The Edges tab of a `run`: the chosen edges, and the evidence for the ticked one."""
    network = session.network(run)
    edges = choose_edges(run).edges
    table = tables.with_relations(edges).assign(note=tables.edge_notes(edges, MOST_ROWS))
    columns = tables.ends(edges)
    if not network.tested:
        columns = tables.ENDS | {"significant": Column("Significant")}
    for name, column in edge_figures(network).items():
        columns[name] = column
        if name == "expected" and table["note"].notna().any():
            columns["note"] = Column("Note")
    columns["strength"] = Column("Strength", ",.1f")
    found = _chosen_edge(network)
    names, height = selection.edge_names(edges.head(MOST_ROWS)), min(38 + 35 * len(edges), 320)
    choose_rows(table, columns, names, "edge", height=height)
    show_period(run)
    with st.container(horizontal=True):
        download_edges(run, edges)
        download_edges(run, network.edges, "Every candidate", "all-edges.csv")
    if found.empty:
        st.caption("Tick a row to see why to believe that edge.")
    else:
        show_evidence(run, found)
        show_examples(run, found)
    show_groups(run)
    show_unproven(run, expanded=True)


def show_groups(run: Run) -> None:
    """A sentence on each group of causes that come together in a `run`, if it has any."""
    if sentences := list(_groups(run).values()):
        lines = [f"- {plain(sentence)}" for sentence in sentences[:_MOST_GROUPS]]
        if (more := len(sentences) - _MOST_GROUPS) > 0:
            lines.append(f"- The notes in the table of edges name {counted(more, 'more group')}.")
        st.markdown("\n".join(["**Causes that come together**", *lines]))


def show_unproven(run: Run, *, expanded: bool) -> None:
    """The pairs of a `run` that nearly always follow and yet do not trigger, each with why."""
    network = session.network(run)
    if (pairs := _unproven(run)).empty:
        return
    title = f"{tables.UNPROVEN_TITLE} ({len(pairs):,})"
    with st.expander(title, expanded=expanded or not network.model.results.network.significant):
        show_table(pairs, tables.unproven_columns(network.clock))
        st.caption(plain("\n".join(evidence.unproven_legend(pairs))))


def show_markers(run: Run) -> None:
    """The Markers tab of a `run`: each marker's influence, and its numbers of events and edges."""
    network = session.network(run)
    significant = network.edges[network.edges["significant"]]
    markers = network.markers.assign(
        effects=np.bincount(significant["tail"], minlength=len(network.names)),
        causes=np.bincount(significant["head"], minlength=len(network.names)),
    )
    columns = tables.MARKER_COLUMNS | {
        "starts": Column("Starts", ",.1f", "Sequences that begin with it. A tie is shared."),
        "ends": Column("Ends", ",.1f", "Sequences that end with it."),
        "effects": Column("Effects", ",d", "Significant edges out of it."),
        "causes": Column("Causes", ",d", "Significant edges into it."),
    }
    if markers["ends"].isna().all():
        del columns["ends"]
    if len(timed := tables.timed_markers(markers, network.clock)):
        columns["timing"] = tables.TIMING
    show_table(markers.assign(timing=timed["timing"]), columns, height=520)
    download_table("Markers", markers, run.name, "markers.csv")


def show_matrix(run: Run) -> None:
    """The Matrix tab of a `run`: the chosen edges among its most influential markers."""
    names = session.network(run).names
    first = np.arange(min(len(names), _MATRIX_MARKERS))
    chart = matrix(selection.among(choose_edges(run).edges, first), names[first].tolist())
    show_wide_chart(chart, "matrix", 180 + 11 * len(first))
    show_period(run)
    note = "Markers run from the most influential down, and a stronger edge has more colour."
    if hidden := len(names) - len(first):
        note += f" It suits small networks, and leaves out {counted(hidden, 'marker')}."
    st.caption(note)


def choose_edges(run: Run) -> Choice:
    """The slider and the filters that choose among a `run`'s edges.

    They open on the edges that trigger and a few links, or else on the best candidates.
    """
    network = session.network(run)
    counts, markers = network.model.results.network, len(network.names)
    significant = counts.significant
    slider, more = st.columns([2, 1], vertical_alignment="bottom")
    with more.popover("Filters", icon=":material/filter_list:", width="stretch"):
        together = counts.together and st.toggle(
            "Include links with no direction",
            help="“Together”: the two markers are linked, but nothing shows which sets off which.",
            **state.linked("together", True),
        )
        everything = not significant or st.toggle(
            "Include edges that may be chance",
            help="Candidates that did not pass the test. They are drawn dashed.",
            **state.linked("all", False),
        )
        per_marker = st.number_input(
            "Top K per marker",
            value=None,
            placeholder="No limit",
            help="Keep only each marker’s K strongest effects.",
            **state.between("top", 1, None, None),
        )
        ranking: Any = st.radio(
            "Rank by",
            help="Evidence is how much worse the log would be explained without the edge. "
            "The generator’s view is the number of events that it attributes to the edge.",
            **state.one_of("rank", list(_RANKINGS)),
        )
    included = {"triggers": True, "together": together, "candidate": everything}
    standings = tuple(standing for standing in included if included[standing])
    pool = _pool(run, _RANKINGS[ranking], standings)
    count: Any = len(pool)
    if count > 1:
        if everything:
            name, kind = "candidates", "candidate"
            start = 2 * significant or _CANDIDATES_PER_MARKER * markers
        else:
            name, kind = "edges", "linked" if together else "significant"
            start = significant if process_of(run) else significant + markers
        start = min(start, count)
        asked = state.value(name, start, lambda it: type(it) is int and 1 <= it <= count)
        count = slider.select_slider(
            f"Strongest {kind} edges",
            _steps(count, start, asked),
            help="How many edges to keep, from the strongest down. Those that trigger come first.",
            **state.control(name, start, asked, "together"),
        )
    return Choice(pool, edges_in_period(run, selection.strongest(pool, count, per_marker)))


def choose_edge(network: session.Network, offered: pd.DataFrame) -> pd.DataFrame:
    """A box for one of the `offered` edges. Returns the chosen row of the `network`, or no row."""
    found = _chosen_edge(network)
    listing = pd.concat([offered.head(_MOST_OFFERED), found])
    labels = dict(zip(selection.edge_names(listing), selection.edge_labels(listing), strict=True))
    chosen = next(iter(selection.edge_names(found)), None)
    st.selectbox(
        "Edge",
        index=None,
        placeholder="Choose, or click a line",
        help="See why to believe an edge.",
        **state.choice("edge", labels, None, chosen, "marker"),
    )
    return found


def show_evidence(run: Run, found: pd.DataFrame) -> None:
    """How the one edge in `found` stood the tests of a `run`, and the counts behind it."""
    network, (edge,) = session.network(run), found.itertuples()
    st.subheader(plain(selection.edge_labels(found)[0]), anchor=False)
    remarks = (
        evidence.count_sentence(edge, network.clock, network.model.results.log.stepwise),
        evidence.unproven_sentence(edge),
        _groups(run).get((edge.target, edge.cause_group), ""),
    )
    st.markdown(" ".join([_verdict(edge, network.tested), *map(plain, filter(None, remarks))]))
    with st.spinner("Counting"):
        counts = _counts(run, edge.source, edge.target)
    note = _figures(edge, network.clock, network.tested)
    if network.model.results.log.stepwise:  # The age of a case is no background to its own steps.
        counts = counts.drop(columns="expected")
    else:
        note += " A trigger stands above the background’s line after the cause, and not before it."
    clock = Clock.suiting(network.clock.dated, counts["end"].max() / 2)
    show_chart(delay_counts(counts, edge.source, edge.target, clock), "edge-evidence")
    if ties := int(counts.loc[counts["start"] == counts["end"], "observed"].sum()):
        note += f" Not drawn: {counted(ties, 'event')} at the very same time."
    st.caption(plain(note))
    table = clock.with_unit(counts, "start", "end")
    download_table("These counts", table, run.name, "edge-evidence.csv")


def show_examples(run: Run, found: pd.DataFrame) -> None:
    """Places in a `run`'s log where the one edge in `found` is at work."""
    clock, (edge,) = session.network(run).clock, found.itertuples()
    table = _examples(run, edge.source, edge.target)
    if table.empty:
        st.caption(plain(f"“{edge.target}” never follows “{edge.source}” within one sequence."))
        return
    table["time"] = on_file_clock(table["time"], session.data(run))
    table["delay"] = clock.spans(table["delay"])
    meaning = "That this edge explains the later event, where nothing else is likelier to."
    columns = {
        "sequence_id": "Sequence",
        "time": moment("When" if clock.dated else "Time", table["time"]),
        "delay": tables.span_column("Delay", clock, "The time between the two events."),
        "probability": Column("Chance", ".1%", meaning),
        "excerpt": st.column_config.TextColumn("What happened", width="large"),
    }
    st.write("**Examples from the log**")
    show_table(table, columns)


def edge_figures(network: session.Network) -> dict[str, Any]:
    """Headings for the figures that this `network`'s edges have, by their columns."""
    return tables.edge_columns(network.edges, network.clock)


def for_download(run: Run, edges: pd.DataFrame) -> pd.DataFrame:
    """Some `edges` of a `run`, with the unit of their delays and the clock of their times."""
    network = session.network(run)
    if network.tested:
        edges = with_file_clock(edges, session.data(run), "change_time")
    return network.clock.with_unit(edges, "median_delay", "within")


def download_edges(
    run: Run, edges: pd.DataFrame, label: str = "Chosen edges", file: str = "edges.csv"
) -> None:
    """A button with this `label`, which saves some `edges` of a `run` as a CSV `file`."""
    columns = session.network(run).model.edges.columns
    download_table(label, for_download(run, edges[columns]), run.name, file)


@session.per_run
def _advice(run: Run) -> list[str]:
    results = session.network(run).model.results
    may_cross = results.log.stream and results.log.sequences > 1 and not results.topology
    return what_would_help(session.data(run), results.network.together or 0, may_cross)


@session.per_run
def _groups(run: Run) -> dict[tuple[str, str], str]:
    return evidence.group_sentences(session.network(run).edges)


@session.per_run
def _unproven(run: Run) -> pd.DataFrame:
    return evidence.unproven(session.network(run).edges)


def _steps(count: int, *others: int) -> list[int]:
    """Every number up to 100, then round numbers, so that the slider is fine at both ends."""
    rounded = {int(float(f"{step:.2g}")) for step in np.geomspace(100, max(count, 100), 80)}
    return sorted(step for step in {*range(1, 100), *rounded, *others, count} if step <= count)


@st.cache_resource(max_entries=6, show_spinner=False, hash_funcs={Run: session.identity})
def _pool(run: Run, by: str, standings: tuple[str, ...]) -> pd.DataFrame:
    return selection.ranked(session.network(run).edges, by, standings)


def _chosen_edge(network: session.Network) -> pd.DataFrame:
    """The row of the edge that the address names, or no row. The filters need not show it."""
    name = state.value("edge", "")
    if (found := selection.named_edge(network.edges, network.names, name)).empty and name:
        state.warn(f"There is no edge “{name}” here.")
    return found


def _verdict(edge: Any, tested: bool) -> str:
    if not tested:
        return f"**{'Significant' if edge.significant else 'May be chance'}**, by the older check."
    link, direction = _q(edge.q_value), _q(edge.direction_q_value)
    return {
        "triggers": f"**Triggers.** The link is beyond chance{link}, and runs this way{direction}.",
        "together": f"**Together.** The link is beyond chance{link}, but nothing shows that it "
        f"runs this way{direction}. The two may share a cause.",
        "candidate": f"**May be chance.** The rest of the log explains it about as well{link}.",
    }[edge.standing]


def _q(value: float) -> str:
    if pd.isna(value):
        return ""
    text = tables.q_value(value)
    return f" (q {text})" if text.startswith("<") else f" (q = {text})"


def _figures(edge: Any, clock: Clock, tested: bool) -> str:
    text = f"Probability {percent(edge.probability)}"
    if tested:
        text += f" ({percent(edge.probability_low)} to {percent(edge.probability_high)})"
    text += f", median delay {clock.worded(edge.delay)}, support {edge.support:,.1f}"
    if hasattr(edge, "crossing"):  # The run had a topology.
        text += f", and {percent(edge.crossing)} of it crosses from a neighbouring sequence"
    return f"{text}."


@_per_edge
def _counts(run: Run, source: str, target: str) -> pd.DataFrame:
    return session.network(run).model.evidence(session.data(run), source, target)


@_per_edge
def _examples(run: Run, source: str, target: str) -> pd.DataFrame:
    """Where `target` follows `source`: sequence_id, time, delay, probability, excerpt.

    Those that the model puts down to the edge come first, from as many sequences as there are.
    """
    log = session.data(run)
    pairs = _pairs(log, source, target)
    if pairs.empty:
        return pairs
    ids = pairs["sequence_id"].drop_duplicates().head(_SEQUENCES_EXPLAINED)
    part = log[log["sequence_id"].isin(ids)].sort_values("time", kind="stable")
    if len(part) > _EVENTS_EXPLAINED:
        part = part[part["time"] >= pairs["start"].min()].head(_EVENTS_EXPLAINED)
    explained = session.network(run).model.causes(part).astype({"sequence_id": str})
    by_edge = explained[(explained["parent"] == source) & (explained["marker"] == target)]
    place = ["sequence_id", "time"]
    pairs = _pairs(explained, source, target).drop_duplicates(place)
    pairs = pairs.merge(by_edge.drop_duplicates(place)[[*place, "probability"]], how="left")
    pairs = pairs.sort_values(["probability", "delay"], ascending=[False, True])
    pairs = pairs.assign(
        unlikely=pairs["probability"].isna(), turn=pairs.groupby("sequence_id").cumcount()
    )
    best = pairs.sort_values(["unlikely", "turn"], kind="stable").head(_EXAMPLES)

    def excerpt(sequence: str, start: object, end: object) -> str:
        times = explained["time"]
        inner = (explained["sequence_id"] == sequence) & (times > start) & (times < end)
        names = [source, *explained.loc[inner, "marker"], target]
        if len(names) > 2 * _EXCERPT_ENDS + 1:
            names[_EXCERPT_ENDS:-_EXCERPT_ENDS] = [f"({len(names) - 2 * _EXCERPT_ENDS:,} more)"]
        return ", ".join(names)

    excerpts = [excerpt(row.sequence_id, row.start, row.time) for row in best.itertuples()]
    return best[[*place, "delay", "probability"]].assign(excerpt=excerpts)


def _pairs(log: pd.DataFrame, source: str, target: str) -> pd.DataFrame:
    """Each event of `target`, with the `start` of the last `source` before it in its sequence."""
    causes, effects = (
        log.loc[log["marker"] == marker, ["sequence_id", "time"]].sort_values("time")
        for marker in (source, target)
    )
    causes["start"] = causes["time"]
    pairs = pd.merge_asof(effects, causes, on="time", by="sequence_id", allow_exact_matches=False)
    return pairs.assign(delay=pairs["time"] - pairs["start"]).dropna()
