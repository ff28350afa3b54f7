"""The network as files for other programs: GraphML, a page that works offline, and SVG."""

import io
import re
from functools import cache
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from eventlens.charts.network.process import LINE_HEIGHT
from eventlens.charts.network.scene import Scene
from eventlens.charts.theme import BLUE, GREEN, GREY

# What `drawScene` draws into, in the dashboard and in the exported page alike.
MARKUP = """
<div class="network" role="figure" aria-label="Network of markers">
  <div class="map"></div><button class="fit">Fit</button><div class="legend"></div>
</div>
"""
STYLE = Path(__file__).with_name("view.css").read_text(encoding="utf-8")

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_FIGURES = ["source", "target", "tail", "head", "strength", "place", "standing", "delay"]
_MARKER_FIGURES = ["events", "influence", "starts", "ends", "schedule", "period"]

# Of the SVG picture, in pixels.
_MARGINS = np.array([110, 55])
_LEGEND_ROW = 22
_ARROWHEAD = 9
_BEND = 0.08  # of a directed edge, as a share of its length
_PROCESS_MARGIN = 12


def to_graphml(edges: pd.DataFrame, markers: pd.DataFrame, scene: Scene) -> bytes:
    """A file for Gephi, which reads `label`, `x`, `y` and `weight`.

    It has the `edges`, the `markers` at their ends, and those of the `scene`, which need have no
    edge and keep their places.
    """
    graph = nx.DiGraph()
    points = {it["id"]: {"x": float(it["x"]), "y": -float(it["y"])} for it in scene["nodes"]}
    places = sorted({*points, *edges["tail"], *edges["head"]})
    figures = markers.iloc[places].filter(_MARKER_FIGURES).to_dict("records")
    for place, figure in zip(places, figures, strict=True):
        name = _xml_name(markers["marker"].iloc[place])
        graph.add_node(name, label=name, **_known(figure), **points.get(place, {}))
    table = edges.drop(columns=_NOT_FIGURES, errors="ignore").assign(weight=edges["strength"])
    dates = table.select_dtypes(["datetime", "datetimetz"])
    figures = table.astype(dict.fromkeys(dates, "str")).to_dict("records")
    for source, target, figure in zip(edges["source"], edges["target"], figures, strict=True):
        graph.add_edge(_xml_name(source), _xml_name(target), **_known(figure))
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
        markup=MARKUP, style=STYLE, script=script(), scene=for_browser(scene)
    )
    return network.generate_html()


def for_browser(scene: Scene) -> dict[str, Any]:
    """What `drawScene` takes. A process comes with its `picture`, which is SVG."""
    return {**scene, "picture": _process(scene, []) if _is_process(scene) else None}


def to_svg(scene: Scene) -> str:
    """The `scene` as a picture on white, for documents and slides."""
    if _is_process(scene):
        return _process(scene, scene["legend"])
    nodes = {node["id"]: node for node in scene["nodes"]}
    points = np.array([(node["x"], node["y"]) for node in nodes.values()] or [(0, 0)])
    left, top = points.min(axis=0) - _MARGINS
    right, bottom = points.max(axis=0) + _MARGINS
    width, height = max(right - left, 360), bottom - top + _LEGEND_ROW * len(scene["legend"]) + 10
    shapes = [
        *(_edge(edge, nodes[edge["from"]], nodes[edge["to"]]) for edge in scene["edges"]),
        *(_node(node) for node in nodes.values()),
        *(_key(it, left + 15, bottom + _LEGEND_ROW * n) for n, it in enumerate(scene["legend"])),
    ]
    return _svg(shapes, left, top, width, height)


@cache
def script() -> str:
    """The JavaScript that defines `drawScene`, after the vis-network that pyvis carries."""
    library = distribution("pyvis").locate_file("pyvis/lib/vis-9.1.2/vis-network.min.js")
    sources = (Path(str(library)), Path(__file__).with_name("view.js"))
    return "\n;".join(source.read_text(encoding="utf-8") for source in sources)


def _known(figures: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _xml_name(value) if isinstance(value, str) else value
        for name, value in figures.items()
        if pd.notna(value) and value != ""
    }


def _svg(shapes: list[str], left: int, top: int, width: int, height: int) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left} {top} {width} {height}" '
        f'width="{width}" height="{height}" font-family="sans-serif" font-size="14">\n'
        f'<rect class="paper" x="{left}" y="{top}" width="{width}" height="{height}" '
        'fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _is_process(scene: Scene) -> bool:
    return any("lines" in node for node in scene["nodes"])


