"""Which orders train, which validate and which test."""

from dataclasses import dataclass

import numpy as np

from mmrnn_core.data.orders import Orders


@dataclass(frozen=True)
class Split:
    """Each history is training orders, then validation orders, then test orders."""

    train_lengths: np.ndarray  # [customers]
    validation: np.ndarray  # indices of orders
    test: np.ndarray

    @classmethod
    def of(cls, orders: Orders, held_out: int) -> "Split":
        """Keep two orders to train on, and share the rest out, the test first."""
        spare = np.maximum(orders.lengths - 2, 0)
        tests = np.minimum(held_out, (spare + 1) // 2)
        validations = np.minimum(held_out, spare - tests)
        if not validations.any():  # nobody has four orders, so some third orders must validate
            lent = np.flatnonzero(tests)[1::3]
            tests[lent], validations[lent] = 0, 1
        train_lengths = orders.lengths - tests - validations
        past_training = orders.positions - train_lengths[orders.sequences]
        is_test = past_training >= validations[orders.sequences]
        is_validation = (past_training >= 0) & ~is_test
        return cls(train_lengths, np.flatnonzero(is_validation), np.flatnonzero(is_test))

    def training(self, orders: Orders) -> Orders:
        return orders.take(np.arange(len(self.train_lengths)), self.train_lengths)
