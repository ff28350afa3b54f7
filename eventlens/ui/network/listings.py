"""The network as tables and as a matrix."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.network.figures import matrix
from eventlens.charts.network.selection import among, edge_names
from eventlens.runs import Run
from eventlens.ui import loaded
from eventlens.ui.figures import show_wide_chart
from eventlens.ui.network.choice import choose_edges
from eventlens.ui.network.edge import chosen_edge, show_evidence, show_examples
from eventlens.ui.network.parts import show_period
from eventlens.ui.tables import MOST_ROWS, choose_rows, download_table, number, show_table, span
from eventlens.wording import counted

_MATRIX_MARKERS = 60
_STANDINGS = {"triggers": "triggers", "together": "together", "candidate": "may be chance"}


def edge_figures(network: loaded.Network) -> dict[str, Any]:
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
    network = loaded.network(run)
    table = network.clock.with_unit(edges[network.model.edges.columns], "median_delay")
    download_table(label, table, run.name, file)


def show_edges(run: Run) -> None:
    network = loaded.network(run)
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
    network = loaded.network(run)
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
    names = loaded.network(run).names
    first = np.arange(min(len(names), _MATRIX_MARKERS))
    chart = matrix(among(choose_edges(run).edges, first), names[first].tolist())
    show_wide_chart(chart, "matrix", 180 + 11 * len(first))
    show_period(run)
    hidden = len(names) - len(first)
    st.caption(
        "Markers run from the most influential down, and a stronger edge has more colour."
        + f" It suits small networks, and leaves out {counted(hidden, 'marker')}." * bool(hidden)
    )
