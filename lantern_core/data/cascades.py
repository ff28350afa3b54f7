"""Sequences as trees: what a process generates, and what it makes of a real log."""

from dataclasses import dataclass

import numpy as np

from eventlens_base.ragged import offsets_of
from lantern_core.data.log import EventLog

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
        old = given.sequences, given.times, given.markers, np.full(len(given.times), NO_PARENT)
        cascade, *columns = map(np.concatenate, zip(old, new, strict=True))
        order, offsets = np.argsort(cascade, kind="stable"), offsets_of(np.bincount(cascade))
        times, markers, parents = (column[order] for column in columns)
        return cls(EventLog.from_zero(offsets, times, markers, starts.marker_count), parents)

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
        return np.bincount(reached.sequences[reached.firsts]) - 1


def lone_sources(markers: np.ndarray, marker_count: int) -> EventLog:
    """Sequences of one event each, at time zero."""
    count = len(markers)
    return EventLog.from_zero(np.arange(count + 1), np.zeros(count), markers, marker_count)
