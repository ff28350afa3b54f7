"""The network as the user sees it: tables of edges and of markers."""

import numpy as np
import pandas as pd
from numba import njit

from eventlens_base.arrays import Arrays
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.em import HawkesFit

_PROVISIONAL_EDGES = 10_000
_FIGURES = ("score", "significant", "support", "probability", "median_delay")


def provisional_edges(log: EventLog, names: pd.Index) -> pd.DataFrame:
    """A first network that needs no fit: how often the target directly follows the source."""
    later = np.flatnonzero((log.gaps > 0) & (log.markers != np.roll(log.markers, 1)))
    keys = log.markers[later - 1] * log.marker_count + log.markers[later]
    keys, counts = np.unique(keys, return_counts=True)
    best = np.argsort(-counts, kind="stable")[:_PROVISIONAL_EDGES]
    source, target = np.divmod(keys[best], log.marker_count)
    return pd.DataFrame(
        {"source": names[source], "target": names[target], "score": counts[best].astype(float)}
    )


def describe_edges(log: EventLog, table: HawkesFit, significant: np.ndarray) -> Arrays:
    """The columns of the edge table, best edge first. A marker is not its own edge."""
    pairs = table.pairs
    score = table.score.astype(np.float32)  # so that rounding does not decide between equals
    order = np.argsort(-score, kind="stable")
    order = order[(pairs.source != pairs.target)[order]]
    columns = {
        "source": pairs.source,
        "target": pairs.target,
        "score": score,
        "significant": significant,
        "support": table.support,
        "probability": np.minimum(table.support / log.counts[pairs.source], 1.0),
        "median_delay": _weighted_medians(pairs.offsets, pairs.delay, table.shares),
    }
    return {name: column[order] for name, column in columns.items()}


def edge_frame(edges: Arrays, generator_score: np.ndarray, names: pd.Index) -> pd.DataFrame:
    ends = {end: names[edges[end]] for end in ("source", "target")}
    frame = pd.DataFrame(ends | {name: edges[name] for name in _FIGURES})
    return frame.astype({"score": float}).assign(generator_score=generator_score.astype(float))


def marker_frame(log: EventLog, edges: Arrays, names: pd.Index) -> pd.DataFrame:
    """A marker's influence is the number of other markers' events that are put down to it."""
    return pd.DataFrame(
        {
            "marker": names,
            "events": log.counts,
            "starts": np.bincount(log.markers[log.offsets[:-1]], minlength=len(names)),
            "influence": np.bincount(edges["source"], edges["support"], len(names)),
        }
    )


@njit(nogil=True, cache=True, error_model="numpy")
def _weighted_medians(offsets: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each run, the least value with half of the weight at or below it, found by bisection."""
    medians = np.zeros(len(offsets) - 1, np.float64)
    for run in range(len(medians)):
        low, high, half = np.inf, -np.inf, 0.0
        for at in range(offsets[run], offsets[run + 1]):
            low, high, half = min(low, values[at]), max(high, values[at]), half + weights[at] / 2
        while low < high:
            middle, below, under, over = (low + high) / 2, 0.0, low, high
            for at in range(offsets[run], offsets[run + 1]):
                if values[at] <= middle:
                    below, under = below + weights[at], max(under, values[at])
                else:
                    over = min(over, values[at])
            low, high = (low, under) if below >= half * (1 - 1e-6) else (over, high)
        medians[run] = low
    return medians
