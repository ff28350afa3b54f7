"""What the direct choice knows of its markers beyond the table of descendants: which come near
each other, and which have lately been active in any sequence. Nothing here needs torch.

Markers are numbered by their place among the choices, which is called their column.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from eventlens_base.compiling import compiled
from lantern_core.data.log import EventLog

PAIR_TABLES = 2
ACTIVITY_SPANS = 3
_FARTHEST = 20  # events between the two of a pair
_ROW_PRIOR = 3.0  # is added to the sum of a row of pairs
_MOST_EVENTS = 1_000_000  # the latest, that are counted
_SHORTEST_SPAN = 16  # events
_LONGEST_SPAN = 0.1  # of the log
_MOST_CELLS = 2_000_000  # moments x columns; more moments are taken back to an earlier one
_ACTIVITY_PRIOR = 0.05  # of the events of a span, that are shared out by popularity


@dataclass(frozen=True)
class Activity:
    """How much more active than usual each marker was just before each of some moments."""

    moments: np.ndarray  # ascending absolute times
    lifts: np.ndarray  # [moments, ACTIVITY_SPANS, columns] logarithms

    def rows(self, clock: np.ndarray) -> np.ndarray:
        """The latest of the moments that is not after each of these times."""
        return np.maximum(np.searchsorted(self.moments, clock, "right") - 1, 0)


@dataclass(frozen=True)
class ChoiceCounts:
    """The counts of one log."""

    pairs: np.ndarray  # [2, pairs] the columns of an earlier and a later event
    closeness: np.ndarray  # [pairs] the sum of 1 / distance
    occurrences: np.ndarray  # [pairs]
    clock: np.ndarray  # [events] absolute times; empty if the sequences share no clock
    columns: np.ndarray  # [events]
    popularity: np.ndarray  # [columns] each one's share of the events

    @classmethod
    def of(cls, log: EventLog, columns_of: np.ndarray) -> "ChoiceCounts":
        """`columns_of` [markers + 2] has the number of columns for a marker that has none."""
        log, count = log.latest(_MOST_EVENTS), columns_of[-1]
        columns = columns_of[log.markers]
        closeness, occurrences = np.zeros((2, (count + 1) ** 2), np.float32)
        for distance in range(1, min(_FARTHEST + 1, log.sizes.max())):
            later = np.flatnonzero(log.positions >= distance)
            cells = columns[later - distance] * (count + 1) + columns[later]
            np.add.at(closeness, cells, np.float32(1 / distance))
            np.add.at(occurrences, cells, np.float32(1))
        cells = np.flatnonzero(occurrences)
        pairs, chosen = np.stack(np.divmod(cells, count + 1)), columns < count
        cells, pairs = cells[pairs.max(axis=0) < count], pairs[:, pairs.max(axis=0) < count]
        events = np.bincount(columns[chosen], minlength=count) + 0.5
        chosen &= np.isfinite(log.until)
        return cls(
            pairs.astype(np.int16),
            closeness[cells],
            occurrences[cells],
            log.clock[chosen],
            columns[chosen].astype(np.int16),
            events / events.sum(),
        )

    def pair_tables(self, without: "ChoiceCounts | None" = None) -> np.ndarray:
        """[PAIR_TABLES, columns + 1, columns] after each marker, the share of each other among
        those that followed closely, and among those that came near it in either order.

        `without` has the counts of a part of the log, which are left out.
        """
        tables = self._dense() if without is None else (self._dense() - without._dense()).clip(0)
        tables[1, :-1] += tables[1, :-1].T.copy()
        tables /= tables.sum(axis=-1, keepdims=True) + _ROW_PRIOR
        return tables

    def activity(self, log: EventLog, columns_of: np.ndarray, clock: np.ndarray) -> Activity:
        """The activity before the times of `clock`, by the events counted here and those of `log`.

        Only strictly earlier events count. Those with the same time and marker count once, since
        the two logs may overlap, and a file may hold several beginnings of one sequence.
        """
        count = len(self.popularity)
        if not len(self.clock):
            return Activity(np.zeros(1), np.zeros((1, ACTIVITY_SPANS, count), np.float32))
        moments = np.unique(clock)
        moments = moments[:: math.ceil(len(moments) * count / _MOST_CELLS)]
        times = np.concatenate([self.clock, log.clock])
        columns = np.concatenate([self.columns, columns_of[log.markers]])
        order = np.lexsort((times, columns))
        times, columns = times[order], columns[order]
        rounding = 4 * np.spacing(np.abs(times).max())
        is_new = np.r_[True, (np.diff(times) > rounding) | (np.diff(columns) > 0)]
        rows = np.searchsorted(moments, times + rounding, "right")  # the first moment after each
        kept = is_new & (columns < count) & (rows < len(moments))
        times, cells = times[kept], rows[kept] * count + columns[kept]

        sizes, spans = self._spans()
        ages = moments[rows[kept]] - times
        recent = np.empty((len(moments), ACTIVITY_SPANS, count), np.float32)
        for at, span in enumerate(spans):
            arrivals = np.bincount(cells, np.exp(-ages / span), len(moments) * count)
            recent[:, at] = arrivals.reshape(-1, count)
        _carry_forward(recent, np.exp(-np.diff(moments)[:, None] / spans))
        prior = (_ACTIVITY_PRIOR * sizes[:, None]).astype(np.float32)
        totals = recent.sum(axis=-1, keepdims=True) + prior
        recent /= self.popularity.astype(np.float32)
        return Activity(moments, np.log((recent + prior) / totals))

    def _spans(self) -> tuple[np.ndarray, np.ndarray]:
        """[ACTIVITY_SPANS] over how many events activity fades, and the time that they take."""
        longest = max(_LONGEST_SPAN * len(self.clock), _SHORTEST_SPAN)
        sizes = np.geomspace(_SHORTEST_SPAN, longest, ACTIVITY_SPANS)
        early, late = np.quantile(self.clock, [0.1, 0.9])
        return sizes, sizes * ((late - early) or 1.0) / (0.8 * len(self.clock))

    def _dense(self) -> np.ndarray:
        shape = len(self.popularity) + 1, len(self.popularity)
        counts = self.closeness, self.occurrences
        return np.stack([coo_array((it, tuple(self.pairs)), shape).toarray() for it in counts])


@compiled()
def _carry_forward(recent: np.ndarray, fadings: np.ndarray) -> None:
    """Add to each moment's counts what is left of those of the moment before."""
    for moment in range(len(fadings)):
        for span in range(recent.shape[1]):
            for column in range(recent.shape[2]):
                left = fadings[moment, span] * recent[moment, span, column]
                recent[moment + 1, span, column] += left * (left > 1e-9)
