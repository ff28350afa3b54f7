"""The items worth scoring for a next order: the customer's own, and the best new ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eventlens_base.ragged import chunks, offsets_of
from mmrnn_core.data.catalogue import Catalogue, Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.ranker.habits import find_habits
from mmrnn_core.models.ranker.market import MARKET_FEATURES, Market
from mmrnn_core.models.ranker.popularity import FOLDS, POPULARITY_FEATURES

NEW_ITEMS = 20  # the model's best new items for each customer
BEST_SELLERS = 10  # always candidates
_SHORTLIST = 3000  # new items come from this many best sellers
_CHUNK_LINES = 400_000


@dataclass(frozen=True)
class Candidates:
    """One row for each candidate item of each sequence."""

    sequences: np.ndarray
    items: np.ndarray
    predicted: np.ndarray  # the model's share of the order for this item
    features: pd.DataFrame

    def ranks(self, scores: np.ndarray) -> np.ndarray:
        """Each row's place among its sequence's candidates, from 0. Ties go to popular items."""
        order = np.lexsort([-self.features["popularity"].to_numpy(), -scores, self.sequences])
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        return ranks - offsets_of(np.bincount(self.sequences))[self.sequences]


@dataclass(frozen=True)
class Proposer:
    """Finds candidates and their features, from earlier orders only."""

    catalogue: Catalogue
    predictor: Predictor
    popularity: np.ndarray  # [folds, items + 1, features]
    typical_gap: float  # stands in for the median gap of a customer with one order
    market: Market | None = None  # without dates, and in format 1, there is none

    def chunks(
        self, orders: Orders, sequences: np.ndarray, lengths: np.ndarray
    ) -> list[np.ndarray]:
        """Groups of sequences small enough to be proposed for at once."""
        prediction_cost = 50 + len(self.catalogue.columns) // 50
        return chunks(orders.lines(sequences, lengths) + prediction_cost, _CHUNK_LINES)

    def expected_gaps(self, history: Orders, today: np.ndarray | float | None) -> np.ndarray:
        """The median gap to each sequence's next order, given that it has not come by `today`.

        That is exact if gaps are log-logistic with shape 2 about the customer's median.
        """
        usual = history.median_gaps(self.typical_gap)
        if today is None:
            return usual
        waited = np.maximum(today - history.days[history.starts[1:] - 1], 0)
        return np.maximum(np.sqrt(usual**2 + 2 * waited**2).round(), np.ceil(waited))

    def propose(
        self,
        encoded: Encoded,
        history: Orders,
        gaps: np.ndarray,
        selling: pd.DataFrame | None,
        new_items: int = NEW_ITEMS,
        only: int | None = None,
    ) -> Candidates:
        """Candidates for the order `gaps` days after each sequence, or `only` that item for each.

        `selling` is the market's table for the day of the forecast.
        """
        habits = find_habits(history, gaps, history.median_gaps(self.typical_gap))
        owners, own_items, of_item, of_customer = habits
        prediction = self.predictor.predict_last(encoded.pooled(history).with_next(gaps))

        known = len(self.catalogue.items)
        sold = np.full(len(encoded.items), 0.5)  # an unseen item counts as half a sale
        sold[:known] = self.catalogue.items["orders"].clip(lower=0.5)
        by_column = np.bincount(self.catalogue.items["column"], sold[:known], encoded.width)
        in_column = sold / np.where(by_column > 0, by_column, 1)[encoded.columns]

        if only is None:
            shortlist, weights = _shortlist(sold[:known], selling, max(_SHORTLIST, 2 * new_items))
            kept = slice(None) if selling is None else selling["on_sale"].to_numpy()[own_items]
        else:
            shortlist, weights, kept = np.array([only]), np.ones(1), own_items == only
        owners, own_items = owners[kept], own_items[kept]
        weights = (weights * in_column[shortlist]).astype(np.float32)
        scores = prediction.take(encoded.columns[shortlist], axis=1) * weights
        places = pd.Index(shortlist).get_indexer(own_items)
        new_owners, new_places = _best_new(
            scores, (owners[places >= 0], places[places >= 0]), new_items
        )

        sequences = np.concatenate([owners, new_owners])
        items = np.concatenate([own_items, shortlist[new_places]])
        columns = encoded.columns[items]
        shares = prediction[sequences, columns]
        popularity = self.popularity[history.customers[sequences] % FOLDS, items.clip(max=known)]
        features = {
            **{name: np.pad(own[kept], (0, len(new_places))) for name, own in of_item.items()},
            **{name: values[sequences] for name, values in of_customer.items()},
            **dict(zip(POPULARITY_FEATURES, popularity.T, strict=True)),
            # Relative to the population's, so that it does not give away an item's training count.
            "log_probability": np.log(
                (shares + 1e-6) / (self.catalogue.population[columns] + 1e-6)
            ),
            "log_share": np.log(shares * in_column[items] + 1e-4),
        }
        if selling is not None:
            features |= {name: selling[name].to_numpy()[items] for name in MARKET_FEATURES}
        table = pd.DataFrame(features, dtype=np.float32)
        return Candidates(sequences, items, shares * in_column[items], table)


def _shortlist(
    sold: np.ndarray, selling: pd.DataFrame | None, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The best sellers, now if that is known, and how much more each sells than in training."""
    if selling is None:
        return np.argsort(-sold, kind="stable")[:count], np.ones(1)
    now = np.exp(selling.loc[selling["on_sale"], "sales_this_week"]).nlargest(count)
    items = now.index.to_numpy()
    return items, now.to_numpy() / np.append(sold, np.inf)[items.clip(max=len(sold))]


def _best_new(
    scores: np.ndarray, owned: tuple[np.ndarray, np.ndarray], count: int
) -> tuple[np.ndarray, ...]:
    """Rows and columns of each row's best scores, and of the best sellers, that are not owned."""
    scores[owned] = -1
    count = min(count, scores.shape[1])
    chosen = np.zeros(scores.shape, dtype=bool)
    np.put_along_axis(chosen, np.argpartition(-scores, count - 1)[:, :count], True, axis=1)
    chosen[:, :BEST_SELLERS] = True
    chosen[owned] = False
    return np.nonzero(chosen)
