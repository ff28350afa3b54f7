"""The candidate edges: pairs of markers (i, j) where an i came shortly and strictly before a j."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from eventlens_base.ragged import offsets_of
from lantern_core.data.log import EventLog


@dataclass(frozen=True)
class Pairs:
    """Pairs of events, grouped by edge. Edges are grouped by source."""

    bounds: np.ndarray  # [bins + 1] the delays at which bins meet, from zero up
    source: np.ndarray  # [edges]
    target: np.ndarray  # [edges]
    closeness: np.ndarray  # [edges] the sum over its pairs of 1 / (distance in events)
    exposure: np.ndarray  # [edges, bins] time for which the source could have caused the target
    mean_exposure: np.ndarray  # [bins] the same for an average single event
    offsets: np.ndarray  # [edges + 1] where each edge's pairs start
    child: np.ndarray  # [pairs] the later event
    delay: np.ndarray  # [pairs]
    bin: np.ndarray  # [pairs] the delay's bin


def delay_bounds(log: EventLog, look_back: int, bins: int) -> np.ndarray:
    """Bin edges at quantiles of the delays, denser near zero, so that no time unit is assumed."""
    depth = np.minimum(log.moments - log.offsets[log.sequences], look_back)  # possible parents
    if not depth.any():
        return np.array([0.0, 1.0])
    offsets = offsets_of(depth)
    sample = np.random.default_rng(0).integers(offsets[-1], size=min(4 * offsets[-1], 50_000))
    child = np.searchsorted(offsets, np.sort(sample), side="right") - 1
    parent = log.moments[child] - 1 - (np.sort(sample) - offsets[child])
    levels = (np.arange(1, bins) / bins) ** 2
    inner = np.quantile(log.times[child] - log.times[parent], levels, method="lower")
    # The nudge keeps equal delays in one bin, whatever rounding did to them.
    bounds = np.r_[0.0, inner, log.durations.max()] * (1 + 1e-5)
    return bounds[np.r_[True, bounds[1:] > bounds[:-1] * (1 + 1e-4)]]


def find_pairs(
    log: EventLog, repeats: bool, look_back: int, bounds: np.ndarray, window: float | None = None
) -> Pairs:
    """Pair each event with the `look_back` latest events that came strictly before it.

    A sequence counts as watched until its last event, or for the time `window` if that is given.
    """
    events = np.arange(len(log.times))
    start, end = log.offsets[log.sequences], log.offsets[log.sequences + 1]
    first_child = np.searchsorted(log.moments, events, side="right")
    stop_child = np.minimum(np.searchsorted(log.moments, events + look_back, side="right"), end)
    watched_until = log.times[stop_child - 1]
    if window is not None:
        watched_until = np.where(stop_child == end, window, watched_until)
    watched = watched_until - log.times

    by_marker = np.argsort(log.markers, kind="stable")
    marker_offsets = offsets_of(log.counts)
    pair_count = int((stop_child - first_child).sum())
    # Pages of these arrays beyond the edges found are never touched, so they cost no memory.
    room = min(pair_count, log.marker_count**2)
    source, target = np.empty(room, np.int32), np.empty(room, np.int32)
    offsets = np.zeros(room + 1, np.int64)
    children = (log.markers, by_marker, marker_offsets, first_child, stop_child)
    edges = _list_edges(*children, source, target, offsets)

    pairs = Pairs(
        bounds,
        source[:edges],
        target[:edges],
        closeness=np.zeros(edges, np.float32),
        exposure=np.zeros((edges, len(bounds) - 1), np.float32),
        mean_exposure=np.diff([np.minimum(watched, bound).mean() for bound in bounds]),
        offsets=offsets[: edges + 1],
        child=np.empty(pair_count, np.int32),
        delay=np.empty(pair_count, np.float32),
        bin=np.empty(pair_count, np.uint8),
    )
    first_rival = np.maximum(start, first_child - 1 - look_back)
    _fill_pairs(
        *children,
        (log.times, watched, first_rival, repeats, bounds),
        (pairs.source, pairs.target, pairs.offsets, pairs.closeness, pairs.exposure),
        (pairs.child, pairs.delay, pairs.bin),
    )
    return pairs


@njit(nogil=True, cache=True)
def _list_edges(
    markers: np.ndarray,
    by_marker: np.ndarray,
    marker_offsets: np.ndarray,
    first_child: np.ndarray,
    stop_child: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Write out the edges and where their pairs will start. Returns how many there are."""
    edge_to = np.zeros(len(marker_offsets), np.int64)  # 1 + the latest edge to each marker
    edges = 0
    for marker in range(len(marker_offsets) - 1):
        row_start = edges
        for parent in by_marker[marker_offsets[marker] : marker_offsets[marker + 1]]:
            for child in range(first_child[parent], stop_child[parent]):
                if edge_to[markers[child]] <= row_start:
                    source[edges], target[edges] = marker, markers[child]
                    edges += 1
                    edge_to[markers[child]] = edges
                offsets[edge_to[markers[child]]] += 1
    for edge in range(edges):
        offsets[edge + 1] += offsets[edge]
    return edges


@njit(nogil=True, cache=True)
def _fill_pairs(
    markers: np.ndarray,
    by_marker: np.ndarray,
    marker_offsets: np.ndarray,
    first_child: np.ndarray,
    stop_child: np.ndarray,
    timing: tuple,
    edge_arrays: tuple,
    pair_arrays: tuple,
) -> None:
    """Write each edge's pairs, and its exposure as its source's total minus sparse corrections."""
    times, watched, first_rival, repeats, bounds = timing
    source, target, offsets, closeness, exposure = edge_arrays
    pair_child, pair_delay, pair_bin = pair_arrays
    bins = len(bounds) - 1
    edge_to = np.zeros(len(marker_offsets), np.int64)  # 1 + the latest edge to each marker
    cursor = np.zeros(len(marker_offsets), np.int64)  # where that edge's next pair goes
    own, total = np.zeros(bins, np.float64), np.zeros(bins, np.float64)
    row_stop = 0
    for marker in range(len(marker_offsets) - 1):
        row_start = row_stop
        while row_stop < len(source) and source[row_stop] == marker:
            edge_to[target[row_stop]], cursor[target[row_stop]] = row_stop + 1, offsets[row_stop]
            row_stop += 1
        for parent in by_marker[marker_offsets[marker] : marker_offsets[marker + 1]]:
            for b in range(bins):
                own[b] = max(min(watched[parent], bounds[b + 1]) - bounds[b], 0.0)
                total[b] += own[b]
            at = 0
            for child in range(first_child[parent], stop_child[parent]):
                edge, pair = edge_to[markers[child]] - 1, cursor[markers[child]]
                cursor[markers[child]] += 1
                delay = times[child] - times[parent]
                while at < bins - 1 and delay > bounds[at + 1]:
                    at += 1
                pair_child[pair], pair_delay[pair], pair_bin[pair] = child, delay, at
                closeness[edge] += 1 / (child - first_child[parent] + 1)
                if not repeats:  # exposure stops when the target occurs
                    exposure[edge, at] += delay - bounds[at]
                    for b in range(at, bins):
                        exposure[edge, b] -= own[b]
            if not repeats:  # and never starts if the target came first
                for rival in range(first_rival[parent], first_child[parent]):
                    if edge_to[markers[rival]] > row_start:
                        for b in range(bins):
                            exposure[edge_to[markers[rival]] - 1, b] -= own[b]
        for b in range(bins):
            for edge in range(row_start, row_stop):
                exposure[edge, b] = max(exposure[edge, b] + total[b], 0.0)
            total[b] = 0.0
