"""The generator: the distribution of the next event, given the history and the table's rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from lantern_core.config import Config
from lantern_core.models.generator import timing
from lantern_core.models.generator.batches import Batch, Events
from lantern_core.models.generator.descendants import DescendantTable
from lantern_core.models.generator.encoders import (
    WIDTH,
    AttentionEncoder,
    EventEmbedding,
    RecurrentEncoder,
    in_context,
)
from lantern_core.models.generator.features import EDGE_FEATURES
from lantern_core.models.generator.layers import NEVER, TINY, Embedding, Linear, pick
from lantern_core.models.generator.parents import AttentionRule, PossibleParents, WalkRule, attach
from lantern_core.models.generator.statistics import LogStatistics
from lantern_core.models.generator.timing import Timing

_DESCENDANT = 8  # the size of d_j in Equation 3
_FIRST_SLOPES = (0.5, 0.5, 0.0, 0.0, 0.0, 0.0)  # of an edge's logit in its features


@dataclass(frozen=True)
class DescendantChances:
    """Equation 3 for some events: each one's row of the table, as a distribution."""

    edges: Tensor  # [..., width]
    targets: Tensor  # [..., width]
    probabilities: Tensor  # [..., width]
    log_mass: Tensor  # [...] the softmax's normaliser: how much the table expects of this event


@dataclass(frozen=True)
class NextEvent:
    """What the generator expects after each event k of a batch. n runs over possible parents."""

    states: Tensor  # [batch, k, WIDTH]
    descendants: DescendantChances  # [batch, n, width]
    weights: Tensor  # [batch, k, n] scaled so that the chances of the open edges and of
    background: Tensor  # [batch, k] the background's possible markers sum to one
    timing: Timing  # [batch, k]
    next_slots: Tensor  # [batch, k, n] where the next marker is in the parent's row, if it is
    next_by_parent: Tensor  # [batch, k, n] the chance of the next marker from each parent
    next_chance: Tensor  # [batch, k] and in all
    spent: Tensor | None  # [batch, k, n] the chance of the edge that a walk closes at each step


