"""The MM-RNN, put together from a head, a gate, a base and a memory."""

from collections.abc import Iterator
from typing import Any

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
from mmrnn_core.models.recurrent.losses import squared_error
from mmrnn_core.models.recurrent.memories import DailyLstm


class Network(nn.Module):
    """v = b + rho * readout(h) + (1 - rho) * phi, and the mixture is softmax(v)."""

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
        return nn.ModuleList([self.readout, self.memory] if self.memory else [self.readout])

    def with_priors(self) -> list[Tensor]:
        """What has a Gaussian prior about zero."""
        return list(self.recurrent_layers().parameters())

    def loader(self, orders: Orders) -> Loader:
        return Loader(orders, self.bias.device)

    def order_weights(self, sizes: Tensor, lengths: Tensor) -> Tensor:
        """How much an order counts, given its size and its customer's orders: the paper's n."""
        return sizes

    def rho(self, batch: Batch) -> Tensor:
        """[C, T], and 0 for a first order."""
        return functional.pad(self.gate(batch.gaps[:, 1:]), (1, 0))

    def states(self, observed: Tensor, batch: Batch) -> Tensor:
        """h, from the orders before each, [C, T, hidden]."""
        assert self.memory
        previous = functional.pad(observed[:, :-1], (0, 0, 1, 0))
        return self.memory(previous, self.head.population, batch)

    def blend(self, batch: Batch, rho: Tensor) -> Any:
        """The predicted mixture of components for every order, [C, T, K]."""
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
        return self.largest_batch if self.bias.is_cuda else min(self.largest_batch, 4096)

    @torch.no_grad()
    def mixtures(
        self, loader: Loader, lengths: np.ndarray, span: Span
    ) -> Iterator[tuple[Any, Batch]]:
        """Predictions for the first `lengths` orders of each sequence, a batch at a time."""
        for batch in loader.batches(lengths, self.batch_size, span):
            yield self(batch), batch

    def errors(self, orders: Orders, targets: np.ndarray, span: Span) -> np.ndarray:
        loader = self.loader(orders)
        errors = self.bias.new_zeros(len(orders) + 1)
        for mixture, batch in self.mixtures(loader, orders.lengths_through(targets), span):
            errors[batch.orders] = squared_error(self.head, mixture, batch)
        return errors.cpu().numpy()[targets]

    def predict_last(self, orders: Orders) -> np.ndarray:
        loader = self.loader(orders)
        last = self.bias.new_zeros(len(orders.customers), len(self.bias))
        for mixture, batch in self.mixtures(loader, orders.lengths, SILENT):
            ends = batch.lengths[:, None, None] - 1
            last[batch.sequences] = mixture.take_along_dim(ends, dim=1)[:, 0]
        return self.head.predict(last).cpu().numpy()

    @torch.no_grad()
    def trace(self, orders: Orders) -> Trace:
        (batch,) = self.loader(orders).batches(orders.lengths, self.batch_size, SILENT)
        rho = self.rho(batch)
        views = (self.blend(batch, it) for it in (0 * rho, torch.ones_like(rho), rho))
        return Trace(*(view[0].cpu().numpy() for view in (self.head.observe(batch), *views)))
