"""A fitted network, in the one form that the Hawkes process and its competitors give it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eventlens_base.arrays import Arrays
from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.background import Spontaneous
from lantern_core.models.hawkes.look_back import LookBack
from lantern_core.models.hawkes.observation import Observation
from lantern_core.models.hawkes.pairs import Batch, Pairs
from lantern_core.models.hawkes.timers import Timers

DEAD = 0.02  # an edge that explains less than this much of one event has no curve
TESTS = ("gain", "freedom", "asymmetry")
GROUPS = ("group", "group_kind")  # the source that leads each one's group, or -1; and its kind
_LATE = 0.03  # of an edge's evidence, which may come after its `within`
_EVEN = 0.2  # of an average weight: two halves that differ by less count as equal


@dataclass(frozen=True)
class HawkesFit:
    """Every candidate edge, in order of target. A marker's edge to itself is one of them."""

    source: np.ndarray
    target: np.ndarray
    count: np.ndarray  # of pairs of events
    closeness: np.ndarray  # the sum over those of 1 / (distance in events)
    score: np.ndarray  # what the model ranks edges by
    support: np.ndarray  # the events of the target that the edge explains
    probability: np.ndarray  # support for each event of the source
    error: np.ndarray  # the standard error of that
    median_delay: np.ndarray
    within: np.ndarray  # the delay by which nearly all of the support has come
    crossing: np.ndarray | None  # the share of the support whose causes are in a neighbour
    tests: Arrays  # those of `TESTS` and `GROUPS`, if the fit was asked for them
    live: np.ndarray  # [live] the edges that have a curve
    curves: np.ndarray  # [channels, live, bins] the rate that one event of the source adds
    bounds: np.ndarray  # [bins + 1]
    look_back: LookBack
    background: float  # events in a unit of time that no edge caused, over all markers
    spontaneous: Spontaneous | None  # how those vary, if the model knows
    timers: Timers

    @classmethod
    def of(
        cls,
        observation: Observation,
        parts: list[Arrays],
        background: float,
        spontaneous: Spontaneous | None = None,
        timers: Timers | None = None,
    ) -> "HawkesFit":
        """Each part has `edge_arrays`, a `score`, `is_live`, the live `curves`, and maybe tests."""
        log = observation.log
        edges = {name: np.concatenate([part.pop(name) for part in parts]) for name in [*parts[0]]}
        is_live, curves = edges.pop("is_live"), edges.pop("curves")[None]
        if observation.links.channels > 1:
            edges, is_live, curves = _merge_channels(edges, is_live, curves[0], log.marker_count)
        causes = np.bincount(log.markers, observation.calm_weights, log.marker_count)
        causes = causes.astype(np.float32)[edges["source"]]
        return cls(
            probability=edges.pop("weighted_support").clip(0) / causes,
            error=np.sqrt(edges.pop("variance") + 1) / causes,
            crossing=edges.pop("crossing", None),
            tests={name: edges.pop(name) for name in (*TESTS, *GROUPS) if name in edges},
            live=np.flatnonzero(is_live),
            curves=curves,
            bounds=observation.bounds,
            look_back=observation.look_back,
            background=background,
            spontaneous=spontaneous,
            timers=timers or Timers.none(log),
            **edges,
        )


class _Figures(NamedTuple):
    """[edges] each."""

    support: np.ndarray
    weighted_support: np.ndarray  # with each event at its weight
    variance: np.ndarray  # of that
    median_delay: np.ndarray
    within: np.ndarray


def edge_arrays(batch: Batch, pairs: Pairs, hazards: np.ndarray, rates: np.ndarray) -> Arrays:
    """What every model says of a batch's edges, given its cells' hazards and its rows' rates."""
    figures = _Figures(*(np.zeros(len(pairs.source), np.float32) for _ in _Figures._fields))
    _summarise(pairs, hazards, rates, batch.weights, batch.scan.limits, figures)
    return figures._asdict() | {
        "source": pairs.source.astype(np.int32),
        "target": np.repeat(batch.targets.astype(np.int32), np.diff(pairs.edge_offsets)),
        "count": pairs.occurrences,
        "closeness": pairs.closeness,
    }


