"""Stage 2: training the generator by maximum likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from lantern_core.generator.batches import Corpus
from lantern_core.generator.generator import Generator
from lantern_core.generator.rows import Rows
from lantern_core.generator.training import Course, descend
from lantern_core.log import EventLog
from lantern_core.network.table import Table
from lantern_core.progress import Tick, part

FOLDS = 5
EVENTS_IN_EPOCH = 150_000  # a larger log gives each epoch a fresh sample of this size
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.1
_STEPS_IN_EPOCH = 40
_BATCH_SIZES = {"cpu": (128, 2048), "cuda": (128, 4096)}  # least and most, in events


@dataclass(frozen=True)
class Fold:
    """Some training sequences, and a table built without them.

    The table memorises: on its own sequences it looks far better than it is, and a generator
    trained there would trust it blindly.
    """

    corpus: Corpus
    rows: Rows


def make_folds(
    generator: Generator,
    log: EventLog,
    fit_table: Callable[[EventLog, Tick], Table],
    rng: np.random.Generator,
    tick: Tick,
) -> list[Fold]:
    count = min(FOLDS, len(log))
    fold_of = rng.permutation(len(log)) % count
    folds = []
    for fold in range(count):
        own, others = (
            log.take(np.flatnonzero(side)) for side in (fold_of == fold, fold_of != fold)
        )
        rows = Rows.of(fit_table(others, part(tick, fold, count)), others, generator.device)
        folds.append(Fold(generator.corpus(own), rows))
    return folds


def likelihood_course(generator: Generator, folds: list[Fold], epochs: int, shrink: int) -> Course:
    """`shrink` divides the batch size, for a device that has run out of memory."""
    policy = generator.policy
    events = sum(len(fold.corpus.log.times) for fold in folds)
    least, most = _BATCH_SIZES.get(generator.device.type, _BATCH_SIZES["cpu"])
    size = int(np.clip(events // _STEPS_IN_EPOCH, least, most)) // shrink
    optimiser = torch.optim.AdamW(policy.parameters(), weight_decay=WEIGHT_DECAY, fused=True)

    def run_epoch(epoch: int, rng: np.random.Generator, tick: Tick) -> tuple[int, float]:
        plan = [(fold, windows) for fold in folds for windows in fold.corpus.plan(size, rng)]
        chosen = rng.permutation(len(plan))[: EVENTS_IN_EPOCH // size]
        totals = torch.zeros(2, device=generator.device)  # the loss, and the events that it is of
        for step, index in enumerate(chosen):
            tick(step / len(chosen))
            done = (epoch + step / len(chosen)) / epochs
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 + math.cos(math.pi * done)) / 2
            fold, windows = plan[index]
            batch = fold.corpus.gather(windows)
            loss = -torch.add(*policy.log_probs(batch, fold.rows)).sum()
            descend(optimiser, loss / size)
            totals += torch.stack([loss.detach(), batch.scored.sum()])
        return len(chosen), float(totals[0] / totals[1])

    return Course("likelihood", epochs, policy, optimiser, run_epoch)
