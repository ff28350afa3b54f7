"""Event sequences as flat arrays: the form in which every model reads them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from eventlens_base.ragged import offsets_of, ranges


@dataclass(frozen=True)
class EventLog:
    """Sequences laid end to end, each in time order. None is empty."""

    offsets: np.ndarray  # [sequences + 1] int64
    times: np.ndarray  # [events] float64, since the sequence's first event, in the user's unit
    markers: np.ndarray  # [events] int64; `marker_count` stands for any marker unknown to a model
    marker_count: int
    origins: np.ndarray  # [sequences] the absolute time of each one's first event
    ends: np.ndarray  # [sequences] for how long each was observed from then
    dated: bool = False  # if so, absolute times are seconds since 1970
    is_stream: bool = False  # the sequences are excerpts of histories with no start and no end
    neighbours: csr_array | None = None  # [sequences, sequences] bool and symmetric: the topology
    # [markers] from 0 to 1: the factor on a marker's rate once it has occurred in its sequence.
    # `with_recurrence` sets it; until then it is empty.
    recurrence: np.ndarray = field(default_factory=lambda: np.ones(0))

    @classmethod
    def from_zero(
        cls, offsets: np.ndarray, times: np.ndarray, markers: np.ndarray, marker_count: int
    ) -> "EventLog":
        """Sequences that all start at zero, and are observed until their last event."""
        ends = times[offsets[1:] - 1]
        return cls(offsets, times, markers, marker_count, np.zeros(len(ends)), ends)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def sequences(self) -> np.ndarray:
        """The sequence of each event."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def positions(self) -> np.ndarray:
        """How many events of its sequence precede each event."""
        return np.arange(len(self.times)) - self.offsets[self.sequences]

    @cached_property
    def gaps(self) -> np.ndarray:
        """The time since the previous event; zero for a sequence's first."""
        return np.where(self.positions > 0, np.diff(self.times, prepend=0.0), 0.0)

    @cached_property
    def moments(self) -> np.ndarray:
        """For each event, the first event of its sequence that has the same time."""
        opens_moment = (self.positions == 0) | (self.gaps > 0)
        return np.maximum.accumulate(np.where(opens_moment, np.arange(len(self.times)), 0))

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of events of each marker."""
        return np.bincount(self.markers, minlength=self.marker_count)

    @cached_property
    def firsts(self) -> np.ndarray:
        """Whether each event is the first with its marker in its sequence."""
        keys = self.sequences * (self.marker_count + 1) + self.markers
        return ~pd.Series(keys).duplicated().to_numpy()

    @cached_property
    def first_events(self) -> np.ndarray:
        return np.flatnonzero(self.firsts)

    @property
    def repeats(self) -> bool:
        """Whether markers mostly do recur in a sequence."""
        return bool(np.average(self.recurrence, weights=self.counts) > 0.5)

    @property
    def clock(self) -> np.ndarray:
        """The absolute time of each event."""
        return self.origins[self.sequences] + self.times

    @property
    def durations(self) -> np.ndarray:
        return self.times[self.offsets[1:] - 1]

    @property
    def followed(self) -> np.ndarray:
        """The events that have a next event."""
        return np.flatnonzero(self.positions > 0) - 1

    @property
    def typical_gap(self) -> float:
        """The median positive gap, which serves the models as their unit of time."""
        positive = self.gaps[self.gaps > 0]
        return float(np.median(positive)) if len(positive) else 1.0

    @property
    def popularity(self) -> np.ndarray:
        """Each marker's share of the events that follow another, smoothed so that none is zero."""
        counts = np.bincount(self.markers[self.positions > 0], minlength=self.marker_count) + 0.5
        return counts / counts.sum()

    def take(self, sequences: np.ndarray) -> "EventLog":
        sizes = self.sizes[sequences]
        return self._select(sequences, sizes, ranges(self.offsets[sequences], sizes))

    def keep(self, events: np.ndarray) -> "EventLog":
        """The events of this mask. A sequence must keep its first event, or lose them all."""
        sizes = np.diff(offsets_of(events)[self.offsets])
        return self._select(np.flatnonzero(sizes), sizes[sizes > 0], events)

    def before(self, moment: float) -> "EventLog":
        """The log as it stood at this absolute time."""
        log = self.keep(self.clock < moment)
        return replace(log, ends=np.clip(moment - log.origins, log.durations, log.ends))

    def since(self, moment: float) -> "EventLog":
        """The events from this absolute time on. Each sequence starts anew at its first one."""
        log = self.keep(self.clock >= moment)
        lost = log.times[log.offsets[:-1]]
        times = log.times - lost[log.sequences]
        return replace(log, times=times, origins=log.origins + lost, ends=log.ends - lost)

    def latest(self, events: int) -> "EventLog":
        """About the last so many events by the clock."""
        if len(self.times) <= events:
            return self
        return self.since(np.partition(self.clock, -events)[-events])

    def _select(self, sequences: np.ndarray, sizes: np.ndarray, events: np.ndarray) -> "EventLog":
        links = self.neighbours
        return replace(
            self,
            offsets=offsets_of(sizes),
            times=self.times[events],
            markers=self.markers[events],
            origins=self.origins[sequences],
            ends=self.ends[sequences],
            neighbours=None if links is None else links[sequences][:, sequences].sorted_indices(),
        )
