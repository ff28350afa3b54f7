"""Predictions of the next event, in the one form that every model and baseline gives them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from eventlens_base.compiling import compiled
from lantern_core.data.log import Cascades, EventLog, HeldBack, held_back

LONGEST_COMPARED = 500  # events of a generated cascade and of a real one


@dataclass(frozen=True)
class Forecast:
    """After each of some events, a marker's chance is in proportion to
    `weights[event, marker] + background[event] * popularity[marker]`, times its
    recurrence if the sequence has had it."""

    events: np.ndarray  # [n] places in the log
    weights: csr_array  # [n, markers]
    background: np.ndarray  # [n]
    gaps: np.ndarray | None = None  # [2, n] the mean and the median time to the next event
    ends: np.ndarray | None = None  # [n] the chance that there is none


class Forecaster(Protocol):
    """Anything that predicts the next event."""

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        """What follows each of these events, from its sequence up to it alone; in pieces."""


class Simulator(Protocol):
    """Anything that generates cascades."""

    def sample(self, starts: EventLog, copies: int, rng: np.random.Generator) -> Cascades:
        """Continue each of these sequences, all of one length, `copies` times to its end."""


class Process(Forecaster, Simulator, Protocol):
    """A model that does both."""

    @property
    def recurrence(self) -> np.ndarray:
        """[markers] the factor on a marker's chance once its sequence has had it."""


class Ranking(NamedTuple):
    """The likeliest markers after each event of a `Forecast`."""

    markers: np.ndarray  # [n, top] most likely first; -1 where the possible markers run out
    probabilities: np.ndarray  # [n, top]
    actual: np.ndarray  # [n] the probability of the log's next marker, for events that have one
    totals: np.ndarray  # [n] what the forecast's chances summed to


class TopMarkers:
    """Normalises forecasts and finds their likeliest markers, without visiting every marker.

    Args:
        popularity: [markers] each one's share of the background.
        recurrence: [markers] the factor on each one's chance once its sequence has had it.
    """

    def __init__(self, popularity: np.ndarray, recurrence: np.ndarray) -> None:
        self._markers = _Markers(
            popularity=np.append(popularity, 0.0),  # The unknown marker is never predicted.
            by_popularity=np.argsort(-popularity, kind="stable"),
            recurrence=np.append(recurrence, 1.0),
        )

    def rank(self, log: EventLog, forecast: Forecast, top: int) -> Ranking:
        """The `top` likeliest markers of a `forecast` for events of this `log`."""
        events, weights = forecast.events, forecast.weights
        shape = (len(events), min(top, len(self._markers.by_popularity)))
        ranking = Ranking(np.full(shape, -1), np.zeros(shape), *np.zeros((2, len(events))))
        rows = _Rows(
            events=events,
            offsets=weights.indptr.astype(np.int64),
            targets=weights.indices.astype(np.int64),
            weights=weights.data.astype(np.float64),
            background=forecast.background.astype(np.float64),
        )
        had = held_back(log, self._markers.recurrence, events)
        _rank(rows, self._markers, log.markers, had, ranking)
        return ranking


class _Markers(NamedTuple):
    popularity: np.ndarray  # [markers + 1]
    by_popularity: np.ndarray  # [markers] the most popular first
    recurrence: np.ndarray  # [markers + 1]


class _Rows(NamedTuple):
    """A `Forecast` for compiled code, with its sparse weights as offsets, targets and weights."""

    events: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    background: np.ndarray


@compiled(error_model="numpy")
def _rank(rows: _Rows, known: _Markers, markers: np.ndarray, had: HeldBack, out: Ranking) -> None:
    """Fill `out`. `markers` are those of the log's events."""
    popularity, by_popularity, recurrence = known.popularity, known.by_popularity, known.recurrence
    best, probabilities, actual = out.markers, out.probabilities, out.actual
    events, offsets, background = rows.events, rows.offsets, rows.background
    top = best.shape[1]
    # 1 + the latest row whose sequence had had each marker, and the latest that ranked it.
    seen, done = np.zeros(len(popularity), np.int64), np.zeros(len(popularity), np.int64)
    for row in range(len(events)):
        following = markers[min(events[row] + 1, len(markers) - 1)]
        total = background[row]
        for first in had.firsts[had.starts[row] : had.stops[row]]:
            seen[markers[first]] = row + 1
            total -= background[row] * popularity[markers[first]] * (1 - recurrence[markers[first]])
        total, actual[row] = max(total, 0.0), background[row] * popularity[following]

        # First the markers with a weight; then, of the others, only the most popular can rank.
        listed, others = offsets[row + 1] - offsets[row], 0
        for at in range(listed + len(by_popularity)):
            marker = rows.targets[offsets[row] + at] if at < listed else by_popularity[at - listed]
            if done[marker] > row:
                continue
            done[marker] = row + 1
            weight = rows.weights[offsets[row] + at] if at < listed else 0.0
            factor = recurrence[marker] if seen[marker] > row else 1.0
            total += weight * factor
            if marker == following:
                actual[row] += weight
            weight = (weight + background[row] * popularity[marker]) * factor
            place = top
            while place > 0 and weight > probabilities[row, place - 1]:
                place -= 1
                if place + 1 < top:
                    best[row, place + 1] = best[row, place]
                    probabilities[row, place + 1] = probabilities[row, place]
            if place < top:
                best[row, place], probabilities[row, place] = marker, weight
            others += at >= listed and factor == 1
            if others == top:
                break
        if seen[following] > row:
            actual[row] *= recurrence[following]
        out.totals[row] = total
        if total > 0:
            actual[row] /= total
            for place in range(top):
                probabilities[row, place] /= total