def find_edges(
    offsets: np.ndarray, targets: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """The edge from each `source` to each `target`, or -1 where there is none. Edges are held as
    a run of ascending `targets` for each source, which starts at its place in `offsets`."""
    pairs = np.broadcast_arrays(source, target)
    found = _search(offsets, targets, *(it.astype(np.int64).ravel() for it in pairs))
    return found.reshape(pairs[0].shape)


def _merge_channels(
    edges: Arrays, is_live: np.ndarray, curves: np.ndarray, marker_count: int
) -> tuple[Arrays, np.ndarray, np.ndarray]:
    """An edge within sequences and its twin across them become one. Amounts add up, and the rest
    is that of the twin with the higher score."""
    channel, source = np.divmod(edges["source"], marker_count)
    keys, merged = np.unique(edges["target"] * np.int64(marker_count) + source, return_inverse=True)
    order = np.lexsort((-edges["score"], merged))
    leading = order[np.searchsorted(merged[order], np.arange(len(keys)))]
    joined = {name: column[leading] for name, column in (edges | {"source": source}).items()}
    for name in ("count", "closeness", "score", "support", "weighted_support", "variance"):
        joined[name] = np.bincount(merged, edges[name]).astype(np.float32)
    joined["crossing"] = np.bincount(merged, edges["support"] * channel) / joined["support"]
    live, places = np.unique(merged[is_live], return_inverse=True)
    both = np.zeros((2, len(live), curves.shape[1]), np.float32)
    both[channel[is_live], places] = curves
    return joined, np.isin(np.arange(len(keys)), live), both


@compiled(error_model="numpy")
def _summarise(
    pairs: Pairs,
    hazards: np.ndarray,
    rates: np.ndarray,
    weights: np.ndarray,
    limits: np.ndarray,
    out: _Figures,
) -> None:
    shares = np.zeros(len(pairs.row))
    for edge in range(len(pairs.source)):
        first, stop = pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1]
        total = weighted = square = 0.0
        for cell in range(first, stop):
            for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                row = pairs.row[pair]
                share = min(hazards[cell] * pairs.parents[pair] / rates[row], 1.0) + 1e-30
                shares[pair] = weights[row] * share
                total += share
                weighted += shares[pair]
                square += shares[pair] * share
        out.support[edge], out.weighted_support[edge] = total, weighted
        out.variance[edge] = weighted**2 / square  # by the Fisher information of its strength
        run = pairs.pair_offsets[first], pairs.pair_offsets[stop]
        out.median_delay[edge] = weighted_median(pairs.delay, shares, *run)
        # Squares, so that a faint tail over many events does not stretch the delays.
        pair, cell, left = run[1] - 1, stop - 1, _LATE * square - shares[run[1] - 1] ** 2
        while left > 0 and pair > run[0]:
            pair, left = pair - 1, left - shares[pair - 1] ** 2
            cell -= pair < pairs.pair_offsets[cell]
        out.within[edge] = limits[pairs.bin[cell]]
        if out.within[edge] == np.inf:  # The last bin has no end, so its longest delay serves.
            out.within[edge] = 0
            for pair in range(pairs.pair_offsets[cell], run[1]):
                out.within[edge] = max(out.within[edge], pairs.delay[pair])


@compiled(error_model="numpy")
def weighted_median(values: np.ndarray, weights: np.ndarray, start: int, stop: int) -> float:
    """Of a run of values, by bisection. Where half of the weight lies on each side of a gap
    between two values, it is their mean."""
    low, high, half = np.inf, -np.inf, 0.0
    for at in range(start, stop):
        low, high, half = min(low, values[at]), max(high, values[at]), half + weights[at] / 2
    while low < high:
        middle, below, under, over = (low + high) / 2, 0.0, low, high
        for at in range(start, stop):
            if values[at] <= middle:
                below, under = below + weights[at], max(under, values[at])
            else:
                over = min(over, values[at])
        if abs(below - half) <= _EVEN * half / (stop - start):
            return (under + over) / 2
        low, high = (low, under) if below > half else (over, high)
    return low


@compiled()
def _search(
    offsets: np.ndarray, targets: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    found = np.full(len(source), -1)
    for pair in range(len(source)):
        at, stop = offsets[source[pair]], offsets[source[pair] + 1]
        at += np.searchsorted(targets[at:stop], target[pair])
        if at < stop and targets[at] == target[pair]:
            found[pair] = at
    return found
