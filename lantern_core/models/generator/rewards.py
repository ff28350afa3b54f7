"""What a generated step earns: the discriminator's verdict, or LANTERN-PR's fixed heuristic.

A reward takes a batch of generated cascades and one of real sequences from the same sources, row
for row. It returns the reward [cascades, length] of the step after each event, and its own loss.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lantern_core.models.generator.batches import Batch
from lantern_core.models.generator.encoders import WIDTH, AttentionEncoder, EventEmbedding
from lantern_core.models.generator.generator import Generator
from lantern_core.models.generator.layers import Embedding, Linear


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
