"""The generator's network: the distribution of the next event, given the history.

`Policy` puts together these parts:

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

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lantern_core.config import Config
from lantern_core.models.generator.counts import ACTIVITY_SPANS, PAIR_TABLES
from lantern_core.models.generator.features import EDGE_FEATURES, MARKER_FEATURES, LogStatistics
from lantern_core.models.generator.inputs import Batch, DescendantTable, Events, cells

_NEVER = -1e9  # the logit of what cannot happen; unlike -inf, it keeps an empty softmax finite
TINY = 1e-20

_COMPONENTS = 4  # log-normals in the mixture of gaps
_PARAMETERS = 2 + 3 * _COMPONENTS  # of a `Timing`
_DELAY_FEATURES = 4
_LARGEST_IN_BAND = np.r_[1:8, 8 * (4 / 3) ** np.arange(20)]
SIZE_BANDS = len(_LARGEST_IN_BAND) + 1
GAP_WEIGHT = 0.25  # in training. At full weight, the two densities of a gap crowd out the marker
_BISECTIONS = 10
_NARROWEST = 0.05  # times that were rounded would otherwise give a component of no width

WIDTH = 32  # the paper's D
_HEADS = 2
_POSITIONS = 32  # later events share one vector, and are told apart by a logarithm
_TIME_FEATURES = 5
_DAY, _WEEK = 86_400, 7
_POOLS = 5  # of a `HistorySummary`

_MATCH = 8  # the size of a query and of a key
_LAG_FEATURES = 3

_DESCENDANT = 8  # the size of d_j in Equation 3
_FIRST_SLOPES = (0.5, 0.5, 0.0, 0.0, 0.0, 0.0)  # of an edge's logit in its features

PAIR_FADINGS = (0.7, 0.95)  # for each step back, of a marker's row in each table of pairs
OWN_FADING = 0.85  # of the count of a marker in the sequence itself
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
    duration: Tensor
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
        self.clock = _clock(WIDTH + 1)
        self.register_buffer("end_offsets", torch.zeros(SIZE_BANDS), stats.has_own_gaps)
        if stats.has_own_gaps:
            self.own_clock = _clock(WIDTH + _DESCENDANT + _DELAY_FEATURES)
        self.summary = HistorySummary(stats.hidden) if stats.hidden else None
        self.choice = DirectChoice(words) if len(stats.choices) else None
        for name in ("words", "duration", "longest_gap", "choices", "columns"):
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
        targets, present = _pick(table.targets, edges), edges != table.padding
        slopes, query = self.row_query(states).unsqueeze(-1).split([EDGE_FEATURES, _DESCENDANT], -2)
        slopes = slopes / 8 + self.first_slopes.unsqueeze(-1)
        logits = _pick(table.edge_features, edges) @ slopes
        logits = logits + self.descendant(_pick(self.words, targets)) @ query / 2
        logits = (logits.squeeze(-1) + _pick(table.logits, edges)).masked_fill(~present, _NEVER)
        log_mass = logits.logsumexp(-1)
        probabilities = (logits - log_mass.unsqueeze(-1)).exp() * present
        return DescendantChances(edges, targets, probabilities, log_mass.clamp(min=-30))

    def weigh(
        self,
        states: Tensor,
        candidates: PossibleParents,
        open_mass: Tensor,
        open_background: Tensor,
        visible: Tensor,
    ) -> tuple[Tensor, Tensor, Timing]:
        """The parents' weights [batch, k, n], the background's [batch, k], and the timing.

        `open_mass` and `open_background`, of the same shapes, say how much of each is still open.
        """
        scores = self.rule(states, candidates).masked_fill(~visible | (open_mass < 1e-6), _NEVER)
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
        edge = _delay_features(delays / self.stats.unit, lags, caused)
        inputs = torch.cat([states, self.descendant(self.words[markers]).detach(), edge], -1)
        return Timing.of(self.own_clock(inputs), self.stats.ties)

    def forward(
        self, batch: Batch, table: DescendantTable, dropout: Tensor | None = None
    ) -> NextEvent:
        """Every step of observed sequences at once. The sampler takes the same steps one by one."""
        events, visible = batch.events, visible_in(batch, self.context)
        embedded = self.embed(events, self.words[events.markers], table, self.duration)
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
        chances = (probabilities.gather(-1, slots) * (targets.gather(-1, slots) == wanted)).mT
        of_own, of_next = chances[:, :-1] * batch.together, chances[:, 1:]  # [batch, k, n]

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
        weights, background, clock = self.weigh(
            states, candidates, open_mass, open_background, visible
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
            before = windowed.came_before(batch.places - batch.depths, rows.targets)
            chances = chances * _pick(self.recurrence, rows.targets).where(before, 1.0)
        lost = (1 - self.recurrence[batch.events.markers]) * windowed.firsts[batch.places]
        open_mass = chances.sum(-1).unsqueeze(1) - (of_own * lost.unsqueeze(-1)).cumsum(1)
        total = table.total_frequency
        left = total - windowed.running_total(batch, partial(self.lost_frequency, table))
        is_first = windowed.firsts[windowed.following(batch.places)]
        factor = ones.where(is_first, self.recurrence[batch.next_markers])
        return open_mass, left.clamp(min=1) / total, factor.unsqueeze(-1)

    def choice_inputs(
        self, batch: Batch, table: DescendantTable, expected: NextEvent, columns: Tensor | None
    ) -> tuple[Tensor, ChoiceInputs]:
        """The markers of these `columns`, or all the choices, and what is known of them after each
        event of a `batch`. The sampler has the same for one event."""
        assert table.pairs is not None
        markers = self.choices if columns is None else self.choices[columns]
        rows, seen = expected.descendants, batch.events.markers
        slots = self._slots(markers, rows.targets)
        by_parent = rows.probabilities.new_zeros(*seen.shape, len(markers) + 1)
        by_parent = by_parent.scatter(-1, slots, rows.probabilities)[..., :-1]
        popularity = table.frequency[markers] / table.total_frequency
        chances = expected.weights @ by_parent + expected.background.unsqueeze(-1) * popularity

        length, visible = seen.shape[1], visible_in(batch, self.context)
        back = distances(length, length, seen.device)
        pairs = [
            (fading ** back.clamp(min=0) * visible) @ cells(counts, self.columns[seen], columns)
            for fading, counts in zip(PAIR_FADINGS, table.pairs, strict=True)
        ]
        is_marker = (seen.unsqueeze(-1) == markers).float()
        own = (OWN_FADING ** back.clamp(min=0) * visible) @ is_marker
        factors = torch.ones_like(popularity)
        if self.holds_back:
            has_come = (batch.together & (back >= 0)).float() @ is_marker > 0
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
        popularity = table.frequency[markers] / table.total_frequency
        logits = self.choice(states, self.words[markers], popularity, inputs)
        return (logits + (inputs.factors + TINY).log()).log_softmax(-1)

    def _slots(self, markers: Tensor, wanted: Tensor) -> Tensor:
        """The place of each of the `wanted` among the `markers`, or else their number."""
        slots = torch.full_like(self.words, len(markers))
        slots[markers] = torch.arange(len(markers), device=markers.device)
        return _pick(slots, wanted)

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
        slots = self._slots(markers, batch.next_markers)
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
        action = action + weight * own.gap_log_prob(batch.next_gaps)
        of_gap = weight * timing.gap_log_prob(batch.next_gaps)
        ending = timing.end_log_prob(batch.last, batch.windowed.log_lasting[batch.places])
        return action * steps, of_gap * steps + ending * batch.scored


class EventEmbedding(nn.Module):
    """The input of Equation 1, e_n = t_n + d_n, with logarithms of times and what the table says of
    a marker."""

    def __init__(self, words: int, is_stream: bool = False, dated: bool = False) -> None:
        super().__init__()
        self.is_stream = is_stream
        self.marker = Embedding(words, WIDTH)
        self.position = Embedding(_POSITIONS, WIDTH)
        self.features = Linear(_TIME_FEATURES + MARKER_FEATURES, WIDTH)
        self.calendar = Linear(4 + _WEEK, WIDTH, bias=False) if dated else None

    def forward(
        self, events: Events, words: Tensor, table: DescendantTable, duration: Tensor
    ) -> Tensor:
        """[batch, length] -> [batch, length, WIDTH]"""
        times, positive, positions = events.times.float(), events.gaps > 0, events.positions
        age = times.log1p() / 2, (2 * times / duration).clamp(max=4) - 1
        if self.is_stream:  # It starts only where the file does, so the rhythm stands in for age.
            positions, age = torch.zeros_like(positions), (torch.zeros_like(times),) * 2
            if events.busyness is not None:
                age = events.busyness[..., 0], events.busyness[..., 1]
        gap = events.gaps.where(positive, 1.0).log() / 2
        time_features = gap, positive.float(), *age, positions.log1p() / 2
        features = (torch.stack(time_features, -1), _pick(table.marker_features, events.markers))
        position = self.position(positions.clamp(max=_POSITIONS - 1))
        embedded = self.marker(words) + position + self.features(torch.cat(features, -1))
        if self.calendar and events.clock is not None:
            embedded = embedded + self.calendar(_calendar(events.clock))
        return embedded


def _calendar(clock: Tensor) -> Tensor:
    """[..., 4 + _WEEK] the time of day as two waves, and the weekday. Each averages zero."""
    days = clock / _DAY
    angles = 2 * math.pi * (days % 1).float().unsqueeze(-1)
    angles = torch.cat([angles, 2 * angles], -1)
    is_weekday = (days.floor() % _WEEK).unsqueeze(-1) == torch.arange(_WEEK, device=clock.device)
    return torch.cat([angles.sin() / 2, angles.cos() / 2, is_weekday.float() - 1 / _WEEK], -1)


class AttentionEncoder(nn.Module):
    """Equation 1: causal multi-head attention. Its memory is the keys and values of the recent
    events."""

    def __init__(self, context: int, by_recency: bool = False) -> None:
        """Where events have no positions, `by_recency` tilts each head towards the latest."""
        super().__init__()
        self.context, self.by_recency = context, by_recency
        self.query, self.key_value = Linear(WIDTH, WIDTH), Linear(WIDTH, 2 * WIDTH)
        self.merge, self.refine = Linear(WIDTH, WIDTH), Linear(WIDTH, WIDTH)

    def forward(
        self, embedded: Tensor, visible: Tensor, memory: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """[batch, new, WIDTH] -> the same, and the memory to pass in with the events after them.
        `visible` [batch, new, seen] says which events each new one attends to."""
        query = self.query(embedded).unflatten(-1, (_HEADS, -1)).transpose(1, 2)
        fresh = self.key_value(embedded).unflatten(-1, (_HEADS, -1)).transpose(1, 2)
        memory = fresh if memory is None else torch.cat([memory, fresh], 2)[:, :, -self.context :]
        key, value = memory.chunk(2, -1)  # [batch, _HEADS, seen, WIDTH / _HEADS]
        scores = query @ key.mT * key.shape[-1] ** -0.5
        if self.by_recency:
            slopes = 0.5 / 10 ** torch.arange(_HEADS, device=query.device).view(-1, 1, 1)
            scores = scores - slopes * distances(query.shape[2], key.shape[2], query.device)
        scores = scores.masked_fill(~visible.unsqueeze(1), _NEVER)
        mixed = embedded + self.merge((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        return mixed + self.refine(mixed.relu()), memory


class RecurrentEncoder(nn.Module):
    """LANTERN-RNN's encoder. Its memory is the last hidden state."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = GRU(WIDTH, WIDTH, batch_first=True)

    def forward(
        self, embedded: Tensor, visible: Tensor, memory: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """As `AttentionEncoder.forward`."""
        states, last = self.cell(embedded, None if memory is None else memory.unsqueeze(0))
        return embedded + states, last.squeeze(0)


class HistorySummary(nn.Module):
    """A hidden layer over the state and five fixed views of the history: the event before the last,
    the one before that, the events of this moment, the recent ones, and all."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.widen, self.narrow = Linear((1 + _POOLS) * WIDTH, hidden), Linear(hidden, WIDTH)

    def forward(
        self,
        states: Tensor,
        embedded: Tensor,
        times: Tensor,
        visible: Tensor,
        dropout: Tensor | None = None,
    ) -> Tensor:
        """New `states` [batch, k, WIDTH] for the last k of the `embedded` events [batch, n, WIDTH],
        which have these `times`."""
        back = distances(states.shape[1], times.shape[1], times.device)
        is_tied = times[:, -states.shape[1] :, None] == times[:, None]
        views = [
            (back == 1) & visible,
            (back == 2) & visible,
            (is_tied & visible) / 2,
            0.8 ** back.clamp(min=0) * visible / 2,
            visible * visible.sum(-1, keepdim=True).rsqrt(),
        ]
        pooled = torch.stack(views, 2).flatten(1, 2) @ embedded
        hidden = self.widen(torch.cat([states, pooled.view(*states.shape[:2], -1)], -1)).relu()
        return states + self.narrow(hidden if dropout is None else hidden * dropout)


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
        log_chances, rarity = (inputs.chances + TINY).log(), popularity.reciprocal()
        features = [
            log_chances + rarity.log(),
            *((counts * rarity).add_(_PAIR_PRIOR).log_() for counts in inputs.pairs),
            inputs.own.sqrt(),
            (popularity / popularity.mean()).log(),
            *inputs.activity.unbind(-2),
        ]
        logits = log_chances + (query / 2) @ self.marker(words).T
        for slope, feature in zip((slopes / 8).split(1, -1), features, strict=True):
            logits.addcmul_(slope, feature)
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
        by_lag, by_square, by_distance, for_latest = slopes.unsqueeze(-1).unbind(-2)
        keys, log_mass = candidates.keys[..., :-1], candidates.keys[:, None, :, -1]
        lag = (times[:, -queries:, None] - times[:, None]).float().clamp(min=0).log1p()
        distance = distances(queries, times.shape[1], times.device).clamp(min=0)
        return (
            query @ keys.mT
            + log_mass
            + lag * (by_lag + by_square * lag / 4)
            + (by_distance - 0.5) * distance.log1p()
            + for_latest * (distance == 0)
        )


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


@dataclass(frozen=True)
class Timing:
    """When the next event comes, in place of the paper's one softplus gap. The cascade ends; or the
    next gap is zero; or it comes from a mixture of log-normals."""

    end_logit: Tensor  # [...]
    tie_logit: Tensor  # [...]
    logits: Tensor  # [..., _COMPONENTS]
    means: Tensor  # of the gap's logarithm
    scales: Tensor

    @classmethod
    def of(cls, outputs: Tensor, ties: bool) -> Timing:
        """From a layer's outputs [..., _PARAMETERS]. A log without ties gets none generated."""
        logits, means, scales = outputs[..., 2:].chunk(3, -1)
        spread = torch.linspace(-1, 1, _COMPONENTS, device=outputs.device)
        tie_logit = outputs[..., 1] - (1 if ties else 30)
        scales = F.softplus(scales) + _NARROWEST
        return cls(3 * outputs[..., 0] - 1, tie_logit, logits, means + spread, scales)

    def end_log_prob(self, is_last: Tensor, log_lasting: Tensor) -> Tensor:
        """The log-probability that the cascade goes on or, where an event `is_last`, that the log
        shows no more of it: it has ended, or its next gap outlasts the log, by `log_lasting`."""
        goes_on = F.logsigmoid(-self.end_logit)
        is_silent = F.logsigmoid(self.end_logit).logaddexp(goes_on + log_lasting)
        return is_silent.where(is_last, goes_on)

    def gap_log_prob(self, gaps: Tensor) -> Tensor:
        """The log density of the gap's logarithm, which is the same in any time unit."""
        positive = gaps > 0
        z = (gaps.where(positive, 1.0).log().unsqueeze(-1) - self.means) / self.scales
        parts = self.logits.log_softmax(-1) - z.square() / 2 - self.scales.log()
        density = parts.logsumexp(-1) - math.log(2 * math.pi) / 2
        return torch.where(
            positive, F.logsigmoid(-self.tie_logit) + density, F.logsigmoid(self.tie_logit)
        )

    def mean_gap(self, longest: Tensor) -> Tensor:
        """The mean of min(gap, longest): a log-normal's own mean is ruled by its far tail."""
        z = (longest.log() - self.means) / self.scales
        below = self.means + self.scales.square() / 2 + torch.special.log_ndtr(z - self.scales)
        means = below.exp() + longest * torch.special.ndtr(-z)
        return (-self.tie_logit).sigmoid() * (self.logits.softmax(-1) * means).sum(-1)

    def median_gap(self, longest: Tensor) -> Tensor:
        """The median of min(gap, longest), by bisection on the gap's logarithm."""
        tie, weights = self.tie_logit.sigmoid(), self.logits.softmax(-1)
        low, high = (self.means - 4 * self.scales).amin(-1), self.means.amax(-1)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            below = weights * torch.special.ndtr((middle.unsqueeze(-1) - self.means) / self.scales)
            is_low = tie + (1 - tie) * below.sum(-1) < 0.5
            low, high = middle.where(is_low, low), high.where(is_low, middle)
        return high.exp().minimum(longest) * (tie < 0.5)

    def noise(self, generator: torch.Generator) -> Noise:
        """The random numbers of one step, from this `generator`."""
        shape, device = self.end_logit.shape, self.end_logit.device
        end, tie = torch.rand(2, *shape, generator=generator, device=device)
        normal = torch.randn(shape, generator=generator, device=device)
        return Noise(end, tie, normal, torch.rand(shape, generator=generator, device=device))

    def ends(self, noise: Noise, offset: Tensor) -> Tensor:
        """[cascades] draw whether each ends, with an `offset` added to the log odds."""
        return (noise.end < (self.end_logit + offset).sigmoid())[:, 0]

    def gaps(self, noise: Noise, longest: Tensor) -> Tensor:
        """[cascades] draw each one's next gap, up to the `longest`."""
        chosen = draw(self.logits[:, 0].clamp(-30, 30).exp(), noise.component).view(-1, 1, 1)
        log_gaps = self.means + self.scales * noise.normal.unsqueeze(-1)
        gaps = log_gaps.gather(-1, chosen).squeeze(-1).exp()
        return (gaps.minimum(longest) * (noise.tie >= self.tie_logit.sigmoid()))[:, 0]


class Noise(NamedTuple):
    """The random numbers [cascades, 1] from which a `Timing` draws. Three are uniform."""

    end: Tensor
    tie: Tensor
    normal: Tensor
    component: Tensor


def _clock(inputs: int) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, WIDTH), nn.ReLU(), Linear(WIDTH, _PARAMETERS))


