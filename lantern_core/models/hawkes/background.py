"""What a marker's rate would be if no event caused another.

It is a mixture of guesses, each of which alone would account for all of the marker's events.
Those that count the marker's own events leave out the event at hand: otherwise they would
memorise the log, and explain everything.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.observation import Observation, count_earlier, snapped
from lantern_core.models.hawkes.pairs import Batch

# MERGED rhythm
# A log's daily and weekly rhythm. Without dates, the length of its day is found in the data.

_DAY, _WEEK = 86_400.0, 7
_SLOTS = 48  # in a day, if the clock is that fine
_FEWEST_CYCLES = 3
_SPECTRUM, _PADDING = 1 << 14, 4
_PEAK = 25  # times the median power nearby: chance reaches that in one of 2 ** 25 frequencies
_PRIOR_RHYTHM = 20.0  # events, which draw each factor towards 1


@dataclass(frozen=True)
class Rhythm:
    """A step function of the clock that repeats every week."""

    day: float  # its length, in the log's unit
    factors: np.ndarray  # [days, slots] with a mean of 1

    def slots(self, clock: np.ndarray) -> np.ndarray:
        """Places in the flattened `factors`."""
        return np.floor(self.steps(clock)).astype(np.int64) % self.factors.size

    def at(self, clock: np.ndarray) -> np.ndarray:
        return self.factors.ravel()[self.slots(clock)]

    def integral(self, clock: np.ndarray) -> np.ndarray:
        """Of the factor, from time zero to each of these."""
        size = self.factors.size
        weeks, steps = np.divmod(self.steps(clock), size)
        within = np.interp(steps, np.arange(size + 1), np.r_[0.0, self.factors.cumsum()])
        return (weeks * size + within) * self.day / self.factors.shape[1]

    def spans(self, log: EventLog) -> np.ndarray:
        """[sequences] how long each lasts, on a clock that runs as fast as the factor."""
        spans = self.integral(log.origins + log.durations) - self.integral(log.origins)
        return np.maximum(spans, 0.01 * log.durations)

    def steps(self, clock: np.ndarray) -> np.ndarray:
        """The time in slots."""
        return clock / self.day * self.factors.shape[1] + 1e-6  # a tick on a bound stays on it


FLAT = Rhythm(1.0, np.ones((1, 1)))


def find_rhythm(log: EventLog, weights: np.ndarray) -> Rhythm:
    """The rate of events in each slot of the week, while their sequences last."""
    clock = log.clock
    ticks = np.diff(np.unique(clock[:: 1 + len(clock) // 200_000]))
    if not len(ticks):
        return FLAT
    span = np.ptp(clock)
    tick = np.quantile(ticks[ticks > 1e-9 * ticks.max()], 0.1, method="lower")
    day = _DAY if log.dated else _strongest_period(clock, weights, tick)
    if span < _FEWEST_CYCLES * day or tick > 1.5 * day:
        return FLAT
    days = _WEEK if span >= _FEWEST_CYCLES * _WEEK * day else 1
    flat = Rhythm(day, np.ones((days, int(np.clip(day / tick + 1e-6, 1, _SLOTS)))))

    weights = weights * (log.times > 0)
    counts = np.bincount(flat.slots(clock), weights, flat.factors.size).reshape(days, -1)
    lasting = np.maximum.reduceat(weights, log.offsets[:-1])
    watched = _time_in_slots(flat, log.origins + log.durations, lasting)
    watched = (watched - _time_in_slots(flat, log.origins, lasting)).reshape(days, -1)
    expected = np.maximum(watched, 0) * counts.sum() / max(watched.sum(), 1e-300)
    factors = flat.factors
    for axis in (0, 1, ()):  # the time of day, then the weekday, then what is left
        seen, due = (np.sum(it, axis, keepdims=True) for it in (counts, expected * factors))
        prior = _PRIOR_RHYTHM if axis == () else 1.0
        factors = factors * (seen + prior) / (due + prior)
    return Rhythm(day, factors / factors.mean())


def _time_in_slots(rhythm: Rhythm, clock: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How many times each slot has passed between time zero and these times, in a weighted sum."""
    size = rhythm.factors.size
    weeks, steps = np.divmod(rhythm.steps(clock), size)
    slots = np.minimum(steps.astype(np.int64), size - 1)
    passed = weights.sum() - np.bincount(slots, weights, size).cumsum()
    return weeks @ weights + passed + np.bincount(slots, weights * (steps - slots), size)


