"""Whether an edge's strength differs between two parts of a log, or between two logs.

A difference must pass two tests. The first compares the events put down to the edge, as Poisson
counts whose variance is inflated to what whole blocks show. Coincidences count there too, and a
storm or a busier target makes more of them. They are as common just before the source as just
after it, so the second test compares what is left once the mirror image is taken away.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr, xlogy

from lantern_core.analysis.offspring import Offspring
from lantern_core.data.log import EventLog

LEVEL = 0.05  # the share of false findings that a list of differences may hold
SLICES = 60  # of the clock; bursts and storms mostly fall within one
_TINY = 1e-9
_TOLERANCE = 1.2  # a ratio this small is no difference: rival causes and flapping bring as much
_GONE = 0.25  # an edge that keeps less than this share of its strength counts as absent


@dataclass(frozen=True)
class Tally:
    """Totals by edge over one side of a comparison, and their variances."""

    expected: np.ndarray
    caused: np.ndarray
    caused_variance: np.ndarray
    net: np.ndarray  # `caused` less its mirror image
    net_variance: np.ndarray

    @classmethod
    def of(cls, offspring: Offspring, rows: np.ndarray, blockings: list[np.ndarray]) -> "Tally":
        """Over the `rows` of this mask. Of several ways to block events, the noisiest counts."""
        expected = offspring.total(offspring.expected * rows)
        shares = offspring.expected * rows / np.maximum(expected, _TINY)[offspring.edges]
        figures = []
        for values in (offspring.caused * rows, (offspring.caused - offspring.mirrored) * rows):
            total = offspring.total(values)
            residuals = values - shares * total[offspring.edges]
            variances = [offspring.scatter(residuals, blocks) for blocks in blockings]
            figures += [total, np.max(variances, axis=0)]
        return cls(expected, *figures)


def time_slices(log: EventLog, count: int = SLICES) -> np.ndarray:
    """For each event, which of up to `count` stretches of time it lies in. They are alike in the
    product of their events and their length, so neither a storm nor a silence takes up many."""
    moments, of_event, events = np.unique(log.clock, return_inverse=True, return_counts=True)
    running = np.cumsum(np.sqrt(events * np.diff(moments, prepend=moments[0])))
    return np.searchsorted(np.unique(running[-1] * np.arange(1, count) / count), running)[of_event]


def deviance(
    caused: np.ndarray, expected: np.ndarray, all_caused: np.ndarray, all_expected: np.ndarray
) -> np.ndarray:
    """Twice the log likelihood that Poisson counts gain when a part has a rate of its own."""

    def fit(count: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        return xlogy(count.clip(0), count.clip(_TINY) / exposure.clip(_TINY))

    rest = fit(all_caused - caused, all_expected - expected)
    return 2 * (fit(caused, expected) + rest - fit(all_caused, all_expected)).clip(0)


def contrast(first: Tally, second: Tally) -> np.ndarray:
    """For each edge, the lesser of the two tests as a standard normal score, from zero up."""
    way = np.sign(first.caused * second.expected - second.caused * first.expected)
    first = replace(first, expected=first.expected * np.where(way > 0, _TOLERANCE, 1))
    second = replace(second, expected=second.expected * np.where(way < 0, _TOLERANCE, 1))

    caused, expected = first.caused + second.caused, first.expected + second.expected
    dispersion = (first.caused_variance + second.caused_variance) / caused.clip(_TINY)
    counts = np.sqrt(deviance(first.caused, first.expected, caused, expected) / dispersion.clip(1))

    # Both differences of rates are multiplied through by the two exposures.
    counts *= way * (first.caused * second.expected - second.caused * first.expected) > 0
    net = first.net * second.expected - second.net * first.expected
    variance = first.net_variance * second.expected**2 + second.net_variance * first.expected**2
    score = np.minimum(counts, way * net / np.sqrt(variance.clip(_TINY))).clip(0)
    return -ndtri(stdtr(SLICES - 2, -score).clip(1e-300))  # the variances are estimates


def name_changes(before: np.ndarray, after: np.ndarray, q_values: np.ndarray) -> np.ndarray:
    """appeared, vanished, stronger or weaker; blank where the difference may be noise."""
    kinds = {
        "": ~(q_values <= LEVEL),
        "appeared": before < _GONE * after,
        "vanished": after < _GONE * before,
        "stronger": before < after,
    }
    return np.select(list(kinds.values()), list(kinds), "weaker")
