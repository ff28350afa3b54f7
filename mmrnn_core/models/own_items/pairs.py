"""The default model's predictions, as sums over pairs of an order and an item bought before it.

No dense array of orders by items is made. A GPU takes all the pairs at once, and a CPU takes them
in compiled loops, which are several times as fast there. Shapes are those of `Batch`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eventlens_base.arrays import chunks, offsets_of
from eventlens_base.compiling import compiled
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.recurrent.batches import Batch, Loader, Members

_LONGEST_WAIT = 60  # orders without an item, after which it is no longer one of the customer's own
DECAY = 0.9  # for each order, as in the decayed mean
_FAST_DECAY = 0.6
LINE_FEATURES, ORDER_FEATURES = 8, 6
_CHUNK_LINES = 2_000_000
_WAITS = np.arange(_LONGEST_WAIT, dtype=np.float32)
_LOG_WAITS = np.log1p(_WAITS)
_ZERO, _ONE, _TWO = np.arange(3, dtype=np.float32)  # a plain number would widen the arithmetic
_FUSED = {"contract", "reassoc"}  # lets the compiler fuse and reorder sums


@dataclass(frozen=True)
class PairBatch(Batch):
    """A line pairs with the orders that follow it, up to the next that holds its item.

    `_Purchases` lists the features.
    """

    of_lines: Tensor  # [L, features]
    of_orders: Tensor  # [C * T + 1, features]
    spans: Tensor  # [L] how many orders each line pairs with
    back: Tensor  # [L] how many lines ago its item last came, or 0 if it is new
    pairs: int  # P, the sum of the spans

    def unrolled(self) -> tuple[Tensor, Tensor]:
        """Each pair's line, and the number of orders between that line and its own order, [P]."""
        lines = torch.repeat_interleave(self.spans, output_size=self.pairs)
        firsts = (self.spans.cumsum(0) - self.spans).index_select(0, lines)
        return lines, torch.arange(self.pairs, device=lines.device) - firsts


class PairLoader(Loader):
    """Gathers `PairBatch`es. Only lines are stored, since the pairs are many times more."""

    def __init__(self, orders: Orders, device: torch.device) -> None:
        super().__init__(orders, device)
        parts, everyone = [], np.arange(len(orders.lengths))
        for chunk in chunks(orders.lines(everyone, orders.lengths), _CHUNK_LINES):
            part = orders.take(chunk, orders.lengths[chunk])
            y = part.histograms()
            first_lines, items = y.indptr.astype(np.int64), y.indices.astype(np.int32)
            found = _follow_purchases(
                part.starts, part.days, first_lines, items, y.data, y.shape[1]
            )
            parts.append(found._replace(of_lines=torch.from_numpy(found.of_lines).half().numpy()))
        purchases = _Purchases(*map(np.concatenate, zip(*parts, strict=True)))
        self._of_lines = self.put(purchases.of_lines)
        self._of_orders = self.put(np.pad(purchases.of_orders, ((0, 1), (0, 0))))
        self._spans, self._back = self.put(purchases.spans), self.put(purchases.back)
        self._pair_offsets = offsets_of(purchases.owned)

    def gather(self, members: Members) -> PairBatch:
        batch, first = super().gather(members), self.orders.starts[members.sequences]
        pairs = int((self._pair_offsets[first + members.lengths] - self._pair_offsets[first]).sum())
        to_go = batch.lengths[:, None] - 1 - torch.arange(batch.orders.shape[1], device=self.device)
        spans = self._spans.index_select(0, batch.lines).long()
        return PairBatch(
            **vars(batch),
            of_lines=self._of_lines.index_select(0, batch.lines).float(),
            of_orders=self._of_orders.index_select(
                0, functional.pad(batch.orders.flatten(), (0, 1))
            ),
            spans=spans.minimum(to_go.flatten().index_select(0, batch.rows)),
            back=self._back.index_select(0, batch.lines),
            pairs=pairs,
        )


class Own(NamedTuple):
    """The weight of a line's item in an order that comes w + 1 orders later:

    scales[0] * exp(recent + fade * w + bend * log(1 + w)) + scales[1] * exp(lasting + drift * w)
    """

    curves: Tensor  # [4, L] recent, fade, bend, lasting
    drift: Tensor  # []
    scales: Tensor  # [2, C * T]


class Sums(NamedTuple):
    """All that a loss needs of a batch's predictions, before they are divided by 1 + Σ own."""

    bought: Tensor  # [L] shared + own, for each line in its own order
    own: Tensor  # [C * T] Σ own
    squares: Tensor  # [C * T] Σ own * (own + 2 shared)


