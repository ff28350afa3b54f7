"""The simple averages that every result stands beside."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mmrnn_core.orders import Orders, chunks
from mmrnn_core.predictor import Trace
from mmrnn_core.progress import Span

# What each step back multiplies an order's weight by.
_DECAYS = {"last-order": 0.0, "personal-mean": 1.0, "decayed-mean": 0.9}
# How many orders' weight the population's mean gets, which steadies a short history.
_SHRINKAGE = {"decayed-mean": 1.0}
_CHUNK_LINES = 1_000_000


@dataclass(frozen=True)
class Average:
    """A weighted mean of the customer's earlier orders and of the population's mean."""

    name: str
    population: np.ndarray  # [columns]
    topics: None = None
    kappa: None = None

    def errors(self, orders: Orders, targets: np.ndarray, span: Span) -> np.ndarray:
        histograms, errors = orders.histograms(), []
        lines = orders.lines(orders.sequences[targets], orders.positions[targets] + 1)
        for chunk in span.each(chunks(lines, _CHUNK_LINES)):
            own, rest = self._mean(orders, targets[chunk])
            miss = histograms[targets[chunk]] - own  # the error is |miss - rest * population|²
            shared = rest * (self.population @ self.population) - 2 * (miss @ self.population)
            errors.append(miss.power(2).sum(axis=1) + rest * shared)
        return np.concatenate(errors)

    def predict_last(self, orders: Orders) -> np.ndarray:
        return self._predict(orders, orders.starts[1:] - 1)

    def trace(self, orders: Orders) -> Trace:
        means = self._predict(orders, np.arange(len(orders)))
        return Trace(orders.histograms().toarray(), means, means, means)

    def _predict(self, orders: Orders, targets: np.ndarray) -> np.ndarray:
        own, rest = self._mean(orders, targets)
        return own.toarray() + np.outer(rest, self.population)

    def _mean(self, orders: Orders, targets: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """The customer's own part, [targets, columns], and the weight of the population's mean."""
        if self.name not in _DECAYS:
            nothing = sparse.csr_array((len(targets), len(self.population)), dtype=np.float32)
            return nothing, np.ones(len(targets))
        earlier = orders.before(targets)
        weights = _DECAYS[self.name] ** (earlier.lengths[earlier.sequences] - 1 - earlier.positions)
        rest = np.where(earlier.lengths > 0, _SHRINKAGE.get(self.name, 0.0), 1.0)
        totals = np.bincount(earlier.sequences, weights, len(targets)) + rest
        weights /= totals[earlier.sequences]
        means = sparse.csr_array(
            (weights.astype(np.float32), np.arange(len(earlier)), earlier.starts),
            shape=(len(targets), len(earlier)),
        )
        return means @ earlier.histograms(), rest / totals
