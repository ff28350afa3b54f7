"""Simple predictors of the next event, which a model has to beat to be worth its time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from eventlens_base.ragged import offsets_of, ranges
from lantern_core.data.log import EventLog
from lantern_core.models.forecast import Forecast

_FORECASTS_AT_ONCE = 2048


@dataclass(frozen=True)
class Counts:
    """Adds up the table's rows for the latest markers, fading with each step back."""

    table: csr_array  # [markers, markers]
    memory: int  # events
    fading: float
    background: float
    gap: float

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        for at in range(0, len(events), _FORECASTS_AT_ONCE):
            piece = events[at : at + _FORECASTS_AT_ONCE]
            depth = np.minimum(log.positions[piece] + 1, self.memory)
            back = ranges(np.zeros_like(depth), depth)
            history = csr_array(
                (self.fading**back, log.markers[np.repeat(piece, depth) - back], offsets_of(depth)),
                (len(piece), log.marker_count),
            )
            ones = np.ones(len(piece))
            yield Forecast(piece, history @ self.table, self.background * ones, self.gap * ones)


def baselines(log: EventLog) -> Iterator[tuple[str, Counts]]:
    """Each by name. All of them expect the median gap."""
    gap = float(np.median(log.gaps[log.positions > 0]))
    following = _pair_table(log, 1)
    yield "Popularity", Counts(following, 0, 0.0, 1.0, gap)
    yield "First-order Markov", Counts(following, 1, 1.0, 0.05, gap)
    yield "Decayed counts", Counts(_pair_table(log, 20), 24, 0.7, 0.05, gap)


def _pair_table(log: EventLog, farthest: int) -> csr_array:
    """Pairs up to `farthest` events apart, each worth 1 / distance, over their row's sum plus 3."""
    table = csr_array((log.marker_count, log.marker_count))
    for distance in range(1, min(farthest + 1, log.sizes.max())):
        later = np.flatnonzero(log.positions >= distance)
        pairs = (log.markers[later - distance], log.markers[later])
        table += csr_array((np.full(len(later), 1 / distance), pairs), table.shape)
    return csr_array(diags_array(1 / (table.sum(axis=1) + 3)) @ table)
