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

Shapes are those of `Batch`, with K components, which are columns or topics. A leading `...` is the
axis of members if the network is a stack (see `stacking.py`). Layers are made on the meta device,
where they draw no random numbers, and `materialise` fills them.
"""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from eventlens_base.devices import within_memory
from mmrnn_core.config import Config
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import LastShares, Trace, rho
from mmrnn_core.models.recurrent.batches import Batch, Batches, Selection, pick
from mmrnn_core.models.recurrent.stacking import run_lstms

LESS_MEMORY = "Use the category level or fewer customers, or train on the CPU."
Gate = Callable[[Tensor], Tensor]  # from gaps, [R], to rho, [..., R]
_FLOOR = 1e-12  # the least probability, so that a logarithm stays finite
_BLOCK = 128  # orders summed by one matrix product; longer histories carry a sum between blocks
_LARGEST_BATCH = 8192  # orders
_BATCH_BYTES = 2**28  # that a step may take for one network, however wide its orders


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

    def recurrent_layers(self) -> nn.Module:
        """The memory and its readout."""
        return nn.ModuleList([self.readout, self.memory] if self.memory else [self.readout])

    def squared_weights(self) -> Tensor:
        """The sum of the squares of what has a Gaussian prior about zero, [...]."""
        weights = [it.flatten(self.bias.ndim - 1) for it in self.recurrent_layers().parameters()]
        return torch.cat(weights, dim=-1).square().sum(-1)

    def order_weights(self, sizes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """How much an order counts, given its size and its customer's orders: the paper's n."""
        return sizes

    def order_bytes(self, orders: Orders) -> int:
        """About how much memory a step of training takes for each order of its batch."""
        days = 8 if isinstance(self.memory, DailyLstm) else 1
        components, hidden = self.readout.weight.shape[-2:]
        lines = orders.baskets.nnz / len(orders)
        return int(4 * (days * (8 * components + 30 * hidden) + 128 * lines))

    def largest_batch(self, orders: Orders) -> int:
        """The most orders in a batch. It depends on the model and the data, never on the device."""
        return min(_LARGEST_BATCH, max(1, _BATCH_BYTES // self.order_bytes(orders)))

    def batch(self, selection: Selection) -> Batch:
        """The selection as this network reads it, on its device."""
        return Batch.of(selection, self.head.components, self.bias.device)

    def batches(self, orders: Orders, targets: np.ndarray) -> Batches:
        """The largest batches that predict the targets."""
        return Batches(self.batch, orders, targets, self.largest_batch(orders))

    def rho(self, batch: Batch) -> Tensor:
        """The weight of the memory for each order, [..., R]. It is 0 for a first order."""
        return self.gate(batch.row_gaps) * batch.is_later

    def states(self, batch: Batch) -> Tensor:
        """h, from the orders before each, [..., R, hidden]."""
        assert self.memory
        previous = functional.pad(batch.observed[:, :-1], (0, 0, 1, 0))
        return batch.predicted(self.memory(previous, self.head.population, batch))

    def blend(self, batch: Batch, rho: Tensor) -> Any:
        """The paper's softmax(v): the predicted mixture for each order, [..., R, K]."""
        logits, rho = self.bias[..., None, :], rho[..., None]
        if self.base:
            logits = logits + (1 - rho) * self.base(self.head.population, batch)
        if self.memory:
            logits = logits + (rho * self.states(batch)) @ self.readout.weight.mT
        return logits.softmax(-1)

    def forward(self, batch: Batch) -> Any:
        """The predictions, in the form that the head reads."""
        return self.blend(batch, self.rho(batch))

    def errors(self, orders: Orders, targets: np.ndarray) -> np.ndarray:
        def squared(predictions: Any, batch: Batch) -> Tensor:
            return squared_error(self.head, predictions, batch)

        errors, places = self.read_off(orders, targets, squared)
        return torch.cat(errors).cpu().numpy()[places]

    def predict_last(self, orders: Orders) -> LastShares:
        mixtures, places = self.read_off(orders, orders.starts[1:] - 1, lambda mixture, _: mixture)
        return LastShares.of(self.head.predict(torch.cat(mixtures)).cpu().numpy()[places])

    @torch.no_grad()
    def read_off(
        self, orders: Orders, targets: np.ndarray, read: Callable[[Any, Any], Any]
    ) -> tuple[list[Any], np.ndarray]:
        """`read(predictions, batch)` for each batch, and each target's place among their rows."""

        def attempt(shrink: int) -> list[tuple[Any, Tensor]]:
            batches = self.batches(orders, targets).each(shrink)
            return [(read(self(batch), batch), batch.orders) for batch in batches]

        readings, rows = zip(*within_memory(attempt, self.bias.device, LESS_MEMORY), strict=True)
        predicted = torch.cat(rows).cpu().numpy()
        ranked = predicted.argsort()
        return list(readings), ranked[predicted.searchsorted(targets, sorter=ranked)]

    @torch.no_grad()
    def trace(self, orders: Orders) -> Trace:
        (batch,) = self.batches(orders, np.arange(len(orders))).each()
        views = batch.observed[0], *self.base_memory_and_blend(batch)
        return Trace(*(view.cpu().numpy() for view in views))

    def base_memory_and_blend(self, batch: Batch) -> list[Any]:
        """The predictions if rho were 0, if it were 1, and as it is."""
        rho = self.rho(batch)
        return [self.blend(batch, it) for it in (torch.zeros_like(rho), torch.ones_like(rho), rho)]


