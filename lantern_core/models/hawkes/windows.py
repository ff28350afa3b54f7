"""The events around an event: the latest and the next ones, in its sequence and in neighbours."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from eventlens_base.compiling import compiled
from eventlens_base.ragged import offsets_of, ranges
from lantern_core.data.log import EventLog

_LEAST_DEPTH = 8


class Links(NamedTuple):
    """For each sequence, the sequences in which its events' causes may lie: itself first."""

    offsets: np.ndarray  # [sequences + 1]
    others: np.ndarray  # [links]
    crosses: np.ndarray  # [links] the channel: 0 for the sequence itself, 1 for a neighbour
    depths: np.ndarray  # [links] how many of the other's events are looked at
    shifts: np.ndarray  # [links] what turns an age in the sequence into one in the other
    channels: int
    rounding: float  # times in two sequences that are this close are tied


class Windows(NamedTuple):
    """One for each link of each of some events, which are called rows."""

    offsets: np.ndarray  # [rows + 1]
    links: np.ndarray  # [windows]
    now: np.ndarray  # [windows] the row's time, as an age in the linked sequence
    cuts: np.ndarray  # [windows, 4] where earlier events start and stop, then later ones


def links_of(log: EventLog, look_back: int) -> Links:
    """A sequence's neighbours share one look-back, so that a dense topology costs little more."""
    neighbours = csr_array((len(log), len(log))) if log.neighbours is None else log.neighbours
    degrees = np.diff(neighbours.indptr).astype(np.int64)
    offsets, sequences = offsets_of(1 + degrees), np.repeat(np.arange(len(log)), 1 + degrees)
    crosses, others = np.ones_like(sequences), sequences.copy()
    crosses[offsets[:-1]] = 0
    others[crosses > 0] = neighbours.indices
    shared = np.maximum(look_back // np.maximum(degrees, 1), min(_LEAST_DEPTH, look_back))
    return Links(
        offsets,
        others,
        crosses,
        np.where(crosses, shared[sequences], look_back),
        (log.origins[sequences] - log.origins[others]).astype(np.float64),
        1 + bool(degrees.any()),
        4 * float(np.spacing(np.abs(log.origins).max() + log.durations.max())),
    )


def windows_of(log: EventLog, links: Links, events: np.ndarray) -> Windows:
    sequences = log.sequences[events]
    counts = links.offsets[sequences + 1] - links.offsets[sequences]
    link, event = ranges(links.offsets[sequences], counts), np.repeat(events, counts)
    now, cuts = log.times[event] + links.shifts[link], np.empty((len(link), 4), np.int64)
    windows = Windows(offsets_of(counts), link, now, cuts)
    _cut(log.offsets, log.times, links, event, windows)
    return windows


def count_earlier(log: EventLog, links: Links, windows: Windows, bounds: np.ndarray) -> np.ndarray:
    """[rows, channels * bins] the earlier events in the rows' windows, by their delay."""
    rows, bins = len(windows.offsets) - 1, len(bounds) - 1
    counts = np.zeros((rows, links.channels, bins), np.float32)
    _count(log.times, links.crosses, windows, bounds, counts)
    return counts.reshape(rows, links.channels * bins)


@compiled()
def _count(
    times: np.ndarray, crosses: np.ndarray, windows: Windows, bounds: np.ndarray, counts: np.ndarray
) -> None:
    offsets, links, nows, cuts = windows
    for row in range(len(counts)):
        for window in range(offsets[row], offsets[row + 1]):
            first, stop, channel = cuts[window, 0], cuts[window, 1], crosses[links[window]]
            for b in range(len(bounds) - 1):
                earliest = nows[window] - bounds[b + 1]
                if stop > first and times[stop - 1] >= earliest:
                    start = bisect(times, first, stop - 1, earliest)
                    counts[row, channel, b] += stop - start
                    stop = start


@compiled()
def _cut(
    offsets: np.ndarray, times: np.ndarray, links: Links, events: np.ndarray, windows: Windows
) -> None:
    for window, link in enumerate(windows.links):
        low, high = offsets[links.others[link]], offsets[links.others[link] + 1]
        now, event, depth = windows.now[window], events[window], links.depths[link]
        if links.crosses[link]:
            stop = bisect(times, low, high, now - links.rounding)
            start = bisect(times, stop, high, now + links.rounding)
        else:
            stop, start = event, event + 1
            if stop > low and times[stop - 1] == now:
                stop = bisect(times, low, event, now)
            if start < high and times[start] == now:
                start = bisect(times, event, high, np.nextafter(now, np.inf))
        cuts = windows.cuts[window]
        cuts[0], cuts[1] = max(low, stop - depth), stop
        cuts[2], cuts[3] = start, min(high, start + depth)


@compiled(inline="always")
def watched_until(times: np.ndarray, event: int, stop: int, depth: int, end: float) -> float:
    """An event can be a cause until `depth` more have followed it, or the watch ends."""
    return min(times[event + depth], end) if event + depth < stop else end


@compiled()
def bisect(values: np.ndarray, low: int, high: int, value: float) -> int:
    """`bisect.bisect_left`. NumPy's version takes Numba seconds to compile."""
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < value else (low, middle)
    return low
