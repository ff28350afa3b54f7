"""Storms: stretches in which events that nothing explains come far faster than usual.

The pauses between such events are a hidden Markov chain of speeds, as in Kleinberg's model of
bursts (KDD, 2002). Each speed is a multiple of the sequence's calm rate, so one log can have storms
of seconds and of hours. How often the speed changes, and which markers come in storms, is learned
from the log by EM. A log without storms therefore learns that close events are coincidences.
"""

from typing import NamedTuple

import numpy as np

from eventlens_base.compiling import compiled
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.process import HawkesProcess

SLOWEST_STORM = 12.0  # times the calm rate
# Multiples of a sequence's calm rate. The first few are a quiet week, a usual one and a bad one.
_SPEEDS = np.r_[0.25, 1.0, 3.0, SLOWEST_STORM * 4.0 ** np.arange(8)]
_CALM = 3
_SHORT = 0.01  # of the background's mean pause
_LONGEST = 20  # mean pauses. Beyond that, a sequence is taken not to have been logged
_STORM_PRIOR = 0.002  # the chance that a storm begins after a calm pause
_CHANGE_PRIOR = 5.0  # pauses, which draw the changes of each speed towards `_usual_changes`
_RATE_PRIOR = 2.0  # events, which draw a sequence's calm rate towards the model's
_MARKER_PRIOR = 10.0  # events, which draw a marker's share in storms towards that of all markers
_FEWEST_ROUNDS, _MOST_ROUNDS, _PAUSES_IN_ALL_ROUNDS = 3, 15, 5_000_000


class Storms(NamedTuple):
    chances: np.ndarray  # [events] that each is in one storm with the one before it
    calm_rates: np.ndarray  # [sequences] of unexplained events outside storms


class _Pauses(NamedTuple):
    """The pause before each unexplained event. Time is counted in the events that the model's
    background would give, so it passes faster at a busy hour."""

    sequences: np.ndarray
    lengths: np.ndarray
    is_first: np.ndarray  # of its sequence: that pause began with the log, and is calm
    silences: np.ndarray  # [sequences] from the last event to the end of the log

    @classmethod
    def of(cls, process: HawkesProcess, log: EventLog, events: np.ndarray) -> "_Pauses":
        starts = np.full(len(log), log.origins.min()) if log.is_stream else log.origins
        latest, times, ends = (
            process.background * process.rhythm.integral(clock)
            for clock in (starts, log.clock[events], log.origins + log.ends)
        )
        sequences = log.sequences[events]
        is_first = np.diff(sequences, prepend=-1) != 0
        lengths = times - np.where(is_first, latest[sequences], np.roll(times, 1))
        np.maximum.at(latest, sequences, times)
        return cls(sequences, lengths, is_first, ends - latest)


