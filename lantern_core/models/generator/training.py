"""The loop that both stages of training share: rounds, validation, best weights, checkpoints."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.progress import Span
from eventlens_base.randomness import stream
from eventlens_base.storage import Checkpoint
from eventlens_base.tensors import restore, snapshot, to_arrays, to_tensors
from lantern_core.config import Config
from lantern_core.data.log import EventLog
from lantern_core.data.split import HeldOut
from lantern_core.models.generator.inputs import DescendantTable, WindowedLog, known_steps
from lantern_core.models.generator.sampler import Generator

# MERGED training
# The loop that both stages of training share: rounds, validation, best weights, checkpoints.

_LEAST_GAIN = 0.005  # in validation loss; less is noise


@dataclass(frozen=True)
class TrainingStage:
    """One stage of training."""

    name: str
    rounds: int
    learners: nn.Module  # everything that the optimiser changes
    optimiser: torch.optim.Optimizer
    # Takes the round's number. Returns how many steps it took and their mean loss, if it has one.
    run_round: Callable[[int, np.random.Generator, Span], tuple[int, float | None]]
    stops_early: bool = False  # after the first round that does not improve on validation


@dataclass(frozen=True)
class Trainer:
    generator: Generator
    validation: WindowedLog
    seed: int
    checkpoint: Checkpoint

    @classmethod
    def of(
        cls, generator: Generator, validation: HeldOut, config: Config, checkpoint: Checkpoint
    ) -> "Trainer":
        """The steps to validate on are the held-out ones, and the ends that they lead to."""
        log, events = validation.log, validation.events
        ends = np.intersect1d(events + 1, np.intersect1d(known_steps(log), log.offsets[1:] - 1))
        windowed = generator.windowed(log, np.union1d(events, ends))
        return cls(generator, windowed, config.seed, checkpoint)

    def run(self, stage: TrainingStage, span: Span, steps: int = 0) -> int:
        """Train, and end on the weights that did best on validation, the starting ones included.

        Returns the steps so far. Each round has a seed of its own, so a resumed run repeats it.
        """
        span.report(0)
        if saved := self.checkpoint.read(stage.name):
            done, steps, best_loss = (saved[name].item() for name in ("done", "steps", "best_loss"))
            best = unnest("best", saved)
            restore(saved, stage.learners, stage.optimiser)
        else:
            done, best_loss = 0, self.validation_loss()
            best = to_arrays(stage.learners.state_dict())

        for round_, part in list(enumerate(span.parts(stage.rounds)))[done:]:
            taken, train_loss = stage.run_round(round_, stream(self.seed, round_, stage.name), part)
            steps, loss = steps + taken, self.validation_loss()
            if not math.isfinite(loss + (train_loss or 0.0)):
                raise FloatingPointError(
                    f"Training broke down at step {steps}: the loss is no longer a finite number. "
                    "Check the log for extreme times, try another seed, or use the model "
                    "'structure', which needs no such training."
                )
            stops = stage.stops_early and loss > best_loss - _LEAST_GAIN
            if loss < best_loss and not stops:
                best_loss, best = loss, to_arrays(stage.learners.state_dict())
            finished = stage.rounds if stops else round_ + 1
            counters = {"done": finished, "steps": steps, "best_loss": best_loss}
            arrays = {name: np.asarray(value) for name, value in counters.items()}
            arrays |= nest("best", best) | snapshot(stage.learners, stage.optimiser)
            self.checkpoint.write(stage.name, arrays)
            part.report(1, step=steps, train_loss=train_loss, validation_loss=loss)
            if stops:
                break
        stage.learners.load_state_dict(to_tensors(best))
        return steps

    def validation_loss(self) -> float:
        """The negative log-likelihood of a step: its marker and its time, or the end."""
        policy, table = self.generator.policy, self.generator.table
        totals = self.generator.over_batches(
            lambda batch: torch.add(*policy.log_probs(batch, table)).sum(), self.validation
        )
        return -float(sum(totals)) / len(self.validation.events)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    for group in optimiser.param_groups:
        nn.utils.clip_grad_norm_(group["params"], 1.0, foreach=True)
    optimiser.step()


# MERGED likelihood
# Stage 2: training the generator by maximum likelihood.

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