class Policy(nn.Module):
    words: Tensor
    duration: Tensor
    longest_gap: Tensor
    first_slopes: Tensor
    end_offsets: (
        Tensor  # what imitation adds to the odds of ending a generated cascade, by its size
    )
    recurrence: Tensor  # [markers + 2]

    def __init__(self, config: Config, stats: LogStatistics) -> None:
        super().__init__()
        self.stats, self.context = stats, config.context
        words = int(stats.words.max()) + 1
        self.embed = EventEmbedding(words, stats.is_stream)
        recurrent = config.spec.generator and config.spec.generator.recurrent
        self.encoder = (
            RecurrentEncoder() if recurrent else AttentionEncoder(config.context, stats.is_stream)
        )
        self.rule = WalkRule() if config.parent_rule == "walk" else AttentionRule()
        self.descendant = Embedding(words, _DESCENDANT)
        self.row_query = Linear(WIDTH, EDGE_FEATURES + _DESCENDANT)
        self.gate = Linear(WIDTH, 1)
        self.clock = _clock(WIDTH + 1)
        self.register_buffer("end_offsets", torch.zeros(timing.SIZE_BANDS), stats.format > 1)
        if stats.format > 1:
            self.own_clock = _clock(WIDTH + _DESCENDANT + timing.DELAY_FEATURES)
        for name in ("words", "duration", "longest_gap"):
            self.register_buffer(name, torch.tensor(getattr(stats, name)), persistent=False)
        self.register_buffer("first_slopes", torch.tensor(_FIRST_SLOPES), persistent=False)
        recurrence = torch.tensor(np.append(stats.recurrence, [1, 1]), dtype=torch.float32)
        self.register_buffer("recurrence", recurrence, persistent=False)
        self.holds_back = bool(stats.recurrence.min() < 1)

    def lost_frequency(self, table: DescendantTable, markers: Tensor) -> Tensor:
        """How much of the background each of these markers loses by having occurred."""
        return (table.frequency[markers] * (1 - self.recurrence[markers].double())).round().long()

    def encode(
        self, events: Events, table: DescendantTable, memory: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        embedded = self.embed(events, self.words[events.markers], table, self.duration)
        return self.encoder(embedded, memory)

    def descendants(
        self, states: Tensor, markers: Tensor, table: DescendantTable
    ) -> DescendantChances:
        """Equation 3, with a product of h_n and d_j: in the paper's sum, the parent cancels out.

        An edge's logit also weighs what the table knows of it, with slopes that depend on h_n.
        """
        edges = table.edges_of(markers)
        targets, present = pick(table.targets, edges), edges != table.padding
        slopes, query = self.row_query(states).unsqueeze(-1).split([EDGE_FEATURES, _DESCENDANT], -2)
        slopes = slopes / 8 + self.first_slopes.unsqueeze(-1)
        logits = pick(table.edge_features, edges) @ slopes
        logits = logits + self.descendant(pick(self.words, targets)) @ query / 2
        logits = (logits.squeeze(-1) + pick(table.logits, edges)).masked_fill(~present, NEVER)
        log_mass = logits.logsumexp(-1)
        probabilities = (logits - log_mass.unsqueeze(-1)).exp() * present
        return DescendantChances(edges, targets, probabilities, log_mass.clamp(min=-30))

    def weigh(
        self,
        states: Tensor,
        candidates: PossibleParents,
        open_mass: Tensor,
        open_background: Tensor,
    ) -> tuple[Tensor, Tensor, Timing]:
        """The parents' weights [batch, k, n], the background's [batch, k], and the timing.

        `open_mass` and `open_background`, of the same shapes, say how much of each is still open.
        """
        visible = in_context(open_mass.shape[1], open_mass.shape[2], self.context, states.device)
        scores = self.rule(states, candidates).masked_fill(~visible | (open_mass < 1e-6), NEVER)
        gate = self.gate(states).squeeze(-1) - 2
        peak = scores.detach().amax(-1).maximum(gate.detach())
        weights, background = (scores - peak.unsqueeze(-1)).exp(), (gate - peak).exp()
        caused = (weights * open_mass).sum(-1)
        total = caused + background * open_background + TINY
        # How much is waiting to happen tells the clock how soon something will.
        activity = ((caused + TINY).log() + peak).clamp(min=-8).detach().unsqueeze(-1) / 2
        clock = Timing.of(self.clock(torch.cat([states, activity], -1)), self.stats.ties)
        return weights / total.unsqueeze(-1), background / total, clock

    def own_timing(
        self, states: Tensor, markers: Tensor, delays: Tensor, lags: Tensor, caused: Tensor
    ) -> Timing:
        """The gap once the next marker is known, and with it the usual delay of its edge and the
        time since its parent."""
        edge = timing.delay_features(delays / self.stats.unit, lags, caused)
        inputs = torch.cat([states, self.descendant(self.words[markers]).detach(), edge], -1)
        return Timing.of(self.own_clock(inputs), self.stats.ties)

    def forward(self, batch: Batch, table: DescendantTable) -> NextEvent:
        """Every step of observed sequences at once. The sampler takes the same steps one by one."""
        events = batch.events
        states, _ = self.encode(events, table)
        descendants = self.descendants(states, events.markers, table)
        targets, probabilities = descendants.targets, descendants.probabilities

        # Look up, in every event's row, the window's first marker and each one that follows.
        length = targets.shape[1]
        wanted = torch.cat([events.markers[:, :1], batch.next_markers], 1)
        wanted = wanted.unsqueeze(1).expand(-1, length, -1).contiguous()
        slots = torch.searchsorted(targets, wanted).clamp(max=targets.shape[-1] - 1)
        chances = (probabilities.gather(-1, slots) * (targets.gather(-1, slots) == wanted)).mT
        of_own, of_next = chances[:, :-1], chances[:, 1:]  # [batch, k, n]

        open_mass, open_background, factor = self._still_open(batch, table, descendants, of_own)
        log_paths, spent = torch.zeros_like(events.gaps), None
        if self.rule.follows_paths:
            visible = in_context(length, length, self.context, states.device)
            still_open, taken, log_paths = attach(of_next * factor * visible, batch.next_markers)
            spent, of_next = of_next * taken, of_next * still_open
            closed = spent * self.recurrence[batch.next_markers].unsqueeze(-1)
            open_mass = open_mass - closed.cumsum(1) + closed

        keys = self.rule.key(states, descendants.log_mass)
        weights, background, clock = self.weigh(
            states, PossibleParents(keys, events.times, log_paths), open_mass, open_background
        )
        by_parent = weights * of_next * factor
        popularity = table.frequency[batch.next_markers] / table.total_frequency
        chance = by_parent.sum(-1) + background * popularity * factor.squeeze(-1)
        next_slots = slots.mT[:, 1:]
        return NextEvent(
            states, descendants, weights, background, clock, next_slots, by_parent, chance, spent
        )

    def _still_open(
        self, batch: Batch, table: DescendantTable, rows: DescendantChances, of_own: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """With the markers that have occurred held back: what is left of each parent's row
        [batch, k, n], what is left of the background [batch, k], and the factor on the next
        marker's chance [batch, k, 1]."""
        windowed, chances = batch.windowed, rows.probabilities
        ones = torch.ones_like(batch.next_gaps)
        if not self.holds_back:
            return chances.sum(-1).unsqueeze(1).expand_as(of_own), ones, ones.unsqueeze(-1)
        if windowed.is_cut:
            before = windowed.came_before(batch, rows.targets)
            chances = chances * pick(self.recurrence, rows.targets).where(before, 1.0)
        lost = (1 - self.recurrence[batch.events.markers]) * windowed.firsts[batch.places]
        open_mass = chances.sum(-1).unsqueeze(1) - (of_own * lost.unsqueeze(-1)).cumsum(1)
        total = table.total_frequency
        left = total - windowed.running_total(batch, partial(self.lost_frequency, table))
        is_first = windowed.firsts[windowed.following(batch.places)]
        factor = ones.where(is_first, self.recurrence[batch.next_markers])
        return open_mass, left.clamp(min=1) / total, factor.unsqueeze(-1)

    def log_probs(self, batch: Batch, table: DescendantTable) -> tuple[Tensor, Tensor]:
        """Of each step as the sampler takes it, with its marker and its gap; and of the rest, which
        is whether it ends and the gap before the marker is known. Zero where not scored."""
        expected, steps = self(batch, table), batch.scored & ~batch.last
        share, parent = expected.next_by_parent.detach().max(-1)
        slot = expected.next_slots.gather(-1, parent.unsqueeze(-1)).squeeze(-1)
        edges = expected.descendants.edges[..., 0].gather(1, parent) + slot
        delays, times = table.delays[edges.clamp(max=table.padding)], batch.events.times
        caused = share > expected.next_chance - expected.next_by_parent.sum(-1) + TINY
        lags = times - times.gather(1, parent)
        own = self.own_timing(expected.states, batch.next_markers, delays, lags, caused)
        action = (expected.next_chance + TINY).log() + own.gap_log_prob(batch.next_gaps)
        rest = expected.timing.gap_log_prob(batch.next_gaps) * steps
        return action * steps, rest + expected.timing.end_log_prob(batch.last) * batch.scored


def _clock(inputs: int) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, WIDTH), nn.ReLU(), Linear(WIDTH, timing.PARAMETERS))
