"""A laid-out network as the plain data that `view.js` draws."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from eventlens.charts.clock import Clock
from eventlens.charts.network.selection import edge_names, is_among
from eventlens.charts.theme import BLUE, GREY, ORANGE, PALETTE, RED, shorten
from eventlens.wording import percent

# MERGED layout
# Where each marker is drawn, and which community it is in. The same input gives the same map.

_ASPECT = 1.65
_LETTER_WIDTH, _PADDING, _ROW_HEIGHT = 7.5, 26, 52
_ROOM = 2.3  # The map's area over that of all its labels.
_EDGES_PER_MARKER = 2.5


@dataclass(frozen=True)
class Layout:
    markers: np.ndarray
    points: np.ndarray  # (markers, 2), in pixels
    communities: list[set[int]]  # largest first


def lay_out(markers: np.ndarray, labels: list[str], edges: pd.DataFrame) -> Layout:
    """Only the strongest edges pull, since a dense graph collapses into a ball."""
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


# MERGED scene
# A laid-out network as the plain data that `view.js` draws.

Scene = dict[str, list[dict[str, Any]]]

_COMMUNITIES = [colour for colour in PALETTE if colour != ORANGE]
_KEYS = {
    "triggers": ("triggers: cause → effect", GREY, "solid"),
    "together": ("together: no direction", ORANGE, "solid"),
    "candidate": ("may be chance", GREY, "dashed"),
}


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
    """Markers outside `lit` are dimmed. With a `truth`, colour goes to edges, not communities."""
    shown = markers.iloc[layout.markers].set_axis(layout.markers)
    lit = set(layout.markers if lit is None else lit)
    present = [standing for standing in _KEYS if (edges["standing"] == standing).any()]
    if truth is None:
        colours, legend = _community_colours(layout, shown)
        edge_colours = np.full(len(edges), GREY)
        legend = [_key(*_KEYS[standing]) for standing in present] + legend
    else:
        colours, legend = {}, [_key("right", BLUE, "solid"), _key("wrong", RED, "solid")]
        edge_colours = np.where(is_among(edges, truth), BLUE, RED)
        legend.append(_key("missed", GREY, "dashed"))
        legend += [_key(*_KEYS["together"])] * ("together" in present)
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
        _arrow(row, _describe(row, clock), width, colour, lit)
        | {"dashes": row.standing == "candidate", "directed": row.standing != "together"}
        | {"name": name, "focus": name in chosen}
        for row, name, width, colour in zip(
            edges.itertuples(), edge_names(edges), widths, edge_colours, strict=True
        )
    ]
    if missed is not None:
        arrows += [
            _arrow(row, "true, and not among the chosen edges", 1.5, GREY, lit)
            | {"dashes": True, "directed": True}
            for row in missed.itertuples()
        ]
    return {"nodes": nodes, "edges": arrows, "legend": legend}


def _community_colours(
    layout: Layout, shown: pd.DataFrame
) -> tuple[dict[int, str], list[dict[str, Any]]]:
    colours: dict[int, str] = {}
    legend = []
    for members, colour in zip(layout.communities, _COMMUNITIES, strict=False):
        if len(members) > 1:
            colours |= dict.fromkeys(members, colour)
            leader = shown["marker"][shown["influence"][sorted(members)].idxmax()]
            legend.append(_key(f"around {shorten(leader)}", colour))
    if len(colours) < len(shown):
        legend.append(_key("others", GREY))
    return colours, legend


def _relative(values: pd.Series) -> pd.Series:
    return ((values.fillna(0).clip(lower=0) / max(1e-12, values.max())) ** 0.5).round(3)


def _key(label: str, colour: str, line: str | None = None) -> dict[str, Any]:
    return {"label": label, "colour": colour, "line": line}


def _arrow(row: Any, note: str, width: float, colour: str, lit: set[int]) -> dict[str, Any]:
    return {
        "from": int(row.tail),
        "to": int(row.head),
        "title": f"{row.source} → {row.target}\n{note}",
        "width": width,
        "colour": str(colour),
        "dim": not {row.tail, row.head} <= lit,
    }


def _describe(edge: Any, clock: Clock) -> str:
    if not hasattr(edge, "support"):
        return "provisional"
    lines = [
        _KEYS[edge.standing][0].partition(":")[0],
        f"support {edge.support:,.1f}",
        f"probability {percent(edge.probability)}",
        f"median delay {clock.worded(edge.delay)}",
    ]
    if hasattr(edge, "crossing"):
        lines.append(f"{percent(edge.crossing)} from a neighbouring sequence")
    return "\n".join(lines)
