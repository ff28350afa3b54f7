"""A network drawn as a process: whether it is one, and its map from left to right.

The map is layered, after Sugiyama. Steps stand in every other layer. An edge has a waypoint in each
layer that it crosses, and the first of them holds its label, so that no line or label meets a step.
"""

import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

import networkx as nx
import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.sparse import block_array, coo_array, eye_array

from eventlens.charts.clock import Clock
from eventlens.charts.network.scene import Layout, Scene, build_scene, legend_key
from eventlens.charts.theme import BLUE, GREEN, GREY, SKY, shorten

if TYPE_CHECKING:
    from lantern_core.results import LogSummary

MOST_EDGES = 80  # on one map
LINE_HEIGHT = 16  # in pixels, like all lengths here

_MOST_STEPS = 60
_MOST_OPENERS, _OPENED = 3, 0.8  # In a process, this few markers open this share of the sequences.
_MOST_BACKWARD = 0.25  # of the events that the edges explain
_LEAST_BADGE = 0.02  # of the cases, which must start or end at a step for the map to say so

_LETTER_WIDTH, _LINE_LETTERS, _MOST_LINES = 7, 11, 4
_PADDING = 7  # inside a step's box
_LAYER_GAP, _ROW_GAP, _PORT_GAP = 12, 10, 11
_GAP_PER_DROP = 0.12  # A layer's gap widens with the steepest line across it.
_STRAIGHTNESS = 3  # what a bend between two waypoints costs, over one beside a step
_SWEEPS, _STARTS = 6, 8  # in the search for an order with few crossings


@dataclass(frozen=True)
class Process:
    """What holds for a process, whichever of its edges are drawn. Markers go by their places."""

    forward: nx.DiGraph  # the edges that trigger, but for those that go back
    starts: np.ndarray  # for each marker, the share of the cases that start with it
    ends: np.ndarray
    stepwise: bool

    @property
    def note(self) -> str:
        """How to read its map."""
        share = "go there next" if self.stepwise else "set that one off"
        return (
            f"Each arrow gives the share of a step’s events that {share}, and the median wait. "
            "Width is their number. A case that is still open counts as ending where it stands."
        )


