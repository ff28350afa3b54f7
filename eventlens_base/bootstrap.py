"""How sure a difference between two methods is, given that observations come in clusters."""

from typing import TypedDict

import numpy as np
from scipy.special import ndtr, stdtrit

FEWEST_UNITS = 10  # with fewer, resampling understates the spread too much to be repaired
_RESAMPLES = 2000
_MOST_BLOCKS = 1000  # beyond this many units, they are resampled in blocks, which is as sound


class Interval(TypedDict):
    difference: float
    low: float | None  # the bounds are None where the data cannot tell
    high: float | None


def paired_bootstrap(
    differences: np.ndarray, units: np.ndarray, rng: np.random.Generator
) -> Interval:
    """The mean difference, with a 95% interval from resampling whole units, such as customers.

    Plain percentiles are too narrow for few units, so they are widened to the levels that
    Student's t would give (Hesterberg's expanded percentile interval).
    """
    blocks = np.unique(units, return_inverse=True)[1] % _MOST_BLOCKS
    sums, counts = np.bincount(blocks, differences), np.bincount(blocks)
    size, mean = len(sums), float(sums.sum() / max(counts.sum(), 1))
    if size < FEWEST_UNITS:
        return {"difference": mean, "low": None, "high": None}
    draws = rng.integers(size, size=(_RESAMPLES, size))
    tail = ndtr(stdtrit(size - 1, 0.025) * np.sqrt(size / (size - 1)))
    low, high = np.quantile(sums[draws].sum(1) / counts[draws].sum(1), [tail, 1 - tail])
    return {"difference": mean, "low": float(low), "high": float(high)}
