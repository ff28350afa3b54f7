"""Next baskets from a trained ranker."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmrnn_core.catalogue import Encoded
from mmrnn_core.progress import Span
from mmrnn_core.ranker.candidates import NEW_ITEMS, Proposer
from mmrnn_core.ranker.scorer import Scorer


@dataclass(frozen=True)
class Ranker:
    proposer: Proposer
    scorer: Scorer

    def next_baskets(
        self, encoded: Encoded, customers: pd.Index, gap: float | None, top: int, span: Span
    ) -> pd.DataFrame:
        orders, parts = encoded.orders, []
        everyone = np.arange(len(customers))
        for chunk in span.each(self.proposer.chunks(orders, everyone, orders.lengths)):
            history = orders.take(chunk, orders.lengths[chunk])
            gaps = None if gap is None else np.full(len(chunk), float(gap))
            candidates = self.proposer.propose(encoded, history, gaps, max(NEW_ITEMS, top))
            probabilities = self.scorer.probabilities(candidates.features)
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
