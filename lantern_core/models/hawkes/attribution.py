"""What each earlier event adds to an event's rate under a fitted process, in any log."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numba import config as numba_config

from eventlens_base.compiling import compiled
from eventlens_base.ragged import offsets_of, ranges
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.windows import bisect, links_of, windows_of

_EVENTS_AT_ONCE = 16_384
_MOST_THREADS = 4
_NEGLIGIBLE = 1e-3  # of an event's rate


class Rates(NamedTuple):
    """An event's whole rate is its `rest` plus the rates of its pairs."""

    offsets: np.ndarray  # [events + 1] where each event's pairs start
    parents: np.ndarray  # [pairs] places in the log, which may lie in a neighbouring sequence
    edges: np.ndarray  # [pairs]
    rates: np.ndarray  # [pairs]
    rest: np.ndarray  # [events] the background, other edges and negligible pairs


def parent_rates(
    log: EventLog, look_back: int, network: tuple, through: np.ndarray, background: tuple
) -> Rates:
    """`network` is (offsets, targets, hazard, crossing, bounds). `background` is each event's
    steady rate and the level at which any event raises it, and the curve of that."""
    (offsets, targets, *curves), (steady, levels, activity) = network, background
    links, rest = links_of(log, look_back), steady.copy()
    incoming = np.argsort(targets, kind="stable")
    sources = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[incoming]
    by_target = offsets_of(np.bincount(targets, minlength=len(offsets) - 1)), sources, incoming

    def collect(first: int) -> tuple[np.ndarray, ...]:
        at = slice(first, min(first + _EVENTS_AT_ONCE, len(rest)))
        windows = windows_of(log, links, np.arange(at.start, at.stop))
        room = (windows.cuts[:, 1] - windows.cuts[:, 0]).sum()
        starts, counts = np.zeros((2, at.stop - at.start), np.int64)
        found = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
        _collect(
            (*by_target, *curves, through, activity),
            (log.times, log.markers, links.crosses, *windows),
            (np.argsort(log.markers[at]), log.markers[at], levels[at], rest[at]),
            (starts, counts, *found),
        )
        in_order = ranges(starts, counts)
        return counts, *(it[in_order] for it in found)

    with ThreadPoolExecutor(min(numba_config.NUMBA_NUM_THREADS, _MOST_THREADS)) as pool:
        pieces = list(pool.map(collect, range(0, len(rest), _EVENTS_AT_ONCE)))
    counts, parents, edges, rates = map(np.concatenate, zip(*pieces, strict=True))
    return Rates(offsets_of(counts), parents, edges, rates, rest)


def likeliest_parents(log: EventLog, rates: Rates) -> tuple[np.ndarray, np.ndarray]:
    """Each event's likeliest parent in its own sequence, or -1 if none is likelier than having
    none there; and the chance of that."""
    parents, chances = np.full(len(log.times), -1), np.ones(len(log.times))
    _choose(rates, log.sequences, parents, chances)
    return parents, chances


@compiled(error_model="numpy")
def _collect(network: tuple, history: tuple, rows: tuple, out: tuple) -> None:
    """Rows of one marker are taken together, so that each parent's edge is found in a table."""
    offsets, sources, incoming, hazard, crossing, bounds, through, activity = network
    times, markers, crosses, window_offsets, links, nows, cuts = history
    (by_marker, row_markers, levels, rest), (starts, counts, parents, edges, rates) = rows, out
    bins, used, target = len(bounds) - 1, 0, 0
    edge_from = np.full(len(offsets), -1, np.int32)
    for row in by_marker:
        if row == by_marker[0] or row_markers[row] != target:
            for at in range(offsets[target], offsets[target + 1]):
                edge_from[sources[at]] = -1
            target = row_markers[row]
            for at in range(offsets[target], offsets[target + 1]):
                edge_from[sources[at]] = incoming[at]
        start, stirred, listed = used, 0.0, 0.0
        for window in range(window_offsets[row], window_offsets[row + 1]):
            channel, first, stop = crosses[links[window]], cuts[window, 0], cuts[window, 1]
            if channel and not len(crossing):
                continue
            for b in range(bins):
                earliest = nows[window] - bounds[b + 1] if b < bins - 1 else -np.inf
                if stop == first or times[stop - 1] < earliest:
                    continue
                oldest, hits = bisect(times, first, stop - 1, earliest), used
                stirred += activity[channel * bins + b] * (stop - oldest)
                for parent in range(stop - 1, oldest - 1, -1):  # with no branch to guess wrong
                    parents[hits] = parent
                    hits += edge_from[markers[parent]] >= 0
                for at in range(used, hits):
                    edge = edge_from[markers[parents[at]]]
                    rate = crossing[edge, b] if channel else hazard[edge, b]
                    if through[edge]:
                        parents[used], edges[used], rates[used] = parents[at], edge, rate
                        used, listed = used + 1, listed + rate
                    else:
                        rest[row] += rate
                stop = oldest
        rest[row] += levels[row] * stirred
        least, stop, used = _NEGLIGIBLE * (rest[row] + listed), used, start
        for at in range(start, stop):
            if rates[at] > least:
                parents[used], edges[used], rates[used] = parents[at], edges[at], rates[at]
                used += 1
            else:
                rest[row] += rates[at]
        starts[row], counts[row] = start, used - start


@compiled(error_model="numpy")
def _choose(rates: Rates, sequences: np.ndarray, parents: np.ndarray, chances: np.ndarray) -> None:
    for event in range(len(parents)):
        total, outside, best, parent = rates.rest[event], rates.rest[event], 0.0, -1
        for at in range(rates.offsets[event], rates.offsets[event + 1]):
            total += rates.rates[at]
            if sequences[rates.parents[at]] != sequences[event]:
                outside += rates.rates[at]
            elif rates.rates[at] >= best:
                best, parent = rates.rates[at], rates.parents[at]
        if total > 0:
            parents[event] = parent if best > outside else -1
            chances[event] = max(best, outside) / total
