"""The default model's predictions, as sums over pairs of an order and an item bought before it.

No dense array of orders by items is made. A GPU takes all the pairs at once, and a CPU takes them
in compiled loops, which are several times as fast there. Shapes are those of `OwnBatch`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from eventlens_base.compiling import compiled
from mmrnn_core.models.own_items.purchases import LONGEST_WAIT, OwnBatch
from mmrnn_core.models.recurrent.batches import add_up, pick

_WAITS = np.arange(LONGEST_WAIT, dtype=np.float32)
_LOG_WAITS = np.log1p(_WAITS)
_ZERO, _ONE, _TWO = np.arange(3, dtype=np.float32)  # a plain number would widen the arithmetic
_FUSED = {"contract", "reassoc"}  # lets the compiler fuse and reorder sums


class Sums(NamedTuple):
    """All that a loss needs of the own items, before a prediction is divided by 1 + Σ own."""

    final: Tensor  # [..., S] own, in the last order that each purchase pairs with
    own: Tensor  # [..., R] Σ own
    squares: Tensor  # [..., R] Σ own * (own + 2 shared)


class Pairs(NamedTuple):
    """All the pairs of a purchase and a later order, with both parts of that item's prediction."""

    purchases: Tensor  # [P]
    rows: Tensor  # [P] the order, among the R
    own: Tensor  # [..., P]
    shared: Tensor  # [..., P]


@dataclass(frozen=True)
class Own:
    """The weight of a purchase's item in an order that comes w + 1 orders later:

    scales[0] * exp(recent + fade * w + bend * log(1 + w)) + scales[1] * exp(lasting + drift * w)
    """

    batch: OwnBatch
    mixture: Tensor  # [..., R, K]
    curves: Tensor  # [..., 4, S] recent, fade, bend, lasting
    drift: Tensor  # [...]
    scales: Tensor  # [..., 2, R]
    is_steered: bool  # whether the weight is multiplied by the mixture too

    @cached_property
    def sums(self) -> Sums:
        """The sums over pairs, by the way that suits the device."""
        if self.mixture.is_cpu:
            return Sums(*_Looped.apply(self, self.mixture, self.curves, self.drift, self.scales))
        return self.unrolled_sums()

    def unrolled_sums(self) -> Sums:
        """The sums from tensors with an entry for every pair, as suits a GPU."""
        _, rows, own, shared = self.pairs()
        totals, squares = add_up(
            torch.stack([own, own * (own + 2 * shared)]), rows, len(self.batch.orders)
        )
        return Sums(pick(own, self.batch.spans.cumsum(0) - 1), totals, squares)

    def pairs(self) -> Pairs:
        """Every pair, purchase by purchase."""
        batch = self.batch
        purchases = torch.repeat_interleave(batch.spans, output_size=batch.pairs)
        shifts = batch.first_rows - (batch.spans.cumsum(0) - batch.spans)
        rows = torch.arange(batch.pairs, device=shifts.device) + pick(shifts, purchases)
        waits = (pick(batch.places, rows) - pick(batch.next_places, purchases)).float()
        recent, fade, bend, lasting = pick(self.curves, purchases).unbind(-2)
        recent = recent.addcmul(fade, waits).addcmul(bend, waits.log1p())
        logs = torch.stack([recent, lasting.addcmul(self.drift[..., None], waits)], dim=-2)
        own = (pick(self.scales, rows) * logs.exp()).sum(-2)
        cells = rows * self.mixture.shape[-1] + pick(batch.groups, purchases)
        mixed = pick(self.mixture.flatten(-2), cells)
        shared = mixed * pick(batch.within, purchases)
        return Pairs(purchases, rows, own * mixed if self.is_steered else own, shared)


class _Looped(torch.autograd.Function):
    """`Own.unrolled_sums` and its gradient, as compiled loops over each member of a stack."""

    @staticmethod
    def forward(context: Any, own: Own, *weights: Tensor) -> tuple[Tensor, ...]:
        stack, batch = own.drift.shape, own.batch
        purchases = _Purchases(*_arrays(getattr(batch, name) for name in _Purchases._fields))
        context.inputs = _Weights(*_by_member(weights, stack)), purchases, own.is_steered
        *sums, context.recents = _sum_pairs(*context.inputs)
        return tuple(torch.from_numpy(it).view(*stack, it.shape[1]) for it in sums)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        stack = gradients[0].shape[:-1]
        passed = _pass_back(*context.inputs, context.recents, *_by_member(gradients, stack))
        return None, *(torch.from_numpy(it).view(stack + it.shape[1:]) for it in passed)


class _Weights(NamedTuple):
    """The fields of `Own` that have a gradient, each with a first axis of members."""

    mixture: np.ndarray
    curves: np.ndarray
    drift: np.ndarray
    scales: np.ndarray


class _Purchases(NamedTuple):
    """The fields of these names in `OwnBatch`."""

    first_rows: np.ndarray
    spans: np.ndarray
    groups: np.ndarray
    within: np.ndarray
    next_places: np.ndarray
    places: np.ndarray


