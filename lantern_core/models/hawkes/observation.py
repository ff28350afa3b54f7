"""What a log gave the chance to see.

An event's possible causes lie in its windows: the latest events of its own sequence and, with a
topology, of the neighbouring ones. Its own effects are watched for until it drops out of those
windows or its sequence's watch ends. That time, by bin of delay, is its exposure.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from eventlens_base.arrays import offsets_of, ranges
from eventlens_base.compiling import compiled
from lantern_core.data.log import EventArrays, EventLog

_LEAST_DEPTH = 8  # events of each neighbour that are looked at, however many neighbours there are
_SAMPLE = 50_000  # delays that place the bins
_LONG = 0.95  # the quantile of the sequences that counts as a long one
_STRETCHES = 4096  # of the clock, in which storms are looked for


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


@dataclass(frozen=True)
class Observation:
    """A log as a fit reads it. With a topology, each marker is a source twice over: as itself,
    and as `marker + marker_count` when it occurs in a neighbouring sequence."""

    log: EventLog
    links: Links
    bounds: np.ndarray  # [bins + 1] the delays at which bins meet, from zero up
    ends: np.ndarray  # [sequences] the age until which each is watched
    weights: np.ndarray  # [sequences] at most 1
    calm_weights: np.ndarray  # [events] those of their sequences, lowered in a huge storm
    exposure: np.ndarray  # [sources, bins] the time for which each source's events were watched

    @classmethod
    def of(
        cls, log: EventLog, look_back: int, bins: int | np.ndarray, ends: np.ndarray | None = None
    ) -> "Observation":
        """`bins` is the number of bins of delay, or their bounds. `ends` replaces `watch_ends`."""
        links, weights = links_of(log, look_back), _sequence_weights(log)
        calm = weights[log.sequences] * _storm_weights(log)
        bounds = _delay_bounds(log, look_back, bins, calm) if isinstance(bins, int) else bins
        ends = watch_ends(log) if ends is None else ends
        exposure = np.zeros((links.channels, log.marker_count, len(bounds) - 1))
        _expose(log.arrays, links, ends, calm, bounds, exposure)
        by_source = exposure.reshape(-1, len(bounds) - 1).astype(np.float32)
        return cls(log, links, bounds, ends, weights, calm, by_source)

    @cached_property
    def channel_exposure(self) -> np.ndarray:
        """[channels, bins] that of all sources together."""
        by_channel = self.exposure.reshape(self.links.channels, self.log.marker_count, -1)
        return by_channel.sum(axis=1, dtype=np.float64)

    @cached_property
    def mean_exposure(self) -> np.ndarray:
        """[bins] that of an average single event, which every edge is given as a prior."""
        return self.channel_exposure[0] / self.calm_weights.sum() + 1e-9 * self.bounds[1:]

    @cached_property
    def event_weights(self) -> np.ndarray:
        """What opens a sequence is given, not explained, unless a neighbour may have caused it."""
        log, is_linked = self.log, np.diff(self.links.offsets) > 1
        return self.calm_weights * ((log.times > 0) | is_linked[log.sequences])

    @cached_property
    def total_weight(self) -> float:
        return float(self.event_weights.sum())

    @cached_property
    def by_marker(self) -> tuple[np.ndarray, np.ndarray]:
        """The events in order of their markers, and where each marker's start."""
        return np.argsort(self.log.markers, kind="stable"), offsets_of(self.log.counts)

    @cached_property
    def pair_counts(self) -> np.ndarray:
        """[markers] about how many earlier events all of a marker's events look back on."""
        log, links = self.log, self.links
        across = np.add.reduceat(
            np.minimum(links.depths, log.sizes[links.others]) * links.crosses, links.offsets[:-1]
        )
        depths = np.minimum(log.positions, links.depths[0]) + across[log.sequences]
        return np.bincount(log.markers, depths, log.marker_count)

    @property
    def costs(self) -> np.ndarray:
        """[markers] the work of fitting each, in pairs."""
        return self.pair_counts + 4 * self.log.counts

    def sample(self, edges: int, events: int) -> np.ndarray:
        """Markers of every frequency, with about so many candidate edges and events at most."""
        counts = self.log.counts
        candidates = np.minimum(self.pair_counts, len(self.exposure)).sum()
        step = max(1, round(max(candidates / edges, counts.sum() / events)))
        present = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        step = min(step, max(1, len(present) // 4))
        return np.sort(present[step // 2 :: step])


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
    """The windows of these `events`: the events just before and after each, in each link."""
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


def watch_ends(log: EventLog) -> np.ndarray:
    """A cascade that died out was still watched afterwards, and that silence is evidence. Taking
    its last event for the end would link every late marker to the earlier ones.

    So a sequence is watched for as long as the longest last, or until the log ends. The exception
    is a log whose sequences were cut at a fixed size, where the last event is the end.
    """
    durations, sizes = log.durations, log.sizes
    left = (log.origins + durations).max() - log.origins
    at_cap = sizes == np.quantile(sizes, _LONG, method="lower")
    is_cut = at_cap & (at_cap.mean() > 1 / 3)
    return np.where(is_cut, durations, np.maximum(durations, np.minimum(long_duration(log), left)))


def long_duration(log: EventLog) -> float:
    """For how long the longest sequences last, but never the single longest."""
    return float(np.quantile(log.durations, 0.999, method="lower"))


def snapped(inner: np.ndarray, values: np.ndarray, end: float) -> np.ndarray:
    """Bounds from zero to `end`, each moved down to a value that occurs. On a coarse clock, a bin
    is then as wide as the ticks that it holds."""
    values = np.sort(values)
    inner = values[np.maximum(np.searchsorted(values, inner * (1 + 1e-7)) - 1, 0)]
    # The nudge keeps equal values in one bin, whatever rounding did to them.
    bounds = np.sort(np.r_[0.0, inner, end]) * (1 + 1e-5)
    return bounds[np.r_[True, bounds[1:] > bounds[:-1] * (1 + 1e-4)]]


def _sequence_weights(log: EventLog) -> np.ndarray:
    """[sequences] weights that keep one huge sequence from deciding the fit. A sequence's total
    weight is capped at three times the size of a long sequence, or at 1% of the log's events if
    that is more. The cap lifts for a sequence that is nearly the whole log."""
    usual = np.quantile(log.sizes, _LONG, method="higher")
    most = max(3.0 * usual, 0.01 * len(log.times))
    return np.clip(most / log.sizes, (log.sizes / len(log.times)) ** 6, 1.0)


def _storm_weights(log: EventLog) -> np.ndarray:
    """[events] 1, except in a stream's rare and huge storms. The larger one is, the less it counts
    in all: its events are far closer than any cause and effect, and would decide every curve."""
    if not log.is_stream:
        return np.ones(len(log.times))
    clock = log.clock
    stretches = ((clock - clock.min()) * (_STRETCHES / (np.ptp(clock) or 1))).astype(np.int64)
    counts = np.bincount(stretches)
    most = 20 * np.quantile(counts[counts > 0], 0.9, method="lower")
    return np.minimum(1, most / counts[stretches]) ** 2


def _delay_bounds(log: EventLog, look_back: int, bins: int, weights: np.ndarray) -> np.ndarray:
    """Bins that grow by one factor from the shortest gaps to the longest delays within the
    look-back, so that no unit of time is assumed."""
    depth = np.minimum(log.moments - log.offsets[log.sequences], look_back)
    if not depth.any():
        return np.array([0.0, max(np.ptp(log.origins), 1.0)])
    mass = np.cumsum(weights * (depth > 0))
    child = np.searchsorted(mass, np.linspace(0, mass[-1], _SAMPLE + 2)[1:-1])
    back = np.random.default_rng(0).integers(depth[child])
    latest = log.moments[child] - 1
    gaps, delays = (log.times[child] - log.times[latest - steps] for steps in (0, back))
    low, high = np.quantile(gaps, 0.01, method="lower"), np.quantile(delays, 0.97, method="lower")
    return snapped(np.geomspace(low, high, bins - 1), np.r_[gaps, delays], log.durations.max())


@compiled()
def _count(
    times: np.ndarray, crosses: np.ndarray, windows: Windows, bounds: np.ndarray, counts: np.ndarray
) -> None:
    offsets, links, nows, cuts = windows.offsets, windows.links, windows.now, windows.cuts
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


@compiled()
def _expose(
    events: EventArrays,
    links: Links,
    ends: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    exposure: np.ndarray,
) -> None:
    """Add to `exposure` [channels, markers, bins] the time for which each event was watched."""
    offsets, times, markers = events.offsets, events.times, events.markers
    for sequence in range(len(ends)):
        for link in range(links.offsets[sequence], links.offsets[sequence + 1]):
            other, channel = links.others[link], links.crosses[link]
            end = ends[sequence] + links.shifts[link]
            for parent in range(offsets[other], offsets[other + 1]):
                until = watched_until(times, parent, offsets[other + 1], links.depths[link], end)
                for b in range(len(bounds) - 1):
                    time = min(until - times[parent], bounds[b + 1]) - bounds[b]
                    exposure[channel, markers[parent], b] += weights[parent] * max(time, 0.0)
