"""The graph, with its search, its downloads and a note on what is hidden."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.network import selection
from eventlens.charts.network.export import to_graphml, to_html
from eventlens.charts.network.layout import Layout, lay_out
from eventlens.charts.network.scene import Scene, build_scene
from eventlens.charts.theme import shorten
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.network.canvas import show_scene
from eventlens.ui.network.choice import Choice, choose_edges
from eventlens.ui.network.listings import download_edges
from eventlens.ui.network.marker import show_marker
from eventlens.ui.network.truth import true_edges
from eventlens.ui.tables import download

_WHOLE_UP_TO = 120  # markers
_PART = 70  # markers
_MOST_EDGES = 500


def show_graph(run: Run) -> None:
    network = loaded.network(run)
    search, steps, strength = st.columns([2.1, 1.3, 4.6], vertical_alignment="bottom")
    with strength:
        choice = choose_edges(run)
    if choice.pool.empty:
        st.info("No marker ever comes strictly after another in this log, so there is no graph.")
        return
    with search:
        meaning, blank = "See one marker’s causes and effects.", "Search, or click a node"
        name = choose_name("Marker", network.names, "marker", meaning, blank=blank)
    depth = steps.segmented_control(
        "Depth",
        required=True,
        disabled=name is None,
        help="How many steps from the chosen marker its neighbourhood reaches.",
        **state.one_of("depth", [1, 2, 3]),
    )
    canvas, truth = st.container(), true_edges(run)
    if truth is not None and not st.toggle(
        "Colour by the truth",
        help="Show which edges are right, wrong or missed, by the true network of this run.",
        **state.linked("truth", False),
    ):
        truth = None

    focus = None if name is None else network.names.get_loc(name)
    scene = _scene(network, choice, focus, depth, truth)
    with canvas:
        show_scene(scene, on_click=lambda clicked: state.change("marker", clicked))
        st.caption(_note(network, choice, scene))
    if focus is not None:
        show_marker(run, choice.edges, focus)
    with st.container(horizontal=True):
        download_edges(run, choice.edges)
        graphml = partial(to_graphml, choice.edges, network.markers)
        download("GraphML", graphml, run.name, "network.graphml", "The chosen edges, for Gephi.")
        page = partial(to_html, scene, run.name)
        download("HTML", page, run.name, "network.html", "This view as a page that works offline.")


_cached_layout = st.cache_data(max_entries=64, show_spinner=False)(lay_out)


def layout_of(markers: np.ndarray, names: pd.Index, edges: pd.DataFrame) -> Layout:
    return _cached_layout(markers, list(map(shorten, names[markers])), edges[["tail", "head"]])


def _scene(
    network: loaded.Network,
    choice: Choice,
    focus: int | None,
    depth: int,
    truth: pd.DataFrame | None,
) -> Scene:
    """A small network keeps one map, whatever is chosen. A large one shows a part."""
    near = None if focus is None else selection.neighbourhood(choice.edges, focus, depth, _PART)
    if len(network.names) <= _WHOLE_UP_TO:
        markers, pulling = np.arange(len(network.names)), choice.pool
    else:
        markers = selection.readable_part(choice.edges, _PART) if near is None else np.sort(near)
        pulling = selection.among(choice.edges, markers)
    edges = selection.among(choice.edges, markers)
    if focus is not None:  # The chosen marker's own edges are never the ones left out.
        edges = edges.iloc[np.argsort(~(edges[["tail", "head"]] == focus).any(axis=1), stable=True)]
    missed = None
    if truth is not None:
        in_view = selection.among(truth, markers)
        missed = in_view[~selection.is_among(in_view, edges)].head(_MOST_EDGES)
    return build_scene(
        layout_of(markers, network.names, pulling),
        network.markers,
        edges.head(_MOST_EDGES),
        network.clock.unit,
        focus=focus,
        lit=near,
        truth=truth,
        missed=missed,
    )


def _note(network: loaded.Network, choice: Choice, scene: Scene) -> str:
    drawn = sum(not edge["missed"] for edge in scene["edges"])
    hidden_markers = len(network.names) - len(scene["nodes"])
    hidden_edges = len(choice.edges) - drawn
    note = f"Showing {len(scene['nodes']):,} markers and {drawn:,} edges. "
    if hidden_markers or hidden_edges:
        note += (
            f"{hidden_markers:,} markers and {hidden_edges:,} of the chosen edges are hidden: "
            "search for a marker, or click one, to move there. "
        )
    if not choice.edges["significant"].any():
        note += "**These are the strongest candidates, and none is better than chance.** "
    return note + (
        "Arrows run from cause to effect, width is strength and size is influence. "
        "A cause that two markers share can also make an edge."
    )
