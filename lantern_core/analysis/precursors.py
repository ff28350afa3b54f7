"""Early warnings: the few rules that best warn of a target marker.

`find_precursors` cuts the log in two. `_Search` sees only the earlier part, and chooses the rules.
They are then scored on the later part, where each must beat chance. `watch.py` does the counting.
"""

import difflib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from eventlens_base.compiling import compiled
from lantern_core.analysis.watch import AFTERMATH, WIDEST_WINDOW, Rule, Terms, Warnings, Watch
from lantern_core.data.log import DataError, EventLog, NamedLog, read_log, stray_times

Pair = tuple[int, int]  # of markers

RULE_COLUMNS = [
    "markers",
    "window",
    "precision",
    "recall",
    "median_lead",
    "false_warnings",
    "warnings",
    "failures",
    "chance_precision",
    "chance_reason",
    "p_value",
]
FEWEST_RIGHT = 2  # warnings, on each side of the cut

_EARLIER = 0.7  # of the time, or of the sequences
_MOST_RULES = 5
_LEAST_NEWS = 0.05  # of the failures, which a further rule must warn of anew or twice as early
_LEVEL, _EARLIER_LEVEL = 0.05, 0.01  # of the tests on the later and on the earlier part
_MARGIN = 1.5  # on the odds that chance gives, which are themselves an estimate
_OCCASION = 0.05  # of a horizon: failures of several sequences within it may be one outage
_LONG_SEQUENCE = 20  # horizons
_FINAL = 1.05  # events of the target in a case that has any, below which it is taken to end there

_POLLS = (900, 600, 300, 180, 120, 60, 30, 20, 15, 10, 5)  # seconds
_SCHEDULE = 1800  # What comes on this beat is a job on a timer, and no poll.
_ON_THE_BEAT, _FEWEST_BEATS = 0.9, 20  # the mean cosine of gaps, and how many it takes

_DATED_WINDOWS = np.r_[
    [1, 5, 15], 60 * np.r_[1, 5, 15, 30], 3600 * np.r_[1, 2, 6, 12], 86_400 * np.r_[1, 2, 7, 14, 30]
]
_NARROWEST_WINDOW = 1e-4  # horizons
_MOST_MARKERS, _PAIRED_MARKERS, _EXTENDED_PAIRS = 1500, 20, 8
_NEIGHBOURS, _CLOSE_PAIRS = (3, 40), 60  # the latest different markers, and the pairs taken of each
_MOST_WORK = 10_000_000  # events of the pairs that are tried, and again of the triples
_MOST_TESTED = 30  # rules, against chance on the earlier part


@dataclass(frozen=True)
class Precursors:
    """What warns of a target. Spans are in the log's unit, or in seconds if it is dated.

    Attributes:
        target: The marker that is warned of.
        within: The horizon.
        lead: The least lead that counted: as asked, or the period of the log's polls.
        is_polled: Whether it is the latter.
        quiet: Events of the target that are no further apart are one failure. It is infinite if a
            case fails only once.
        cut: The time from which rules were scored, or None if that was on other sequences.
        tried: How many sets of markers were scored on the earlier part.
        scored: The rules that were chosen, best first by the earlier part, and the best single
            marker: `RULE_COLUMNS` on the later part, then is_best_single, beats_chance, and
            is_listed, which is whether it is one of `rules`.
        warnings: Those of all scored rules: markers, sequence_id, time, outcome, lead, is_later.
            The outcome is right, false, or open where the log ends within the horizon.
        failures: sequence_id, time, is_later, and warned_by, a tuple of the rules that did.
    """

    target: str
    within: float
    lead: float
    is_polled: bool
    quiet: float
    cut: pd.Timestamp | float | None
    tried: int
    scored: pd.DataFrame
    warnings: pd.DataFrame
    failures: pd.DataFrame

    @property
    def dated(self) -> bool:
        """Whether the log's times are dates."""
        return self.failures["time"].dtype.kind == "M"

    @property
    def best_single(self) -> pd.Series | None:
        """The row of `scored` for the best single marker, unless none came before two failures."""
        rows = self.scored[self.scored["is_best_single"]]
        return rows.iloc[0] if len(rows) else None

    @property
    def rules(self) -> pd.DataFrame:
        """The rules that beat chance, best first: `RULE_COLUMNS`, then best_single,
        best_single_precision and best_single_recall. It has no rows if none does."""
        rules = self.scored.loc[self.scored["is_listed"], RULE_COLUMNS].reset_index(drop=True)
        single = {} if self.best_single is None else self.best_single
        return rules.assign(
            best_single=single.get("markers"),
            best_single_precision=single.get("precision"),
            best_single_recall=single.get("recall"),
        )


