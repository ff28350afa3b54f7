"""A model in one file: every column is as likely as any other."""

import numpy as np

from mmrnn_core.models.predictor import LastShares, Trace


class Uniform:
    def __init__(self, config, catalogue, topics):
        self.width = len(catalogue.columns)

    def errors(self, orders, targets):
        return np.square(orders.histograms()[targets].toarray() - 1 / self.width).sum(axis=1)

    def predict_last(self, orders):
        return LastShares.of(np.full((len(orders.customers), self.width), 1 / self.width))

    def trace(self, orders):
        even = np.full((len(orders), self.width), 1 / self.width)
        return Trace(orders.histograms().toarray(), even, even, even)
