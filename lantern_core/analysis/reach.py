"""How many other markers descend from a source, by simulation."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lantern_core.data.log import lone_sources
from lantern_core.models.forecast import Simulator
from lantern_core.models.hawkes.process import HawkesProcess

SHORTLIST = 48  # sources that are simulated when all markers compete
_FIRST_ROUND = 32  # simulations of each source; each round then doubles those still in doubt
_MOST_EVENTS = 500_000  # in all rounds
_APART = 2.6  # standard errors; more than 1.96, since the order is looked at after every round


class Simulations(NamedTuple):
    """How many other markers each simulated cascade reached."""

    whole: np.ndarray  # [sources, count]
    cut: np.ndarray  # [sources, count] with the removed markers cut out
    events: int  # in all the cascades


def simulate(
    simulator: Simulator,
    sources: np.ndarray,
    marker_count: int,
    removed: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> Simulations:
    """Grow `count` cascades from each of the `sources`, and measure them whole and without the
    `removed` markers."""
    if not len(sources):
        return Simulations(np.zeros((0, count)), np.zeros((0, count)), 0)
    cascades = simulator.sample(lone_sources(sources, marker_count), count, rng)
    whole, cut = (cascades.reach(gone).reshape(-1, count) for gone in (removed[:0], removed))
    return Simulations(whole, cut, len(cascades.parents))


def with_interval(mean: np.ndarray, error: np.ndarray) -> dict[str, np.ndarray]:
    """The columns reach, low and high, for a `mean` with this standard `error`."""
    return {"reach": mean, "low": np.maximum(mean - 1.96 * error, 0), "high": mean + 1.96 * error}


def shortlist(process: HawkesProcess, count: int) -> np.ndarray:
    """The `count` markers that have the most descendants in the `process` within five steps, if no
    two paths ever met."""
    markers = len(process.popularity)
    chances = -np.expm1(-process.hazard @ np.diff(process.bounds))
    steps = csr_array((chances, process.targets, process.offsets[:-1]), (markers, markers))
    descendants = np.zeros(markers)
    for _ in range(5):
        descendants = steps @ (1 + descendants) - steps.diagonal() * (1 + descendants)
    return np.sort(np.argsort(-descendants, kind="stable")[:count])


def rank(
    simulator: Simulator,
    sources: np.ndarray,
    marker_count: int,
    removed: np.ndarray,
    top: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The table of `Model.rank_reach` for the `top` of these `sources`, with markers as numbers.

    Those whose place is in doubt are simulated again, until none is or the budget is spent.
    """
    counts, sums, squares, without = np.zeros((4, len(sources)))
    doubtful, count, spent = np.arange(len(sources)), _FIRST_ROUND, 0
    while True:
        whole, cut, events = simulate(
            simulator, sources[doubtful], marker_count, removed, count, rng
        )
        counts[doubtful] += count
        for total, values in ((sums, whole), (squares, whole**2), (without, cut)):
            total[doubtful] += values.sum(axis=1)
        mean = sums / counts
        variance = np.maximum(squares / counts - mean**2, 0) / (counts - 1)
        best = np.argsort(-mean, kind="stable")[:top]
        # One stray simulation is allowed for, so that a run of equal results proves nothing.
        margin = _APART * np.sqrt((variance + counts**-2)[best, None] + variance + counts**-2)
        follows = np.argsort(np.argsort(-mean, kind="stable")) > np.arange(len(best))[:, None]
        close = follows & (mean[best, None] - mean <= margin)  # [top, sources]
        mean_size = events / max(count * len(doubtful), 1)
        spent += events
        doubtful = np.union1d(best[close.any(axis=1)], np.flatnonzero(close.any(axis=0)))
        count = min(2 * count, int((_MOST_EVENTS - spent) / max(mean_size * len(doubtful), 1)))
        if not len(doubtful) or count < _FIRST_ROUND:
            break
    columns = {
        "marker": sources[best],
        **with_interval(mean[best], np.sqrt(variance[best])),
        "simulations": counts[best].astype(int),
        "settled": ~close.any(axis=1),
        "reach_without": (without / counts)[best],
    }
    return pd.DataFrame(columns)
