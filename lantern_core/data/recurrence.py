"""How readily each marker comes again in a sequence that has had it."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from lantern_core.data.log import EventLog

_FOLLOWED_FOR = 32  # events after a marker's first
_PRIOR = 2.0  # the weight of the whole log's ratio, in expected returns
_FULL = 0.5  # the chain is a rough guide, so this much of what it expects counts as all


def with_recurrence(log: EventLog, repeats: bool | None) -> EventLog:
    """The log with its `recurrence`: learned, or as the user says. `False` drops the repeats."""
    if repeats is False:
        return replace(log.keep(log.firsts), recurrence=np.zeros(log.marker_count))
    if repeats or log.is_stream:
        return replace(log, recurrence=np.ones(log.marker_count))
    if log.firsts.all():
        return replace(log, recurrence=np.zeros(log.marker_count))
    returned, expected = _returns(log)
    say = _PRIOR / np.maximum(expected, _PRIOR)  # so that no single marker decides for the others
    overall = say @ returned / (say @ expected)
    ratio = (returned + _PRIOR * overall) / (expected + _PRIOR)
    return replace(log, recurrence=np.minimum(ratio / _FULL, 1.0))


def _returns(log: EventLog) -> tuple[np.ndarray, np.ndarray]:
    """For each marker, in how many sequences it came a second time, and in how many a Markov
    chain expects it to. A sequence counts once, so that no single one decides."""
    count, steps = log.marker_count, log.followed
    chain = csr_array(
        (np.ones(len(steps)), (log.markers[steps], log.markers[steps + 1])), (count,) * 2
    )
    totals, popularity = chain.sum(axis=1) + 1, log.popularity
    has_next = np.append(log.positions[1:] > 0, False)
    returned, expected = np.zeros((2, count))
    at = np.flatnonzero(log.firsts & has_next)
    awaited = log.markers[at]
    for _ in range(_FOLLOWED_FOR):
        if not len(at):
            break
        latest, came = log.markers[at], log.markers[at + 1] == awaited
        chances = (chain[latest, awaited] + popularity[awaited]) / totals[latest]
        expected += np.bincount(awaited, chances, count)
        returned += np.bincount(awaited, came, count)
        waiting = ~came & has_next[at + 1]
        at, awaited = at[waiting] + 1, awaited[waiting]
    return returned, expected


def held_back(log: EventLog, recurrence: np.ndarray, events: np.ndarray) -> tuple[np.ndarray, ...]:
    """(firsts, starts, stops): by an event, its sequence has had the markers of the events
    `firsts[start:stop]`. Nothing is listed if no marker is ever held back."""
    firsts = events[:0] if recurrence.min() == 1 else log.first_events
    starts = log.offsets[log.sequences[events]]
    return firsts, np.searchsorted(firsts, starts), np.searchsorted(firsts, events + 1)
