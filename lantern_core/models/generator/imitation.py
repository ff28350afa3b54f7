"""Stage 3: adversarial imitation, the paper's Equations 4 to 7."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eventlens_base.progress import Span
from eventlens_base.randomness import stream
from lantern_core.config import Config
from lantern_core.data.log import EventLog, lone_sources
from lantern_core.models.generator.inputs import Batch
from lantern_core.models.generator.network import (
    SIZE_BANDS,
    WIDTH,
    AttentionEncoder,
    Embedding,
    EventEmbedding,
    Linear,
    distances,
    initialise,
    size_band,
)
from lantern_core.models.generator.sampler import Generator, Sampler
from lantern_core.models.generator.training import TrainingStage, descend

# MERGED rewards
# What a generated step earns: the discriminator's verdict, or LANTERN-PR's fixed heuristic.
#
# A reward takes a batch of generated cascades and one of real sequences from the same sources, row
# for row. It returns the reward [cascades, length] of the step after each event, and its own loss.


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
        states, _ = self.encoder(self.embed(batch.events, words, table, policy.duration))
        match = (states[:, :-1] * self.descendant(words[:, 1:])).sum(-1)
        return F.pad(match + self.readout(states[:, 1:]).squeeze(-1), (0, 1))

    def forward(self, generated: Batch, real: Batch) -> tuple[Tensor, Tensor]:
        """The reward is the log odds; the loss is Equation 5."""
        of_generated, of_real = self.logits(generated), self.logits(real)
        fooled = step_mean(F.softplus(of_generated), generated)
        return of_generated.detach(), fooled + step_mean(F.softplus(-of_real), real)


class Closeness(nn.Module):
    """LANTERN-PR's reward: the marker is in the real sequence, and at about the same time."""

    def forward(self, generated: Batch, real: Batch) -> tuple[Tensor, Tensor]:
        times = (generated.events.times.float() + generated.next_gaps).log1p().unsqueeze(-1)
        apart = (times - real.events.times.float().log1p().unsqueeze(1)).abs()
        same = generated.next_markers.unsqueeze(-1) == real.events.markers.unsqueeze(1)
        same &= real.events.positions.unsqueeze(1) > 0
        return (same * (1 + torch.exp(-apart)) / 2).amax(-1), apart.new_zeros(())


def steps_of(batch: Batch) -> Tensor:
    """[sequences, length] the events after which a step was taken."""
    return batch.scored & ~batch.last


def step_mean(values: Tensor, batch: Batch) -> Tensor:
    steps = steps_of(batch)
    return (values * steps).sum() / steps.sum().clamp(min=1)


# MERGED adversarial
# Stage 3: adversarial imitation, the paper's Equations 4 to 7.

DISCOUNT = 0.5  # the paper's γ
ENTROPY = 0.01  # the paper's λ
HORIZON = 16  # events of a cascade that are imitated
STEPS_IN_ROUND = 10  # between validations
EVENTS_IN_STEP = 1500
POLICY_RATE = 2e-4  # small, since the policy arrives trained
UNTRAINED_POLICY_RATE = 0.01  # for imitation alone
EDGE_RATE = 0.02
DISCRIMINATOR_RATE = 0.01


def adversarial_stage(
    generator: Generator, log: EventLog, config: Config, shrink: int
) -> TrainingStage:
    """Equation 4: the generator and the discriminator take a step each, against each other."""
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
    count = int(np.clip(EVENTS_IN_STEP / log.sizes.mean() / shrink, 2, 4 * len(log)))

    most_new = int(log.sizes.max()) - 1

    def whole(sequences: EventLog) -> Batch:
        return generator.windowed(sequences, np.arange(len(sequences.times))).gather(
            np.arange(count)
        )

    def run_round(round_: int, rng: np.random.Generator, span: Span) -> tuple[int, None]:
        sampler = Sampler(policy, table, rng)
        length = min(STEPS_IN_ROUND, steps - round_ * STEPS_IN_ROUND)
        for _ in span.each(range(length)):
            real = log.take(rng.integers(len(log), size=count))
            sources = lone_sources(real.markers[real.offsets[:-1]], log.marker_count)
            generated = whole(sampler.sample(sources, 1, most_new, generator.events_at_once()).log)
            rewards, reward_loss = reward(generated, whole(real))
            log_probs, _ = policy.log_probs(generated, table)
            descend(optimiser, reward_loss + policy_loss(log_probs, rewards, generated))
        return length, None

    rounds = -(-steps // STEPS_IN_ROUND)
    return TrainingStage(
        "adversarial", rounds, adversaries, optimiser, run_round, config.epochs > 0
    )


def _excerpts(stream: EventLog, size: int) -> EventLog:
    """A stream cut into short sequences, which stand in for cascades."""
    starts = np.flatnonzero(stream.positions % size == 0)
    times = stream.times - stream.times[np.arange(len(stream.times)) - stream.positions % size]
    offsets = np.append(starts, len(times))
    return EventLog.from_zero(offsets, times, stream.markers, stream.marker_count)


def policy_loss(log_probs: Tensor, rewards: Tensor, generated: Batch) -> Tensor:
    """The loss whose gradient is Equations 6 and 7: discounted rewards, with an entropy term.

    The mean reward at each position is its baseline, so that length alone earns nothing.
    """
    steps = steps_of(generated)
    rewards = (rewards - ENTROPY * log_probs.detach()) * steps
    advantages = (rewards - rewards.sum(0) / steps.sum(0).clamp(min=1)) * steps
    length = steps.shape[1]
    discounts = (DISCOUNT ** distances(length, length, steps.device).clamp(min=0)).tril()
    return -step_mean(log_probs * (advantages @ discounts), generated)


# MERGED sizes
# Imitating the sizes of real cascades.
#
# Likelihood teaches the chance of ending after real histories. Generated histories differ a little,
# and over many steps the sizes drift. So the generator's own cascades are held against real ones.

_ROUNDS = 3
_EVENTS, _MOST_CASCADES = 20_000, 2000  # generated in a round
_PRIOR_VARIANCE = 0.5  # of a correction


def imitate_sizes(
    generator: Generator, log: EventLog, rng: np.random.Generator, span: Span
) -> None:
    """In each band of sizes, add to the odds of ending what the best discriminator of real from
    generated endings would: the difference of their log odds, shrunk where cascades are few."""
    count = int(np.clip(_EVENTS / log.sizes.mean(), 20, _MOST_CASCADES))
    real, real_variance = _endings(log)
    for _ in span.each(range(_ROUNDS)):
        sources = log.markers[rng.choice(log.offsets[:-1], count)]
        own, variance = _endings(
            generator.sample(lone_sources(sources, log.marker_count), 1, rng).log
        )
        variance += real_variance
        if ((real - own) ** 2 < 4 * variance).all():  # no band is off by two standard errors
            break
        step = (real - own) * _PRIOR_VARIANCE / (_PRIOR_VARIANCE + variance)
        generator.policy.end_offsets += torch.as_tensor(step, device=generator.device)


def _endings(log: EventLog) -> tuple[np.ndarray, np.ndarray]:
    """[bands] the log odds that an event is its cascade's last, and their variance. A sequence
    that was cut off has not been seen to end."""
    ended = np.bincount(size_band(log.sizes[log.ends == log.durations]), minlength=SIZE_BANDS) + 0.5
    went_on = np.bincount(size_band(log.positions[log.positions > 0]), minlength=SIZE_BANDS) + 0.5
    return np.log(ended / went_on), 1 / ended + 1 / went_on
