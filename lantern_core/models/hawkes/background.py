"""What a marker's rate would be if no event caused another.

It is a mixture of guesses, each of which alone would account for all of the marker's events.
Those that count the marker's own events leave out the event at hand: otherwise they would
memorise the log, and explain everything.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lantern_core.models.hawkes.batch import Batch
from lantern_core.models.hawkes.observation import Observation, snapped
from lantern_core.models.hawkes.rhythm import Rhythm, find_rhythm
from lantern_core.models.hawkes.windows import count_earlier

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
_PRIOR = 2.0  # events, which draw a marker's own profile towards that of all markers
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
        own_rhythm = (seen + _PRIOR) / (totals * self.by_slot[slots] + _PRIOR)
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
        own = rates * (seen + _PRIOR) / (due + _PRIOR)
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