class Lstm(nn.Module):
    """The paper's Equations 2 and 3: h[t] = LSTM(y[t-1], h[t-1]), whatever the gap.

    Like every memory, it maps the previous orders, [C, T, K], to states, [..., C, T, hidden].
    """

    def __init__(self, components: int, hidden: int) -> None:
        super().__init__()
        weights = nn.LSTM(components, hidden, device="meta").named_parameters()
        self.lstm = nn.ParameterDict(list(weights))  # An `nn.LSTM` cannot hold a stack's.

    def forward(self, previous: Tensor, population: Tensor, batch: Batch) -> Tensor:
        return run_lstms(previous, list(self.lstm.values()))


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
        states = super().forward(inputs, population, batch)
        last_days = (ends - 1)[..., None].expand(*states.shape[:-2], -1, states.shape[-1])
        return states.gather(-2, last_days)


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
        cell, rates, hidden = self.cell, self.rates, self.cell.hidden_size
        months = batch.gaps.T.reshape(-1, 1) / 30  # [T * C, 1] which keep w near 1
        gamma = (-linear(months, rates.weight, rates.bias).relu()).exp()
        input_gamma, state_gamma = gamma.split([len(population), hidden], dim=-1)
        inputs = population + input_gamma * (previous.transpose(0, 1).flatten(0, 1) - population)
        inputs = linear(inputs, cell.weight_ih, cell.bias_ih)
        steps = (it.split(len(previous), dim=-2) for it in (inputs, state_gamma))
        states = [previous.new_zeros(())]
        for of_input, kept in zip(*steps, strict=True):  # `nn.GRUCell`, which takes no stack
            state = kept * states[-1]
            gates, news = of_input.split(2 * hidden, dim=-1)
            own_gates, own = linear(state, cell.weight_hh, cell.bias_hh).split(2 * hidden, dim=-1)
            reset, update = (gates + own_gates).sigmoid().chunk(2, dim=-1)
            states.append(news.addcmul(reset, own).tanh().lerp(state, update))
        return torch.stack(states[1:], dim=-2)


class FixedKappa(nn.Module):
    """The paper's gate: from gaps to rho, at a given kappa."""

    exponent: Tensor  # [..., 1] kappa
    offset: Tensor  # [..., 1] t0

    def __init__(self, kappa: float, t0: float) -> None:
        super().__init__()
        self.kappa = kappa
        for name, value in {"exponent": kappa, "offset": t0}.items():
            self.register_buffer(name, torch.tensor([float(value)], device="cpu"), persistent=False)

    def forward(self, gaps: Tensor) -> Tensor:
        return rho(gaps, self.exponent, self.offset)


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
        return rho(gaps, self.log_kappa.exp()[..., None], self.t0)