def _process(scene: Scene, legend: list[dict[str, Any]]) -> str:
    """The map of a `process_scene`, above one row for its `legend`."""
    corners = [point for edge in scene["edges"] for point in edge["route"]]
    for node in scene["nodes"]:
        half = np.array([node["width"], node["height"]]) // 2
        corners += [[node["x"], node["y"]] + way * half for way in (-1, 1)]
    margins = np.array([_PROCESS_MARGIN, _PROCESS_MARGIN + LINE_HEIGHT])
    left, top = np.min(corners, axis=0) - margins
    right, bottom = np.max(corners, axis=0) + margins
    places = left + 15 + np.cumsum([0, *(50 + 7 * len(key["label"]) for key in legend)])
    shapes = [
        *map(_route, reversed(scene["edges"])),  # The strongest lies on top.
        *map(_step, scene["nodes"]),
        *(_key(key, x, bottom + 5) for key, x in zip(legend, places, strict=False)),
    ]
    height = bottom - top + (_LEGEND_ROW if legend else 0)
    return _svg(shapes, left, top, max(right, places[-1]) - left, height)


def _route(edge: dict[str, Any]) -> str:
    points = [complex(*point) for point in edge["route"]]
    colour, arrowhead = edge["colour"], ""
    if edge["arrow"]:
        tip = points[-1]
        along = np.sign((tip - points[-2]).real) * (6 + edge["width"])
        points[-1] = tip - along
        corners = _xy(tip, points[-1] + 0.5j * along, points[-1] - 0.5j * along)
        arrowhead = f'<polygon points="{corners}" fill="{colour}"/>'
    curves = []
    for start, end in zip(points[::2], points[1::2], strict=True):
        bend = (end - start).real / 2
        curves.append(f"{_xy(start)} C{_xy(start + bend, end - bend, end)}")
    path, caption = f'd="M{" L".join(curves)}" fill="none"', ""
    if lines := edge.get("caption"):  # The line runs between the share and the wait.
        x, y = edge["at"]
        caption = _lines(lines[:1], x, y - 10, 'font-weight="bold"') + _lines(lines[1:], x, y + 11)
    return (
        f'<g class="edge{" focus" if edge.get("focus") else ""}" '
        f'data-edge="{_text(edge.get("name", ""))}" opacity="{0.15 if edge["dim"] else 1}">'
        f"<title>{_text(edge['title'])}</title>"
        f'<path {path} stroke="white" stroke-opacity="0" stroke-width="12"/>'  # for the mouse
        f'<path class="line" {path} {_stroke(colour, edge["width"], edge["dashes"])}/>'
        f"{arrowhead}{caption}</g>"
    )


def _step(node: dict[str, Any]) -> str:
    x, y, width, height = node["x"], node["y"], node["width"], node["height"]

    def box(middle: float, tall: float, look: str) -> str:
        corner = f'x="{x - width / 2}" y="{middle - tall / 2}"'
        return f'<rect {corner} width="{width}" height="{tall}" rx="5" {look}/>'

    outline = _stroke(GREY, 3 if node["focus"] else 1, node["unlinked"])
    shapes = box(y, height, f'fill="{GREY}" fill-opacity="0.12" {outline}')
    shapes += _lines(node["lines"], x, y)
    for badge, colour, way in ((node["starts"], GREEN, -1), (node["ends"], BLUE, 1)):
        if badge:
            middle = y + way * (height + LINE_HEIGHT + 4) / 2
            shapes += box(middle, LINE_HEIGHT + 2, f'fill="{colour}"')
            shapes += _lines([badge], x, middle, 'fill="white" font-size="13"')
    return (
        f'<g class="node" data-marker="{_text(node["name"])}" '
        f'opacity="{0.25 if node["dim"] else 1}"><title>{_text(node["name"])}</title>{shapes}</g>'
    )


def _lines(lines: list[str], x: float, y: float, look: str = "") -> str:
    """Text, centred on a point."""
    first = y + 5 - LINE_HEIGHT * (len(lines) - 1) / 2
    return "".join(
        f'<text x="{x}" y="{first + LINE_HEIGHT * row}" text-anchor="middle" {look}>'
        f"{_text(line)}</text>"
        for row, line in enumerate(lines)
    )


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
