"""A fitted Hawkes process in continuous time: it predicts, generates and explains."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from eventlens_base.arrays import Arrays, nest, unnest, with_scalars
from eventlens_base.ragged import offsets_of, ranges
from lantern_core.data.cascades import NO_PARENT, Cascades
from lantern_core.data.log import EventLog
from lantern_core.data.recurrence import held_back
from lantern_core.models.forecast import Forecast
from lantern_core.models.hawkes import hazards
from lantern_core.models.hawkes.attribution import Rates, likeliest_parents, parent_rates
from lantern_core.models.hawkes.network import HawkesFit
from lantern_core.models.hawkes.rhythm import FLAT, Rhythm
from lantern_core.models.hawkes.spontaneous import Spontaneous
from lantern_core.models.rows import find_edges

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
    spontaneous: Spontaneous | None = None  # if the background is more than one constant
    longest_gap: float = np.inf  # of the log. A forecast takes the next event to come within it

    @classmethod
    def of(cls, fit: HawkesFit, log: EventLog) -> "HawkesProcess":
        source, target = fit.source[fit.live], fit.target[fit.live]
        order = np.argsort(source, kind="stable")
        within, *across = fit.curves[:, order]
        return cls(
            offsets_of(np.bincount(source, minlength=log.marker_count + 1)),
            target[order],
            within,
            fit.bounds,
            log.popularity,
            np.quantile(log.durations, np.linspace(0, 1, _DURATIONS_KEPT), method="nearest"),
            float(fit.background),
            int(log.sizes.max()),
            fit.look_back,
            log.recurrence,
            across[0] if across else None,
            fit.spontaneous,
            float(log.gaps.max() or fit.bounds[-1]),
        )

    def to_arrays(self) -> Arrays:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if spontaneous := values.pop("spontaneous"):
            values |= nest("spontaneous", vars(spontaneous))
        return {name: np.asarray(value) for name, value in values.items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "HawkesProcess":
        values = with_scalars({name: it for name, it in arrays.items() if "." not in name})
        if "repeats" in values:  # format 1 had one switch for all markers
            values["recurrence"] = np.full(len(values["popularity"]), float(values.pop("repeats")))
        if spontaneous := unnest("spontaneous", arrays):
            values["spontaneous"] = Spontaneous(**with_scalars(spontaneous))
        return cls(**values)

    @cached_property
    def sources(self) -> np.ndarray:
        """[edges]"""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @property
    def rhythm(self) -> Rhythm:
        return self.spontaneous.rhythm if self.spontaneous else FLAT

    def find(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The edge of each pair of markers, or -1 where it has no curve."""
        return find_edges(self.offsets, self.targets, source, target)

    @property
    def _network(self) -> tuple:
        return self.offsets, self.targets, self.hazard, self.bounds

    @property
    def _activity(self) -> np.ndarray:
        return self.spontaneous.activity if self.spontaneous else np.zeros(2 * len(self.bounds))

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        cells = np.unique(np.minimum(self.bounds, self.longest_gap))
        for at in range(0, len(events), _FORECASTS_AT_ONCE):
            piece = events[at : at + _FORECASTS_AT_ONCE]
            oldest = np.maximum(log.offsets[log.sequences[piece]], piece + 1 - self.look_back)
            parents = log.markers[ranges(oldest, piece + 1 - oldest)]
            room = (self.offsets[parents + 1] - self.offsets[parents]).sum()
            room = min(room, len(piece) * log.marker_count)
            weights, targets = np.zeros(room), np.zeros(room, np.int64)
            offsets = np.zeros(len(piece) + 1, np.int64)
            background, gaps = np.zeros((2, 2, len(piece)))
            steady = np.full((len(piece), len(cells) - 1), self.background)
            own = csr_array((len(piece), log.marker_count))
            if self.spontaneous:
                steady, own = self.spontaneous.ahead(log, oldest, piece, cells)
            hazards.next_event(
                self._network,
                (cells, steady, self._activity, self.recurrence),
                (log.times, log.markers, piece, oldest, *held_back(log, self.recurrence, piece)),
                (weights, targets, offsets, background, gaps),
            )
            matrix = csr_array((weights, targets, offsets), own.shape)
            if own.nnz:
                matrix = csr_array(matrix + own * background[0, :, None])
            rest = background[0] * (1 - own.sum(axis=1)) + background[1]
            yield Forecast(piece, matrix, rest, gaps)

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

    def rates(self, log: EventLog, through: np.ndarray) -> Rates:
        """What each earlier event adds to each event's rate, by the edges of the mask `through`."""
        levels = np.append(self.popularity, 0.0)[log.markers]
        steady = self.spontaneous.steady(log) if self.spontaneous else self.background * levels
        crossing = self.hazard[:0] if self.crossing is None else self.crossing
        network = self.offsets, self.targets, self.hazard, crossing, self.bounds
        return parent_rates(log, self.look_back, network, through, (steady, levels, self._activity))

    def causes(self, log: EventLog) -> tuple[Cascades, np.ndarray]:
        """Each event's likeliest cause, an earlier event or none, and that cause's probability."""
        parents, chances = likeliest_parents(log, self.rates(log, np.ones(len(self.targets), bool)))
        positions = np.where(parents < 0, NO_PARENT, log.positions[parents])
        return Cascades(log, positions), chances
