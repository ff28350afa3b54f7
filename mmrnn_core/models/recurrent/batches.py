"""Batches of whole sequences, made on the host and kept on the device.

All that depends on the data alone is done here, once. A step of training then only computes with
the weights, on tensors whose shapes are the same in every epoch, and never waits for the device.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from eventlens_base import progress
from eventlens_base.arrays import ranges
from eventlens_base.randomness import stream
from mmrnn_core.data.orders import Orders

_LONGEST_FILL = 60  # daily steps for one gap; a longer gap would only repeat the same input


@dataclass(frozen=True)
class Selection:
    """A batch while it is on the host: some sequences, and which of their orders to predict."""

    orders: Orders
    histograms: sparse.csr_array  # of all these orders
    targets: np.ndarray  # [R] the orders to predict
    origins: np.ndarray  # [R] their indices among the orders that the selection was made from


@dataclass(frozen=True)
class Batch:
    """C sequences padded to T orders, of which R are predicted. Those have L lines.

    Padding is an order with no lines.
    """

    customers: Tensor  # [C]
    observed: Tensor  # [C, T, K] each order as a mixture of components
    gaps: Tensor  # [C, T] days
    sizes: Tensor  # [C, T] n
    steps: Tensor  # [C, T] whole days since the previous order, for the models that step daily
    most_steps: int  # in any one sequence
    places: Tensor  # [R] in the flattened [C, T]
    orders: Tensor  # [R] indices
    row_gaps: Tensor  # [R] days
    is_later: Tensor  # [R] 1, or 0 for a sequence's first order
    rows: Tensor  # [L] each line's order among the R
    columns: Tensor  # [L]
    shares: Tensor  # [L] the entries of y

    @classmethod
    def of(
        cls, selection: Selection, components: np.ndarray | sparse.csr_array, device: torch.device
    ) -> "Batch":
        """`components`, [columns, K], says how much of each column belongs to each component."""
        orders, put = selection.orders, partial(on_device, device=device)
        shape = len(orders.lengths), int(orders.lengths.max())
        places = orders.sequences * shape[1] + orders.positions

        def padded(values: np.ndarray, dtype: type = np.float32) -> Tensor:
            cells: np.ndarray = np.zeros((shape[0] * shape[1], *values.shape[1:]), dtype)
            cells[places] = values
            return put(cells.reshape(*shape, *values.shape[1:]))

        observed = selection.histograms @ components
        steps = np.rint(orders.gaps).clip(1, _LONGEST_FILL)
        bought = selection.histograms[selection.targets].tocoo()
        return cls(
            customers=put(orders.customers),
            observed=padded(observed if isinstance(observed, np.ndarray) else observed.toarray()),
            gaps=padded(orders.gaps),
            sizes=padded(orders.sizes),
            steps=padded(steps, np.int64),
            most_steps=int(np.bincount(orders.sequences, steps).max()),
            places=put(places[selection.targets]),
            orders=put(selection.origins),
            row_gaps=put(orders.gaps[selection.targets]),
            is_later=put(orders.positions[selection.targets] > 0),
            rows=put(bought.row),
            columns=put(bought.col),
            shares=put(bought.data),
        )

    @property
    def device(self) -> torch.device:
        """Where its tensors are."""
        return self.orders.device

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return sum(getattr(field, "nbytes", 0) for field in vars(self).values())

    def predicted(self, values: Tensor) -> Tensor:
        """From a vector for every order, [..., C, T, K], those of the predicted, [..., R, K]."""
        return values.flatten(-3, -2).index_select(-2, self.places)

    def sum_by_order(self, values: Tensor) -> Tensor:
        """Add up a value of each line, [..., L], to one of each order, [..., R]."""
        return add_up(values, self.rows, len(self.orders))


class Batches:
    """The batches that predict the `targets` among the orders, with about `size` orders in each.

    `make` turns a selection into a batch. Those that fit in their share of `room` bytes are
    made only once. A file that is far too large for the room thus takes none of it.
    """

    def __init__(
        self,
        make: Callable[[Selection], Batch],
        orders: Orders,
        targets: np.ndarray,
        size: int,
        room: int = 0,
    ) -> None:
        self._make, self._orders, self._room = make, orders, room
        self._lengths = orders.lengths_through(targets)
        self._is_target = np.zeros(len(orders), bool)
        self._is_target[targets] = True
        self._groups = _group_by_length(self._lengths, size)
        self._kept: dict[tuple[int, int], Batch] = {}

    def __len__(self) -> int:
        return len(self._groups)

    def each(self, shrink: int = 1) -> Iterator[Batch]:
        """The `pieces` of all the batches, reporting progress."""
        for number in progress.each(range(len(self))):
            yield from self.pieces(number, shrink)

    def pieces(self, number: int, shrink: int = 1) -> Iterator[Batch]:
        """One batch: whole, or in `shrink` pieces for a device that has run out of memory."""
        group = self._groups[number]
        for piece, sequences in enumerate(np.array_split(group, min(shrink, len(group)))):
            batch = self._kept.get((number, piece))
            if batch is None:
                batch = self._make(self._select(sequences))
                if shrink == 1 and batch.nbytes * len(self) <= self._room:
                    self._kept[number, piece] = batch
            yield batch

    def _select(self, sequences: np.ndarray) -> Selection:
        lengths = self._lengths[sequences]
        origins = ranges(self._orders.starts[sequences], lengths)
        targets = np.flatnonzero(self._is_target[origins])
        orders = self._orders.take(sequences, lengths)
        return Selection(orders, orders.histograms(), targets, origins[targets])


def on_device(array: np.ndarray, device: torch.device) -> Tensor:
    """The array as a tensor of indices, or of single precision."""
    dtype = np.int64 if array.dtype.kind in "iu" else np.float32
    return torch.as_tensor(np.require(array, dtype, ["C", "W"]), device=device)


def pick(values: Tensor, indices: Tensor) -> Tensor:
    """`values[..., indices]`, with a gradient that is quicker to find."""
    return values.gather(-1, indices.expand(*values.shape[:-1], -1))


def add_up(values: Tensor, indices: Tensor, count: int) -> Tensor:
    """The sum of the values at each of `count` indices, [..., count]."""
    sums = values.new_zeros(*values.shape[:-1], count)
    return sums.scatter_add_(-1, indices.expand_as(values), values)


def _group_by_length(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Sequences of like length go together, which keeps padding small."""
    jitter = stream(0, "batches").uniform(0.9, 1.1, len(lengths))
    ranked = np.argsort(-lengths * jitter, kind="stable")[: np.count_nonzero(lengths)]
    groups = []
    while len(ranked):
        count = max(1, size // lengths[ranked[0]])
        if len(ranked) < 1.25 * count:  # A few left over would make a noisy step.
            count = len(ranked)
        groups.append(ranked[:count])
        ranked = ranked[count:]
    return groups
