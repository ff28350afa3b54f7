"""A log's daily and weekly rhythm. Without dates, the length of its day is found in the data."""

from dataclasses import dataclass

import numpy as np

from lantern_core.data.log import EventLog

_DAY, _WEEK = 86_400.0, 7
_SLOTS = 48  # in a day, if the clock is that fine
_FEWEST_CYCLES = 3
_SPECTRUM, _PADDING = 1 << 14, 4
_PEAK = 25  # times the median power nearby: chance reaches that in one of 2 ** 25 frequencies
_PRIOR = 20.0  # events, which draw each factor towards 1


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
        prior = _PRIOR if axis == () else 1.0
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
