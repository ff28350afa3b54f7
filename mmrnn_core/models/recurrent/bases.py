"""phi: the customer's base, which the prediction returns to as the gap grows."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmrnn_core.models.recurrent.batches import Batch

_BLOCK = 128  # orders summed by one matrix product; longer histories carry a sum between blocks


class HistoryBase(nn.Module):
    """phi = strength * log(smoothed, decayed mean of earlier orders / the population's mean)

    The mean mixes a slow decay, which is taste, with a little of a fast one, which is the current
    phase. It has no weights for any one customer, so it serves customers who were not in training.
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_strength = nn.Parameter(torch.tensor(0.0, device="cpu"))
        self.log_smoothing = nn.Parameter(torch.tensor(1.0, device="cpu"))
        self.slow_logit = nn.Parameter(torch.tensor(2.5, device="cpu"))
        self.fast_logit = nn.Parameter(torch.tensor(0.0, device="cpu"))
        self.log_fast_weight = nn.Parameter(torch.tensor(-1.0, device="cpu"))
        self.popularity_power = nn.Parameter(torch.tensor(1.0, device="cpu"))
        self.size_power = nn.Parameter(torch.tensor(0.5, device="cpu"))  # an order weighs n ** this

    def forward(self, observed: Tensor, population: Tensor, batch: Batch) -> Tensor:
        weights = batch.sizes.clamp(min=1) ** self.size_power / self.log_smoothing.exp()
        slow = decayed_sums(observed, weights, self.slow_logit.sigmoid())
        fast_weights = weights * self.log_fast_weight.exp()
        fast = decayed_sums(observed, fast_weights, self.fast_logit.sigmoid())
        # One purchase of a rare item says more about taste than one of a staple; this is how much.
        expected = (population * len(population)) ** self.popularity_power / len(population)
        # The mean's denominator is the same for every component, so the softmax drops it.
        return self.log_strength.exp() * ((slow + fast) / expected + 1).log()


class FittedBase(nn.Module):
    """The paper's free vector for each customer. A new customer gets the prior's mean, zero."""

    def __init__(self, customers: int, components: int) -> None:
        super().__init__()
        self.phi = nn.Parameter(torch.zeros(customers, components, device="cpu"))

    def forward(self, observed: Tensor, population: Tensor, batch: Batch) -> Tensor:
        return self.vectors(batch)[:, None].expand_as(observed)

    def vectors(self, batch: Batch) -> Tensor:
        """[C, K]"""
        known = batch.customers[:, None] >= 0
        return known * functional.embedding(batch.customers.clamp(min=0), self.phi, sparse=True)


def decayed_sums(values: Tensor, weights: Tensor, decay: Tensor) -> Tensor:
    """out[t] = Σ over s < t of decay ** (t - 1 - s) * weights[s] * values[s]

    values: [C, T, K], weights: [C, T]
    """
    steps = torch.arange(min(values.shape[1], _BLOCK), device=values.device)
    lags = steps[:, None] - 1 - steps
    kernel = (lags >= 0) * decay ** lags.clamp(min=0)
    blocks: list[Tensor] = []
    for start in range(0, values.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        size = weights[:, block].shape[1]
        sums = (kernel[:size, :size] * weights[:, None, block]) @ values[:, block]
        if blocks:
            carried = decay * blocks[-1][:, -1] + weights[:, start - 1, None] * values[:, start - 1]
            sums = sums + decay ** steps[:size, None] * carried[:, None]
        blocks.append(sums)
    return torch.cat(blocks, dim=1) if len(blocks) > 1 else blocks[0]
