"""What the training orders contain, and the columns in which a model sees it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mmrnn_core.data.history import NO_CATEGORY, History
from mmrnn_core.data.orders import Orders

# The most columns for which the basic model is the default, and nothing is pooled.
BASIC_LIMIT = {"item": 500, "category": 2000}


@dataclass(frozen=True)
class Encoded:
    """A table's orders in a catalogue's terms. Items that it lacks follow those that it has."""

    orders: Orders  # over items
    items: pd.Index
    columns: np.ndarray  # [items] the column that holds each item
    width: int
    end: float | None  # the last moment observed, where the table has dates

    def pooled(self, orders: Orders) -> Orders:
        """Orders over items as a model sees them, over columns."""
        return orders.recoded(self.columns, self.width)


@dataclass(frozen=True)
class Catalogue:
    """Common items have a column each. Rare ones share their category's, or the last column."""

    items: pd.DataFrame  # name, column, orders, category (a number) and perhaps code
    # name, pool (the category that it pools, if any), share (the mean of y); and where it is
    # grouped: buyers, group and, if the groups are topics, topic
    columns: pd.DataFrame
    customers: pd.DataFrame  # name

    @classmethod
    def of(cls, history: History, training: Orders, level: str, *, pooled: bool) -> "Catalogue":
        """The catalogue of a history's `training` orders.

        Unless `pooled`, every item has a column, even one that no training order holds.
        """
        counts = np.bincount(training.baskets.indices, minlength=len(history.items))
        seen = common = counts > 0 if pooled else np.ones(len(counts), bool)
        if pooled and seen.sum() > BASIC_LIMIT[level]:
            common = counts >= _rare_cut(counts.sum())
        pools = history.categories[seen & ~common & (level == "item")].unique()
        pools = pools.drop(NO_CATEGORY, errors="ignore").sort_values()
        names = [*history.items[common], *(f"(other: {pool})" for pool in pools), "(other)"]
        columns = pd.DataFrame({"name": names})
        columns["pool"] = pd.Series(pools, index=common.sum() + np.arange(len(pools)), dtype="str")

        codes = np.where(common, common.cumsum() - 1, _pool_columns(columns, history.categories))
        shares = training.histograms().T @ np.full(len(training), 1 / len(training))
        columns["share"] = np.bincount(codes, shares, minlength=len(columns))
        items = {"name": history.items[seen], "column": codes[seen], "orders": counts[seen]}
        items["category"] = pd.factorize(history.categories[seen], sort=True)[0]
        if history.codes is not None:
            items["code"] = history.codes[seen]
        return cls(pd.DataFrame(items), columns, pd.DataFrame({"name": history.customers}))

    @property
    def population(self) -> np.ndarray:
        """The mean training order, [columns]."""
        return self.columns["share"].to_numpy(dtype=np.float32)

    @property
    def is_grouped(self) -> bool:
        """Whether it is for the models that keep the customer's own items."""
        return "group" in self.columns

    def categories(self, count: int) -> np.ndarray:
        """A code for each of this many items. Those that are not known here share the last."""
        codes = self.items["category"].to_numpy()
        return np.pad(codes, (0, count - len(codes)), constant_values=codes.max() + 1)

    def encode(self, history: History) -> Encoded:
        """Any history's orders, with its items and customers numbered as they are here."""
        codes, known = self._find(history)
        unseen = codes < 0
        codes[unseen] = len(self.items) + np.arange(unseen.sum())
        names = known.append(history.items[unseen])
        unseen_columns = _pool_columns(self.columns, history.categories[unseen])
        orders = replace(
            history.orders.recoded(codes, len(names)),
            customers=self._customer_names.get_indexer(history.customers),
        )
        columns = np.concatenate([self.items["column"], unseen_columns])
        return Encoded(orders, names, columns, len(self.columns), history.end)

    def _find(self, history: History) -> tuple[np.ndarray, pd.Index]:
        """The place here of each of the history's items, or -1, and the names of the items here.

        An item is its code where both have one, and it then has the history's name for it.
        """
        places = self._item_names.get_indexer(history.items)
        if history.codes is None or "code" not in self.items:
            return places, self._item_names
        ours, theirs = self.items["code"], pd.Series(history.codes)
        distinct = [it[(it != "") & ~it.duplicated(keep=False)] for it in (ours, theirs)]
        by_code = distinct[1].map(pd.Series(distinct[0].index, distinct[0])).dropna().astype(int)
        namesakes = ours.to_numpy()[places]
        is_other = (theirs != "") & (namesakes != "") & (namesakes != theirs)
        places[is_other | np.isin(places, by_code)] = -1
        places[by_code.index] = by_code
        names = self.items["name"]
        names = names.mask(names.isin(history.items), names + " (" + ours + ")")
        names.iloc[places[places >= 0]] = history.items[places >= 0]
        return places, pd.Index(names)

    @cached_property
    def _item_names(self) -> pd.Index:
        return _hashed(self.items["name"])

    @cached_property
    def _customer_names(self) -> pd.Index:
        return _hashed(self.customers["name"])


def _rare_cut(lines: int) -> int:
    """Items bought less often than this are pooled: the paper's 20, scaled down for small files."""
    return int(np.clip(round(lines**0.5 / 100), 2, 20))


def _pool_columns(columns: pd.DataFrame, categories: pd.Index) -> np.ndarray:
    pools = columns["pool"].dropna()
    lookup = np.append(pools.index, len(columns) - 1)  # a category without a pool finds -1
    return lookup[pd.Index(pools).get_indexer(categories)]


def _hashed(names: pd.Series) -> pd.Index:
    """An index whose hash table is already built: building it is not safe across threads."""
    index = pd.Index(names)
    index.get_indexer(index[:1])
    return index
