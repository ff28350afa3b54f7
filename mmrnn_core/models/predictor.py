"""What every model offers, from the population's mean to the MM-RNN, and what only some do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
from scipy import sparse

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


class LastShares(NamedTuple):
    """Some orders' predictions, in parts far smaller than [orders, columns] in a large catalogue.

    prediction = mixture[:, groups] * within + own
    """

    mixture: np.ndarray  # [orders, groups]
    groups: np.ndarray  # [columns]
    within: np.ndarray  # [columns] each column's share of its group
    own: sparse.csr_array  # [orders, columns]

    @classmethod
    def of(cls, dense: np.ndarray) -> "LastShares":
        """Predictions that have no such parts: each column is a group."""
        columns, nothing = dense.shape[1], sparse.csr_array(dense.shape, dtype=np.float32)
        return cls(dense, np.arange(columns), np.ones(columns, np.float32), nothing)

    def take(self, rows: np.ndarray, columns: np.ndarray) -> "LastShares":
        """These orders' predictions for these columns."""
        own = self.own[rows][:, columns]
        return LastShares(self.mixture[rows], self.groups[columns], self.within[columns], own)

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The prediction for each pair of an order and a column."""
        shared = self.mixture[rows, self.groups[columns]] * self.within[columns]
        return shared + self.own[rows, columns] if len(rows) else shared

    def dense(self) -> np.ndarray:
        """The predictions, [orders, columns]."""
        dense, own = self.mixture.take(self.groups, axis=1), self.own.tocoo()
        dense *= self.within
        dense[own.row, own.col] += own.data
        return dense


class Predictor(Protocol):
    """Predicts an order's histogram from the same customer's earlier orders and from the gap."""

    def errors(self, orders: Orders, targets: np.ndarray) -> np.ndarray:
        """The squared error of each target order, summed over columns."""

    def predict_last(self, orders: Orders) -> LastShares:
        """The prediction for each sequence's last order."""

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


def rho(gaps: _Array, kappa: _Array | float, t0: _Array | float) -> _Array:
    """The paper's rho = (t0 + gap) ** -kappa, at most 1: the memory's weight after each gap.

    The gaps are days, in an array or a tensor. Charts and the simulator use it without torch.
    """
    return (t0 + gaps).clip(min=1) ** -kappa


def offered(predictor: Predictor, protocol: type) -> Any:
    """The model, or the part of it, that follows one of the protocols above, if any does."""
    parts = predictor.modules() if hasattr(predictor, "modules") else [predictor]
    return next((part for part in parts if isinstance(part, protocol)), None)
