"""The interface that every model offers, from the population's mean to the MM-RNN."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mmrnn_core.orders import Orders
from mmrnn_core.progress import Span


@dataclass(frozen=True)
class Trace:
    """One customer, order by order. Each array is [orders, topics], or [orders, columns]."""

    observed: np.ndarray
    base: np.ndarray  # the prediction if rho were 0
    sequential: np.ndarray  # the prediction if rho were 1
    prediction: np.ndarray


class Predictor(Protocol):
    """Predicts an order's histogram from the same customer's earlier orders and from the gap."""

    @property
    def topics(self) -> np.ndarray | None:
        """B, [columns, topics], if the model has topics."""

    @property
    def kappa(self) -> float | None:
        """The given or learned kappa, if rho follows one."""

    def errors(self, orders: Orders, targets: np.ndarray, span: Span) -> np.ndarray:
        """The squared error of each target order, summed over columns."""

    def predict_last(self, orders: Orders) -> np.ndarray:
        """The prediction for each sequence's last order, [sequences, columns]."""

    def trace(self, orders: Orders) -> Trace:
        """The predictions along a single sequence."""