@compiled(fastmath=_FUSED)
def _sum_pairs(
    weights: _Weights, purchases: _Purchases, is_steered: bool
) -> tuple[np.ndarray, ...]:
    """The fields of `Sums`, and each pair's recent weight, which `_pass_back` needs again."""
    first_rows, spans, groups, within, next_places, places = purchases
    members = len(weights.drift)
    final, recents = np.empty((members, len(spans)), np.float32), _recents(weights, purchases)
    totals = np.zeros((members, len(places)), np.float32)
    squares = np.zeros_like(totals)
    for member in range(members):
        mixture, scales = weights.mixture[member], weights.scales[member]
        drifts = np.exp(weights.drift[member] * _WAITS)
        pair = np.uint64(0)  # unsigned indices need no check for a negative one
        for purchase in range(len(spans)):
            row, group, own = np.uint64(first_rows[purchase]), np.uint64(groups[purchase]), _ZERO
            level, shared = np.exp(weights.curves[member, 3, purchase]), _TWO * within[purchase]
            for _ in range(spans[purchase]):
                lasting = level * drifts[np.uint64(places[row] - next_places[purchase])]
                own = scales[0, row] * recents[member, pair] + scales[1, row] * lasting
                own *= mixture[row, group] if is_steered else _ONE
                totals[member, row] += own
                squares[member, row] += own * (own + shared * mixture[row, group])
                pair, row = pair + np.uint64(1), row + np.uint64(1)
            final[member, purchase] = own
    return final, totals, squares, recents


@compiled(fastmath=_FUSED)
def _recents(weights: _Weights, purchases: _Purchases) -> np.ndarray:
    first_rows, spans, _, _, next_places, places = purchases
    curves = weights.curves
    logs = np.empty((len(curves), spans.sum()), np.float32)
    for member in range(len(curves)):
        pair = np.uint64(0)
        for purchase in range(len(spans)):
            recent, fade = curves[member, 0, purchase], curves[member, 1, purchase]
            bend, row = curves[member, 2, purchase], np.uint64(first_rows[purchase])
            for _ in range(spans[purchase]):
                wait = np.uint64(places[row] - next_places[purchase])
                logs[member, pair] = recent + fade * _WAITS[wait] + bend * _LOG_WAITS[wait]
                pair, row = pair + np.uint64(1), row + np.uint64(1)
    return np.exp(logs)


@compiled(fastmath=_FUSED)
def _pass_back(
    weights: _Weights,
    purchases: _Purchases,
    is_steered: bool,
    recents: np.ndarray,
    d_final: np.ndarray,
    d_totals: np.ndarray,
    d_squares: np.ndarray,
) -> _Weights:
    """From the gradients d of the sums, those of the weights."""
    first_rows, spans, groups, within, next_places, places = purchases
    d_mixture, d_scales = np.zeros_like(weights.mixture), np.zeros_like(weights.scales)
    d_curves, d_drift = np.empty_like(weights.curves), np.empty_like(weights.drift)
    for member in range(len(d_drift)):
        mixture, scales = weights.mixture[member], weights.scales[member]
        pair, drifts, d_all_drifted = np.uint64(0), np.exp(weights.drift[member] * _WAITS), 0.0
        for purchase in range(len(spans)):
            row, group = np.uint64(first_rows[purchase]), np.uint64(groups[purchase])
            level, share = np.exp(weights.curves[member, 3, purchase]), within[purchase]
            d_recent = d_fade = d_bend = d_lasting = d_drifted = _ZERO
            for to_go in range(spans[purchase] - 1, -1, -1):
                wait, mixed = np.uint64(places[row] - next_places[purchase]), mixture[row, group]
                recent, lasting = recents[member, pair], level * drifts[wait]
                weight = scales[0, row] * recent + scales[1, row] * lasting
                steering, d_square = mixed if is_steered else _ONE, _TWO * d_squares[member, row]
                d_own = d_totals[member, row] + d_square * (weight * steering + mixed * share)
                d_own += _ZERO if to_go else d_final[member, purchase]
                d_mixed = d_square * steering * share + (d_own if is_steered else _ZERO)
                d_mixture[member, row, group] += d_mixed * weight
                recent, lasting = recent * d_own * steering, lasting * d_own * steering
                d_scales[member, 0, row] += recent
                d_scales[member, 1, row] += lasting
                recent, lasting = recent * scales[0, row], lasting * scales[1, row]
                d_recent, d_lasting = d_recent + recent, d_lasting + lasting
                d_fade, d_bend = d_fade + recent * _WAITS[wait], d_bend + recent * _LOG_WAITS[wait]
                d_drifted += lasting * _WAITS[wait]
                pair, row = pair + np.uint64(1), row + np.uint64(1)
            d_curves[member, 0, purchase], d_curves[member, 1, purchase] = d_recent, d_fade
            d_curves[member, 2, purchase], d_curves[member, 3, purchase] = d_bend, d_lasting
            d_all_drifted += float(d_drifted)
        d_drift[member] = d_all_drifted
    return _Weights(d_mixture, d_curves, d_drift, d_scales)


def _by_member(tensors: Iterable[Tensor], stack: torch.Size) -> list[np.ndarray]:
    """A single network counts as a stack of one."""
    return _arrays(it if stack else it[None] for it in tensors)


def _arrays(tensors: Iterable[Tensor]) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]
