"""What every model offers, from the population's mean to the MM-RNN, and what only some do."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from torch import nn

from eventlens_base.progress import Span
from mmrnn_core.data.orders import Orders


@dataclass(frozen=True)
class Trace:
    """One customer, order by order. Each array is [orders, topics], or [orders, columns]."""

    observed: np.ndarray
    base: np.ndarray  # the prediction if rho were 0
    sequential: np.ndarray  # the prediction if rho were 1
    prediction: np.ndarray


class Predictor(Protocol):
    """Predicts an order's histogram from the same customer's earlier orders and from the gap."""

    def errors(self, orders: Orders, targets: np.ndarray, span: Span) -> np.ndarray:
        """The squared error of each target order, summed over columns."""

    def predict_last(self, orders: Orders) -> np.ndarray:
        """The prediction for each sequence's last order, [sequences, columns]."""

    def trace(self, orders: Orders) -> Trace:
        """The predictions along a single sequence."""


@runtime_checkable
class HasKappa(Protocol):
    kappa: float  # given or learned


@runtime_checkable
class HasTopics(Protocol):
    topic_matrix: np.ndarray  # B, [columns, topics]


def offered(predictor: Predictor, protocol: type) -> Any:
    """The model, or the part of it, that follows one of the protocols above, if any does."""
    parts = predictor.modules() if isinstance(predictor, nn.Module) else [predictor]
    return next((part for part in parts if isinstance(part, protocol)), None)
