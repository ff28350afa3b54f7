"""rho: the weight of the sequential prediction against the customer's base."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

Array = TypeVar("Array", np.ndarray, Tensor)
Gate = Callable[[Tensor], Tensor]  # from gaps to rho


def rho(gaps: ArrayLike, kappa: float, t0: float) -> np.ndarray:
    """The weight left on the sequential prediction after each gap, in days."""
    return _power_law(np.asarray(gaps, dtype=float), kappa, t0)


def _power_law(gaps: Array, kappa: Array | float, t0: float) -> Array:
    """rho = (t0 + gap) ** -kappa, and at most 1."""
    return (t0 + gaps).clip(min=1) ** -kappa


class FixedKappa(nn.Module):
    def __init__(self, kappa: float, t0: float) -> None:
        super().__init__()
        self.kappa, self.t0 = kappa, t0

    def forward(self, gaps: Tensor) -> Tensor:
        return _power_law(gaps, self.kappa, self.t0)


class LearnedKappa(nn.Module):
    def __init__(self, start: float, t0: float) -> None:
        super().__init__()
        self.log_kappa = nn.Parameter(torch.tensor(math.log(start), device="cpu"))
        self.t0 = t0

    @property
    def kappa(self) -> float:
        return self.log_kappa.exp().item()

    def forward(self, gaps: Tensor) -> Tensor:
        return _power_law(gaps, self.log_kappa.exp(), self.t0)


class ConstantRho(nn.Module):
    """One learned weight for every gap: the control that shows whether the gap matters."""

    def __init__(self) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.zeros((), device="cpu"))

    def forward(self, gaps: Tensor) -> Tensor:
        return self.logit.sigmoid().expand_as(gaps)
