"""The default MM-RNN: the paper's gate and memory, with a weight for each item a customer owns.

People rebuy their own items, which neither a readout nor a few topics can express:

    shared     = softmax(b + rho * readout(h)), over groups, and within each by popularity
    own[i]     = rho * recent[i] + (1 - rho) * lasting[i], for each item bought lately
    prediction ∝ shared + own

`purchases.py` finds what the weights are made from, and `pairs.py` sums them without making a
dense array of orders by items.
"""

from typing import NamedTuple, cast

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.own_items.pairs import Own
from mmrnn_core.models.own_items.purchases import (
    DECAY,
    ORDER_FEATURES,
    PURCHASE_FEATURES,
    Columns,
    OwnBatch,
    with_purchases,
)
from mmrnn_core.models.predictor import LastShares, Trace
from mmrnn_core.models.recurrent.batches import Batch, Selection, pick
from mmrnn_core.models.recurrent.network import Gate, Network, linear, materialise

_HIDDEN = 32  # units of the small networks that correct the own items' weights
_FADE = -np.log(DECAY)  # for each order, at the start of training
_GROUP_SCALE = 0.3  # slows the learning of each group's own corrections, which have few examples
_USUAL_LENGTH = 16  # orders of a customer who has a weight of one
_DEFAULT_RHO = 0.8  # after a week, at the default kappa
_MEMORY_PRIOR = 2  # how many times narrower than that of the paper's models


class Shares(NamedTuple):
    """prediction[i] = (shared[i] + own[i]) / (1 + Σ own)

    shared[i] = mixture[group of i] * within[i]
    """

    mixture: Tensor  # [..., R, K]
    own: Own | None  # unless the model has no base