def find_precursors(
    events: pd.DataFrame,
    target: str,
    within: float | timedelta,
    lead: float | timedelta = 0,
    *,
    is_stream: bool,
) -> Precursors:
    """As `Model.precursors`, which needs no more of a model than whether its log `is_stream`."""
    named = read_log(events[~stray_times(events)], seed=0)
    log, code = named.log, _target_code(named, str(target))
    horizon, lead = _checked_spans(within, lead, log.dated)
    split = _split(log, code, horizon, is_stream)
    earlier = split.earlier
    terms = _terms(log, earlier, code, horizon, lead, is_stream)
    whole = Watch(log.sequences, split.times, log.markers, split.end, terms)
    _check_failures(whole, earlier, str(target))

    arrays = log.sequences[earlier], split.times[earlier], log.markers[earlier]
    search = _Search(Watch(*arrays, split.end if split.cut is None else split.cut, terms))
    chosen, single = search.choose(), search.best_single()
    rules = chosen + ([single] if single and single not in chosen else [])
    warnings = {_name(rule, named): whole.warnings(rule) for rule in rules}
    rows = [
        # A single marker that is only there for comparison has passed no test yet.
        _score(
            whole, rule, raised, ~earlier, len(rules) if rule in chosen else _MOST_RULES, is_stream
        )
        | {"markers": name, "is_best_single": rule == single}
        for rule, (name, raised) in zip(rules, warnings.items(), strict=True)
    ]
    scored = pd.DataFrame(rows, columns=[*RULE_COLUMNS, "is_best_single"])
    passed = scored["p_value"] <= _LEVEL
    listed = passed & (scored.index < len(chosen))
    scored = scored.assign(beats_chance=passed, is_listed=listed if listed.any() else passed)
    return Precursors(
        target=str(target),
        within=horizon,
        lead=terms.lead,
        is_polled=terms.lead > lead,
        quiet=math.inf if terms.is_final else terms.quiet,
        cut=None if split.cut is None else _on_clock(named, split.cut),
        tried=len(search.scores),
        scored=scored.astype({"is_best_single": bool}),
        warnings=_warning_frame(named, whole, warnings, ~earlier),
        failures=_failure_frame(named, whole, warnings, ~earlier),
    )


def _target_code(named: NamedLog, target: str) -> int:
    names = named.marker_names
    if target in names:
        return names.get_loc(target)
    lowered = dict(zip(names.str.lower(), names, strict=True))
    close = difflib.get_close_matches(target.lower(), lowered, n=1)
    advice = f"Did you mean “{lowered[close[0]]}”?" if close else "Check its spelling."
    raise DataError(f"The log has no marker “{target}”. {advice}")


def _checked_spans(
    within: float | timedelta, lead: float | timedelta, dated: bool
) -> tuple[float, float]:
    spans = []
    for what, span in (("horizon", within), ("lead", lead)):
        if isinstance(span, timedelta | np.timedelta64) and dated:
            spans.append(pd.Timedelta(span).total_seconds())
        elif pd.api.types.is_float(span) or pd.api.types.is_integer(span):
            spans.append(np.asarray(span, float).item())
        else:
            form = "a timedelta or a number of seconds" if dated else "a number, as the times are"
            raise DataError(f"The {what} must be {form}, not {span!r}.")
    horizon, least = spans
    if not 0 < horizon < math.inf:
        raise DataError("The horizon must be a length of time above 0.")
    if not 0 <= least < horizon:
        raise DataError("The lead must be 0 or more, and shorter than the horizon.")
    return horizon, least


class _Split(NamedTuple):
    times: np.ndarray  # [events] since the log's first
    earlier: np.ndarray  # [events] whether rules may be chosen on it
    cut: float | None  # None if whole sequences are held out
    end: float  # until when all were watched


