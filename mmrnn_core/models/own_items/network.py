"""The default MM-RNN: the paper's gate and memory, with a weight for each item a customer owns.

People rebuy their own items, which neither a readout nor a few topics can express:

    shared     = softmax(b + rho * readout(h)), over groups, and within each by popularity
    own[i]     = rho * recent[i] + (1 - rho) * lasting[i], for each item bought lately
    prediction ∝ shared + own

`pairs.py` sums these without making a dense array of orders by items.
"""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from eventlens_base.compiling import compiled
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.own_items.pairs import (
    DECAY,
    LINE_FEATURES,
    ORDER_FEATURES,
    Own,
    PairBatch,
    PairLoader,
    Shares,
)
from mmrnn_core.models.predictor import Trace
from mmrnn_core.models.recurrent.batches import Batch, Loader
from mmrnn_core.models.recurrent.network import Gate, Network, materialise

_HIDDEN = 32  # units of the small networks that correct the own items' weights
_BLOCK = 256  # rows, whose hidden units stay in a CPU's cache
_ZERO = np.float32(0)
_FADE = -np.log(DECAY)  # for each order, at the start of training
_GROUP_SCALE = 0.3  # slows the learning of each group's own corrections, which have few examples
_USUAL_LENGTH = 16  # orders of a customer who has a weight of one
_DEFAULT_RHO = 0.8  # after a week, at the default kappa
_MEMORY_PRIOR = 2  # how many times narrower than that of the paper's models


class OwnNetwork(Network):
    """A `Network` whose base is the customer's own items, and whose head reads `Shares`."""

    head: "GroupHead"

    def __init__(
        self, config: Config, catalogue: Catalogue, gate: Gate, memory: nn.Module | None
    ) -> None:
        super().__init__(config, GroupHead(catalogue), gate, None, memory)
        self.own = OwnWeights(catalogue, config.seed) if config.has_base else None
        self.has_topics = "topic" in catalogue.columns
        self.largest_batch = min(self.largest_batch, 16_384)  # pairs are up to 1,000 an order

    def loader(self, orders: Orders) -> Loader:
        return (PairLoader if self.own else Loader)(orders, self.bias.device)

    def order_weights(self, sizes: Tensor, lengths: Tensor) -> Tensor:
        """The error counts each customer once, so large orders and regulars must not dominate."""
        return (sizes * _USUAL_LENGTH / lengths).sqrt()

    def with_priors(self) -> list[Tensor]:
        """The own items explain most, so the memory needs more evidence than in the paper."""
        recurrent = (_MEMORY_PRIOR * weight for weight in super().with_priors())
        return [*recurrent, self.bias - self.head.population.log()]

    def blend(self, batch: Batch, rho: Tensor) -> Shares:
        """The prediction above, for every order of the batch."""
        logits = self.bias.expand(*rho.shape, -1)
        if self.memory:
            states = self.states(self.head.observe(batch), batch) * (rho * self._gain())[..., None]
            logits = nn.functional.linear(states, self.readout.weight, self.bias)
        mixture, own = logits.softmax(-1).flatten(0, 1), None
        groups = self.head.groups.index_select(0, batch.columns)
        is_steered = not self.has_topics  # Then the memory has an output for each own item too.
        if self.own:
            shift = -self.head.population.log().index_select(0, groups) if is_steered else 0
            own = self.own(batch, groups, rho.flatten(), shift)
        within = self.head.within.index_select(0, batch.columns)
        return Shares(batch, mixture, groups, within, own, is_steered)

    def _gain(self) -> Tensor:
        """A factor on the readout, so that its prior and the step size favour no kappa.

        A quicker fade needs a larger readout for the same effect. The factor makes up for what the
        gate takes away after a week, beyond what it takes at the default kappa.
        """
        return _DEFAULT_RHO / self.gate(self.bias.new_full((1,), 7)).clamp(0.05, _DEFAULT_RHO)

    def _predict_last(self, orders: Orders, shrink: int) -> np.ndarray:
        last = self.bias.new_empty(len(orders.customers), len(self.head.groups))
        for shares, batch in self.mixtures(self.loader(orders), orders.lengths, shrink):
            last[batch.sequences] = self.head.dense(shares, batch.lengths - 1)
        return last.cpu().numpy()

    @torch.no_grad()
    def trace(self, orders: Orders) -> Trace:
        (batch,) = self.loader(orders).batches(orders.lengths, self.batch_size)
        positions = torch.arange(len(orders), device=self.bias.device)
        dense = (
            torch.cat([self.head.dense(view, it) for it in positions[:, None]]).cpu().numpy()
            for view in self.base_memory_and_blend(batch)
        )
        return Trace(orders.histograms().toarray(), *dense)


