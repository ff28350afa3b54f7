"""The network as tables and as a matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

import lantern_core
from eventlens.charts.clock import Clock
from eventlens.charts.network.figures import delay_counts, matrix
from eventlens.charts.network.selection import among, edge_names, named_edge, ranked, strongest
from eventlens.findings.events import what_would_help
from eventlens.runs import Run
from eventlens.ui import session, state
from eventlens.ui.display import (
    MOST_ROWS,
    choose_rows,
    download_table,
    number,
    show_chart,
    show_table,
    show_wide_chart,
    span,
)
from eventlens.ui.network.parts import edges_in_period, show_period
from eventlens.ui.text import plain
from eventlens.ui.training import rerun_with_changes
from eventlens.wording import counted, listed, percent

# MERGED choice
# The controls that choose which edges the graph, the table and the matrix show.

_RANKINGS = {"Evidence in the log": "score", "The generator’s view": "generator_score"}
_CANDIDATES_PER_MARKER = 2


@dataclass(frozen=True)
class Choice:
    pool: pd.DataFrame  # what the slider runs over
    edges: pd.DataFrame  # what it has chosen


def choose_edges(run: Run) -> Choice:
    """It opens on the edges that trigger and a few links, or else on the best candidates."""
    network = session.network(run)
    counts, markers = network.model.metrics["network"], len(network.names)
    significant = counts["significant"]
    slider, more = st.columns([2, 1], vertical_alignment="bottom")
    with more.popover("Filters", icon=":material/filter_list:", width="stretch"):
        together = counts.get("together") and st.toggle(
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
    standings = ("triggers", *["together"] * bool(together), *["candidate"] * everything)
    pool = _pool(run, _RANKINGS[ranking], standings)
    count: Any = len(pool)
    if count > 1:
        name, kind, start = "edges", "linked" if together else "significant", significant + markers
        if everything:
            name, kind = "candidates", "candidate"
            start = 2 * significant or _CANDIDATES_PER_MARKER * markers
        start = min(start, count)
        asked = state.value(name, start, lambda it: type(it) is int and 1 <= it <= count)
        count = slider.select_slider(
            f"Strongest {kind} edges",
            _steps(count, start, asked),
            help="How many edges to keep, from the strongest down. Those that trigger come first.",
            **state.control(name, start, asked, "together"),
        )
    return Choice(pool, edges_in_period(run, strongest(pool, count, per_marker)))


def _steps(count: int, *others: int) -> list[int]:
    """Every number up to 100, then round numbers, so that the slider is fine at both ends."""
    rounded = {int(float(f"{step:.2g}")) for step in np.geomspace(100, max(count, 100), 80)}
    return sorted(step for step in {*range(1, 100), *rounded, *others, count} if step <= count)


@st.cache_resource(max_entries=6, show_spinner=False, hash_funcs={Run: session.identity})
def _pool(run: Run, by: str, standings: tuple[str, ...]) -> pd.DataFrame:
    return ranked(session.network(run).edges, by, standings)


# MERGED examples
# Finding the places in a log where an edge is at work.

_SEQUENCES_EXPLAINED = 30
_EVENTS_EXPLAINED = 100_000
_EXCERPT_ENDS = 3


def examples(
    model: lantern_core.Model, log: pd.DataFrame, source: str, target: str, count: int = 8
) -> pd.DataFrame:
    """Where `target` follows `source`: sequence_id, time, delay, probability, excerpt.

    Those that the model puts down to the edge come first, from as many sequences as there are.
    """
    pairs = _pairs(log, source, target)
    if pairs.empty:
        return pairs.reindex(columns=["sequence_id", "time", "delay", "probability", "excerpt"])
    ids = pairs["sequence_id"].drop_duplicates().head(_SEQUENCES_EXPLAINED)
    part = log[log["sequence_id"].isin(ids)].sort_values("time", kind="stable")
    if len(part) > _EVENTS_EXPLAINED:
        part = part[part["time"] >= pairs["start"].min()].head(_EVENTS_EXPLAINED)
    explained = model.causes(part).astype({"sequence_id": str})
    by_edge = explained[(explained["parent"] == source) & (explained["marker"] == target)]
    place = ["sequence_id", "time"]
    pairs = _pairs(explained, source, target).drop_duplicates(place)
    pairs = pairs.merge(by_edge.drop_duplicates(place)[[*place, "probability"]], how="left")
    pairs = pairs.sort_values(["probability", "delay"], ascending=[False, True])
    pairs = pairs.assign(
        unlikely=pairs["probability"].isna(), turn=pairs.groupby("sequence_id").cumcount()
    )
    best = pairs.sort_values(["unlikely", "turn"], kind="stable").head(count)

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


# MERGED edge
# One edge: how it stood the tests, the counts behind it, and where it is at work.

_MOST_LISTED = 200
_per_edge = st.cache_data(max_entries=32, hash_funcs={Run: session.identity}, show_spinner=False)


def chosen_edge(network: session.Network) -> pd.DataFrame:
    """The row of the edge that the address names, or no row. The filters need not show it."""
    name = state.value("edge", "")
    if (found := named_edge(network.edges, network.names, name)).empty and name:
        state.warn(f"There is no edge “{name}” here.")
    return found


def choose_edge(network: session.Network, offered: pd.DataFrame) -> pd.DataFrame:
    found = chosen_edge(network)
    st.selectbox(
        "Edge",
        list(dict.fromkeys(edge_names(offered.head(_MOST_LISTED)) + edge_names(found))),
        index=None,
        placeholder="Choose, or click a line",
        help="See why to believe an edge.",
        **state.control("edge", None, next(iter(edge_names(found)), None), "marker"),
    )
    return found


def show_evidence(run: Run, found: pd.DataFrame) -> None:
    network, (edge,) = session.network(run), found.itertuples()
    st.subheader(plain(edge_names(found)[0]), anchor=False)
    st.markdown(_verdict(edge, network.tested))
    with st.spinner("Counting"):
        counts = _counts(run, edge.source, edge.target)
    show_chart(delay_counts(counts, edge.source, edge.target, network.clock), "edge-evidence")
    ties = int(counts.loc[counts["start"] == counts["end"], "observed"].sum())
    st.caption(
        plain(
            f"{_figures(edge, network.clock)} A trigger stands above the background’s line "
            "after the cause, and not before it."
            + (f" Not drawn: {counted(ties, 'event')} at the very same time." if ties else "")
        )
    )
    table = network.clock.with_unit(counts, "start", "end")
    download_table("These counts", table, run.name, "edge-evidence.csv")


def show_examples(run: Run, found: pd.DataFrame) -> None:
    clock, (edge,) = session.network(run).clock, found.itertuples()
    table = _examples(run, edge.source, edge.target)
    if table.empty:
        st.caption("The effect never follows the cause within one sequence.")
        return
    columns = {
        "sequence_id": "Sequence",
        "time": session.time_heading(run),
        "delay": span("Delay", clock),
        "probability": number(
            "Chance", "percent", "That the edge caused it, where it is the likeliest cause."
        ),
        "excerpt": st.column_config.TextColumn("From cause to effect", width="large"),
    }
    st.write("**Examples from the log**")
    show_table(table.assign(delay=clock.spans(table["delay"])), columns)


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
    return "" if pd.isna(value) else " (q < 0.001)" if value < 0.001 else f" (q = {value:.2g})"


def _figures(edge: Any, clock: Clock) -> str:
    text = f"Probability {percent(edge.probability)}"
    if hasattr(edge, "probability_low"):
        text += f" ({percent(edge.probability_low)} to {percent(edge.probability_high)})"
    text += f", median delay {clock.worded(edge.delay)}, support {edge.support:,.1f}."
    if hasattr(edge, "crossing"):
        text += f" {percent(edge.crossing)} of it crosses from a neighbouring sequence."
    return text


@_per_edge
def _counts(run: Run, source: str, target: str) -> pd.DataFrame:
    return session.network(run).model.evidence(session.data(run), source, target)


@_per_edge
def _examples(run: Run, source: str, target: str) -> pd.DataFrame:
    return examples(session.network(run).model, session.data(run), source, target)


# MERGED listings
# The network as tables and as a matrix.

_MATRIX_MARKERS = 60
_STANDINGS = {"triggers": "triggers", "together": "together", "candidate": "may be chance"}


def edge_figures(network: session.Network) -> dict[str, Any]:
    """Headings for the figures that this run's edges have."""
    interval = "Of the probability’s 95% interval."
    columns = {
        "q_value": number("q-value", "%.4f", "The false share among links at least this clear."),
        "support": number("Support", "%.1f", "How many of the effect’s events this edge explains."),
        "probability": number("Probability", "percent", "The chance that the cause triggers it."),
        "probability_low": number("Low", "percent", interval),
        "probability_high": number("High", "percent", interval),
        "delay": span("Delay", network.clock, "The median delay."),
        "crossing": number("Crosses", "percent", "The share that comes from a neighbour."),
    }
    return {name: column for name, column in columns.items() if name in network.edges}


