"""The graph: a finished run's, with its search and downloads, and a first look during training."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.network import export, selection
from eventlens.charts.network.process import MOST_EDGES, Process, process_scene
from eventlens.charts.network.scene import Layout, Scene, build_scene, lay_out
from eventlens.charts.theme import shorten
from eventlens.findings.event_tables import GRAPH_NOTE
from eventlens.findings.evidence import schedule_note
from eventlens.runs import Run
from eventlens.runs.jobs.network import FIRST_EDGES
from eventlens.ui import session, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.display import download, show_table
from eventlens.ui.network.edges import (
    Choice,
    choose_edge,
    choose_edges,
    download_edges,
    edge_figures,
    for_download,
    show_evidence,
    show_examples,
    show_groups,
    show_unproven,
)
from eventlens.ui.network.parts import process_of, show_period
from eventlens.ui.network.truth import show_unknown_names, true_edges
from eventlens.ui.text import plain
from eventlens.ui.training import show_unfinished
from eventlens.wording import counted

_WHOLE_UP_TO = 120  # markers; a larger network is drawn in part
_PART = 70  # markers
_MOST_EDGES = 500
_FIRST_MARKERS, _FIRST_EDGES = 50, 90  # of the first look
_ROW_HEIGHT, _ROWS_IN_SIGHT = 26, 4  # of the tables beside the graph

_MOUNT = """
export default ({ parentElement, data, setTriggerValue }) => {
  const root = parentElement.querySelector(".network");
  drawScene(root, data, (clicked) => setTriggerValue("clicked", clicked));
  return () => root.querySelector(".map").network?.destroy();
};
"""

_cached_layout = st.cache_data(max_entries=64, show_spinner=False)(lay_out)


def show_graph(run: Run) -> None:
    """The Graph tab of a `run`. What was clicked stands beside the graph, within sight."""
    network = session.network(run)
    markers, edges, strength = st.columns([1, 1.1, 2], vertical_alignment="bottom")
    with strength:
        choice = choose_edges(run)
    if network.edges.empty:
        st.info("No marker comes after another often enough to be a candidate: there is no graph.")
        return
    with markers:
        meaning, blank = "See one marker’s causes and effects.", "Search, or click a node"
        name = choose_name("Marker", network.names, "marker", meaning, blank=blank)
    focus = None if name is None else network.names.get_loc(name)
    with edges:
        offered = choice.edges if focus is None else choice.edges[_touching(choice.edges, focus)]
        edge = choose_edge(network, offered)

    view = st.container()
    depth, truth, process = _choose_look(run, focus)
    scene, hidden = _scene(network, choice, focus, edge, depth, truth, process)
    if (name or len(edge)) and not process:
        canvas, side = view.columns([4, 3])
        below = canvas
    else:  # A process needs the whole width.
        canvas, side, below = (view.container() for _ in range(3))
    with canvas:
        _show_scene(scene)
    with below:
        show_period(run)
        st.caption(_note(network, choice, scene, hidden, process))
    if len(edge):
        with side:
            show_evidence(run, edge)
        show_examples(run, edge)
    if focus is not None:
        with st.container() if len(edge) else side:
            _show_marker(network, choice.edges, focus)
    _show_downloads(run, choice, scene)
    show_groups(run)
    show_unproven(run, expanded=False)


def show_first_look(run: Run) -> None:
    """The progress of a `run` in training, and its provisional network as soon as there is one."""
    show_unfinished(run, news=(run.folder / FIRST_EDGES).exists)
    edges = run.read_table(FIRST_EDGES)
    if edges is None or edges.empty:
        return
    names = pd.Index(pd.concat([edges["source"], edges["target"]]).astype(str).unique())
    edges = selection.numbered(edges, names).assign(strength=edges["score"], standing="candidate")
    part = selection.readable_part(edges, _FIRST_MARKERS)
    edges = selection.among(edges, part).head(_FIRST_EDGES)
    influence = np.bincount(edges["tail"], edges["score"], len(names))
    layout = _layout(part, names, edges)
    st.write("**A first look** at the strongest edges, not yet checked against chance.")
    markers = pd.DataFrame({"marker": names, "influence": influence})
    _show_scene(build_scene(layout, markers, edges, Clock()), clickable=False)


def _show_scene(scene: Scene, *, clickable: bool = True) -> None:
    """A click puts the `marker` or the `edge` in the address."""

    def on_click() -> None:
        if clickable:
            for name, value in st.session_state["canvas"]["clicked"].items():
                state.change(name, value)

    component = st.components.v2.component(
        "network", html=export.MARKUP, css=export.STYLE, js=export.script() + _MOUNT
    )
    component(data=export.for_browser(scene), key="canvas", on_clicked_change=on_click)


def _show_marker(network: session.Network, edges: pd.DataFrame, focus: int) -> None:
    """Short enough to stand beside the graph. Edges that did not pass have tables of their own."""
    st.subheader(plain(network.names[focus]), anchor=False)
    (marker,) = network.markers.iloc[[focus]].itertuples()
    if schedule := schedule_note(marker, network.clock):
        st.caption(f"{schedule.capitalize()}.")
    figures = edge_figures(network)
    columns = {"other": "Marker", "probability": figures["probability"], "delay": figures["delay"]}
    causes, effects = edges[edges["head"] == focus], edges[edges["tail"] == focus]
    causes, effects = causes.assign(other=causes["source"]), effects.assign(other=effects["target"])
    both = pd.concat([causes, effects]).sort_values("strength", ascending=False)
    lists = {
        "Causes": causes.query("standing == 'triggers'"),
        "Effects": effects.query("standing == 'triggers'"),
        "Together with": both.query("standing == 'together'").drop_duplicates("other"),
        "Causes that may be chance": causes.query("standing == 'candidate'"),
        "Effects that may be chance": effects.query("standing == 'candidate'"),
    }
    with st.container(gap="xsmall"):
        for title, rows in lists.items():
            if len(rows) or title in ("Causes", "Effects"):
                st.write(f"**{title}** ({len(rows):,})")
            if len(rows):
                height = 38 + round(_ROW_HEIGHT * min(len(rows), _ROWS_IN_SIGHT + 0.5))
                show_table(rows, columns, height=height, row_height=_ROW_HEIGHT)
    own = network.edges[(network.edges[["tail", "head"]] == focus).any(axis=1)]
    passed, shown = ((it["standing"] != "candidate").sum() for it in (own, both))
    if passed > shown:
        st.caption(f"The slider and the filters hide {counted(passed - shown, 'more link')}.")


def _choose_look(run: Run, focus: int | None) -> tuple[int, pd.DataFrame | None, Process | None]:
    """How far a marker's neighbourhood reaches, the true network if it is to give colour, and the
    process if it is to be drawn as one."""
    truth, process = true_edges(run), process_of(run)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        depth = focus is not None and st.segmented_control(
            "Depth",
            required=True,
            help="How many steps from the chosen marker its neighbourhood reaches.",
            **state.one_of("depth", [1, 2, 3]),
        )
        coloured = truth is not None and st.toggle(
            "Colour by the truth",
            help="Show which edges are right, wrong or missed, by the true network of this run.",
            **state.linked("truth", False),
        )
        as_process = process is not None and st.toggle(
            "Draw as a process",
            help="From left to right, because these sequences are cases that mostly run one way.",
            **state.linked("process", True),
        )
    if coloured:
        show_unknown_names(run)
    return depth or 1, truth if coloured else None, process if as_process else None


def _show_downloads(run: Run, choice: Choice, scene: Scene) -> None:
    network = session.network(run)
    with st.container(horizontal=True):
        download_edges(run, choice.edges)
        graphml = partial(
            export.to_graphml, for_download(run, choice.edges), network.markers, scene
        )
        meaning = "The markers on screen and all the chosen edges, for Gephi."
        download("GraphML", graphml, run.name, "network.graphml", meaning)
        picture = partial(export.to_svg, scene)
        download("SVG", picture, run.name, "network.svg", "This view as a picture.")
        page = partial(export.to_html, scene, run.name)
        download("HTML", page, run.name, "network.html", "This view as a page that works offline.")


def _layout(markers: np.ndarray, names: pd.Index, edges: pd.DataFrame) -> Layout:
    return _cached_layout(markers, list(map(shorten, names[markers])), edges[["tail", "head"]])


def _touching(edges: pd.DataFrame, marker: int | None) -> pd.Series:
    return (edges["tail"] == marker) | (edges["head"] == marker)


def _scene(
    network: session.Network,
    choice: Choice,
    focus: int | None,
    edge: pd.DataFrame,
    depth: int,
    truth: pd.DataFrame | None,
    process: Process | None,
) -> tuple[Scene, int]:
    """A small network keeps one map, whatever is chosen. A large one shows a part.

    Also returns how many of the chosen edges are not drawn.
    """
    near = None if focus is None else selection.neighbourhood(choice.edges, focus, depth, _PART)
    if len(network.names) <= _WHOLE_UP_TO:
        markers, pulling = np.arange(len(network.names)), choice.pool
    else:
        markers = selection.readable_part(choice.edges, _PART) if near is None else near
        markers = np.union1d(markers, edge[["tail", "head"]].to_numpy())
        pulling = selection.among(choice.edges, markers)
    edges = selection.among(choice.edges, markers)
    most, missed = MOST_EDGES if process else _MOST_EDGES, None
    if truth is not None:
        in_view, directed = selection.among(truth, markers), edges[edges["standing"] != "together"]
        missed = in_view[~selection.is_among(in_view, directed)].head(most)
    # The chosen marker's own edges are never the ones left out.
    edges = edges.iloc[np.argsort(~_touching(edges, focus), stable=True)].head(most)
    if process:
        draw = partial(process_scene, process)
    else:
        draw = partial(build_scene, _layout(markers, network.names, pulling))
    scene = draw(
        network.markers,
        edges,
        network.clock,
        focus=focus,
        chosen=selection.edge_names(edge),
        lit=near,
        truth=truth,
        missed=missed,
    )
    return scene, len(choice.edges) - len(edges)


def _note(
    network: session.Network,
    choice: Choice,
    scene: Scene,
    hidden_edges: int,
    process: Process | None,
) -> str:
    markers, drawn = len(scene["nodes"]), len(choice.edges) - hidden_edges
    note = f"Showing {counted(markers, 'marker')} and {counted(drawn, 'edge')}. "
    if (hidden_markers := len(network.names) - markers) or hidden_edges:
        note += (
            f"Hidden: {counted(hidden_markers, 'marker')}, and {hidden_edges:,} of the chosen "
            "edges. Search for a marker, or click one, to move there. "
        )
    if not network.model.results.network.significant:
        note += "**These are the best candidates, and none is shown to trigger.** "
    return f"{note}{process.note if process else GRAPH_NOTE} Click an edge for its evidence."