def _split(log: EventLog, target: int, horizon: float, is_stream: bool) -> _Split:
    """Cut the log at a moment. Cases that all count from their own start have no earlier and later
    time, so a random part of them is held out."""
    origins = log.origins - log.origins.min()
    times = origins[log.sequences] + log.times
    end = times.max()
    if not is_stream and np.unique(origins, return_counts=True)[1].max() > len(log) / 2:
        failing = np.isin(np.arange(len(log)), log.sequences[log.markers == target])
        earlier, rng = np.zeros(len(log), bool), np.random.default_rng(0)
        for group in map(np.flatnonzero, (failing, ~failing)):
            earlier[rng.permutation(group)[: int(_EARLIER * len(group))]] = True
        return _Split(times, earlier[log.sequences], None, end + 2 * min(horizon, 1e300))

    # Not from the very first time to the very last, which may be those of a clock that was not set.
    first, last = np.quantile(np.unique(times), [0.01, 0.99], method="nearest")
    cut = first + _EARLIER * (last - first)
    if horizon >= end - cut:
        raise DataError(
            "The horizon is too long for this log. Rules are scored on the last "
            f"{1 - _EARLIER:.0%} of its time, so the horizon must be well under that."
        )
    failed = np.unique(times[log.markers == target])
    failed = failed[np.diff(failed, prepend=-np.inf) > AFTERMATH * horizon]
    before = np.searchsorted(failed, cut, side="right")
    if min(before, len(failed) - before) < FEWEST_RIGHT and len(failed) >= 2 * FEWEST_RIGHT:
        before = min(int(_EARLIER * len(failed)), len(failed) - FEWEST_RIGHT)
        cut = failed[before - 1 : before + 1].mean()
    return _Split(times, times <= cut, cut, end)


def _terms(
    log: EventLog, earlier: np.ndarray, target: int, horizon: float, lead: float, is_stream: bool
) -> Terms:
    """What the earlier part says about how to count."""
    part = log.keep(earlier) if earlier.any() else log
    failing = part.sequences[(part.markers == target)]
    mean_gap = part.durations.sum() / max(len(failing), 1)
    is_long = bool(np.median(part.durations) >= _LONG_SEQUENCE * horizon)
    return Terms(
        target=target,
        horizon=horizon,
        lead=min(max(lead, _poll_period(part, target)), horizon),
        # A frequent target would otherwise run together into one endless failure.
        quiet=float(np.clip(mean_gap / 10, AFTERMATH * horizon, horizon)),
        is_final=not is_stream and len(failing) < _FINAL * len(np.unique(failing)),
        has_own_rates=is_stream or is_long,
        dated=log.dated,
    )


def _poll_period(log: EventLog, target: int) -> float:
    """How often checks run, if the target and most other markers are each noticed by their own.

    Within one round, the order of the checks says nothing of the order of the faults.
    """
    order = np.argsort(log.markers, kind="stable")
    again = (np.diff(log.markers[order]) == 0) & (np.diff(log.sequences[order]) == 0)
    gaps, markers = np.diff(log.times[order])[again], log.markers[order][1:][again]

    def on_the_beat(gaps: np.ndarray, period: float) -> bool:
        gaps = gaps[gaps > 0]
        beat = np.where(gaps > period / 2, np.cos(2 * np.pi * gaps / period), 0)
        return len(gaps) >= _FEWEST_BEATS and beat.mean() > _ON_THE_BEAT

    if on_the_beat(gaps[markers == target], _SCHEDULE):
        return 0
    for period in _POLLS:
        if on_the_beat(gaps[markers == target], period) and on_the_beat(gaps, period):
            phases = np.exp(2j * np.pi * log.clock[order][1:][again] / period)
            is_rounded = abs(phases.mean()) > _ON_THE_BEAT  # All markers share one moment.
            return 0 if is_rounded else period
    return 0


def _check_failures(whole: Watch, earlier: np.ndarray, target: str) -> None:
    before = int(earlier[whole.failure_events].sum())
    after = len(whole.failure_events) - before
    if min(before, after) >= FEWEST_RIGHT:
        return
    events = len(whole.events_of(whole.terms.target))
    advice = "Use a longer log."
    if events >= 2 * max(before + after, FEWEST_RIGHT):
        advice = f"Its {events:,} events come in bursts that count once, so try a shorter horizon."
    raise DataError(
        f"“{target}” has too few failures to choose rules and test them: {before:,} in the earlier "
        f"part of the log and {after:,} in the later. Each needs {FEWEST_RIGHT}. {advice}"
    )


