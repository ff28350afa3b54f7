"""The three losses of an order, and the update of B that matches each."""

from collections.abc import Iterable

import torch
from torch import Tensor

from mmrnn_core.models.recurrent.batches import Batch
from mmrnn_core.models.recurrent.heads import FLOOR, BasicHead, TopicHead


def cross_entropy(head: BasicHead, mixture: Tensor, batch: Batch) -> Tensor:
    """-y · log p for each order, [C, T]."""
    return -batch.sum_by_order(batch.shares * (head.at_lines(mixture, batch) + FLOOR).log())


def squared_error(head: BasicHead, mixture: Tensor, batch: Batch) -> Tensor:
    """|y - p|² = |y|² - 2 y · p + |p|² for each order, [C, T]."""
    bought = batch.shares * (batch.shares - 2 * head.at_lines(mixture, batch))
    return batch.sum_by_order(bought) + head.squared_norm(mixture, batch)


def poisson(head: BasicHead, mixture: Tensor, batch: Batch) -> Tensor:
    """Σp - 1 - y · log p: counts that are Poisson with mean n·p, per item and up to a constant."""
    total = mixture @ head.topics.sum(0) if isinstance(head, TopicHead) else 1
    return total - 1 + cross_entropy(head, mixture, batch)


LOSS_FUNCTIONS = {"cross-entropy": cross_entropy, "squared": squared_error, "poisson": poisson}


@torch.no_grad()
def update_topics(head: TopicHead, loss: str, passes: Iterable[tuple[Tensor, Batch]]) -> None:
    """One multiplicative update of B (Lee and Seung), over all the given mixtures s and orders.

    squared:        B *= Σ n y sᵀ / (B Σ n s sᵀ)
    poisson:        B *= Σ n (y / Bs) sᵀ / Σ n sᵀ
    cross-entropy:  the same numerator, with each column scaled to sum to one
    """
    topics = head.topics
    numerator = torch.zeros_like(topics)
    moments = topics.new_zeros(topics.shape[1], topics.shape[1])  # Σ n s sᵀ
    for mixture, batch in passes:
        weighted = (mixture * batch.sizes[..., None]).flatten(0, 1)  # [C * T, K] n s
        moments += weighted.T @ mixture.flatten(0, 1)
        pull = batch.shares
        if loss != "squared":
            pull = pull / (head.at_lines(mixture, batch) + FLOOR)
        numerator.index_add_(0, batch.columns, weighted.index_select(0, batch.rows) * pull[:, None])

    if loss == "squared":
        denominator = topics @ moments
    elif loss == "poisson":
        denominator = moments.sum(0)  # Σ n s, since each s sums to one
    else:
        denominator = (topics * numerator).sum(0)
    topics.mul_(numerator / denominator.clamp(min=FLOOR)).clamp_(min=FLOOR)
