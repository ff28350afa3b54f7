"""Building the MM-RNN or one of its recurrent baselines, and training it by MAP."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adagrad, Adam, Optimizer
from torch.optim.swa_utils import get_swa_multi_avg_fn

from eventlens_base import progress
from eventlens_base.arrays import nest, unnest
from eventlens_base.devices import free_memory, within_memory
from eventlens_base.randomness import stream
from eventlens_base.storage import Checkpoint
from eventlens_base.tensors import restore, snapshot
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.models.own_items.network import OwnNetwork
from mmrnn_core.models.preparation import Prepared, epoch_count
from mmrnn_core.models.recurrent.batches import Batch, Batches, on_device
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
from mmrnn_core.models.recurrent.stacking import copy_member, own_weights, stacked
from mmrnn_core.results import Epoch

WEIGHT_PRECISION = 1.0  # of the Gaussian prior on the recurrent weights and the readout
PHI_PRECISION = 1.0  # of the Gaussian prior on a fitted base
LEARNING_RATE = 0.03  # at first. All the rates fall to zero along a cosine
BETAS = 0.8, 0.99  # Adam's memories, shorter than usual since a fit has only a few hundred steps
SCALAR_RATE = 0.05  # for kappa, the decay and the like, which are few and have far to go
PHI_RATE = 0.5  # a fitted base gets only one step in an epoch
STEPS_PER_EPOCH = 14  # batches are sized for this many, within the bounds on their size
SMALLEST_BATCH = 256  # orders
MOST_VALIDATION_ORDERS = 3_000  # enough to choose an epoch
_VALIDATION_FACTOR = 3  # on the size of its batches, which keep nothing for a gradient
_LARGEST_STACK = 16  # networks. More would gain little, and keep a sweep's charts waiting
_STACK_BYTES = 2**29  # that a step may take for a whole stack
_KEPT_BYTES = 2**29  # of batches, on a CPU. Larger ones are made again in each epoch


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
    prepared: Prepared, configs: Sequence[Config], device: torch.device, checkpoint: Checkpoint
) -> list[tuple[Network, list[Epoch]]]:
    """Train these networks as one stack, resuming from the `checkpoint` if it has one.

    They may differ only in their seeds, and in kappa and t0 if all or none of them have a base.
    Returns each as it was at its best epoch on validation orders, with each epoch's figures.
    """
    return within_memory(
        lambda shrink: Trainer(prepared, configs, device, shrink).run(checkpoint),
        device,
        LESS_MEMORY,
    )


def largest_stack(prepared: Prepared, config: Config) -> int:
    """How many networks like this one to train together. The data decides, never the device."""
    network = cast(Network, prepared.build(config))
    step = batch_size(prepared, network) * network.order_bytes(prepared.orders)
    # A weight has a gradient, the optimiser's two moments, its best value, and a snapshot of each.
    weights = 10 * sum(weight.nbytes for weight in own_weights(network).values())
    return min(_LARGEST_STACK, max(1, _STACK_BYTES // (step + weights)))


def batch_size(prepared: Prepared, network: Network) -> int:
    """The orders in a step of training."""
    size = max(int(prepared.split.train_lengths.sum()) // STEPS_PER_EPOCH, SMALLEST_BATCH)
    return min(size, network.largest_batch(prepared.orders))


class Trainer:
    """The paper's MAP objective, Σ n * loss(y, prediction) + Gaussian priors, and its algorithm.

    It trains a stack of M networks, and a single fit is a stack of one. On a device that has run
    out of memory, each step adds up the gradients of `shrink` pieces of its batch.

    What is validated and kept is the mean of the weights over an epoch's steps. The last step's are
    noisy, and the best epoch would be merely the luckiest.
    """

    def __init__(
        self, prepared: Prepared, configs: Sequence[Config], device: torch.device, shrink: int = 1
    ) -> None:
        orders, population = prepared.orders, prepared.catalogue.population
        self.config, self.shrink = configs[0], shrink
        self.loss = LOSS_FUNCTIONS[self.config.loss]
        # Each member holds its best weights so far, and the stack the present ones.
        self.members = nn.ModuleList(cast(Network, prepared.build(it)) for it in configs).to(device)
        self.stack, self.mean = (stacked(cast(list[Network], self.members)) for _ in range(2))
        self.mean.head = self.stack.head  # The topics and a fitted base move once in an epoch.
        if isinstance(self.stack.base, FittedBase):
            self.mean.base = self.stack.base
        self.is_chosen = list(configs) == [prepared.config]  # only its losses make the curve

        lengths = prepared.split.train_lengths[orders.sequences]
        training = np.flatnonzero(orders.positions < lengths)
        stride = math.ceil(len(prepared.split.validation) / MOST_VALIDATION_ORDERS)
        validation = prepared.split.validation[::stride]
        weights = self.stack.order_weights(orders.sizes, lengths)
        self.order_weights, self.items = on_device(weights, device), float(weights[training].sum())
        self.epoch_count = epoch_count(len(orders), self.config)

        room = free_memory(device) // 3 if self.order_weights.is_cuda else _KEPT_BYTES
        size = batch_size(prepared, self.stack)
        self.training = Batches(self.stack.batch, orders, training, size, room)
        size = min(_VALIDATION_FACTOR * size, self.stack.largest_batch(orders))
        self.validation = Batches(self.stack.batch, orders, validation, size, room)
        # Squared error is a Gaussian likelihood, whose variance for shares is about Σp².
        is_squared = self.config.loss == "squared"
        self.prior_scale = 2 * float(population @ population) if is_squared else 1.0
        self.optimisers = self._optimisers()

    def run(self, checkpoint: Checkpoint) -> list[tuple[Network, list[Epoch]]]:
        """Train for the epochs that the checkpoint lacks. Returns what `train` does."""
        figures = np.empty((0, len(self.members), 4))  # each member's `Epoch` in each epoch
        if kept := checkpoint.read(self.config.model):
            restore(kept, self.stack, *self.optimisers)
            restore(unnest("best", kept), self.members)
            figures = kept["epochs"]
        for done in range(len(figures), self.epoch_count):
            with progress.part(done / self.epoch_count, (done + 1) / self.epoch_count):
                figures = np.concatenate([figures, self._epoch(done)[None]])
                for index in np.flatnonzero(figures[:, :, -1].argmin(axis=0) == done).tolist():
                    copy_member(self.mean, index, self.members[index])
                if checkpoint.has_folder:
                    state = snapshot(self.stack, *self.optimisers) | {"epochs": figures}
                    best = nest("best", snapshot(self.members))
                    checkpoint.write(self.config.model, state | best)
                if self.is_chosen:
                    epoch = Epoch(*figures[-1, 0].tolist())
                    progress.report(
                        1,
                        step=done + 1,
                        train_loss=epoch.train_loss,
                        validation_loss=epoch.validation_loss,
                    )
        return [
            (cast(Network, member), [Epoch(*row) for row in figures[:, index].tolist()])
            for index, member in enumerate(self.members)
        ]

    def _epoch(self, done: int) -> np.ndarray:
        """The figures of `advance`. Fetching them is an epoch's only wait for the device."""
        figures = self.advance(done).cpu().numpy()
        if not np.isfinite(figures).all():
            raise FloatingPointError(
                f"The loss stopped being a finite number in epoch {done + 1}. "
                "Try another loss or seed, and check the times for extreme values."
            )
        return figures

    def advance(self, done: int) -> Tensor:
        """One round of the paper's algorithm: gradient steps, then the update of B.

        Returns the fields of each member's `Epoch`, [M, 4].
        """
        has_topics = isinstance(self.stack.head, TopicHead)
        with progress.part(0, 0.7 if has_topics else 0.9):
            trained = self.descend(done)
        if has_topics:
            with progress.part(0.7, 0.9):
                passes = ((self.stack(batch), batch) for batch in self.training.each(self.shrink))
                update_topics(self.stack.head, self.config.loss, passes)
        with progress.part(0.9, 1):
            return torch.cat([trained, self._validate()]).T

    def descend(self, done: int) -> Tensor:
        """Pass number `done`. Returns the objective and its loss term, per item, [2, M]."""
        each_step, *each_epoch = self.optimisers
        average = partial(get_swa_multi_avg_fn(), _stepped(self.mean), _stepped(self.stack))
        sums = self.order_weights.new_zeros(2, len(self.members))
        # Every epoch has the same batches, in another order.
        numbers = stream(0, done).permutation(len(self.training)).tolist()
        for step, number in enumerate(progress.each(numbers)):
            for batch in self.training.pieces(number, self.shrink):
                sums += self._pass_back(batch)
            self._step(each_step, done + step / len(numbers))
            average(step)
        for optimiser in each_epoch:
            self._step(optimiser, done)
        return sums / self.items

    def _step(self, optimiser: Optimizer, epochs_done: float) -> None:
        decay = (1 + math.cos(math.pi * epochs_done / self.epoch_count)) / 2
        for group in optimiser.param_groups:
            group["lr"] = group["first_lr"] * decay
        optimiser.step()
        optimiser.zero_grad()

    def _pass_back(self, batch: Batch) -> Tensor:
        weights = self.order_weights.index_select(0, batch.orders)
        loss = self.loss(self.stack.head, self.stack(batch), batch) @ weights
        objective = loss + self._prior(batch, weights.sum() / self.items)
        objective.sum().backward()
        return torch.stack([objective, loss]).detach()

    @torch.no_grad()
    def _validate(self) -> Tensor:
        """The loss, weighted as in training, and the plain squared error, [2, M]."""
        head, losses, errors, orders = self.stack.head, [], [], []
        for batch in self.validation.each(self.shrink):
            predictions = self.mean(batch)
            losses.append(self.loss(head, predictions, batch))
            errors.append(squared_error(head, predictions, batch))
            orders.append(batch.orders)
        weights = self.order_weights.index_select(0, torch.cat(orders))
        loss = torch.cat(losses, dim=1) @ weights / weights.sum()
        return torch.stack([loss, torch.cat(errors, dim=1).mean(1)])

    def _prior(self, batch: Batch, share: Tensor) -> Tensor:
        """The batch's share of each member's negative log prior."""
        penalty = WEIGHT_PRECISION * share * self.stack.squared_weights()
        if isinstance(self.stack.base, FittedBase):
            penalty = penalty + PHI_PRECISION * self.stack.base.vectors(batch).square().sum((1, 2))
        return self.prior_scale / 2 * penalty

    def _optimisers(self) -> list[Optimizer]:
        """The one that steps after each batch, and any that step after each epoch.

        They treat every number on its own, so no member of the stack affects another.
        """
        shared = _stepped(self.stack)
        groups = [
            {"params": [it for it in shared if it.ndim > 1], "first_lr": LEARNING_RATE},
            {"params": [it for it in shared if it.ndim == 1], "first_lr": SCALAR_RATE},
        ]
        optimisers: list[Optimizer] = [Adam(groups, betas=BETAS, fused=True)]
        if isinstance(self.stack.base, FittedBase):
            # A customer is in one batch of an epoch, so their step can wait for its end.
            optimisers.append(Adagrad([{"params": [self.stack.base.phi], "first_lr": PHI_RATE}]))
        return optimisers


def _stepped(network: Network) -> list[Tensor]:
    """The weights that move after each batch."""
    return [it for name, it in network.named_parameters() if name != "base.phi"]
