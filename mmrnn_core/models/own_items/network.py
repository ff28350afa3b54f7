"""The default MM-RNN, from the paper's gate and memory and the customer's own items."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from eventlens_base.progress import SILENT
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.own_items.head import GroupHead, Shares
from mmrnn_core.models.own_items.pairs import PairBatch, PairLoader
from mmrnn_core.models.own_items.weights import OwnWeights
from mmrnn_core.models.predictor import Trace
from mmrnn_core.models.recurrent.batches import Batch, Loader
from mmrnn_core.models.recurrent.gates import Gate
from mmrnn_core.models.recurrent.network import Network

_USUAL_LENGTH = 16  # orders of a customer who has a weight of one


class OwnNetwork(Network):
    """prediction ∝ softmax(b + rho * readout(h)), spread within each group, + own"""

    head: GroupHead

    def __init__(
        self, config: Config, catalogue: Catalogue, gate: Gate, memory: nn.Module | None
    ) -> None:
        super().__init__(config, GroupHead(catalogue), gate, None, memory)
        self.own = OwnWeights(catalogue, config.seed) if config.has_base else None
        self.has_topics = "topic" in catalogue.columns
        self.largest_batch = min(self.largest_batch, 16_384)  # pairs are up to 1,000 an order

    def loader(self, orders: Orders) -> Loader:
        return (PairLoader if self.own else Loader)(orders, self.bias.device)

    def order_weights(self, sizes: Tensor, lengths: Tensor) -> Tensor:
        """The error counts each customer once, so large orders and regulars must not dominate."""
        return (sizes * _USUAL_LENGTH / lengths).sqrt()

    def with_priors(self) -> list[Tensor]:
        return [*super().with_priors(), self.bias - self.head.population.log()]

    def blend(self, batch: Batch, rho: Tensor) -> Shares:
        logits = self.bias.expand(*rho.shape, -1)
        if self.memory:
            states = self.states(self.head.observe(batch), batch) * rho[..., None]
            logits = nn.functional.linear(states, self.readout.weight, self.bias)
        mixture, rho = logits.softmax(-1).flatten(0, 1), rho.flatten()
        if not self.own:
            return Shares(mixture, None, torch.ones_like(rho))
        pairs = cast(PairBatch, batch)
        own = self.own(pairs, self.head.groups, rho)
        if not self.has_topics:  # the memory speaks of each item, so it moves the own ones too
            usual = self.head.population[self.head.groups].index_select(0, batch.columns)
            own = own * self.head.at_pairs(mixture, pairs) / usual.index_select(0, pairs.pair_lines)
        return Shares(mixture, own, torch.ones_like(rho).index_add(0, pairs.pair_rows, own))

    def predict_last(self, orders: Orders) -> np.ndarray:
        last = self.bias.new_empty(len(orders.customers), len(self.head.groups))
        for shares, batch in self.mixtures(self.loader(orders), orders.lengths, SILENT):
            customers, length = batch.orders.shape
            rows = torch.arange(customers, device=last.device) * length + batch.lengths - 1
            last[batch.sequences] = self.head.dense(shares, batch, rows)
        return last.cpu().numpy()

    @torch.no_grad()
    def trace(self, orders: Orders) -> Trace:
        (batch,) = self.loader(orders).batches(orders.lengths, self.batch_size, SILENT)
        rho, rows = self.rho(batch), torch.arange(len(orders), device=self.bias.device)
        views = (self.blend(batch, it) for it in (0 * rho, torch.ones_like(rho), rho))
        dense = (self.head.dense(view, batch, rows).cpu().numpy() for view in views)
        return Trace(orders.histograms().toarray(), *dense)
