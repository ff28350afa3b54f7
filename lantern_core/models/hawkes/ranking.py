"""An edge's score: how much less likely its target's events would be without it.

Where an edge has a handful of events, EM settles early on one of several rivals and never looks
back. So the shares of thin edges are worked out anew by belief propagation: each edge is either
absent or has a strength like those of the clear edges, and is weighed against what the others,
in their own doubt, leave to it.
"""

from typing import NamedTuple

import numpy as np

from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.em import EdgeRates, Shared
from lantern_core.models.hawkes.pairs import Pairs

_THIN = 20.0  # events of support
_ROUNDS = 5
_STEP = 0.8  # of the way from a message to its update
_HOPELESS = 1e-6  # the odds of an edge that is not looked at again
_HUGE = 1e90
_EM_SHARE = 0.05  # keeps EM's order among the edges that the propagation gives up
_BACKGROUND = 0.1  # it was fitted without the thin edges, so most of it may be theirs


class _Rows(NamedTuple):
    weights: np.ndarray
    floors: np.ndarray  # the rates that are left to the background
    rates: np.ndarray  # the floors plus the messages


class _Fitted(NamedTuple):
    """What EM made of the edges."""

    hazards: np.ndarray  # [cells]
    strengths: np.ndarray  # [edges]
    costs: np.ndarray  # [edges] the events that a unit of strength would cause


class _Prior(NamedTuple):
    """The three strengths that an edge may have, and the log odds of each against no edge."""

    low: float
    usual: float
    high: float
    log_odds: float


def losses(
    edges: EdgeRates, candidates: np.ndarray, rest_rates: np.ndarray, shared: Shared
) -> np.ndarray:
    """[edges] the sum of -log(1 - share) over each one's pairs."""
    pairs, floors = edges.pairs, _BACKGROUND * rest_rates
    hazards, rates, messages = edges.hazards(), floors.copy(), np.empty(len(pairs.row))
    _start(pairs, hazards, messages, rates)
    by_em, found = np.zeros((2, len(pairs.source)))
    rows = _Rows(edges.batch.weights, floors, rates)
    _add_losses(pairs, rows, messages, by_em)

    thin = candidates[edges.curves.support[candidates] < _THIN]
    fitted = _Fitted(hazards, edges.strengths(), edges.costs)
    low, usual, high = shared.strengths
    prior = _Prior(low, usual, high, np.log(shared.density / (1 - shared.density) / 3))
    for _ in range(_ROUNDS):
        thin = thin[: _propagate(pairs, thin, fitted, prior, rows, messages)]
    _add_losses(pairs, rows, messages, found)
    return (1 - _EM_SHARE) * found + _EM_SHARE * by_em


@compiled()
def _start(pairs: Pairs, hazards: np.ndarray, messages: np.ndarray, rates: np.ndarray) -> None:
    offsets, rows, parents = pairs.pair_offsets, pairs.row, pairs.parents
    for cell, hazard in enumerate(hazards):
        for pair in range(offsets[cell], offsets[cell + 1]):
            messages[pair] = hazard * parents[pair]
            rates[rows[pair]] += messages[pair]


@compiled(error_model="numpy")
def _add_losses(pairs: Pairs, rows: _Rows, messages: np.ndarray, losses: np.ndarray) -> None:
    cell_offsets, offsets, pair_rows = pairs.cell_offsets, pairs.pair_offsets, pairs.row
    weights, rates = rows.weights, rows.rates
    for edge in range(len(losses)):
        loss = 0.0
        for pair in range(offsets[cell_offsets[edge]], offsets[cell_offsets[edge + 1]]):
            share = 0.999 * min(messages[pair] / rates[pair_rows[pair]], 1.0)
            # Most shares are tiny, and the series is then as good as the logarithm.
            own = share * (1 + share / 2) if share < 1e-3 else -np.log1p(-share)
            loss += weights[pair_rows[pair]] * own
        losses[edge] = loss


@compiled(error_model="numpy", fastmath=True)
def _propagate(
    pairs: Pairs,
    edges: np.ndarray,
    fitted: _Fitted,
    prior: _Prior,
    rows: _Rows,
    messages: np.ndarray,
) -> int:
    """A pair's message is the rate that its edge is expected to give it, judged by the edge's
    other pairs. The rows' rates are kept equal to their floors plus their messages.

    The edges that are not hopeless move to the front of `edges`, and their number is returned.
    """
    hazards, costs = fitted.hazards, fitted.costs
    weights, floors, rates = rows.weights, rows.floors, rows.rates
    cell_offsets, offsets, pair_rows = pairs.cell_offsets, pairs.pair_offsets, pairs.row
    low, usual, high = prior.low, prior.usual, prior.high
    parents, kept = pairs.parents, 0
    for index in range(len(edges)):
        edge = edges[index]
        first, stop, unit = cell_offsets[edge], cell_offsets[edge + 1], 1 / fitted.strengths[edge]
        # The posterior of each strength, over that of the edge's absence.
        of_low = of_usual = of_high = 1.0
        scale = prior.log_odds
        for cell in range(first, stop):
            for pair in range(offsets[cell], offsets[cell + 1]):
                row, shape = pair_rows[pair], hazards[cell] * unit * parents[pair]
                lift = weights[row] * shape / max(rates[row] - messages[pair], floors[row])
                of_low *= 1 + low * lift
                of_usual *= 1 + usual * lift
                of_high *= 1 + high * lift
                if of_high > _HUGE:
                    scale += np.log(of_high)
                    of_low, of_usual, of_high = of_low / of_high, of_usual / of_high, 1.0
        of_low = min(of_low * np.exp(min(scale - low * costs[edge], 400.0)), _HUGE)
        of_usual = min(of_usual * np.exp(min(scale - usual * costs[edge], 400.0)), _HUGE)
        of_high = min(of_high * np.exp(min(scale - high * costs[edge], 400.0)), _HUGE)
        edges[kept] = edge
        kept += of_low + of_usual + of_high > _HOPELESS
        for cell in range(first, stop):
            for pair in range(offsets[cell], offsets[cell + 1]):
                row, shape = pair_rows[pair], hazards[cell] * unit * parents[pair]
                lift = weights[row] * shape / max(rates[row] - messages[pair], floors[row])
                # The same, without this pair.
                weak, fair = of_low / (1 + low * lift), of_usual / (1 + usual * lift)
                strong = of_high / (1 + high * lift)
                mean = (weak * low + fair * usual + strong * high) / (1 + weak + fair + strong)
                change = _STEP * (shape * mean - messages[pair])
                messages[pair] += change
                rates[row] = max(rates[row] + change, floors[row])
    return kept
