"""Runs of unequal length laid end to end, as sequences of events and of orders are."""

from collections.abc import Collection

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of these runs starts when they are laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`start, start + 1, ...` for each start and length, joined end to end."""
    return np.repeat(starts - offsets_of(lengths)[:-1], lengths) + np.arange(lengths.sum())


def chunks(costs: np.ndarray, budget: float) -> list[np.ndarray]:
    """Consecutive runs of indices, each costing about `budget`."""
    chunk = offsets_of(costs)[:-1] // budget
    return np.split(np.arange(len(costs)), np.flatnonzero(np.diff(chunk)) + 1)


def pooled(counts: Collection[int], fewest: float) -> np.ndarray:
    """Number consecutive runs that each count `fewest` or more. A thin rest joins the last."""
    runs, run, held, left = [], 0, 0, sum(counts)
    for count in counts:
        if min(held, left) >= fewest:
            run, held = run + 1, 0
        runs.append(run)
        held, left = held + count, left - count
    return np.array(runs, dtype=int)
