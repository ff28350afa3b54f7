"""Batches that pair each order with every item that the customer had bought before it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eventlens_base.ragged import chunks, offsets_of
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.own_items.purchases import follow_purchases
from mmrnn_core.models.recurrent.batches import Batch, Loader, Members

_CHUNK_LINES = 2_000_000


@dataclass(frozen=True)
class PairBatch(Batch):
    """A line pairs with the orders that follow it, up to the next that holds its item.

    `purchases.py` lists the features.
    """

    of_lines: Tensor  # [L, features]
    of_orders: Tensor  # [C * T + 1, features]
    spans: Tensor  # [L] how many orders each line pairs with
    back: Tensor  # [L] how many lines ago its item last came, or 0 if it is new
    pairs: int  # P, the sum of the spans

    def unrolled(self) -> tuple[Tensor, Tensor]:
        """Each pair's line, and the number of orders between that line and its own order, [P]."""
        lines = torch.repeat_interleave(self.spans, output_size=self.pairs)
        firsts = (self.spans.cumsum(0) - self.spans).index_select(0, lines)
        return lines, torch.arange(self.pairs, device=lines.device) - firsts


class PairLoader(Loader):
    """Only lines are stored, since the pairs are many times more."""

    def __init__(self, orders: Orders, device: torch.device) -> None:
        super().__init__(orders, device)
        parts, everyone = [], np.arange(len(orders.lengths))
        for chunk in chunks(orders.lines(everyone, orders.lengths), _CHUNK_LINES):
            part = orders.take(chunk, orders.lengths[chunk])
            y = part.histograms()
            lines = y.indptr.astype(np.int64), y.indices.astype(np.int32), y.data
            of_lines, of_orders, *rest = follow_purchases(
                part.starts, part.days, *lines, y.shape[1]
            )
            parts.append((torch.from_numpy(of_lines).half().numpy(), of_orders[:-1], *rest))
        of_lines, of_orders, spans, back, owned = map(np.concatenate, zip(*parts, strict=True))
        self._of_lines, self._spans, self._back = map(self.put, (of_lines, spans, back))
        self._of_orders = self.put(np.pad(of_orders, ((0, 1), (0, 0))))
        self._pair_offsets = offsets_of(owned)

    def gather(self, members: Members) -> PairBatch:
        batch, first = super().gather(members), self.orders.starts[members.sequences]
        pairs = int((self._pair_offsets[first + members.lengths] - self._pair_offsets[first]).sum())
        to_go = batch.lengths[:, None] - 1 - torch.arange(batch.orders.shape[1], device=self.device)
        spans = self._spans.index_select(0, batch.lines).long()
        return PairBatch(
            **vars(batch),
            of_lines=self._of_lines.index_select(0, batch.lines).float(),
            of_orders=self._of_orders.index_select(
                0, functional.pad(batch.orders.flatten(), (0, 1))
            ),
            spans=spans.minimum(to_go.flatten().index_select(0, batch.rows)),
            back=self._back.index_select(0, batch.lines),
            pairs=pairs,
        )
