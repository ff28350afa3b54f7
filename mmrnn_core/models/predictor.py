"""What every model offers, from the population's mean to the MM-RNN, and what only some do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from mmrnn_core.data.orders import Orders

if TYPE_CHECKING:
    from torch import Tensor

_Array = TypeVar("_Array", np.ndarray, "Tensor")


@dataclass(frozen=True)
class Trace:
    """One customer, order by order. Each array is [orders, topics], or [orders, columns]."""

    observed: np.ndarray
    base: np.ndarray  # the prediction if rho were 0
    sequential: np.ndarray  # the prediction if rho were 1
    prediction: np.ndarray


class Predictor(Protocol):
    """Predicts an order's histogram from the same customer's earlier orders and from the gap."""

    def errors(self, orders: Orders, targets: np.ndarray) -> np.ndarray:
        """The squared error of each target order, summed over columns."""

    def predict_last(self, orders: Orders) -> np.ndarray:
        """The prediction for each sequence's last order, [sequences, columns]."""

    def trace(self, orders: Orders) -> Trace:
        """The predictions along a single sequence."""


@runtime_checkable
class HasKappa(Protocol):
    """A model whose memory fades with the gap."""

    kappa: float  # given or learned


@runtime_checkable
class HasTopics(Protocol):
    """A model that mixes topics."""

    topic_matrix: np.ndarray  # B, [columns, topics]


def rho(gaps: _Array, kappa: _Array | float, t0: float) -> _Array:
    """The paper's rho = (t0 + gap) ** -kappa, at most 1: the memory's weight after each gap.

    The gaps are days, in an array or a tensor. Charts and the simulator use it without torch.
    """
    return (t0 + gaps).clip(min=1) ** -kappa


def offered(predictor: Predictor, protocol: type) -> Any:
    """The model, or the part of it, that follows one of the protocols above, if any does."""
    parts = predictor.modules() if hasattr(predictor, "modules") else [predictor]
    return next((part for part in parts if isinstance(part, protocol)), None)
