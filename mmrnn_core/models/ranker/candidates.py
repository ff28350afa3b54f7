"""The items worth scoring for a next order, and the features that the ranker scores them by.

The features are the customer's habits (`habits.py`), the item's popularity among other customers,
its likeness to the customer's other items, the model's prediction and what sells now (`market.py`).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base.arrays import Arrays, chunks
from eventlens_base.compiling import compiled
from eventlens_base.randomness import stream
from mmrnn_core.data.catalogue import Catalogue, Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.ranker.habits import Habits, category_habits, find_habits
from mmrnn_core.models.ranker.market import Market, Selling

NEW_ITEMS = 20  # the model's best new items for each customer
BEST_SELLERS = 10  # always candidates
POPULARITY_FEATURES = ("popularity", "buyers", "repeat_rate", "repeat_rate_of_category")

_SHORTLIST = 3000  # new items come from this many best sellers
_CHUNK_LINES = 400_000
_POPULARITY_FOLDS = 16  # of customers; what is used for one fold comes from the others
_LIKENESS_FOLDS = 4
_LIKENESS_DIMENSIONS = 32
_MOST_CUSTOMERS = 20_000  # by whom the likeness of items is judged


@dataclass(frozen=True)
class Candidates:
    """One row for each candidate item of each sequence."""

    sequences: np.ndarray
    items: np.ndarray
    predicted: np.ndarray  # the model's share of the order for this item
    features: pd.DataFrame

    def best(self, scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Each sequence's `top` rows in order, and their ranks from 0. Ties go to popular items."""
        counts = np.bincount(self.sequences, minlength=1)
        best = np.full((len(counts), min(top, counts.max())), -1)
        popularity = self.features["popularity"].to_numpy(copy=True)
        _keep_best(best, self.sequences, scores.astype(np.float32), popularity)
        return best[best >= 0], np.nonzero(best >= 0)[1]