class _Tally(NamedTuple):
    """How a rule did on the earlier part."""

    rule: Rule
    warnings: int
    right: int
    expected: float  # right warnings, by the `usual` chance
    skill: float

    @property
    def surprise(self) -> float:
        return (self.right - self.expected) / math.sqrt(self.expected + 1)


class _Search:
    """Scores single markers, then the promising pairs, then the promising triples."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.scores: dict[tuple[int, ...], _Tally] = {}
        self._windows = _windows(watch.terms)
        markers = self._forerunners()
        singles = _most_surprising(self._tally((marker,)) for marker in markers.tolist())
        leading = [it.rule.markers[0] for it in singles[:_PAIRED_MARKERS]]
        close, habitual = _close_pairs(watch, markers)
        pairs = _most_surprising(self._try([*combinations(leading, 2), *close]))
        thirds = [marker for it in pairs[:_PAIRED_MARKERS] for marker in it.rule.markers] + leading
        triples = [{*it.rule.markers, third} for it in pairs[:_EXTENDED_PAIRS] for third in thirds]
        triples += [{*one, *other} for one, other in combinations(habitual, 2)]
        self._try(tuple(it) for it in triples if len(it) == 3)

    def best_single(self) -> Rule | None:
        singles = [it for it in self.scores.values() if len(it.rule.markers) == 1]
        return max(singles, key=lambda it: it.skill).rule if singles else None

    def choose(self) -> list[Rule]:
        """The most skilful rules that beat chance here, each with news that no better one has."""
        watch, tested = self.watch, 0
        chosen: list[Rule] = []
        level = min(_EARLIER_LEVEL, 1 / max(len(self.scores), 1))
        leads = np.zeros(len(watch.failure_events))  # the longest that a chosen rule gives each
        for tally in sorted(self.scores.values(), key=lambda it: -it.skill):
            if len(chosen) == _MOST_RULES or tested == _MOST_TESTED:
                break
            usual = tally.expected / max(tally.warnings, 1)
            if _p_value(tally.right, tally.warnings, usual) > level or not self._needs_all(tally):
                continue
            warnings = watch.warnings(tally.rule)
            warnings = warnings.only(watch.judged[warnings.events])
            right = warnings.only(warnings.right)
            news = int((right.leads > 2 * leads[right.failures]).sum())
            if news <= tally.right / 2 or (chosen and news < _LEAST_NEWS * len(leads)):
                continue
            tested += 1
            chance = watch.chance(tally.rule, warnings).precision
            if _p_value(news, tally.warnings - tally.right + news, chance) <= level:
                chosen.append(tally.rule)
                leads[right.failures] = np.maximum(leads[right.failures], right.leads)
        return chosen

    def _forerunners(self) -> np.ndarray:
        """The markers that come before several failures, at most `_MOST_MARKERS` of them."""
        watch = self.watch
        count = watch.markers.max() + 1
        ahead = np.unique((watch.due * count + watch.markers)[watch.followed]) % count
        warned = np.bincount(ahead, minlength=count)
        rough = warned / np.sqrt(np.bincount(watch.markers) + len(watch.failure_events))
        markers = np.flatnonzero(warned >= FEWEST_RIGHT)
        return markers[np.argsort(-rough[markers], kind="stable")[:_MOST_MARKERS]]

    def _try(self, sets: Iterable[tuple[int, ...]]) -> list[_Tally]:
        """Score these sets of markers, the rarest first, as far as the work allows."""
        work = {
            tuple(sorted(markers)): sum(len(self.watch.events_of(it)) for it in markers)
            for markers in sets
        }
        cheapest = sorted(work, key=work.__getitem__)
        affordable = np.cumsum([work[it] for it in cheapest]) <= _MOST_WORK
        return [self._tally(markers) for markers in cheapest[: affordable.sum()]]

    def _tally(self, markers: tuple[int, ...]) -> _Tally:
        """The score of these markers with their best window. Of equal ones it takes the middle."""
        if markers not in self.scores:
            events, needed = self.watch.completions(markers)
            if len(markers) == 1:
                tallies = [self._count(Rule(markers), events)]
            else:
                tallies = [
                    self._count(Rule(markers, it), events[needed <= it]) for it in self._windows
                ]
            most = max(it.skill for it in tallies)
            best = [it for it in tallies if it.skill == most]
            self.scores[markers] = best[len(best) // 2]
        return self.scores[markers]

    def _count(self, rule: Rule, firings: np.ndarray) -> _Tally:
        """The skill is Heidke's: F1 without the right warnings that chance would give. Each further
        marker costs one more, or a rare target's best rule would be a lucky triple."""
        watch = self.watch
        warnings = watch.raised_by(firings)
        judged = watch.judged[warnings.events]
        count, right = int(judged.sum()), int(warnings.right[judged].sum())
        expected = float(watch.usual[warnings.events[judged]].sum())
        earned = right - expected - (len(rule.markers) - 1)
        skill = 2 * earned / max(count + len(watch.failure_events) - 2 * expected, count, 1)
        return _Tally(rule, count, right, expected, skill)

    def _needs_all(self, tally: _Tally) -> bool:
        """Whether the rule is more skilful and clearly more precise than every part of it."""
        markers = tally.rule.markers
        for size in range(1, len(markers)):
            for part in map(self._tally, combinations(markers, size)):
                precision = part.right / max(part.warnings, 1)
                luck = betainc(tally.right, tally.warnings - tally.right + 1, precision)
                if part.skill >= tally.skill or luck > _LEVEL:
                    return False
        return True


