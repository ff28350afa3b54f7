"""MAP training: gradient steps on the weights, and multiplicative updates of B between epochs."""

import math
from dataclasses import astuple, dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.optim import Adagrad, Adam, Optimizer

from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.devices import within_memory
from eventlens_base.progress import Span
from eventlens_base.randomness import stream
from eventlens_base.storage import Checkpoint
from eventlens_base.tensors import restore, snapshot
from mmrnn_core.config import Config
from mmrnn_core.models.costs import epoch_count
from mmrnn_core.models.preparation import Prepared
from mmrnn_core.models.recurrent.batches import Batch
from mmrnn_core.models.recurrent.network import (
    LOSS_FUNCTIONS,
    FittedBase,
    Network,
    TopicHead,
    squared_error,
    update_topics,
)

WEIGHT_PRECISION = 1.0  # of the Gaussian prior on the recurrent weights and the readout
PHI_PRECISION = 1.0  # of the Gaussian prior on a fitted base
LEARNING_RATE = 0.01
SCALAR_RATE = 0.05  # for kappa, the decay and the like, which are few and have far to go
PHI_RATE = 0.5  # a fitted base gets only one step in an epoch
STEPS_PER_EPOCH = 32  # batches are sized for this many, where the data and the device allow
MOST_VALIDATION_ORDERS = 3_000  # enough to choose an epoch


@dataclass(frozen=True)
class Epoch:
    """The figures after one pass. Losses and the objective are per item bought."""

    objective: float
    train_loss: float
    validation_loss: float
    validation_error: float


def train(
    prepared: Prepared, config: Config, device: torch.device, span: Span, checkpoint: Checkpoint
) -> tuple[Network, list[Epoch]]:
    """Train a network and return it as it was at its best epoch on validation orders."""
    return within_memory(
        lambda shrink: Trainer(prepared, config, device, shrink).run(span, checkpoint),
        device,
        "Use the category level or fewer customers, or train on the CPU.",
    )


