"""What each earlier event adds to an event's rate under a fitted process, in any log."""

from typing import NamedTuple

import numpy as np

from eventlens_base.compiling import compiled
from eventlens_base.ragged import offsets_of
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.windows import bisect, links_of, windows_of

_EVENTS_AT_ONCE = 16_384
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
    (offsets, targets, *_), (steady, levels, activity) = network, background
    links, rest = links_of(log, look_back), steady.copy()
    # A bit for each of a source's targets, modulo 64, rules out most pairs without a search.
    filters = np.zeros(len(offsets) - 1, np.int64)
    sources = np.repeat(np.arange(len(filters)), np.diff(offsets))
    np.bitwise_or.at(filters, sources, 1 << (targets.astype(np.int64) & 63))
    pieces = []
    for first in range(0, len(rest), _EVENTS_AT_ONCE):
        at = slice(first, min(first + _EVENTS_AT_ONCE, len(rest)))
        windows = windows_of(log, links, np.arange(at.start, at.stop))
        room = (windows.cuts[:, 1] - windows.cuts[:, 0]).sum()
        counts = np.zeros(at.stop - at.start, np.int32)
        found = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
        _collect(
            (*network, through, filters, activity),
            (log.times, log.markers, links.crosses, windows),
            (log.markers[at], levels[at], rest[at], counts),
            found,
        )
        pieces.append((counts, *(it[: counts.sum()].copy() for it in found)))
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
    offsets, targets, hazard, crossing, bounds, through, filters, activity = network
    (times, markers, crosses, windows), (row_markers, levels, rest, counts) = history, rows
    parents, edges, rates = out
    bins, used = len(bounds) - 1, 0
    for row, marker in enumerate(row_markers):
        start, bit, stirred, listed = used, 1 << (marker & 63), 0.0, 0.0
        for window in range(windows.offsets[row], windows.offsets[row + 1]):
            channel, b = crosses[windows.links[window]], 0
            if channel and not len(crossing):
                continue
            for parent in range(windows.cuts[window, 1] - 1, windows.cuts[window, 0] - 1, -1):
                while b < bins - 1 and windows.now[window] - times[parent] > bounds[b + 1]:
                    b += 1
                stirred += activity[channel * bins + b]
                if not filters[markers[parent]] & bit:
                    continue
                stop = offsets[markers[parent] + 1]
                edge = bisect(targets, offsets[markers[parent]], stop, marker)
                if edge < stop and targets[edge] == marker:
                    rate = crossing[edge, b] if channel else hazard[edge, b]
                    if through[edge]:
                        parents[used], edges[used], rates[used] = parent, edge, rate
                        used, listed = used + 1, listed + rate
                    else:
                        rest[row] += rate
        rest[row] += levels[row] * stirred
        least, stop, used = _NEGLIGIBLE * (rest[row] + listed), used, start
        for at in range(start, stop):
            if rates[at] > least:
                parents[used], edges[used], rates[used] = parents[at], edges[at], rates[at]
                used += 1
            else:
                rest[row] += rates[at]
        counts[row] = used - start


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