@dataclass(frozen=True)
class Proposer:
    """Finds candidates and their features, from earlier orders only."""

    catalogue: Catalogue
    predictor: Predictor
    popularity: np.ndarray  # [folds, items + 1, features]
    typical_gap: float  # stands in for the median gap of a customer with one order
    market: Market | None  # None where the table has no dates
    directions: np.ndarray  # [folds, items + 1, dimensions]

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
        """Candidates for the order `gaps` days after each sequence of `history`.

        They are its own items that are on sale, its `new_items` best new ones and the best
        sellers; or else `only` one item. `selling` is the market on the day of each forecast.
        """
        habits = find_habits(history, gaps, history.median_gaps(self.typical_gap))
        prediction = self.predictor.predict_last(encoded.pooled(history).with_next(gaps))

        known = len(self.catalogue.items)
        sold = np.full(len(encoded.items), 0.5)  # an unseen item counts as half a sale
        sold[:known] = self.catalogue.items["orders"].clip(lower=0.5)
        by_column = np.bincount(self.catalogue.items["column"], sold[:known], encoded.width)
        in_column = sold / np.where(by_column > 0, by_column, 1)[encoded.columns]

        kept: np.ndarray | slice = slice(None)
        if only is not None:
            kept = habits.items == only
        elif selling:
            kept = selling.on_sale[selling.days[habits.sequences], habits.items]
        owners, own_items = habits.sequences[kept], habits.items[kept]

        found = [(owners, own_items)]
        days = selling.days if selling else np.zeros(len(gaps), int)
        for day in np.unique(days):
            if only is None:
                count = max(_SHORTLIST, 2 * new_items)
                shortlist, weights = _shortlist(sold[:known], selling, day, count)
            else:
                shortlist, weights = np.array([only]), np.ones(1)
            rows = np.flatnonzero(days == day)
            scores = prediction.take(rows, encoded.columns[shortlist]).dense()
            scores *= (weights * in_column[shortlist]).astype(np.float32)
            places = np.full(len(sold), -1)
            places[shortlist] = np.arange(len(shortlist))
            is_listed = (days[owners] == day) & (places[own_items] >= 0)
            owned = np.searchsorted(rows, owners[is_listed]), places[own_items[is_listed]]
            new_rows, new_places = _best_new(scores, owned, new_items)
            found.append((rows[new_rows], shortlist[new_places]))

        sequences, items = np.concatenate(found, axis=1)
        columns = encoded.columns[items]
        shares = prediction.at(sequences, columns)
        folds = history.customers % _POPULARITY_FOLDS
        cells = folds[sequences] * (known + 1) + items.clip(max=known)
        popularity = self.popularity.reshape(-1, len(POPULARITY_FEATURES)).take(cells, axis=0)
        # Relative to the population's, so that it does not give away an item's training count.
        lift = (shares + 1e-6) / (self.catalogue.population[columns] + 1e-6)
        features = {
            **{name: own[kept] for name, own in habits.of_item.items()},
            **{name: values[sequences] for name, values in habits.of_customer.items()},
            **dict(zip(POPULARITY_FEATURES, popularity.T, strict=True)),
            "log_probability": np.log(lift),
        }
        if selling:
            cells = days[sequences] * len(sold) + items
            features |= {name: values.take(cells) for name, values in selling.features.items()}
        own = np.append(np.arange(len(habits.items))[kept], np.full(len(items) - len(owners), -1))
        features |= self._likeness(habits, history.customers, sequences, items, own)
        if self._has_categories:
            categories = self.catalogue.categories(len(encoded.items))
            features |= category_habits(habits, categories, sequences, items, own)

        matrix = np.zeros((len(features), len(items)), np.float32)
        for row, values in zip(matrix, features.values(), strict=True):
            row[: len(values)] = values  # The habits stop where the new items begin.
        table = pd.DataFrame(matrix.T, columns=list(features), copy=False)
        return Candidates(sequences, items, shares * in_column[items], table)

    def _likeness(
        self,
        habits: Habits,
        customers: np.ndarray,
        sequences: np.ndarray,
        items: np.ndarray,
        own: np.ndarray,
    ) -> Arrays:
        """The cosine between each candidate and the customer's taste, less its own part in that.

        `own` is each candidate's place among the habits, or -1.
        """
        width = self.directions.shape[1]
        firsts = customers % _LIKENESS_FOLDS * width
        rows = firsts[sequences] + items.clip(max=width - 1)
        own_rows = firsts[habits.sequences] + habits.items.clip(max=width - 1)
        starts = np.searchsorted(habits.sequences, np.arange(len(customers) + 1))
        vectors, squares = self._vectors
        features = {}
        for pace in ("slowly", "fast"):
            weights = habits.of_item[f"share_decayed_{pace}"]
            owned = sparse.csr_array((weights, own_rows, starts), (len(customers), len(vectors)))
            tastes = owned @ vectors
            products = _products(tastes, sequences, vectors, rows)
            products -= np.append(weights, np.float32(0))[own] * squares[rows]
            norms = np.linalg.norm(tastes, axis=1).clip(1e-3)
            features[f"likeness_{pace}"] = products / norms[sequences]
        return features

    @cached_property
    def _vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """The directions of all folds, one after another, and their squared lengths."""
        vectors = self.directions.reshape(-1, self.directions.shape[2]).astype(np.float32)
        return vectors, np.square(vectors).sum(axis=1)

    @cached_property
    def _has_categories(self) -> bool:
        """Whether there are several, and not one for each item."""
        items = self.catalogue.items
        return 0 < items["category"].max() < len(items) - 1


