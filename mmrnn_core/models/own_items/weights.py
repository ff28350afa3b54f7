"""own: the weight of each item that a customer has bought, beside 1 for the shop's whole range."""

import numpy as np
import torch
from torch import Tensor, nn

from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.models.layers import materialise
from mmrnn_core.models.own_items.pairs import PairBatch
from mmrnn_core.models.own_items.purchases import DECAY, LINE_FEATURES, ORDER_FEATURES

_HIDDEN = 16
_FADE = -np.log(DECAY)
_GROUP_SCALE = 0.3  # slows the learning of each group's own corrections, which have few examples


class OwnWeights(nn.Module):
    """own = rho * recent + (1 - rho) * lasting

    Each purchase sets both levels for its item, and how `recent` fades over the orders that follow.
    `lasting` fades at one rate for all. Both start as the decayed mean's sums.
    """

    buyers: Tensor  # [columns] the log share of customers, about zero

    def __init__(self, catalogue: Catalogue, seed: int) -> None:
        super().__init__()
        self.of_line = _corrections(LINE_FEATURES + ORDER_FEATURES + 1, 4, seed)
        self.of_order = _corrections(ORDER_FEATURES, 2, seed + 1)
        groups = int(catalogue.columns["group"].max()) + 1
        self.of_group = nn.Parameter(torch.zeros(4, groups, device="cpu"))
        self.log_fade = nn.Parameter(torch.zeros((), device="cpu"))
        buyers = np.log((catalogue.columns["buyers"].to_numpy() + 1) / len(catalogue.customers))
        buyers = torch.tensor(buyers / 2 + 2, device="cpu").float()
        self.register_buffer("buyers", buyers, persistent=False)

    def forward(self, batch: PairBatch, groups: Tensor, rho: Tensor) -> Tensor:
        """groups: [columns], rho: [C * T] -> [P]"""
        customer = batch.of_orders.index_select(0, batch.rows + 1)
        buyers = self.buyers.index_select(0, batch.columns)[:, None]
        learned = self.of_line(torch.cat([batch.of_lines, customer, buyers], 1)).T  # [4, L]
        of_group = self.of_group.gather(1, groups.index_select(0, batch.columns).expand(4, -1))
        recent, lasting, fade, bend = (_GROUP_SCALE * of_group + learned).contiguous()
        start = batch.of_lines[:, 0]
        by_line = start + recent, start + lasting, -_FADE * fade.exp(), bend
        recent, lasting, fade, bend = (it.index_select(0, batch.pair_lines) for it in by_line)
        recent = recent + fade * batch.waits + bend * batch.waits.log1p()
        lasting = lasting + -_FADE * self.log_fade.exp() * batch.waits

        scales = self.of_order(batch.of_orders[:-1]).exp().T * torch.stack([rho, 1 - rho])
        of_recent, of_lasting = (it.index_select(0, batch.pair_rows) for it in scales.contiguous())
        return of_recent * recent.exp() + of_lasting * lasting.exp()


def _corrections(inputs: int, outputs: int, seed: int) -> nn.Module:
    """Two layers, which start by correcting nothing."""
    first, last = (
        nn.Linear(inputs, _HIDDEN, device="meta"),
        nn.Linear(_HIDDEN, outputs, device="meta"),
    )
    materialise(first, inputs**-0.5, seed)
    materialise(last, 0, seed)
    return nn.Sequential(first, nn.ReLU(), last)
