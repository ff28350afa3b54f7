"""What a customer's earlier orders say about each item in them, as features for the ranker."""

from typing import NamedTuple

import numpy as np

from eventlens_base.arrays import Arrays
from eventlens_base.compiling import compiled
from mmrnn_core.data.orders import Orders

RECENT_ORDERS = 10  # which a reason such as "in 4 of their last 10 orders" counts
_CATEGORY_DECAYS = (0.9, 0.5)  # for each order


class Habits(NamedTuple):
    """The items that each sequence has bought, in the order in which it first did."""

    sequences: np.ndarray  # [own items]
    items: np.ndarray  # [own items]
    of_item: Arrays  # each [own items]
    of_customer: Arrays  # each [sequences]
    decayed_counts: np.ndarray  # [decays, own items]


def find_habits(history: Orders, gaps: np.ndarray, usual_gaps: np.ndarray) -> Habits:
    """The habits of each sequence, for an order that comes `gaps` days after its last."""
    baskets, lengths, lasts = history.baskets, history.lengths, history.starts[1:] - 1
    ages = lasts[history.sequences] - np.arange(len(history))  # [orders] 0 for the latest
    days_ago = (history.days[lasts][history.sequences] - history.days).astype(np.float32)
    sizes = np.diff(baskets.indptr)

    # Each feature of these two kinds sums one weight over the orders that hold the item.
    shares = {
        "share": np.ones(len(history)),
        "share_decayed_slowly": 0.9**ages,
        "share_decayed_fast": 0.6**ages,
        "share_of_recent_days": np.exp(-days_ago / 60),
        "share_of_small_orders": 1 / sizes,
        "share_of_recent_orders": (ages < RECENT_ORDERS).astype(float),
        "share_of_large_orders": sizes * 0.9**ages,
    }
    for name, weights in shares.items():
        shares[name] = weights / np.bincount(history.sequences, weights)[history.sequences]
    flags = {f"bought_{age + 1}_orders_ago": ages == age for age in (1, 2, 3)}
    flags["in_last_order"] = ages == 0
    decays = [decay**ages for decay in _CATEGORY_DECAYS]
    weights = np.stack([*shares.values(), *flags.values(), *decays], axis=1, dtype=np.float32)
    lines = baskets.indptr.astype(np.int64), baskets.indices.astype(np.int32, copy=False)
    found, totals = _own_items(history.starts, *lines, weights, baskets.shape[1])
    (sequences, items, counts, first, last), totals = found, np.ascontiguousarray(totals.T)

    counts, ages = counts.astype(np.float32), ages.astype(np.float32)
    since, since_first, days_since = ages[last], ages[first], days_ago[last]
    span = days_ago[first] - days_since + usual_gaps.astype(np.float32)[sequences]
    interval = np.log1p(span / counts)
    wait = np.log1p(days_since + gaps.astype(np.float32)[sequences])
    of_item = {
        "repeat": np.ones_like(counts),
        "count": np.log1p(counts),
        **dict(zip([*shares, *flags], totals, strict=False)),
        "share_since_first": counts / (since_first + 1),
        "orders_since_last": np.log1p(since),
        "orders_since_first": np.log1p(since_first),
        "days_since_last": np.log1p(days_since),
        "interval": interval,
        "wait": wait,
        "overdue": wait - interval,
        "size_of_its_last_order": np.log(sizes, dtype=np.float32)[last],
    }
    bought, distinct = np.bincount(history.sequences, sizes), np.bincount(sequences)
    of_customer = {
        "orders": np.log(lengths),
        "mean_size": np.log(bought / lengths),
        "last_size": np.log(sizes[lasts]),
        "loyalty": 1 - distinct / bought,
        "usual_gap": np.log1p(usual_gaps),
        "gap": np.log1p(gaps),
    }
    of_customer = {name: values.astype(np.float32) for name, values in of_customer.items()}
    return Habits(sequences, items, of_item, of_customer, totals[-len(decays) :])


def category_habits(
    habits: Habits,
    categories: np.ndarray,
    sequences: np.ndarray,
    items: np.ndarray,
    own: np.ndarray,
) -> Arrays:
    """How much each sequence buys of a candidate's category, and how much of that is this item.

    `own` is each candidate's place among the habits, or -1.
    """
    width, features = categories.max() + 1, {}
    owned = habits.sequences * width + categories[habits.items]
    cells = sequences * width + categories[items]
    for decay, counts in zip(_CATEGORY_DECAYS, habits.decayed_counts, strict=True):
        of_category = np.bincount(owned, counts, cells.max(initial=0) + 1)[cells].astype(np.float32)
        of_item = np.append(counts, np.float32(0))[own]
        features[f"category_decayed_{decay}"] = np.log1p(of_category)
        features[f"share_of_category_{decay}"] = (of_item + 0.01) / (of_category + 0.3)
    return features


@compiled()
def _own_items(
    starts: np.ndarray, first_lines: np.ndarray, items: np.ndarray, weights: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each sequence's distinct items, and the sums of `weights` over the orders that hold each.

    The first result is [5, own items]: the sequence, the item, its count, its first order and its
    last. `weights` is [orders, kinds], and the second result [own items, kinds].
    """
    found = np.zeros((5, len(items)), np.int64)
    sequences, own, counts, firsts, lasts = found
    totals = np.zeros((len(items), weights.shape[1]), np.float32)
    places, end = np.full(width, -1), 0
    for sequence in range(len(starts) - 1):
        start = end
        for order in range(starts[sequence], starts[sequence + 1]):
            for item in items[first_lines[order] : first_lines[order + 1]]:
                if places[item] < start:
                    places[item], sequences[end], own[end], firsts[end] = end, sequence, item, order
                    end += 1
                place = places[item]
                counts[place], lasts[place] = counts[place] + 1, order
                for kind in range(weights.shape[1]):
                    totals[place, kind] += weights[order, kind]
    return found[:, :end], totals[:end]
