"""Training the generator: by likelihood (stage 2), and then by imitation (stage 3).

Imitation is the paper's method. `adversarial_stage` is Equation 4, `Discriminator.forward` is
Equation 5, and `policy_loss` is Equations 6 and 7. Both stages run in the loop of `Trainer`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parameters_to_vector
from torch.optim import Optimizer

from eventlens_base import progress
from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.randomness import stream
from eventlens_base.storage import Checkpoint
from eventlens_base.tensors import restore, snapshot, to_arrays, to_tensors
from lantern_core.config import Config
from lantern_core.data.log import EventLog, as_observed
from lantern_core.data.split import HeldOut
from lantern_core.models.forecast import LONGEST_COMPARED
from lantern_core.models.generator.counts import ChoiceCounts
from lantern_core.models.generator.encoder import AttentionEncoder, EventEmbedding
from lantern_core.models.generator.inputs import Batch, DescendantTable, WindowedLog, known_steps
from lantern_core.models.generator.layers import WIDTH, Embedding, Linear, fadings, initialise
from lantern_core.models.generator.muon import Muon, hidden_matrices
from lantern_core.models.generator.network import Subsample
from lantern_core.models.generator.sampler import Generator, Sampler
from lantern_core.models.generator.timing import SIZE_BANDS, size_band

_EVENTS_AT_ONCE = 2048  # in validation, and in sampling for imitation
_LEAST_GAIN = 0.005  # in validation loss; less is noise

# Stage 2
EVENTS_IN_EPOCH = 150_000  # a larger log gives each epoch a fresh sample of this size
LEARNING_RATE = 0.02
_BETAS = 0.8, 0.95  # short memories, since the steps are few
WEIGHT_DECAY = 0.1
_AVERAGED = 0.5  # an epoch ends on the mean of the weights after this share of its steps, the last
_STEPS_IN_EPOCH = 15
_SMALLEST_BATCH = 128  # in events
_LARGEST_BATCH = 4096
DROPOUT = 0.2
_COMPETING = 256  # choices in one step
_PATIENCE = 4  # epochs without a gain on validation, after which training stops
_CHOICE_EVENTS = 4000  # of validation, that decide whether the direct choice stays

# Stage 3
DISCOUNT = 0.5  # the paper's γ
ENTROPY = 0.01  # the paper's λ
HORIZON = 16  # events of a cascade that are imitated
STEPS_IN_ROUND = 10  # between validations
EVENTS_IN_STEP = 1500
POLICY_RATE = 2e-4  # small, since the policy arrives trained
UNTRAINED_POLICY_RATE = 0.01  # for imitation alone
EDGE_RATE = 0.02
DISCRIMINATOR_RATE = 0.01

_SIZE_ROUNDS = 3
_EVENTS_IN_SIZE_ROUND = 20_000
_MOST_CASCADES = 2000  # in such a round
_SIZES_CORRECTED = 0.98  # the quantile up to which they are
_PRIOR_VARIANCE = 0.5  # of a correction


@dataclass(frozen=True)
class TrainingStage:
    """One stage of training."""

    name: str
    rounds: int
    learners: nn.Module  # everything that the optimisers change
    optimisers: Sequence[Optimizer]
    # Takes the round's number. Returns how many steps it took and their mean loss, if it has one.
    run_round: Callable[[int, np.random.Generator], tuple[int, float | None]]
    patience: int  # it stops after so many rounds in a row that do not improve on validation
    least_gain: float = 0.0  # that counts as improving


class Trainer:
    """The loop that both stages share: rounds, validation, the best weights, and checkpoints."""

    def __init__(
        self, generator: Generator, validation: HeldOut, seed: int, checkpoint: Checkpoint
    ) -> None:
        self.generator, self.seed, self.checkpoint = generator, seed, checkpoint
        self._held_out = validation
        self.steps = 0  # in all stages so far
        # The steps to validate on are the held-out ones, and the ends that they lead to.
        log, events = validation.log, validation.events
        ends = np.intersect1d(events + 1, np.intersect1d(known_steps(log), log.offsets[1:] - 1))
        self.validation = generator.windowed(log, np.union1d(events, ends))
        (columns,) = _competing(generator, 1, stream(seed, "validation"))
        self.subsample = Subsample(columns, dropout=None)

    def run(self, stage: TrainingStage) -> None:
        """Train for a `stage`, and end on the weights that did best on validation, the starting
        ones included. Each round has a seed of its own, so a resumed run repeats it."""
        progress.report(0)
        if saved := self.checkpoint.read(stage.name):
            done, best_loss = saved["done"].item(), saved["best_loss"].item()
            self.steps, idle = saved["steps"].item(), saved["idle"].item()
            best = unnest("best", saved)
            restore(saved, stage.learners, *stage.optimisers)
        else:
            done, idle, best_loss = 0, 0, self.validation_loss()
            best = to_arrays(stage.learners.state_dict())

        for round_ in progress.each(range(stage.rounds)):
            if round_ < done:
                continue
            taken, train_loss = stage.run_round(round_, stream(self.seed, round_, stage.name))
            self.steps += taken
            loss = self.validation_loss()
            if not math.isfinite(loss + (train_loss or 0.0)):
                raise FloatingPointError(
                    f"Training broke down at step {self.steps}: the loss is no longer a finite "
                    "number. Check the log for extreme times, try another seed, or use the model "
                    "'structure', which needs no such training."
                )
            idle += 1
            if loss < best_loss - stage.least_gain:
                idle, best_loss, best = 0, loss, to_arrays(stage.learners.state_dict())
            stops = idle >= stage.patience
            finished = stage.rounds if stops else round_ + 1
            counters = {"done": finished, "steps": self.steps, "idle": idle, "best_loss": best_loss}
            arrays = {name: np.asarray(value) for name, value in counters.items()}
            arrays |= nest("best", best) | snapshot(stage.learners, *stage.optimisers)
            self.checkpoint.write(stage.name, arrays)
            progress.report(1, step=self.steps, train_loss=train_loss, validation_loss=loss)
            if stops:
                break
        stage.learners.load_state_dict(to_tensors(best))

    def keep_choice_if_better(self) -> None:
        """Drop the direct choice if it gains nothing on validation, as where a sparse network
        explains the log. Cascades are generated much faster without it."""
        log, events = self._held_out.log, self._held_out.thinned(_CHOICE_EVENTS).events

        def log_likelihood(generator: Generator) -> float:
            totals = generator.over_batches(
                lambda batch: generator.policy.log_probs(batch, generator.table)[0].sum(),
                generator.windowed(log, events),
            )
            return float(sum(totals)) / len(events)

        if self.generator.counts:
            plain = self.generator.without_choice()
            with progress.part(1, 1):
                if log_likelihood(self.generator) < log_likelihood(plain) + _LEAST_GAIN:
                    self.generator = plain

    def validation_loss(self) -> float:
        """The negative log-likelihood of a step: its marker and its time, or the end."""
        policy, table = self.generator.policy, self.generator.table
        totals = self.generator.over_batches(
            lambda batch: torch.add(*policy.log_probs(batch, table, self.subsample)).sum(),
            self.validation,
            _EVENTS_AT_ONCE,
        )
        with progress.part(0, 0):
            return -float(sum(totals)) / len(self.validation.events)


def likelihood_stage(
    generator: Generator, tables: list[tuple[EventLog, Arrays]], config: Config, shrink: int
) -> TrainingStage:
    """Stage 2: maximum likelihood, for the epochs of `config`.

    `tables` pairs each part of the log with the descendants to train it under. For a device that
    has run out of memory, each step adds up its gradient from `shrink` pieces.
    """
    folds = [(generator.windowed(part), _table_without(generator, part, it)) for part, it in tables]
    policy, epochs = generator.policy, config.epochs
    most = EVENTS_IN_EPOCH // _event_cost(generator)
    events = min(sum(len(part.log.times) for part, _ in folds), most)
    size = int(np.clip(events // _STEPS_IN_EPOCH, _SMALLEST_BATCH, _LARGEST_BATCH))
    hidden = hidden_matrices(policy)
    others = [weight for name, weight in policy.named_parameters() if name not in hidden]
    optimisers = (
        Muon(list(hidden.values()), WEIGHT_DECAY),
        torch.optim.AdamW(others, betas=_BETAS, weight_decay=WEIGHT_DECAY, fused=True),
    )

    def run_epoch(epoch: int, rng: np.random.Generator) -> tuple[int, float]:
        plan = [
            (part, table, each) for part, table in folds for each in part.shuffled_plan(size, rng)
        ]
        plan = [plan[index] for index in rng.permutation(len(plan))[: most // size]]
        draws = _draws(generator, [part.layout(rows) for part, _, rows in plan], rng)
        totals = torch.zeros(2, device=generator.device)  # the loss, and the events that it is of
        recent = []
        for step in progress.each(range(len(plan))):
            done = (epoch + step / len(plan)) / epochs
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 + math.cos(math.pi * done)) / 2
            (part, table, _), (layout, columns, dropout) = plan[step], draws[step]
            for piece, kept in zip(layout.chunk(shrink, 1), dropout.chunk(shrink), strict=True):
                batch = part.batch(piece)
                loss = -torch.add(*policy.log_probs(batch, table, Subsample(columns, kept))).sum()
                (loss / size).backward()
                totals += torch.stack([loss.detach(), batch.scored.sum()])
            for optimiser in optimisers:
                _descend(optimiser)
            if step >= int((1 - _AVERAGED) * len(plan)):
                recent.append(parameters_to_vector(policy.parameters()).detach())
        _set_weights(policy, torch.stack(recent).mean(0))
        return len(plan), float(totals[0] / totals[1])

    return TrainingStage("likelihood", epochs, policy, optimisers, run_epoch, _PATIENCE)


def _draws(
    generator: Generator, layouts: list[np.ndarray], rng: np.random.Generator
) -> list[tuple[Tensor, Tensor | None, Tensor]]:
    """For each step of an epoch, on the device: its layout, its competing choices, and its dropout.

    A copy to a GPU waits for all the work before it, so they are copied at once. The dropout is a
    stretch from a random place in one long draw.
    """
    put, hidden = partial(torch.as_tensor, device=generator.device), generator.policy.stats.hidden
    flat = put(np.concatenate(layouts, axis=None)).split([layout.size for layout in layouts])
    competing = _competing(generator, len(layouts), rng)
    longest = hidden * max(layout[0].size for layout in layouts)
    kept = put(rng.random(2 * longest, np.float32) >= DROPOUT) / (1 - DROPOUT)
    draws = []
    for layout, on_device, columns in zip(layouts, flat, competing, strict=True):
        dropout = kept[rng.integers(longest) :][: hidden * layout[0].size]
        draws.append((on_device.view(layout.shape), columns, dropout.view(*layout.shape[1:], -1)))
    return draws


def _set_weights(module: nn.Module, vector: Tensor) -> None:
    """By a copy: as views of the `vector`, they would round otherwise than in a resumed run."""
    weights = list(module.parameters())
    for weight, values in zip(weights, vector.split([it.numel() for it in weights]), strict=True):
        weight.detach().copy_(values.view_as(weight))


def _event_cost(generator: Generator) -> int:
    """Among many choices an event costs about twice as much, so training takes half as many."""
    return 2 if len(generator.policy.stats.choices) > _COMPETING else 1


def _table_without(generator: Generator, part: EventLog, descendants: Arrays) -> DescendantTable:
    """The table of these `descendants`, with the pairs of the training log less this `part`."""
    table = DescendantTable.from_arrays(descendants, generator.device)
    if generator.counts is None:
        return table
    pairs = generator.counts.pair_tables(ChoiceCounts.of(part, generator.policy.stats.columns))
    return replace(table, pairs=torch.as_tensor(pairs, device=generator.device))


def _competing(generator: Generator, steps: int, rng: np.random.Generator) -> list[Tensor | None]:
    """For each of the `steps`, some choices drawn by their popularity, unless all can compete.

    Given that the next marker is among them, its chance is the softmax over them alone. So training
    on such events estimates the whole softmax without bias, at a cost that markers do not raise.
    """
    if generator.counts is None or len(popularity := generator.counts.popularity) <= _COMPETING:
        return [None] * steps
    keys = rng.exponential(size=(steps, len(popularity))) / popularity
    columns = np.sort(np.argsort(keys)[:, :_COMPETING])
    return list(torch.as_tensor(columns, device=generator.device))


def adversarial_stage(
    generator: Generator, log: EventLog, config: Config, shrink: int
) -> TrainingStage:
    """Stage 3, Equation 4: the generator and the discriminator take a step each, against each
    other.

    Cascades are generated from the sources of real sequences of the `log`. `shrink` divides the
    batch size, for a device that has run out of memory.
    """
    policy, table, steps = generator.policy, generator.table, config.adversarial_steps
    heuristic = config.spec.generator and config.spec.generator.heuristic_reward
    with generator.device:
        reward = Closeness() if heuristic else Discriminator(generator)
    initialise(reward, stream(config.seed, "discriminator"))
    adversaries = nn.ModuleDict({"policy": policy, "reward": reward})
    adversaries.register_buffer("edge_logits", table.logits.requires_grad_())
    groups = [
        {
            "params": list(policy.parameters()),
            "lr": POLICY_RATE if config.epochs else UNTRAINED_POLICY_RATE,
        },
        {"params": [table.logits], "lr": EDGE_RATE},
        {"params": list(reward.parameters()), "lr": DISCRIMINATOR_RATE},
    ]
    optimiser = torch.optim.Adam([group for group in groups if group["params"]], fused=True)

    horizon = min(HORIZON, 2 * policy.context)
    log = _excerpts(log, horizon) if log.is_stream else log.keep(log.positions < horizon)
    events = EVENTS_IN_STEP / _event_cost(generator) / shrink
    count = int(np.clip(events / log.sizes.mean(), 2, 4 * len(log)))

    most_new = int(log.sizes.max()) - 1

    def windowed(sequences: EventLog) -> WindowedLog:
        events, stats = np.arange(len(sequences.times)), policy.stats
        return WindowedLog(
            sequences, events, stats, policy.context, generator.device, generator.counts
        )

    def imitate(sampler: Sampler, length: int, rng: np.random.Generator) -> None:
        """Take `length` steps, on cascades that are all generated beforehand."""
        sequences = log.take(rng.integers(len(log), size=length * count))
        cascades = sampler.sample(sequences.sources, 1, most_new, _EVENTS_AT_ONCE // shrink).log
        cascades = replace(cascades, origins=sequences.origins, dated=sequences.dated)
        plan = np.split(np.arange(len(sequences)), length)
        batches = (
            [log.gather(rows) for rows in plan] for log in map(windowed, (cascades, sequences))
        )
        for generated, real in progress.each(list(zip(*batches, strict=True))):
            rewards, reward_loss = reward(generated, real)
            log_probs, _ = policy.log_probs(generated, table)
            (reward_loss + policy_loss(log_probs, rewards, generated)).backward()
            _descend(optimiser)

    def run_round(round_: int, rng: np.random.Generator) -> tuple[int, None]:
        sampler = Sampler(generator, rng)
        length = min(STEPS_IN_ROUND, steps - round_ * STEPS_IN_ROUND)
        # A trained policy hardly moves in a round. An untrained one needs fresh cascades each step.
        for at_once in progress.each([length] if config.epochs else [1] * length):
            imitate(sampler, at_once, rng)
        return length, None

    rounds = math.ceil(steps / STEPS_IN_ROUND)
    patience, gain = (1, _LEAST_GAIN) if config.epochs else (rounds, 0.0)
    return TrainingStage("adversarial", rounds, adversaries, [optimiser], run_round, patience, gain)


class Discriminator(nn.Module):
    """The paper's D_w: causal attention over the events, with one output for each step.

    The output also has a product of the history and the new marker, for the reason that
    Equation 3 has: a sum cannot tell which marker belongs after which.
    """

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator = generator
        words = generator.policy.descendant.num_embeddings
        self.embed = EventEmbedding(words)
        self.encoder = AttentionEncoder(generator.policy.context)
        self.descendant = Embedding(words, WIDTH)
        self.readout = Linear(WIDTH, 1)

    def logits(self, batch: Batch) -> Tensor:
        """[sequences, length] the log odds that the step after each event is real."""
        policy, table = self.generator.policy, self.generator.table
        words = policy.words[batch.events.markers]
        embedded = self.embed(batch.events, words, table, policy.stats.duration)
        states, _ = self.encoder(embedded, batch.visible)
        match = (states[:, :-1] * self.descendant(words[:, 1:])).sum(-1)
        return F.pad(match + self.readout(states[:, 1:]).squeeze(-1), (0, 1))

    def forward(self, generated: Batch, real: Batch) -> tuple[Tensor, Tensor]:
        """The reward [cascades, length] of each `generated` step, which is its log odds, and the
        loss whose gradient is Equation 5. The `real` sequences have the same sources."""
        of_generated, of_real = self.logits(generated), self.logits(real)
        fooled = _step_mean(F.softplus(of_generated), generated)
        return of_generated.detach(), fooled + _step_mean(F.softplus(-of_real), real)


class Closeness(nn.Module):
    """LANTERN-PR's reward: the marker is in the real sequence, and at about the same time."""

    def forward(self, generated: Batch, real: Batch) -> tuple[Tensor, Tensor]:
        """As `Discriminator.forward`, with a loss of zero, as there is nothing to learn."""
        times = (generated.events.times.float() + generated.next_gaps).log1p().unsqueeze(-1)
        apart = (times - real.events.times.float().log1p().unsqueeze(1)).abs()
        same = generated.next_markers.unsqueeze(-1) == real.events.markers.unsqueeze(1)
        same &= real.depths.unsqueeze(1) > 0
        return (same * (1 + torch.exp(-apart)) / 2).amax(-1), apart.new_zeros(())


