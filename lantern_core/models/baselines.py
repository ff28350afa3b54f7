"""Simple predictors of the next event, which a model has to beat to be worth its time."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, eye_array

from eventlens_base.arrays import offsets_of, ranges
from lantern_core.data.log import EventLog
from lantern_core.data.split import HeldOut
from lantern_core.models.forecast import Forecast, TopMarkers

_FORECASTS_AT_ONCE = 256
_TUNING_EVENTS = 1500
_DISTANCES = (1, 4, 20)  # how far apart the events of a counted pair may be
_FADINGS = (0.4, 0.7, 0.85, 0.95)
_BACKGROUNDS = (0.01, 0.05, 0.25, 1.0, 4.0)
_MOST_GAPS = 500_000
_FEWEST_GAPS = 5  # that a group needs for figures of its own


@dataclass(frozen=True)
class Counts:
    """Adds up the table's rows for the latest markers, fading with each step back."""

    table: csr_array  # [markers, markers]
    memory: int  # events
    fading: float = 0.7
    background: float = 0.05

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        """As `Forecaster.forecast`, with no times."""
        # A sparse product has a cost for each marker, so many markers need larger pieces.
        size = max(_FORECASTS_AT_ONCE, log.marker_count // 100)
        for piece in np.split(events, np.arange(size, len(events), size)):
            depth = np.minimum(log.positions[piece] + 1, self.memory)
            back = ranges(np.zeros_like(depth), depth)
            history = csr_array(
                (self.fading**back, log.markers[np.repeat(piece, depth) - back], offsets_of(depth)),
                (len(piece), log.marker_count),
            )
            yield Forecast(piece, history @ self.table, np.full(len(piece), self.background))


def marker_baselines(
    train: EventLog, validation: HeldOut, top_markers: TopMarkers
) -> Iterator[tuple[str, Counts]]:
    """The baselines for the next marker, each by name. They are counted on `train`, and their
    settings are those that do best on `validation`, chosen one at a time."""
    tuning = validation.thinned(_TUNING_EVENTS, run=8)
    log, events = tuning.log, tuning.events

    def by_rank(candidates: Iterable[Counts]) -> Counts:
        """A hit in the top ten counts once, and again by the inverse of its rank."""

        def merit(counts: Counts) -> float:
            total = 0.0
            for forecast in counts.forecast(log, events):
                likeliest = top_markers.rank(log, forecast, 10).markers
                _, ranks = np.nonzero(likeliest == log.markers[forecast.events + 1, None])
                total += (1 + 1 / (1 + ranks)).sum()
            return total

        return max(candidates, key=merit)

    def smoothed(counts: Counts) -> Counts:
        likelihoods = np.zeros(len(_BACKGROUNDS))
        for forecast in counts.forecast(log, events):
            for index, level in enumerate(_BACKGROUNDS):
                mixed = replace(forecast, background=np.full(len(forecast.events), level))
                likelihoods[index] += np.log(top_markers.rank(log, mixed, 1).actual + 1e-12).sum()
        return replace(counts, background=_BACKGROUNDS[likelihoods.argmax()])

    def faded(counts: Counts) -> Counts:
        return smoothed(by_rank(replace(counts, fading=fading) for fading in _FADINGS))

    tables = _pair_tables(train)
    yield "Popularity", Counts(tables[0], 0)
    yield "First-order Markov", smoothed(Counts(tables[0], 1))
    yield "Decayed counts", faded(by_rank(Counts(table, 24) for table in tables))
    if train.repeats:
        yield "Recent markers", faded(Counts(eye_array(train.marker_count, format="csr"), 64))


def gap_baselines(train: EventLog, test: HeldOut) -> Iterator[tuple[str, np.ndarray]]:
    """The baselines for the next gap, each by the name of how it groups events. For each `test`
    event, they give the mean and the median gap [2, events] of its group in `train`."""
    unit = train.typical_gap

    def pace(log: EventLog, events: np.ndarray) -> np.ndarray:
        """The mean of the last eight gaps, to the nearest power of two."""
        back = np.minimum(log.positions[events], 8)
        mean = (log.times[events] - log.times[events - back]) / np.maximum(back, 1)
        return np.where(back > 0, np.log2(mean / unit + 2**-10).round(), -11)

    groupings = {
        "overall": lambda log, events: 0 * events,
        "by position": lambda log, events: np.minimum(log.positions[events], 32),
        "by last marker": lambda log, events: log.markers[events],
        "by recent pace": pace,
    }
    known = train.followed
    known = known[:: math.ceil(len(known) / _MOST_GAPS)]
    gaps = pd.Series(train.gaps[known + 1])
    for name, group in groupings.items():
        figures = gaps.groupby(group(train, known)).agg(["mean", "median", "size"])
        figures = figures[figures.pop("size") >= _FEWEST_GAPS].reindex(group(test.log, test.events))
        yield name, figures.fillna({"mean": gaps.mean(), "median": gaps.median()}).to_numpy().T


def _pair_tables(log: EventLog) -> list[csr_array]:
    """For each of `_DISTANCES`: pairs, each worth 1 / distance, over their row's sum plus 3."""
    table, tables = csr_array((log.marker_count, log.marker_count)), []
    farthest = min(_DISTANCES[-1], log.sizes.max() - 1)
    for distance in range(1, farthest + 1):
        later = np.flatnonzero(log.positions >= distance)
        pairs = (log.markers[later - distance], log.markers[later])
        table += csr_array((np.full(len(later), 1 / distance), pairs), table.shape)
        if distance in (*_DISTANCES, farthest):
            tables.append(csr_array(diags_array(1 / (table.sum(axis=1) + 3)) @ table))
    return tables
