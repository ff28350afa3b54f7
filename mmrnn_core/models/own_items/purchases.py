"""What is known of an item each time that a customer buys it, and of a customer at each order."""

import numpy as np

from eventlens_base.compiling import compiled

LONGEST_WAIT = 60  # orders without an item, after which it is no longer one of the customer's own
DECAY, FAST_DECAY = 0.9, 0.6  # for each order; the first is the decayed mean's
LINE_FEATURES, ORDER_FEATURES = 8, 6


@compiled()
def follow_purchases(
    starts: np.ndarray,
    days: np.ndarray,
    first_lines: np.ndarray,
    items: np.ndarray,
    shares: np.ndarray,
    width: int,
) -> tuple[np.ndarray, ...]:
    """Walk through each sequence of orders, keeping decayed sums for each item. Returns:

    of_lines   [lines, 8] logs of the item's decayed share, its count under two decays, its count,
               its total share, its share of this order, and the orders and days since it last came
    of_orders  [orders + 1, 6] from earlier orders: their number, sizes, variety and repeats
    spans      [lines] for how many more orders this stays the item's latest purchase
    back       [lines] how many lines ago the item's latest purchase was, or 0 if it is new
    owned      [orders] how many items the customer owns before each order
    """
    of_lines = np.zeros((len(items), LINE_FEATURES), np.float32)
    of_orders = np.zeros((len(days) + 1, ORDER_FEATURES), np.float32)
    spans, back = np.full(len(items), LONGEST_WAIT, np.uint8), np.zeros(len(items), np.int32)
    changes = np.zeros(len(days) + 1, np.int64)
    last_line, last_order, sums = np.full(width, -1), np.full(width, -1), np.zeros((width, 5))
    for sequence in range(len(starts) - 1):
        start, end = starts[sequence], starts[sequence + 1]
        lines = distinct = repeated = weight = smallness = 0.0
        for order in range(start, end):
            size, repeats = first_lines[order + 1] - first_lines[order], 0.0
            for line in range(first_lines[order], first_lines[order + 1]):
                item, share = items[line], shares[line]
                wait, state, row = order - last_order[item], sums[item], of_lines[line]
                if last_order[item] < start:
                    state[:], wait, distinct = 0.0, 0, distinct + 1
                else:
                    repeats += share
                    row[6], row[7] = np.log1p(wait), np.log1p(days[order] - days[order - wait]) / 2
                if 0 < wait <= LONGEST_WAIT:
                    spans[last_line[item]], back[line] = wait, line - last_line[item]
                    changes[order + 1] -= 1
                    changes[min(order - wait + LONGEST_WAIT + 1, end)] += 1
                state[0], state[1] = state[0] * DECAY**wait + share, state[1] * DECAY**wait + 1
                state[2] = state[2] * FAST_DECAY**wait + 1
                state[3], state[4] = state[3] + 1, state[4] + share
                for feature in range(5):
                    row[feature] = np.log(np.float32(state[feature]))
                row[5], last_line[item], last_order[item] = np.log(share), line, order
            changes[order + 1] += size
            changes[min(order + LONGEST_WAIT + 1, end)] -= size
            if size and order + 1 < end:
                lines, seen, weight = lines + size, order + 1 - start, weight * DECAY + 1
                repeated, smallness = repeated * DECAY + repeats, smallness * DECAY + 1 / size
                of_orders[order + 1] = (  # each is shifted to lie about zero
                    np.log(seen) - 1.5,
                    np.log(lines / seen) - 2,
                    np.log(size) - 2,
                    np.log(smallness / weight) + 2,
                    2 - 4 * distinct / lines,
                    4 * repeated / weight - 2,
                )
    return of_lines, of_orders, spans, back, changes.cumsum()[:-1]
