"""Orders kept on the device, and padded batches of whole sequences gathered there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from eventlens_base import progress
from eventlens_base.arrays import offsets_of
from mmrnn_core.data.orders import Orders

_LONGEST_FILL = 60  # daily steps for one gap; a longer gap would only repeat the same input


@dataclass(frozen=True)
class Batch:
    """C sequences padded to T orders, with their L lines. Padding is an order with no lines."""

    sequences: Tensor  # [C] indices
    customers: Tensor  # [C]
    lengths: Tensor  # [C]
    orders: Tensor  # [C, T] indices
    gaps: Tensor  # [C, T] days
    sizes: Tensor  # [C, T] n
    steps: Tensor  # [C, T] whole days since the previous order, for the models that step daily
    most_steps: int  # in any one sequence
    lines: Tensor  # [L] indices
    rows: Tensor  # [L] each line's place in the flattened [C, T]
    columns: Tensor  # [L]
    shares: Tensor  # [L] the entries of y
    first_lines: Tensor  # [C * T] where each order's lines begin

    def sum_by_order(self, values: Tensor) -> Tensor:
        """Add up a value of each line, [L], to one of each order, [C, T]."""
        sums = values.new_zeros(self.sizes.numel()).index_add(0, self.rows, values)
        return sums.view_as(self.sizes)


class Members(NamedTuple):
    """A batch's sequences and how many orders of each it takes, on the host and on the device."""

    sequences: np.ndarray
    lengths: np.ndarray
    device_sequences: Tensor
    device_lengths: Tensor


class Loader:
    """Keeps orders on a device, and gathers batches of them there.

    Sizes are worked out on the host, so that gathering a batch never waits for the device.
    """

    def __init__(self, orders: Orders, device: torch.device) -> None:
        self.orders, self.device = orders, device
        steps = np.rint(orders.gaps).clip(1, _LONGEST_FILL).astype(np.int64)
        self._step_offsets = offsets_of(steps)
        self._customers = self.put(orders.customers)
        self._starts = self.put(orders.starts)
        self._columns = self.put(orders.baskets.indices)
        self._shares = self.put(orders.histograms().data)
        self._first_lines = self.put(orders.baskets.indptr).long()
        # One more order, an empty one, serves as padding.
        self._lines = self.put(np.append(np.diff(orders.baskets.indptr), 0)).long()
        self._gaps = self.put(np.append(orders.gaps, 0)).float()
        self._sizes = self.put(np.append(orders.sizes, 0)).float()
        self._steps = self.put(np.append(steps, 0))

    def put(self, array: np.ndarray) -> Tensor:
        """The array as a tensor on the device."""
        return torch.as_tensor(np.require(array, requirements=["C", "W"]), device=self.device)

    def plan(
        self, lengths: np.ndarray, size: int, rng: np.random.Generator | None = None
    ) -> list[Members]:
        """Batches of about `size` orders, from the first `lengths` orders of each sequence.

        `rng` shuffles sequences of like length among the batches.
        """
        groups = _group_by_length(lengths, size, rng)
        on_device = self.put(np.concatenate(groups)).split([len(group) for group in groups])
        device_lengths = self.put(lengths)
        return [
            Members(group, lengths[group], sequences, device_lengths[sequences])
            for group, sequences in zip(groups, on_device, strict=True)
        ]

    def batches(self, lengths: np.ndarray, size: int) -> Iterator[Batch]:
        """Gather the batches of `plan` one by one, reporting progress."""
        return map(self.gather, progress.each(self.plan(lengths, size)))

    def gather(self, members: Members) -> Batch:
        """One planned batch's orders and lines."""
        group, group_lengths, sequences, lengths = members
        first = self.orders.starts[group]
        steps = self._step_offsets[first + group_lengths] - self._step_offsets[first]
        line_count = int(self.orders.lines(group, group_lengths).sum())

        positions = torch.arange(int(group_lengths.max()), device=self.device)
        orders = self._starts[sequences, None] + positions
        orders = orders.masked_fill(positions >= lengths[:, None], len(self.orders))
        counts = self._lines[orders.flatten()]
        first_lines = counts.cumsum(0) - counts
        rows = torch.repeat_interleave(counts, output_size=line_count)
        shifts = self._first_lines[orders.flatten()] - first_lines
        lines = torch.arange(line_count, device=self.device) + shifts.index_select(0, rows)
        return Batch(
            sequences=sequences,
            customers=self._customers[sequences],
            lengths=lengths,
            orders=orders,
            gaps=self._gaps[orders],
            sizes=self._sizes[orders],
            steps=self._steps[orders],
            most_steps=int(steps.max()),
            lines=lines,
            rows=rows,
            columns=self._columns.index_select(0, lines).long(),
            shares=self._shares.index_select(0, lines),
            first_lines=first_lines,
        )


def _group_by_length(
    lengths: np.ndarray, size: int, rng: np.random.Generator | None
) -> list[np.ndarray]:
    """Sequences of like length go together, which keeps padding small."""
    jitter = rng.uniform(0.9, 1.1, len(lengths)) if rng else 1
    ranked = np.argsort(-lengths * jitter, kind="stable")[: np.count_nonzero(lengths)]
    groups = []
    while len(ranked):
        count = max(1, size // lengths[ranked[0]])
        groups.append(ranked[:count])
        ranked = ranked[count:]
    return groups
