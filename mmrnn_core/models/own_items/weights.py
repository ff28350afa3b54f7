"""own: the weight of each item that a customer has bought, beside 1 for the shop's whole range."""

import numpy as np
import torch
from torch import Tensor, nn

from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.models.own_items.corrections import Corrections
from mmrnn_core.models.own_items.pairs import PairBatch
from mmrnn_core.models.own_items.purchases import DECAY, LINE_FEATURES, ORDER_FEATURES
from mmrnn_core.models.own_items.shares import Own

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
        self.of_line = Corrections(LINE_FEATURES + ORDER_FEATURES + 1, 4, seed)
        self.of_order = Corrections(ORDER_FEATURES, 2, seed + 1)
        groups = int(catalogue.columns["group"].max()) + 1
        self.of_group = nn.Parameter(torch.zeros(4, groups, device="cpu"))
        self.log_fade = nn.Parameter(torch.zeros((), device="cpu"))
        buyers = np.log((catalogue.columns["buyers"].to_numpy() + 1) / len(catalogue.customers))
        buyers = torch.tensor(buyers / 2 + 2, device="cpu").float()
        self.register_buffer("buyers", buyers, persistent=False)

    def forward(self, batch: PairBatch, groups: Tensor, rho: Tensor, shift: Tensor | int) -> Own:
        """groups, and a shift of the log weights: [L], rho: [C * T]"""
        customer = batch.of_orders.index_select(0, batch.rows + 1)
        buyers = self.buyers.index_select(0, batch.columns)[:, None]
        inputs = torch.cat([batch.of_lines, customer, buyers], 1)
        of_group = (_GROUP_SCALE * self.of_group).gather(1, groups.expand(4, -1))
        recent, lasting, fade, bend = of_group + self.of_line(inputs)
        start = batch.of_lines[:, 0] + shift
        curves = torch.stack([start + recent, -_FADE * fade.exp(), bend, start + lasting])
        scales = self.of_order(batch.of_orders[:-1]).exp()
        return Own(curves, -_FADE * self.log_fade.exp(), scales * torch.stack([rho, 1 - rho]))
