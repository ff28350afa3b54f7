"""The two rules for which earlier event causes the next one.

A rule gives each earlier event a weight. The chance of (parent, marker) is then in proportion to
that weight times the marker's probability in the parent's row, over the edges that are still open.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from lantern_core.models.generator.encoders import WIDTH, distances
from lantern_core.models.generator.layers import TINY, Linear

_MATCH = 8  # the size of a query and of a key
_LAG_FEATURES = 3


@dataclass(frozen=True)
class PossibleParents:
    """Tensors are [batch, events, ...]."""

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
        return torch.cat([self.to_key(states), log_mass.unsqueeze(-1)], -1)

    def forward(self, states: Tensor, candidates: PossibleParents) -> Tensor:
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


def attach(chances: Tensor, next_markers: Tensor) -> tuple[Tensor, Tensor, Tensor]:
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
