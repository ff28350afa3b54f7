"""What a silence says: whether a sequence is over and, if it is not, how long it has still to wait.

All of it is counted in a log, by the sequence's last marker and the marker that may come next.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lantern_core.data.log import EventLog

_MOST_GAPS = 200_000  # that are kept
_LEAST_SEEN = 0.1  # so that no one gap stands for more than ten
_ROUNDS = 30  # of EM
_WELL_KNOWN = 20  # gaps after a marker
_SEVERAL_ENDS = 5


class Remainder(NamedTuple):
    """What is left of the gaps of some kind, once a silence has lasted for some time."""

    share: np.ndarray  # of the gaps that are longer than the silence
    excess: np.ndarray  # the mean over all gaps of by how much, which is zero for the shorter ones


class _GroupedGaps:
    """Ascending `gaps`, each in one of the `groups`, arranged to count those above any length."""

    def __init__(self, gaps: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> None:
        self._gaps, self._stride = gaps, len(gaps) + 1
        order = np.argsort(groups, kind="stable")
        self._keys = groups[order] * self._stride + order
        self._counts = np.append(0.0, np.cumsum(weights[order]))
        self._totals = np.append(0.0, np.cumsum((weights * gaps)[order]))

    def remainder(self, groups: np.ndarray, silences: np.ndarray, prior: Remainder) -> Remainder:
        """That of each of these `groups` after its silence. The `prior` counts as one more gap."""
        # A silence of no length rules nothing out, not even a gap of zero.
        passed = np.where(silences > 0, np.searchsorted(self._gaps, silences, "right"), 0)
        start, longer, stop = (
            np.searchsorted(self._keys, groups * self._stride + rank)
            for rank in (0, passed, self._stride)
        )
        count = self._counts[stop] - self._counts[longer]
        size = self._counts[stop] - self._counts[start] + 1
        excess = np.maximum(self._totals[stop] - self._totals[longer] - count * silences, 0.0)
        return Remainder((count + prior.share) / size, (excess + prior.excess) / size)


@dataclass(frozen=True)
class Silence:
    """A log's gaps with the markers on both sides, and how often each marker ends a sequence."""

    gaps: np.ndarray  # ascending
    weights: np.ndarray  # [gaps] for how many each stands: the log's end cuts off the long ones
    before: np.ndarray  # [gaps] the marker before each
    after: np.ndarray  # [gaps] and the one after it
    end_chances: np.ndarray  # [markers + 1] that nothing follows, before any silence is known

    @classmethod
    def of(cls, log: EventLog) -> "Silence":
        """Count them in a `log`. A sequence counts as ended only as far as its silence at the end
        of the log says so."""
        steps = log.followed[:: max(math.ceil(len(log.followed) / _MOST_GAPS), 1)]
        steps = steps[np.argsort(log.gaps[steps + 1], kind="stable")]
        chances = np.zeros(log.marker_count + 1)
        gaps, before, after = log.gaps[steps + 1], log.markers[steps], log.markers[steps + 1]
        silence = cls(gaps, 1 / _chance_seen(log, before, gaps), before, after, chances)
        if not log.is_stream:
            chances[:] = silence.end_chances_by(log, log.markers, len(chances))
        return silence

    def end_chances_by(self, log: EventLog, groups: np.ndarray, count: int) -> np.ndarray:
        """[count] the chance that nothing follows an event of each of the `groups` [events] of a
        `log`, smoothed with one event of any group. Which sequences are over takes EM to tell."""
        last, events = log.offsets[1:] - 1, np.bincount(groups, minlength=count)
        lasting, over = self.lasting(log.markers[last], log.silences), np.ones(len(log))
        for _ in range(_ROUNDS):
            ended = np.bincount(groups[last], over, count)
            chances = (ended + over.sum() / len(groups)) / (events + 1)
            over = after_silence(chances[groups[last]], lasting)
        return chances

    def lasting(self, last: np.ndarray, silences: np.ndarray) -> np.ndarray:
        """The chance that a gap after each `last` marker outlasts its silence."""
        known = np.isfinite(silences)
        silences = np.where(known, silences, 0.0)
        share = self._by_last.remainder(last, silences, self._overall(silences)).share
        return np.maximum(share, self.record(last, silences)) * known

    def record(self, last: np.ndarray, silences: np.ndarray) -> np.ndarray:
        """The least chance that a gap after each `last` marker outlasts its silence.

        After n gaps, the next is the longest once in n + 1 times. So a sequence that is overdue at
        a step where none ever ended stays open, until it is silent for far longer still.
        """
        counts, longest = self._counts[last], self._longest[last]
        tail = longest / np.maximum(np.maximum(silences, longest), 1e-300)
        return np.where(counts >= _WELL_KNOWN, tail / (counts + 1), 0.0)

    def never_ends(self, last: np.ndarray) -> np.ndarray:
        """Whether each `last` marker has ended no sequence, where any other would have several."""
        counts, usual = self._counts[last], self.end_chances[-1]
        return (counts * usual >= _SEVERAL_ENDS) & (counts * self.end_chances[last] < 1)

    def between(self, last: np.ndarray, following: np.ndarray, silences: np.ndarray) -> Remainder:
        """What the `silences` leave of the gaps between each `last` marker and each `following`
        one. Each figure is smoothed with one gap of the next coarser kind."""
        by_next = self._by_next.remainder(following, silences, self._overall(silences))
        return self._by_pair.remainder(last * len(self.end_chances) + following, silences, by_next)

    def _overall(self, silences: np.ndarray) -> Remainder:
        """Its prior has a long tail, so that no silence is impossible: a wait that has outlasted
        all gaps is expected to last about as long again."""
        scale = self.gaps.mean() if self.gaps.any() else 1.0
        share = (1 + silences / scale) ** -2.0
        prior = Remainder(share, share * (scale + silences))
        return self._all.remainder(np.zeros(silences.shape, np.int64), silences, prior)

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.before, minlength=len(self.end_chances))

    @cached_property
    def _longest(self) -> np.ndarray:
        longest = np.zeros(len(self.end_chances))
        np.maximum.at(longest, self.before, self.gaps)
        return longest

    @cached_property
    def _all(self) -> _GroupedGaps:
        return _GroupedGaps(self.gaps, self.weights, np.zeros_like(self.before))

    @cached_property
    def _by_last(self) -> _GroupedGaps:
        return _GroupedGaps(self.gaps, self.weights, self.before)

    @cached_property
    def _by_next(self) -> _GroupedGaps:
        return _GroupedGaps(self.gaps, self.weights, self.after)

    @cached_property
    def _by_pair(self) -> _GroupedGaps:
        return _GroupedGaps(
            self.gaps, self.weights, self.before * len(self.end_chances) + self.after
        )


def _chance_seen(log: EventLog, markers: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The share of each marker's events after which its gap would be over before the log ends."""
    if np.isinf(log.until):
        return np.ones(len(gaps))
    stride = math.ceil(len(log.times) / _MOST_GAPS)
    left, groups = log.until - log.clock[::stride], log.markers[::stride]
    order = np.argsort(left)
    room = _GroupedGaps(left[order], np.ones(len(left)), groups[order])
    return room.remainder(markers, gaps, Remainder(np.ones(1), np.zeros(1))).share.clip(_LEAST_SEEN)


def after_silence(ends: np.ndarray, lasting: np.ndarray) -> np.ndarray:
    """Bayes' rule: the chance that a sequence is over, given the chance that it `ends` and the
    chance that its next gap, if it has one, is `lasting` beyond the silence."""
    return ends / np.maximum(ends + (1 - ends) * lasting, 1e-300)
