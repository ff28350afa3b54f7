"""Random numbers that depend on nothing that ran before, and the bootstrap that uses them."""

from typing import TypedDict

import numpy as np
from scipy.special import ndtr, stdtrit

FEWEST_UNITS = 10  # with fewer, resampling understates the spread too much to be repaired
_RESAMPLES = 2000
_MOST_BLOCKS = 1000  # beyond this many units, they are resampled in blocks, which is as sound


def stream(seed: int, *purpose: int | str) -> np.random.Generator:
    """A generator that depends only on the seed and the purpose.

    Each purpose has its own, so work that is skipped on resuming shifts no other's numbers.
    """
    words = [part.encode() if isinstance(part, str) else [part] for part in purpose]
    return np.random.default_rng([seed, *(number for word in words for number in word)])


class Interval(TypedDict):
    """A mean difference between two methods, with its 95% interval."""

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
