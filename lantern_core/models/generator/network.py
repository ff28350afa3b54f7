"""The generator's network: the distribution of the next event, given the history.

`Policy` puts together these parts, of which the first are in encoder.py and the last in timing.py:

    EventEmbedding, AttentionEncoder    Equation 1, from the events to the intensity h_n
    HistorySummary                      adds to h_n what attention is slow to learn
    WalkRule or AttentionRule           which earlier event is the parent (Theorem 2)
    Policy.descendants                  Equation 3, the next marker given its parent
    DirectChoice                        corrects the chances that those give to the markers
    Timing                              when it comes, in place of the paper's softplus gap

A rule gives each earlier event a weight. The chance of a parent and a marker is in proportion to
that weight times the marker's probability in the parent's row, over the edges that are still open.
The direct choice then moves chance between markers, and leaves each marker's parents as they were.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lantern_core.config import Config
from lantern_core.models.generator.counts import ACTIVITY_SPANS, PAIR_TABLES
from lantern_core.models.generator.encoder import (
    AttentionEncoder,
    EventEmbedding,
    HistorySummary,
    RecurrentEncoder,
)
from lantern_core.models.generator.features import EDGE_FEATURES, LogStatistics
from lantern_core.models.generator.inputs import Batch, DescendantTable, cells
from lantern_core.models.generator.layers import (
    TINY,
    WIDTH,
    Embedding,
    Linear,
    constant,
    distances,
    fadings,
    pick,
)
from lantern_core.models.generator.timing import (
    DELAY_FEATURES,
    SIZE_BANDS,
    Timing,
    clock,
    delay_features,
)

_NEVER = -1e9  # the logit of what cannot happen; unlike -inf, it keeps an empty softmax finite
GAP_WEIGHT = 0.25  # in training. At full weight, the two densities of a gap crowd out the marker

_MATCH = 8  # the size of a query and of a key
_LAG_FEATURES = 3

_DESCENDANT = 8  # the size of d_j in Equation 3
_FIRST_SLOPES = (0.5, 0.5, 0.0, 0.0, 0.0, 0.0)  # of an edge's logit in its features

# For each step back: of a marker's row in each table of pairs, and of its count in the sequence.
FADINGS = (0.7, 0.95, 0.85)
_PAIR_PRIOR = 0.3  # of a marker's popularity, that is added to its share in a table of pairs
_CHOICE_FEATURES = 3 + PAIR_TABLES + ACTIVITY_SPANS


class Subsample(NamedTuple):
    """What one step of training by likelihood leaves out."""

    columns: Tensor | None  # the choices that compete, if not all. Only their events count
    dropout: Tensor | None  # [rows, length, hidden] the factor on each hidden unit


class ChoiceInputs(NamedTuple):
    """What the direct choice knows of each of its markers. Tensors are [..., columns]."""

    chances: Tensor  # by the descendants and the background, with no marker held back
    factors: Tensor  # by which each is held back
    pairs: list[Tensor]  # for each table of pairs, the faded sum of the recent events' rows
    own: Tensor  # the faded count of its events in the sequence
    activity: Tensor  # [..., ACTIVITY_SPANS, columns]

    def of(self, events: tuple[Tensor, ...]) -> ChoiceInputs:
        """Those of some `events` of a batch."""
        factors, pairs = self.factors.expand_as(self.own), [it[events] for it in self.pairs]
        return ChoiceInputs(
            self.chances[events], factors[events], pairs, self.own[events], self.activity[events]
        )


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
    """The paper's policy π: the chance of each next event, with the settings of `config` and the
    `stats` of a training log."""

    words: Tensor
    longest_gap: Tensor
    first_slopes: Tensor
    end_offsets: Tensor  # what imitation adds to the odds of ending a cascade, by its size
    recurrence: Tensor  # [markers + 2]
    choices: Tensor
    columns: Tensor

    def __init__(self, config: Config, stats: LogStatistics) -> None:
        super().__init__()
        self.stats, self.context = stats, config.context
        words = int(stats.words.max()) + 1
        self.embed = EventEmbedding(words, stats.is_stream, stats.dated)
        recurrent = config.spec.generator and config.spec.generator.recurrent
        self.packs_windows = not recurrent  # A GRU's state would run from one into the next.
        self.knows_ends = bool(config.epochs) and not stats.is_stream
        self.encoder = (
            RecurrentEncoder() if recurrent else AttentionEncoder(config.context, stats.is_stream)
        )
        self.rule = WalkRule() if config.parent_rule == "walk" else AttentionRule()
        self.descendant = Embedding(words, _DESCENDANT)
        self.row_query = Linear(WIDTH, EDGE_FEATURES + _DESCENDANT)
        self.gate = Linear(WIDTH, 1)
        # The names of the layers are those of the stored weights. A clock gives a `Timing`.
        self.clock = clock(WIDTH + 1)
        self.register_buffer("end_offsets", torch.zeros(SIZE_BANDS), stats.has_own_gaps)
        if stats.has_own_gaps:
            self.own_clock = clock(WIDTH + _DESCENDANT + DELAY_FEATURES)
        self.summary = HistorySummary(stats.hidden) if stats.hidden else None
        self.choice = DirectChoice(words) if len(stats.choices) else None
        for name in ("words", "longest_gap", "choices", "columns"):
            self.register_buffer(name, torch.tensor(getattr(stats, name)), persistent=False)
        self.register_buffer("first_slopes", torch.tensor(_FIRST_SLOPES), persistent=False)
        recurrence = torch.tensor(np.append(stats.recurrence, [1, 1]), dtype=torch.float32)
        self.register_buffer("recurrence", recurrence, persistent=False)
        self.holds_back = bool(stats.recurrence.min() < 1)

    def lost_frequency(self, table: DescendantTable, markers: Tensor) -> Tensor:
        """How much of the background each of these markers loses by having occurred."""
        return (table.frequency[markers] * (1 - self.recurrence[markers].double())).round().long()

    def descendants(
        self, states: Tensor, markers: Tensor, table: DescendantTable
    ) -> DescendantChances:
        """Equation 3, with a product of h_n and d_j: in the paper's sum, the parent cancels out.

        An edge's logit also weighs what the table knows of it, with slopes that depend on h_n.
        """
        edges = table.edges_of(markers)
        targets, present = pick(table.targets, edges), edges != table.padding
        slopes, query = self.row_query(states).split([EDGE_FEATURES, _DESCENDANT], -1)
        slopes = torch.add(self.first_slopes, slopes, alpha=1 / 8).unsqueeze(-2)
        logits = pick(table.logits, edges) + (slopes @ pick(table.edge_features, edges).mT).squeeze(
            -2
        )
        # With the vectors' own axis first, this takes a third of the time of an embedding.
        words = pick(self.words, targets).flatten().expand(_DESCENDANT, -1)
        vectors = self.descendant.weight.T.contiguous().gather(1, words).view(-1, *edges.shape)
        logits = logits.add((vectors * query.movedim(-1, 0).unsqueeze(-1)).sum(0), alpha=1 / 2)
        logits = logits.where(present, _NEVER)
        log_mass = logits.logsumexp(-1).clamp(min=-30)
        probabilities = logits.softmax(-1) * present
        return DescendantChances(edges, targets, probabilities, log_mass)

    def weigh(
        self,
        states: Tensor,
        candidates: PossibleParents,
        open_mass: Tensor,
        open_background: Tensor,
        visible: Tensor,
    ) -> tuple[Tensor, Tensor, Timing]:
        """The parents' weights [batch, k, n], the background's [batch, k], and the timing.

        `open_mass` [batch, k, n] and `open_background` [batch, k, 1] say how much is still open.
        """
        scores = self.rule(states, candidates).where(visible & (open_mass >= 1e-6), _NEVER)
        scores = torch.cat([scores, self.gate(states) - 2], -1)
        shares = scores.softmax(-1)
        weights, background = shares.split([visible.shape[-1], 1], -1)
        caused = (weights * open_mass).sum(-1, keepdim=True)
        total = torch.addcmul(caused + TINY, background, open_background)
        with torch.no_grad():  # How much is waiting to happen tells the clock how soon it will.
            waiting = (caused / shares.amax(-1, keepdim=True) + TINY).log()
            activity = (waiting + scores.amax(-1, keepdim=True)).clamp(min=-8) / 2
        timing = Timing(self.clock(torch.cat([states, activity], -1)), self.stats.ties)
        return weights / total, (background / total).squeeze(-1), timing

    def own_timing(
        self, states: Tensor, markers: Tensor, delays: Tensor, lags: Tensor, caused: Tensor
    ) -> Timing:
        """The gap once the next marker is known, and with it the usual delay of its edge and the
        time since its parent."""
        edge = delay_features(delays / self.stats.unit, lags, caused)
        inputs = torch.cat([states, self.descendant(self.words[markers]).detach(), edge], -1)
        return Timing(self.own_clock(inputs), self.stats.ties)

    def forward(
        self, batch: Batch, table: DescendantTable, dropout: Tensor | None = None
    ) -> NextEvent:
        """Every step of observed sequences at once. The sampler takes the same steps one by one."""
        events, visible = batch.events, batch.visible
        embedded = self.embed(events, self.words[events.markers], table, self.stats.duration)
        states, _ = self.encoder(embedded, visible)
        if self.summary:
            states = self.summary(states, embedded, events.times, visible, dropout)
        descendants = self.descendants(states, events.markers, table)
        targets, probabilities = descendants.targets, descendants.probabilities

        # Look up, in every event's row, the window's first marker and each one that follows.
        length = targets.shape[1]
        wanted = torch.cat([events.markers[:, :1], batch.next_markers], 1)
        wanted = wanted.unsqueeze(1).expand(-1, length, -1).contiguous()
        slots = torch.searchsorted(targets, wanted).clamp(max=targets.shape[-1] - 1)
        chances = probabilities.gather(-1, slots).where(targets.gather(-1, slots) == wanted, 0.0)
        chances = chances.mT.contiguous()
        of_own, of_next = chances[:, :-1], chances[:, 1:]  # [batch, k, n]

        open_mass, open_background, factor = self._still_open(batch, table, descendants, of_own)
        log_paths, spent = torch.zeros_like(events.gaps), None
        if self.rule.follows_paths:
            possible = of_next * factor * (visible & ~batch.last.unsqueeze(-1))
            still_open, taken, log_paths = _attach(possible, batch.next_markers)
            spent, of_next = of_next * taken, of_next * still_open
            closed = spent * self.recurrence[batch.next_markers].unsqueeze(-1)
            open_mass = open_mass - closed.cumsum(1) + closed

        keys = self.rule.key(states, descendants.log_mass)
        candidates = PossibleParents(keys, events.times, log_paths)
        weights, background, timing = self.weigh(
            states, candidates, open_mass, open_background, visible
        )
        by_parent, popularity = weights * of_next, table.popularity[batch.next_markers]
        if self.holds_back:
            by_parent, popularity = by_parent * factor, popularity * factor.squeeze(-1)
        chance = torch.addcmul(by_parent.sum(-1), background, popularity)
        next_slots = slots.mT[:, 1:]
        return NextEvent(
            states, descendants, weights, background, timing, next_slots, by_parent, chance, spent
        )

    def _still_open(
        self, batch: Batch, table: DescendantTable, rows: DescendantChances, of_own: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """With the markers that have occurred held back: what is left of each parent's row
        [batch, k, n], what is left of the background [batch, k, 1], and the factor on the next
        marker's chance [batch, k, 1]. Where none is held back, the first has one row for all k."""
        windowed, chances = batch.windowed, rows.probabilities
        if not self.holds_back:
            ones = torch.ones_like(batch.next_gaps).unsqueeze(-1)
            return chances.sum(-1).unsqueeze(1), ones, ones
        if windowed.is_cut:
            before = windowed.came_before(batch.places - batch.depths, rows.targets)
            chances = chances * pick(self.recurrence, rows.targets).where(before, 1.0)
        lost = (1 - self.recurrence[batch.events.markers]) * windowed.firsts[batch.places]
        lost = batch.together * lost.unsqueeze(-1)
        open_mass = chances.sum(-1).unsqueeze(1) - (of_own * lost).cumsum(1)
        total = table.total_frequency
        left = total - windowed.running_total(batch, partial(self.lost_frequency, table))
        is_first = windowed.firsts[windowed.following(batch.places)]
        factor = self.recurrence[batch.next_markers].masked_fill_(is_first, 1.0)
        return open_mass, (left.clamp(min=1) / total).unsqueeze(-1), factor.unsqueeze(-1)

    def choice_inputs(
        self, batch: Batch, table: DescendantTable, expected: NextEvent, columns: Tensor | None
    ) -> tuple[Tensor, ChoiceInputs]:
        """The markers of these `columns`, or all the choices, and what is known of them after each
        event of a `batch`. The sampler has the same for one event."""
        assert table.pairs is not None
        markers = self.choices if columns is None else self.choices[columns]
        rows, seen = expected.descendants, batch.events.markers
        slots = pick(self._slots(columns), rows.targets)
        by_parent = rows.probabilities.new_zeros(*seen.shape, len(markers) + 1)
        by_parent = by_parent.scatter(-1, slots, rows.probabilities)[..., :-1]
        popularity = table.popularity[markers]
        background = expected.background.unsqueeze(-1) * popularity
        chances = torch.baddbmm(background, expected.weights, by_parent)

        length, is_marker = seen.shape[1], (seen.unsqueeze(-1) == markers).float()
        faded = fadings(FADINGS, length, length, seen.device).unsqueeze(1) * batch.visible.float()
        of_events = [*cells(table.pairs, self.columns[seen], columns), is_marker]
        *pairs, own = map(torch.bmm, faded, of_events)
        factors = torch.ones_like(popularity)
        if self.holds_back:
            has_come = batch.together.tril().float() @ is_marker > 0
            if batch.windowed.is_cut:  # Only a row's first window can have events before it.
                before = batch.windowed.came_before(batch.places[:, :1], markers)
                has_come |= before & batch.together[:, 0].unsqueeze(-1)
            factors = self.recurrence[markers].where(has_come, 1.0)
        activity = batch.windowed.activity(batch.places, columns)
        return markers, ChoiceInputs(chances, factors, pairs, own, activity)

    def choose(
        self, states: Tensor, markers: Tensor, inputs: ChoiceInputs, table: DescendantTable
    ) -> Tensor:
        """[..., markers] the log-probability of each of these `markers`, if one of them is next."""
        assert self.choice is not None
        popularity = table.popularity[markers]
        logits = self.choice(states, self.words[markers], popularity, inputs)
        if self.holds_back:
            logits = logits + (inputs.factors + TINY).log()
        return logits.log_softmax(-1)

    def _slots(self, columns: Tensor | None) -> Tensor:
        """[markers + 2] each one's place among these `columns` or all, or else their number."""
        if columns is None:
            return self.columns
        slots = torch.full_like(self.words, len(columns))
        slots[self.choices[columns]] = torch.arange(len(columns), device=columns.device)
        return slots

    def _marker_log_probs(
        self, batch: Batch, table: DescendantTable, expected: NextEvent, subsample: Subsample | None
    ) -> Tensor:
        """The log-probability of each next marker. With a `subsample`, the descendants and the
        direct choice each answer for their own likelihood, so that parents keep their meaning."""
        by_descendants = (expected.next_chance + TINY).log()
        if not self.choice:
            return by_descendants
        with torch.set_grad_enabled(torch.is_grad_enabled() and subsample is None):
            columns = subsample.columns if subsample else None
            markers, inputs = self.choice_inputs(batch, table, expected, columns)
        slots = pick(self._slots(columns), batch.next_markers)
        chosen = self.choose(expected.states, markers, inputs, table)
        chosen = chosen.gather(-1, slots.clamp(max=len(markers) - 1).unsqueeze(-1)).squeeze(-1)
        if subsample:
            return by_descendants + chosen * (slots < len(markers))
        of_choices = ((inputs.chances * inputs.factors).sum(-1) + TINY).log()
        return torch.where(slots < len(markers), of_choices + chosen, by_descendants)

    def log_probs(
        self, batch: Batch, table: DescendantTable, subsample: Subsample | None = None
    ) -> tuple[Tensor, Tensor]:
        """Two log-probabilities [batch, events] for the step after each event, zero where it is not
        scored. With a `subsample`, their sum is the objective of training by likelihood.

        The first is the paper's log π(a|s): of the marker and its gap, as the sampler draws them.
        The second is of the rest: whether the cascade ends, and the gap before the marker is known.
        """
        expected = self(batch, table, subsample.dropout if subsample else None)
        steps, timing = batch.scored & ~batch.last, expected.timing
        share, parent = expected.next_by_parent.detach().max(-1)
        slot = expected.next_slots.gather(-1, parent.unsqueeze(-1)).squeeze(-1)
        edges = expected.descendants.edges[..., 0].gather(1, parent) + slot
        delays, times = table.delays[edges.clamp(max=table.padding)], batch.events.times
        caused = share > expected.next_chance - expected.next_by_parent.sum(-1) + TINY
        lags = times - times.gather(1, parent)
        own = self.own_timing(expected.states, batch.next_markers, delays, lags, caused)
        action = self._marker_log_probs(batch, table, expected, subsample)
        weight = GAP_WEIGHT if subsample else 1.0
        both = Timing(torch.stack([own.outputs, timing.outputs]), timing.ties)
        of_own_gap, of_gap = both.gap_log_prob(batch.next_gaps) * (weight * steps)
        ending = timing.end_log_prob(batch.last, batch.windowed.log_lasting[batch.places])
        return of_own_gap.addcmul(action, steps), of_gap.addcmul(ending, batch.scored)


