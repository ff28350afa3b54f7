"""The simple averages that every result stands beside."""

from functools import partial

import numpy as np
from scipy import sparse

from eventlens_base import progress
from eventlens_base.arrays import chunks
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import LastShares, Trace

_CHUNK_LINES = 1_000_000


class Average:
    """A `Predictor`: a weighted mean of the customer's earlier orders and the population's mean."""

    def __init__(
        self,
        config: Config,
        catalogue: Catalogue,
        topics: object,
        *,
        decay: float | None,
        shrinkage: float,
    ) -> None:
        self.decay = decay  # what each step back multiplies an order's weight by; None uses none
        self.shrinkage = shrinkage  # how many orders' weight the population's mean gets
        self.population = catalogue.population

    def errors(self, orders: Orders, targets: np.ndarray) -> np.ndarray:
        histograms, errors = orders.histograms(), []
        lines = orders.lines(orders.sequences[targets], orders.positions[targets] + 1)
        for chunk in progress.each(chunks(lines, _CHUNK_LINES)):
            own, rest = self._mean(orders, targets[chunk])
            miss = histograms[targets[chunk]] - own  # the error is |miss - rest * population|²
            shared = rest * (self.population @ self.population) - 2 * (miss @ self.population)
            errors.append(miss.power(2).sum(axis=1) + rest * shared)
        return np.concatenate(errors)

    def predict_last(self, orders: Orders) -> LastShares:
        return self._predict(orders, orders.starts[1:] - 1)

    def trace(self, orders: Orders) -> Trace:
        means = self._predict(orders, np.arange(len(orders))).dense()
        return Trace(orders.histograms().toarray(), means, means, means)

    def _predict(self, orders: Orders, targets: np.ndarray) -> LastShares:
        own, rest = self._mean(orders, targets)
        return LastShares(rest[:, None], np.zeros(len(self.population), int), self.population, own)

    def _mean(self, orders: Orders, targets: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """The customer's own part, [targets, columns], and the weight of the population's mean."""
        if self.decay is None:
            nothing = sparse.csr_array((len(targets), len(self.population)), dtype=np.float32)
            return nothing, np.ones(len(targets))
        earlier = orders.before(targets)
        weights = self.decay ** (earlier.lengths[earlier.sequences] - 1 - earlier.positions)
        rest = np.where(earlier.lengths > 0, self.shrinkage, 1.0)
        totals = np.bincount(earlier.sequences, weights, len(targets)) + rest
        weights /= totals[earlier.sequences]
        means = sparse.csr_array(
            (weights.astype(np.float32), np.arange(len(earlier)), earlier.starts),
            shape=(len(targets), len(earlier)),
        )
        return means @ earlier.histograms(), rest / totals


population = partial(Average, decay=None, shrinkage=1.0)
last_order = partial(Average, decay=0.0, shrinkage=0.0)
personal = partial(Average, decay=1.0, shrinkage=0.0)
decayed = partial(Average, decay=0.9, shrinkage=1.0)
