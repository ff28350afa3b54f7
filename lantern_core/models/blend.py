"""The generator's forecast mixed with the network's.

The network knows each edge's delays, the rhythm and a sequence's own rates, and the generator
knows what the order of the recent events implies. Together they predict better than either.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from lantern_core.data.log import EventLog
from lantern_core.data.split import HeldOut
from lantern_core.models.forecast import Forecast, Forecaster, TopMarkers

_SHARES = np.linspace(0, 0.9, 10)
_TUNING_EVENTS = 4000


@dataclass(frozen=True)
class Blend:
    generator: Forecaster
    network: Forecaster
    top_markers: TopMarkers
    of_markers: float = 0.0  # the network's shares
    of_times: float = 0.0

    def tuned(self, validation: HeldOut) -> "Blend":
        """With the shares that do best on validation: by likelihood, and by both errors of time."""
        tuning = validation.thinned(_TUNING_EVENTS)
        log, shares = tuning.log, _SHARES[:, None]
        likelihood, errors = np.zeros(len(_SHARES)), np.zeros((2, len(_SHARES)))
        for own in self.generator.forecast(log, tuning.events):
            other = self._of_network(log, own.events)
            mine, its = (self.top_markers.rank(log, it, 1).actual for it in (own, other))
            likelihood += np.log(_mix(mine, its, shares) + 1e-12).sum(axis=1)
            gaps = _mix(own.gaps, other.gaps, shares[..., None])
            misses = gaps - log.gaps[own.events + 1]  # [shares, 2, events]
            errors += np.square(misses[:, 0]).sum(axis=1), np.abs(misses[:, 1]).sum(axis=1)
        best = _SHARES[[likelihood.argmax(), errors.prod(axis=0).argmin()]].round(1).tolist()
        return replace(self, of_markers=best[0], of_times=best[1])

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        share = self.of_markers
        for own in self.generator.forecast(log, events):
            if not (share or self.of_times):
                yield own
                continue
            other = self._of_network(log, own.events)
            totals = (self.top_markers.rank(log, it, 1).totals for it in (own, other))
            mine, its = (part / np.maximum(next(totals), 1e-30) for part in (1 - share, share))
            yield Forecast(
                own.events,
                csr_array(own.weights * mine[:, None]) + csr_array(other.weights * its[:, None]),
                own.background * mine + other.background * its,
                _mix(own.gaps, other.gaps, self.of_times),
            )

    def _of_network(self, log: EventLog, events: np.ndarray) -> Forecast:
        pieces = [vars(piece).values() for piece in self.network.forecast(log, events)]
        _, weights, background, gaps = zip(*pieces, strict=True)
        return Forecast(events, vstack(weights), np.concatenate(background), np.hstack(gaps))


def _mix(first: Any, second: Any, share: Any) -> np.ndarray:
    return (1 - share) * first + share * second