def policy_loss(log_probs: Tensor, rewards: Tensor, generated: Batch) -> Tensor:
    """The loss whose gradient is Equations 6 and 7: discounted rewards, with an entropy term.

    The mean reward at each position is its baseline, so that length alone earns nothing.
    """
    steps = _steps_of(generated)
    rewards = (rewards - ENTROPY * log_probs.detach()) * steps
    advantages = (rewards - rewards.sum(0) / steps.sum(0).clamp(min=1)) * steps
    length = steps.shape[1]
    (discounts,) = fadings((DISCOUNT,), length, length, steps.device)
    return -_step_mean(log_probs * (advantages @ discounts), generated)


def imitate_sizes(generator: Generator, log: EventLog, rng: np.random.Generator) -> None:
    """Correct the `generator`'s odds of ending, until its cascades have the sizes of the `log`'s.

    Likelihood teaches the chance of ending after real histories. Generated histories differ a
    little, and over many steps the sizes drift. So in each band of sizes, this adds what the best
    discriminator of real from generated endings would: the difference of their log odds, shrunk
    where cascades are few. Generated cascades are cut where the log ends, as the real ones were.
    Each event of a cascade is a step of the sampler, so the sizes that few reach are left alone.
    """
    events = _EVENTS_IN_SIZE_ROUND / _event_cost(generator)
    count = int(np.clip(events / log.sizes.mean(), 20, _MOST_CASCADES))
    largest = min(int(np.quantile(log.sizes, _SIZES_CORRECTED)) + 1, LONGEST_COMPARED)
    bands, cut_short = size_band(largest), generator.up_to(largest)
    real, real_variance = _endings(log)[:, :bands]
    for _ in progress.each(range(_SIZE_ROUNDS)):
        sources = log.take(rng.integers(len(log), size=count)).sources
        cascades = as_observed(cut_short.sample(sources, 1, rng).log, sources)
        own, variance = _endings(cascades)[:, :bands]
        variance += real_variance
        if ((real - own) ** 2 < 4 * variance).all():  # no band is off by two standard errors
            break
        step = (real - own) * _PRIOR_VARIANCE / (_PRIOR_VARIANCE + variance)
        generator.policy.end_offsets[:bands] += torch.as_tensor(step, device=generator.device)


