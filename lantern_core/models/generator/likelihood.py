"""Stage 2: training the generator by maximum likelihood."""

import math
from collections.abc import Callable

import numpy as np
import torch

from eventlens_base.progress import Span
from lantern_core.data.log import EventLog
from lantern_core.models.generator.batches import WindowedLog
from lantern_core.models.generator.descendants import DescendantTable
from lantern_core.models.generator.features import descendant_arrays
from lantern_core.models.generator.generator import Generator
from lantern_core.models.generator.training import TrainingStage, descend
from lantern_core.models.hawkes.em import HawkesFit

FOLDS = 5
EVENTS_IN_EPOCH = 150_000  # a larger log gives each epoch a fresh sample of this size
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.1
_STEPS_IN_EPOCH = 40
_BATCH_SIZES = {"cpu": (128, 2048), "cuda": (128, 4096)}  # least and most, in events

Fold = tuple[WindowedLog, DescendantTable]


def make_folds(
    generator: Generator,
    log: EventLog,
    fit_network: Callable[[EventLog, Span], HawkesFit],
    rng: np.random.Generator,
    span: Span,
) -> list[Fold]:
    """Each part of the log, with a table built without it. The table memorises: on its own
    sequences it looks far better than it is, and a generator trained there would trust it."""
    count = min(FOLDS, len(log))
    fold_of = rng.permutation(len(log)) % count
    folds = []
    for fold, part in enumerate(span.parts(count)):
        own, others = (
            log.take(np.flatnonzero(side)) for side in (fold_of == fold, fold_of != fold)
        )
        table = DescendantTable.from_arrays(
            descendant_arrays(fit_network(others, part), others), generator.device
        )
        folds.append((generator.windowed(own), table))
    return folds


def likelihood_stage(
    generator: Generator, folds: list[Fold], epochs: int, shrink: int
) -> TrainingStage:
    """`shrink` divides the batch size, for a device that has run out of memory."""
    policy = generator.policy
    events = sum(len(part.log.times) for part, _ in folds)
    least, most = _BATCH_SIZES.get(generator.device.type, _BATCH_SIZES["cpu"])
    size = int(np.clip(events // _STEPS_IN_EPOCH, least, most)) // shrink
    optimiser = torch.optim.AdamW(policy.parameters(), weight_decay=WEIGHT_DECAY, fused=True)

    def run_epoch(epoch: int, rng: np.random.Generator, span: Span) -> tuple[int, float]:
        plan = [(part, table, each) for part, table in folds for each in part.plan(size, rng)]
        chosen = rng.permutation(len(plan))[: EVENTS_IN_EPOCH // size]
        totals = torch.zeros(2, device=generator.device)  # the loss, and the events that it is of
        for step, index in enumerate(span.each(chosen.tolist())):
            done = (epoch + step / len(chosen)) / epochs
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 + math.cos(math.pi * done)) / 2
            part, table, windows = plan[index]
            batch = part.gather(windows)
            loss = -torch.add(*policy.log_probs(batch, table)).sum()
            descend(optimiser, loss / size)
            totals += torch.stack([loss.detach(), batch.scored.sum()])
        return len(chosen), float(totals[0] / totals[1])

    return TrainingStage("likelihood", epochs, policy, optimiser, run_epoch)