def _delay_features(delays: Tensor, lags: Tensor, caused: Tensor) -> Tensor:
    """[..., _DELAY_FEATURES] of an edge's usual delay and the time since its parent, in typical
    gaps. They are zero for an event that nothing caused."""
    delays, lags = delays.clamp(min=1e-6), lags.float()
    left = (delays - lags).maximum(0.1 * delays)
    features = torch.ones_like(lags), delays.log() / 2, left.log() / 2, (lags / delays).tanh()
    return torch.stack(features, -1) * caused.unsqueeze(-1)


def size_band(sizes: Any) -> Any:
    """Each of the first sizes has a band of its own, and later bands grow by a third."""
    return np.searchsorted(_LARGEST_IN_BAND, sizes)


def visible_in(batch: Batch, context: int) -> Tensor:
    """[rows, k, n] whether event n is one of the `context` events of its window up to event k."""
    length = batch.places.shape[1]
    distance = distances(length, length, batch.places.device)
    return batch.together & ((distance >= 0) & (distance < context))


def distances(queries: int, keys: int, device: torch.device) -> Tensor:
    """[queries, keys] by how many events each key precedes each query. The queries are the last of
    the keys."""
    steps = torch.arange(keys, device=device)
    return steps[keys - queries :, None] - steps


class Linear(nn.Linear):
    """A linear layer that leaves the global random state alone."""

    def reset_parameters(self) -> None:
        """Left to `initialise`."""


