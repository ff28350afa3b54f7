"""The items worth scoring for a next order, and the features that the ranker scores them by.

The features are the customer's habits, the item's popularity among other customers, its likeness
to the customer's other items, the model's prediction and, from `market.py`, what is selling now.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base.arrays import Arrays, chunks, offsets_of
from eventlens_base.randomness import stream
from mmrnn_core.data.catalogue import Catalogue, Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.ranker.market import Market, Selling

NEW_ITEMS = 20  # the model's best new items for each customer
BEST_SELLERS = 10  # always candidates
RECENT_ORDERS = 10  # which a reason such as "in 4 of their last 10 orders" counts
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
        habits = _find_habits(history, gaps, history.median_gaps(self.typical_gap))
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
            scores = prediction[rows[:, None], encoded.columns[shortlist]]
            scores *= (weights * in_column[shortlist]).astype(np.float32)
            places = np.full(len(sold), -1)
            places[shortlist] = np.arange(len(shortlist))
            is_listed = (days[owners] == day) & (places[own_items] >= 0)
            owned = np.searchsorted(rows, owners[is_listed]), places[own_items[is_listed]]
            new_rows, new_places = _best_new(scores, owned, new_items)
            found.append((rows[new_rows], shortlist[new_places]))

        sequences, items = np.concatenate(found, axis=1)
        columns = encoded.columns[items]
        shares = prediction[sequences, columns]
        new = np.zeros(len(items) - len(owners), np.float32)
        folds = history.customers[sequences] % _POPULARITY_FOLDS
        popularity = self.popularity[folds, items.clip(max=known)]
        # Relative to the population's, so that it does not give away an item's training count.
        lift = (shares + 1e-6) / (self.catalogue.population[columns] + 1e-6)
        features = {
            **{name: np.append(own[kept], new) for name, own in habits.of_item.items()},
            **{name: values[sequences] for name, values in habits.of_customer.items()},
            **dict(zip(POPULARITY_FEATURES, popularity.T, strict=True)),
            "log_probability": np.log(lift),
        }
        if selling:
            cells = days[sequences] * len(sold) + items
            features |= {name: values.take(cells) for name, values in selling.features.items()}
        for pace in ("slowly", "fast"):
            share = f"share_decayed_{pace}"
            taste = _Weighted(habits.sequences, habits.items, habits.of_item[share])
            candidates = _Weighted(sequences, items, features[share])
            likeness = _likeness(self.directions, history.customers, taste, candidates)
            features[f"likeness_{pace}"] = likeness
        if self._has_categories:
            categories = self.catalogue.categories(len(encoded.items))
            features |= _category_habits(history, categories, sequences, items)
        table = pd.DataFrame(features, dtype=np.float32)
        return Candidates(sequences, items, shares * in_column[items], table)

    @property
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
    folds = np.repeat(training.customers % _POPULARITY_FOLDS, np.diff(counts.indptr))
    cells = folds * (items + 1) + counts.indices

    def among_others(values: np.ndarray | None) -> np.ndarray:
        sums = np.bincount(cells, values, minlength=_POPULARITY_FOLDS * (items + 1)).reshape(
            _POPULARITY_FOLDS, -1
        )
        return sums.sum(axis=0) - sums

    orders, buyers = among_others(counts.data), among_others(None)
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


class _Habits(NamedTuple):
    """What each sequence's earlier orders say about the items in them, and about the customer."""

    sequences: np.ndarray  # [own items]
    items: np.ndarray  # [own items]
    of_item: Arrays  # each [own items]
    of_customer: Arrays  # each [sequences]


def _find_habits(history: Orders, gaps: np.ndarray, usual_gaps: np.ndarray) -> _Habits:
    """The habits of each sequence, for an order that comes `gaps` days after its last."""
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
        "share_of_recent_orders": share((ages < RECENT_ORDERS).astype(float)),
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
    return _Habits(sequences, items, of_item, of_customer)


def _category_habits(
    history: Orders, categories: np.ndarray, sequences: np.ndarray, items: np.ndarray
) -> Arrays:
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


class _Weighted(NamedTuple):
    """Items of sequences, each with its weight in that customer's taste."""

    sequences: np.ndarray
    items: np.ndarray
    weights: np.ndarray


def _likeness(
    directions: np.ndarray, customers: np.ndarray, owned: _Weighted, candidates: _Weighted
) -> np.ndarray:
    """The cosine between each candidate and the customer's taste, less its own part in that."""
    width, folds = directions.shape[1], customers % _LIKENESS_FOLDS
    owned_rows = folds[owned.sequences] * width + owned.items.clip(max=width - 1)
    candidate_rows = folds[candidates.sequences] * width + candidates.items.clip(max=width - 1)
    used, places = np.unique(np.append(owned_rows, candidate_rows), return_inverse=True)
    vectors = directions.reshape(_LIKENESS_FOLDS * width, -1)[used].astype(np.float32)
    owned_places, places = np.split(places, [len(owned_rows)])
    weights = owned.weights.astype(np.float32), (owned.sequences, owned_places)
    tastes = sparse.csr_array(weights, (len(customers), len(used))) @ vectors
    products = np.einsum("ij,ij->i", tastes[candidates.sequences], vectors[places])
    products -= candidates.weights * np.square(vectors).sum(axis=1)[places]
    return products / np.linalg.norm(tastes, axis=1).clip(1e-3)[candidates.sequences]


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
