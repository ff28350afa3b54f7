"""The MM-RNN, put together from a head, a gate, a base and a memory."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from eventlens_base.progress import SILENT, Span
from mmrnn_core.config import Config
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.layers import materialise
from mmrnn_core.models.predictor import Trace
from mmrnn_core.models.recurrent.batches import Batch, Loader
from mmrnn_core.models.recurrent.gates import Gate
from mmrnn_core.models.recurrent.heads import BasicHead
from mmrnn_core.models.recurrent.losses import squared_error
from mmrnn_core.models.recurrent.memories import DailyLstm


class Network(nn.Module):
    """v = b + rho * readout(h) + (1 - rho) * phi, and the mixture is softmax(v)."""

    def __init__(
        self,
        config: Config,
        head: BasicHead,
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
        for mixture, batch in self.mixtures(loader, orders.lengths, SILENT):
            ends = batch.lengths[:, None, None] - 1
            last[batch.sequences] = mixture.take_along_dim(ends, dim=1)[:, 0]
        return self.head.predict(last).cpu().numpy()

    @torch.no_grad()
    def trace(self, orders: Orders) -> Trace:
        loader = Loader(orders, self.bias.device)
        ((mixture, batch),) = self.mixtures(loader, orders.lengths, SILENT)
        observed, phi, sequential = self.parts(batch)
        views = observed, *((self.bias + part).softmax(-1) for part in (phi, sequential)), mixture
        return Trace(*(view[0].cpu().numpy() for view in views))
