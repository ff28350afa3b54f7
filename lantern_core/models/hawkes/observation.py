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
from lantern_core.models.hawkes.look_back import LookBack

_LEAST_DEPTH = 8  # events of each neighbour that are looked at, however many neighbours there are
_SAMPLE = 50_000  # delays that place the bins
_LONG = 0.95  # the quantile of the sequences that counts as a long one
_STRETCHES = 4096  # of the clock, in which storms are looked for


class Links(NamedTuple):
    """For each sequence, the tracks in which its events' causes may lie: its own ones first. A
    track is the events of one lane in one sequence."""

    tracks: EventArrays  # the log, with a sequence for each track
    events: np.ndarray  # [events] the place in the log of each event of `tracks`
    places: np.ndarray  # [events] the reverse
    offsets: np.ndarray  # [sequences + 1]
    others: np.ndarray  # [links] tracks
    crosses: np.ndarray  # [links] the channel: 0 for the sequence itself, 1 for a neighbour
    kinds: np.ndarray  # [links] channel * lanes + lane
    depths: np.ndarray  # [links] how many of the track's events are looked at
    shifts: np.ndarray  # [links] what turns an age in the sequence into one in the track
    channels: int
    lanes: int
    rounding: float  # times in two sequences that are this close are tied


class Windows(NamedTuple):
    """One for each link of each of some events, which are called rows."""

    offsets: np.ndarray  # [rows + 1]
    links: np.ndarray  # [windows]
    now: np.ndarray  # [windows] the row's time, as an age in the linked sequence
    cuts: np.ndarray  # [windows, 4] in the tracks: where earlier events start and stop, then later


class Recent(NamedTuple):
    """The latest events of one lane, up to each of some events and with it."""

    has_marker: np.ndarray  # [markers] whether each is in the lane
    offsets: np.ndarray  # [rows + 1]
    events: np.ndarray  # oldest first
    since: np.ndarray  # [rows] the age from which they are all of the lane's


