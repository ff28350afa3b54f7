"""An edge's `probability`: the chance that an event of its source sets off the target at all.

A Hawkes rate runs on after its effect has come. So where the target flaps, its repeats are shared
between its echo and the source, and the edge's support is too high. Here each event may cause at
most one event along each edge. That makes the E step a matching of causes to effects, which belief
propagation solves almost exactly (Williams and Lau, 2014).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.observation import bisect
from lantern_core.models.hawkes.pairs import Batch, Pairs, Scan, cells_of

_ROUNDS = 25
_LEAST_SHARE = 0.03  # of its effect, for the mean parent in a cell that is matched
_MOST_PROBABILITY = 0.98  # so that a cause with no effect stays possible


class _Candidates(NamedTuple):
    """Single events that may have caused a row."""

    row: np.ndarray
    parent: np.ndarray  # a place in the tracks
    cell: np.ndarray  # edge * bins + bin


def repeats_among(
    batch: Batch,
    pairs: Pairs,
    edges: np.ndarray,
    hazards: np.ndarray,
    rates: np.ndarray,
    excess: np.ndarray,
) -> np.ndarray:
    """[edges] how much of the weighted support of each is lost when these `edges` are matched,
    given all cells' hazards and the rows' whole rates, of which `excess` is too much.
    The targets' echoes should be among them."""
    observation, bins = batch.observation, pairs.exposure.shape[1]
    index, cells = cells_of(pairs, edges)
    starts = pairs.pair_offsets[cells]
    inverse = np.append(0, np.cumsum(pairs.parents / rates[pairs.row]))
    parents = np.append(0, np.cumsum(pairs.parents, dtype=np.float64))
    stops = pairs.pair_offsets[cells + 1]
    counts = parents[stops] - parents[starts]
    is_matched = hazards[cells] * (inverse[stops] - inverse[starts]) > _LEAST_SHARE * counts
    curves = np.zeros((len(edges), bins))
    curves[index, pairs.bin[cells]] = hazards[cells] * is_matched

    found = _Candidates(*np.zeros((3, int(counts[is_matched].sum())), np.int64))
    offsets, slots = (
        np.searchsorted(edges, pairs.edge_offsets),
        np.zeros(len(observation.exposure), np.int64),
    )
    _collect(batch.scan, offsets, pairs.source[edges], curves, slots, found)
    row, edge = found.row, found.cell // bins
    cause, _ = pd.factorize(found.parent * len(edges) + edge)
    hazard, weights = curves.ravel()[found.cell], batch.weights[row]
    before = np.bincount(edge, weights * hazard / rates[row], len(edges))
    rest = np.maximum(rates - excess - np.bincount(row, hazard, len(rates)), 1e-6 * rates)

    log, exposure = observation.log, pairs.exposure[edges] + 1e-30
    causes = np.bincount(log.markers, observation.calm_weights, log.marker_count)
    causes = causes[pairs.source[edges] % log.marker_count] + 1
    support, from_row = curves * exposure, 1 / ((rates - excess)[row] - hazard).clip(rest[row])
    for _ in range(_ROUNDS):
        hazard = (support / exposure).ravel()[found.cell]
        idle = 1 - np.minimum(support.sum(axis=1) / causes, _MOST_PROBABILITY)
        claims = hazard * from_row
        from_cause = hazard / (idle[edge] + (np.bincount(cause, claims)[cause] - claims).clip(0))
        others = (np.bincount(row, from_cause)[row] - from_cause).clip(0)
        from_row = 1 / (rest[row] + others)
        odds = from_cause * from_row
        support = np.bincount(found.cell, weights * odds / (1 + odds), curves.size)
        support = support.reshape(curves.shape)
    return before - support.sum(axis=1)


@compiled(error_model="numpy")
def _collect(
    scan: Scan,
    edge_offsets: np.ndarray,
    source: np.ndarray,
    curves: np.ndarray,
    slots: np.ndarray,
    out: _Candidates,
) -> None:
    """List each row's earlier events at the delays at which their edge has a curve."""
    times, markers, windows = scan.events.times, scan.events.markers, scan.windows
    bins, used = curves.shape[1], 0
    for target in range(len(scan.offsets) - 1):
        reach = 0.0
        for edge in range(edge_offsets[target], edge_offsets[target + 1]):
            slots[source[edge]] = edge + 1
            for b in range(bins):
                reach = max(reach, scan.limits[b] if curves[edge, b] > 0 else 0.0)
        for row in range(scan.offsets[target], scan.offsets[target + 1]):
            for window in range(windows.offsets[row], windows.offsets[row + 1]):
                channel = scan.events.marker_count * scan.links.crosses[windows.links[window]]
                for parent in range(windows.cuts[window, 1] - 1, windows.cuts[window, 0] - 1, -1):
                    delay = windows.now[window] - times[parent]
                    if delay > reach or scan.weights[row] == 0:
                        break
                    edge = slots[channel + markers[parent]] - 1
                    if edge >= edge_offsets[target]:
                        b = bisect(scan.limits, 0, bins - 1, delay)
                        if curves[edge, b] > 0:
                            out.row[used], out.parent[used] = row, parent
                            out.cell[used] = edge * bins + b
                            used += 1
