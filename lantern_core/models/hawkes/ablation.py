"""How much less likely the log is without an edge, once the target's other rates have adapted."""

from typing import NamedTuple

import numpy as np

from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.batch import Batch
from lantern_core.models.hawkes.em import OWN_MIXTURE
from lantern_core.models.hawkes.pairs import Pairs

_ROUNDS = 8
_WORTH_A_REFIT = 0.5  # a refit only lowers a gain, and a smaller one is no evidence anyway
_STEPS_PER_ROW = 8000  # bounds the work for a target with very many sources


class Shares(NamedTuple):
    """The chance that each live edge caused each row."""

    offsets: np.ndarray  # [live edges + 1]
    row: np.ndarray
    share: np.ndarray

    def total(self, values: np.ndarray) -> np.ndarray:
        """[live edges] the sum of values that are laid out like `share`."""
        return np.add.reduceat(values, self.offsets[:-1])


def shares_by_row(pairs: Pairs, live: np.ndarray, hazards: np.ndarray, rates: np.ndarray) -> Shares:
    room = len(pairs.row)
    shares = Shares(np.zeros(len(live) + 1, np.int64), np.empty(room, np.int32), np.zeros(room))
    _gather(pairs, live, hazards, rates, shares)
    return Shares(shares.offsets, *(it[: shares.offsets[-1]] for it in shares[1:]))


def gains(batch: Batch, pairs: Pairs, live: np.ndarray, shares: Shares) -> np.ndarray:
    """[live edges] the loss of log-likelihood when each is dropped."""
    found = np.zeros(len(live))
    _ablate(batch.offsets, batch.weights, np.searchsorted(live, pairs.edge_offsets), shares, found)
    return found


@compiled(error_model="numpy")
def _gather(
    pairs: Pairs, live: np.ndarray, hazards: np.ndarray, rates: np.ndarray, shares: Shares
) -> None:
    place, used = np.zeros(len(rates), np.int64), 0  # 1 + where each row's share was last written
    for index, edge in enumerate(live):
        for cell in range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1]):
            for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                row = pairs.row[pair]
                if place[row] <= shares.offsets[index]:
                    shares.row[used], place[row] = row, used + 1
                    used += 1
                shares.share[place[row] - 1] += hazards[cell] * pairs.parents[pair] / rates[row]
        shares.offsets[index + 1] = used


@compiled(error_model="numpy")
def _ablate(
    row_offsets: np.ndarray,
    weights: np.ndarray,
    edge_offsets: np.ndarray,
    shares: Shares,
    found: np.ndarray,
) -> None:
    """Rates are relative to the fitted ones, and each part costs what it supports. The fit is then
    exactly at rest, so all that a refit recovers is due to the dropped edge. The background is
    `held` towards its fitted level by its prior."""
    offsets, rows, share = shares
    rest, rates = np.ones(len(weights)), np.ones(len(weights))  # `rest` is the background's share
    support, scale = np.zeros(len(found)), np.ones(len(found))
    for edge in range(len(found)):
        for at in range(offsets[edge], offsets[edge + 1]):
            rest[rows[at]] = max(rest[rows[at]] - share[at], 1e-12)
            support[edge] += weights[rows[at]] * share[at]
            found[edge] -= weights[rows[at]] * (np.log(max(1 - share[at], 1e-12)) + share[at])

    for target in range(len(row_offsets) - 1):
        first, stop = edge_offsets[target], edge_offsets[target + 1]
        own_rows = range(row_offsets[target], row_offsets[target + 1])
        rest_support, total, refits = 1e-12, 0.0, 1
        for row in own_rows:
            rest_support += weights[row] * rest[row]
            total += weights[row]
        for edge in range(first, stop):
            refits += found[edge] > _WORTH_A_REFIT
        steps = refits * (1 + offsets[stop] - offsets[first])
        rounds = max(1, min(_ROUNDS, _STEPS_PER_ROW * len(own_rows) // steps))
        for dropped in range(first, stop):
            if found[dropped] <= _WORTH_A_REFIT:
                continue
            rest_scale, held = 1.0, rest_support * OWN_MIXTURE / (total + 1e-12)
            for edge in range(first, stop):
                scale[edge] = edge != dropped
            for round_ in range(rounds + 1):
                for row in own_rows:
                    rates[row] = rest_scale * rest[row]
                for edge in range(first, stop):
                    for at in range(offsets[edge], offsets[edge + 1]):
                        rates[rows[at]] += scale[edge] * share[at]
                if round_ == rounds:
                    break
                pull = 1e-12
                for row in own_rows:
                    rates[row] = weights[row] / rates[row]
                    pull += rest[row] * rates[row]
                rest_scale = (rest_scale * pull + held) / (rest_support + held)
                for edge in range(first, stop):
                    pull = 0.0
                    for at in range(offsets[edge], offsets[edge + 1]):
                        pull += share[at] * rates[rows[at]]
                    scale[edge] *= pull / support[edge]
            loss = (rest_scale - 1) * (rest_support + held) - held * np.log(rest_scale)
            for edge in range(first, stop):
                loss += (scale[edge] - 1) * support[edge]
            for row in own_rows:
                loss -= weights[row] * np.log(rates[row])
            found[dropped] = max(min(loss, found[dropped]), 0.0)
