"""One edge: how it stood the tests, the counts behind it, and where it is at work."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.network.evidence import delay_counts
from eventlens.charts.network.selection import edge_names, named_edge
from eventlens.examples import examples
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download_table, number, show_table, span
from eventlens.ui.text import plain
from eventlens.wording import counted, percent

_MOST_LISTED = 200
_per_edge = st.cache_data(max_entries=32, hash_funcs={Run: loaded.identity}, show_spinner=False)


def chosen_edge(network: loaded.Network) -> pd.DataFrame:
    """The row of the edge that the address names, or no row. The filters need not show it."""
    name = state.value("edge", "")
    if (found := named_edge(network.edges, network.names, name)).empty and name:
        state.warn(f"There is no edge “{name}” here.")
    return found


def choose_edge(network: loaded.Network, offered: pd.DataFrame) -> pd.DataFrame:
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
    network, (edge,) = loaded.network(run), found.itertuples()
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
    clock, (edge,) = loaded.network(run).clock, found.itertuples()
    table = _examples(run, edge.source, edge.target)
    if table.empty:
        st.caption("The effect never follows the cause within one sequence.")
        return
    columns = {
        "sequence_id": "Sequence",
        "time": loaded.time_heading(run),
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
    return loaded.network(run).model.evidence(loaded.data(run), source, target)


@_per_edge
def _examples(run: Run, source: str, target: str) -> pd.DataFrame:
    return examples(loaded.network(run).model, loaded.data(run), source, target)
