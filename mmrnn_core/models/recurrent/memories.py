"""h: what a recurrent network remembers of earlier orders.

Each memory maps the previous orders, [C, T, K], to states, [C, T, hidden]. Layers are made on the
meta device, where they draw no random numbers; `layers.materialise` gives them their values.
"""

import torch
from torch import Tensor, nn

from mmrnn_core.models.recurrent.batches import Batch


class Lstm(nn.Module):
    """h[t] = LSTM(y[t-1], h[t-1]), one step for each order, whatever the gap."""

    def __init__(self, components: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(components, hidden, batch_first=True, device="meta")

    def forward(self, previous: Tensor, population: Tensor, batch: Batch) -> Tensor:
        return self.lstm(previous)[0]


class DailyLstm(Lstm):
    """An LSTM with one step a day, where days without an order are filled in."""

    def __init__(self, components: int, hidden: int, fill: str) -> None:
        super().__init__(components, hidden)
        self.fill = fill  # "mean", "forward" or "zero"

    def forward(self, previous: Tensor, population: Tensor, batch: Batch) -> Tensor:
        ends = batch.steps.cumsum(1)  # [C, T] each order is predicted after this many steps
        days = torch.arange(batch.most_steps, device=ends.device).repeat(len(ends), 1)
        awaited = torch.searchsorted(ends, days, right=True).clamp(max=ends.shape[1] - 1)
        inputs = previous.take_along_dim(awaited[..., None], dim=1)  # [C, days, K]
        if self.fill != "forward":
            ordered = days == (ends - batch.steps).gather(1, awaited)
            inputs = inputs.where(ordered[..., None], population * (self.fill == "mean"))
        return self.lstm(inputs)[0].take_along_dim(ends[..., None] - 1, dim=1)


class GruD(nn.Module):
    """GRU-D (Che et al.): over a gap the input decays to the mean, and the state to zero.

    gamma = exp(-max(0, w * gap + b)), learned for each component and each unit of the state.
    Orders are observed whole, so the mask of missing values is constant and the bias absorbs it.
    """

    def __init__(self, components: int, hidden: int) -> None:
        super().__init__()
        self.cell = nn.GRUCell(components, hidden, device="meta")
        self.rates = nn.Linear(1, components + hidden, device="meta")

    def forward(self, previous: Tensor, population: Tensor, batch: Batch) -> Tensor:
        gamma = (-self.rates(batch.gaps[..., None] / 30).relu()).exp()  # months keep w near 1
        input_gamma, state_gamma = gamma.split([len(population), self.cell.hidden_size], dim=-1)
        inputs = population + input_gamma * (previous - population)
        states = [previous.new_zeros(len(previous), self.cell.hidden_size)]
        for step, kept in zip(inputs.unbind(1), state_gamma.unbind(1), strict=True):
            states.append(self.cell(step, kept * states[-1]))
        return torch.stack(states[1:], dim=1)
