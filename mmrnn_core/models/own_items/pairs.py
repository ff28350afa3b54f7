"""Batches that pair each order with every item that the customer had bought before it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eventlens_base.ragged import chunks, offsets_of
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.own_items.purchases import follow_purchases
from mmrnn_core.models.recurrent.batches import Batch, Loader

_CHUNK_LINES = 2_000_000


@dataclass(frozen=True)
class PairBatch(Batch):
    """A batch with its P pairs. `purchases.py` lists the features."""

    of_lines: Tensor  # [L, features]
    of_orders: Tensor  # [C * T + 1, features]
    pair_lines: Tensor  # [P] the item's latest purchase
    pair_rows: Tensor  # [P] the order's place in the flattened [C, T]
    waits: Tensor  # [P] orders between the two
    line_pairs: Tensor  # [L] the pair that each line fulfils, or P if its item is new


class PairLoader(Loader):
    """Only lines are stored. The pairs, which are many times more, are unrolled on the device."""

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

    def gather(
        self, group: np.ndarray, group_lengths: np.ndarray, sequences: Tensor, lengths: Tensor
    ) -> PairBatch:
        batch = super().gather(group, group_lengths, sequences, lengths)
        first = self.orders.starts[group]
        pairs = int((self._pair_offsets[first + group_lengths] - self._pair_offsets[first]).sum())

        to_go = lengths[:, None] - 1 - torch.arange(batch.orders.shape[1], device=self.device)
        spans = self._spans.index_select(0, batch.lines).long()
        spans = spans.minimum(to_go.flatten().index_select(0, batch.rows))
        ends = spans.cumsum(0)
        pair_lines = torch.repeat_interleave(spans, output_size=pairs)
        waits = torch.arange(pairs, device=self.device) - (ends - spans).index_select(0, pair_lines)
        back = self._back.index_select(0, batch.lines)
        latest = torch.arange(len(back), device=self.device) - back
        return PairBatch(
            **vars(batch),
            of_lines=self._of_lines.index_select(0, batch.lines).float(),
            of_orders=self._of_orders.index_select(
                0, functional.pad(batch.orders.flatten(), (0, 1))
            ),
            pair_lines=pair_lines,
            pair_rows=(batch.rows + 1).index_select(0, pair_lines) + waits,
            waits=waits.float(),
            line_pairs=(ends.index_select(0, latest) - 1).masked_fill(back == 0, pairs),
        )
