"""Between orders and the K components that the network mixes: columns, or topics."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mmrnn_core.models.recurrent.batches import Batch

FLOOR = 1e-12  # the least probability, so that a logarithm stays finite


class BasicHead(nn.Module):
    """The basic model: prediction = softmax(v). The components are the columns themselves."""

    population: Tensor  # [K] the mean order

    def __init__(self, population: np.ndarray | Tensor) -> None:
        super().__init__()
        self.register_buffer(
            "population", torch.asarray(population, device="cpu", copy=True).clamp(1e-7)
        )

    def observe(self, batch: Batch) -> Tensor:
        """Each order as a mixture of components, [C, T, K]."""
        width = len(self.population)
        dense = batch.shares.new_zeros(batch.sizes.numel() * width)
        dense.scatter_(0, batch.rows * width + batch.columns, batch.shares)
        return dense.view(*batch.sizes.shape, width)

    def predict(self, mixture: Tensor) -> Tensor:
        """[..., K] -> [..., columns]"""
        return mixture

    def at_lines(self, mixture: Tensor, batch: Batch) -> Tensor:
        """The prediction for each line that was bought, [L]."""
        return mixture.flatten().gather(0, batch.rows * mixture.shape[-1] + batch.columns)

    def squared_norm(self, mixture: Tensor, batch: Batch) -> Tensor:
        """The sum of the squares of each prediction, [C, T]."""
        return mixture.square().sum(-1)


class TopicHead(BasicHead):
    """The topic model: prediction = B @ softmax(v), with no dense orders × items array."""

    topics: Tensor  # [columns, K] B
    memberships: Tensor  # [columns, K] P(topic | column), which turns an order into proportions

    def __init__(self, population: np.ndarray, counts: np.ndarray) -> None:
        """`counts` are LDA's expected ones, so their rows and columns both mean something."""
        topics = torch.tensor(counts, device="cpu")
        memberships = functional.normalize(topics, p=1, dim=1)
        super().__init__(torch.tensor(population, device="cpu") @ memberships)
        self.register_buffer("memberships", memberships)
        self.register_buffer("topics", functional.normalize(topics, p=1, dim=0))

    @property
    def topic_matrix(self) -> np.ndarray:
        return self.topics.cpu().numpy()

    def observe(self, batch: Batch) -> Tensor:
        bags = batch.columns, self.memberships, batch.first_lines
        proportions = functional.embedding_bag(*bags, mode="sum", per_sample_weights=batch.shares)
        return proportions.view(*batch.sizes.shape, -1)

    def predict(self, mixture: Tensor) -> Tensor:
        return mixture @ self.topics.T

    def at_lines(self, mixture: Tensor, batch: Batch) -> Tensor:
        by_line = mixture.flatten(0, 1).index_select(0, batch.rows)  # [L, K]
        return torch.linalg.vecdot(by_line, self.topics.index_select(0, batch.columns))

    def squared_norm(self, mixture: Tensor, batch: Batch) -> Tensor:
        """|Bs|² = sᵀ(BᵀB)s"""
        return torch.linalg.vecdot(mixture @ (self.topics.T @ self.topics), mixture)
