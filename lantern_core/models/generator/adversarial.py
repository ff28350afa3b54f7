"""Stage 3: adversarial imitation, the paper's Equations 4 to 7."""

import numpy as np
import torch
from torch import Tensor, nn

from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from lantern_core.config import Config
from lantern_core.data.cascades import lone_sources
from lantern_core.data.log import EventLog
from lantern_core.models.generator.batches import Batch
from lantern_core.models.generator.encoders import distances
from lantern_core.models.generator.generator import Generator
from lantern_core.models.generator.layers import initialise
from lantern_core.models.generator.rewards import Closeness, Discriminator, step_mean, steps_of
from lantern_core.models.generator.sampler import Sampler
from lantern_core.models.generator.training import TrainingStage, descend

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
