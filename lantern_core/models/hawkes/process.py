"""A fitted Hawkes process in continuous time: it predicts, generates and explains."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from eventlens_base.arrays import Arrays, with_scalars
from eventlens_base.ragged import offsets_of
from lantern_core.data.cascades import NO_PARENT, Cascades
from lantern_core.data.log import EventLog
from lantern_core.data.recurrence import held_back
from lantern_core.models.forecast import Forecast
from lantern_core.models.hawkes import hazards
from lantern_core.models.hawkes.em import DEAD, HawkesFit

_FORECASTS_AT_ONCE = 512
_DURATIONS_KEPT = 1000


@dataclass(frozen=True)
class HawkesProcess:
    offsets: np.ndarray  # [markers + 2] where each source's edges start
    targets: np.ndarray  # [edges] ascending within a source
    hazard: np.ndarray  # [edges, bins] the target's rate, by the time since the source
    bounds: np.ndarray  # [bins + 1]
    popularity: np.ndarray  # [markers]
    durations: np.ndarray  # ascending quantiles of how long the log's sequences last
    background: float
    longest: int  # the size of the log's longest sequence
    look_back: int
    recurrence: np.ndarray  # [markers] the factor on a marker's rate once its sequence has had it
    crossing: np.ndarray | None = None  # like `hazard`, for a source in a neighbouring sequence

    @classmethod
    def of(cls, table: HawkesFit, log: EventLog, look_back: int) -> "HawkesProcess":
        pairs = table.pairs
        live = np.flatnonzero(table.support > DEAD)
        live = live[
            np.argsort(pairs.source[live] * np.int64(log.marker_count) + pairs.target[live])
        ]
        return cls(
            offsets_of(np.bincount(pairs.source[live], minlength=log.marker_count + 1)),
            pairs.target[live],
            (table.weights[live] @ table.shapes).astype(np.float32),
            pairs.bounds,
            log.popularity,
            np.quantile(log.durations, np.linspace(0, 1, _DURATIONS_KEPT), method="nearest"),
            float(table.background),
            int(log.sizes.max()),
            look_back,
            log.recurrence,
        )

    def to_arrays(self) -> Arrays:
        return {name: np.asarray(value) for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "HawkesProcess":
        fields = with_scalars(arrays)
        if "repeats" in fields:  # format 1 had one switch for all markers
            fields["recurrence"] = np.full(len(fields["popularity"]), float(fields.pop("repeats")))
        return cls(**fields)

    @property
    def _network(self) -> tuple:
        return self.offsets, self.targets, self.hazard, self.bounds

    def waits(self, log: EventLog, events: np.ndarray, markers: np.ndarray) -> np.ndarray:
        """[events, n] the mean time from each event to each of its `markers`, if that is next."""
        sums, at = np.zeros((2, *markers.shape)), 0
        for pieces in zip(*(self.forecast(log, events, it) for it in (True, False)), strict=True):
            rows = np.arange(len(pieces[0].events))[:, None]
            wanted = markers[at : at + len(rows)]
            for total, piece in zip(sums[:, at : at + len(rows)], pieces, strict=True):
                total += piece.weights[rows, wanted].toarray()
                total += piece.background[rows] * self.popularity[wanted]
            at += len(rows)
        return sums[0] / np.maximum(sums[1], np.finfo(float).tiny)

    def forecast(
        self, log: EventLog, events: np.ndarray, timed: bool = False
    ) -> Iterator[Forecast]:
        row_ends = offsets_of(np.diff(self.offsets)[log.markers])
        for at in range(0, len(events), _FORECASTS_AT_ONCE):
            piece = events[at : at + _FORECASTS_AT_ONCE]
            oldest = np.maximum(log.offsets[log.sequences[piece]], piece + 1 - self.look_back)
            room = np.minimum(row_ends[piece + 1] - row_ends[oldest], log.marker_count).sum()
            weights, targets = np.zeros(room), np.zeros(room, np.int64)
            offsets = np.zeros(len(piece) + 1, np.int64)
            background, gaps = np.zeros(len(piece)), np.zeros((2, len(piece)))
            hazards.next_event(
                self._network,
                (np.full(len(piece), self.background), self.recurrence, timed),
                (log.times, log.markers, piece, oldest, *held_back(log, self.recurrence, piece)),
                (weights, targets, offsets, background, gaps),
            )
            matrix = csr_array((weights, targets, offsets), (len(piece), log.marker_count))
            yield Forecast(piece, matrix, background, gaps)

    def sample(self, starts: EventLog, copies: int, rng: np.random.Generator) -> Cascades:
        """Rates never end a cascade, so each runs for as long as some sequence of the log did."""
        elapsed = np.repeat(starts.durations, copies)
        shortest = np.minimum(np.searchsorted(self.durations, elapsed), len(self.durations) - 1)
        horizons = self.durations[rng.integers(shortest, len(self.durations))]
        new = hazards.simulate(
            self._network,
            (self.background, np.cumsum(self.popularity), self.recurrence, self.longest - 1),
            (starts.offsets, starts.times, starts.markers, copies),
            horizons,
            rng,
        )
        cascade, marker, parent = new[:, 1:].T.astype(np.int64)
        return Cascades.join(starts, copies, (cascade, new[:, 0], marker, parent))

    def causes(self, log: EventLog) -> tuple[Cascades, np.ndarray]:
        """Each event's likeliest cause, an earlier event or none, and that cause's probability."""
        parents, shares = np.full(len(log.times), NO_PARENT), np.ones(len(log.times))
        starts = log.offsets[log.sequences]
        hazards.likeliest_parents(
            self._network,
            self.background * np.append(self.popularity, 0.0)[log.markers],
            (log.times, log.markers, np.maximum(starts, log.moments - self.look_back), log.moments),
            (parents, shares),
        )
        return Cascades(log, np.where(parents == NO_PARENT, NO_PARENT, parents - starts)), shares
