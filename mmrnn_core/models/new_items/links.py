"""Which items go with which, in three ways.

Two items are linked if they are often in the same order, if their names share rare words, or if
those who have bought the first have lately been buying the second.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from eventlens_base.arrays import offsets_of
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.ranker.candidates import largest

SAME_ORDER, KINDS = 0, 3  # the first kind of link, and their number
_LINKED = 2000  # best sellers, among which there are links
_NEIGHBOURS = 50  # of each of those, by orders and by names
_HALF_LIFE = 180  # days, of an order that held both items
_LATELY = 30  # days, the half-life of what customers go on to buy
_RIDGE = 10  # times the usual item's sum of squares
_WORD = re.compile(r"[^\W\d_]{2,}")


@dataclass(frozen=True)
class Links:
    """The links among a shop's best sellers."""

    items: np.ndarray  # [linked]
    neighbours: np.ndarray  # [2, linked, neighbours] places among `items`, by orders and by names
    strengths: np.ndarray  # [2, linked, neighbours]
    leads_to: np.ndarray  # [linked, linked] in half precision

    @classmethod
    def of(cls, orders: Orders, end: float | None, names: pd.Index) -> "Links":
        """Among the first items, which have these `names`. Large and old orders count less."""
        by_size = np.diff(orders.baskets.indptr) ** -0.25
        ages = 0 if end is None else end - orders.days
        weights = by_size * 0.5 ** (ages / _HALF_LIFE)
        sales = (weights @ orders.baskets)[: len(names)]
        items = largest(sales, min(_LINKED, int(np.count_nonzero(sales))))
        linked = replace(orders, baskets=orders.baskets[:, items].sign())
        nearest = _nearest(_same_order(linked.baskets, weights)), _nearest(_alike(names[items]))
        neighbours, strengths = map(np.stack, zip(*nearest, strict=True))
        leads_to = _leads_to(linked, by_size * 0.5 ** (ages / _LATELY))
        return cls(items, neighbours, strengths, leads_to)

    def towards(self, items: np.ndarray) -> np.ndarray:
        """The strength from each linked item to each of these, [kinds, linked, items]."""
        dense = np.zeros((KINDS, len(self.items), len(self.items) + 1), np.float32)
        np.put_along_axis(dense[:-1], self.neighbours, self.strengths, axis=2)
        dense[-1, :, :-1] = self.leads_to
        return dense.take(pd.Index(self.items).get_indexer(items), axis=2)  # -1 finds the zeros


def _same_order(baskets: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """The square of a cosine between items, which distrusts rare ones."""
    weighted = _diagonal(weights) @ baskets
    products = (weighted.T @ weighted).toarray(order="C")
    squares = products.diagonal() + 0.2 * products.diagonal().mean()
    products *= products / squares
    products /= squares[:, None]
    return products


def _alike(names: pd.Index) -> np.ndarray:
    """The cube of the cosine between names, in which a word counts by its rarity (TF-IDF)."""
    words = [sorted(set(_WORD.findall(name.casefold()))) for name in names]
    codes = pd.factorize(pd.Index([word for name in words for word in name], dtype="str"))[0]
    rarity = np.log(len(names) / np.bincount(codes), dtype=np.float32)
    entries = rarity[codes], codes, offsets_of(np.array(list(map(len, words))))
    vectors = _unit_rows(sparse.csr_array(entries, (len(names), len(rarity))))
    return (vectors @ vectors.T).power(3).toarray()


def _leads_to(orders: Orders, weights: np.ndarray) -> np.ndarray:
    """A ridge regression of each customer's weighted purchases on the items that they have bought.

    Each column is relative to that item's sales, which the score has already.
    """
    owned = orders.by_sequence().sign()
    rarity = (owned.sum(axis=0) + 3) ** -0.25
    owned = _unit_rows(owned @ _diagonal(rarity))
    entries = weights.astype(np.float32), np.arange(len(orders)), orders.starts
    lately = (sparse.csr_array(entries, (owned.shape[0], len(orders))) @ orders.baskets).sqrt()
    squares = (owned.T @ owned).toarray()
    squares[np.diag_indices_from(squares)] += _RIDGE * squares.diagonal().mean()
    slopes = linalg.cho_solve(linalg.cho_factor(squares), (owned.T @ lately).toarray())
    np.fill_diagonal(slopes, 0)
    sales = lately.sum(axis=0)
    slopes *= rarity[:, None] / (sales + 0.1 * sales.mean() + 1e-9)
    return (slopes / max(np.abs(slopes).max(), 1e-30)).astype(np.float16, order="C")


def _nearest(strengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's strongest other columns, and their strengths."""
    np.fill_diagonal(strengths, 0)
    count = min(_NEIGHBOURS, len(strengths))
    neighbours = np.argpartition(-strengths, count - 1)[:, :count]
    return neighbours.astype(np.int16), np.take_along_axis(strengths, neighbours, 1)


def _unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    return _diagonal(rows.power(2).sum(axis=1).clip(1e-12) ** -0.5) @ rows


def _diagonal(values: np.ndarray) -> sparse.dia_array:
    return sparse.diags_array(values.astype(np.float32))
