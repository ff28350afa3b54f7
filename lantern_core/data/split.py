"""What trains, what validates and what tests: whole sequences, or stretches of time."""

import math
from dataclasses import dataclass

import numpy as np

from eventlens_base.randomness import FEWEST_UNITS
from lantern_core.data.log import EventLog

HELD_OUT = 0.1  # for validation, and again for testing
FEWEST_SEQUENCES = 5  # three to train on, one to validate and one to test
FEWEST_MOMENTS = 30  # different times, for a split by time
MOST_STREAM_EVENTS = 1_000_000  # a longer stream is tested on its latest part
_MOST_VALIDATION_EVENTS = 20_000
_MOST_TEST_EVENTS = 100_000
_FEW_SEQUENCES = 4 * FEWEST_UNITS  # with fewer, a quarter of them is too few for a verdict
_FOLDS, _EVENTS_IN_FOLDS = 5, 200_000
_BLOCKS, _SMALLEST_BLOCK = 30, 20  # stretches of time for the bootstrap, and the events in one


def is_stream(log: EventLog) -> bool:
    """Whether the sequences are histories, as those of hosts are, and not cascades. They are if
    they have a topology, or if they are few or long and most events repeat a marker."""
    if log.neighbours is not None or len(log) < FEWEST_SEQUENCES:
        return True
    few_and_fair = len(log) < 100 and np.median(log.sizes) >= 30
    return bool((few_and_fair or np.quantile(log.sizes, 0.75) >= 100) and log.firsts.mean() < 0.5)


@dataclass(frozen=True)
class HeldOut:
    """Events whose successors are to be predicted, in a log that has the history before them."""

    log: EventLog
    events: np.ndarray  # ascending
    units: np.ndarray  # [events] those of one unit are not independent
    since: float | None = None  # the absolute time from which all is held out, if it is

    @classmethod
    def whole(cls, log: EventLog) -> "HeldOut":
        """Every event that has a successor, with each sequence as a unit."""
        return cls(log, log.followed, log.sequences[log.followed])

    @classmethod
    def after(cls, log: EventLog, moment: float) -> "HeldOut":
        """The units are stretches of time across all sequences, which share their storms."""
        events = log.followed
        events = events[log.clock[events + 1] >= moment]
        clock = log.clock[events + 1]
        blocks = int(np.clip(len(events) // _SMALLEST_BLOCK, 1, _BLOCKS))
        bounds = np.quantile(clock, np.arange(1, blocks) / blocks)
        return cls(log, events, np.searchsorted(bounds, clock), moment)

    def thinned(self, most: int, run: int = 64) -> "HeldOut":
        """About `most` of the events at most, in evenly spread runs."""
        stride = math.ceil(len(self.events) / most)
        runs = np.arange(len(self.events)) // run
        kept = runs % stride == 0
        return HeldOut(self.log, self.events[kept], self.units[kept], self.since)


@dataclass(frozen=True)
class Split:
    """A log's three parts: to train on, to choose settings on, and to test on."""

    by: str  # "sequence" or "time"
    train: EventLog
    validation: HeldOut
    test: HeldOut
    test_sequences: np.ndarray  # those with a held-out event
    test_events: int

    @classmethod
    def of(cls, log: EventLog, by: str, rng: np.random.Generator) -> "Split":
        """`by` may be "auto": streams are split by time, and so are a few long cascades."""
        if by == "auto":
            lasting = np.count_nonzero(log.durations)
            is_few = lasting < _FEW_SEQUENCES and np.median(log.sizes) >= _SMALLEST_BLOCK
            has_moments = (log.is_stream or is_few) and len(moments(log)) >= FEWEST_MOMENTS
            by = "time" if has_moments or lasting < FEWEST_SEQUENCES else "sequence"
        return cls.by_time(log) if by == "time" else cls.by_sequence(log, rng)

    @classmethod
    def by_sequence(cls, log: EventLog, rng: np.random.Generator) -> "Split":
        """Sequences with nothing to learn from, such as single events, are shared out separately,
        so that every part gets some of the others. A small log spares up to a quarter for the
        test, which needs enough sequences for its bootstrap."""
        tenth, parts = HELD_OUT * len(log.times), []
        shares = [
            HELD_OUT * min(1, most / tenth) for most in (_MOST_TEST_EVENTS, _MOST_VALIDATION_EVENTS)
        ]
        for lasting in (True, False):
            group = rng.permutation(np.flatnonzero((log.durations > 0) == lasting))
            fewest = (min(FEWEST_UNITS, len(group) // 4), 1) if lasting else (0, 0)
            sizes = np.maximum(np.round(np.multiply(shares, len(group))).astype(int), fewest)
            parts.append(np.split(group, np.cumsum(sizes)))
        test, validation, train = (np.sort(np.r_[a, b]) for a, b in zip(*parts, strict=True))
        validating = HeldOut.whole(log.take(validation)).thinned(2 * _MOST_VALIDATION_EVENTS)
        testing = HeldOut.whole(log.take(test)).thinned(2 * _MOST_TEST_EVENTS)
        return cls(
            "sequence", log.take(train), validating, testing, test, int(log.sizes[test].sum())
        )

    @classmethod
    def by_time(cls, log: EventLog) -> "Split":
        """The last tenth of the different times tests, and the tenth before it validates."""
        recent = log.latest(MOST_STREAM_EVENTS) if log.is_stream else log
        if len(times := moments(recent)) < FEWEST_MOMENTS:
            recent, times = log, moments(log)
        # Halfway between two times, so that rounding moves no event across.
        at = (np.array([1 - 2 * HELD_OUT, 1 - HELD_OUT]) * len(times)).astype(int)
        validate_from, test_from = (times[at - 1] + times[at]) / 2
        validation = HeldOut.after(recent.before(test_from), validate_from)
        tested = log.sequences[log.clock >= test_from]
        return cls(
            "time",
            recent.before(validate_from),
            validation.thinned(_MOST_VALIDATION_EVENTS),
            HeldOut.after(recent, test_from).thinned(_MOST_TEST_EVENTS),
            np.unique(tested),
            len(tested),
        )


def moments(log: EventLog) -> np.ndarray:
    """The different absolute times at which an event follows an earlier one."""
    return np.unique(log.clock[log.gaps > 0])


def folds(log: EventLog, rng: np.random.Generator) -> list[tuple[EventLog, EventLog]]:
    """Parts of a log, each with all the rest. A stream's are its two halves, and a large log has
    only as many as make up `_EVENTS_IN_FOLDS`."""
    if log.is_stream or np.count_nonzero(log.durations) < 3:
        times = moments(log)
        if (half := len(times) // 2) > 1:
            middle = times[half - 1 : half + 1].mean()
            early, late = log.before(middle), log.since(middle)
            return [(early, late), (late, early)]
    count = min(_FOLDS, len(log))
    fold_of = rng.permutation(len(log)) % count
    needed = min(count, math.ceil(count * _EVENTS_IN_FOLDS / len(log.times)))
    sides = ((fold_of == fold, fold_of != fold) for fold in range(needed))
    return [(log.take(np.flatnonzero(own)), log.take(np.flatnonzero(rest))) for own, rest in sides]
