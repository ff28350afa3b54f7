"""The network as files for other programs."""

import html
import io
import json
import re
from functools import cache
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from eventlens.charts.network.scene import Scene

# MERGED view
# The markup, style and script that draw a scene, built on the vis-network that pyvis carries.

MARKUP = """
<div class="network" role="figure" aria-label="Network of markers">
  <div class="map"></div><button class="fit">Fit</button><div class="legend"></div>
</div>
"""
STYLE = Path(__file__).with_name("view.css").read_text(encoding="utf-8")


@cache
def script() -> str:
    """Defines `drawScene`. pyvis's own page would call a CDN, and render names as HTML."""
    library = distribution("pyvis").locate_file("pyvis/lib/vis-9.1.2/vis-network.min.js")
    sources = (Path(str(library)), Path(__file__).with_name("view.js"))
    return "\n;".join(source.read_text(encoding="utf-8") for source in sources)


# MERGED export
# The network as files for other programs.

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_FIGURES = ["source", "target", "tail", "head", "strength", "place", "standing", "delay"]


def to_graphml(edges: pd.DataFrame, markers: pd.DataFrame) -> bytes:
    """For Gephi, which reads `label` and `weight`."""
    graph = nx.DiGraph()
    for row in markers.iloc[np.unique(edges[["tail", "head"]])].itertuples():
        name = xml_name(row.marker)
        graph.add_node(name, label=name, events=int(row.events), influence=float(row.influence))
    table = edges.drop(columns=_NOT_FIGURES, errors="ignore").assign(weight=edges["strength"])
    dates = table.select_dtypes(["datetime", "datetimetz"])
    figures = table.astype(dict.fromkeys(dates, "str")).to_dict("records")
    for source, target, figure in zip(edges["source"], edges["target"], figures, strict=True):
        known = {name: value for name, value in figure.items() if pd.notna(value) and value != ""}
        graph.add_edge(xml_name(source), xml_name(target), **known)
    nx.write_graphml(graph, file := io.BytesIO())
    return file.getvalue()


def to_html(scene: Scene, title: str) -> str:
    """One page that needs no network."""
    data = json.dumps(scene).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{html.escape(title)}</title>
<style>{STYLE} body {{ --map-height: 82vh; font-family: sans-serif; }}</style>
<h3>{html.escape(title)}</h3>{MARKUP}
<script>{script()}
drawScene(document.querySelector(".network"), {data});
</script></html>
"""


def xml_name(name: str) -> str:
    """XML cannot hold control characters, so they are spelt out."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], name)


# MERGED svg
# A scene as an SVG picture, on white, for documents and slides.

_MARGINS = np.array([110, 55])
_LEGEND_ROW = 22
_BEND, _HEAD = 0.08, 9


def to_svg(scene: Scene) -> str:
    nodes = {node["id"]: node for node in scene["nodes"]}
    points = np.array([(node["x"], node["y"]) for node in nodes.values()] or [(0, 0)])
    left, top = points.min(axis=0) - _MARGINS
    right, bottom = points.max(axis=0) + _MARGINS
    width, height = max(right - left, 360), bottom - top + _LEGEND_ROW * len(scene["legend"]) + 10
    shapes = [
        f'<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="white"/>',
        *(_edge(edge, nodes[edge["from"]], nodes[edge["to"]]) for edge in scene["edges"]),
        *(_node(node) for node in nodes.values()),
        *(_key(it, left + 15, bottom + _LEGEND_ROW * n) for n, it in enumerate(scene["legend"])),
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left} {top} {width} {height}" '
        f'width="{width}" height="{height}" font-family="sans-serif" font-size="14">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def _edge(edge: dict[str, Any], tail: dict[str, Any], head: dict[str, Any]) -> str:
    """Points are complex numbers, so that times 1j turns a direction by a right angle."""
    start, end = complex(tail["x"], tail["y"]), complex(head["x"], head["y"])
    middle = (start + end) / 2 - 1j * (end - start) * _BEND * edge["directed"]
    along = (end - middle) / (abs(end - middle) or 1)
    tip, length = end - along * head["size"], _HEAD + edge["width"]
    base = tip - along * length * edge["directed"]
    corners = (tip, base + 0.4j * along * length, base - 0.4j * along * length)
    arrow = f'<polygon points="{_xy(*corners)}" fill="{edge["colour"]}"/>'
    return (
        f'<g class="edge" opacity="{0.1 if edge["dim"] else 0.75}">'
        f"<title>{_text(edge['title'])}</title>"
        f'<path d="M{_xy(start)} Q{_xy(middle, base)}" fill="none" '
        f"{_stroke(edge['colour'], edge['width'], edge['dashes'])}/>{arrow * edge['directed']}</g>"
    )


def _node(node: dict[str, Any]) -> str:
    x, y, size = node["x"], node["y"], node["size"]
    return (
        f'<g class="node" opacity="{0.2 if node["dim"] else 1}">'
        f"<title>{_text(node['name'])}</title>"
        f'<circle cx="{x}" cy="{y}" r="{size:.1f}" fill="{node["colour"]}"/>'
        f'<text x="{x}" y="{y + size + 15:.0f}" text-anchor="middle" stroke="white" '
        f'stroke-width="3" paint-order="stroke">{_text(node["label"])}</text></g>'
    )


def _key(key: dict[str, Any], x: int, y: int) -> str:
    dot = f'<circle cx="{x + 11}" cy="{y}" r="6" fill="{key["colour"]}"/>'
    line = f'<path d="M{x},{y} h22" {_stroke(key["colour"], 3, key["line"] == "dashed")}/>'
    label = f'<text x="{x + 30}" y="{y + 5}">{_text(key["label"])}</text>'
    return (line if key["line"] else dot) + label


def _stroke(colour: str, width: float, dashed: bool) -> str:
    return f'stroke="{colour}" stroke-width="{width:.1f}"' + ' stroke-dasharray="5 5"' * dashed


def _xy(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)


def _text(text: str) -> str:
    return escape(xml_name(text))
