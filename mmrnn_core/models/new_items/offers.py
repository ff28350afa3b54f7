"""Choosing new items for each customer.

An item's score is a weighted sum of how well it sells, by several measures, and of how strongly the
customer's own items link to it (`links.py`). `training.py` finds the weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, log_softmax

from eventlens_base import progress
from eventlens_base.arrays import Arrays
from eventlens_base.compiling import compiled
from eventlens_base.randomness import stream
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.new_items.links import KINDS, SAME_ORDER, Links
from mmrnn_core.models.ranker.candidates import largest

_SHELF = 1000  # best sellers, from which the offers come
_TASTE_DECAY = 0.8  # for each order
_CHANCE_LINK = 0.2  # of a customer's mean link, added to each so that none is zero
_TELLING = np.log(1.5)  # what links must add to a score to be given as its reason
_CHUNK = 1000  # customers
_MOST_LINES = 1_500_000  # a larger shop learns from a sample of its customers


@dataclass(frozen=True)
class Shelf:
    """The items that can be offered on one day."""

    items: np.ndarray  # [shelf]
    sales: np.ndarray  # [measures, shelf] log shares
    links: Links

    @classmethod
    def of(cls, sales: np.ndarray, links: Links) -> "Shelf":
        """From every item's `sales` by each measure. Items without any are not on sale."""
        shares = sales / sales.sum(axis=1, keepdims=True).clip(1e-9)
        sold = int(np.count_nonzero(overall := shares.mean(axis=0)))
        items = largest(overall, min(_SHELF, sold))
        return cls(items, np.log(shares[:, items] + 0.3 / max(sold, 1), dtype=np.float32), links)

    def features(self, history: Orders) -> "Features":
        """What is known of each sequence's interest in each item."""
        ages = history.lengths[history.sequences] - 1 - history.positions
        entries = (_TASTE_DECAY**ages).astype(np.float32), np.arange(len(history)), history.starts
        by_customer = sparse.csr_array(entries, (len(history.lengths), len(history)))
        tastes = (by_customer @ history.baskets[:, self.links.items]).sqrt()
        pulls = np.stack([tastes @ strengths for strengths in self.strengths]).clip(min=0)
        usual = pulls.sum(axis=2, keepdims=True) / max(len(self.items), 1) + 1e-9
        lifts = np.log(pulls / usual + _CHANCE_LINK)
        # Nothing is known for or against an item without links, such as one launched since.
        lifts[:, :, ~np.isin(self.items, self.links.items)] = 0
        lifts[:, np.diff(tastes.indptr) == 0] = 0
        bought = history.by_sequence()
        variety = np.diff(bought.indptr) / history.lengths
        habits = np.log([variety, history.lengths]).T
        return Features(self, lifts, bought[:, self.items].toarray() > 0, habits, tastes)

    @cached_property
    def strengths(self) -> np.ndarray:
        """From each linked item to each item of the shelf, [kinds, linked, shelf]."""
        return self.links.towards(self.items)


class Features(NamedTuple):
    """Some customers before a shelf."""

    shelf: Shelf
    lifts: np.ndarray  # [kinds, customers, shelf] the log of how strongly their items link to it
    owned: np.ndarray  # [customers, shelf]
    habits: np.ndarray  # [customers, 2] logs of their distinct items for each order, and orders
    tastes: sparse.csr_array  # [customers, linked]

    def best(self, weights: np.ndarray, top: int) -> "Best":
        """Each customer's `top` items under these weights, of the measures and then the links."""
        of_sales, of_links = np.split(weights.astype(np.float32), [-KINDS])
        scores = np.tensordot(of_links, self.lifts, 1) + of_sales @ self.shelf.sales
        scores[self.owned] = -1e9
        top = min(top, scores.shape[1])
        places = np.argpartition(-scores, top - 1)[:, :top]
        places = np.take_along_axis(places, np.argsort(-np.take_along_axis(scores, places, 1)), 1)
        rows, ranks = np.nonzero(~np.take_along_axis(self.owned, places, 1))
        places = places[rows, ranks]
        shares = log_softmax(scores, axis=1)[rows, places] if len(rows) else np.zeros(0)
        terms = np.column_stack([shares, self.habits[rows], np.ones(len(rows))])
        return Best(rows, ranks, places, terms)