class OwnNetwork(Network):
    """A `Network` whose base is the customer's own items, and whose head reads `Shares`."""

    head: "GroupHead"

    def __init__(
        self, config: Config, catalogue: Catalogue, gate: Gate, memory: nn.Module | None
    ) -> None:
        super().__init__(config, GroupHead(catalogue), gate, None, memory)
        self.own = OwnWeights(len(self.bias), config.seed) if config.has_base else None
        self.has_topics = "topic" in catalogue.columns

    def batch(self, selection: Selection) -> Batch:
        batch = super().batch(selection)
        return with_purchases(batch, selection, self.head.columns) if self.own else batch

    def order_weights(self, sizes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The error counts each customer once, so large orders and regulars must not dominate."""
        return np.sqrt(sizes * _USUAL_LENGTH / lengths)

    def squared_weights(self) -> Tensor:
        """The own items explain most, so the memory needs more evidence than in the paper."""
        of_bias = (self.bias - self.head.population.log()).square().sum(-1)
        return of_bias.add(super().squared_weights(), alpha=_MEMORY_PRIOR**2)

    def blend(self, batch: Batch, rho: Tensor) -> Shares:
        """The prediction above, for each predicted order of the batch."""
        if self.memory:
            states = self.states(batch) * (rho * self._gain())[..., None]
            mixture = linear(states, self.readout.weight, self.bias).softmax(-1)
        else:
            mixture = self.bias.softmax(-1)[..., None, :]
            mixture = mixture.expand(*self.bias.shape[:-1], len(batch.orders), -1).contiguous()
        if self.own is None:
            return Shares(mixture, None)
        # Without topics the memory has an output for each own item too, and steers it.
        population = None if self.has_topics else self.head.population
        return Shares(mixture, self.own(batch, mixture, rho, population))

    def _gain(self) -> Tensor:
        """A factor on the readout, so that its prior and the step size favour no kappa.

        A quicker fade needs a larger readout for the same effect. The factor makes up for what the
        gate takes away after a week, beyond what it takes at the default kappa.
        """
        return _DEFAULT_RHO / self.gate(self.bias.new_full((1,), 7)).clamp(0.05, _DEFAULT_RHO)

    def predict_last(self, orders: Orders) -> LastShares:
        parts, places = self.read_off(orders, orders.starts[1:] - 1, self.head.parts)
        mixture = np.concatenate([part.mixture for part in parts])
        own = sparse.vstack([part.own for part in parts], format="csr")
        return parts[0]._replace(mixture=mixture[places], own=own[places])

    @torch.no_grad()
    def trace(self, orders: Orders) -> Trace:
        (batch,) = self.batches(orders, np.arange(len(orders))).each()
        dense = (self.head.parts(view, batch).dense() for view in self.base_memory_and_blend(batch))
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
        buyers = np.log((catalogue.columns["buyers"].to_numpy() + 1) / len(catalogue.customers))
        self.columns = Columns(groups, *np.array([within, buyers / 2 + 2], np.float32))
        self.components = sparse.eye_array(len(population), dtype=np.float32, format="csr")[groups]
        self.register_buffer("groups", torch.tensor(groups, device="cpu"), persistent=False)
        for name, array in {"population": population, "within": within, "squares": squares}.items():
            self.register_buffer(name, torch.tensor(array, device="cpu").float(), persistent=False)

    def at_lines(self, shares: Shares, batch: Batch) -> Tensor:
        """The prediction for each line that was bought, [..., L]."""
        cells = batch.rows * len(self.population) + pick(self.groups, batch.columns)
        shared = pick(shares.mixture.flatten(-2), cells) * pick(self.within, batch.columns)
        if shares.own is None:
            return shared
        sums = shares.own.sums
        own = pick(functional.pad(sums.final, (1, 0)), cast(OwnBatch, batch).latest)
        return (shared + own) / pick(1 + sums.own, batch.rows)

    def squared_norm(self, shares: Shares, batch: Batch) -> Tensor:
        """|shared + own|² = |shared|² + own · (own + 2 shared), [..., R]."""
        norms = shares.mixture.square() @ self.squares
        if shares.own is None:
            return norms
        return (norms + shares.own.sums.squares) / (1 + shares.own.sums.own).square()

    def parts(self, shares: Shares, batch: Batch) -> LastShares:
        """A single network's predictions, on the host."""
        groups, within, _ = self.columns
        mixture, shape = shares.mixture.cpu().numpy(), (len(batch.orders), len(groups))
        if shares.own is None:
            return LastShares(mixture, groups, within, sparse.csr_array(shape, dtype=np.float32))
        purchases, rows, weights, _ = (it.cpu().numpy() for it in shares.own.pairs())
        totals = 1 + np.bincount(rows, weights, len(mixture)).astype(np.float32)
        items = shares.own.batch.items.cpu().numpy()[purchases]
        own = sparse.csr_array((weights / totals[rows], (rows, items)), shape)
        return LastShares(mixture / totals[:, None], groups, within, own)


class OwnWeights(nn.Module):
    """own = rho * recent + (1 - rho) * lasting

    Each purchase sets both levels for its item, and how `recent` fades over the orders that follow.
    `lasting` fades at one rate for all. Both start as the decayed mean's sums.
    """

    def __init__(self, groups: int, seed: int) -> None:
        super().__init__()
        self.of_line = Corrections(PURCHASE_FEATURES, 4, seed)
        self.of_order = Corrections(ORDER_FEATURES, 2, seed + 1)
        self.of_group = nn.Parameter(torch.zeros(4, groups, device="cpu"))
        self.log_fade = nn.Parameter(torch.zeros((), device="cpu"))

    def forward(
        self, batch: OwnBatch, mixture: Tensor, rho: Tensor, population: Tensor | None
    ) -> Own:
        """The weights of the batch's purchases in later orders.

        Given the `population`, they are multiplied by the mixture's lift over it.
        """
        of_group = pick(_GROUP_SCALE * self.of_group, batch.groups)
        recent, lasting, fade, bend = (of_group + self.of_line(batch.of_purchases)).unbind(-2)
        start = batch.of_purchases[0]
        if population is not None:
            start = start - pick(population.log(), batch.groups)
        curves = torch.stack([start + recent, -_FADE * fade.exp(), bend, start + lasting], dim=-2)
        scales = self.of_order(batch.of_orders).exp() * torch.stack([rho, 1 - rho], dim=-2)
        drift = -_FADE * self.log_fade.exp()
        return Own(batch, mixture, curves, drift, scales, is_steered=population is not None)


class Corrections(nn.Sequential):
    """Two narrow layers over very many rows: [inputs + 1, rows] -> [..., outputs, rows].

    The last input is all ones. The output starts at zero, so that training starts from the
    uncorrected weights.
    """

    def __init__(self, inputs: int, outputs: int, seed: int) -> None:
        first = nn.Linear(inputs, _HIDDEN, device="meta")
        last = nn.Linear(_HIDDEN, outputs, device="meta")
        materialise(first, inputs**-0.5, seed)
        materialise(last, 0, seed)
        super().__init__(first, nn.ReLU(inplace=True), last)

    def forward(self, input: Tensor) -> Tensor:
        first, relu, last = cast(list[nn.Linear], self)
        weights = torch.cat([first.weight, first.bias[..., None]], dim=-1)
        hidden = relu(weights.flatten(end_dim=-2) @ input)  # one product for all members
        return last.weight @ hidden.unflatten(0, first.bias.shape) + last.bias[..., None]
