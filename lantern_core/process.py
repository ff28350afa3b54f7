"""What the two kinds of fitted model, rates and generators, have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lantern_core.forecast import Forecast
from lantern_core.log import EventLog, offsets_of, ranges

NO_PARENT = -1


@dataclass(frozen=True)
class Cascades:
    """Sequences in which each event's cause is known."""

    log: EventLog
    parents: np.ndarray  # [events] the parent's position in the sequence, or NO_PARENT

    @classmethod
    def join(cls, starts: EventLog, copies: int, new: tuple[np.ndarray, ...]) -> "Cascades":
        """Put new events (cascade, time, marker, parent), each cascade's in time order, after
        `copies` copies of each of the given starts."""
        given = starts.take(np.repeat(np.arange(len(starts)), copies))
        cascade, *columns = new
        added = np.bincount(cascade, minlength=len(given))
        offsets = offsets_of(given.sizes + added)
        order = np.argsort(cascade, kind="stable")
        old_at, new_at = ranges(offsets[:-1], given.sizes), ranges(offsets[1:] - added, added)
        joined = []
        olds = (given.times, given.markers, np.full(len(old_at), NO_PARENT))
        for old, column in zip(olds, columns, strict=True):
            joined.append(np.empty(offsets[-1], old.dtype))
            joined[-1][old_at], joined[-1][new_at] = old, column[order]
        times, markers, parents = joined
        return cls(EventLog(offsets, times, markers, starts.marker_count), parents)

    @property
    def parent_events(self) -> np.ndarray:
        """Each event's parent as a place in the log. An event with none stands for itself."""
        own = np.where(self.parents == NO_PARENT, self.log.positions, self.parents)
        return self.log.offsets[self.log.sequences] + own

    def reach(self, removed: np.ndarray) -> np.ndarray:
        """How many other markers descend from each cascade's source, by paths that avoid the
        `removed` markers."""
        log, ancestor = self.log, self.parent_events
        blocked = np.isin(log.markers, removed)
        for _ in range(int(log.sizes.max()).bit_length()):  # each round doubles the path covered
            blocked |= blocked[ancestor]
            ancestor = ancestor[ancestor]
        reached = log.keep((log.positions == 0) | (~blocked & (log.positions[ancestor] == 0)))
        return np.bincount(reached.sequences[reached.is_new()]) - 1


class Forecaster(Protocol):
    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        """What follows each of these events, from its sequence up to it alone; in pieces."""


class Process(Forecaster, Protocol):
    def sample(self, starts: EventLog, copies: int, rng: np.random.Generator) -> Cascades:
        """Continue each of these sequences, all of one length, `copies` times to its end."""


def lone_sources(markers: np.ndarray, marker_count: int) -> EventLog:
    """Sequences of one event each, at time zero."""
    return EventLog(np.arange(len(markers) + 1), np.zeros(len(markers)), markers, marker_count)
