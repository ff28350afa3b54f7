"""Order histories as flat arrays, and their split into training, validation and test orders."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base.arrays import offsets_of, ranges

_CURVE_ORDERS = 2000  # held out in all, which gives most days of a month a point on the curve
_LARGEST_SHARE = 0.2  # of one customer's orders that are held out for it
_MOST_EACH = 10  # and their number, so that no point is one regular's


@dataclass(frozen=True)
class Orders:
    """Sequences of orders, oldest first. A sequence is a customer's history, or the start of it."""

    customers: np.ndarray  # [sequences] index among the customers of the fit; -1 for a new one
    starts: np.ndarray  # [sequences + 1] where each sequence's orders begin
    days: np.ndarray  # [orders]
    baskets: sparse.csr_array  # [orders, items] counts

    def __len__(self) -> int:
        return len(self.days)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of orders in each sequence."""
        return np.diff(self.starts)

    @cached_property
    def sequences(self) -> np.ndarray:
        """The sequence that each order belongs to."""
        return np.repeat(np.arange(len(self.customers)), self.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """How many orders come before each order in its sequence."""
        return np.arange(len(self)) - self.starts[self.sequences]

    @cached_property
    def gaps(self) -> np.ndarray:
        """Days since the previous order; 0 for a first order."""
        return np.where(self.positions > 0, np.diff(self.days, prepend=0), 0)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The paper's n: the number of items in each order."""
        return self.baskets.sum(axis=1)

    def histograms(self) -> sparse.csr_array:
        """The paper's y: each order's counts, normalised to sum to one."""
        baskets = self.baskets
        shares = baskets.data / np.repeat(self.sizes, np.diff(baskets.indptr))
        return sparse.csr_array((shares, baskets.indices, baskets.indptr), shape=baskets.shape)

    def by_sequence(self) -> sparse.csr_array:
        """How many of each sequence's orders hold each item, [sequences, items]."""
        baskets = self.baskets
        bought = np.ones(baskets.nnz, np.float32), baskets.indices, baskets.indptr[self.starts]
        counts = sparse.csr_array(bought, shape=(len(self.lengths), baskets.shape[1]), copy=True)
        counts.sum_duplicates()
        return counts

    def lines(self, sequences: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The number of lines in the first `lengths` orders of the given sequences."""
        first = self.starts[sequences]
        return self.baskets.indptr[first + lengths] - self.baskets.indptr[first]

    def lengths_through(self, targets: np.ndarray) -> np.ndarray:
        """How many orders of each sequence it takes to include all the target orders."""
        lengths = np.zeros_like(self.lengths)
        np.maximum.at(lengths, self.sequences[targets], self.positions[targets] + 1)
        return lengths

    def take(self, sequences: np.ndarray, lengths: np.ndarray) -> "Orders":
        """The first `lengths` orders of the given sequences, which may repeat."""
        starts, rows = offsets_of(lengths), ranges(self.starts[sequences], lengths)
        return Orders(self.customers[sequences], starts, self.days[rows], self.baskets[rows])

    def before(self, targets: np.ndarray) -> "Orders":
        """For each target order, the sequence of that customer's earlier orders."""
        return self.take(self.sequences[targets], self.positions[targets])

    def with_next(self, gaps: np.ndarray) -> "Orders":
        """Each sequence followed, after its gap, by an empty order: the one to forecast."""
        ends, baskets = self.starts[1:], self.baskets
        days = np.insert(self.days, ends, self.days[ends - 1] + gaps)
        indptr = np.insert(baskets.indptr, ends, baskets.indptr[ends])
        shape = (len(days), baskets.shape[1])
        baskets = sparse.csr_array((baskets.data, baskets.indices, indptr), shape=shape)
        return Orders(self.customers, offsets_of(self.lengths + 1), days, baskets)

    def recoded(self, codes: np.ndarray, width: int) -> "Orders":
        """The same orders with item i counted under `codes[i]`."""
        baskets, shape = self.baskets, (len(self), width)
        if np.array_equal(codes, np.arange(len(codes))):  # The lines need no second copy.
            same = baskets.data, baskets.indices, baskets.indptr
            return replace(self, baskets=sparse.csr_array(same, shape))
        columns = codes.astype(np.int32)[baskets.indices]
        recoded = sparse.csr_array((baskets.data.copy(), columns, baskets.indptr.copy()), shape)
        recoded.sum_duplicates()
        return replace(self, baskets=recoded)

    def median_gaps(self, default: float) -> np.ndarray:
        """Each sequence's median gap, or the default where it has one order."""
        gaps = pd.Series(np.where(self.positions > 0, self.gaps, np.nan))
        return gaps.groupby(self.sequences).median().fillna(default).to_numpy()


@dataclass(frozen=True)
class Split:
    """Each history is training orders, validation orders, curve orders and test orders, in turn.

    Curve orders count only in the error by gap. They follow the validation orders, so that no
    epoch or kappa is chosen on a prediction that has read them.
    """

    train_lengths: np.ndarray  # [customers]
    validation: np.ndarray  # indices of orders
    curve: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, orders: Orders, held_out: int, *, curve_orders: bool = False) -> "Split":
        """Hold out up to `held_out` orders of each customer for the test, and as many to validate.

        Every customer keeps two orders to train on. Where too few are left, the test comes first.
        With `curve_orders`, customers with many orders give more, if the test has too few.
        """
        spare = np.maximum(orders.lengths - 2, 0)
        tests = np.minimum(held_out, (spare + 1) // 2)
        validations = np.minimum(held_out, spare - tests)
        if not validations.any():  # nobody has four orders, so some third orders must validate
            lent = np.flatnonzero(tests)[1::3]
            tests[lent], validations[lent] = 0, 1
        curves = _curve_counts(orders, tests) if curve_orders else np.zeros_like(tests)
        train_lengths = orders.lengths - tests - curves - validations
        starts = orders.starts[:-1] + train_lengths
        return cls(
            train_lengths,
            validation=ranges(starts, validations),
            curve=ranges(starts + validations, curves),
            test=ranges(starts + validations + curves, tests),
        )

    @property
    def scored(self) -> np.ndarray:
        """The validation orders, the test orders and then the curve orders."""
        return np.concatenate([self.validation, self.test, self.curve])

    def training(self, orders: Orders) -> Orders:
        """The training orders among these."""
        return orders.take(np.arange(len(self.train_lengths)), self.train_lengths)


def _curve_counts(orders: Orders, tests: np.ndarray) -> np.ndarray:
    """How many curve orders each customer gives. Those who lose the least share give first."""
    lengths = orders.lengths[orders.sequences]
    from_end = lengths - orders.positions
    shares = from_end / lengths
    is_spare = (from_end > tests[orders.sequences]) & (from_end <= _MOST_EACH)
    spare = np.flatnonzero(is_spare & (shares <= _LARGEST_SHARE))
    wanted = max(0, _CURVE_ORDERS - tests.sum())
    taken = spare[np.argsort(shares[spare], kind="stable")[:wanted]]
    return np.bincount(orders.sequences[taken], minlength=len(tests))