class GroupHead(nn.Module):
    """Between items and the components, which are groups: single columns, or topics."""

    groups: Tensor  # [columns]
    population: Tensor  # [K] the mean order
    within: Tensor  # [columns] each column's share of its group
    squares: Tensor  # [K] the sum of the squares of those

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        groups, shares = catalogue.columns["group"].to_numpy(), catalogue.population
        population = np.bincount(groups, shares).clip(1e-7)
        within = shares / population[groups]
        squares = np.bincount(groups, within**2)
        self.register_buffer("groups", torch.tensor(groups, device="cpu"), persistent=False)
        for name, array in {"population": population, "within": within, "squares": squares}.items():
            self.register_buffer(name, torch.tensor(array, device="cpu").float(), persistent=False)

    def observe(self, batch: Batch) -> Tensor:
        """Each order as a mixture of groups, [C, T, K]."""
        dense = batch.shares.new_zeros(batch.sizes.numel() * len(self.population))
        cells = batch.rows * len(self.population) + self.groups.index_select(0, batch.columns)
        return dense.index_add_(0, cells, batch.shares).view(*batch.sizes.shape, -1)

    def at_lines(self, shares: Shares, batch: Batch) -> Tensor:
        """The prediction for each line that was bought, [L]."""
        return shares.sums.bought / (1 + shares.sums.own).index_select(0, batch.rows)

    def squared_norm(self, shares: Shares, batch: Batch) -> Tensor:
        """|shared + own|² = |shared|² + own · (own + 2 shared), [C, T]."""
        norms = shares.mixture.square() @ self.squares + shares.sums.squares
        return (norms / (1 + shares.sums.own).square()).view_as(batch.sizes)

    def dense(self, shares: Shares, positions: Tensor) -> Tensor:
        """The prediction for one order of each sequence, [C, columns]."""
        batch, length = shares.batch, shares.batch.orders.shape[1]
        rows = torch.arange(len(positions), device=positions.device) * length + positions
        if shares.own is None:
            return shares.mixture[rows].index_select(1, self.groups) * self.within
        sequences = batch.rows // length
        waits = rows[sequences] - batch.rows - 1
        lines = ((waits >= 0) & (waits < cast(PairBatch, batch).spans)).nonzero()[:, 0]
        sequences, own = sequences[lines], shares.at_pairs(lines, waits[lines]).own
        totals = own.new_ones(len(rows)).index_add_(0, sequences, own)
        dense = (shares.mixture[rows] / totals[:, None]).index_select(1, self.groups)
        dense *= self.within
        dense[sequences, batch.columns[lines]] += own / totals[sequences]
        return dense


