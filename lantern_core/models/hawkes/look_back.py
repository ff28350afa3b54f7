"""Which earlier events may explain an event. The log decides, before anything is fitted.

As a rule they are the latest few hundred of its sequence. Two kinds of log need something else:

- Where some markers chatter, they would push all others out of sight. Markers are then sorted into
  lanes by their frequency, and each lane has its own share of the look-back.
- In a process, each step ends the wait that the last one began. Only the latest event counts, and
  a marker that comes at any time between the steps, such as a comment, has a lane of its own.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lantern_core.data.log import EventLog

_CHATTER = 0.8  # of the events, held by markers that are each far more frequent than the others
_FAR_MORE = 10.0  # times the mean count of the others
_MOST_LANES = 3
_SAMPLED_EVENTS = 20_000  # on which a log is tested for steps
_EVENTS_FOR_A_STEP = 20  # of each marker, on average
_LEAST_DETERMINED = 0.5  # of the entropy of the next marker, that the latest one must explain
_MOST_FROM_EARLIER = 0.04  # of that, which the marker before it may add
_MOST_ASIDES = 3
_LEAST_ASIDE_GAIN = 0.05  # in log-likelihood, for each of its events
_TIME_BINS = 64
_SAME_FIT = 0.05  # in log-likelihood, for each event


class LookBack(NamedTuple):
    """An event's causes are looked for among the latest `depth` events of each lane."""

    depth: int
    lanes: np.ndarray  # [markers] from 0, which has the rarest markers, or the steps of a process
    stepwise: bool = False

    @classmethod
    def plain(cls, log: EventLog, depth: int) -> "LookBack":
        """One lane for all markers."""
        return cls(depth, np.zeros(log.marker_count, np.int64))

    @classmethod
    def of(cls, log: EventLog, events: int) -> "LookBack":
        """The look-back that suits the log, over so many `events` at most."""
        if not log.is_stream:
            lanes = _lanes_of_process(log)
            return cls.plain(log, events) if lanes is None else cls(1, lanes, stepwise=True)
        if np.median(log.positions) < events:
            return cls.plain(log, events)
        lanes = _lanes_by_frequency(log.counts)
        return cls(max(events // (int(lanes.max()) + 1), 1), lanes)

    @property
    def lane_count(self) -> int:
        return int(self.lanes.max()) + 1


def _lanes_by_frequency(counts: np.ndarray) -> np.ndarray:
    """Split off the markers that chatter, and then those that chatter among the rest."""
    lanes = np.zeros(len(counts), np.int64)
    rest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    for _ in range(_MOST_LANES - 1):
        left = counts[rest].sum() - np.cumsum(counts[rest])[:-1]  # after each cut
        mean_left = left / np.arange(len(left), 0, -1)
        contrast = counts[rest[:-1]] / mean_left * (left <= (1 - _CHATTER) * counts[rest].sum())
        contrast[-1:] = 0  # one marker alone has no edge to find
        cuts = np.flatnonzero(contrast >= max(_FAR_MORE, contrast.max(initial=0) / 2))
        if not len(cuts):
            break
        lanes[lanes > 0] += 1
        lanes[rest[: cuts[0] + 1]] = 1
        rest = rest[cuts[0] + 1 :]
    return lanes


def _lanes_of_process(log: EventLog) -> np.ndarray | None:
    """[markers] if the log is a process: 0 for a step, and a lane for each marker that is not.

    It is one if the latest marker mostly determines the next, the marker before it adds little,
    and the time since the latest event says as much of the next one's time as the case's age.
    """
    if len(log.followed) < _EVENTS_FOR_A_STEP * np.count_nonzero(log.counts):
        return None
    log = log.take(np.arange(0, len(log), 1 + len(log.times) // _SAMPLED_EVENTS))
    lanes, asides = np.zeros(log.marker_count, np.int64), _asides(log)
    lanes[asides] = 1 + np.arange(len(asides))
    is_step = lanes[log.markers] == 0
    steps = log.keep(is_step & is_step[log.offsets[log.sequences]])
    if np.count_nonzero(steps.gaps) < _EVENTS_FOR_A_STEP:
        return None
    return lanes if _is_chain(steps) and _waits_beat_ages(steps) else None


def _asides(log: EventLog) -> np.ndarray:
    """Markers that come between many kinds of steps, and leave the case where it was: the marker
    before one says more of the next step than it does itself."""
    count, markers, steps = log.marker_count, log.markers, log.followed
    chain = csr_array((np.ones(len(steps)), (markers[steps], markers[steps + 1])), (count, count))
    middle = steps[log.positions[steps] > 0]
    middle = middle[
        (markers[middle - 1] != markers[middle]) & (markers[middle + 1] != markers[middle])
    ]
    if not len(middle):
        return middle
    before, own, after = markers[middle - 1], markers[middle], markers[middle + 1]
    totals = chain.sum(axis=1) + 1
    by_before, by_own = (
        (chain[latest, after] + 1 / count) / (totals[latest] - chain[latest, own])
        for latest in (before, own)
    )
    gains = np.bincount(own, np.log(by_before / by_own) - _LEAST_ASIDE_GAIN, count)
    gains[(np.bincount(chain.indices, minlength=count) < 3) | (log.recurrence < 0.5)] = 0
    best = np.argsort(-gains, kind="stable")[:_MOST_ASIDES]
    return best[gains[best] > 5]


def _is_chain(log: EventLog) -> bool:
    """Whether the markers, and the ends of the sequences, are close to a Markov chain."""
    none = log.marker_count
    is_last = log.positions == log.sizes[log.sequences] - 1
    following = np.where(is_last, none, np.roll(log.markers, -1))
    before = np.where(log.positions == 0, none, np.roll(log.markers, 1))
    alone = _left_out_chances(np.zeros_like(following), following, 1 / (none + 1))
    by_latest = _left_out_chances(log.markers, following, alone)
    by_two = _left_out_chances(log.markers * (none + 1) + before, following, by_latest)
    entropy, explained = -np.log(alone).sum(), np.log(by_latest / alone).sum()
    added = np.log(by_two / by_latest).sum()
    return explained > _LEAST_DETERMINED * entropy and added < _MOST_FROM_EARLIER * explained


def _waits_beat_ages(log: EventLog) -> bool:
    later = np.flatnonzero(log.gaps > 0)
    steps = log.markers[later - 1] * log.marker_count + log.markers[later]
    waits, ages = np.log(log.gaps[later]), np.log(log.times[later])
    width = max(ages.max() - waits.min(), 1.0) / _TIME_BINS
    by_wait, by_age = (
        np.log(_left_out_chances(steps, (it - waits.min()) // width, 1 / _TIME_BINS)) - it
        for it in (waits, ages)
    )
    # Where each wait dwarfs those before it, the two are the same thing, and the steps get it.
    # So ages must be better by more than noise.
    gains = by_wait - by_age
    return bool(gains.mean() + 2.5 * gains.std() / np.sqrt(len(gains)) > -_SAME_FIT)


def _left_out_chances(
    contexts: np.ndarray, outcomes: np.ndarray, prior: np.ndarray | float
) -> np.ndarray:
    """Each outcome's share among the other cases of its context, and one case of the `prior`."""
    contexts, _ = pd.factorize(contexts)
    cells, _ = pd.factorize(contexts * (outcomes.max(initial=0) + 1) + outcomes)
    return (np.bincount(cells)[cells] - 1 + prior) / np.bincount(contexts)[contexts]