class Best(NamedTuple):
    """Offers, by customer and then by rank."""

    rows: np.ndarray
    ranks: np.ndarray  # from 0
    places: np.ndarray  # on the shelf
    terms: np.ndarray  # [offers, 4] of the calibration


class Offers(NamedTuple):
    """New items for some sequences, by sequence and then by rank."""

    sequences: np.ndarray
    ranks: np.ndarray  # from 0
    items: np.ndarray
    chances: np.ndarray
    partners: np.ndarray  # the customer's own item that speaks most for it, or -1


@dataclass(frozen=True)
class Weights:
    """What a replay teaches."""

    scores: np.ndarray  # [measures + kinds]
    calibration: np.ndarray  # [4]
    measure: np.ndarray  # [] the one by which plain best sellers had the most hits

    def chances(self, best: Best) -> np.ndarray:
        """The chance that each offer is in its customer's next order."""
        return expit(best.terms @ self.calibration)

    @property
    def of_best_sellers(self) -> "Weights":
        """The baseline: the same items for everyone, less those that they have bought."""
        return replace(self, scores=np.eye(len(self.scores))[self.measure])


@dataclass(frozen=True)
class NewItems:
    """The fitted model."""

    links: Links
    weights: Weights
    sales: np.ndarray  # [2, items] orders and buyers, which serve where the table has no dates
    lines: np.ndarray  # [] how many the history had

    def refreshed(self, orders: Orders, names: pd.Index) -> "NewItems":
        """With the links of a history that has later orders, unless it is only a part of one."""
        if orders.baskets.nnz < self.lines:
            return self
        links = Links.of(sampled(orders), orders.days.max(), names)
        return replace(self, links=links)

    def offers(self, orders: Orders, sales: np.ndarray | None, top: int) -> Iterator[Offers]:
        """The `top` for every sequence, in chunks. `sales` are the market's, if there is one."""
        shelf = Shelf.of(self.sales if sales is None else sales, self.links)
        together = np.ascontiguousarray(shelf.strengths[SAME_ORDER].T)
        everyone = np.arange(len(orders.lengths))
        for chunk in progress.each(np.split(everyone, everyone[_CHUNK::_CHUNK])):
            features = shelf.features(orders.take(chunk, orders.lengths[chunk]))
            best = features.best(self.weights.scores, top)
            rows, ranks, places, _ = best
            tastes = features.tastes
            lines = tastes.indptr.astype(np.int64), tastes.indices.astype(np.int32), tastes.data
            partners = _strongest(lines, together, rows, places)
            by_links = self.weights.scores[-KINDS:] @ features.lifts[:, rows, places]
            partners[by_links < _TELLING] = -1
            chances = self.weights.chances(best)
            own_items = np.append(self.links.items, -1)[partners]
            yield Offers(chunk[rows], ranks, shelf.items[places], chances, own_items)

    def arrays(self) -> Arrays:
        """The model as named arrays, to be saved."""
        return {"sales": self.sales, "lines": self.lines, **vars(self.links), **vars(self.weights)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "NewItems":
        """The inverse of `arrays`."""
        links, weights = ([arrays[each.name] for each in fields(it)] for it in (Links, Weights))
        return cls(Links(*links), Weights(*weights), arrays["sales"], arrays["lines"])


def sampled(orders: Orders) -> Orders:
    """The orders of all customers or, in a large shop, of a fixed random part of them."""
    shuffled = stream(0, "new items").permutation(len(orders.lengths))
    lines = orders.lines(shuffled, orders.lengths[shuffled])
    chosen = np.sort(shuffled[lines.cumsum() - lines < _MOST_LINES])
    return orders.take(chosen, orders.lengths[chosen])


@compiled()
def _strongest(
    tastes: tuple[np.ndarray, ...], links: np.ndarray, rows: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """For each offer, the customer's linked item with the most pull on it, or -1 for none."""
    starts, items, weights = tastes
    strongest = np.full(len(places), -1)
    for offer in range(len(places)):
        most = np.float32(0)
        for line in range(starts[rows[offer]], starts[rows[offer] + 1]):
            pull = weights[line] * links[places[offer], items[line]]
            if pull > most:
                strongest[offer], most = items[line], pull
    return strongest