def download_edges(
    run: Run, edges: pd.DataFrame, label: str = "Chosen edges", file: str = "edges.csv"
) -> None:
    network = session.network(run)
    table = network.clock.with_unit(edges[network.model.edges.columns], "median_delay")
    download_table(label, table, run.name, file)


def show_edges(run: Run) -> None:
    network = session.network(run)
    edges = choose_edges(run).edges
    columns = {"source": "Cause", "target": "Effect"}
    columns |= {"standing": "Relation"} if network.tested else {"significant": "Significant"}
    columns |= {"strength": number("Strength", "%.1f")} | edge_figures(network)
    table = edges.assign(standing=edges["standing"].map(_STANDINGS))
    found = chosen_edge(network)
    choose_rows(table, columns, edge_names(edges.head(MOST_ROWS)), "edge", height=320)
    show_period(run)
    with st.container(horizontal=True):
        download_edges(run, edges)
        download_edges(run, network.edges, "Every candidate", "all-edges.csv")
    if found.empty:
        st.caption("Tick a row to see why to believe that edge.")
    else:
        show_evidence(run, found)
        show_examples(run, found)


def show_markers(run: Run) -> None:
    network = session.network(run)
    significant = network.edges[network.edges["significant"]]
    markers = network.markers.assign(
        effects=np.bincount(significant["tail"], minlength=len(network.names)),
        causes=np.bincount(significant["head"], minlength=len(network.names)),
    )
    columns = {
        "marker": "Marker",
        "influence": number("Influence", "%.1f", "Other markers’ events that it explains."),
        "events": number("Events", "localized"),
        "starts": number("Starts", "%.1f", "Sequences that begin with it. A tie is shared."),
        "effects": number("Effects", "localized", "Significant edges out of it."),
        "causes": number("Causes", "localized", "Significant edges into it."),
    }
    show_table(markers, columns, height=520)
    download_table("Markers", markers, run.name, "markers.csv")


