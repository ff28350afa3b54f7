"""Building the MM-RNN or one of its recurrent baselines, and training it by MAP."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adagrad, Adam, Optimizer

from eventlens_base import progress
from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.devices import within_memory
from eventlens_base.randomness import stream
from eventlens_base.storage import Checkpoint
from eventlens_base.tensors import restore, snapshot
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.models.own_items.network import OwnNetwork
from mmrnn_core.models.preparation import Prepared, epoch_count
from mmrnn_core.models.recurrent.batches import Batch
from mmrnn_core.models.recurrent.network import (
    LESS_MEMORY,
    LOSS_FUNCTIONS,
    BasicHead,
    ConstantRho,
    DailyLstm,
    FittedBase,
    FixedKappa,
    Gate,
    GruD,
    HistoryBase,
    LearnedKappa,
    Lstm,
    Network,
    TopicHead,
    squared_error,
    update_topics,
)
from mmrnn_core.results import Epoch

WEIGHT_PRECISION = 1.0  # of the Gaussian prior on the recurrent weights and the readout
PHI_PRECISION = 1.0  # of the Gaussian prior on a fitted base
LEARNING_RATE = 0.01
SCALAR_RATE = 0.05  # for kappa, the decay and the like, which are few and have far to go
PHI_RATE = 0.5  # a fitted base gets only one step in an epoch
STEPS_PER_EPOCH = 32  # batches are sized for this many, where the data and the device allow
MOST_VALIDATION_ORDERS = 3_000  # enough to choose an epoch


@dataclass(frozen=True)
class Variant:
    """Builds the MM-RNN, or a baseline: the same network with a part swapped or left out."""

    gate: Callable[[Config], Gate] = lambda config: torch.ones_like
    memory: Callable[[int, int], nn.Module] | None = Lstm

    def __call__(self, config: Config, catalogue: Catalogue, topics: np.ndarray | None) -> Network:
        gate, population = self.gate(config), catalogue.population
        if catalogue.is_grouped:
            groups = int(catalogue.columns["group"].max()) + 1
            return OwnNetwork(config, catalogue, gate, self._memory(groups, config))
        head = BasicHead(population) if topics is None else TopicHead(population, topics)
        components = len(head.population)
        base: nn.Module | None = None
        if config.has_base and config.base == "fitted":
            base = FittedBase(len(catalogue.customers), components)
        elif config.has_base:
            base = HistoryBase()
        return Network(config, head, gate, base, self._memory(components, config))

    def _memory(self, components: int, config: Config) -> nn.Module | None:
        return self.memory(components, config.hidden) if self.memory else None


def _fading_gate(config: Config) -> Gate:
    if config.learn_kappa:
        return LearnedKappa(config.kappa or Config.kappa, config.t0)
    return FixedKappa(config.kappa, config.t0)


MM_RNN = Variant(_fading_gate)
LSTM = Variant(lambda config: FixedKappa(0, config.t0))  # the paper's Equation 4
BASE = Variant(lambda config: torch.zeros_like, memory=None)
CONSTANT = Variant(lambda config: ConstantRho())
MEAN = Variant(memory=partial(DailyLstm, fill="mean"))
FORWARD = Variant(memory=partial(DailyLstm, fill="forward"))
ZERO = Variant(memory=partial(DailyLstm, fill="zero"))
GRU_D = Variant(memory=GruD)


def train(
    prepared: Prepared, config: Config, device: torch.device, checkpoint: Checkpoint
) -> tuple[Network, list[Epoch]]:
    """Train the network that `config` names, resuming from the `checkpoint` if it has one.

    Returns the network as it was at its best epoch on validation orders, and each epoch's figures.
    """
    return within_memory(
        lambda shrink: Trainer(prepared, config, device, shrink).run(checkpoint),
        device,
        LESS_MEMORY,
    )


class Trainer:
    """The paper's MAP objective, Σ n * loss(y, prediction) + Gaussian priors, and its algorithm.

    Batches are `shrink` times smaller than usual, for a device that has run out of memory.
    """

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
        sizes = torch.from_numpy(orders.sizes)
        self.order_weights = self.network.order_weights(sizes, torch.from_numpy(lengths)).numpy()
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

    def run(self, checkpoint: Checkpoint) -> tuple[Network, list[Epoch]]:
        """Train for the epochs that the checkpoint lacks. Returns what `train` does."""
        total = epoch_count(int(self.lengths.sum()), self.config)
        epochs: list[Epoch] = []
        best: Arrays = {}
        if kept := checkpoint.read(self.config.model):
            restore(kept, self.network, *self.optimisers)
            epochs, best = [Epoch(*row) for row in kept["epochs"].tolist()], unnest("best", kept)
        for done in range(len(epochs), total):
            with progress.part(done / total, (done + 1) / total):
                epoch = self._epoch(done, total)
                if all(epoch.validation_error < past.validation_error for past in epochs):
                    best = snapshot(self.network)
                epochs.append(epoch)
                state = snapshot(self.network, *self.optimisers) | nest("best", best)
                state["epochs"] = np.array([astuple(past) for past in epochs])
                checkpoint.write(self.config.model, state)
                if self.is_chosen:
                    progress.report(
                        1,
                        step=done + 1,
                        train_loss=epoch.train_loss,
                        validation_loss=epoch.validation_loss,
                    )
        restore(best, self.network)
        return self.network, epochs

    def _epoch(self, done: int, total: int) -> Epoch:
        """One round of the paper's algorithm: gradient steps, then the update of B."""
        with progress.part(0, 0.6):
            objective, train_loss = self.descend(done, total)
        if isinstance(self.network.head, TopicHead):
            with progress.part(0.6, 0.9):
                mixtures = self.network.mixtures(self.loader, self.lengths)
                update_topics(self.network.head, self.config.loss, mixtures)
        with progress.part(0.9, 1):
            epoch = Epoch(objective, train_loss, *self._validate())
        if not np.isfinite(astuple(epoch)).all():
            raise FloatingPointError(
                f"The loss stopped being a finite number in epoch {done + 1}. "
                "Try another loss or seed, and check the times for extreme values."
            )
        return epoch

    def descend(self, done: int, total: int) -> tuple[float, float]:
        """Pass number `done` of `total`. Returns the objective and its loss term, per item."""
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["first_lr"] * (1 + math.cos(math.pi * done / total)) / 2
        sums = self.network.bias.new_zeros(2)
        shuffled = stream(self.config.seed, done).permutation(len(self.plan))
        for number in progress.each(shuffled.tolist()):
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

    def _validate(self) -> tuple[float, float]:
        """The loss, weighted as in training, and the plain squared error, on validation orders."""
        orders, head = self.loader.orders, self.network.head
        figures = self.network.bias.new_zeros(2, len(orders) + 1)
        lengths = orders.lengths_through(self.validation)
        for mixture, batch in self.network.mixtures(self.loader, lengths):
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