class ConstantRho(nn.Module):
    """One learned weight for every gap: the control that shows whether the gap matters."""

    def __init__(self) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.zeros((), device="cpu"))

    def forward(self, gaps: Tensor) -> Tensor:
        return self.logit.sigmoid()[..., None].expand(*self.logit.shape, len(gaps))


class FittedBase(nn.Module):
    """The paper's phi: a free vector for each customer. A new customer gets zero."""

    def __init__(self, customers: int, components: int) -> None:
        super().__init__()
        self.phi = nn.Parameter(torch.zeros(customers, components, device="cpu"))

    def forward(self, population: Tensor, batch: Batch) -> Tensor:
        """The phi of each order's customer, [..., R, K]."""
        return self.vectors(batch).index_select(-2, batch.places // batch.gaps.shape[1])

    def vectors(self, batch: Batch) -> Tensor:
        """The phi of each of the batch's customers, [..., C, K].

        Their gradient is added to their own rows of `phi.grad`. Left to torch, every step would
        make a gradient for all customers, or a sparse one, for which a GPU must wait.
        """
        customers = batch.customers.clamp(min=0)
        vectors = self.phi.detach().index_select(-2, customers)

        def pass_back(gradient: Tensor) -> None:
            if self.phi.grad is None:
                self.phi.grad = torch.zeros_like(self.phi)
            self.phi.grad.index_add_(-2, customers, gradient)

        vectors.requires_grad_().register_hook(pass_back)
        return (batch.customers[:, None] >= 0) * vectors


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

    def forward(self, population: Tensor, batch: Batch) -> Tensor:
        """The phi before each order, [..., R, K]."""
        of = {name: scalar[..., None, None] for name, scalar in self.named_parameters()}
        weights = batch.sizes.clamp(min=1) ** of["size_power"] / of["log_smoothing"].exp()
        slow = decayed_sums(batch.observed, weights, self.slow_logit.sigmoid())
        fast_weights = weights * of["log_fast_weight"].exp()
        fast = decayed_sums(batch.observed, fast_weights, self.fast_logit.sigmoid())
        # One purchase of a rare item says more about taste than one of a staple; this is how much.
        expected = (population * len(population)) ** of["popularity_power"] / len(population)
        # The mean's denominator is the same for every component, so the softmax drops it.
        return of["log_strength"].exp() * (batch.predicted(slow + fast) / expected + 1).log()


def decayed_sums(values: Tensor, weights: Tensor, decay: Tensor) -> Tensor:
    """out[t] = Σ over s < t of decay ** (t - 1 - s) * weights[s] * values[s]

    values: [C, T, K], weights: [..., C, T], decay: [...]
    """
    steps = torch.arange(min(values.shape[1], _BLOCK), device=values.device)
    lags, decay = steps[:, None] - 1 - steps, decay[..., None, None, None]
    kernel = (lags >= 0) * decay ** lags.clamp(min=0)
    blocks: list[Tensor] = []
    for start in range(0, values.shape[1], _BLOCK):
        block, last = slice(start, start + _BLOCK), slice(start - 1, start)
        size = values[:, block].shape[1]
        sums = (kernel[..., :size, :size] * weights[..., None, block]) @ values[:, block]
        if blocks:
            carried = decay * blocks[-1][..., -1:, :] + weights[..., last, None] * values[:, last]
            sums = sums + decay ** steps[:size, None] * carried
        blocks.append(sums)
    return torch.cat(blocks, dim=-2) if len(blocks) > 1 else blocks[0]


class BasicHead(nn.Module):
    """The basic model: prediction = softmax(v). The components are the columns themselves."""

    population: Tensor  # [K] the mean order

    def __init__(self, population: np.ndarray | Tensor) -> None:
        super().__init__()
        self.register_buffer(
            "population", torch.asarray(population, device="cpu", copy=True).clamp(1e-7)
        )

    @cached_property
    def components(self) -> np.ndarray | sparse.csr_array:
        """What turns an order into a mixture of components, [columns, K]."""
        return sparse.eye_array(len(self.population), dtype=np.float32, format="csr")

    def predict(self, mixture: Tensor) -> Tensor:
        """From mixtures, [..., R, K], to the shares of the columns, [..., R, columns]."""
        return mixture

    def at_lines(self, mixture: Tensor, batch: Batch) -> Tensor:
        """The prediction for each line that was bought, [..., L]."""
        return pick(mixture.flatten(-2), batch.rows * mixture.shape[-1] + batch.columns)

    def squared_norm(self, mixture: Tensor, batch: Batch) -> Tensor:
        """The sum of the squares of each prediction, [..., R]."""
        return mixture.square().sum(-1)


class TopicHead(BasicHead):
    """The topic model: prediction = B @ softmax(v), with no dense orders × items array."""

    topics: Tensor  # [..., columns, K] B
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

    @cached_property
    def components(self) -> np.ndarray:
        return self.memberships.cpu().numpy()

    def predict(self, mixture: Tensor) -> Tensor:
        return mixture @ self.topics.mT

    def at_lines(self, mixture: Tensor, batch: Batch) -> Tensor:
        by_line = mixture.index_select(-2, batch.rows)  # [..., L, K]
        return torch.linalg.vecdot(by_line, self.topics.index_select(-2, batch.columns))

    def squared_norm(self, mixture: Tensor, batch: Batch) -> Tensor:
        """|Bs|² = sᵀ(BᵀB)s"""
        return torch.linalg.vecdot(mixture @ (self.topics.mT @ self.topics), mixture)


def linear(rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`functional.linear`, with weights that may be a stack's."""
    return (rows @ weight.mT).add_(bias[..., None, :])


def materialise(layers: nn.Module, bound: float, seed: int) -> None:
    """Move layers from the meta device to the CPU, with weights uniform within ±bound."""
    generator = torch.Generator().manual_seed(seed)
    layers.to_empty(device="cpu")
    for parameter in layers.parameters():
        nn.init.uniform_(parameter, -bound, bound, generator=generator)


def cross_entropy(head: BasicHead, mixture: Tensor, batch: Batch) -> Tensor:
    """Equation 1 for a multinomial: -y · log p for each order, [..., R]."""
    return -batch.sum_by_order(batch.shares * (head.at_lines(mixture, batch) + _FLOOR).log())


def squared_error(head: BasicHead, mixture: Tensor, batch: Batch) -> Tensor:
    """Equation 1 for a Gaussian: |y - p|² = |y|² - 2 y · p + |p|² for each order, [..., R]."""
    bought = batch.shares * (batch.shares - 2 * head.at_lines(mixture, batch))
    return batch.sum_by_order(bought) + head.squared_norm(mixture, batch)


def poisson(head: BasicHead, mixture: Tensor, batch: Batch) -> Tensor:
    """Equation 1 for Poisson counts of mean n·p: Σp - 1 - y · log p for each order, [..., R].

    That is per item bought, and up to a constant.
    """
    total: Tensor | int = 1
    if isinstance(head, TopicHead):
        total = torch.linalg.vecdot(mixture, head.topics.sum(-2, keepdim=True))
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
    moments = torch.zeros_like(topics.mT @ topics)  # Σ n s sᵀ
    for mixture, batch in passes:
        weighted = mixture * batch.predicted(batch.sizes[..., None])  # [..., R, K] n s
        moments += weighted.mT @ mixture
        pull = batch.shares
        if loss != "squared":
            pull = pull / (head.at_lines(mixture, batch) + _FLOOR)
        by_line = weighted.index_select(-2, batch.rows) * pull[..., None]
        numerator.index_add_(-2, batch.columns, by_line)

    if loss == "squared":
        denominator = topics @ moments
    elif loss == "poisson":
        denominator = moments.sum(-2, keepdim=True)  # Σ n s, since each s sums to one
    else:
        denominator = (topics * numerator).sum(-2, keepdim=True)
    topics.mul_(numerator / denominator.clamp(min=_FLOOR)).clamp_(min=_FLOOR)