class Pairs(NamedTuple):
    """Some pairs of a line and a later order, with both parts of that item's prediction there."""

    rows: Tensor  # the order's place in the flattened [C, T]
    own: Tensor
    shared: Tensor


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
        """The sums over pairs, by the way that suits the device."""
        if self.own is None:
            nothing = self.mixture.new_zeros(len(self.mixture))
            return Sums(self._shared(), nothing, nothing)
        if self.mixture.is_cpu:
            return Sums(*_Looped.apply(self, self.mixture, *self.own))
        return self.unrolled_sums()

    def unrolled_sums(self) -> Sums:
        """The sums from tensors with an entry for every pair, as suits a GPU."""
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

    def at_pairs(self, lines: Tensor, waits: Tensor) -> Pairs:
        """The pair of each of these `lines` with the order that comes its wait + 1 later."""
        curves, drift, scales = cast(Own, self.own)
        rows = self.batch.rows.index_select(0, lines) + 1 + waits
        recent, fade, bend, lasting = curves.index_select(1, lines)
        logs = recent + fade * waits + bend * waits.log1p(), lasting + drift * waits
        own = (scales.index_select(1, rows) * torch.stack(logs).exp()).sum(0)
        mixed = self._mixed(rows, self.groups.index_select(0, lines))
        shared = mixed * self.within.index_select(0, lines)
        return Pairs(rows, own * mixed if self.is_steered else own, shared)

    def _shared(self) -> Tensor:
        return self._mixed(self.batch.rows, self.groups) * self.within

    def _mixed(self, rows: Tensor, groups: Tensor) -> Tensor:
        return self.mixture.flatten().index_select(0, rows * self.mixture.shape[1] + groups)


class _Purchases(NamedTuple):
    """What is known of an item each time that a customer buys it, and of them at each order."""

    # [lines, 8] logs of the item's decayed share, its count under two decays, its count, its total
    # share, its share of this order, and the orders and the days since it last came
    of_lines: np.ndarray
    of_orders: np.ndarray  # [orders, 6] from earlier orders: their number, sizes, variety, repeats
    spans: np.ndarray  # [lines] for how many more orders this stays the item's latest purchase
    back: np.ndarray  # [lines] how many lines ago the item's latest purchase was; 0 if it is new
    owned: np.ndarray  # [orders] how many items the customer owns before each order


@compiled()
def _follow_purchases(
    starts: np.ndarray,
    days: np.ndarray,
    first_lines: np.ndarray,
    items: np.ndarray,
    shares: np.ndarray,
    width: int,
) -> _Purchases:
    """Walk through each sequence of orders, keeping decayed sums for each of `width` items."""
    of_lines = np.zeros((len(items), LINE_FEATURES), np.float32)
    of_orders = np.zeros((len(days) + 1, ORDER_FEATURES), np.float32)
    spans, back = np.full(len(items), _LONGEST_WAIT, np.uint8), np.zeros(len(items), np.int32)
    changes = np.zeros(len(days) + 1, np.int64)
    last_line, last_order, sums = np.full(width, -1), np.full(width, -1), np.zeros((width, 5))
    for sequence in range(len(starts) - 1):
        start, end = starts[sequence], starts[sequence + 1]
        lines = distinct = repeated = weight = smallness = 0.0
        for order in range(start, end):
            size, repeats = first_lines[order + 1] - first_lines[order], 0.0
            for line in range(first_lines[order], first_lines[order + 1]):
                item, share = items[line], shares[line]
                wait, state, row = order - last_order[item], sums[item], of_lines[line]
                if last_order[item] < start:
                    state[:], wait, distinct = 0.0, 0, distinct + 1
                else:
                    repeats += share
                    row[6], row[7] = np.log1p(wait), np.log1p(days[order] - days[order - wait]) / 2
                if 0 < wait <= _LONGEST_WAIT:
                    spans[last_line[item]], back[line] = wait, line - last_line[item]
                    changes[order + 1] -= 1
                    changes[min(order - wait + _LONGEST_WAIT + 1, end)] += 1
                state[0], state[1] = state[0] * DECAY**wait + share, state[1] * DECAY**wait + 1
                state[2] = state[2] * _FAST_DECAY**wait + 1
                state[3], state[4] = state[3] + 1, state[4] + share
                for feature in range(5):
                    row[feature] = np.log(np.float32(state[feature]))
                row[5], last_line[item], last_order[item] = np.log(share), line, order
            changes[order + 1] += size
            changes[min(order + _LONGEST_WAIT + 1, end)] -= size
            if size and order + 1 < end:
                lines, seen, weight = lines + size, order + 1 - start, weight * DECAY + 1
                repeated, smallness = repeated * DECAY + repeats, smallness * DECAY + 1 / size
                of_orders[order + 1] = (  # each is shifted to lie about zero
                    np.log(seen) - 1.5,
                    np.log(lines / seen) - 2,
                    np.log(size) - 2,
                    np.log(smallness / weight) + 2,
                    2 - 4 * distinct / lines,
                    4 * repeated / weight - 2,
                )
    return _Purchases(of_lines, of_orders[:-1], spans, back, changes.cumsum()[:-1])


