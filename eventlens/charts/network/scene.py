"""A laid-out network as the plain data that `view.js` draws."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from eventlens.charts.network.layout import Layout
from eventlens.charts.network.selection import is_among
from eventlens.charts.theme import BLUE, GREY, PALETTE, RED, shorten

Scene = dict[str, list[dict[str, Any]]]


def build_scene(
    layout: Layout,
    markers: pd.DataFrame,
    edges: pd.DataFrame,
    unit: str,
    *,
    focus: int | None = None,
    lit: Collection[int] | None = None,
    truth: pd.DataFrame | None = None,
    missed: pd.DataFrame | None = None,
) -> Scene:
    """Markers outside `lit` are dimmed. With a `truth`, colour goes to edges, not communities."""
    shown = markers.iloc[layout.markers].set_axis(layout.markers)
    lit = set(layout.markers if lit is None else lit)
    if truth is None:
        colours, legend = _community_colours(layout, shown)
        edge_colours = np.full(len(edges), GREY)
        if not edges["significant"].all():
            legend.append(_key("no better than chance", GREY, "dashed"))
    else:
        colours, legend = {}, [_key("right", BLUE, "solid"), _key("wrong", RED, "solid")]
        edge_colours = np.where(is_among(edges, truth), BLUE, RED)
        legend.append(_key("missed", GREY, "dashed"))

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
    widths = 0.6 + 3.4 * _relative(edges["strength"])
    arrows = [
        _arrow(row, _describe(row, unit), width, colour, lit)
        | {"dashes": truth is None and not row.significant, "missed": False}
        for row, width, colour in zip(edges.itertuples(), widths, edge_colours, strict=True)
    ]
    if missed is not None:
        arrows += [
            _arrow(row, "true, and not among the chosen edges", 1.5, GREY, lit)
            | {"dashes": True, "missed": True}
            for row in missed.itertuples()
        ]
    return {"nodes": nodes, "edges": arrows, "legend": legend}


def _community_colours(
    layout: Layout, shown: pd.DataFrame
) -> tuple[dict[int, str], list[dict[str, Any]]]:
    colours: dict[int, str] = {}
    legend = []
    for members, colour in zip(layout.communities, PALETTE, strict=False):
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


def _describe(edge: Any, unit: str) -> str:
    if not hasattr(edge, "support"):
        return "provisional"
    return (
        f"support {edge.support:,.1f} events\nprobability {edge.probability:.1%}\n"
        f"typical delay {edge.delay:,.3g} {unit}"
    )