def show_matrix(run: Run) -> None:
    names = session.network(run).names
    first = np.arange(min(len(names), _MATRIX_MARKERS))
    chart = matrix(among(choose_edges(run).edges, first), names[first].tolist())
    show_wide_chart(chart, "matrix", 180 + 11 * len(first))
    show_period(run)
    hidden = len(names) - len(first)
    st.caption(
        "Markers run from the most influential down, and a stronger edge has more colour."
        + f" It suits small networks, and leaves out {counted(hidden, 'marker')}." * bool(hidden)
    )


# MERGED notes
# What to know before reading a run's network: an older check made it, or no edge passed.


def show_notes(run: Run) -> None:
    network = session.network(run)
    metrics = network.model.metrics
    if not network.tested:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                "**An older check made this run’s flags.** It compared the log with shuffled "
                "copies, and can mistake daily rhythms and bursts for edges.",
                width="stretch",
            )
            if st.button("Train it again", help="Today’s test gives each edge a q-value."):
                rerun_with_changes(run)
    if count := (topology := metrics.get("topology") or {}).get("unknown_count"):
        names = listed(topology["unknown"], count)
        st.caption(plain(f"The log lacks {counted(count, 'name')} of the topology: {names}."))
    if not metrics["network"]["significant"]:
        with st.expander("No edge passed the test. What would help", expanded=True):
            st.markdown("\n".join(f"- {plain(text)}" for text in _advice(run)))


@session.per_run
def _advice(run: Run) -> list[str]:
    metrics = session.network(run).model.metrics
    several_streams = metrics["log"].get("stream") and metrics["log"]["sequences"] > 1
    may_cross = bool(several_streams) and not metrics.get("topology")
    return what_would_help(session.data(run), metrics["network"].get("together", 0), may_cross)
