"""Where each marker is drawn, and the laid-out network as the plain data that `view.js` draws."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from eventlens.charts.clock import Clock
from eventlens.charts.network.selection import edge_labels, edge_names, is_among
from eventlens.charts.theme import BLUE, GREY, ORANGE, PALETTE, PINK, RED, shorten
from eventlens.findings.event_tables import RELATIONS
from eventlens.findings.evidence import edge_note, expected_count
from eventlens.wording import percent

Scene = dict[str, list[dict[str, Any]]]  # JSON, with `nodes`, `edges` and a `legend`

_COMMUNITIES = [colour for colour in PALETTE if colour not in (ORANGE, PINK)]  # which edges have
_KEYS = {
    "triggers": ("triggers: cause → effect", GREY, "solid"),
    "together": ("together: no direction", ORANGE, "solid"),
    "candidate": ("may be chance", GREY, "dashed"),
}

_ASPECT = 1.65  # The map's width over its height.
_LETTER_WIDTH, _PADDING, _ROW_HEIGHT = 7.5, 26, 52  # of a label, in pixels
_ROOM = 2.3  # The map's area over that of all its labels.
_EDGES_PER_MARKER = 2.5  # that pull in the layout


@dataclass(frozen=True)
class Layout:
    """Where each marker is drawn, and which community it is in."""

    markers: np.ndarray
    points: np.ndarray  # (markers, 2), in pixels
    communities: list[set[int]]  # largest first


def lay_out(markers: np.ndarray, labels: list[str], edges: pd.DataFrame) -> Layout:
    """Place the `markers` so that their `labels` do not overlap. The same input gives the same map.

    Only the strongest `edges` pull, since a dense graph collapses into a ball.
    """
    backbone = edges.head(int(_EDGES_PER_MARKER * len(markers)))
    firsts = pd.concat([edges.drop_duplicates("head"), edges.drop_duplicates("tail")])
    graph = nx.Graph()
    graph.add_nodes_from(markers.tolist())
    graph.add_edges_from(pd.concat([backbone, firsts])[["tail", "head"]].to_numpy().tolist())
    places = nx.spring_layout(graph, seed=0, iterations=150, method="energy")
    points = np.array([places[marker] for marker in markers]).reshape(-1, 2)
    widths = np.array([len(label) * _LETTER_WIDTH + _PADDING for label in labels])
    communities = sorted(nx.community.louvain_communities(graph, seed=0), key=len, reverse=True)
    return Layout(markers, _separate(_fill(points, widths), widths), communities)


def build_scene(
    layout: Layout,
    markers: pd.DataFrame,
    edges: pd.DataFrame,
    clock: Clock,
    *,
    focus: int | None = None,
    chosen: Collection[str] = (),
    lit: Collection[int] | None = None,
    truth: pd.DataFrame | None = None,
    missed: pd.DataFrame | None = None,
) -> Scene:
    """The `edges` between the markers of a `layout`, with their colours, tooltips and legend.

    Args:
        markers: All the run's markers, with their `influence`.
        clock: Words the delays.
        focus: The marker to ring.
        chosen: The `edge_names` of the edges that stand out.
        lit: The markers that are not dimmed, by default all.
        truth: The true edges. With them, colour tells right from wrong, and not communities.
        missed: True edges to draw as well, dashed.
    """
    shown = markers.iloc[layout.markers].set_axis(layout.markers)
    lit = set(layout.markers if lit is None else lit)
    present = [standing for standing in _KEYS if (edges["standing"] == standing).any()]
    if truth is None:
        colours, legend = _community_colours(layout, shown)
        is_joint = (edges["standing"] == "triggers") & (edges.get("cause_group", "") != "")
        edge_colours = np.where(is_joint, PINK, GREY)
        if is_joint.any():
            legend.insert(0, legend_key("causes that come together", PINK, "solid"))
        legend = [legend_key(*_KEYS[standing]) for standing in present] + legend
    else:
        colours, legend = (
            {},
            [legend_key("right", BLUE, "solid"), legend_key("wrong", RED, "solid")],
        )
        edge_colours = np.where(is_among(edges, truth), BLUE, RED)
        legend.append(legend_key("missed", GREY, "dashed"))
        if "together" in present:
            legend.append(legend_key(*_KEYS["together"]))
    edge_colours = np.where(edges["standing"] == "together", ORANGE, edge_colours)

    sizes = 6 + 12 * _relative(shown["influence"])
    nodes = [
        {
            "id": int(row.Index),
            "name": row.marker,
            "label": shorten(row.marker),
            "title": f"{row.marker}\ninfluence {row.influence:,.1f}",
            "x": round(x),
            "y": round(y),
            "size": size,
            "colour": colours.get(row.Index, GREY),
            "dim": row.Index not in lit,
            "focus": bool(row.Index == focus),
        }
        for row, (x, y), size in zip(shown.itertuples(), layout.points, sizes, strict=True)
    ]
    widths = 1 + 3 * _relative(edges["strength"])
    widths = widths.where(edges["standing"] != "together", widths / 2)
    arrows = [
        _arrow(row, f"{label}\n{_describe(row, clock)}", width, colour, lit)
        | {"dashes": row.standing == "candidate", "arrow": row.standing != "together"}
        | {"name": name, "focus": name in chosen}
        for row, name, label, width, colour in zip(
            edges.itertuples(),
            edge_names(edges),
            edge_labels(edges),
            widths,
            edge_colours,
            strict=True,
        )
    ]
    if missed is not None:
        arrows += [
            _arrow(row, f"{name}\ntrue, and not among the chosen edges", 1.5, GREY, lit)
            | {"dashes": True, "arrow": True}
            for row, name in zip(missed.itertuples(), edge_names(missed), strict=True)
        ]
    return {"nodes": nodes, "edges": arrows, "legend": legend}


def legend_key(label: str, colour: str, line: str | None = None) -> dict[str, Any]:
    """One entry of a scene's legend: a dot, or a `solid` or `dashed` `line`."""
    return {"label": label, "colour": colour, "line": line}


