"""The default MM-RNN, from the paper's gate and memory and the customer's own items."""

import numpy as np
import torch
from torch import Tensor, nn

from eventlens_base.progress import SILENT
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.own_items.head import GroupHead
from mmrnn_core.models.own_items.pairs import PairLoader
from mmrnn_core.models.own_items.shares import Shares
from mmrnn_core.models.own_items.weights import OwnWeights
from mmrnn_core.models.predictor import Trace
from mmrnn_core.models.recurrent.batches import Batch, Loader
from mmrnn_core.models.recurrent.gates import Gate
from mmrnn_core.models.recurrent.network import Network

_USUAL_LENGTH = 16  # orders of a customer who has a weight of one
_DEFAULT_RHO = 0.8  # after a week, at the default kappa
_MEMORY_PRIOR = 2  # how many times narrower than that of the paper's models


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
        """The own items explain most, so the memory needs more evidence than in the paper."""
        recurrent = (_MEMORY_PRIOR * weight for weight in super().with_priors())
        return [*recurrent, self.bias - self.head.population.log()]

    def blend(self, batch: Batch, rho: Tensor) -> Shares:
        logits = self.bias.expand(*rho.shape, -1)
        if self.memory:
            states = self.states(self.head.observe(batch), batch) * (rho * self._gain())[..., None]
            logits = nn.functional.linear(states, self.readout.weight, self.bias)
        mixture, own = logits.softmax(-1).flatten(0, 1), None
        groups = self.head.groups.index_select(0, batch.columns)
        is_steered = not self.has_topics  # the memory speaks of each item, so of the own ones too
        if self.own:
            shift = -self.head.population.log().index_select(0, groups) if is_steered else 0
            own = self.own(batch, groups, rho.flatten(), shift)
        within = self.head.within.index_select(0, batch.columns)
        return Shares(batch, mixture, groups, within, own, is_steered)

    def _gain(self) -> Tensor:
        """A quicker fade needs a larger readout, so the prior and the size of a step would favour
        a small kappa. This makes up for what is lost after a week beyond the default's loss."""
        return _DEFAULT_RHO / self.gate(self.bias.new_full((1,), 7)).clamp(0.05, _DEFAULT_RHO)

    def predict_last(self, orders: Orders) -> np.ndarray:
        last = self.bias.new_empty(len(orders.customers), len(self.head.groups))
        for shares, batch in self.mixtures(self.loader(orders), orders.lengths, SILENT):
            last[batch.sequences] = self.head.dense(shares, batch.lengths - 1)
        return last.cpu().numpy()

    @torch.no_grad()
    def trace(self, orders: Orders) -> Trace:
        (batch,) = self.loader(orders).batches(orders.lengths, self.batch_size, SILENT)
        rho, positions = self.rho(batch), torch.arange(len(orders), device=self.bias.device)
        views = (self.blend(batch, it) for it in (0 * rho, torch.ones_like(rho), rho))
        dense = (
            torch.cat([self.head.dense(view, it) for it in positions[:, None]]).cpu().numpy()
            for view in views
        )
        return Trace(orders.histograms().toarray(), *dense)
