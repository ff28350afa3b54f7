"""What the generator takes from its training log as given."""

from dataclasses import dataclass, field

import numpy as np

from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.rhythm import FLAT, Rhythm, find_rhythm

MOST_WORDS = 4096  # markers with a vector of their own; the rarer ones share a vector
FEWEST_EVENTS = 5  # that earn a marker its own vector
_DAYS_AHEAD = np.array([1 / 24, 1 / 3])


@dataclass(frozen=True)
class LogStatistics:
    words: np.ndarray  # [markers + 2] each marker's vector; 0 is the shared one
    unit: float  # the typical gap, in the user's unit
    duration: float  # of a long sequence, in typical gaps
    longest_gap: float  # in typical gaps
    longest: int  # sequence, in events
    ties: bool
    recurrence: np.ndarray  # [markers] the factor on a chance once the sequence has had the marker
    format: int = 1  # which has none of the fields below, and one gap for all markers
    is_stream: bool = False
    day: float = FLAT.day  # a stream's rhythm
    factors: np.ndarray = field(default_factory=lambda: FLAT.factors)

    @classmethod
    def of(cls, log: EventLog) -> "LogStatistics":
        common = np.argsort(-log.counts, kind="stable")[:MOST_WORDS]
        common = common[log.counts[common] >= FEWEST_EVENTS]
        words = np.zeros(log.marker_count + 2, np.int64)
        words[common] = 1 + np.arange(len(common))
        unit = log.typical_gap
        rhythm = find_rhythm(log, np.ones(len(log.times))) if log.is_stream else FLAT
        return cls(
            words,
            unit,
            max(float(np.quantile(log.durations, 0.9)) / unit, 1.0),
            max(float(log.gaps.max()) / unit, 1.0),
            int(log.sizes.max()),
            bool((log.gaps[log.positions > 0] == 0).any()),
            log.recurrence,
            2,
            log.is_stream,
            rhythm.day,
            rhythm.factors,
        )

    def busyness(self, log: EventLog) -> np.ndarray | None:
        """[events, 2] for a stream: by its rhythm, how busy the next hour and the next eight are,
        as logarithms."""
        if not log.is_stream or self.factors.size == 1:
            return None
        rhythm, clock, ahead = Rhythm(self.day, self.factors), log.clock, self.day * _DAYS_AHEAD
        passed = rhythm.integral(clock[:, None] + ahead) - rhythm.integral(clock)[:, None]
        return np.log(passed / ahead + 0.01).astype(np.float32) / 2
