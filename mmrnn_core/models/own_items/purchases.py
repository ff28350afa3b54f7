"""What is known of an item each time that a customer buys it, and which later orders it serves."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from eventlens_base.arrays import offsets_of
from eventlens_base.compiling import compiled
from mmrnn_core.models.recurrent.batches import Batch, Selection, on_device

LONGEST_WAIT = 60  # orders without an item, after which it is no longer one of the customer's own
DECAY = 0.9  # for each order, as in the decayed mean
_FAST_DECAY = 0.6
_DECAYS, _FAST_DECAYS = (it ** np.arange(300.0) for it in (DECAY, _FAST_DECAY))  # then next to 0
_ITEM_FEATURES, ORDER_FEATURES = 8, 6
PURCHASE_FEATURES = _ITEM_FEATURES + ORDER_FEATURES + 1


class Columns(NamedTuple):
    """What the catalogue says of each column."""

    groups: np.ndarray
    within: np.ndarray  # its share of its group
    buyers: np.ndarray  # the log share of customers, about zero


@dataclass(frozen=True)
class OwnBatch(Batch):
    """A batch with the S purchases that bear on its predicted orders.

    A purchase pairs with the orders that follow it, up to the next that holds its item.
    """

    # Each has a last row of ones, for a layer's bias.
    of_purchases: Tensor  # [features + 1, S] the item's, the customer's, and the item's buyers
    of_orders: Tensor  # [features + 1, R] the customer's
    items: Tensor  # [S] columns
    groups: Tensor  # [S]
    within: Tensor  # [S]
    next_places: Tensor  # [S] the place of the order after it
    first_rows: Tensor  # [S] the first of the R orders that it pairs with
    spans: Tensor  # [S] how many of them it pairs with
    pairs: int  # P, the sum of the spans
    latest: Tensor  # [L] 1 + the purchase that pairs with each line's order and item; 0 for none


def with_purchases(batch: Batch, selection: Selection, columns: Columns) -> OwnBatch:
    """Add the purchases to the batch of this selection."""
    orders, y, put = selection.orders, selection.histograms, partial(on_device, device=batch.device)
    first_lines, items = y.indptr.astype(np.int64), y.indices.astype(np.int32)
    found = _follow_purchases(orders.starts, orders.days, first_lines, items, y.data, y.shape[1])

    is_target = np.zeros(len(orders), bool)
    is_target[selection.targets] = True
    rows_before, sizes = offsets_of(is_target), np.diff(first_lines)
    first_rows = np.repeat(rows_before[1:], sizes)
    spans = rows_before[found.ends] - first_rows
    kept = np.flatnonzero(spans)
    next_orders, items = np.repeat(np.arange(len(orders)), sizes)[kept] + 1, items[kept]
    numbers = np.zeros(len(spans) + 1, np.int64)  # The last serves the lines with no earlier one.
    numbers[kept] = np.arange(len(kept)) + 1

    of_purchases = np.ones((PURCHASE_FEATURES + 1, len(kept)), np.float32)
    # Saved models were trained on logarithms of half precision.
    of_items = torch.from_numpy(found.of_lines.take(kept, axis=1)).log_().half().float()
    of_purchases[:_ITEM_FEATURES] = of_items.numpy()
    of_purchases[_ITEM_FEATURES:-2] = found.of_orders[:-1].take(next_orders, axis=1)
    of_purchases[-2] = columns.buyers[items]
    places = orders.sequences * batch.gaps.shape[1] + orders.positions
    return OwnBatch(
        **vars(batch),
        of_purchases=put(of_purchases),
        of_orders=put(found.of_orders.take(selection.targets, axis=1)),
        items=put(items),
        groups=put(columns.groups[items]),
        within=put(columns.within[items]),
        next_places=put(places[next_orders]),
        first_rows=put(first_rows[kept]),
        spans=put(spans[kept]),
        pairs=int(spans.sum()),
        latest=put(numbers[found.earlier[np.repeat(is_target, sizes)]]),
    )


class _Followed(NamedTuple):
    # [8, lines] the item's decayed share, its count under two decays, its count, its total share,
    # its share of this order, and 1 + the orders and √(1 + the days) since it last came
    of_lines: np.ndarray
    # [6 + 1, orders] from earlier orders: their number, sizes, variety and repeats; and ones
    of_orders: np.ndarray
    ends: np.ndarray  # [lines] the first order that it no longer pairs with
    earlier: np.ndarray  # [lines] the line of the same item that pairs with its order, or -1


@compiled()
def _follow_purchases(
    starts: np.ndarray,
    days: np.ndarray,
    first_lines: np.ndarray,
    items: np.ndarray,
    shares: np.ndarray,
    width: int,
) -> _Followed:
    """Walk through each sequence of orders, keeping decayed sums for each of `width` items."""
    of_lines = np.empty((_ITEM_FEATURES, len(items)), np.float32)
    of_orders = np.zeros((ORDER_FEATURES + 1, len(days)), np.float32)
    of_orders[-1] = 1
    ends, earlier = np.empty(len(items), np.int32), np.full(len(items), -1, np.int32)
    last_lines, line_orders = np.full(width, -1, np.int32), np.empty(len(items), np.int32)
    for sequence in range(len(starts) - 1):
        start, end = starts[sequence], starts[sequence + 1]
        lines = distinct = repeated = weight = smallness = 0.0
        for order in range(start, end):
            size, repeats = first_lines[order + 1] - first_lines[order], 0.0
            for line in range(first_lines[order], first_lines[order + 1]):
                last, share, now = last_lines[items[line]], shares[line], of_lines[:, line]
                now[0] = now[4] = now[5] = share
                now[1] = now[2] = now[3] = now[6] = now[7] = 1
                if last < first_lines[start]:
                    distinct += 1
                else:
                    repeats += share
                    wait, then = order - line_orders[last], of_lines[:, last]
                    power = min(wait, len(_DECAYS) - 1)
                    now[0] += then[0] * _DECAYS[power]
                    now[1] += then[1] * _DECAYS[power]
                    now[2] += then[2] * _FAST_DECAYS[power]
                    now[3], now[4] = now[3] + then[3], now[4] + then[4]
                    now[6], now[7] = 1 + wait, np.sqrt(1 + days[order] - days[order - wait])
                    if wait <= LONGEST_WAIT:
                        ends[last], earlier[line] = order + 1, last
                ends[line] = min(order + 1 + LONGEST_WAIT, end)
                last_lines[items[line]], line_orders[line] = line, order
            if size and order + 1 < end:
                lines, seen, weight = lines + size, order + 1 - start, weight * DECAY + 1
                repeated, smallness = repeated * DECAY + repeats, smallness * DECAY + 1 / size
                of_orders[:-1, order + 1] = (  # each is shifted to lie about zero
                    np.log(seen) - 1.5,
                    np.log(lines / seen) - 2,
                    np.log(size) - 2,
                    np.log(smallness / weight) + 2,
                    2 - 4 * distinct / lines,
                    4 * repeated / weight - 2,
                )
    return _Followed(of_lines, of_orders, ends, earlier)
