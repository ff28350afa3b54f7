"""Stage 2: training the generator by maximum likelihood."""

import math

import numpy as np
import torch

from eventlens_base.arrays import Arrays
from eventlens_base.progress import Span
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
    policy = generator.policy
    events = sum(len(part.log.times) for part, _ in folds)
    room = generator.events_at_once() // (
        _GRADIENT_MEMORY if generator.device.type == "cuda" else 1
    )
    size = max(min(events, EVENTS_IN_EPOCH) // _STEPS_IN_EPOCH, _SMALLEST_BATCH)
    size = max(min(size, room) // shrink, 1)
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