def find_process(log: "LogSummary", markers: pd.DataFrame, edges: pd.DataFrame) -> Process | None:
    """The process of a `log` whose sequences are cases that mostly run one way, or else None.

    Cases nearly all open with one of a few `markers`, where a cascade can start anywhere.
    `edges` are all the run's, with `tail` and `head`.
    """
    if log.stream or len(markers) > _MOST_STEPS or markers["ends"].isna().any():
        return None
    starts, ends = (markers[it].to_numpy() / markers[it].sum() for it in ("starts", "ends"))
    openers = np.argsort(-starts)[: np.clip(len(markers) // 4, 1, _MOST_OPENERS)]
    steps = edges[edges["significant"]].sort_values("support", ascending=False, kind="stable")
    if steps.empty or starts[openers].sum() < _OPENED:
        return None
    forward = _without_loops(steps, int(openers[0]))
    if forward.size(weight="support") < (1 - _MOST_BACKWARD) * steps["support"].sum():
        return None
    return Process(forward, starts, ends, log.stepwise)


def process_scene(
    process: Process, markers: pd.DataFrame, edges: pd.DataFrame, clock: Clock, **look: Any
) -> Scene:
    """`build_scene` for a `process`, with all the `markers`. The `look` is passed on.

    Each node is a box with `lines` of text, a `width` and a `height`, and says what share of cases
    `starts` and `ends` there. Each edge has a `route`, and a `caption` that stands `at` a point.
    """
    unplaced = Layout(np.arange(len(markers)), np.zeros((len(markers), 2)), [])
    scene = build_scene(unplaced, markers, edges.assign(strength=edges["support"]), clock, **look)
    for drawn, edge in zip(scene["edges"], edges.itertuples(), strict=False):
        drawn["width"] = max(drawn["width"], 1)
        if edge.standing == "triggers":
            drawn["caption"] = [_percent(edge.probability), clock.brief(edge.delay)]
    pairs = [(edge["from"], edge["to"]) for edge in scene["edges"]]
    for node in scene["nodes"]:
        node |= _box(node["name"], process.starts[node["id"]], process.ends[node["id"]])
        node["unlinked"] = not any(node["id"] in pair for pair in pairs)

    columns = _columns(process, pairs)
    backward = [it for it in scene["edges"] if columns[it["to"]] < columns[it["from"]]]
    if backward := [it for it in backward if it["colour"] == GREY and not it["dashes"]]:
        scene["legend"].append(legend_key("goes back", SKY, "solid"))
    for edge in backward:
        edge["colour"] = SKY
    scene["legend"] += [legend_key("cases start", GREEN), legend_key("cases end", BLUE)]
    _arrange(scene, columns)
    return scene


def _without_loops(steps: pd.DataFrame, opener: int) -> nx.DiGraph:
    """The `steps`, which come busiest first, but for those that close a loop.

    They are taken as a case can reach them from the `opener`, so that what closes a loop is the
    step that returns to where the case has been.
    """
    graph = nx.DiGraph()
    graph.add_node(opener)
    left = list(steps[["tail", "head", "support"]].itertuples(index=False, name=None))
    while left:
        reached = (place for place, (tail, *_) in enumerate(left) if tail in graph)
        tail, head, support = left.pop(next(reached, 0))
        graph.add_nodes_from([tail, head])
        if not nx.has_path(graph, head, tail):
            graph.add_edge(tail, head, support=support)
    return graph


def _columns(process: Process, drawn: list[tuple[int, int]]) -> dict[int, int]:
    """For the steps at the ends of the `drawn` edges, and those at which cases start or end.

    Each stands right of all that lead to it. Links that do not trigger move no step.
    """
    forward = process.forward.edge_subgraph(drawn)
    generations = nx.topological_generations(forward)
    columns = {step: column for column, steps in enumerate(generations) for step in steps}
    for step in forward:
        if not forward.in_degree(step) and process.starts[step] < _LEAST_BADGE:
            columns[step] = min(columns[later] for later in forward[step]) - 1
    for tail, head in sorted(drawn, key=lambda pair: not columns.keys() & pair):
        columns.setdefault(tail, max(columns.get(head, 0) - 1, 0))
        columns.setdefault(head, columns[tail] + 1)
    for shares, column in ((process.starts, 0), (process.ends, max([1, *columns.values()]))):
        for step in np.flatnonzero(shares >= _LEAST_BADGE).tolist():
            columns.setdefault(step, column)
    return columns


def _box(name: str, starts: float, ends: float) -> dict[str, Any]:
    text = shorten(name, _LINE_LETTERS * _MOST_LINES)
    longest_word = max(map(len, text.split()), default=0)
    letters = int(np.clip(longest_word, _LINE_LETTERS, 2 * _LINE_LETTERS))
    lines = textwrap.wrap(text, letters)
    badges = {
        end: f"{_percent(share)} {end.removesuffix('s')}" if share >= _LEAST_BADGE else ""
        for end, share in (("starts", starts), ("ends", ends))
    }
    width, _ = _text_size([*lines, *badges.values()])
    height = LINE_HEIGHT * len(lines) + 2 * _PADDING
    return {"lines": lines, "width": width + 2 * _PADDING, "height": height} | badges


def _percent(share: float) -> str:
    """Whole, and never rounded to none or to all."""
    if 0 < share < 0.005:
        return "<1%"
    return "99%" if 0.99 < share < 0.999 else f"{share:.0%}"


def _text_size(lines: list[str]) -> tuple[int, int]:
    widths = [sum(map(_letter_width, line)) for line in lines]
    return round(max(widths, default=0)), LINE_HEIGHT * len(lines)


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF":
        return 2 * _LETTER_WIDTH
    return 1.4 * _LETTER_WIDTH if letter.isupper() else _LETTER_WIDTH


@dataclass(eq=False)
class _Place:
    """Room in a layer, for a step or for an edge's waypoint."""

    layer: int
    width: float = 0
    height: float = 0
    is_step: bool = False
    x: float = 0
    y: float = 0
    pulls: list[tuple["_Place", float]] = field(default_factory=list)  # neighbours, with weights


def _arrange(scene: Scene, columns: dict[int, int]) -> None:
    """Give the nodes of the `scene` their places, and its edges their routes."""
    nodes = {node["id"]: node for node in scene["nodes"]}
    by_name = sorted(columns, key=lambda it: nodes[it]["name"])  # however they are numbered
    steps = {it: _Place(2 * columns[it], nodes[it]["width"], is_step=True) for it in by_name}
    chains = [_chain(steps[it["from"]], steps[it["to"]], it) for it in scene["edges"]]
    for step, place in steps.items():
        node = nodes[step]
        leftward = sum(other.layer < place.layer for other, _ in place.pulls)
        ports = max(leftward, len(place.pulls) - leftward)
        node["height"] = max(node["height"], _PORT_GAP * ports + _PADDING)
        place.height = node["height"] + 2 * (LINE_HEIGHT + 2) * bool(node["starts"] or node["ends"])

    by_layer = defaultdict(list)
    for place in [*steps.values(), *(place for chain in chains for place in chain[1:-1])]:
        by_layer[place.layer].append(place)
    layers = _untangled([by_layer[layer] for layer in sorted(by_layer)])
    bottom, right = _set_heights(layers), _set_widths(layers)

    for step, place in steps.items():
        nodes[step] |= {"x": round(place.x), "y": round(place.y)}
    _park([node for step, node in nodes.items() if step not in steps], right, bottom)
    for edge, chain in zip(scene["edges"], chains, strict=True):
        edge["route"], edge["at"] = _route(chain), [round(chain[1].x), round(chain[1].y)]


def _chain(tail: _Place, head: _Place, edge: dict[str, Any]) -> list[_Place]:
    """The places that an `edge` passes, with both ends. Within a layer it swings to the right."""
    way = 1 if tail.layer < head.layer else -1
    crossed = range(tail.layer + way, head.layer, way) or [tail.layer + 1]
    chain = [tail, *map(_Place, crossed), head]
    chain[1].width, chain[1].height = _text_size(edge.get("caption", []))
    for one, other in pairwise(chain):
        weight = edge["width"] ** 2  # The busiest path runs straight.
        one.pulls.append((other, weight))
        other.pulls.append((one, weight))
    return chain


def _untangled(layers: list[list[_Place]]) -> list[list[_Place]]:
    """Each layer's order with the fewest crossings that sweeps of barycentres come upon."""
    rng, tried = np.random.default_rng(0), []
    for _ in range(_STARTS):
        for sweep in range(_SWEEPS):
            way = -1 if sweep % 2 else 1
            for layer in layers[::way]:
                wanted = {it: _mean_y(it, it.layer - way) for it in layer}
                layer.sort(key=wanted.__getitem__)
                _number_rows(layer)
            tried.append((sum(map(_crossings, layers)), [list(layer) for layer in layers]))
        if any(not crossings for crossings, _ in tried):
            break
        layers = [[layer[row] for row in rng.permutation(len(layer))] for layer in layers]
        for layer in layers:
            _number_rows(layer)
    _, best = min(tried, key=lambda it: it[0])
    for layer in best:
        _number_rows(layer)
    return best


def _number_rows(layer: list[_Place]) -> None:
    for row, place in enumerate(layer):
        place.y = row - (len(layer) - 1) / 2


def _mean_y(place: _Place, layer: int) -> float:
    """Of the neighbours of a `place`, in one `layer`. Without any, its own."""
    pulls = [(other.y, weight) for other, weight in place.pulls if other.layer == layer]
    total = sum(weight for _, weight in pulls)
    return sum(y * weight for y, weight in pulls) / total if pulls else place.y


def _crossings(layer: list[_Place]) -> int:
    """Among the lines from this `layer` to the next."""
    lines = [(it.y, other.y) for it in layer for other, _ in it.pulls if other.layer > it.layer]
    left, right = np.reshape(lines, (-1, 2)).T
    return int(((left[:, None] < left) & (right[:, None] > right)).sum())


def _set_heights(layers: list[list[_Place]]) -> float:
    """Make the lines as level as each layer's order leaves room for. Returns the lower edge.

    It is the linear programme of Graphviz's dot: the least weighted sum of the lines' drops.
    """
    places = [place for layer in layers for place in layer]
    numbers = {place: number for number, place in enumerate(places)}

    def differences(pairs: list[tuple[_Place, _Place]]) -> coo_array:
        ends = np.array([(numbers[one], numbers[other]) for one, other in pairs], int).reshape(-1)
        cells = np.tile([1, -1], len(pairs)), (np.arange(len(ends)) // 2, ends)
        return coo_array(cells, shape=(len(pairs), len(places)))

    stacked = [pair for layer in layers for pair in pairwise(layer)]
    room = [(upper.height + lower.height) / 2 + _ROW_GAP for upper, lower in stacked]
    lines = [(one, *pull) for one in places for pull in one.pulls if pull[0].layer > one.layer]
    drops, slack = differences([line[:2] for line in lines]), -eye_array(len(lines))
    level = np.array([_port_offset(two, one) - _port_offset(one, two) for one, two, _ in lines])
    costs = [
        weight * (1 if one.is_step or two.is_step else _STRAIGHTNESS) for one, two, weight in lines
    ]
    heights = linprog(
        np.r_[np.full(len(places), 1e-3), costs],  # What nothing holds moves up.
        block_array([[differences(stacked), None], [drops, slack], [-drops, slack]]),
        np.r_[np.negative(room), level, -level],
    ).x
    for place, y in zip(places, heights.tolist(), strict=False):
        place.y = y
    return max(place.y + place.height / 2 for place in places)


def _set_widths(layers: list[list[_Place]]) -> float:
    """Put the layers side by side, with level lines across each. Returns the right edge."""
    right = 0.0
    for layer in layers:
        width = max(place.width for place in layer)
        for place in layer:
            place.x = right + width / 2
            if not place.is_step:
                place.width = width
        drops = [abs(it.y - to.y) for it in layer for to, _ in it.pulls if to.layer > it.layer]
        right += width + _LAYER_GAP + _GAP_PER_DROP * max(drops, default=0)
    return right


def _park(nodes: list[dict[str, Any]], right: float, bottom: float) -> None:
    """Put the `nodes` that have no column in rows below the map."""
    row_height = max((node["height"] for node in nodes), default=0) + LINE_HEIGHT
    x, y = 0, bottom + _ROW_GAP + row_height / 2
    for node in nodes:
        if x and x + node["width"] > right:
            x, y = 0, y + row_height
        node |= {"x": x + node["width"] // 2, "y": round(y)}
        x += node["width"] + _LAYER_GAP


def _route(chain: list[_Place]) -> list[list[int]]:
    """Points along a `chain`. A curve joins the first two, a level line the next, and so on."""
    points = [_port(chain[0], chain[1])]
    way = np.sign(chain[1].x - chain[0].x)
    for place in chain[1:-1]:
        reach = 0 if chain[0].layer == chain[-1].layer else way * place.width / 2
        points += [(place.x - 0.8 * reach, place.y), (place.x + 0.8 * reach, place.y)]
    points.append(_port(chain[-1], chain[-2]))
    return [[round(x), round(y)] for x, y in points]


def _port(step: _Place, waypoint: _Place) -> tuple[float, float]:
    """Where the line to a `waypoint` meets a `step`."""
    side = np.sign(waypoint.x - step.x)
    return step.x + side * step.width / 2, step.y + _port_offset(step, waypoint)


def _port_offset(place: _Place, other: _Place) -> float:
    """The lines on one side of a step lie side by side, in the order of where they lead."""
    if not place.is_step:
        return 0
    side = sorted((it for it, _ in place.pulls if it.layer == other.layer), key=lambda it: it.y)
    return (side.index(other) - (len(side) - 1) / 2) * _PORT_GAP
