"""The network as files for other programs: GraphML, a page that works offline, and SVG."""

import io
import re
from collections.abc import Collection
from functools import cache
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from eventlens.charts.network.scene import Scene

# What `drawScene` draws into, in the dashboard and in the exported page alike.
MARKUP = """
<div class="network" role="figure" aria-label="Network of markers">
  <div class="map"></div><button class="fit">Fit</button><div class="legend"></div>
</div>
"""
STYLE = Path(__file__).with_name("view.css").read_text(encoding="utf-8")

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_FIGURES = ["source", "target", "tail", "head", "strength", "place", "standing", "delay"]

# Of the SVG picture, in pixels.
_MARGINS = np.array([110, 55])
_LEGEND_ROW = 22
_ARROWHEAD = 9
_BEND = 0.08  # of a directed edge, as a share of its length


def to_graphml(edges: pd.DataFrame, markers: pd.DataFrame, drawn: Collection[int]) -> bytes:
    """A file for Gephi, which reads `label` and `weight`.

    It has the `edges`, the `markers` at their ends, and those at the places `drawn`, which need
    have no edge.
    """
    graph = nx.DiGraph()
    for row in markers.iloc[sorted({*drawn, *edges["tail"], *edges["head"]})].itertuples():
        name = _xml_name(row.marker)
        graph.add_node(name, label=name, events=int(row.events), influence=float(row.influence))
    table = edges.drop(columns=_NOT_FIGURES, errors="ignore").assign(weight=edges["strength"])
    dates = table.select_dtypes(["datetime", "datetimetz"])
    figures = table.astype(dict.fromkeys(dates, "str")).to_dict("records")
    for source, target, figure in zip(edges["source"], edges["target"], figures, strict=True):
        known = {name: value for name, value in figure.items() if pd.notna(value) and value != ""}
        graph.add_edge(_xml_name(source), _xml_name(target), **known)
    nx.write_graphml(graph, file := io.BytesIO())
    return file.getvalue()


def to_html(scene: Scene, title: str) -> str:
    """The `scene` under its `title`, as one page that makes no request. pyvis builds it."""
    from pyvis.network import Network  # which loads IPython

    # An undirected one would compare each new edge with all the others, and drop reversed ones.
    network = Network(height="82vh", directed=True, heading=title)
    for node in scene["nodes"]:
        network.add_node(node["id"], **node)
    for edge in scene["edges"]:
        network.add_edge(edge["from"], **edge)
    network.set_template_dir(Path(__file__).parent, "view.html")
    network.templateEnv.globals.update(
        markup=MARKUP, style=STYLE, script=script(), legend=scene["legend"]
    )
    return network.generate_html()


def to_svg(scene: Scene) -> str:
    """The `scene` as a picture on white, for documents and slides."""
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


@cache
def script() -> str:
    """The JavaScript that defines `drawScene`, after the vis-network that pyvis carries."""
    library = distribution("pyvis").locate_file("pyvis/lib/vis-9.1.2/vis-network.min.js")
    sources = (Path(str(library)), Path(__file__).with_name("view.js"))
    return "\n;".join(source.read_text(encoding="utf-8") for source in sources)


def _edge(edge: dict[str, Any], tail: dict[str, Any], head: dict[str, Any]) -> str:
    """Points are complex numbers, so that times 1j turns a direction by a right angle."""
    start, end = complex(tail["x"], tail["y"]), complex(head["x"], head["y"])
    middle = (start + end) / 2
    if edge["arrow"]:
        middle -= 1j * (end - start) * _BEND
    along = (end - middle) / (abs(end - middle) or 1)
    tip = end - along * head["size"]
    line_end, arrowhead = tip, ""
    if edge["arrow"]:
        length = _ARROWHEAD + edge["width"]
        line_end, sideways = tip - along * length, 0.4j * along * length
        corners = _xy(tip, line_end + sideways, line_end - sideways)
        arrowhead = f'<polygon points="{corners}" fill="{edge["colour"]}"/>'
    return (
        f'<g class="edge" opacity="{0.1 if edge["dim"] else 0.75}">'
        f"<title>{_text(edge['title'])}</title>"
        f'<path d="M{_xy(start)} Q{_xy(middle, line_end)}" fill="none" '
        f"{_stroke(edge['colour'], edge['width'], edge['dashes'])}/>{arrowhead}</g>"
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
    solid = f'stroke="{colour}" stroke-width="{width:.1f}"'
    return f'{solid} stroke-dasharray="5 5"' if dashed else solid


def _xy(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)


def _text(text: str) -> str:
    return escape(_xml_name(text))


def _xml_name(name: str) -> str:
    """XML cannot hold control characters, so they are spelt out."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], name)
