"""Next baskets from a trained ranker, with a reason for each item."""

import numpy as np
import pandas as pd

from eventlens_base.progress import Span
from mmrnn_core.data.history import DataError, History
from mmrnn_core.models.ranker.candidates import NEW_ITEMS, RECENT_ORDERS, Proposer
from mmrnn_core.models.ranker.training import Scorer

_BEST_SELLERS = 30  # a new item among this many is explained as one of them


def next_baskets(
    proposer: Proposer,
    scorer: Scorer,
    history: History,
    today: float | None,
    gap: float | None,
    top: int,
    span: Span,
    item: str | None = None,
) -> pd.DataFrame:
    """Each customer's `top` items, or the one `item`."""
    encoded, customers = proposer.catalogue.encode(history), history.customers
    orders, parts, selling = encoded.orders, [], None
    sales = proposer.catalogue.items["orders"]
    if proposer.market and today is not None:
        selling = proposer.market.joined(orders).before(np.full(len(customers), today // 1 + 1))
        sales = pd.Series(selling.features["sales_this_week"][0])
    best_sellers = sales.nlargest(min(_BEST_SELLERS, len(sales) // 4)).index
    if item is not None and item not in encoded.items:
        raise DataError(f"Neither the model nor these orders know an item called {item!r}.")
    only = None if item is None else encoded.items.get_loc(item)
    for chunk in span.each(proposer.chunks(orders, np.arange(len(customers)), orders.lengths)):
        earlier = orders.take(chunk, orders.lengths[chunk])
        gaps = (
            proposer.expected_gaps(earlier, today)
            if gap is None
            else np.full(len(chunk), gap, float)
        )
        market = selling.take(chunk) if selling else None
        found = proposer.propose(encoded, earlier, gaps, market, max(NEW_ITEMS, top), only)
        probabilities = scorer.probabilities(found.features)
        ranks = found.ranks(probabilities)
        kept = np.flatnonzero(ranks < top)
        kept = kept[np.lexsort([ranks[kept], found.sequences[kept]])]
        who, items, features = found.sequences[kept], found.items[kept], found.features.iloc[kept]
        basket = {
            "customer_id": customers[chunk[who]],
            "rank": ranks[kept] + 1,
            "item": encoded.items[items],
            "probability": probabilities[kept].astype(float),
            "repeat": features["repeat"].to_numpy() > 0,
            "gap_days": gaps[who],
            "reason": _reasons(
                features, earlier.lengths[who], np.isin(items, best_sellers), selling is not None
            ),
        }
        parts.append(pd.DataFrame(basket))
    return pd.concat(parts, ignore_index=True)


def _reasons(
    features: pd.DataFrame, orders: np.ndarray, sells: np.ndarray, dated: bool
) -> pd.Index:
    def reason(repeat: int, count: int, among: int, is_all: int, ago: int, sells: int) -> str:
        if not repeat:
            selling = "; a best seller now" if dated else "; a best seller"
            return "new to them" + selling * sells
        if not count:
            return f"last bought {ago} orders ago"
        if among == 1:
            return "in their only order"
        return f"in {count} of their {'' if is_all else 'last '}{among} orders"

    among = orders.clip(max=RECENT_ORDERS)
    count = features["share_of_recent_orders"].to_numpy() * among
    ago = np.exp(features["orders_since_last"].to_numpy()) * (count == 0)
    facts = np.column_stack([features["repeat"], count, among, orders == among, ago, sells])
    codes, distinct = pd.MultiIndex.from_arrays(facts.round().astype(int).T).factorize()
    return pd.Index([reason(*row) for row in distinct], dtype="str")[codes]
