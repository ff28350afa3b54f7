"""The background: what a marker's rate would be if no event caused another.

It is a mixture of components, each of which alone would account for all of the marker's events.
Some follow the age of the sequence, and others the log's daily and weekly rhythm. A component that
counts the marker's own events leaves out the event at hand: otherwise it would memorise the log,
and explain everything.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.observation import (
    Observation,
    Recent,
    count_earlier,
    lane_weights,
    snapped,
)
from lantern_core.models.hawkes.pairs import Batch, activity_exposure
from lantern_core.models.hawkes.timers import Schedules, Timers

_DAY, _WEEK = 86_400.0, 7
_SLOTS = 48  # in a day, if the clock is that fine
_FEWEST_CYCLES = 3
_SPECTRUM, _PADDING = 1 << 14, 4
_PEAK = 25  # times the median power nearby: chance reaches that in one of 2 ** 25 frequencies
_RHYTHM_PRIOR = 20.0  # events, which draw each factor towards 1
COMPONENTS = (
    "a constant",
    "by the sequence's age, as for all markers",
    "by the sequence's age, as for this marker",
    "the same, smoothed",
    "by the sequence's age, as for this marker in a sequence of this size",
    "the same, smoothed",
    "the sequence's own rate of the marker, on the marker's rhythm",
    "the sequence's rate of all markers, on the marker's rhythm",
)
OWN_RATE = 6  # its place among them
_PROFILE_PRIOR = 2.0  # events, which draw a marker's own profile towards that of all markers
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval evenly
_NEARLY_ALL = 0.85
_NEARBY = 3  # bins of age at which a smoothed profile's weight has fallen to zero
_SEQUENCE_PRIOR = 2.0  # events, which draw a sequence's rate of a marker towards that of all
_TOTAL_PRIOR = 20.0  # the same for its rate of all markers together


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


class Features(NamedTuple):
    """What the background knows of a batch's rows."""

    components: np.ndarray  # [rows, COMPONENTS] rates
    levels: np.ndarray  # [targets] each one's share of all events, while it can occur
    earlier: np.ndarray  # [rows, kinds * bins] the events of any marker, by delay
    exposure: np.ndarray | None  # [targets, kinds * bins] to those, if the levels are to be fitted
    density: np.ndarray  # [rows] of the marker's times within the sequence
    runs: np.ndarray  # [rows] a number for each target and sequence


