"""A log watched for one target: its failures, a rule's warnings, and what chance would give them.

All sequences lie on one axis of whole ticks, further apart than any window or horizon reaches. So
a search in sorted times never has to ask where a sequence ends.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eventlens_base.arrays import offsets_of
from eventlens_base.compiling import compiled

WIDEST_WINDOW = 4  # horizons
AFTERMATH = 0.1  # of a horizon: for so long after the target, a rule raises no warning
NO_FAILURE = -1

_TICKS, _NEVER = 2**56, 2**62
_ROUNDING = 1e-6  # A delay that equals a limit must not miss it by the last digit of a float.
_SHIFTS = np.r_[-10:0, 1:11]  # in periods
_DATED_PERIODS = (86_400, 7 * 86_400)
_UNDATED_PERIODS = (7, 24, 1440, 86_400)  # a week in days; a day in hours, minutes or seconds
_NO_PERIOD = 1 + math.sqrt(2)  # horizons: a shift that falls in with no rhythm
_MOST_SHIFTED, _MOST_COMPARED = 5000, 200_000  # warnings, and events of other markers


class Rule(NamedTuple):
    """It fires at an event of one of its markers, if all of them have come within the window."""

    markers: tuple[int, ...]
    window: float = math.nan  # A single marker has none.


@dataclass(frozen=True)
class Terms:
    """What counts as a failure, and as a warning in time. Spans are in the log's unit."""

    target: int
    horizon: float
    lead: float  # the least that is of use
    quiet: float  # Events of the target that are no further apart are one failure.
    is_final: bool  # whether a sequence fails only once, so that nothing after that counts
    has_own_rates: bool  # whether sequences last long enough to have rates of failure of their own
    dated: bool


class Warnings(NamedTuple):
    """A rule's warnings, in the order of the log."""

    events: np.ndarray  # the event that raised each
    spans: np.ndarray  # for how many ticks it stood, or would have without a failure
    failures: np.ndarray  # the one that came while it stood, or NO_FAILURE
    leads: np.ndarray  # in the log's unit; NaN without a failure

    @property
    def right(self) -> np.ndarray:
        return self.failures != NO_FAILURE

    def only(self, kept: np.ndarray | slice) -> "Warnings":
        return Warnings(*(column[kept] for column in self))


class Chance(NamedTuple):
    """A precision that takes no knowledge, and what gives it: rate, timing, storms or rhythm."""

    precision: float
    reason: str


