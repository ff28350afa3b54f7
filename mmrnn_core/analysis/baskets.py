"""Next baskets from a trained ranker."""

import numpy as np
import pandas as pd

from eventlens_base.progress import Span
from mmrnn_core.data.history import History
from mmrnn_core.models.ranker.candidates import NEW_ITEMS, Proposer
from mmrnn_core.models.ranker.scorer import Scorer


def next_baskets(
    proposer: Proposer, scorer: Scorer, history: History, gap: float | None, top: int, span: Span
) -> pd.DataFrame:
    encoded, customers = proposer.catalogue.encode(history), history.customers
    orders, parts = encoded.orders, []
    everyone = np.arange(len(customers))
    for chunk in span.each(proposer.chunks(orders, everyone, orders.lengths)):
        earlier = orders.take(chunk, orders.lengths[chunk])
        gaps = None if gap is None else np.full(len(chunk), float(gap))
        candidates = proposer.propose(encoded, earlier, gaps, max(NEW_ITEMS, top))
        probabilities = scorer.probabilities(candidates.features)
        ranks = candidates.ranks(probabilities)
        kept = np.flatnonzero(ranks < top)
        kept = kept[np.lexsort([ranks[kept], candidates.sequences[kept]])]
        basket = {
            "customer_id": customers[chunk[candidates.sequences[kept]]],
            "rank": ranks[kept] + 1,
            "item": encoded.items[candidates.items[kept]],
            "probability": probabilities[kept].astype(float),
            "repeat": candidates.features["repeat"].to_numpy()[kept] > 0,
        }
        parts.append(pd.DataFrame(basket))
    return pd.concat(parts, ignore_index=True)
