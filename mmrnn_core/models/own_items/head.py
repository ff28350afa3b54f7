"""From a mixture of groups, and weights on the customer's own items, to shares of every item."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.models.own_items.pairs import PairBatch
from mmrnn_core.models.own_items.shares import Shares
from mmrnn_core.models.recurrent.batches import Batch


class GroupHead(nn.Module):
    """The components are groups: single columns, or in a large catalogue topics."""

    groups: Tensor  # [columns]
    population: Tensor  # [K] the mean order
    within: Tensor  # [columns] each column's share of its group
    squares: Tensor  # [K] the sum of the squares of those

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        groups, shares = catalogue.columns["group"].to_numpy(), catalogue.population
        population = np.bincount(groups, shares).clip(1e-7)
        within = shares / population[groups]
        squares = np.bincount(groups, within**2)
        self.register_buffer("groups", torch.tensor(groups, device="cpu"), persistent=False)
        for name, array in {"population": population, "within": within, "squares": squares}.items():
            self.register_buffer(name, torch.tensor(array, device="cpu").float(), persistent=False)

    def observe(self, batch: Batch) -> Tensor:
        """Each order as a mixture of groups, [C, T, K]."""
        dense = batch.shares.new_zeros(batch.sizes.numel() * len(self.population))
        cells = batch.rows * len(self.population) + self.groups.index_select(0, batch.columns)
        return dense.index_add_(0, cells, batch.shares).view(*batch.sizes.shape, -1)

    def at_lines(self, shares: Shares, batch: Batch) -> Tensor:
        """The prediction for each line that was bought, [L]."""
        return shares.sums.bought / (1 + shares.sums.own).index_select(0, batch.rows)

    def squared_norm(self, shares: Shares, batch: Batch) -> Tensor:
        """|shared + own|² = |shared|² + own · (own + 2 shared), [C, T]."""
        norms = shares.mixture.square() @ self.squares + shares.sums.squares
        return (norms / (1 + shares.sums.own).square()).view_as(batch.sizes)

    def dense(self, shares: Shares, positions: Tensor) -> Tensor:
        """The prediction for one order of each sequence, [C, columns]."""
        batch, length = shares.batch, shares.batch.orders.shape[1]
        rows = torch.arange(len(positions), device=positions.device) * length + positions
        if shares.own is None:
            return shares.mixture[rows].index_select(1, self.groups) * self.within
        sequences = batch.rows // length
        waits = rows[sequences] - batch.rows - 1
        lines = ((waits >= 0) & (waits < cast(PairBatch, batch).spans)).nonzero()[:, 0]
        sequences, own = sequences[lines], shares.at_pairs(lines, waits[lines])[1]
        totals = own.new_ones(len(rows)).index_add_(0, sequences, own)
        dense = (shares.mixture[rows] / totals[:, None]).index_select(1, self.groups)
        dense *= self.within
        dense[sequences, batch.columns[lines]] += own / totals[sequences]
        return dense