class Trainer:
    """Minimises Σ n * loss(y, prediction) + Gaussian priors, per item bought."""

    def __init__(
        self, prepared: Prepared, config: Config, device: torch.device, shrink: int = 1
    ) -> None:
        orders, population = prepared.orders, prepared.catalogue.population
        self.config, self.loss = config, LOSS_FUNCTIONS[config.loss]
        self.network = cast(Network, prepared.build(config)).to(device)
        self.is_chosen = config == prepared.config  # only that model's losses make the curve
        self.loader = self.network.loader(orders)
        self.lengths = prepared.split.train_lengths
        lengths = self.lengths[orders.sequences]
        weights = self.network.order_weights(*map(torch.from_numpy, (orders.sizes, lengths)))
        self.order_weights = weights.numpy()
        self.items = float(self.order_weights[orders.positions < lengths].sum())
        stride = math.ceil(len(prepared.split.validation) / MOST_VALIDATION_ORDERS)
        self.validation = prepared.split.validation[::stride]

        size = min(max(self.lengths.sum() // STEPS_PER_EPOCH, 256), self.network.batch_size)
        self.batch_size = max(1, int(size) // shrink)
        # Every epoch has the same batches, in another order.
        self.plan = self.loader.plan(self.lengths, self.batch_size, stream(config.seed, "batches"))
        self.network.largest_batch = max(1, self.network.largest_batch // shrink)
        # Squared error is a Gaussian likelihood, whose variance for shares is about Σp².
        self.prior_scale = 2 * float(population @ population) if config.loss == "squared" else 1.0
        self.optimisers = self._optimisers()

    def run(self, span: Span, checkpoint: Checkpoint) -> tuple[Network, list[Epoch]]:
        total = epoch_count(int(self.lengths.sum()), self.config)
        epochs: list[Epoch] = []
        best: Arrays = {}
        if kept := checkpoint.read(self.config.model):
            restore(kept, self.network, *self.optimisers)
            epochs, best = [Epoch(*row) for row in kept["epochs"].tolist()], unnest("best", kept)
        for done, part in list(enumerate(span.parts(total)))[len(epochs) :]:
            objective, train_loss = self.descend(done, total, part.part(0, 0.6))
            if isinstance(self.network.head, TopicHead):
                mixtures = self.network.mixtures(self.loader, self.lengths, part.part(0.6, 0.9))
                update_topics(self.network.head, self.config.loss, mixtures)
            epoch = Epoch(objective, train_loss, *self.validate(part.part(0.9, 1)))
            if not np.isfinite(astuple(epoch)).all():
                raise FloatingPointError(
                    f"The loss stopped being a finite number in epoch {done + 1}. "
                    "Try another loss or seed, and check the times for extreme values."
                )
            if all(epoch.validation_error < past.validation_error for past in epochs):
                best = snapshot(self.network)
            epochs.append(epoch)
            kept = snapshot(self.network, *self.optimisers) | nest("best", best)
            checkpoint.write(
                self.config.model, kept | {"epochs": np.array([*map(astuple, epochs)])}
            )
            if self.is_chosen:
                losses = {"train_loss": train_loss, "validation_loss": epoch.validation_loss}
                part.report(1, step=done + 1, **losses)
        restore(best, self.network)
        return self.network, epochs

    def descend(self, done: int, total: int, span: Span) -> tuple[float, float]:
        """One pass of gradient steps. Returns the objective and its loss term."""
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["first_lr"] * (1 + math.cos(math.pi * done / total)) / 2
        sums = self.network.bias.new_zeros(2)
        shuffled = stream(self.config.seed, done).permutation(len(self.plan))
        for number in span.each(shuffled.tolist()):
            sums += self._step(self.loader.gather(self.plan[number]))
        objective_sum, loss_sum = sums.tolist()
        return objective_sum / self.items, loss_sum / self.items

    def _step(self, batch: Batch) -> Tensor:
        losses = self.loss(self.network.head, self.network(batch), batch)
        weights = self.network.order_weights(batch.sizes, batch.lengths[:, None])
        loss = (weights * losses).sum()
        objective = loss + self._prior(batch, weights.sum() / self.items)
        self.network.zero_grad()
        objective.backward()
        with torch.sparse.check_sparse_tensor_invariants(False):  # or Adagrad warns
            for optimiser in self.optimisers:
                optimiser.step()
        return torch.stack([objective, loss]).detach()

    def validate(self, span: Span) -> tuple[float, float]:
        """The loss, weighted as in training, and the plain squared error, on validation orders."""
        orders, head = self.loader.orders, self.network.head
        figures = self.network.bias.new_zeros(2, len(orders) + 1)
        lengths = orders.lengths_through(self.validation)
        for mixture, batch in self.network.mixtures(self.loader, lengths, span):
            figures[0, batch.orders] = self.loss(head, mixture, batch)
            figures[1, batch.orders] = squared_error(head, mixture, batch)
        losses, errors = figures[:, self.loader.put(self.validation)].cpu().numpy()
        loss = np.average(losses, weights=self.order_weights[self.validation])
        return float(loss), float(errors.mean())

    def _prior(self, batch: Batch, share: Tensor) -> Tensor:
        """The batch's share of the negative log prior."""
        weights = torch.cat([weight.flatten() for weight in self.network.with_priors()])
        penalty = WEIGHT_PRECISION * share * weights.square().sum()
        if isinstance(self.network.base, FittedBase):
            penalty = penalty + PHI_PRECISION * self.network.base.vectors(batch).square().sum()
        return self.prior_scale * penalty / 2

    def _optimisers(self) -> list[Optimizer]:
        dense = [it for name, it in self.network.named_parameters() if name != "base.phi"]
        layers, scalars = [it for it in dense if it.ndim], [it for it in dense if not it.ndim]
        groups = [
            {"params": layers, "first_lr": LEARNING_RATE},
            {"params": scalars, "first_lr": SCALAR_RATE},
        ]
        optimisers: list[Optimizer] = [Adam(groups, fused=True)]
        if isinstance(self.network.base, FittedBase):  # sparse steps touch only a batch's customers
            optimisers.append(Adagrad([{"params": [self.network.base.phi], "first_lr": PHI_RATE}]))
        return optimisers
