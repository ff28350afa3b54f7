"""The MM-RNN. The recurrent baselines are the same network with a part swapped or left out."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mmrnn_core.config import PAPER_BASELINES, Config
from mmrnn_core.layers import materialise
from mmrnn_core.network.bases import FittedBase, HistoryBase
from mmrnn_core.network.batches import Batch, Loader
from mmrnn_core.network.gates import ConstantRho, FixedKappa, LearnedKappa, ZeroRho
from mmrnn_core.network.heads import BasicHead, TopicHead
from mmrnn_core.network.losses import squared_error
from mmrnn_core.network.memories import DailyLstm, GruD, Lstm
from mmrnn_core.orders import Orders
from mmrnn_core.predictor import Trace
from mmrnn_core.progress import Span


class Network(nn.Module):
    """v = b + rho * readout(h) + (1 - rho) * phi, and the mixture is softmax(v)."""

    def __init__(
        self, config: Config, population: np.ndarray, topics: np.ndarray | None, customers: int
    ) -> None:
        super().__init__()
        mean = torch.tensor(population, device="cpu")
        self.head = (
            BasicHead(mean)
            if topics is None
            else TopicHead(mean, torch.tensor(topics, device="cpu"))
        )
        components = len(self.head.population)
        self.bias = nn.Parameter(self.head.population.log())
        self.gate = _gate(config)
        self.base = _base(config, customers, components)
        self.memory = _memory(config, components)
        self.readout = nn.Linear(config.hidden, components, bias=False, device="meta")
        materialise(self.recurrent_layers(), config.hidden**-0.5, config.seed)
        nn.init.zeros_(self.readout.weight)  # training starts from the base alone

        # Orders in a batch: as many as keep the device busy, within a bound on the cells.
        cells = components * (8 if isinstance(self.memory, DailyLstm) else 1)
        self.largest_batch = max(1, 2**24 // max(cells, 512))

    def recurrent_layers(self) -> nn.Module:
        return nn.ModuleList([self.readout, self.memory] if self.memory else [self.readout])

    def parts(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The orders as mixtures, phi and readout(h), each [C, T, K]."""
        observed, population = self.head.observe(batch), self.head.population
        phi = sequential = observed.new_zeros(()).expand_as(observed)
        if self.base:
            phi = self.base(observed, population, batch)
        if self.memory:
            previous = functional.pad(observed[:, :-1], (0, 0, 1, 0))
            sequential = self.readout(self.memory(previous, population, batch))
        return observed, phi, sequential

    def forward(self, batch: Batch) -> Tensor:
        """The predicted mixture of components for every order, [C, T, K]."""
        _, phi, sequential = self.parts(batch)
        rho = functional.pad(self.gate(batch.gaps[:, 1:]), (1, 0))  # 0 for a first order
        return (self.bias + torch.lerp(phi, sequential, rho[..., None])).softmax(-1)

    @property
    def batch_size(self) -> int:
        return self.largest_batch if self.bias.is_cuda else min(self.largest_batch, 4096)

    @property
    def topics(self) -> np.ndarray | None:
        return self.head.topics.cpu().numpy() if isinstance(self.head, TopicHead) else None

    @property
    def kappa(self) -> float | None:
        return float(self.gate.kappa) if isinstance(self.gate, FixedKappa | LearnedKappa) else None

    @torch.no_grad()
    def mixtures(
        self, loader: Loader, lengths: np.ndarray, span: Span
    ) -> Iterator[tuple[Tensor, Batch]]:
        """Predictions for the first `lengths` orders of each sequence, a batch at a time."""
        for batch in loader.batches(lengths, self.batch_size, span):
            yield self(batch), batch

    def errors(self, orders: Orders, targets: np.ndarray, span: Span) -> np.ndarray:
        loader = Loader(orders, self.bias.device)
        errors = self.bias.new_zeros(len(orders) + 1)
        for mixture, batch in self.mixtures(loader, orders.lengths_through(targets), span):
            errors[batch.orders] = squared_error(self.head, mixture, batch)
        return errors.cpu().numpy()[targets]

    def predict_last(self, orders: Orders) -> np.ndarray:
        loader = Loader(orders, self.bias.device)
        last = self.bias.new_zeros(len(orders.customers), len(self.bias))
        for mixture, batch in self.mixtures(loader, orders.lengths, Span.whole()):
            ends = batch.lengths[:, None, None] - 1
            last[batch.sequences] = mixture.take_along_dim(ends, dim=1)[:, 0]
        return self.head.predict(last).cpu().numpy()

    @torch.no_grad()
    def trace(self, orders: Orders) -> Trace:
        loader = Loader(orders, self.bias.device)
        ((mixture, batch),) = self.mixtures(loader, orders.lengths, Span.whole())
        observed, phi, sequential = self.parts(batch)
        views = (
            observed,
            (self.bias + phi).softmax(-1),
            (self.bias + sequential).softmax(-1),
            mixture,
        )
        return Trace(*(view[0].cpu().numpy() for view in views))


def _gate(config: Config) -> nn.Module:
    if config.model == "exchangeable":
        return ZeroRho()
    if config.model == "constant-rho":
        return ConstantRho()
    if config.learn_kappa:
        return LearnedKappa(config.kappa or Config.kappa, config.t0)
    return FixedKappa(0.0 if _lacks_base(config) else config.kappa, config.t0)


def _base(config: Config, customers: int, components: int) -> nn.Module | None:
    if _lacks_base(config):
        return None
    return FittedBase(customers, components) if config.base == "fitted" else HistoryBase()


def _memory(config: Config, components: int) -> nn.Module | None:
    if config.model == "exchangeable":
        return None
    if config.model == "gru-d":
        return GruD(components, config.hidden)
    if config.model.startswith("impute-"):
        return DailyLstm(components, config.hidden, fill=config.model.removeprefix("impute-"))
    return Lstm(components, config.hidden)


def _lacks_base(config: Config) -> bool:
    return config.is_plain_lstm or config.model in PAPER_BASELINES