def find_storms(
    process: HawkesProcess, log: EventLog, events: np.ndarray, markers: np.ndarray
) -> Storms:
    """The storms among these `events` of the `log`, which the `process` leaves unexplained, and
    which have these `markers`."""
    pauses, count = _Pauses.of(process, log, events), len(events)
    totals = np.bincount(markers).clip(1)
    changes = usual = _usual_changes()
    rates, odds, chances = np.ones(len(log)), np.ones(len(totals)), np.zeros(count)
    # To start with, the shortest pauses are storms: otherwise a flood would set the calm rate.
    chances[(pauses.lengths < _SHORT) & ~pauses.is_first] = 1
    for _ in range(np.clip(_PAUSES_IN_ALL_ROUNDS // max(count, 1), _FEWEST_ROUNDS, _MOST_ROUNDS)):
        longest = _LONGEST / rates
        calm, time = (
            np.bincount(pauses.sequences, (1 - chances) * each, len(log))
            for each in (1, np.minimum(pauses.lengths, longest[pauses.sequences]))
        )
        time += np.minimum(pauses.silences, longest)
        overall = (calm.sum() + _RATE_PRIOR) / (time.sum() + _RATE_PRIOR)
        rates = (calm + _RATE_PRIOR) / (time + _RATE_PRIOR / overall)
        lengths = pauses.lengths * rates[pauses.sequences]
        seen = _smooth(lengths, odds[markers], pauses.is_first, changes, chances)

        seen += _CHANGE_PRIOR * usual
        changes = seen / seen.sum(axis=1, keepdims=True)
        share = (chances.sum() + 1) / (count + 2)
        shares = (np.bincount(markers, chances) + _MARKER_PRIOR * share) / (totals + _MARKER_PRIOR)
        odds = shares / (1 - shares) * (1 - share) / share
    return Storms(chances, process.background * rates)


def _usual_changes() -> np.ndarray:
    """[speeds, speeds] the chance of each speed after each, before the log is seen. A storm starts
    at any speed, mostly keeps near it, and ends one time in five."""
    places = np.arange(len(_SPEEDS))
    near = 0.25 ** np.abs(places[:, None] - places)
    changes = np.empty_like(near)
    changes[:, :_CALM] = [0.05, 0.9, 0.05]
    changes[:_CALM, :_CALM] += 2 * np.eye(_CALM)
    changes[:_CALM, _CALM:] = 1
    changes[_CALM:, _CALM:] = near[_CALM:, _CALM:]
    stormy = np.where(places < _CALM, _STORM_PRIOR, 0.8)[:, None]
    for part, chance in ((changes[:, :_CALM], 1 - stormy), (changes[:, _CALM:], stormy)):
        part *= chance / part.sum(axis=1, keepdims=True)
    return changes


@compiled(error_model="numpy", fastmath=True)
def _smooth(
    lengths: np.ndarray,
    odds: np.ndarray,
    is_first: np.ndarray,
    changes: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """The forward and backward pass. Writes each pause's chance of a storm into `chances`, and
    returns how often each change of speed is expected to have happened. A pause's `odds` are how
    much commoner its marker is in storms."""
    speeds = len(_SPEEDS)
    forward = np.zeros((len(lengths), speeds), np.float32)
    fits = np.zeros(speeds)
    for pause in range(len(lengths)):
        if is_first[pause]:
            forward[pause, 1] = 1
            continue
        _fit_speeds(lengths[pause], odds[pause], fits)
        for speed in range(speeds):
            before = 0.0
            for last in range(speeds):
                before += forward[pause - 1, last] * changes[last, speed]
            fits[speed] *= before
        total = fits.sum()
        for speed in range(speeds):
            forward[pause, speed] = fits[speed] / total

    seen, backward = np.zeros((speeds, speeds)), np.ones(speeds)
    for pause in range(len(lengths) - 1, -1, -1):
        chances[pause] = 0
        if is_first[pause]:
            backward[:] = 1
            continue
        _fit_speeds(lengths[pause], odds[pause], fits)
        for speed in range(speeds):
            fits[speed] *= backward[speed]
        total = 0.0
        for last in range(speeds):
            backward[last] = 0
            for speed in range(speeds):
                backward[last] += changes[last, speed] * fits[speed]
            total += forward[pause - 1, last] * backward[last]
        for last in range(speeds):
            backward[last] /= total
            for speed in range(speeds):
                both = forward[pause - 1, last] * changes[last, speed] * fits[speed] / total
                seen[last, speed] += both
                chances[pause] += both * (speed >= _CALM)
    return seen


@compiled(error_model="numpy", fastmath=True)
def _fit_speeds(length: float, odds: float, fits: np.ndarray) -> None:
    """The likelihood of one pause at each speed, up to a common factor."""
    for speed in range(len(fits)):
        fits[speed] = _SPEEDS[speed] * np.exp(max((_SPEEDS[0] - _SPEEDS[speed]) * length, -60.0))
        if speed >= _CALM:
            fits[speed] *= odds
