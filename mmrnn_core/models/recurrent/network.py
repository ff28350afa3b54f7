"""The MM-RNN of Fazelnia et al. (2018): a memory and a base, blended by a gate, read by a head.

| In the paper                             | Here                                          |
|------------------------------------------|-----------------------------------------------|
| Equation 1, the likelihood of a sequence | `squared_error`, `cross_entropy`, `poisson`   |
| Equations 2 and 3, the state h           | `Lstm`                                        |
| Equation 4, the plain RNN                | `training.LSTM`                               |
| The weight rho                           | `predictor.rho`, applied by `FixedKappa`      |
| The group's vector phi                   | `FittedBase`, or by default `HistoryBase`     |
| The blend v and its softmax              | `Network.blend`                               |
| The basic model and the topic model      | `BasicHead`, `TopicHead`                      |
| The multiplicative update of B           | `update_topics`                               |
| The MAP objective and its algorithm      | `training.Trainer`                            |
| The Impute baselines and GRU-D           | `DailyLstm`, `GruD`                           |

Shapes count C customers, T orders, L lines, and K components, which are columns or topics. Layers
are made on the meta device, where they draw no random numbers, and `materialise` fills them.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from eventlens_base.devices import within_memory
from mmrnn_core.config import Config
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import Trace, rho
from mmrnn_core.models.recurrent.batches import Batch, Loader

LESS_MEMORY = "Use the category level or fewer customers, or train on the CPU."
Gate = Callable[[Tensor], Tensor]  # from gaps to rho
_FLOOR = 1e-12  # the least probability, so that a logarithm stays finite
_BLOCK = 128  # orders summed by one matrix product; longer histories carry a sum between blocks


class Network(nn.Module):
    """A `Predictor` of softmax(v), where v = b + rho * readout(h) + (1 - rho) * phi.

    The `memory` gives h, the `base` phi and the `gate` rho. The `head` turns orders into mixtures
    of components, and back. The readout and the shared bias b are additions to the paper.
    """

    def __init__(
        self,
        config: Config,
        head: Any,
        gate: Gate,
        base: nn.Module | None,
        memory: nn.Module | None,
    ) -> None:
        super().__init__()
        self.head, self.gate, self.base, self.memory = head, gate, base, memory
        components = len(self.head.population)
        self.bias = nn.Parameter(self.head.population.log())
        self.readout = nn.Linear(config.hidden, components, bias=False, device="meta")
        materialise(self.recurrent_layers(), config.hidden**-0.5, config.seed)
        nn.init.zeros_(self.readout.weight)  # training starts from the base alone

        # Orders in a batch: as many as keep the device busy, within a bound on the cells.
        cells = components * (8 if isinstance(self.memory, DailyLstm) else 1)
        self.largest_batch = max(1, 2**24 // max(cells, 512))

    def recurrent_layers(self) -> nn.Module:
        """The memory and its readout."""
        return nn.ModuleList([self.readout, self.memory] if self.memory else [self.readout])

    def with_priors(self) -> list[Tensor]:
        """What has a Gaussian prior about zero."""
        return list(self.recurrent_layers().parameters())

    def loader(self, orders: Orders) -> Loader:
        """The orders on this network's device, ready to be batched."""
        return Loader(orders, self.bias.device)

    def order_weights(self, sizes: Tensor, lengths: Tensor) -> Tensor:
        """How much an order counts, given its size and its customer's orders: the paper's n."""
        return sizes

    def rho(self, batch: Batch) -> Tensor:
        """The weight of the memory for every order, [C, T]. It is 0 for a first order."""
        return functional.pad(self.gate(batch.gaps[:, 1:]), (1, 0))

    def states(self, observed: Tensor, batch: Batch) -> Tensor:
        """h, from the orders before each, [C, T, hidden]."""
        assert self.memory
        previous = functional.pad(observed[:, :-1], (0, 0, 1, 0))
        return self.memory(previous, self.head.population, batch)

    def blend(self, batch: Batch, rho: Tensor) -> Any:
        """The paper's softmax(v): the predicted mixture for every order, [C, T, K]."""
        observed = self.head.observe(batch)
        phi = sequential = observed.new_zeros(()).expand_as(observed)
        if self.base:
            phi = self.base(observed, self.head.population, batch)
        if self.memory:
            sequential = self.readout(self.states(observed, batch))
        return (self.bias + torch.lerp(phi, sequential, rho[..., None])).softmax(-1)

    def forward(self, batch: Batch) -> Any:
        """The predictions, in the form that the head reads."""
        return self.blend(batch, self.rho(batch))

    @property
    def batch_size(self) -> int:
        """The most orders in a batch on this device."""
        return self.largest_batch if self.bias.is_cuda else min(self.largest_batch, 4096)

    @torch.no_grad()
    def mixtures(
        self, loader: Loader, lengths: np.ndarray, shrink: int = 1
    ) -> Iterator[tuple[Any, Batch]]:
        """Predictions for the first `lengths` orders of each sequence, a batch at a time."""
        for batch in loader.batches(lengths, max(1, self.batch_size // shrink)):
            yield self(batch), batch

    def errors(self, orders: Orders, targets: np.ndarray) -> np.ndarray:
        return within_memory(partial(self._errors, orders, targets), self.bias.device, LESS_MEMORY)

    def predict_last(self, orders: Orders) -> np.ndarray:
        return within_memory(partial(self._predict_last, orders), self.bias.device, LESS_MEMORY)

    def _errors(self, orders: Orders, targets: np.ndarray, shrink: int) -> np.ndarray:
        loader = self.loader(orders)
        errors = self.bias.new_zeros(len(orders) + 1)
        for mixture, batch in self.mixtures(loader, orders.lengths_through(targets), shrink):
            errors[batch.orders] = squared_error(self.head, mixture, batch)
        return errors.cpu().numpy()[targets]

    def _predict_last(self, orders: Orders, shrink: int) -> np.ndarray:
        loader = self.loader(orders)
        last = self.bias.new_zeros(len(orders.customers), len(self.bias))
        for mixture, batch in self.mixtures(loader, orders.lengths, shrink):
            ends = batch.lengths[:, None, None] - 1
            last[batch.sequences] = mixture.take_along_dim(ends, dim=1)[:, 0]
        return self.head.predict(last).cpu().numpy()

    @torch.no_grad()
    def trace(self, orders: Orders) -> Trace:
        (batch,) = self.loader(orders).batches(orders.lengths, self.batch_size)
        views = self.head.observe(batch), *self.base_memory_and_blend(batch)
        return Trace(*(view[0].cpu().numpy() for view in views))

    def base_memory_and_blend(self, batch: Batch) -> list[Any]:
        """The predictions if rho were 0, if it were 1, and as it is."""
        rho = self.rho(batch)
        return [self.blend(batch, it) for it in (torch.zeros_like(rho), torch.ones_like(rho), rho)]


class Lstm(nn.Module):
    """The paper's Equations 2 and 3: h[t] = LSTM(y[t-1], h[t-1]), whatever the gap.

    Like every memory, it maps the previous orders, [C, T, K], to states, [C, T, hidden].
    """

    def __init__(self, components: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(components, hidden, batch_first=True, device="meta")

    def forward(self, previous: Tensor, population: Tensor, batch: Batch) -> Tensor:
        return self.lstm(previous)[0]


class DailyLstm(Lstm):
    """The paper's Impute baselines: a step a day, with days without an order filled in."""

    def __init__(self, components: int, hidden: int, fill: str) -> None:
        super().__init__(components, hidden)
        self.fill = fill  # "mean", "forward" or "zero"

    def forward(self, previous: Tensor, population: Tensor, batch: Batch) -> Tensor:
        ends = batch.steps.cumsum(1)  # [C, T] each order is predicted after this many steps
        days = torch.arange(batch.most_steps, device=ends.device).repeat(len(ends), 1)
        awaited = torch.searchsorted(ends, days, right=True).clamp(max=ends.shape[1] - 1)
        inputs = previous.take_along_dim(awaited[..., None], dim=1)  # [C, days, K]
        if self.fill != "forward":
            ordered = days == (ends - batch.steps).gather(1, awaited)
            filler = population if self.fill == "mean" else torch.zeros_like(population)
            inputs = inputs.where(ordered[..., None], filler)
        return self.lstm(inputs)[0].take_along_dim(ends[..., None] - 1, dim=1)


class GruD(nn.Module):
    """GRU-D (Che et al.): over a gap the input decays to the mean, and the state to zero.

    gamma = exp(-max(0, w * gap + b)), learned for each component and each unit of the state.
    Orders are observed whole, so the mask of missing values is constant and the bias absorbs it.
    """

    def __init__(self, components: int, hidden: int) -> None:
        super().__init__()
        self.cell = nn.GRUCell(components, hidden, device="meta")
        self.rates = nn.Linear(1, components + hidden, device="meta")

    def forward(self, previous: Tensor, population: Tensor, batch: Batch) -> Tensor:
        gamma = (-self.rates(batch.gaps[..., None] / 30).relu()).exp()  # months keep w near 1
        input_gamma, state_gamma = gamma.split([len(population), self.cell.hidden_size], dim=-1)
        inputs = population + input_gamma * (previous - population)
        states = [previous.new_zeros(len(previous), self.cell.hidden_size)]
        for step, kept in zip(inputs.unbind(1), state_gamma.unbind(1), strict=True):
            states.append(self.cell(step, kept * states[-1]))
        return torch.stack(states[1:], dim=1)


class FixedKappa(nn.Module):
    """The paper's gate: from gaps to rho, at a given kappa."""

    def __init__(self, kappa: float, t0: float) -> None:
        super().__init__()
        self.kappa, self.t0 = kappa, t0

    def forward(self, gaps: Tensor) -> Tensor:
        return rho(gaps, self.kappa, self.t0)


class LearnedKappa(nn.Module):
    """The paper's gate, with kappa learned by gradient from a `start`."""

    def __init__(self, start: float, t0: float) -> None:
        super().__init__()
        self.log_kappa = nn.Parameter(torch.tensor(math.log(start), device="cpu"))
        self.t0 = t0

    @property
    def kappa(self) -> float:
        return self.log_kappa.exp().item()

    def forward(self, gaps: Tensor) -> Tensor:
        return rho(gaps, self.log_kappa.exp(), self.t0)


class ConstantRho(nn.Module):
    """One learned weight for every gap: the control that shows whether the gap matters."""

    def __init__(self) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.zeros((), device="cpu"))

    def forward(self, gaps: Tensor) -> Tensor:
        return self.logit.sigmoid().expand_as(gaps)


class FittedBase(nn.Module):
    """The paper's phi: a free vector for each customer. A new customer gets zero."""

    def __init__(self, customers: int, components: int) -> None:
        super().__init__()
        self.phi = nn.Parameter(torch.zeros(customers, components, device="cpu"))

    def forward(self, observed: Tensor, population: Tensor, batch: Batch) -> Tensor:
        return self.vectors(batch)[:, None].expand_as(observed)

    def vectors(self, batch: Batch) -> Tensor:
        """The phi of each of the batch's customers, [C, K]."""
        known = batch.customers[:, None] >= 0
        return known * functional.embedding(batch.customers.clamp(min=0), self.phi, sparse=True)


class HistoryBase(nn.Module):
    """phi = strength * log(smoothed, decayed mean of earlier orders / the population's mean)

    The mean mixes a slow decay, which is taste, with a little of a fast one, which is the current
    phase. It has no weights for any one customer, so it serves customers who were not in training.
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_strength = nn.Parameter(torch.tensor(0.0, device="cpu"))
        self.log_smoothing = nn.Parameter(torch.tensor(1.0, device="cpu"))
        self.slow_logit = nn.Parameter(torch.tensor(2.5, device="cpu"))
        self.fast_logit = nn.Parameter(torch.tensor(0.0, device="cpu"))
        self.log_fast_weight = nn.Parameter(torch.tensor(-1.0, device="cpu"))
        self.popularity_power = nn.Parameter(torch.tensor(1.0, device="cpu"))
        self.size_power = nn.Parameter(torch.tensor(0.5, device="cpu"))  # an order weighs n ** this

    def forward(self, observed: Tensor, population: Tensor, batch: Batch) -> Tensor:
        weights = batch.sizes.clamp(min=1) ** self.size_power / self.log_smoothing.exp()
        slow = decayed_sums(observed, weights, self.slow_logit.sigmoid())
        fast_weights = weights * self.log_fast_weight.exp()
        fast = decayed_sums(observed, fast_weights, self.fast_logit.sigmoid())
        # One purchase of a rare item says more about taste than one of a staple; this is how much.
        expected = (population * len(population)) ** self.popularity_power / len(population)
        # The mean's denominator is the same for every component, so the softmax drops it.
        return self.log_strength.exp() * ((slow + fast) / expected + 1).log()


def decayed_sums(values: Tensor, weights: Tensor, decay: Tensor) -> Tensor:
    """out[t] = Σ over s < t of decay ** (t - 1 - s) * weights[s] * values[s]

    values: [C, T, K], weights: [C, T]
    """
    steps = torch.arange(min(values.shape[1], _BLOCK), device=values.device)
    lags = steps[:, None] - 1 - steps
    kernel = (lags >= 0) * decay ** lags.clamp(min=0)
    blocks: list[Tensor] = []
    for start in range(0, values.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        size = weights[:, block].shape[1]
        sums = (kernel[:size, :size] * weights[:, None, block]) @ values[:, block]
        if blocks:
            carried = decay * blocks[-1][:, -1] + weights[:, start - 1, None] * values[:, start - 1]
            sums = sums + decay ** steps[:size, None] * carried[:, None]
        blocks.append(sums)
    return torch.cat(blocks, dim=1) if len(blocks) > 1 else blocks[0]


class BasicHead(nn.Module):
    """The basic model: prediction = softmax(v). The components are the columns themselves."""

    population: Tensor  # [K] the mean order

    def __init__(self, population: np.ndarray | Tensor) -> None:
        super().__init__()
        self.register_buffer(
            "population", torch.asarray(population, device="cpu", copy=True).clamp(1e-7)
        )

    def observe(self, batch: Batch) -> Tensor:
        """Each order as a mixture of components, [C, T, K]."""
        width = len(self.population)
        dense = batch.shares.new_zeros(batch.sizes.numel() * width)
        dense.scatter_(0, batch.rows * width + batch.columns, batch.shares)
        return dense.view(*batch.sizes.shape, width)

    def predict(self, mixture: Tensor) -> Tensor:
        """From mixtures, [..., K], to the shares of the columns, [..., columns]."""
        return mixture

    def at_lines(self, mixture: Tensor, batch: Batch) -> Tensor:
        """The prediction for each line that was bought, [L]."""
        return mixture.flatten().gather(0, batch.rows * mixture.shape[-1] + batch.columns)

    def squared_norm(self, mixture: Tensor, batch: Batch) -> Tensor:
        """The sum of the squares of each prediction, [C, T]."""
        return mixture.square().sum(-1)


class TopicHead(BasicHead):
    """The topic model: prediction = B @ softmax(v), with no dense orders × items array."""

    topics: Tensor  # [columns, K] B
    memberships: Tensor  # [columns, K] P(topic | column), which turns an order into proportions

    def __init__(self, population: np.ndarray, counts: np.ndarray) -> None:
        """`counts` are LDA's expected ones, so their rows and columns both mean something."""
        topics = torch.tensor(counts, device="cpu")
        memberships = functional.normalize(topics, p=1, dim=1)
        super().__init__(torch.tensor(population, device="cpu") @ memberships)
        self.register_buffer("memberships", memberships)
        self.register_buffer("topics", functional.normalize(topics, p=1, dim=0))

    @property
    def topic_matrix(self) -> np.ndarray:
        """B, [columns, K]."""
        return self.topics.cpu().numpy()

    def observe(self, batch: Batch) -> Tensor:
        bags = batch.columns, self.memberships, batch.first_lines
        proportions = functional.embedding_bag(*bags, mode="sum", per_sample_weights=batch.shares)
        return proportions.view(*batch.sizes.shape, -1)

    def predict(self, mixture: Tensor) -> Tensor:
        return mixture @ self.topics.T

    def at_lines(self, mixture: Tensor, batch: Batch) -> Tensor:
        by_line = mixture.flatten(0, 1).index_select(0, batch.rows)  # [L, K]
        return torch.linalg.vecdot(by_line, self.topics.index_select(0, batch.columns))

    def squared_norm(self, mixture: Tensor, batch: Batch) -> Tensor:
        """|Bs|² = sᵀ(BᵀB)s"""
        return torch.linalg.vecdot(mixture @ (self.topics.T @ self.topics), mixture)


def materialise(layers: nn.Module, bound: float, seed: int) -> None:
    """Move layers from the meta device to the CPU, with weights uniform within ±bound."""
    generator = torch.Generator().manual_seed(seed)
    layers.to_empty(device="cpu")
    for parameter in layers.parameters():
        nn.init.uniform_(parameter, -bound, bound, generator=generator)


def cross_entropy(head: BasicHead, mixture: Tensor, batch: Batch) -> Tensor:
    """Equation 1 for a multinomial: -y · log p for each order, [C, T]."""
    return -batch.sum_by_order(batch.shares * (head.at_lines(mixture, batch) + _FLOOR).log())


def squared_error(head: BasicHead, mixture: Tensor, batch: Batch) -> Tensor:
    """Equation 1 for a Gaussian: |y - p|² = |y|² - 2 y · p + |p|² for each order, [C, T]."""
    bought = batch.shares * (batch.shares - 2 * head.at_lines(mixture, batch))
    return batch.sum_by_order(bought) + head.squared_norm(mixture, batch)


def poisson(head: BasicHead, mixture: Tensor, batch: Batch) -> Tensor:
    """Equation 1 for Poisson counts of mean n·p: Σp - 1 - y · log p for each order, [C, T].

    That is per item bought, and up to a constant.
    """
    total = mixture @ head.topics.sum(0) if isinstance(head, TopicHead) else 1
    return total - 1 + cross_entropy(head, mixture, batch)


LOSS_FUNCTIONS = {"cross-entropy": cross_entropy, "squared": squared_error, "poisson": poisson}


@torch.no_grad()
def update_topics(head: TopicHead, loss: str, passes: Iterable[tuple[Tensor, Batch]]) -> None:
    """One multiplicative update of B (Lee and Seung), over all the given mixtures s and orders.

    squared:        B *= Σ n y sᵀ / (B Σ n s sᵀ)
    poisson:        B *= Σ n (y / Bs) sᵀ / Σ n sᵀ
    cross-entropy:  the same numerator, with each column scaled to sum to one
    """
    topics = head.topics
    numerator = torch.zeros_like(topics)
    moments = topics.new_zeros(topics.shape[1], topics.shape[1])  # Σ n s sᵀ
    for mixture, batch in passes:
        weighted = (mixture * batch.sizes[..., None]).flatten(0, 1)  # [C * T, K] n s
        moments += weighted.T @ mixture.flatten(0, 1)
        pull = batch.shares
        if loss != "squared":
            pull = pull / (head.at_lines(mixture, batch) + _FLOOR)
        numerator.index_add_(0, batch.columns, weighted.index_select(0, batch.rows) * pull[:, None])

    if loss == "squared":
        denominator = topics @ moments
    elif loss == "poisson":
        denominator = moments.sum(0)  # Σ n s, since each s sums to one
    else:
        denominator = (topics * numerator).sum(0)
    topics.mul_(numerator / denominator.clamp(min=_FLOOR)).clamp_(min=_FLOOR)
