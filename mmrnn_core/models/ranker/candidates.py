"""The items worth scoring for a next order: the customer's own, and the best new ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eventlens_base.ragged import chunks, offsets_of
from mmrnn_core.data.catalogue import Catalogue, Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.ranker.habits import category_habits, find_habits
from mmrnn_core.models.ranker.likeness import likeness
from mmrnn_core.models.ranker.market import Market, Selling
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
    directions: np.ndarray | None = None  # [folds, items + 1, dimensions]; not in format 1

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
        selling: Selling | None,
        new_items: int = NEW_ITEMS,
        only: int | None = None,
    ) -> Candidates:
        """Candidates for the order `gaps` days after each sequence, or `only` that item."""
        habits = find_habits(history, gaps, history.median_gaps(self.typical_gap))
        owners, own_items, of_item, of_customer = habits
        prediction = self.predictor.predict_last(encoded.pooled(history).with_next(gaps))

        known = len(self.catalogue.items)
        sold = np.full(len(encoded.items), 0.5)  # an unseen item counts as half a sale
        sold[:known] = self.catalogue.items["orders"].clip(lower=0.5)
        by_column = np.bincount(self.catalogue.items["column"], sold[:known], encoded.width)
        in_column = sold / np.where(by_column > 0, by_column, 1)[encoded.columns]

        kept: np.ndarray | slice = slice(None)
        if only is not None:
            kept = own_items == only
        elif selling:
            kept = selling.on_sale[selling.days[owners], own_items]
        owners, own_items = owners[kept], own_items[kept]

        found = [(owners, own_items)]
        days = selling.days if selling else np.zeros(len(gaps), int)
        for day in np.unique(days):
            shortlist, weights = np.array([only]), np.ones(1)
            if only is None:
                count = max(_SHORTLIST, 2 * new_items)
                shortlist, weights = _shortlist(sold[:known], selling, day, count)
            rows, theirs = np.flatnonzero(days == day), days[owners] == day
            scores = prediction[rows[:, None], encoded.columns[shortlist]]
            scores *= (weights * in_column[shortlist]).astype(np.float32)
            places = np.full(len(sold), -1)
            places[shortlist] = np.arange(len(shortlist))
            theirs &= places[own_items] >= 0
            owned = np.searchsorted(rows, owners[theirs]), places[own_items[theirs]]
            new_rows, new_places = _best_new(scores, owned, new_items)
            found.append((rows[new_rows], shortlist[new_places]))

        sequences, items = np.concatenate(found, axis=1)
        new = np.zeros(len(items) - len(owners), np.float32)
        columns = encoded.columns[items]
        shares = prediction[sequences, columns]
        popularity = self.popularity[history.customers[sequences] % FOLDS, items.clip(max=known)]
        features = {
            **{name: np.append(own[kept], new) for name, own in of_item.items()},
            **{name: values[sequences] for name, values in of_customer.items()},
            **dict(zip(POPULARITY_FEATURES, popularity.T, strict=False)),  # format 1 has three
            # Relative to the population's, so that it does not give away an item's training count.
            "log_probability": np.log(
                (shares + 1e-6) / (self.catalogue.population[columns] + 1e-6)
            ),
        }
        if selling:
            cells = days[sequences] * len(sold) + items
            features |= {name: values.take(cells) for name, values in selling.features.items()}
        if self.directions is not None:
            for pace in ("slowly", "fast"):
                name = f"share_decayed_{pace}"
                taste, own = (*habits[:2], of_item[name]), (sequences, items, features[name])
                features[f"likeness_{pace}"] = likeness(
                    self.directions, history.customers, taste, own
                )
        if self._has_categories:
            categories = self.catalogue.categories(len(encoded.items))
            features |= category_habits(history, categories, sequences, items)
        table = pd.DataFrame(features, dtype=np.float32)
        return Candidates(sequences, items, shares * in_column[items], table)

    @property
    def _has_categories(self) -> bool:
        """Whether there are several, and not one for each item."""
        items = self.catalogue.items
        return "category" in items and 0 < items["category"].max() < len(items) - 1


def _shortlist(
    sold: np.ndarray, selling: Selling | None, day: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The best sellers, now if that is known, and how much more each sells than in training."""
    if selling is None:
        return np.argsort(-sold, kind="stable")[:count], np.ones(1)
    now, items = selling.features["sales_this_week"][day], np.flatnonzero(selling.on_sale[day])
    items = items[np.argsort(-now[items], kind="stable")[:count]]
    return items, np.exp(now[items]) / np.append(sold, np.inf)[items.clip(max=len(sold))]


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
