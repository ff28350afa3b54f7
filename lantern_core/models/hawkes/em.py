"""Equation 2, the descendant table, as a multivariate Hawkes process.

An event of marker i raises the rate of marker j by `strength[i, j] * kernel(delay)`. What nothing
explains comes from a background rate. The table is fitted by EM.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.special import digamma

from eventlens_base.progress import SILENT, Span
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.pairs import Pairs, delay_bounds, find_pairs

BINS = 12
PLAIN_ROUNDS = 5  # of maximum likelihood, before the sparsity prior starts to act
ROUNDS = 40
SPARSITY = 0.3  # the shape of each strength's gamma prior; below 1, it favours zero
DEAD = 0.02  # an edge that explains less than this much of one event takes no further part


@dataclass(frozen=True)
class HawkesFit:
    """A fitted network of rates, and how it shares out the events that it was fitted to."""

    pairs: Pairs
    weights: np.ndarray  # [edges, shapes]: an edge's rate in each bin is `weights @ shapes`
    shapes: np.ndarray  # [shapes, bins]
    background: float  # events in a unit of time that nothing caused, over all markers
    shares: np.ndarray  # [pairs] the chance that the earlier event caused the later one
    support: np.ndarray  # [edges] the sum of its shares
    score: np.ndarray  # [edges] what the model ranks edges by


def fit_hawkes(log: EventLog, repeats: bool, look_back: int, span: Span = SILENT) -> HawkesFit:
    pairs = find_pairs(log, repeats, look_back, delay_bounds(log, look_back, BINS))
    # Sources are given, not explained; so are events tied with them.
    explained = log.times > 0
    popularity = log.popularity[log.markers]
    watched = max(log.durations.sum(), pairs.bounds[1])
    background = 0.1 * explained.sum() / watched

    kernel = 1 / pairs.bounds[1:]
    live = np.arange(len(pairs.source))
    exposure = pairs.exposure + pairs.mean_exposure.astype(np.float32)  # [live, bins]
    strength = np.zeros(len(live))
    strength[:] = pairs.closeness / (exposure @ kernel.astype(np.float32))
    for round_ in range(ROUNDS):
        span.report(0.2 + 0.7 * (round_ / ROUNDS) ** 0.5)
        rates = background * popularity
        support, by_bin = _share_events(
            pairs.offsets, pairs.child, pairs.bin, live, strength, kernel, rates
        )
        background = (1 + (background * popularity / rates)[explained].sum()) / watched
        if round_ >= PLAIN_ROUNDS and (alive := support > DEAD).mean() < 1:
            live, strength, support = live[alive], strength[alive], support[alive]
            exposure = exposure[alive]
        kernel = (by_bin + 1e-3) / (
            strength.astype(np.float32) @ exposure + 1e-3 * pairs.bounds[1:]
        )
        if round_ >= PLAIN_ROUNDS:
            support = np.exp(digamma(support + SPARSITY))
        strength = support / (exposure @ kernel.astype(np.float32))

    # One last round takes in the dead edges too, so that every candidate has a rank.
    every = np.exp(digamma(SPARSITY)) * DEAD / ((pairs.exposure + pairs.mean_exposure) @ kernel)
    every[live] = strength
    shares = np.repeat(every, np.diff(pairs.offsets)) * kernel[pairs.bin]
    rates = np.bincount(pairs.child, shares, len(log.times)) + background * popularity
    shares /= rates[pairs.child]
    gain = sum_by_edge(pairs, -np.log1p(-0.999 * shares))
    return HawkesFit(
        pairs, every[:, None], kernel[None], background, shares, sum_by_edge(pairs, shares), gain
    )


def sum_by_edge(pairs: Pairs, values: np.ndarray) -> np.ndarray:
    """[pairs] -> [edges]"""
    return np.add.reduceat(values, pairs.offsets[:-1])


@njit(nogil=True, cache=True, error_model="numpy")
def _share_events(
    offsets: np.ndarray,
    child: np.ndarray,
    bin_of: np.ndarray,
    live: np.ndarray,
    strength: np.ndarray,
    kernel: np.ndarray,
    rates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The E step: share each event among its possible parents, in proportion to their rates.

    `rates` comes in as each event's background rate and leaves as its whole rate.
    Returns the shares summed by live edge, and by bin.
    """
    for index in range(len(live)):
        for pair in range(offsets[live[index]], offsets[live[index] + 1]):
            rates[child[pair]] += strength[index] * kernel[bin_of[pair]]
    support, by_bin = np.zeros(len(live), np.float64), np.zeros(len(kernel), np.float64)
    for index in range(len(live)):
        total = 0.0
        for pair in range(offsets[live[index]], offsets[live[index] + 1]):
            share = strength[index] * kernel[bin_of[pair]] / rates[child[pair]]
            total += share
            by_bin[bin_of[pair]] += share
        support[index] = total
    return support, by_bin
