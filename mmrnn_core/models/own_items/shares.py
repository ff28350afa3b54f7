"""A batch's predictions, which are never made dense, and the sums over pairs that a loss needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch.nn import functional

from mmrnn_core.models.own_items import loops
from mmrnn_core.models.own_items.pairs import PairBatch
from mmrnn_core.models.recurrent.batches import Batch


class Own(NamedTuple):
    """The weight of a line's item in an order that comes w + 1 orders later:

    scales[0] * exp(recent + fade * w + bend * log(1 + w)) + scales[1] * exp(lasting + drift * w)
    """

    curves: Tensor  # [4, L] recent, fade, bend, lasting
    drift: Tensor  # []
    scales: Tensor  # [2, C * T]


class Sums(NamedTuple):
    bought: Tensor  # [L] shared + own, for each line in its own order
    own: Tensor  # [C * T] Σ own
    squares: Tensor  # [C * T] Σ own * (own + 2 shared)


@dataclass(frozen=True)
class Shares:
    """prediction[i] = (shared[i] + own[i]) / (1 + Σ own)

    shared[i] = mixture[group of i] * within[i]
    """

    batch: Batch
    mixture: Tensor  # [C * T, K]
    groups: Tensor  # [L]
    within: Tensor  # [L]
    own: Own | None  # unless the model has no base
    is_steered: bool  # whether own is multiplied by the mixture too

    @cached_property
    def sums(self) -> Sums:
        if self.own is None:
            nothing = self.mixture.new_zeros(len(self.mixture))
            return Sums(self._shared(), nothing, nothing)
        if self.mixture.is_cpu:
            return Sums(*_Looped.apply(self, self.mixture, *self.own))
        return self.unrolled_sums()

    def unrolled_sums(self) -> Sums:
        """With an entry for every pair, as suits a GPU."""
        batch, nothing = cast(PairBatch, self.batch), self.mixture.new_zeros(len(self.mixture))
        lines, waits = batch.unrolled()
        rows, own, shared = self.at_pairs(lines, waits)
        latest = torch.arange(len(batch.back), device=lines.device) - batch.back
        fulfilled = batch.spans.cumsum(0).index_select(0, latest).masked_fill(batch.back == 0, 0)
        return Sums(
            self._shared() + functional.pad(own, (1, 0)).index_select(0, fulfilled),
            nothing.index_add(0, rows, own),
            nothing.index_add(0, rows, own * (own + 2 * shared)),
        )

    def at_pairs(self, lines: Tensor, waits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For some pairs: the order's place in the flattened [C, T], own and shared."""
        curves, drift, scales = cast(Own, self.own)
        rows = self.batch.rows.index_select(0, lines) + 1 + waits
        recent, fade, bend, lasting = curves.index_select(1, lines)
        logs = recent + fade * waits + bend * waits.log1p(), lasting + drift * waits
        own = (scales.index_select(1, rows) * torch.stack(logs).exp()).sum(0)
        mixed = self._mixed(rows, self.groups.index_select(0, lines))
        shared = mixed * self.within.index_select(0, lines)
        return rows, own * mixed if self.is_steered else own, shared

    def _shared(self) -> Tensor:
        return self._mixed(self.batch.rows, self.groups) * self.within

    def _mixed(self, rows: Tensor, groups: Tensor) -> Tensor:
        return self.mixture.flatten().index_select(0, rows * self.mixture.shape[1] + groups)


class _Looped(torch.autograd.Function):
    """`Shares.unrolled_sums` as compiled loops, which on a CPU are several times as fast."""

    @staticmethod
    def forward(context: Any, shares: Shares, *weights: Tensor) -> tuple[Tensor, ...]:
        batch = cast(PairBatch, shares.batch)
        fixed = batch.rows, batch.spans, batch.back, shares.groups, shares.within
        arrays = (it.detach().contiguous().numpy() for it in (*weights, *fixed))
        context.inputs = *arrays, shares.is_steered
        *sums, context.recents = loops.sum_pairs(*context.inputs)
        return tuple(map(torch.from_numpy, sums))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        arrays = (it.contiguous().numpy() for it in gradients)
        passed = loops.pass_back(*context.inputs, context.recents, *arrays)
        return None, *map(torch.from_numpy, passed)
