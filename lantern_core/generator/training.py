"""The loop that both stages of training share: rounds, validation, best weights, checkpoints."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from lantern_core.checkpoint import Arrays, Checkpoint, nest, unnest
from lantern_core.generator.batches import Corpus
from lantern_core.generator.generator import Generator
from lantern_core.generator.layers import to_arrays, to_tensors
from lantern_core.progress import Reporter, Tick, part


@dataclass(frozen=True)
class Course:
    """One stage of training."""

    name: str
    rounds: int
    learners: nn.Module  # everything that the optimiser changes
    optimiser: torch.optim.Optimizer
    # Takes the round's number. Returns how many steps it took and their mean loss, if it has one.
    run_round: Callable[[int, np.random.Generator, Tick], tuple[int, float | None]]


@dataclass(frozen=True)
class Trainer:
    generator: Generator
    validation: Corpus
    seed: int
    checkpoint: Checkpoint
    reporter: Reporter

    def run(self, course: Course, steps: int = 0) -> int:
        """Train, and end on the weights that did best on validation, the starting ones included.

        Returns the steps so far. Each round has a seed of its own, so a resumed run repeats it.
        """
        saved = self.checkpoint.read(course.name)
        if saved is None:
            done, best_loss, best = (
                0,
                self.validation_loss(),
                to_arrays(course.learners.state_dict()),
            )
        else:
            done, steps, best_loss = (saved[name].item() for name in ("done", "steps", "best_loss"))
            best = unnest("best", saved)
            _restore(course, saved)

        for round_ in range(done, course.rounds):
            rng = np.random.default_rng([self.seed, round_, *course.name.encode()])
            tick = part(self.reporter.tick, round_, course.rounds)
            taken, train_loss = course.run_round(round_, rng, tick)
            steps, loss = steps + taken, self.validation_loss()
            if not math.isfinite(loss + (train_loss or 0.0)):
                raise FloatingPointError(
                    f"Training broke down at step {steps}: the loss is no longer a finite number. "
                    "Check the log for extreme times, try another seed, or use the model "
                    "'structure', which needs no such training."
                )
            if loss < best_loss:
                best_loss, best = loss, to_arrays(course.learners.state_dict())
            counters = {"done": round_ + 1, "steps": steps, "best_loss": best_loss}
            arrays = {name: np.asarray(value) for name, value in counters.items()}
            self.checkpoint.write(course.name, arrays | nest("best", best) | _snapshot(course))
            self.reporter.losses(steps, train_loss, loss)
        course.learners.load_state_dict(to_tensors(best))
        return steps

    @torch.no_grad()
    def validation_loss(self) -> float:
        """The negative log-likelihood of an event: its marker, its time, and whether it is last."""
        policy, rows = self.generator.policy, self.generator.rows
        batches = self.validation.batches(self.generator.events_at_once)
        total = sum(part.sum() for batch in batches for part in policy.log_probs(batch, rows))
        return -float(total) / len(self.validation.log.times)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    for group in optimiser.param_groups:
        nn.utils.clip_grad_norm_(group["params"], 1.0, foreach=True)
    optimiser.step()


def _snapshot(course: Course) -> Arrays:
    arrays = nest("weights", to_arrays(course.learners.state_dict()))
    for index, moments in course.optimiser.state_dict()["state"].items():
        arrays |= nest(f"optimiser.{index}", to_arrays(moments))
    return arrays


def _restore(course: Course, saved: Arrays) -> None:
    course.learners.load_state_dict(to_tensors(unnest("weights", saved)))
    moments = unnest("optimiser", saved)
    indices = {name.split(".")[0] for name in moments}
    state = {int(index): to_tensors(unnest(index, moments)) for index in indices}
    course.optimiser.load_state_dict(course.optimiser.state_dict() | {"state": state})