class OwnWeights(nn.Module):
    """own = rho * recent + (1 - rho) * lasting

    Each purchase sets both levels for its item, and how `recent` fades over the orders that follow.
    `lasting` fades at one rate for all. Both start as the decayed mean's sums.
    """

    buyers: Tensor  # [columns] the log share of customers, about zero

    def __init__(self, catalogue: Catalogue, seed: int) -> None:
        super().__init__()
        self.of_line = Corrections(LINE_FEATURES + ORDER_FEATURES + 1, 4, seed)
        self.of_order = Corrections(ORDER_FEATURES, 2, seed + 1)
        groups = int(catalogue.columns["group"].max()) + 1
        self.of_group = nn.Parameter(torch.zeros(4, groups, device="cpu"))
        self.log_fade = nn.Parameter(torch.zeros((), device="cpu"))
        buyers = np.log((catalogue.columns["buyers"].to_numpy() + 1) / len(catalogue.customers))
        buyers = torch.tensor(buyers / 2 + 2, device="cpu").float()
        self.register_buffer("buyers", buyers, persistent=False)

    def forward(self, batch: PairBatch, groups: Tensor, rho: Tensor, shift: Tensor | int) -> Own:
        """The weights of the batch's lines in later orders.

        groups, and `shift`, which is added to the log weights: [L]; rho: [C * T]
        """
        customer = batch.of_orders.index_select(0, batch.rows + 1)
        buyers = self.buyers.index_select(0, batch.columns)[:, None]
        inputs = torch.cat([batch.of_lines, customer, buyers], 1)
        of_group = (_GROUP_SCALE * self.of_group).gather(1, groups.expand(4, -1))
        recent, lasting, fade, bend = of_group + self.of_line(inputs)
        start = batch.of_lines[:, 0] + shift
        curves = torch.stack([start + recent, -_FADE * fade.exp(), bend, start + lasting])
        scales = self.of_order(batch.of_orders[:-1]).exp()
        return Own(curves, -_FADE * self.log_fade.exp(), scales * torch.stack([rho, 1 - rho]))


class Corrections(nn.Sequential):
    """Two narrow layers over very many rows: [rows, inputs] -> [outputs, rows].

    Their output starts at zero, so that training starts from the uncorrected weights.
    """

    def __init__(self, inputs: int, outputs: int, seed: int) -> None:
        first = nn.Linear(inputs, _HIDDEN, device="meta")
        last = nn.Linear(_HIDDEN, outputs, device="meta")
        materialise(first, inputs**-0.5, seed)
        materialise(last, 0, seed)
        super().__init__(first, nn.ReLU(), last)

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu:
            return super().forward(input).T
        first, _, last = cast(list[nn.Linear], self)
        return _Blocked.apply(input, first.weight, first.bias, last.weight).T + last.bias[:, None]


class _Blocked(torch.autograd.Function):
    """`Corrections` in blocks of rows that fit a CPU's cache, which is much faster there."""

    @staticmethod
    def forward(context: Any, *tensors: Tensor) -> Tensor:
        context.arrays = [it.detach().contiguous().numpy() for it in tensors]
        return torch.from_numpy(_forward(*context.arrays))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        passed = _backward(*context.arrays, gradient.contiguous().numpy())
        return None, *map(torch.from_numpy, passed)


@compiled()
def _forward(rows: np.ndarray, first: np.ndarray, bias: np.ndarray, last: np.ndarray) -> np.ndarray:
    outputs = np.empty((len(rows), len(last)), np.float32)
    first, last = first.T.copy(), last.T.copy()
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        np.dot(_hidden(rows[block], first, bias), last, outputs[block])
    return outputs


@compiled()
def _backward(
    rows: np.ndarray, first: np.ndarray, bias: np.ndarray, last: np.ndarray, d_outputs: np.ndarray
) -> tuple[np.ndarray, ...]:
    first = first.T.copy()
    d_first, d_bias, d_last = np.zeros_like(first), np.zeros_like(bias), np.zeros_like(last)
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        hidden, d_hidden = _hidden(rows[block], first, bias), d_outputs[block] @ last
        for row in range(len(hidden)):
            for unit in range(len(bias)):
                d_hidden[row, unit] *= np.float32(hidden[row, unit] > 0)
                d_bias[unit] += d_hidden[row, unit]
        d_last += d_outputs[block].T @ hidden
        d_first += rows[block].T @ d_hidden
    return d_first.T.copy(), d_bias, d_last


@compiled()
def _hidden(rows: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    hidden = rows @ weights
    for row in range(len(rows)):
        for unit in range(len(bias)):
            hidden[row, unit] = max(hidden[row, unit] + bias[unit], _ZERO)
    return hidden