def _most_surprising(tallies: Iterable[_Tally]) -> list[_Tally]:
    return sorted(tallies, key=lambda it: -it.surprise)


def _windows(terms: Terms) -> list[float]:
    """Round windows, from a small part of the horizon to a few times its length."""
    power = math.floor(math.log10(terms.horizon))
    windows = [float(f"{digit}e{it}") for it in range(power - 4, power + 2) for digit in (1, 3)]
    if terms.dated and _DATED_WINDOWS[1] <= terms.horizon:
        windows = _DATED_WINDOWS.tolist()
    narrowest, widest = _NARROWEST_WINDOW * terms.horizon, WIDEST_WINDOW * terms.horizon
    return sorted({terms.horizon, *(float(it) for it in windows if narrowest <= it <= widest)})


def _close_pairs(watch: Watch, markers: np.ndarray) -> tuple[list[Pair], list[Pair]]:
    """Pairs of these `markers` that stand side by side before many failures, although neither need
    be remarkable alone: those that seldom do so elsewhere, and those that do so out of all
    proportion to their markers' counts. The latter may be parts of a triple."""
    places = np.full(watch.markers.max() + 1, -1)
    places[markers] = np.arange(len(markers))
    kept = watch.active & (places[watch.markers] >= 0)
    due = np.where(watch.followed, watch.due, -1)[kept]
    events = np.bincount(watch.markers)[markers].astype(float)
    close: list[Pair] = []
    habitual: list[Pair] = []
    for neighbours in _NEIGHBOURS if len(markers) > _PAIRED_MARKERS else ():
        counts = np.zeros((len(markers), len(markers), 3), np.int32)
        _count_neighbours(
            watch.sequences[kept], places[watch.markers[kept]], due, neighbours, counts
        )
        first, second = np.nonzero(counts[..., 1] >= FEWEST_RIGHT)
        anywhere, ahead, _ = counts[first, second].T
        all_pairs = (events.sum() ** 2 - events @ events) / 2
        for pairs, shares in (
            (close, anywhere / max(counts[..., 0].sum(), 1)),
            (habitual, events[first] * events[second] / all_pairs),
        ):
            expected = shares * counts[..., 1].sum()
            best = np.argsort((expected - ahead) / np.sqrt(expected + 1))[:_CLOSE_PAIRS]
            pairs += zip(markers[first[best]].tolist(), markers[second[best]].tolist(), strict=True)
    return close, habitual