class DirectChoice(nn.Module):
    """A softmax over markers. A marker's logit is its log chance by the descendants, plus a product
    of the state and its vector, plus its features with slopes that depend on the state."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.marker = Embedding(words, WIDTH)
        self.query = Linear(WIDTH, WIDTH + _CHOICE_FEATURES)

    def forward(
        self, states: Tensor, words: Tensor, popularity: Tensor, inputs: ChoiceInputs
    ) -> Tensor:
        """[..., markers] the logits of markers with these `words` and this `popularity`."""
        query, slopes = self.query(states).split([WIDTH, _CHOICE_FEATURES], -1)
        log_chances, log_popularity = (inputs.chances + TINY).log(), popularity.log()
        rarity = popularity.reciprocal()
        features = [
            log_chances - log_popularity,
            *((counts * rarity).add_(_PAIR_PRIOR).log_() for counts in inputs.pairs),
            inputs.own.sqrt(),
            (log_popularity - popularity.mean().log()).expand_as(log_chances),
            *inputs.activity.unbind(-2),
        ]
        logits = log_chances + (query / 2) @ self.marker(words).T
        for slope, feature in zip(slopes.split(1, -1), features, strict=True):
            logits.addcmul_(slope, feature, value=1 / 8)
        return logits


@dataclass(frozen=True)
class PossibleParents:
    """What a rule knows of the earlier events. Tensors are [batch, events, ...]."""

    keys: Tensor  # from the rule's `key`
    times: Tensor
    log_paths: Tensor  # the log-probability that the walk arrives at this event


class WalkRule(nn.Module):
    """The paper's random walk from the source. By Theorem 2, an event's weight is the product of
    the probabilities along its path: the b_k of Algorithm 1."""

    follows_paths = True  # it reads `log_paths`, and takes each edge of an event once

    def key(self, states: Tensor, log_mass: Tensor) -> Tensor:
        """What the rule remembers of an event, given its h_n and its row's total weight."""
        return states[..., :0]

    def forward(self, states: Tensor, candidates: PossibleParents) -> Tensor:
        """Log weights [batch, queries, events], for the states of the last `queries` events."""
        return candidates.log_paths.unsqueeze(1).expand(-1, states.shape[1], -1)


