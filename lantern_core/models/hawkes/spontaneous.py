"""The background as a fitted process keeps it: light enough to store, and fit for any log."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from eventlens_base.ragged import offsets_of, ranges
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.rhythm import Rhythm

_PRIOR = 2.0  # events, which draw a sequence's own rate towards that of all sequences
_PRIOR_OF_ALL = 20.0  # the same for its events of all markers


@dataclass(frozen=True)
class Spontaneous:
    """Events that no edge caused. Their rate follows the rhythm and each sequence's own rates in
    a stream, and the sequence's age in a cascade. Recent events of any marker add to it."""

    shares: np.ndarray  # [markers] of each marker's events: those of the steady background
    rates: np.ndarray  # [markers] all of each marker's events in a unit of a sequence's time
    activity: np.ndarray  # [channels * bins] the rate of all markers after an event of any
    day: float
    factors: np.ndarray  # those of the rhythm
    ages: np.ndarray  # [age bins + 1]
    by_age: np.ndarray  # [age bins + 1] the integral up to each age of the factor on `rates`

    @property
    def rhythm(self) -> Rhythm:
        return Rhythm(self.day, self.factors)

    def steady(self, log: EventLog) -> np.ndarray:
        """[events] the rate of each one's marker at its time. An unknown marker has none."""
        shares, rates = (np.append(it, 0.0)[log.markers] for it in (self.shares, self.rates))
        if not log.is_stream:
            factors = np.diff(self.by_age) / np.diff(self.ages)
            return shares * rates * factors[np.searchsorted(self.ages[1:-1], log.times)]
        keys = log.sequences * (log.marker_count + 1) + log.markers
        cells, _ = pd.factorize(keys)
        due = rates * self.rhythm.spans(log)[log.sequences]
        own = (np.bincount(cells)[cells] - 1 + _PRIOR) / (due + _PRIOR)
        return shares * rates * own * self.rhythm.at(log.clock)

    def ahead(
        self, log: EventLog, oldest: np.ndarray, events: np.ndarray, bounds: np.ndarray
    ) -> tuple[np.ndarray, csr_array]:
        """The steady rate of all markers [events, bins] in each bin of delay after these events,
        from what their sequences showed since the `oldest`. And the share of it [events, markers]
        that goes to those markers; the rest goes by popularity."""
        ages, overall = log.times[events, None] + bounds, self.shares @ self.rates
        shape = len(events), log.marker_count
        if not log.is_stream:
            factors = np.diff(np.interp(ages, self.ages, self.by_age)) / np.diff(bounds)
            return overall * np.maximum(factors, 1e-6), csr_array(shape)

        origins, depths = log.origins[log.sequences[events]], events + 1 - oldest
        clocks = self.rhythm.integral(origins[:, None] + ages)
        passed = clocks[:, 0] - self.rhythm.integral(origins + log.times[oldest])
        markers = log.markers[ranges(oldest, depths)]
        own = csr_array(
            (np.append(self.shares, 0.0)[markers], markers % shape[1], offsets_of(depths)), shape
        )
        own.sum_duplicates()
        counts = own.sum(axis=1) + _PRIOR_OF_ALL * overall / self.rates.sum()
        rates = counts / (passed + _PRIOR_OF_ALL / self.rates.sum())
        return rates[:, None] * np.diff(clocks) / np.diff(bounds), csr_array(own / counts[:, None])
