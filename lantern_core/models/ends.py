"""The chance that a sequence ends with an event: by simple counts, and by a model and those.

These chances are as of the event itself. What a silence after it adds is in silence.py.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from eventlens_base.arrays import Arrays, nest, unnest, with_scalars
from lantern_core.data.log import EventLog
from lantern_core.data.split import HeldOut
from lantern_core.models.blend import squared_error, steady_shares
from lantern_core.models.silence import Silence

EndChances = Callable[[EventLog, np.ndarray], np.ndarray]  # of some events of a log

_GROUPINGS = ("by last marker", "by last two markers", "by position")
_LAST_POSITION = 200  # later ones count as this
_MOST_COUNTED, _MOST_HELD_OUT = 500_000, 10_000  # events
_TOO_SOON = 0.05  # the chance that a gap outlasts the log, from which an end would be in doubt


@dataclass(frozen=True)
class UsualEnds:
    """The share of the events of each group that ended their sequence."""

    grouping: int  # its place in `_GROUPINGS`
    groups: np.ndarray
    chances: np.ndarray  # [groups + 1] the last is for any other group

    def __call__(self, log: EventLog, events: np.ndarray) -> np.ndarray:
        """As `EndChances`."""
        groups = pd.Index(_groups(log, events, self.grouping))
        return self.chances[pd.Index(self.groups).get_indexer(groups)]


class KnownEnds(NamedTuple):
    """Held-out events of which it is known whether they ended their sequence."""

    log: EventLog
    events: np.ndarray
    is_end: np.ndarray


class EndCounts:
    """The baselines for ends, counted in the log `train`."""

    def __init__(self, train: EventLog) -> None:
        train = _some_sequences(train, _MOST_COUNTED)
        self._silence, self.baselines = Silence.of(train), dict[str, UsualEnds]()
        for grouping, name in enumerate(_GROUPINGS):
            places, groups = pd.factorize(_groups(train, np.arange(len(train.times)), grouping))
            chances = self._silence.end_chances_by(train, places, len(groups) + 1)
            self.baselines[f"Ends {name}"] = UsualEnds(grouping, groups, chances)

    def by_last_marker(self, log: EventLog, events: np.ndarray) -> np.ndarray:
        """The `EndChances` of a model that has none of its own."""
        return self._silence.end_chances[log.markers[events]]

    def known(self, held_out: HeldOut) -> KnownEnds:
        """The `held_out` events, less those so near the log's end that a next one might not show,
        whatever followed them. So an open sequence is no end, and the rest is a fair sample."""
        log = _some_sequences(held_out.log, _MOST_HELD_OUT)
        is_known = self._silence.lasting(log.markers, log.until - log.clock) < _TOO_SOON
        if held_out.since is not None:
            is_known &= log.clock >= held_out.since
        events = np.flatnonzero(is_known)
        return KnownEnds(log, events, np.isin(events, log.offsets[1:] - 1))


@dataclass(frozen=True)
class EndBlend:
    """What a model's own chance of ending and each of the `baselines` count for, in that order."""

    shares: np.ndarray
    baselines: Sequence[UsualEnds]

    @classmethod
    def tuned(cls, own: EndChances, counts: EndCounts, validation: HeldOut) -> "EndBlend":
        """With the shares of least squared error on `validation`. The baselines that get none are
        left out."""
        (log, events, is_end), baselines = counts.known(validation), counts.baselines.values()
        if not is_end.any():
            return cls(np.ones(1), [])
        chances = np.stack([own(log, events), *(it(log, events) for it in baselines)])
        first, *others = steady_shares(chances - is_end, squared_error)
        kept = [baseline for baseline, share in zip(baselines, others, strict=True) if share]
        return cls(np.array([first, *filter(None, others)]), kept)

    def mix(self, own: np.ndarray, log: EventLog, events: np.ndarray) -> np.ndarray:
        """The chance of ending with these `events` of a `log`, given the model's `own`."""
        return self.shares @ np.stack([own, *(it(log, events) for it in self.baselines)])

    def to_arrays(self) -> Arrays:
        """The blend as it is stored."""
        arrays = {"shares": self.shares}
        for number, baseline in enumerate(self.baselines):
            arrays |= nest(str(number), {key: np.asarray(it) for key, it in vars(baseline).items()})
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "EndBlend":
        """What `to_arrays` stored."""
        stored = (unnest(str(number), arrays) for number in range(len(arrays["shares"]) - 1))
        return cls(arrays["shares"], [UsualEnds(**with_scalars(it)) for it in stored])


def _groups(log: EventLog, events: np.ndarray, grouping: int) -> np.ndarray:
    last, positions = log.markers[events].astype(np.int64), log.positions[events]
    before = np.where(positions > 0, log.markers[events - 1], -1).astype(np.int64)
    last_two = before * (log.marker_count + 1) + last
    return (last, last_two, np.minimum(positions, _LAST_POSITION))[grouping]


def _some_sequences(log: EventLog, events: int) -> EventLog:
    return log.take(np.arange(0, len(log), math.ceil(len(log.times) / events)))