def _fill(points: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Stretch the points over a wide box, drawing in outliers and opening up the middle."""
    if len(points) < 2:
        return np.zeros_like(points)
    points = points - points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False).Vh.T
    linear = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-6)
    even = points.argsort(axis=0).argsort(axis=0) / (len(points) - 1)
    height = max(np.sqrt(_ROOM * widths.sum() * _ROW_HEIGHT / _ASPECT), 75 * np.sqrt(len(points)))
    return (linear + even) / 2 * [_ASPECT * height, height]


def _separate(points: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Push apart markers whose labels would overlap."""
    needed = np.stack(np.broadcast_arrays((widths[:, None] + widths) / 2, _ROW_HEIGHT), axis=-1)
    for _ in range(60):
        apart = points[:, None] - points  # (markers, markers, 2)
        overlap = (needed - np.abs(apart)).clip(0)
        push = np.sign(apart) * np.where(overlap <= overlap[..., ::-1], overlap, 0)
        if np.abs(push).max(initial=0) < 1:
            break
        points = points + 0.4 * push.sum(axis=1)
    return points


def _community_colours(
    layout: Layout, shown: pd.DataFrame
) -> tuple[dict[int, str], list[dict[str, Any]]]:
    colours: dict[int, str] = {}
    legend = []
    for members, colour in zip(layout.communities, _COMMUNITIES, strict=False):
        if len(members) > 1:
            colours |= dict.fromkeys(members, colour)
            leader = shown["marker"][shown["influence"][sorted(members)].idxmax()]
            legend.append(legend_key(f"around {shorten(leader)}", colour))
    if 0 < len(colours) < len(shown):
        legend.append(legend_key("others", GREY))
    return colours, legend


def _relative(values: pd.Series) -> pd.Series:
    """From 0 to 1, by the square root, so that small values can still be told apart."""
    return ((values.fillna(0).clip(lower=0) / max(1e-12, values.max())) ** 0.5).round(3)


def _arrow(row: Any, title: str, width: float, colour: str, lit: set[int]) -> dict[str, Any]:
    return {
        "from": int(row.tail),
        "to": int(row.head),
        "title": title,
        "width": width,
        "colour": str(colour),
        "dim": not {row.tail, row.head} <= lit,
    }


def _describe(edge: Any, clock: Clock) -> str:
    if not hasattr(edge, "support"):
        return "provisional"
    lines = [
        RELATIONS[edge.standing],
        f"support {edge.support:,.1f}",
        f"probability {percent(edge.probability)}",
        f"median delay {clock.worded(edge.delay)}",
    ]
    if hasattr(edge, "crossing"):
        lines.append(f"{percent(edge.crossing)} from a neighbouring sequence")
    if pd.notna(edge.followed):
        lines += [
            f"followed {edge.followed:,.0f} of {edge.source_events:,.0f} times "
            f"within {clock.worded_raw(edge.within)}",
            f"{expected_count(edge.expected)} by the background alone",
        ]
    return "\n".join(filter(None, [*lines, edge_note(edge)]))