class AttentionRule(nn.Module):
    """Weights learned from the history, the time since the candidate and its distance in events."""

    follows_paths = False

    def __init__(self) -> None:
        super().__init__()
        self.to_key = Linear(WIDTH, _MATCH + 1)
        self.to_query = Linear(WIDTH, _MATCH + 1 + _LAG_FEATURES + 1)

    def key(self, states: Tensor, log_mass: Tensor) -> Tensor:
        """As `WalkRule.key`."""
        return torch.cat([self.to_key(states), log_mass.unsqueeze(-1)], -1)

    def forward(self, states: Tensor, candidates: PossibleParents) -> Tensor:
        """As `WalkRule.forward`."""
        queries, times = states.shape[1], candidates.times
        query, slopes = (self.to_query(states) / 4).split([_MATCH + 1, _LAG_FEATURES + 1], -1)
        by_lag, by_square, by_distance, for_latest = slopes.split(1, -1)
        keys, log_mass = candidates.keys.mT.split([_MATCH + 1, 1], 1)
        lag = (times[:, -queries:, None] - times[:, None]).float().clamp_(min=0).log1p_()
        distance, is_latest = _distance_features(queries, times.shape[1], times.device)
        scores = torch.baddbmm(log_mass, query, keys)
        scores.addcmul_(lag, torch.addcmul(by_lag, by_square, lag, value=1 / 4))
        return scores.addcmul_(by_distance - 0.5, distance).addcmul_(for_latest, is_latest)


