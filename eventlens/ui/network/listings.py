"""The network as tables and as a matrix."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.network.figures import matrix
from eventlens.charts.network.selection import among
from eventlens.runs import Run
from eventlens.ui import loaded
from eventlens.ui.figures import show_chart
from eventlens.ui.network.choice import choose_edges
from eventlens.ui.tables import download_table, number, show_table

_MATRIX_MARKERS = 60


def edge_figures(network: loaded.Network) -> dict[str, Any]:
    return {
        "support": number("Support", "%.1f", "How many of the effect’s events this edge explains."),
        "probability": number("Probability", "percent", "The chance that the cause triggers it."),
        "delay": number(f"Delay ({network.clock.unit})", "%.3g", "The median delay."),
    }


def download_edges(run: Run, edges: pd.DataFrame) -> None:
    columns = loaded.network(run).model.edges.columns
    download_table("Chosen edges", edges[columns], run.name, "edges.csv")


def show_edges(run: Run) -> None:
    network = loaded.network(run)
    edges = choose_edges(run).edges
    columns = {"source": "Cause", "target": "Effect", "strength": number("Strength", "%.1f")}
    columns |= edge_figures(network) | {"significant": "Significant"}
    show_table(edges, columns, height=480)
    with st.container(horizontal=True):
        download_edges(run, edges)
        download_table("Every candidate", network.model.edges, run.name, "all-edges.csv")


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
        "starts": number("Starts", "localized", "Sequences that begin with it."),
        "effects": number("Effects", "localized", "Significant edges out of it."),
        "causes": number("Causes", "localized", "Significant edges into it."),
    }
    show_table(markers, columns, height=520)
    download_table("Markers", markers, run.name, "markers.csv")


def show_matrix(run: Run) -> None:
    names = loaded.network(run).names
    first = np.arange(min(len(names), _MATRIX_MARKERS))
    show_chart(matrix(among(choose_edges(run).edges, first), names[first].tolist()), "matrix")
    hidden = len(names) - len(first)
    st.caption(
        "Markers run from the most influential down."
        + (f" The other {hidden:,} are hidden: a matrix suits small networks." if hidden else "")
    )