class _Looped(torch.autograd.Function):
    """`Shares.unrolled_sums` and its gradient, as compiled loops."""

    @staticmethod
    def forward(context: Any, shares: Shares, *weights: Tensor) -> tuple[Tensor, ...]:
        batch = cast(PairBatch, shares.batch)
        fixed = batch.rows, batch.spans, batch.back, shares.groups, shares.within
        context.inputs = _Weights(*_arrays(weights)), _Lines(*_arrays(fixed)), shares.is_steered
        *sums, context.recents = _sum_pairs(*context.inputs)
        return tuple(map(torch.from_numpy, sums))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        passed = _pass_back(*context.inputs, context.recents, *_arrays(gradients))
        return None, *map(torch.from_numpy, passed)


class _Weights(NamedTuple):
    """What the sums over pairs depend on by gradient: `Shares.mixture`, and the fields of `Own`."""

    mixture: np.ndarray
    curves: np.ndarray
    drift: np.ndarray
    scales: np.ndarray


class _Lines(NamedTuple):
    """The fields of these names in `PairBatch` and `Shares`, each [L]."""

    rows: np.ndarray
    spans: np.ndarray
    back: np.ndarray
    groups: np.ndarray
    within: np.ndarray


@compiled(fastmath=_FUSED)
def _sum_pairs(weights: _Weights, lines: _Lines, is_steered: bool) -> tuple[np.ndarray, ...]:
    """The fields of `Sums`, and each pair's recent weight, which `_pass_back` needs again."""
    mixture, curves, drift, scales = weights
    rows, spans, back, groups, within = lines
    bought, final = np.empty_like(within), np.empty_like(within)
    totals, squares = np.zeros_like(scales[0]), np.zeros_like(scales[0])
    recents, drifts = np.empty(spans.sum(), np.float32), np.exp(drift * _WAITS)
    pair = np.uint64(0)  # unsigned indices need no check for a negative one
    for line in range(len(rows)):
        row, group, own = np.uint64(rows[line]), np.uint64(groups[line]), _ZERO
        bought[line] = mixture[row, group] * within[line]
        if back[line]:
            bought[line] += final[line - back[line]]
        recent, fade, bend = curves[0, line], curves[1, line], curves[2, line]
        lasting, shared = np.exp(curves[3, line]), _TWO * within[line]
        for wait in range(spans[line]):
            row += np.uint64(1)
            recents[pair] = np.exp(recent + fade * _WAITS[wait] + bend * _LOG_WAITS[wait])
            own = scales[0, row] * recents[pair] + scales[1, row] * lasting * drifts[wait]
            own *= mixture[row, group] if is_steered else _ONE
            totals[row] += own
            squares[row] += own * (own + shared * mixture[row, group])
            pair += np.uint64(1)
        final[line] = own
    return bought, totals, squares, recents


@compiled(fastmath=_FUSED)
def _pass_back(
    weights: _Weights,
    lines: _Lines,
    is_steered: bool,
    recents: np.ndarray,
    d_bought: np.ndarray,
    d_totals: np.ndarray,
    d_squares: np.ndarray,
) -> _Weights:
    """From the gradients d of the sums, those of the weights."""
    mixture, curves, drift, scales = weights
    rows, spans, back, groups, within = lines
    d_mixture, d_scales = np.zeros_like(mixture), np.zeros_like(scales)
    d_curves, d_final, d_drift = np.empty_like(curves), np.zeros_like(within), 0.0
    for line in range(len(rows)):
        if back[line]:
            d_final[line - back[line]] = d_bought[line]
    pair, drifts = np.uint64(0), np.exp(drift * _WAITS)
    for line in range(len(rows)):
        row, group, last = np.uint64(rows[line]), np.uint64(groups[line]), spans[line] - 1
        d_mixture[row, group] += d_bought[line] * within[line]
        level = np.exp(curves[3, line])
        d_recent = d_fade = d_bend = d_lasting = d_drifted = _ZERO
        for wait in range(spans[line]):
            row += np.uint64(1)
            recent, lasting, mixed = recents[pair], level * drifts[wait], mixture[row, group]
            weight = scales[0, row] * recent + scales[1, row] * lasting
            steering, d_square = mixed if is_steered else _ONE, _TWO * d_squares[row]
            d_own = d_totals[row] + d_square * (weight * steering + mixed * within[line])
            d_own += d_final[line] if wait == last else _ZERO
            d_mixed = d_square * steering * within[line] + (d_own if is_steered else _ZERO)
            d_mixture[row, group] += d_mixed * weight
            recent, lasting = recent * d_own * steering, lasting * d_own * steering
            d_scales[0, row] += recent
            d_scales[1, row] += lasting
            recent, lasting = recent * scales[0, row], lasting * scales[1, row]
            d_recent, d_lasting = d_recent + recent, d_lasting + lasting
            d_fade, d_bend = d_fade + recent * _WAITS[wait], d_bend + recent * _LOG_WAITS[wait]
            d_drifted += lasting * _WAITS[wait]
            pair += np.uint64(1)
        d_curves[0, line], d_curves[1, line] = d_recent, d_fade
        d_curves[2, line], d_curves[3, line] = d_bend, d_lasting
        d_drift += float(d_drifted)
    return _Weights(d_mixture, d_curves, np.array(d_drift, np.float32), d_scales)


def _arrays(tensors: Iterable[Tensor]) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]
