"""From a mixture of groups, and weights on the customer's own items, to shares of every item."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.models.own_items.pairs import PairBatch
from mmrnn_core.models.recurrent.batches import Batch


@dataclass(frozen=True)
class Shares:
    """prediction[i] = (mixture[group of i] * within[i] + own[i]) / totals, never made dense."""

    mixture: Tensor  # [C * T, K]
    own: Tensor | None  # [P], unless the model has no base
    totals: Tensor  # [C * T]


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
        return dense.index_add_(0, self._cells(batch), batch.shares).view(*batch.sizes.shape, -1)

    def at_pairs(self, mixture: Tensor, batch: PairBatch) -> Tensor:
        """[C * T, K] -> [P]"""
        groups = self.groups.index_select(0, batch.columns).index_select(0, batch.pair_lines)
        cells = groups.add_(batch.pair_rows, alpha=len(self.population))
        return mixture.flatten().index_select(0, cells)

    def at_lines(self, shares: Shares, batch: Batch) -> Tensor:
        """The prediction for each line that was bought, [L]."""
        mass = shares.mixture.flatten().index_select(0, self._cells(batch))
        mass = mass * self.within.index_select(0, batch.columns)
        if shares.own is not None:
            pairs = cast(PairBatch, batch).line_pairs
            mass = mass + functional.pad(shares.own, (0, 1)).index_select(0, pairs)
        return mass / shares.totals.index_select(0, batch.rows)

    def squared_norm(self, shares: Shares, batch: Batch) -> Tensor:
        """|shared + own|² = |shared|² + own · (own + 2 shared), [C, T]."""
        norms, own = shares.mixture.square() @ self.squares, shares.own
        if own is not None:
            pairs = cast(PairBatch, batch)
            within = self.within.index_select(0, batch.columns).index_select(0, pairs.pair_lines)
            shared = self.at_pairs(shares.mixture, pairs) * within
            norms = norms.index_add(0, pairs.pair_rows, own * (own + 2 * shared))
        return (norms / shares.totals.square()).view_as(batch.sizes)

    def dense(self, shares: Shares, batch: Batch, rows: Tensor) -> Tensor:
        """The predictions for some places in the flattened [C, T], as [rows, columns]."""
        scales = 1 / shares.totals
        dense = (shares.mixture[rows] * scales[rows, None]).index_select(1, self.groups)
        dense *= self.within
        if shares.own is not None:
            pairs = cast(PairBatch, batch)
            places = torch.full_like(scales, -1, dtype=torch.long)
            places[rows] = torch.arange(len(rows), device=rows.device)
            kept = (places[pairs.pair_rows] >= 0).nonzero()[:, 0]
            at, columns = pairs.pair_rows[kept], batch.columns[pairs.pair_lines[kept]]
            dense[places[at], columns] += shares.own[kept] * scales[at]
        return dense

    def _cells(self, batch: Batch) -> Tensor:
        return batch.rows * len(self.population) + self.groups.index_select(0, batch.columns)
