"""The compiled loops of EM. They update their arrays in place."""

from typing import NamedTuple

import numpy as np

from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.pairs import Pairs

SPARSITY = 0.3  # the shape of each strength's gamma prior; below 1, it favours zero


class Curves(NamedTuple):
    """An edge's rate in a bin is `pooled * kernel`, plus `own` if it has a cell there."""

    pooled: np.ndarray  # [edges]
    own: np.ndarray  # [cells]
    support: np.ndarray  # [edges]
    cell_support: np.ndarray  # [cells]


@compiled(error_model="numpy")
def add_rates(
    pairs: Pairs, live: np.ndarray, curves: Curves, kernel: np.ndarray, rates: np.ndarray
) -> None:
    for edge in live:
        for cell in range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1]):
            hazard = curves.pooled[edge] * kernel[pairs.bin[cell]] + curves.own[cell]
            for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                rates[pairs.row[pair]] += hazard * pairs.parents[pair]


@compiled(error_model="numpy")
def expect(
    pairs: Pairs, live: np.ndarray, curves: Curves, kernel: np.ndarray, inverse_rates: np.ndarray
) -> None:
    """The E step: the support of each live edge, and of each of its cells."""
    for edge in live:
        support = 0.0
        for cell in range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1]):
            pull = 0.0
            for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                pull += pairs.parents[pair] * inverse_rates[pairs.row[pair]]
            pull *= curves.pooled[edge] * kernel[pairs.bin[cell]] + curves.own[cell]
            curves.cell_support[cell] = pull
            support += pull
        curves.support[edge] = support


@compiled(error_model="numpy")
def maximise(
    pairs: Pairs,
    live: np.ndarray,
    curves: Curves,
    costs: np.ndarray,
    concentrations: np.ndarray,
    is_sparse: bool,
) -> None:
    """The M step. An edge's delays are a Dirichlet draw around the shared kernel's, so its curve
    passes from that to its own as its support grows."""
    for edge in live:
        cells = range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1])
        support = 0.0
        for cell in cells:
            support += curves.cell_support[cell]
        events = support
        if is_sparse:  # exp(digamma(x)), the variational update under the gamma prior
            x = support + SPARSITY
            events = (x + 0.5 + 1 / (24 * x + 12)) * np.exp(-1 / x)
        scale = events / (support + concentrations[edge])
        curves.pooled[edge] = scale * concentrations[edge] / costs[edge]
        for cell in cells:
            exposure = pairs.exposure[edge, pairs.bin[cell]]
            curves.own[cell] = scale * curves.cell_support[cell] / exposure


@compiled(error_model="numpy", fastmath=True)
def mix(
    offsets: np.ndarray,
    guesses: np.ndarray,
    inverse_rates: np.ndarray,
    rates: np.ndarray,
    prior: np.ndarray,
    exposure: np.ndarray,
    mixture: np.ndarray,
    support: np.ndarray,
) -> None:
    """Both steps for each target's mixture of the background's guesses, and its rows' `rates`."""
    for target in range(len(mixture)):
        for guess in range(len(prior)):
            pull = 0.0
            for row in range(offsets[target], offsets[target + 1]):
                pull += guesses[row, guess] * inverse_rates[row]
            support[target, guess] = mixture[target, guess] * pull
            mixture[target, guess] = (support[target, guess] + prior[guess]) / exposure[target]
        for row in range(offsets[target], offsets[target + 1]):
            rate = 0.0
            for guess in range(len(prior)):
                rate += guesses[row, guess] * mixture[target, guess]
            rates[row] = rate
