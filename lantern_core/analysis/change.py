"""Whether each edge's strength changed, and when: the best single cut of the log's clock."""

from dataclasses import dataclass

import numpy as np

from lantern_core.analysis.contrast import Tally, contrast, deviance
from lantern_core.analysis.offspring import Offspring

_SHORTEST = 0.05  # the least share of an edge's chances that lies on either side of a cut


@dataclass(frozen=True)
class Changes:
    events: np.ndarray  # [edges] the source's first event after the cut; -1 if there is no cut
    p_values: np.ndarray  # [edges] which allow for the search
    before: np.ndarray  # [edges] the strength on either side
    after: np.ndarray


def find_changes(offspring: Offspring, clock: np.ndarray, blockings: list[np.ndarray]) -> Changes:
    cuts = _best_cuts(offspring, clock)
    late = np.arange(len(offspring.events)) >= cuts[offspring.edges]
    before, after = Tally.of(offspring, ~late, blockings), Tally.of(offspring, late, blockings)
    return Changes(
        np.append(offspring.events, -1)[cuts],
        _tail_of_best(contrast(before, after)),
        offspring.strengths(before.caused, before.expected),
        offspring.strengths(after.caused, after.expected),
    )


def _best_cuts(offspring: Offspring, clock: np.ndarray) -> np.ndarray:
    """Each edge's first row after its likeliest change, or else the number of all rows."""
    edges = offspring.edges

    def so_far(values: np.ndarray) -> np.ndarray:
        running = np.cumsum(values) - values
        return running - running[offspring.offsets[edges]]

    expected, all_expected = so_far(offspring.expected), offspring.total(offspring.expected)[edges]
    central = np.abs(expected - all_expected / 2) < (0.5 - _SHORTEST) * all_expected
    rows = np.flatnonzero(central & (np.diff(clock[offspring.events], prepend=np.inf) > 0))
    all_caused = offspring.total(offspring.caused)[edges[rows]]
    gains = deviance(so_far(offspring.caused)[rows], expected[rows], all_caused, all_expected[rows])

    best, cuts = np.zeros(len(offspring)), np.full(len(offspring), len(edges))
    np.maximum.at(best, edges[rows], gains)
    rows = rows[gains == best[edges[rows]]]
    np.minimum.at(cuts, edges[rows], rows)
    return cuts


def _tail_of_best(scores: np.ndarray) -> np.ndarray:
    """The chance that the best of all cuts scores as high with no change (Miller and Siegmund,
    1982). The formula is for high scores, and passes 1 on its way down to a score of 1."""
    z = scores.clip(1)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    tail = density * ((z - 1 / z) * 2 * np.log(1 / _SHORTEST - 1) + 4 / z)
    return np.where(scores > 1, tail.clip(max=1), 1.0)