@dataclass(frozen=True)
class Background:
    """What the components take from the whole log."""

    observation: Observation
    timers: Timers
    rhythm: Rhythm
    ages: np.ndarray  # [age bins + 1] bounds of the time since a sequence began
    by_age: np.ndarray  # [age bins] the weight of the events
    at_risk: np.ndarray  # [2, age bins] the time watched: plain, and weighted by `_size_factor`
    by_slot: np.ndarray  # [slots] the share of the events at each time of day
    spans: np.ndarray  # [sequences] how long each lasts, on a clock that runs with the rhythm

    @classmethod
    def of(cls, observation: Observation) -> "Background":
        log, weights = observation.log, observation.event_weights
        timers = Timers.of(log)
        # Neither chatter nor the jobs that run at night say when the other markers come.
        votes = (
            lane_weights(log, observation.look_back) * np.where(timers.is_job, 0.01, 1)[log.markers]
        )
        rhythm = find_rhythm(log, observation.calm_weights * votes)
        ages = _age_bounds(observation)
        by_age = np.bincount(_bins(ages, log.times), weights * (log.times > 0), len(ages) - 1)
        one_group = np.zeros(len(log), np.int64)
        at_risk = [
            _time_by_age(ages, one_group, observation.ends, observation.weights * factor, 1)[0]
            for factor in (1, _size_factor(log.sizes - 1))
        ]
        slots = rhythm.factors.shape[1]
        by_slot = np.bincount(rhythm.slots(log.clock) % slots, weights * votes, slots) + 1e-9
        return cls(
            observation,
            timers,
            rhythm,
            ages,
            by_age + 1e-9,
            np.array(at_risk) + 1e-9 * ages[1:],
            by_slot / by_slot.sum(),
            np.where(log.durations > 0, rhythm.spans(log), np.inf),
        )

    @cached_property
    def is_step(self) -> np.ndarray:
        """[markers] those whose background is a constant, since their age would only repeat an
        edge: the steps of a process, and what directly follows the marker that opens every case."""
        log, look_back = self.observation.log, self.observation.look_back
        if look_back.stepwise:
            return look_back.lanes == 0
        openers = np.bincount(log.markers[log.offsets[:-1]])
        if log.is_stream or openers.max() < _NEARLY_ALL * len(log):
            return np.zeros(log.marker_count, bool)
        seconds = log.markers[(log.positions == 1) & (log.times > 0)]
        return np.bincount(seconds, minlength=log.marker_count) > _NEARLY_ALL * log.counts

    def features(self, batch: Batch) -> Features:
        """The rate of each of the `COMPONENTS` at each of the batch's rows."""
        observation, log = self.observation, self.observation.log
        totals = batch.sum_by_target(batch.weights)[batch.groups]
        levels, by_age = self._by_age(batch, by_size=False)
        others = np.maximum(log.sizes[batch.sequences] - 2, 0)

        density = self._density(batch, totals)
        runs = np.cumsum(np.diff((batch.groups, batch.sequences), prepend=-1).any(axis=0))

        components = (
            totals / self.at_risk[0].sum(),
            *by_age,
            *self._by_age(batch, by_size=True)[1][1:] * _size_factor(others),
            density * others_in_cell(runs, batch.weights / observation.weights[batch.sequences]),
            density * others * totals / max(observation.total_weight, 1),
        )
        rates = np.stack(components, axis=1)
        is_step = self.is_step[batch.targets[batch.groups]]
        rates[is_step] = components[0][is_step, None]
        if observation.look_back.stepwise:  # A step follows one event, and not any.
            levels[self.is_step[batch.targets]] = 0
        earlier = count_earlier(observation.links, batch.windows, observation.bounds)
        exposure = None
        if observation.look_back.lanes[batch.targets].any():
            exposure = activity_exposure(batch, self.timers)
        return Features(rates, levels, earlier, exposure, density, runs)

    def _density(self, batch: Batch, totals: np.ndarray) -> np.ndarray:
        """[rows] of the marker's times within the row's sequence, by the log's rhythm and the
        marker's own hours. `totals` are the weights of each row's marker."""
        log, count = self.observation.log, len(self.by_slot)
        clock = log.origins[batch.sequences] + log.times[batch.events]
        slots = self.rhythm.slots(clock) % count
        seen = others_in_cell(batch.groups * count + slots, batch.weights)
        own_rhythm = (seen + _PROFILE_PRIOR) / (totals * self.by_slot[slots] + _PROFILE_PRIOR)
        density = self.rhythm.at(clock) * own_rhythm / self.spans[batch.sequences]

        # The phase of a long period is a factor of its own, so its rows are spread over it here.
        periods = self.timers.periods[batch.targets[batch.groups]]
        is_long = periods > self.rhythm.day / count / 4
        if is_long.any():
            clock = clock + periods * (batch.events * _GOLDEN % 1 - 0.5)
            seen = others_in_cell(
                batch.groups * count + self.rhythm.slots(clock) % count, batch.weights
            )
            hours = (seen + _PROFILE_PRIOR) / (totals / count + _PROFILE_PRIOR)
            hours[periods > self.rhythm.day / 2] = 1
            durations = np.where(log.durations > 0, log.durations, np.inf)[batch.sequences]
            density[is_long] = (hours / durations)[is_long]
        return density

    def _by_age(self, batch: Batch, by_size: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each target's level; and [3, rows] the rate at each row's age, on the profile of all
        markers, on its marker's own, and on that smoothed. Without the last, an edge from any
        early marker would gain by standing in for it."""
        log, groups = self.observation.log, batch.groups
        ages, sizes, closing = log.times[batch.events], log.sizes[batch.sequences], batch.closing
        # A row's whole sequence is taken out, and the time up to the row is put back.
        whole, part = (_size_factor(sizes - k) if by_size else 1 for k in (1, 2))
        ends = np.r_[self.observation.ends[batch.sequences], ages]
        closed = np.r_[groups, groups], ends, np.r_[closing * whole, -closing * part]
        watched = self.at_risk[int(by_size)]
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
        own = rates * (seen + _PROFILE_PRIOR) / (due + _PROFILE_PRIOR)
        return levels, np.array([rates, own, nearby / (at_risk @ nearness).take(cells)])


@dataclass(frozen=True)
class Spontaneous:
    """The background as a fitted process keeps it: light enough to store, and fit for any log.

    In a stream it follows the rhythm and each sequence's own rates, and in a cascade the
    sequence's age. Recent events of any marker add to it.
    """

    shares: np.ndarray  # [markers] of each marker's events: those of the steady background
    rates: np.ndarray  # [markers] all of each marker's events in a unit of a sequence's time
    activity: np.ndarray  # [kinds * bins] the rate of all markers after an event of any
    day: float
    factors: np.ndarray  # those of the rhythm
    ages: np.ndarray  # [age bins + 1]
    by_age: np.ndarray  # [age bins + 1] the integral up to each age of the factor on `rates`
    # [markers] each one's part of the `activity`, where that is not its popularity
    levels: np.ndarray | None = None

    @property
    def rhythm(self) -> Rhythm:
        return Rhythm(self.day, self.factors)

    def steady(self, log: EventLog, schedules: Schedules | None = None) -> np.ndarray:
        """[events] the rate of each one's marker at its time. An unknown marker has none."""
        steady = np.append(self.shares * self.rates, 0.0)[log.markers]
        if not log.is_stream:
            factors = np.diff(self.by_age) / np.diff(self.ages)
            return steady * factors[np.searchsorted(self.ages[1:-1], log.times)]
        steady *= self._own_levels(log)
        is_job = np.isin(log.markers, schedules.jobs if schedules else ())
        return steady * np.where(is_job, 1.0, self.rhythm.at(log.clock))

    def _own_levels(self, log: EventLog) -> np.ndarray:
        """[events] how often each one's marker comes in its sequence, against its usual rate."""
        cells = pd.factorize(log.sequences * (log.marker_count + 1) + log.markers)[0]
        due = np.append(self.rates, 0.0)[log.markers] * self.rhythm.spans(log)[log.sequences]
        return (np.bincount(cells) - 1 + _SEQUENCE_PRIOR)[cells] / (due + _SEQUENCE_PRIOR)

    def ahead(
        self, log: EventLog, events: np.ndarray, recent: list[Recent], bounds: np.ndarray
    ) -> tuple[np.ndarray, csr_array]:
        """The steady rate of all markers [events, bins] in each bin of delay after these events,
        from what was `recent` in each lane. And the share of it [events, markers] that goes to
        those markers; the rest goes by popularity."""
        ages, shape = log.times[events, None] + bounds, (len(events), log.marker_count)
        if not log.is_stream:
            factors = np.diff(np.interp(ages, self.ages, self.by_age)) / np.diff(bounds)
            return self.shares @ self.rates * np.maximum(factors, 1e-6), csr_array(shape)

        origins = log.origins[log.sequences[events]]
        clocks = self.rhythm.integral(origins[:, None] + ages)
        own, total = csr_array(shape), np.full(len(events), 1e-300)
        for lane in recent:
            markers, rates = log.markers[lane.events], self.rates * lane.has_marker
            shares = np.append(self.shares, 0.0)[markers]
            counts = csr_array((shares, markers % shape[1], lane.offsets), shape, copy=True)
            counts.sum_duplicates()
            passed = clocks[:, 0] - self.rhythm.integral(origins + lane.since)
            watched = passed + _TOTAL_PRIOR / rates.sum()
            own += counts / watched[:, None]
            prior = _TOTAL_PRIOR * (self.shares @ rates) / rates.sum()
            total += (counts.sum(axis=1) + prior) / watched
        return total[:, None] * np.diff(clocks) / np.diff(bounds), csr_array(own / total[:, None])


def find_rhythm(log: EventLog, weights: np.ndarray) -> Rhythm:
    """The rate of events in each slot of the week, while their sequences last, with each event at
    its weight. Without dates, the length of the day is found in the log's spectrum."""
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
        prior = _RHYTHM_PRIOR if axis == () else 1.0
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


def others_in_cell(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the other rows in each row's cell."""
    return np.maximum(np.bincount(cells, weights)[cells] - weights, 0)


def _size_factor(other_events: np.ndarray) -> np.ndarray:
    """The factor on a rate in a sequence with so many other events. It is convex, so that its
    mixtures with a constant also cover a rate in proportion to them."""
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