@compiled()
def _count_neighbours(
    sequences: np.ndarray, markers: np.ndarray, due: np.ndarray, neighbours: int, counts: np.ndarray
) -> None:
    """Pair each event with the latest different markers before it. `counts` gets, for each pair,
    how often that happened, before how many failures, and one more than the last of those."""
    latest, held = np.empty(neighbours + 1, np.int64), 0
    for at in range(len(markers)):
        if at and sequences[at] != sequences[at - 1]:
            held = 0
        marker = carried = markers[at]
        is_new = True
        for place in range(held):
            other = latest[place]
            if is_new:  # The marker moves to the front, and those before its old place move back.
                latest[place], carried, is_new = carried, other, other != marker
            if other != marker:
                low, high = min(marker, other), max(marker, other)
                counts[low, high, 0] += 1
                if due[at] >= counts[low, high, 2]:
                    counts[low, high, 1] += 1
                    counts[low, high, 2] = due[at] + 1
        if is_new:
            latest[held] = carried
            held = min(held + 1, neighbours)


def _p_value(right: float, warnings: float, chance: float) -> float:
    """How likely so many right warnings are, if their odds are `_MARGIN` times those of chance."""
    if right < FEWEST_RIGHT:
        return 1.0
    raised = _MARGIN * chance / (1 + (_MARGIN - 1) * chance)
    return float(betainc(right, warnings - right + 1, min(raised, 1)))


def _score(
    whole: Watch, rule: Rule, warnings: Warnings, later: np.ndarray, tests: int, is_stream: bool
) -> dict[str, object]:
    """The figures of a rule on the `later` events. Its p-value allows for so many `tests`."""
    failures = later[whole.failure_events]
    warned = warnings.only(warnings.right & failures[warnings.failures])
    # Warnings near the end are left out even if they were right, as false ones could not be known.
    judged = warnings.only(later[warnings.events] & whole.judged[warnings.events])
    count, right = len(judged.events), int(judged.right.sum())
    chance, reason = whole.chance(rule, judged) if count else (math.nan, None)
    independent = 1.0
    if is_stream and right:
        times = whole.times[whole.failure_events[judged.failures[judged.right]]]
        independent = len(np.unique(times // (_OCCASION * whole.terms.horizon))) / right
    p_value = _p_value(round(right * independent), count * independent, chance)
    return {
        "window": rule.window,
        "precision": right / count if count else math.nan,
        "recall": len(warned.events) / failures.sum(),
        "median_lead": float(f"{np.median(warned.leads):.9g}") if len(warned.events) else math.nan,
        "false_warnings": count - right,
        "warnings": count,
        "failures": int(failures.sum()),
        "chance_precision": chance,
        "chance_reason": reason,
        "p_value": min(p_value * tests, 1.0),
    }


def _name(rule: Rule, named: NamedLog) -> str:
    return " & ".join(named.marker_names[list(rule.markers)])


def _on_clock(named: NamedLog, time: float) -> pd.Timestamp | float:
    """A time since the log's first event, as the user would write it."""
    first = named.clock.min()
    return pd.Timestamp(first) + pd.Timedelta(seconds=time) if named.log.dated else first + time


def _event_frame(named: NamedLog, events: np.ndarray, later: np.ndarray) -> pd.DataFrame:
    ids = named.sequence_ids[named.log.sequences[events]]
    return pd.DataFrame(
        {"sequence_id": ids, "time": named.clock[events], "is_later": later[events]}
    )


def _warning_frame(
    named: NamedLog, whole: Watch, warnings: dict[str, Warnings], later: np.ndarray
) -> pd.DataFrame:
    frames = [
        _event_frame(named, raised.events, later).assign(
            markers=name,
            outcome=np.select(
                [~whole.judged[raised.events], raised.right], ["open", "right"], "false"
            ),
            lead=raised.leads,
        )
        for name, raised in warnings.items()
    ]
    columns = ["markers", "sequence_id", "time", "outcome", "lead", "is_later"]
    frames = frames or [_event_frame(named, np.zeros(0, int), later)]
    return pd.concat(frames, ignore_index=True).reindex(columns=columns)


def _failure_frame(
    named: NamedLog, whole: Watch, warnings: dict[str, Warnings], later: np.ndarray
) -> pd.DataFrame:
    warned_by: list[tuple[str, ...]] = [()] * len(whole.failure_events)
    for name, raised in warnings.items():
        for failure in raised.failures[raised.right]:
            warned_by[failure] += (name,)
    return _event_frame(named, whole.failure_events, later).assign(warned_by=warned_by)
