"""The events of a stream's future that no edge causes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from lantern_core.data.cascades import NO_PARENT
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.process import HawkesProcess

_MOST_STIRRED = 0.9  # of a sequence's roots


@dataclass(frozen=True)
class Roots:
    """Each sequence raises each marker as often as it did, less what the edges account for. Some
    of those events keep to the rhythm. The rest are stirred up by recent events of any marker,
    as in a storm."""

    process: HawkesProcess
    # [sequences, markers + 1]. The last column is one event of any marker at the usual rate, so
    # that a short log has a rate too.
    counts: csr_array
    stirring: np.ndarray  # [sequences] how many roots an event stirs up
    rates: np.ndarray  # [sequences] of the steady ones, on the rhythm's clock

    @classmethod
    def of(cls, process: HawkesProcess, log: EventLog, uncaused: csr_array, now: float) -> "Roots":
        counts = hstack([uncaused, csr_array(np.ones((len(log), 1)))], format="csr")
        totals = counts.sum(axis=1)
        stirring = np.minimum(_stirred(process).sum(), _MOST_STIRRED * totals / log.sizes)
        watched = np.ptp(process.rhythm.integral(np.array([log.origins.min(), now])))
        rates = (totals - stirring * log.sizes) / (watched + 1 / process.background)
        return cls(process, counts, stirring, rates)

    def steady(
        self, now: float, span: float, copies: int, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Even draws are kept in proportion to the rhythm's factor."""
        rhythm = self.process.rhythm
        peak = rhythm.factors.max()
        clock = now + rng.uniform(0, span, rng.poisson(peak * self.rates.sum() * span * copies))
        clock = clock[rng.uniform(0, peak, len(clock)) < rhythm.at(clock)]
        columns = {
            "copy": rng.integers(copies, size=len(clock)),
            "sequence": rng.choice(len(self.rates), len(clock), p=self.rates / self.rates.sum()),
            "clock": clock,
        }
        return self._marked(pd.DataFrame(columns), rng)

    def stirred_by(self, events: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        stirred = events.take(
            np.repeat(np.arange(len(events)), rng.poisson(self.stirring[events["sequence"]]))
        )
        totals = np.append(0.0, _stirred(self.process).cumsum())
        delays = np.interp(rng.uniform(0, totals[-1], len(stirred)), totals, self.process.bounds)
        return self._marked(stirred.assign(clock=stirred["clock"] + delays), rng)

    def _marked(self, events: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """Each gets a marker from its sequence's own mix."""
        totals, popularity = np.append(0.0, self.counts.data.cumsum()), self.process.popularity
        low, high = (totals[self.counts.indptr[events["sequence"] + end]] for end in (0, 1))
        cells = np.searchsorted(totals, rng.uniform(low, high), side="right") - 1
        markers = self.counts.indices[cells].astype(np.int64)
        is_any = markers == len(popularity)
        markers[is_any] = rng.choice(len(popularity), is_any.sum(), p=popularity)
        return events.assign(marker=markers, parent=NO_PARENT)


def _stirred(process: HawkesProcess) -> np.ndarray:
    """[bins] the events that one of any marker adds to its own sequence."""
    widths = np.diff(process.bounds)
    return widths * (process.spontaneous.activity[: len(widths)] if process.spontaneous else 0)
