"""Equation 1: from events to the intensity h_n, by attention or by a recurrent network."""

import torch
from torch import Tensor, nn

from lantern_core.models.generator.batches import Events
from lantern_core.models.generator.descendants import DescendantTable
from lantern_core.models.generator.features import MARKER_FEATURES
from lantern_core.models.generator.layers import GRU, NEVER, Embedding, Linear, pick

WIDTH = 32
HEADS = 2
_POSITIONS = 32  # later events share one vector, and are told apart by a logarithm
_TIME_FEATURES = 5


class EventEmbedding(nn.Module):
    """The paper's e_n = t_n + d_n, with logarithms of times and what the table says of a marker."""

    def __init__(self, words: int, is_stream: bool = False) -> None:
        super().__init__()
        self.is_stream = is_stream
        self.marker = Embedding(words, WIDTH)
        self.position = Embedding(_POSITIONS, WIDTH)
        self.features = Linear(_TIME_FEATURES + MARKER_FEATURES, WIDTH)

    def forward(
        self, events: Events, words: Tensor, table: DescendantTable, duration: Tensor
    ) -> Tensor:
        """[batch, length] -> [batch, length, WIDTH]"""
        times, positive, positions = events.times.float(), events.gaps > 0, events.positions
        age = times.log1p() / 2, (2 * times / duration).clamp(max=4) - 1
        if self.is_stream:  # It starts only where the file does, so the rhythm stands in for age.
            positions, age = 0 * positions, (0 * times, 0 * times)
            if events.busyness is not None:
                age = events.busyness[..., 0], events.busyness[..., 1]
        gap = events.gaps.where(positive, 1.0).log() / 2
        time_features = gap, positive.float(), *age, positions.log1p() / 2
        features = (torch.stack(time_features, -1), pick(table.marker_features, events.markers))
        position = self.position(positions.clamp(max=_POSITIONS - 1))
        return self.marker(words) + position + self.features(torch.cat(features, -1))


def in_context(queries: int, keys: int, context: int, device: torch.device) -> Tensor:
    """[queries, keys] whether a key is one of the `context` events up to the query.

    The queries are the last of the keys.
    """
    distance = distances(queries, keys, device)
    return (distance >= 0) & (distance < context)


def distances(queries: int, keys: int, device: torch.device) -> Tensor:
    steps = torch.arange(keys, device=device)
    return steps[keys - queries :, None] - steps


class AttentionEncoder(nn.Module):
    """Causal multi-head attention. Its memory is the keys and values of the recent events."""

    def __init__(self, context: int, by_recency: bool = False) -> None:
        """Where events have no positions, `by_recency` tilts each head towards the latest."""
        super().__init__()
        self.context, self.by_recency = context, by_recency
        self.query, self.key_value = Linear(WIDTH, WIDTH), Linear(WIDTH, 2 * WIDTH)
        self.merge, self.refine = Linear(WIDTH, WIDTH), Linear(WIDTH, WIDTH)

    def forward(self, embedded: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """[batch, new, WIDTH] -> the same, and the memory to pass in with the events after them."""
        query = self.query(embedded).unflatten(-1, (HEADS, -1)).transpose(1, 2)
        fresh = self.key_value(embedded).unflatten(-1, (HEADS, -1)).transpose(1, 2)
        memory = fresh if memory is None else torch.cat([memory, fresh], 2)
        key, value = memory.chunk(2, -1)  # [batch, HEADS, seen, WIDTH / HEADS]
        visible = in_context(query.shape[2], key.shape[2], self.context, query.device)
        scores = query @ key.mT * key.shape[-1] ** -0.5
        if self.by_recency:
            slopes = 0.5 / 10 ** torch.arange(HEADS, device=query.device).view(-1, 1, 1)
            scores = scores - slopes * distances(query.shape[2], key.shape[2], query.device)
        scores = scores.masked_fill(~visible, NEVER)
        mixed = embedded + self.merge((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        return mixed + self.refine(mixed.relu()), memory[:, :, -self.context :]


class RecurrentEncoder(nn.Module):
    """LANTERN-RNN's encoder. Its memory is the last hidden state."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = GRU(WIDTH, WIDTH, batch_first=True)

    def forward(self, embedded: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        states, last = self.cell(embedded, None if memory is None else memory.unsqueeze(0))
        return embedded + states, last.squeeze(0)