def _descend(optimiser: Optimizer) -> None:
    """Take a step down the gradient that has been added up, and clear it."""
    for group in optimiser.param_groups:
        nn.utils.clip_grad_norm_(group["params"], 1.0, foreach=True)
    optimiser.step()
    optimiser.zero_grad()


def _steps_of(batch: Batch) -> Tensor:
    """[sequences, length] the events after which a step was taken."""
    return batch.scored & ~batch.last


def _step_mean(values: Tensor, batch: Batch) -> Tensor:
    steps = _steps_of(batch)
    return (values * steps).sum() / steps.sum().clamp(min=1)


def _excerpts(stream: EventLog, size: int) -> EventLog:
    """A stream cut into short sequences, which stand in for cascades."""
    starts = np.flatnonzero(stream.positions % size == 0)
    times = stream.times - stream.times[np.arange(len(stream.times)) - stream.positions % size]
    offsets = np.append(starts, len(times))
    excerpts = EventLog.from_zero(offsets, times, stream.markers, stream.marker_count)
    return replace(excerpts, origins=stream.clock[starts], dated=stream.dated)


def _endings(log: EventLog) -> np.ndarray:
    """[2, bands] the log odds that an event is the last of its cascade, and their variance."""
    ended = np.bincount(size_band(log.sizes), minlength=SIZE_BANDS) + 0.5
    went_on = np.bincount(size_band(log.positions[log.positions > 0]), minlength=SIZE_BANDS) + 0.5
    return np.stack([np.log(ended / went_on), 1 / ended + 1 / went_on])