class GRU(nn.GRU):
    """A GRU that leaves the global random state alone."""

    def reset_parameters(self) -> None:
        """Left to `initialise`."""


class Embedding(nn.Embedding):
    """An embedding that leaves the global random state alone."""

    def reset_parameters(self) -> None:
        """Left to `initialise`."""


def initialise(module: nn.Module, rng: np.random.Generator) -> None:
    """Fill the layers of a `module` from `rng`. Torch's own generator is shared between threads, so
    a page that samples would change a run in progress."""
    for layer in module.modules():
        if isinstance(layer, Linear | GRU | Embedding):
            for parameter in layer.parameters():
                wide = parameter.dim() > 1 and not isinstance(layer, Embedding)
                bound = parameter.shape[-1] ** -0.5 if wide else 0.05
                values = rng.uniform(-bound, bound, parameter.shape)
                parameter.detach().copy_(torch.from_numpy(values))


def _pick(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, but faster, and with a gradient that is reproducible on many threads."""
    return values.index_select(0, indices.flatten()).unflatten(0, indices.shape)


def draw(weights: Tensor, uniform: Tensor) -> Tensor:
    """One index along the last axis, in proportion to the weights [n, choices], for each of the
    random numbers [n, 1]."""
    totals = weights.cumsum(-1)
    return (totals < (1 - uniform) * totals[:, -1:]).sum(-1)