@constant
def _distance_features(queries: int, keys: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """[queries, keys] the logarithm of the distance in events, and whether it is none."""
    distance = distances(queries, keys, device).clamp(min=0)
    return distance.log1p(), (distance == 0).float()


def _attach(chances: Tensor, next_markers: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Give each observed event its most probable parent under the walk.

    `chances[b, k, n]` is the probability, in the row of event n, of the marker that follows event
    k. An event that no open edge leads to starts a walk of its own, as the source does.
    Returns which of those edges are still open at k, which one k's successor takes (both like
    `chances`), and the log paths [batch, events].
    """
    batch, length, _ = chances.shape
    same_marker = next_markers.unsqueeze(1) == next_markers.unsqueeze(2)
    with torch.no_grad():
        still_open, taken = chances > 0, torch.zeros_like(chances)
        paths = chances.new_ones(batch, length)
        ancestry = torch.zeros_like(chances)  # [b, n, k]: the step after k is on the path to n
        for step in range(length - 1):
            best, parent = (chances[:, step] * still_open[:, step] * paths).max(-1, keepdim=True)
            taken[:, step].scatter_(-1, parent, (best > 0).float())
            closing = taken[:, step, None].bool() & same_marker[:, step, step + 1 :, None]
            still_open[:, step + 1 :] &= ~closing
            paths[:, step + 1] = best.where(best > 0, 1.0).squeeze(-1)
            ancestry[:, step + 1] = (taken[:, step, None] @ ancestry).squeeze(1)
            ancestry[:, step + 1, step] = best.squeeze(-1) > 0
    log_steps = ((chances * taken).sum(-1, keepdim=True) + TINY).log()
    return still_open, taken, (ancestry @ log_steps).squeeze(-1)
