"""What a customer's earlier orders say about each item in them, and about the customer."""

import numpy as np
from scipy import sparse

from mmrnn_core.data.orders import Orders

RECENT_ORDERS = 10
Features = dict[str, np.ndarray]


def find_habits(
    history: Orders, gaps: np.ndarray, usual_gaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Features, Features]:
    """For the order `gaps` days after each sequence's last: the sequence, item and features of all
    that was bought before, and the features of each sequence."""
    baskets, lengths, width = history.baskets, history.lengths, history.baskets.shape[1]
    lasts = history.starts[1:] - 1
    ages = lasts[history.sequences] - np.arange(len(history))  # [orders] 0 for the latest
    days_ago = history.days[lasts][history.sequences] - history.days
    sizes = np.diff(baskets.indptr)

    line_orders = np.repeat(np.arange(len(history)), sizes)
    keys = history.sequences[line_orders] * width + baskets.indices
    by_item = np.argsort(keys, kind="stable")
    keys, line_orders = keys[by_item], line_orders[by_item]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    sequences, items = np.divmod(keys[firsts], width)
    counts = np.diff(firsts, append=len(keys))
    first, last = line_orders[firsts], line_orders[firsts + counts - 1]

    def total(weights: np.ndarray) -> np.ndarray:
        return np.add.reduceat(weights[line_orders], firsts, dtype=float)

    def share(weights: np.ndarray) -> np.ndarray:
        """The weighted share of the customer's orders that hold the item."""
        return total(weights) / np.bincount(history.sequences, weights)[sequences]

    interval = (days_ago[first] - days_ago[last] + usual_gaps[sequences]) / counts
    of_item = {
        "repeat": np.ones(len(items)),
        "count": np.log1p(counts),
        "share": counts / lengths[sequences],
        "share_decayed_slowly": share(0.9**ages),
        "share_decayed_fast": share(0.6**ages),
        "share_of_recent_days": share(np.exp(-days_ago / 60)),
        "share_of_small_orders": share(1 / sizes),
        "share_since_first": counts / (ages[first] + 1),
        "orders_since_last": np.log1p(ages[last]),
        "orders_since_first": np.log1p(ages[first]),
        "days_since_last": np.log1p(days_ago[last]),
        "interval": np.log1p(interval),
        "wait": np.log1p(days_ago[last] + gaps[sequences]),
        "share_of_recent_orders": share(1.0 * (ages < RECENT_ORDERS)),
        "in_last_order": ages[last] == 0,
        **{f"bought_{age + 1}_orders_ago": total(ages == age) for age in (1, 2, 3)},
        "overdue": np.log1p(days_ago[last] + gaps[sequences]) - np.log1p(interval),
        "size_of_its_last_order": np.log(sizes[last]),
        "share_of_large_orders": share(sizes * 0.9**ages),
    }
    lines, distinct = np.bincount(history.sequences, sizes), np.bincount(sequences)
    of_customer = {
        "orders": np.log(lengths),
        "mean_size": np.log(lines / lengths),
        "last_size": np.log(sizes[lasts]),
        "loyalty": 1 - distinct / lines,
        "usual_gap": np.log1p(usual_gaps),
        "gap": np.log1p(gaps),
    }
    return sequences, items, of_item, of_customer


def category_habits(
    history: Orders, categories: np.ndarray, sequences: np.ndarray, items: np.ndarray
) -> Features:
    """How much each sequence buys of an item's category, and how much of that is this item."""
    ages, features = history.lengths[history.sequences] - 1 - history.positions, {}
    by_category = history.recoded(categories, categories.max() + 1).baskets
    for decay in (0.9, 0.5):
        entries = (decay**ages).astype(np.float32), np.arange(len(history)), history.starts
        weights = sparse.csr_array(entries, (len(history.lengths), len(history)))
        of_item = (weights @ history.baskets).sorted_indices()[sequences, items]
        of_category = (weights @ by_category).sorted_indices()[sequences, categories[items]]
        features[f"category_decayed_{decay}"] = np.log1p(of_category)
        features[f"share_of_category_{decay}"] = (of_item + 0.01) / (of_category + 0.3)
    return features
