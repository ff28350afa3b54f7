"""Stage 2: training the generator by maximum likelihood."""

import math

import numpy as np
import torch

from eventlens_base.arrays import Arrays
from eventlens_base.progress import Span
from eventlens_base.replay import Replayed
from lantern_core.data.log import EventLog
from lantern_core.models.generator.descendants import DescendantTable
from lantern_core.models.generator.generator import Generator
from lantern_core.models.generator.training import TrainingStage, descend

EVENTS_IN_EPOCH = 150_000  # a larger log gives each epoch a fresh sample of this size
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.1
_STEPS_IN_EPOCH = 40
_SMALLEST_BATCH = 128  # in events
_GRADIENT_MEMORY = 2  # on a GPU, beside that of the same batch without a gradient


def likelihood_stage(
    generator: Generator, tables: list[tuple[EventLog, Arrays]], epochs: int, shrink: int
) -> TrainingStage:
    """Train on parts of a log, each under its own table. `shrink` divides the batch size, for a
    device that has run out of memory."""
    folds = [
        (generator.windowed(part), DescendantTable.from_arrays(arrays, generator.device))
        for part, arrays in tables
    ]
    policy, device = generator.policy, generator.device
    on_gpu = device.type == "cuda"
    events = sum(len(part.log.times) for part, _ in folds)
    room = generator.events_at_once() // (_GRADIENT_MEMORY if on_gpu else 1)
    size = max(min(events, EVENTS_IN_EPOCH) // _STEPS_IN_EPOCH, _SMALLEST_BATCH)
    size = max(min(size, room) // shrink, 1)
    rate = torch.tensor(LEARNING_RATE, device=device)
    optimiser = torch.optim.AdamW(
        policy.parameters(), rate, weight_decay=WEIGHT_DECAY, fused=True, capturable=on_gpu
    )
    totals = torch.zeros(2, device=device)  # an epoch's loss, and the events that it is of

    def learn(bounds: torch.Tensor, length: int, fold: int) -> None:
        part, table = folds[fold]
        batch = part.between(bounds, length)
        loss = -torch.add(*policy.log_probs(batch, table)).sum()
        descend(optimiser, loss / size)
        totals.add_(torch.stack([loss.detach(), batch.scored.sum()]))

    take_step = Replayed(learn, device)

    def run_epoch(epoch: int, rng: np.random.Generator, span: Span) -> tuple[int, float]:
        plan = [(fold, it) for fold, (part, _) in enumerate(folds) for it in part.plan(size, rng)]
        chosen = rng.permutation(len(plan))[: EVENTS_IN_EPOCH // size]
        totals.zero_()
        for step, index in enumerate(span.each(chosen.tolist())):
            done = (epoch + step / len(chosen)) / epochs
            optimiser.param_groups[0]["lr"].fill_(
                LEARNING_RATE * (1 + math.cos(math.pi * done)) / 2
            )
            fold, windows = plan[index]
            take_step(*folds[fold][0].bounds(windows), fold)
        return len(chosen), float(totals[0] / totals[1])

    return TrainingStage("likelihood", epochs, policy, optimiser, run_epoch)
