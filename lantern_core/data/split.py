"""Which sequences train, which validate and which test."""

from dataclasses import dataclass

import numpy as np

from lantern_core.data.log import EventLog

HELD_OUT = 0.1  # for validation, and again for testing
_MOST_VALIDATION_EVENTS = 20_000


@dataclass(frozen=True)
class Split:
    train: EventLog
    validation: EventLog
    test: EventLog
    test_sequences: np.ndarray

    @classmethod
    def by_sequence(cls, log: EventLog, rng: np.random.Generator) -> "Split":
        """Sequences with nothing to learn from, such as single events, are shared out separately,
        so that every part gets some of the others."""
        fewer = min(1.0, _MOST_VALIDATION_EVENTS / (HELD_OUT * len(log.times)))
        parts = []
        for lasting in (True, False):
            group = rng.permutation(np.flatnonzero((log.durations > 0) == lasting))
            sizes = [max(round(HELD_OUT * len(group) * share), lasting) for share in (1, fewer)]
            parts.append(np.split(group, np.cumsum(sizes)))
        test, validation, train = (np.sort(np.r_[a, b]) for a, b in zip(*parts, strict=True))
        return cls(log.take(train), log.take(validation), log.take(test), test)
