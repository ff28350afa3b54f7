"""Equation 1: from events to the state h_n, for the generator and for the discriminator."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lantern_core.models.generator.features import MARKER_FEATURES
from lantern_core.models.generator.inputs import DescendantTable, Events
from lantern_core.models.generator.layers import (
    GRU,
    WIDTH,
    Embedding,
    Linear,
    constant,
    distances,
    fadings,
    pick,
)

_HEADS = 2
_POSITIONS = 32  # later events share one vector, and are told apart by a logarithm
_TIME_FEATURES = 5
_DAY, _WEEK = 86_400, 7
_POOLS = 5  # the views of a `HistorySummary`
_TIED, _ALL = 2, 4  # the places of two of them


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
        self, events: Events, words: Tensor, table: DescendantTable, duration: float
    ) -> Tensor:
        """[batch, length] -> [batch, length, WIDTH]"""
        positive, positions = events.gaps > 0, events.positions
        if self.is_stream:  # It starts only where the file does, so the rhythm stands in for age.
            positions, nothing = torch.zeros_like(positions), torch.zeros_like(events.gaps)
            age = (nothing, nothing) if events.busyness is None else events.busyness.unbind(-1)
        else:
            times = events.times.float()
            age = times.log1p() / 2, (times * (2 / duration) - 1).clamp(max=3)
        gap = events.gaps.where(positive, 1.0).log() / 2
        time_features = torch.stack([gap, positive, *age, positions.log1p() / 2], -1)
        features = torch.cat([time_features, pick(table.marker_features, events.markers)], -1)
        position = self.position(positions.clamp(max=_POSITIONS - 1))
        embedded = self.marker(words) + position + self.features(features)
        if self.calendar and events.clock is not None:
            embedded = embedded + self.calendar(_calendar(events.clock))
        return embedded


def _calendar(clock: Tensor) -> Tensor:
    """[..., 4 + _WEEK] the time of day as two waves, and the weekday. Each averages zero."""
    days, (turns, phases, weekdays) = clock / _DAY, _calendar_tables(clock.device)
    waves = torch.addcmul(phases, (days % 1).float().unsqueeze(-1), turns).sin() / 2
    return torch.cat([waves, pick(weekdays, (days % _WEEK).long().clamp(max=_WEEK - 1))], -1)


@constant
def _calendar_tables(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The angle that each wave turns in a day, its phase, and the features of each weekday."""
    turns, phases = math.pi * torch.tensor([[2, 4, 2, 4], [0, 0, 0.5, 0.5]], device=device)
    return turns, phases, torch.eye(_WEEK, device=device) - 1 / _WEEK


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
        mask = visible.unsqueeze(1)
        if self.by_recency:
            mask = _recency(query.shape[2], key.shape[2], query.device).where(mask, -math.inf)
        attended = F.scaled_dot_product_attention(query, key, value, mask)
        mixed = embedded + self.merge(attended.transpose(1, 2).flatten(2))
        return mixed + self.refine(mixed.relu()), memory


@constant
def _recency(queries: int, keys: int, device: torch.device) -> Tensor:
    """[_HEADS, queries, keys] what each head adds to its scores."""
    slopes = 0.5 / 10 ** torch.arange(_HEADS, device=device).view(-1, 1, 1)
    return -slopes * distances(queries, keys, device)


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
        queries, visible = states.shape[1], visible.float()
        views = _views(queries, times.shape[1], times.device) * visible.unsqueeze(2)
        views[:, :, _TIED].mul_(times[:, -queries:, None] == times[:, None])
        views[:, :, _ALL].mul_(visible.sum(-1, keepdim=True).rsqrt())
        pooled = views.flatten(1, 2) @ embedded
        hidden = self.widen(torch.cat([states, pooled.view(*states.shape[:2], -1)], -1)).relu()
        return states + self.narrow(hidden if dropout is None else hidden * dropout)


@constant
def _views(queries: int, keys: int, device: torch.device) -> Tensor:
    """[queries, _POOLS, keys] the weight of each event in each view, by its distance alone."""
    back, (recent, every) = (
        distances(queries, keys, device),
        fadings((0.8, 1), queries, keys, device),
    )
    return torch.stack([back == 1, back == 2, every / 2, recent / 2, every], 1)
