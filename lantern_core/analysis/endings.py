"""Which sequences are still open, and when each will end.

An open sequence is compared with the earlier ones that stood at the same marker, at a similar age,
and stayed silent for at least as long. Its remaining time is the Kaplan-Meier estimate over those,
in which a sequence that was itself still open at the end of the log is censored.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from eventlens_base.randomness import paired_bootstrap, stream
from lantern_core.data.log import EventLog, NamedLog, stray_times
from lantern_core.models.silence import Silence, after_silence

TIME_COLUMNS = ("last_time", "end_time", "end_low", "end_high")  # of `Model.open_sequences`
OPEN_FROM = 0.5  # the chance of going on from which a sequence counts as open
_INTERVAL = 0.8
_FOR_DRIFT = 0.02  # added to that, as a real process does not stay what it was
_MOST_EVENTS = 200_000  # that are learned from
_NEAREST = 4  # times the root of their number: the precedents that count as of a similar age
_FEWEST_PRECEDENTS, _MOST_PRECEDENTS = 5, 5000  # More than that are sampled.
_CUTS, _MOST_AT_A_CUT = 12, 300
_FEWEST_TESTED = 20

Moment: TypeAlias = pd.Timestamp | float


@dataclass(frozen=True)
class Backtest:
    """How the table of open sequences did at earlier cuts of a log, knowing only what came before.

    A sequence counts once for each cut at which it was listed. Errors are mean absolute errors of
    the end time, in the log's unit or in seconds.
    """

    cuts: int
    listed: int  # as open
    went_on: int  # of those: the ones that did have another event
    missed: int  # had another event, and were not listed
    scored: int  # of those that went on: the ones whose end the log shows
    error: float
    coverage: float  # the share of ends that lay in the 80% interval
    by_last_step: float  # the error of the median remaining time by last marker
    by_last_step_less_silence: float  # and of that median less the silence so far
    low: float | None  # the 95% interval of `error` less `baseline_error`, if it can be told
    high: float | None

    @property
    def baseline_error(self) -> float:
        """That of the better baseline."""
        return min(self.by_last_step, self.by_last_step_less_silence)


class Endings:
    """When the sequences of one log ended, for use on the open sequences of any log.

    Attributes:
        has_common_clock: Whether the log's sequences share a clock. If each has its own, they are
            all taken as finished, and no silence is known.
    """

    def __init__(self, log: EventLog) -> None:
        stride = math.ceil(len(log.times) / _MOST_EVENTS)
        self._log = log = log.take(np.arange(0, len(log), stride))
        self.has_common_clock = bool(np.isfinite(log.until))
        self._silence, last = Silence.of(log), _last_events(log)
        open_chances = self._open_chances(log.markers[last], log.silences)
        silences = log.silences if self.has_common_clock else np.zeros(len(log))
        # For each event: how long its sequence stayed silent, and when it ended or was censored.
        self._waits = np.append(log.gaps[1:], 0.0)
        self._waits[last] = silences
        self._until_last = log.durations[log.sequences] - log.times
        self._until_unseen = self._until_last + silences[log.sequences]
        self._censored = open_chances[log.sequences]
        self._finished = 1 - self._censored
        self._finished[last] = 0  # A sequence that ended here was not open after it.
        steps = np.flatnonzero(self._finished + self._censored > 0.01)
        # The longest waits come first, among all steps and among each marker's.
        self._steps = steps[np.argsort(-self._waits[steps], kind="stable")]
        self._by_marker = self._steps[np.argsort(log.markers[self._steps], kind="stable")]
        self._marker_of_each = log.markers[self._by_marker]

    def predict(self, log: EventLog) -> pd.DataFrame:
        """The open sequences of a `log`, by their numbers: the last `event`, the `silence` since,
        the chance of being `open`, and the time from the end of that silence to the sequence's own
        end, if it is open: `low`, `median` and `high`."""
        return self._with_remaining(log, self._open_in(log))

    @cached_property
    def backtest(self) -> Backtest | None:
        """How well that worked at earlier cuts of the log, or None if too few were open at them."""
        log, rng = self._log, stream(0, "backtest")
        is_over = self._censored[_last_events(log)] < OPEN_FROM
        listed = went_on = missed = 0
        scored: list[pd.DataFrame] = []
        for known, seen, sequences in self._cuts(is_over, rng):
            endings, goes_on = Endings(known), seen.sizes < log.sizes[sequences]
            table = endings._open_in(seen)
            hits = table[goes_on[table.index]]
            listed, went_on = listed + len(table), went_on + len(hits)
            missed += int(goes_on.sum()) - len(hits)
            hits = hits[is_over[sequences[hits.index]]]
            hits = hits.iloc[:: max(math.ceil(len(hits) / _MOST_AT_A_CUT), 1)]
            since_last = log.durations[sequences[hits.index]] - seen.durations[hits.index]
            facts = {
                "cut": len(scored),
                "sequence": sequences[hits.index],
                "actual": since_last - hits["silence"],
                "usual": endings._usual_remaining(seen.markers[hits["event"]]),
            }
            scored.append(endings._with_remaining(seen, hits).assign(**facts))
        if sum(map(len, scored)) < _FEWEST_TESTED:
            return None
        return _score(pd.concat(scored), len(scored), listed, went_on, missed, rng)

    def _cuts(
        self, is_over: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[EventLog, EventLog, np.ndarray]]:
        """For each cut: the log to learn from, the log to predict, and the latter's sequences."""
        log = self._log
        if not self.has_common_clock:
            # A share of the sequences is held out each time, and each is cut at a random event.
            kept = log.times <= log.times[log.offsets[:-1] + rng.integers(log.sizes)][log.sequences]
            prefixes, folds = log.keep(kept), np.arange(len(log)) % _CUTS
            for fold in range(_CUTS if len(log) >= _CUTS else 0):
                own, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
                yield log.take(rest), prefixes.take(own), own
            return
        if not is_over.any():
            return
        # After a later cut only the quick sequences would be seen to end.
        latest = min(log.until - np.quantile(log.durations[is_over], 0.9), log.origins.max())
        if not len(starts := log.origins[log.origins < latest]):
            return
        for cut in np.unique(np.linspace(np.median(starts), latest, _CUTS + 1)[1:]):
            known = log.before(cut)
            yield known, known, np.flatnonzero(log.origins < cut)

    def _open_chances(self, last: np.ndarray, silences: np.ndarray) -> np.ndarray:
        silence = self._silence
        return 1 - after_silence(silence.end_chances[last], silence.lasting(last, silences))

    def _open_in(self, log: EventLog) -> pd.DataFrame:
        last = _last_events(log)
        silences = log.silences if self.has_common_clock else np.zeros(len(log))
        chances = self._open_chances(log.markers[last], silences)
        table = pd.DataFrame({"event": last, "silence": silences, "open": chances})
        return table[chances >= OPEN_FROM]

    def _with_remaining(self, log: EventLog, table: pd.DataFrame) -> pd.DataFrame:
        events = table["event"].to_numpy()
        remaining = map(self._remaining, log.markers[events], log.times[events], table["silence"])
        low, median, high = np.reshape(list(remaining), (-1, 3)).T
        return table.assign(low=low, median=median, high=high)

    def _remaining(self, marker: int, age: float, silence: float) -> np.ndarray:
        """The interval's two ends with the median between, for one open sequence."""
        for steps in (self._steps_at(marker), self._steps):
            count = bisect_right(steps, -silence, key=lambda step: -self._waits[step])
            precedents = steps[: count : max(math.ceil(count / _MOST_PRECEDENTS), 1)]
            if self._finished[precedents].sum() >= _FEWEST_PRECEDENTS:
                break
        else:
            # Hardly any was silent for so long, so the present may be any point in the wait.
            shares = 0.5 + _INTERVAL * np.array([-0.5, 0, 0.5])
            return (silence or self._log.typical_gap) * shares / (1 - shares)
        apart = np.abs(self._log.times[precedents] - age)
        nearest = min(int(_NEAREST * math.sqrt(len(apart))), len(apart) - 1)
        apart /= np.partition(apart, nearest)[nearest] + 1e-9 * self._log.typical_gap
        precedents, weights = precedents[apart < 2], np.exp(-(apart[apart < 2] ** 2))
        # A new case falls outside the quantiles of n earlier ones more often than they do.
        effective = weights.sum() ** 2 / np.square(weights).sum()
        width = min(_INTERVAL * (1 + 2 / effective) + _FOR_DRIFT, 0.999)
        levels = 0.5 + width * np.array([-0.5, 0, 0.5])
        return self._quantiles(precedents, weights, levels) - silence

    def _usual_remaining(self, markers: np.ndarray) -> np.ndarray:
        """The baseline: the median time from each of these `markers` to the end, censored alike."""
        medians = {}
        for marker in np.unique(markers):
            steps = self._steps_at(marker)
            medians[marker] = self._median(steps) if len(steps) else self._median_of_all
        return np.array([medians[marker] for marker in markers])

    @cached_property
    def _median_of_all(self) -> float:
        return self._median(self._steps)

    def _median(self, steps: np.ndarray) -> float:
        return float(self._quantiles(steps, np.ones(len(steps)), np.array([0.5]))[0])

    def _steps_at(self, marker: int) -> np.ndarray:
        markers = self._marker_of_each
        start, stop = markers.searchsorted(np.array([marker, marker + 1], markers.dtype))
        return self._by_marker[start:stop]

    def _quantiles(self, steps: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Of the time from these events to the end. Each counts as finished and as censored, by
        the chance that its sequence was over."""
        return kaplan_meier_quantiles(
            times=np.r_[self._until_last[steps], self._until_unseen[steps]],
            weights=np.r_[weights * self._finished[steps], weights * self._censored[steps]],
            is_finished=np.arange(2 * len(steps)) < len(steps),
            levels=levels,
        )


def observed_until(log: EventLog, events: pd.DataFrame, until: Moment | None) -> EventLog:
    """The `log` of these `events`, ending with the last of them or at a later time `until`. A stray
    time far in the future ends no log, whether as an event or as the end of its file."""
    end = events["time"][~stray_times(events)].max()
    if until is not None and end == events["time"].max():
        end = max(end, pd.Timestamp(until) if log.dated else until)
    return replace(log, until=end.timestamp() if log.dated else float(end))


def open_frame(
    named: NamedLog, predicted: pd.DataFrame, next_steps: Callable[[], pd.DataFrame]
) -> pd.DataFrame:
    """The table of `Model.open_sequences`, from that of `Endings.predict` for the `named` log.
    `next_steps` gives the first guesses of `Model.next`, and is called if any sequence is open."""
    last, ids = predicted["event"].to_numpy(), named.sequence_ids[predicted.index]
    steps = (
        next_steps()
        if len(last)
        else pd.DataFrame(columns=["sequence_id", "marker", "probability"])
    )
    steps = steps.set_index("sequence_id").reindex(ids)
    ends = {
        name: named.after(last, (predicted["silence"] + predicted[part]).to_numpy())
        for name, part in (("end_time", "median"), ("end_low", "low"), ("end_high", "high"))
    }
    columns = {
        "sequence_id": ids,
        "last_marker": pd.Index(named.labels[last]).astype("str"),
        "last_time": named.clock[last],
        "open": predicted["open"].to_numpy(),
        "next_marker": steps["marker"].array,
        "probability": steps["probability"].to_numpy(float),
    }
    return pd.DataFrame(columns | ends).sort_values("end_time", kind="stable", ignore_index=True)


def kaplan_meier_quantiles(
    times: np.ndarray, weights: np.ndarray, is_finished: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """The quantiles at these `levels` of weighted `times`, of which the unfinished are censored.
    One that lies beyond all that was seen is the longest time seen."""
    order = np.argsort(times, kind="stable")
    order = order[weights[order] > 1e-3 * weights.max()]
    at_risk = np.cumsum(weights[order][::-1])[::-1]
    ended = 1 - np.cumprod(1 - is_finished[order] * weights[order] / at_risk)
    return times[order[np.minimum(np.searchsorted(ended, levels), len(order) - 1)]]


def _last_events(log: EventLog) -> np.ndarray:
    return log.offsets[1:] - 1


def _score(
    scored: pd.DataFrame,
    cuts: int,
    listed: int,
    went_on: int,
    missed: int,
    rng: np.random.Generator,
) -> Backtest:
    guesses = scored["median"], scored["usual"], (scored["usual"] - scored["silence"]).clip(lower=0)
    own, *baselines = ((guess - scored["actual"]).abs().to_numpy() for guess in guesses)
    # Neither the cuts nor the sequences are independent, so the wider interval counts.
    lead = own - min(baselines, key=np.mean)
    intervals = [paired_bootstrap(lead, scored[it].to_numpy(), rng) for it in ("cut", "sequence")]
    lows, highs = (np.array([it[end] for it in intervals], float) for end in ("low", "high"))
    is_told = not np.isnan(lows).any()
    return Backtest(
        cuts=cuts,
        listed=listed,
        went_on=went_on,
        missed=missed,
        scored=len(scored),
        error=float(own.mean()),
        coverage=float(scored["actual"].between(scored["low"], scored["high"]).mean()),
        by_last_step=float(baselines[0].mean()),
        by_last_step_less_silence=float(baselines[1].mean()),
        low=float(lows.min()) if is_told else None,
        high=float(highs.max()) if is_told else None,
    )