def _strongest_period(clock: np.ndarray, weights: np.ndarray, tick: float) -> float:
    """The highest peak of the spectrum that stands out from its surroundings, or infinity."""
    # Bins of whole ticks, since others would beat against the clock's grid.
    width = tick * np.ceil(np.ptp(clock) / tick / (_SPECTRUM - 1))
    counts = np.bincount(((clock - clock.min() + tick / 2) / width).astype(np.int64), weights)
    power = np.abs(np.fft.rfft(counts - counts.mean(), _SPECTRUM * _PADDING)) ** 2
    low, high = _FEWEST_CYCLES * _SPECTRUM * _PADDING // len(counts), len(power) // 2
    peaks = np.zeros_like(power)
    while low < high:
        band = slice(low, min(int(low * 1.25) + 1, high))
        around = np.median(power[low // 2 : 2 * band.stop])
        peaks[band] = power[band] * (power[band] > _PEAK * around)
        low = band.stop
    if not peaks.any():
        return np.inf
    best = int(peaks.argmax())
    daily = peaks[_WEEK * (best - 1) : _WEEK * (best + 1)]
    if daily.max(initial=0) > peaks[best] / 10:  # the week stood out more than the day
        best = _WEEK * (best - 1) + int(daily.argmax())
    before, top, after = np.sqrt(power[best - 1 : best + 2])
    vertex = np.clip((after - before) / max(4 * top - 2 * (before + after), 1e-300), -1, 1)
    return float(_SPECTRUM * _PADDING * width / (best + vertex))


# MERGED background
# What a marker's rate would be if no event caused another.
#
# It is a mixture of guesses, each of which alone would account for all of the marker's events.
# Those that count the marker's own events leave out the event at hand: otherwise they would
# memorise the log, and explain everything.

GUESSES = (
    "a constant",
    "by the sequence's age, as for all markers",
    "by the sequence's age, as for this marker",
    "the same, smoothed",
    "by the sequence's age, as for this marker in a sequence as catching as this one",
    "the same, smoothed",
    "the sequence's own rate of the marker, on the marker's rhythm",
    "the sequence's rate of all markers, on the marker's rhythm",
)
_PRIOR_BACKGROUND = 2.0  # events, which draw a marker's own profile towards that of all markers
_NEARBY = 3  # bins of age at which a smoothed profile's weight has fallen to zero


class Features(NamedTuple):
    guesses: np.ndarray  # [rows, GUESSES] rates
    levels: np.ndarray  # [targets] each one's share of all events, while it can occur
    earlier: np.ndarray  # [rows, channels * bins] the events of any marker, by delay


@dataclass(frozen=True)
class Background:
    """What the guesses take from the whole log."""

    observation: Observation
    rhythm: Rhythm
    ages: np.ndarray  # [age bins + 1] bounds of the time since a sequence began
    by_age: np.ndarray  # [age bins] the weight of the events
    at_risk: np.ndarray  # [2, age bins] the time watched: plain, and weighted by `_catching`
    by_slot: np.ndarray  # [slots] the share of the events at each time of day
    spans: np.ndarray  # [sequences] how long each lasts, on a clock that runs with the rhythm

    @classmethod
    def of(cls, observation: Observation) -> "Background":
        log, weights = observation.log, observation.event_weights
        rhythm = find_rhythm(log, observation.calm_weights)
        ages = _age_bounds(observation)
        by_age = np.bincount(_bins(ages, log.times), weights * (log.times > 0), len(ages) - 1)
        one_group = np.zeros(len(log), np.int64)
        at_risk = [
            _time_by_age(ages, one_group, observation.ends, observation.weights * factor, 1)[0]
            for factor in (1, _catching(log.sizes - 1))
        ]
        slots = rhythm.factors.shape[1]
        by_slot = np.bincount(rhythm.slots(log.clock) % slots, weights, slots) + 1e-9
        return cls(
            observation,
            rhythm,
            ages,
            by_age + 1e-9,
            np.array(at_risk) + 1e-9 * ages[1:],
            by_slot / by_slot.sum(),
            np.where(log.durations > 0, rhythm.spans(log), np.inf),
        )

    def features(self, batch: Batch) -> Features:
        observation, log = self.observation, self.observation.log
        totals = batch.sum_by_target(batch.weights)[batch.groups]
        levels, by_age = self._by_age(batch, catching=False)
        others = np.maximum(log.sizes[batch.sequences] - 2, 0)

        clock = log.origins[batch.sequences] + log.times[batch.events]
        slots = self.rhythm.slots(clock) % len(self.by_slot)
        seen = _others(batch.groups * len(self.by_slot) + slots, batch.weights)
        own_rhythm = (seen + _PRIOR_BACKGROUND) / (totals * self.by_slot[slots] + _PRIOR_BACKGROUND)
        density = self.rhythm.at(clock) * own_rhythm / self.spans[batch.sequences]
        runs = np.cumsum(np.diff((batch.groups, batch.sequences), prepend=-1).any(axis=0))

        guesses = (
            totals / self.at_risk[0].sum(),
            *by_age,
            *self._by_age(batch, catching=True)[1][1:] * _catching(others),
            density * _others(runs, batch.weights / observation.weights[batch.sequences]),
            density * others * totals / max(observation.total_weight, 1),
        )
        earlier = count_earlier(log, observation.links, batch.windows, observation.bounds)
        return Features(np.stack(guesses, axis=1), levels, earlier)

    def _by_age(self, batch: Batch, catching: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each target's level; and [3, rows] the rate at each row's age, on the profile of all
        markers, on its marker's own, and on that smoothed. Without the last, an edge from any
        early marker would gain by standing in for it."""
        log, groups = self.observation.log, batch.groups
        ages, sizes, closing = log.times[batch.events], log.sizes[batch.sequences], batch.closing
        # A row's whole sequence is taken out, and the time up to the row is put back.
        whole, part = (_catching(sizes - k) if catching else 1 for k in (1, 2))
        ends = np.r_[self.observation.ends[batch.sequences], ages]
        closed = np.r_[groups, groups], ends, np.r_[closing * whole, -closing * part]
        watched = self.at_risk[int(catching)]
        at_risk = watched - _time_by_age(self.ages, *closed, len(batch.targets))
        at_risk, profile = np.maximum(at_risk, 1e-9 * watched), self.by_age / watched

        weights, bins = batch.weights * (ages > 0), _bins(self.ages, ages)
        levels = batch.sum_by_target(weights) / (at_risk @ profile)
        rates = levels[groups] * profile[bins] * (ages > 0)
        cells, places = groups * len(profile) + bins, np.arange(len(profile))
        counts = np.bincount(cells, weights, at_risk.size).reshape(at_risk.shape)
        seen, due = np.maximum(counts.take(cells) - weights, 0), rates * at_risk.take(cells)
        nearness = np.maximum(1 - np.abs(places[:, None] - places) / _NEARBY, 0)
        nearby = np.maximum((counts @ nearness).take(cells) - weights, 0) * (ages > 0)
        own = rates * (seen + _PRIOR_BACKGROUND) / (due + _PRIOR_BACKGROUND)
        return levels, np.array([rates, own, nearby / (at_risk @ nearness).take(cells)])


def _others(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the other rows in each row's cell."""
    return np.maximum(np.bincount(cells, weights)[cells] - weights, 0)


def _catching(other_events: np.ndarray) -> np.ndarray:
    """Convex, so that its mixtures with a constant also cover a rate in proportion to them."""
    return np.maximum(other_events, 0.0) ** 2


def _age_bounds(observation: Observation) -> np.ndarray:
    """Quantiles are fine where events crowd, and equal ratios in the tails. The more events a
    marker has, the finer the steps must be for none of the slope to be left to the edges."""
    log = observation.log
    ages = log.times[log.times > 0][:: 1 + len(log.times) // 200_000]
    if not len(ages):
        return np.array([0.0, 1.0])
    count = int(np.clip((len(log.times) / log.marker_count) ** 0.5, 4, 64))
    quantiles = np.quantile(ages, np.arange(1, count) / count, method="lower")
    low, high = np.quantile(ages, [0.001, 0.999], method="lower")
    ratios = np.geomspace(low, high, count)
    return snapped(np.r_[quantiles, ratios], ages, observation.ends.max())


def _bins(bounds: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.searchsorted(bounds[1:-1], values)


def _time_by_age(
    bounds: np.ndarray, groups: np.ndarray, ends: np.ndarray, weights: np.ndarray, count: int
) -> np.ndarray:
    """[count, bins] for each group, the weighted time that spans from zero to `ends` spend in
    each bin."""
    bins, shape = _bins(bounds, ends), (count, len(bounds) - 1)
    ending, part = (
        np.bincount(groups * shape[1] + bins, it, count * shape[1]).reshape(shape)
        for it in (weights, weights * (ends - bounds[bins]))
    )
    return (ending.sum(axis=1, keepdims=True) - ending.cumsum(axis=1)) * np.diff(bounds) + part