@dataclass(frozen=True)
class Observation:
    """A log as a fit reads it. With a topology, each marker is a source twice over: as itself,
    and as `marker + marker_count` when it occurs in a neighbouring sequence."""

    log: EventLog
    look_back: LookBack
    links: Links
    bounds: np.ndarray  # [bins + 1] the delays at which bins meet, from zero up
    ends: np.ndarray  # [sequences] the age until which each is watched
    weights: np.ndarray  # [sequences] at most 1
    calm_weights: np.ndarray  # [events] those of their sequences, lowered in a huge storm
    exposure: np.ndarray  # [sources, bins] the time for which each source's events were watched

    @classmethod
    def of(
        cls,
        log: EventLog,
        look_back: LookBack,
        bins: int | np.ndarray,
        ends: np.ndarray | None = None,
    ) -> "Observation":
        """`bins` is the number of bins of delay, or their bounds. `ends` replaces `watch_ends`."""
        links, weights = links_of(log, look_back), _sequence_weights(log, look_back)
        calm = weights[log.sequences] * _storm_weights(log)
        bounds = bins
        if isinstance(bounds, int):
            bounds = _delay_bounds(log, links, bounds, calm * lane_weights(log, look_back))
        ends = watch_ends(log) if ends is None else ends
        exposure = np.zeros((links.channels, log.marker_count, len(bounds) - 1))
        _expose(links, ends, calm[links.events], bounds, exposure)
        by_source = exposure.reshape(-1, len(bounds) - 1).astype(np.float32)
        return cls(log, look_back, links, bounds, ends, weights, calm, by_source)

    @cached_property
    def kinds(self) -> np.ndarray:
        """[sources] the kind of link in which each lies."""
        channels = np.arange(self.links.channels)[:, None]
        return (channels * self.links.lanes + self.look_back.lanes).ravel()

    @cached_property
    def kind_exposure(self) -> np.ndarray:
        """[kinds, bins] that of all sources together."""
        kinds = range(self.links.channels * self.links.lanes)
        return np.array([self.exposure[self.kinds == it].sum(0, np.float64) for it in kinds])

    @cached_property
    def mean_exposure(self) -> np.ndarray:
        """[bins] that of an average single event, which every edge is given as a prior."""
        events = self.calm_weights[self.look_back.lanes[self.log.markers] == 0].sum()
        return self.kind_exposure[0] / max(events, 1e-9) + 1e-9 * self.bounds[1:]

    @cached_property
    def event_weights(self) -> np.ndarray:
        """What opens a sequence is given, not explained, unless a neighbour may have caused it."""
        log, is_linked = self.log, np.diff(self.links.offsets) > self.links.lanes
        return self.calm_weights * ((log.times > 0) | is_linked[log.sequences])

    @cached_property
    def total_weight(self) -> float:
        return float(self.event_weights.sum())

    @cached_property
    def pair_counts(self) -> np.ndarray:
        """[markers] about how many earlier events all of a marker's events look back on."""
        log, links = self.log, self.links
        across = np.add.reduceat(
            np.minimum(links.depths, np.diff(links.tracks.offsets)[links.others]) * links.crosses,
            links.offsets[:-1],
        )
        depths = np.minimum(log.positions, links.depths[0] * links.lanes) + across[log.sequences]
        return np.bincount(log.markers, depths, log.marker_count)

    @property
    def costs(self) -> np.ndarray:
        """[markers] the work of fitting each, in pairs."""
        return self.pair_counts + 4 * self.log.counts

    def sample(self, edges: int, events: int) -> np.ndarray:
        """Markers of every frequency in the first lane, with about so many candidate edges and
        events at most."""
        counts = self.log.counts * (self.look_back.lanes == 0)
        if not counts.any():
            counts = self.log.counts
        candidates = np.minimum(self.pair_counts, len(self.exposure)).sum()
        step = max(1, round(max(candidates / edges, counts.sum() / events)))
        present = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        step = min(step, max(1, len(present) // 4))
        return np.sort(present[step // 2 :: step])


def links_of(log: EventLog, look_back: LookBack) -> Links:
    """A sequence's neighbours share one look-back, so that a dense topology costs little more."""
    neighbours = csr_array((len(log), len(log))) if log.neighbours is None else log.neighbours
    degrees = np.diff(neighbours.indptr).astype(np.int64)
    offsets, sequences = offsets_of(1 + degrees), np.repeat(np.arange(len(log)), 1 + degrees)
    crosses, others = np.ones_like(sequences), sequences.copy()
    crosses[offsets[:-1]] = 0
    others[crosses > 0] = neighbours.indices
    depth, lanes = look_back.depth, look_back.lane_count
    shared = np.maximum(depth // np.maximum(degrees, 1), min(_LEAST_DEPTH, depth))

    tracks = log.arrays
    events = places = np.arange(len(log.times))
    if lanes > 1:
        track = log.sequences * lanes + np.append(look_back.lanes, 0)[log.markers]
        events, places = np.argsort(track, kind="stable"), np.empty_like(events)
        places[events] = np.arange(len(events))
        starts = offsets_of(np.bincount(track, minlength=len(log) * lanes))
        tracks = EventArrays(starts, log.times[events], log.markers[events], log.marker_count)
    link, lane = np.divmod(np.arange(len(sequences) * lanes), lanes)
    return Links(
        tracks,
        events,
        places,
        offsets * lanes,
        others[link] * lanes + lane,
        crosses[link],
        crosses[link] * lanes + lane,
        np.where(crosses, shared[sequences], depth)[link],
        (log.origins[sequences] - log.origins[others]).astype(np.float64)[link],
        1 + bool(degrees.any()),
        lanes,
        4 * float(np.spacing(np.abs(log.origins).max() + log.durations.max())),
    )


def windows_of(log: EventLog, links: Links, events: np.ndarray) -> Windows:
    """The windows of these `events`: the events just before and after each, in each link."""
    sequences = log.sequences[events]
    counts = links.offsets[sequences + 1] - links.offsets[sequences]
    link, event = ranges(links.offsets[sequences], counts), np.repeat(events, counts)
    now, cuts = log.times[event] + links.shifts[link], np.empty((len(link), 4), np.int64)
    windows = Windows(offsets_of(counts), link, now, cuts)
    _cut(links, links.places[event], windows)
    return windows


def recent_events(
    log: EventLog, look_back: LookBack, links: Links, events: np.ndarray
) -> list[Recent]:
    """For each lane, what can cause the event after each of these, within its own sequence."""
    lanes = []
    for lane in range(links.lanes):
        tracks = log.sequences[events] * links.lanes + lane
        first, last = links.tracks.offsets[tracks], links.tracks.offsets[tracks + 1]
        stops = (
            np.array(
                [
                    low + np.searchsorted(links.events[low:high], event, side="right")
                    for low, high, event in zip(first, last, events, strict=True)
                ]
            )
            if links.lanes > 1
            else events + 1
        )
        starts = np.maximum(first, stops - look_back.depth)
        since = np.where(starts > first, links.tracks.times.take(starts, mode="clip"), 0.0)
        found = links.events[ranges(starts, stops - starts)]
        lanes.append(Recent(look_back.lanes == lane, offsets_of(stops - starts), found, since))
    return lanes


def count_earlier(links: Links, windows: Windows, bounds: np.ndarray) -> np.ndarray:
    """[rows, kinds * bins] the earlier events in the rows' windows, by their delay."""
    rows, bins = len(windows.offsets) - 1, len(bounds) - 1
    counts = np.zeros((rows, links.channels * links.lanes, bins), np.float32)
    _count(links.tracks.times, links.kinds, windows, bounds, counts)
    return counts.reshape(rows, counts.shape[1] * bins)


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


def _sequence_weights(log: EventLog, look_back: LookBack) -> np.ndarray:
    """[sequences] weights that keep one huge sequence from deciding the fit. A sequence's total
    weight is capped at three times the size of a long sequence, or at 1% of the log's events if
    that is more. The cap lifts for a sequence that is nearly the whole log. Chatter is left out
    of the sizes."""
    sizes = np.add.reduceat(look_back.lanes[log.markers] == 0, log.offsets[:-1]).clip(1)
    most = max(3.0 * np.quantile(sizes, _LONG, method="higher"), 0.01 * sizes.sum())
    return np.clip(most / sizes, (sizes / sizes.sum()) ** 6, 1.0)


def lane_weights(log: EventLog, look_back: LookBack) -> np.ndarray:
    """[events] weights under which chatter counts for no more than the first lane does."""
    lanes = look_back.lanes[log.markers]
    counts = np.bincount(lanes).clip(1)
    return np.minimum(counts[0] / counts, 1)[lanes]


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


def _delay_bounds(log: EventLog, links: Links, bins: int, weights: np.ndarray) -> np.ndarray:
    """Bins that grow by one factor from the shortest gaps to the longest delays within the
    look-back, so that no unit of time is assumed."""
    starts, times = links.tracks.offsets, links.tracks.times
    firsts = np.repeat(starts[:-1], np.diff(starts))
    opens_moment = (np.diff(times, prepend=0.0) > 0) | (firsts == np.arange(len(times)))
    moments = np.maximum.accumulate(np.where(opens_moment, np.arange(len(times)), 0))
    depth = np.minimum(moments - firsts, links.depths[0])
    if not depth.any():
        return np.array([0.0, log.durations.max() or max(np.ptp(log.origins), 1.0)])
    mass = np.cumsum(weights[links.events] * (depth > 0))
    child = np.searchsorted(mass, np.linspace(0, mass[-1], _SAMPLE + 2)[1:-1])
    back = np.random.default_rng(0).integers(depth[child])
    gaps, delays = (times[child] - times[moments[child] - 1 - steps] for steps in (0, back))
    # In a process, the longest waits are those of real steps.
    longest = 0.97 if links.depths[0] > 1 else 0.999
    low, high = (
        np.quantile(gaps, 0.01, method="lower"),
        np.quantile(delays, longest, method="lower"),
    )
    return snapped(np.geomspace(low, high, bins - 1), np.r_[gaps, delays], log.durations.max())


@compiled()
def _count(
    times: np.ndarray, kinds: np.ndarray, windows: Windows, bounds: np.ndarray, counts: np.ndarray
) -> None:
    offsets, links, nows, cuts = windows.offsets, windows.links, windows.now, windows.cuts
    for row in range(len(counts)):
        for window in range(offsets[row], offsets[row + 1]):
            first, stop, kind = cuts[window, 0], cuts[window, 1], kinds[links[window]]
            for b in range(len(bounds) - 1):
                earliest = nows[window] - bounds[b + 1]
                if stop > first and times[stop - 1] >= earliest:
                    start = bisect(times, first, stop - 1, earliest)
                    counts[row, kind, b] += stop - start
                    stop = start


@compiled()
def _cut(links: Links, events: np.ndarray, windows: Windows) -> None:
    offsets, times = links.tracks.offsets, links.tracks.times
    for window, link in enumerate(windows.links):
        low, high = offsets[links.others[link]], offsets[links.others[link] + 1]
        now, event, depth = windows.now[window], events[window], links.depths[link]
        if links.crosses[link]:
            stop = bisect(times, low, high, now - links.rounding)
            start = bisect(times, stop, high, now + links.rounding)
        elif not low <= event < high:  # another lane of the event's own sequence
            stop = bisect(times, low, high, now)
            start = bisect(times, stop, high, np.nextafter(now, np.inf))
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
def _expose(
    links: Links,
    ends: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    exposure: np.ndarray,
) -> None:
    """Add to `exposure` [channels, markers, bins] the time for which each event was watched."""
    offsets, times, markers = links.tracks.offsets, links.tracks.times, links.tracks.markers
    for sequence in range(len(ends)):
        for link in range(links.offsets[sequence], links.offsets[sequence + 1]):
            other, channel = links.others[link], links.crosses[link]
            end = ends[sequence] + links.shifts[link]
            for parent in range(offsets[other], offsets[other + 1]):
                until = watched_until(times, parent, offsets[other + 1], links.depths[link], end)
                for b in range(len(bounds) - 1):
                    time = min(until - times[parent], bounds[b + 1]) - bounds[b]
                    exposure[channel, markers[parent], b] += weights[parent] * max(time, 0.0)


@compiled()
def bisect(values: np.ndarray, low: int, high: int, value: float) -> int:
    """`bisect.bisect_left`. NumPy's version takes Numba seconds to compile."""
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < value else (low, middle)
    return low