def popularity_by_fold(training: Orders, catalogue: Catalogue) -> np.ndarray:
    """Features of each item, [folds, items + 1, 4]; the last row is for items never seen.

    Customers are dealt into folds, and a fold's figures come from all the other folds. Otherwise
    they would count the very orders that the ranker learns to predict.
    """
    counts, items = training.by_sequence(), len(catalogue.items)
    sums = np.empty((2, _POPULARITY_FOLDS, items + 1))
    for fold in range(_POPULARITY_FOLDS):
        own = counts[training.customers % _POPULARITY_FOLDS == fold]
        sums[:, fold] = [np.bincount(own.indices, it, items + 1) for it in (own.data, None)]
    orders, buyers = sums.sum(axis=1, keepdims=True) - sums
    repeat_rate = (orders - buyers + 1) / (orders + 3)
    categories = catalogue.categories(items + 1)

    def by_category(values: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(categories, fold) for fold in values])

    category_rate = by_category(orders - buyers + 1e-3) / by_category(orders + 3e-3)
    features = np.log1p(orders), np.log1p(buyers), repeat_rate, category_rate[:, categories]
    return np.stack(features, axis=-1, dtype=np.float32)


def directions_by_fold(orders: Orders, seed: int) -> np.ndarray:
    """Each item's direction in a truncated SVD of who buys what, [folds, items + 1, dimensions].

    As with popularity, a customer's fold is left out of the directions that are used for them.
    Items that nobody else bought, and the last row, which is for unknown items, are zero.
    """
    from sklearn.preprocessing import normalize  # slow to import, so only here
    from sklearn.utils.extmath import randomized_svd

    rng, items = stream(seed, "likeness"), orders.baskets.shape[1]
    chosen = np.sort(rng.permutation(len(orders.lengths))[:_MOST_CUSTOMERS])
    bought = orders.take(chosen, orders.lengths[chosen]).by_sequence().sign()
    dimensions = int(np.clip(min(bought.shape) // 4, 1, _LIKENESS_DIMENSIONS))
    directions = np.zeros((_LIKENESS_FOLDS, items + 1, dimensions), np.float16)
    for fold in range(_LIKENESS_FOLDS):
        others = bought[orders.customers[chosen] % _LIKENESS_FOLDS != fold]
        buyers = others.sum(axis=0)
        sold = np.flatnonzero(buyers)
        scaled = normalize(others[:, sold] @ sparse.diags_array((buyers[sold] + 3) ** -0.25))
        state = int(rng.integers(2**32))
        _, strengths, axes = randomized_svd(scaled, dimensions, n_iter=2, random_state=state)
        directions[fold, sold, : len(axes)] = normalize(axes.T * strengths**0.5)
    return directions


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` largest values are, the largest first, and the earlier among equals."""
    least = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    places = np.flatnonzero(values >= least)
    return places[np.argsort(-values[places], kind="stable")[:count]]


def _shortlist(
    sold: np.ndarray, selling: Selling | None, day: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The best sellers, now if that is known, and how much more each sells than in training."""
    if selling is None:
        return largest(sold, count), np.ones(1)
    now, items = selling.features["sales_this_week"][day], np.flatnonzero(selling.on_sale[day])
    items = items[largest(now[items], count)]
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


@compiled(fastmath={"contract", "reassoc"})
def _products(
    first: np.ndarray, first_rows: np.ndarray, second: np.ndarray, second_rows: np.ndarray
) -> np.ndarray:
    """The dot product of each pair of rows, without gathering them."""
    products = np.empty(len(first_rows), np.float32)
    for pair in range(len(products)):
        one, other, total = first[first_rows[pair]], second[second_rows[pair]], np.float32(0)
        for dimension in range(len(one)):
            total += one[dimension] * other[dimension]
        products[pair] = total
    return products


@compiled()
def _keep_best(
    best: np.ndarray, sequences: np.ndarray, scores: np.ndarray, ties: np.ndarray
) -> None:
    """Fill `best`, [sequences, top], which starts at -1, with rows by falling score and `ties`."""
    top, held = best.shape[1], np.zeros(len(best), np.int64)
    for row, sequence in enumerate(sequences):
        place = held[sequence]
        while place:
            above = best[sequence, place - 1]
            if (scores[above], ties[above]) >= (scores[row], ties[row]):
                break
            if place < top:
                best[sequence, place] = above
            place -= 1
        if place < top:
            best[sequence, place] = row
            held[sequence] = min(held[sequence] + 1, top)