class Watch:
    """Events in the order of their sequences and times, and until when each sequence was watched.

    Attributes:
        failure_events: The first event of each failure.
        due: For each event, the next failure that it is early enough for.
        active: Whether it can raise a warning: it is neither the target nor part of a failure.
        followed: Whether it is active, and its failure is due within the horizon.
        judged: Whether its sequence was watched for a whole horizon after it.
    """

    def __init__(
        self,
        sequences: np.ndarray,
        times: np.ndarray,
        markers: np.ndarray,
        until: float,
        terms: Terms,
    ) -> None:
        self.terms, self.times, self.markers = terms, times, markers
        opens = np.r_[True, sequences[1:] != sequences[:-1]]
        self.sequences = np.cumsum(opens) - 1
        firsts, lasts = np.flatnonzero(opens), np.flatnonzero(np.r_[opens[1:], True])
        lengths = times[lasts] - times[firsts] + (WIDEST_WINDOW + 2) * terms.horizon
        self._tick = (lengths.sum() + until - times.min()) / _TICKS
        self._starts = offsets_of(self._in_ticks(lengths))[:-1]
        ages = times - times[firsts][self.sequences]
        self.ticks = self._starts[self.sequences] + self._in_ticks(ages)
        self._lasts = self.ticks[lasts]
        self._untils = self._starts + self._in_ticks(until - times[firsts])
        self._lead = self._in_ticks(terms.lead * (1 - _ROUNDING))
        self._reach = self._limit(terms.horizon) - self._lead

        self._find_failures()
        self.due, in_failure = self._place(self.ticks)
        self.active = ~in_failure
        self.followed = self.active & (self._onsets[self.due] - self.ticks <= self._reach)
        self.judged = times + terms.horizon * (1 - _ROUNDING) <= until
        self._by_marker = np.argsort(markers, kind="stable")
        self._marker_offsets = offsets_of(np.bincount(markers))

    def events_of(self, marker: int) -> np.ndarray:
        """The events of a `marker` that occurs here."""
        return self._by_marker[self._marker_offsets[marker] : self._marker_offsets[marker + 1]]

    def completions(self, markers: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The active events of these `markers`, and for each the shortest window that ends with it
        and holds them all."""
        own = [self.events_of(marker) for marker in markers]
        events = np.sort(np.concatenate(own), kind="stable")
        events = events[self.active[events]]
        earliest = ticks = self.ticks[events]
        for others in own if len(own) > 1 else ():
            seen = np.r_[-_NEVER, self.ticks[others]]
            earliest = np.minimum(earliest, seen[np.searchsorted(seen, ticks, side="right") - 1])
        return events, (ticks - earliest) * self._tick / (1 + _ROUNDING)

    def warnings(self, rule: Rule) -> Warnings:
        """All that the `rule` raises, also those that are not `judged`."""
        events, windows = self.completions(rule.markers)
        return self.raised_by(events[windows <= np.nan_to_num(rule.window)])

    def raised_by(self, firings: np.ndarray) -> Warnings:
        """The warnings of a rule that fires at these events.

        Firings within a horizon of a warning renew it, and are not new ones. So a burst is one
        warning, and a rule that never stops firing raises one in each horizon.
        """
        ticks, due = self.ticks[firings], self.due[firings]
        first, expiries, earliest = _group_firings(ticks, due, self._onsets, self._reach)
        right = earliest >= 0
        leads = (self._onsets[due[first]] + self._lead - ticks[earliest]) * self._tick
        return Warnings(
            firings[first],
            expiries - ticks[first],
            np.where(right, due[first], NO_FAILURE),
            np.where(right, leads, np.nan),
        )

    def chance(self, rule: Rule, warnings: Warnings) -> Chance:
        """The precision that these `warnings` would have if the `rule` knew nothing of its own:
        the highest that any of several innocent explanations gives."""
        warnings = warnings.only(slice(None, None, math.ceil(len(warnings.events) / _MOST_SHIFTED)))
        events, spans = warnings.events, warnings.spans
        horizons = spans / max(self._reach, 1)
        by_rate = 1 - (1 - self._rates[self.sequences[events]]) ** horizons
        by_activity = 1 - (1 - self._by_activity(rule, events)) ** horizons
        # A storm explains a rule only if the rule has no direction, and other markers do as well.
        by_storms = min(by_activity.mean(), self._backwards(rule))
        chances = [
            Chance(by_rate.mean(), "rate"),
            Chance(self._by_age(events, spans).mean(), "timing"),
            Chance(by_storms, "storms"),
        ]
        if self.terms.has_own_rates:
            periods = _DATED_PERIODS if self.terms.dated else _UNDATED_PERIODS
            chances += [Chance(self._shifted(events, spans, it), "rhythm") for it in periods]
            nearby = self._shifted(events, spans, _NO_PERIOD * self.terms.horizon)
            chances.append(Chance(nearby, "rate"))
        return max(chances)

    @cached_property
    def usual(self) -> np.ndarray:
        """For each event, the part of `chance` that does not depend on the rule."""
        by_age = self._by_age(np.arange(len(self.ticks)), self._reach)
        return np.maximum(by_age, self._rates[self.sequences])

    def _in_ticks(self, spans: np.ndarray | float) -> np.ndarray:
        return np.round(np.divide(spans, self._tick)).astype(np.int64)

    def _limit(self, span: float) -> np.ndarray:
        return self._in_ticks(span * (1 + _ROUNDING))

    def _find_failures(self) -> None:
        """Each lasts from its onset, after which a warning is too late, to its aftermath's end."""
        events = np.flatnonzero(self.markers == self.terms.target)
        ticks, sequences = self.ticks[events], self.sequences[events]
        if self.terms.is_final:
            opens, ends = np.diff(sequences, prepend=-1) > 0, self._lasts[sequences]
        else:
            opens = np.diff(ticks, prepend=-_NEVER) > self._limit(self.terms.quiet)
            ends = ticks + self._limit(AFTERMATH * self.terms.horizon)
        self.failure_events = events[opens]
        self._onsets = np.r_[ticks[opens] - self._lead, _NEVER]
        # The last entry stands for the failure before the first, which is number -1.
        self._ends = np.r_[ends[np.roll(opens, -1)], -_NEVER]

    def _place(self, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of these moments, the next failure, and whether the last one still goes on."""
        due = np.searchsorted(self._onsets, ticks, side="right")
        return due, ticks <= self._ends[due - 1]

    @cached_property
    def _spells(self) -> "_Spells":
        failed = self.sequences[self.failure_events]
        begins = np.r_[self._starts, self._ends[:-1]]
        sequences = np.r_[np.arange(len(self._starts)), failed]
        following = np.r_[
            np.searchsorted(failed, np.arange(len(self._starts))), 1 : len(failed) + 1
        ]
        fails = np.r_[failed, -1][following] == sequences
        stops = np.where(fails, self._onsets[following], self._untils[sequences])
        return _Spells(sequences, begins, np.maximum(stops - begins, 0), fails)

    @cached_property
    def _rates(self) -> np.ndarray:
        """For each sequence, the share of its time from which a failure is within reach. In a short
        one, that would only tell whether it failed."""
        if not self.terms.has_own_rates:
            return np.zeros(len(self._starts))
        spells = self._spells
        watched = np.clip(self._lasts[spells.sequences] - spells.begins, 0, spells.lengths)
        ahead = np.minimum(watched, self._reach) * spells.fails
        total = np.bincount(spells.sequences, watched)
        return np.bincount(spells.sequences, ahead) / np.maximum(total, 1)

    def _by_age(self, events: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """How often other spells that had lasted as long as that of each event failed within its
        span. This knows a target's timer, its relapses, and its usual time in a case."""
        spells, count = self._spells, len(self._starts)
        previous, sequences = self.due[events] - 1, self.sequences[events]
        has_failed = np.r_[self.sequences[self.failure_events], -1][previous] == sequences
        own = np.where(has_failed, count + previous, sequences)
        ages = self.ticks[events] - spells.begins[own]
        chances = np.zeros(len(events))
        for alike, asked in ((slice(count), ~has_failed), (slice(count, None), has_failed)):
            lengths = np.sort(spells.lengths[alike])
            failing = np.sort(spells.lengths[alike][spells.fails[alike]])
            start, stop, mine = ages[asked], (ages + spans)[asked], own[asked]
            failed = np.searchsorted(failing, stop, "right") - np.searchsorted(
                failing, start, "right"
            )
            lasted = len(lengths) - np.searchsorted(lengths, stop, "right")
            # Its own spell stays below the line, so that one or two others do not decide.
            itself = (
                spells.fails[mine] & (start < spells.lengths[mine]) & (spells.lengths[mine] <= stop)
            )
            chances[asked] = (failed - itself) / np.maximum(failed + lasted, 1)
        return chances

    def _shifted(self, events: np.ndarray, spans: np.ndarray, period: float) -> float:
        """The precision of the same warnings, some whole periods earlier or later."""
        step = period * math.ceil(2 * self.terms.horizon / period)
        if step > (self._lasts - self._starts).max() * self._tick:
            return 0.0
        ticks = self.ticks[events, None] + self._in_ticks(step * _SHIFTS)
        sequences = self.sequences[events, None]
        due, in_failure = self._place(ticks)
        valid = ~in_failure & (ticks >= self._starts[sequences]) & (ticks <= self._lasts[sequences])
        right = valid & (self._onsets[due] - ticks <= spans[:, None])
        return (right.sum(axis=1) / np.maximum(valid.sum(axis=1), 1)).mean()

    def _by_activity(self, rule: Rule, events: np.ndarray) -> np.ndarray:
        """For each of these events, how often a failure followed those of other markers that had
        about as many events just before them."""
        window = self._limit(np.fmin(rule.window, self.terms.horizon))
        others = np.arange(0, len(self.ticks), math.ceil(len(self.ticks) / _MOST_COMPARED))
        usable = self.active[others] & self.judged[others]
        others = others[usable & ~np.isin(self.markers[others], rule.markers)]

        def activity(events: np.ndarray) -> np.ndarray:
            ticks = self.ticks[events]
            recent = np.searchsorted(self.ticks, ticks, "right")
            return np.log2(recent - np.searchsorted(self.ticks, ticks - window)).astype(int)

        levels = activity(others)
        if not len(levels):
            return np.zeros(len(events))
        counts, followed = np.bincount(levels), np.bincount(levels, self.followed[others])
        seen = np.flatnonzero(counts)
        return np.interp(activity(events), seen, followed[seen] / counts[seen])

    def _backwards(self, rule: Rule) -> float:
        """The rule's precision if time ran backwards."""
        right = self._mirror.warnings(rule).right
        return (right.sum() + 0.5) / (len(right) + 1)

    @cached_property
    def _mirror(self) -> "Watch":
        times = -self.times[::-1]
        return Watch(self.sequences[::-1], times, self.markers[::-1], times.max(), self.terms)


class _Spells(NamedTuple):
    """Stretches without a failure: first one from each sequence's start, then one from the end of
    each failure."""

    sequences: np.ndarray
    begins: np.ndarray
    lengths: np.ndarray
    fails: np.ndarray  # whether a failure ended it, and not the end of the watch


@compiled()
def _group_firings(
    ticks: np.ndarray, due: np.ndarray, onsets: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each warning: its first firing, when it expires, and the earliest firing that had its
    failure within reach, or -1 if it is false."""
    first, expiries, earliest = np.empty_like(ticks), np.empty_like(ticks), np.empty_like(ticks)
    count, in_reach = 0, -1
    for at in range(len(ticks)):
        same_failure = at > 0 and due[at] == due[at - 1]
        if not same_failure:
            in_reach = -1
        if in_reach < 0 and onsets[due[at]] - ticks[at] <= reach:
            in_reach = at
        if not same_failure or ticks[at] - ticks[first[count - 1]] > reach:
            if same_failure:  # The last one has stood for a whole horizon, and this takes over.
                expiries[count - 1], earliest[count - 1] = min(expiries[count - 1], ticks[at]), -1
            first[count] = at
            count += 1
        expiries[count - 1], earliest[count - 1] = ticks[at] + reach, in_reach
    return first[:count], expiries[:count], earliest[:count]
