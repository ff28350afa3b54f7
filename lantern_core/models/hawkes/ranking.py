"""An edge's score: how much less likely its target's events would be without it.

Where an edge has a handful of events, EM settles early on one of several rivals and never looks
back. So the shares of thin edges are worked out anew by belief propagation: each edge is either
absent or has a strength like those of the clear edges, and is weighed against what the others,
in their own doubt, leave to it.
"""

import numpy as np

from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.em import EdgeRates, Shared
from lantern_core.models.hawkes.pairs import Pairs

_THIN = 20.0  # events of support
_ROUNDS = 5
_STEP = 0.8  # of the way from a message to its update
_HOPELESS = -14.0  # log odds of an edge that is not looked at again
_EM_SHARE = 0.05  # keeps EM's order among the edges that the propagation gives up
_BACKGROUND = 0.1  # it was fitted without the thin edges, so most of it may be theirs


def losses(
    edges: EdgeRates, candidates: np.ndarray, rest_rates: np.ndarray, shared: Shared
) -> np.ndarray:
    """[edges] the sum of -log(1 - share) over each one's pairs."""
    pairs, hazards = edges.pairs, edges.hazards()
    messages = np.repeat(hazards, np.diff(pairs.pair_offsets)) * pairs.parents
    rates = _BACKGROUND * rest_rates + np.bincount(pairs.row, messages, len(rest_rates))
    thin = candidates[edges.curves.support[candidates] < _THIN]
    odds = np.zeros(len(pairs.source))
    prior = shared.strengths, np.log(shared.density / (1 - shared.density) / len(shared.strengths))
    rows = edges.batch.weights, _BACKGROUND * rest_rates, rates
    curves = hazards / np.repeat(edges.strengths(), np.diff(pairs.cell_offsets)), edges.costs
    by_em = _losses(edges, messages, rates)
    for _ in range(_ROUNDS):
        _propagate(pairs, thin, curves, prior, rows, messages, odds)
        thin = thin[odds[thin] > _HOPELESS]
    return (1 - _EM_SHARE) * _losses(edges, messages, rates) + _EM_SHARE * by_em


def _losses(edges: EdgeRates, messages: np.ndarray, rates: np.ndarray) -> np.ndarray:
    pairs = edges.pairs
    shares = np.minimum(messages / rates[pairs.row], 1.0)
    by_pair = -edges.batch.weights[pairs.row] * np.log1p(-0.999 * shares)
    return np.add.reduceat(by_pair, pairs.pair_offsets[pairs.cell_offsets[:-1]])


@compiled(error_model="numpy", fastmath=True)
def _propagate(
    pairs: Pairs,
    edges: np.ndarray,
    curves: tuple,
    prior: tuple,
    rows: tuple,
    messages: np.ndarray,
    odds: np.ndarray,
) -> None:
    """A pair's message is the rate that its edge is expected to give it, judged by the edge's
    other pairs. The rows' rates are kept equal to their floors plus their messages."""
    (shapes, costs), (strengths, prior_odds), (weights, floors, rates) = curves, prior, rows
    posterior = np.zeros(len(strengths))  # of each strength, over that of the edge's absence
    for edge in edges:
        cells = range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1])
        total = 0.0
        for index, strength in enumerate(strengths):
            ratio, log_ratio = 1.0, prior_odds - strength * costs[edge]
            for cell in cells:
                for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                    row = pairs.row[pair]
                    others = max(rates[row] - messages[pair], floors[row])
                    ratio *= (
                        1 + weights[row] * strength * shapes[cell] * pairs.parents[pair] / others
                    )
                    if ratio > 1e100:
                        ratio, log_ratio = 1.0, log_ratio + np.log(ratio)
            posterior[index] = np.exp(min(log_ratio + np.log(ratio), 200.0))
            total += posterior[index]
        odds[edge] = np.log(total + 1e-300)
        for cell in cells:
            for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                row, shape = pairs.row[pair], shapes[cell] * pairs.parents[pair]
                lift = weights[row] * shape / max(rates[row] - messages[pair], floors[row])
                mean, mass = 0.0, 1.0
                for index, strength in enumerate(strengths):
                    without = posterior[index] / (1 + strength * lift)
                    mean, mass = mean + without * strength, mass + without
                change = _STEP * (shape * mean / mass - messages[pair])
                messages[pair] += change
                rates[row] = max(rates[row] + change, floors[row])
