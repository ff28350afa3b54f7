"""From the user's table of order lines to arrays, whatever the order of its rows.

The basket models read a `History` of orders and their items. The outlook reads only `Visits`.
"""

import math
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base import progress
from eventlens_base.arrays import offsets_of
from mmrnn_core.data.orders import Orders
from mmrnn_core.data.returns import net_of_returns
from mmrnn_core.data.table import (
    REQUIRED_COLUMNS,
    DataError,
    as_days,
    has_amounts,
    has_items,
    is_coded,
    is_dated,
    local_times,
    parse_day,
    until,
    without_strays,
)

NO_CATEGORY = "(no category)"
_FEWEST_CUSTOMERS = 5  # with an order to hold out; below this no comparison means anything
_EARLY_SILENCE = 28  # days
_NO_CALENDAR = (
    "There is no outlook, because the orders have no dates. The gaps between them do not say how "
    "long ago anybody last ordered, nor who has left."
)


@dataclass(frozen=True)
class History:
    """A table's orders, with the names of its customers and items."""

    orders: Orders  # where the table has dates, its days count from 1970
    customers: pd.Index
    items: pd.Index  # categories, at category level
    categories: pd.Index  # of each item
    end: float | None  # the last moment observed; None where the table has no dates
    amounts: np.ndarray | None = None  # [orders] revenue, if the table has any; NaN where unknown
    codes: pd.Index | None = None  # of each item, if the table has any; "" for none


@dataclass(frozen=True)
class Visits:
    """A visit is a day on which a customer ordered, once or more. Oldest first, by customer."""

    customers: pd.Index
    starts: np.ndarray  # [customers + 1] where each customer's visits begin
    days: np.ndarray  # [visits] whole days since 1970
    orders: np.ndarray  # [visits]
    sizes: np.ndarray  # [visits] items bought; NaN where the table has none
    end: int  # the last day observed, at which everybody's latest gap is still open
    amounts: np.ndarray | None = None  # [visits] revenue, if the table has any; NaN where unknown

    @cached_property
    def owners(self) -> np.ndarray:
        """The customer of each visit."""
        return np.repeat(np.arange(len(self.customers)), np.diff(self.starts))

    @cached_property
    def positions(self) -> np.ndarray:
        """How many of the customer's visits come before each."""
        return np.arange(len(self.days)) - self.starts[self.owners]

    @cached_property
    def gaps(self) -> np.ndarray:
        """Days since the previous visit; 0 for a first."""
        return np.where(self.positions > 0, np.diff(self.days, prepend=0), 0)

    @cached_property
    def ages(self) -> np.ndarray:
        """Days since the customer's first visit."""
        return self.days - self.days[self.starts[self.owners]]

    @property
    def latest(self) -> np.ndarray:
        """Each customer's last visit."""
        return self.starts[1:] - 1

    @property
    def days_since(self) -> np.ndarray:
        """Each customer's open gap."""
        return self.end - self.days[self.latest]

    @cached_property
    def opening(self) -> int:
        """The first day observed. A few visits long before the rest have a mistyped year."""
        few = min(len(self.days) // 10, max(3, len(self.days) // 200))
        earliest = np.sort(np.partition(self.days, few)[: few + 1])
        after_silence = earliest[1:][np.diff(earliest) > _EARLY_SILENCE]
        return int(after_silence.max(initial=earliest[0]))

    @property
    def period(self) -> int:
        """The number of days observed."""
        return self.end - self.opening + 1

    @property
    def revenue(self) -> np.ndarray:
        """Each visit's amount, and 0 where that is unknown."""
        return np.zeros(len(self.days)) if self.amounts is None else np.nan_to_num(self.amounts)

    def daily(self, values: np.ndarray) -> np.ndarray:
        """The visits' `values`, summed for each day observed."""
        observed = self.days >= self.opening
        return np.bincount(self.days[observed] - self.opening, values[observed], self.period)

    @cached_property
    def usual_gaps(self) -> np.ndarray:
        """Each customer's median gap; NaN for those who came once."""
        gaps = pd.Series(np.where(self.positions > 0, self.gaps, np.nan))
        return gaps.groupby(self.owners).median().to_numpy()

    @cached_property
    def orders_in_a_visit(self) -> np.ndarray:
        """Each customer's mean, with one further visit that has a single order."""
        return (np.bincount(self.owners, self.orders) + 1) / (np.diff(self.starts) + 1)

    def until(self, day: int) -> "Visits":
        """What was known at the end of a day, which may lie after the last visit."""
        kept = self.days <= day
        counts = np.bincount(self.owners[kept], minlength=len(self.customers))
        columns = (self.days[kept], self.orders[kept], self.sizes[kept])
        starts = offsets_of(counts[counts > 0])
        amounts = None if self.amounts is None else self.amounts[kept]
        return Visits(self.customers[counts > 0], starts, *columns, day, amounts)

    def sample(self, most: int) -> "Visits":
        """Every so many customers' visits, so that about `most` visits are left at most."""
        stride = math.ceil(len(self.days) / most)
        if stride == 1:
            return self
        kept = self.owners % stride == 0
        columns = (self.days[kept], self.orders[kept], self.sizes[kept])
        starts = offsets_of(np.diff(self.starts)[::stride])
        amounts = None if self.amounts is None else self.amounts[kept]
        return Visits(self.customers[::stride], starts, *columns, self.end, amounts)

    def following(self, day: int, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """For the customers of `until(day)`: their last visit, and their orders in the horizon."""
        firsts = self.starts[:-1]
        known, later = (
            firsts + np.add.reduceat(self.days <= last, firsts, dtype=np.int32)
            for last in (day, day + horizon)
        )
        orders = self._orders_before[later] - self._orders_before[known]
        return known[known > firsts] - 1, orders[known > firsts]

    def running(self, values: np.ndarray, kept: np.ndarray | float) -> np.ndarray:
        """Each customer's running sums of `values`, [visits, columns].

        At each visit, the sum so far is multiplied by `kept` before the visit's value is added.
        """
        order, places, bounds = self._by_position
        sums = values.astype(float, copy=False).take(order, axis=0)
        kept = np.asarray(kept)
        kept = kept.take(order, axis=0) if kept.ndim == 2 else np.broadcast_to(kept, sums.shape)
        for previous, first, last in zip(bounds, bounds[1:], bounds[2:], strict=False):
            sums[first:last] += kept[first:last] * sums[previous : previous + last - first]
        return sums.take(places, axis=0)

    @cached_property
    def _orders_before(self) -> np.ndarray:
        return offsets_of(self.orders)

    @cached_property
    def _by_position(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All first visits, then all second ones, and so on, the most frequent customers first.

        Returns the visits in that order, each visit's place in it, and where each position begins.
        """
        bounds = offsets_of(np.bincount(self.positions))
        ranks = np.argsort(np.argsort(-np.diff(self.starts)))
        places = bounds[self.positions] + ranks[self.owners]
        order = np.empty_like(places)
        order[places] = np.arange(len(places))
        return order, places, bounds


def read_history(table: pd.DataFrame, level: str) -> History:
    """Group a table's lines into orders of items or of categories, as `level` says.

    An item counts once in an order, whatever its quantity, unless a return takes all of it back.
    Raises DataError for an unusable table.
    """
    table = net_of_returns(table)
    _require_columns(table, level)
    progress.report(0)
    with progress.part(0.1, 0.6):
        rows, owners, days, customer_names = _sort_orders(table)
    items, item_names = _encode(table["item"])
    progress.report(0.7)
    categories, category_names = _encode(table.get("category", pd.Series(index=table.index)))
    progress.report(0.8)
    if level == "category":  # one name in two categories is two products
        items, products = pd.factorize(_pair(categories, items))
        item_categories = products >> 32
    else:
        item_categories = _least(categories, items, len(item_names))
    del categories  # What follows is the peak of a large run's memory.

    bought = (np.ones(len(rows), dtype=bool), (rows, items.astype(np.int32, copy=False)))
    baskets = sparse.csr_array(bought, shape=(len(days), len(item_categories)))
    baskets.data = baskets.data.astype(np.float32)
    progress.report(0.9)
    orders = Orders(np.arange(len(customer_names)), offsets_of(np.bincount(owners)), days, baskets)
    if level == "category":
        orders = orders.recoded(item_categories, len(category_names))
        item_names, item_categories = category_names, np.arange(len(category_names))

    end = float(days.max()) if is_dated(table) else None
    amounts = _sums(table["amount"].to_numpy(float), rows) if has_amounts(table) else None
    codes = _item_codes(table["item_code"], items) if level == "item" and is_coded(table) else None
    categories = category_names[item_categories]
    return History(orders, customer_names, item_names, categories, end, amounts, codes)


def read_until(table: pd.DataFrame, level: str, as_of: str | date | None) -> History:
    """Like `read_history`, but observed only to the end of the day `as_of`.

    Without that, it ends with the last order whose date is no stray.
    """
    if as_of is None:
        return read_history(without_strays(table), level)
    history = read_history(until(table, as_of), level)
    last_moment = float(np.nextafter(parse_day(as_of) + 1, -np.inf))
    return replace(history, end=max(last_moment, float(history.orders.days.max())))


def read_visits(table: pd.DataFrame, cut: int | None = None) -> Visits:
    """The days on which each customer ordered, by the shop's own clock, net of returns.

    The table needs no items, but it must have dates, or DataError is raised. For a backtest, no
    return after the day `cut` touches a purchase up to it.
    """
    if "time" in table and not is_dated(table):
        raise DataError(_NO_CALENDAR)
    table = net_of_returns(table, cut)
    if not (itemised := has_items(table)):
        table = table.assign(item=pd.Categorical.from_codes(np.zeros(len(table), int), ["any"]))
    if "utc_offset" in table:
        table = table.assign(time=local_times(table))
    history = read_history(table.filter([*REQUIRED_COLUMNS, "amount"]), "item")
    orders = history.orders
    days = np.floor(orders.days).astype(np.int64)
    firsts = np.flatnonzero((orders.positions == 0) | (np.diff(days, prepend=0) > 0))
    sizes = np.add.reduceat(orders.sizes, firsts) if itemised else np.full(len(firsts), np.nan)
    counts, amounts = np.diff(firsts, append=len(days)), history.amounts
    visits = np.repeat(np.arange(len(firsts)), counts)
    return Visits(
        customers=history.customers,
        starts=offsets_of(np.bincount(orders.sequences[firsts])),
        days=days[firsts],
        orders=counts,
        sizes=sizes,
        end=int(days.max()),
        amounts=None if amounts is None else _sums(amounts, visits),
    )


def choose_level(table: pd.DataFrame, level: str | None) -> str:
    """The given level, or else "category" where the table has categories, or else "item"."""
    return level or ("category" if _has_categories(table) else "item")


def check_table(table: pd.DataFrame, level: str) -> None:
    """Raise DataError unless the table has the columns and enough orders to fit at a level."""
    table = net_of_returns(table)
    _require_columns(table, level)
    customers, _ = _encode(table["customer_id"])
    order_ids = table["order_id"].astype("category").cat.codes.to_numpy()
    owners = pd.unique(_pair(customers, order_ids)) >> 32
    require_enough(np.bincount(owners), len(_encode(table[level])[1]), level)


def require_enough(lengths: np.ndarray, items: int, level: str) -> None:
    """Raise DataError unless these orders per customer, and this many items, allow a fit."""
    regulars = int((lengths >= 3).sum())
    if regulars < _FEWEST_CUSTOMERS:
        raise DataError(
            f"Too little data: at least {_FEWEST_CUSTOMERS} customers need three orders or more, "
            f"and this table has {regulars}. Use a longer period, or check the customer column."
        )
    if items < 2:
        advice = "Use the item level" if level == "category" else "Check the item column"
        raise DataError(
            f"Every line has the same {level}, so there is nothing to predict. {advice}."
        )


def _sort_orders(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, pd.Index]:
    """Each line's order; each order's customer and day, by customer and then by time; and the
    customers' names."""
    # An order's lines mostly stand together, so only the first of each such run is looked at.
    known = table.filter(["customer_id", "order_id", "time", "order_number"])
    runs = np.flatnonzero(np.logical_or.reduce([_changes(known[name]) for name in known]))
    firsts = known.iloc[runs]
    customers, customer_names = _encode(firsts["customer_id"])
    order_ids = firsts["order_id"].astype("category").cat
    progress.report(0)
    of_run, keys = pd.factorize(_pair(customers, order_ids.codes.to_numpy()))
    progress.report(0.4)
    days = _least(as_days(firsts["time"]), of_run, len(keys))
    orders = pd.DataFrame({"customer": keys >> 32, "day": days})
    if "order_number" in firsts:
        numbers = firsts["order_number"].to_numpy(dtype=float, na_value=np.inf)
        orders["number"] = _least(numbers, of_run, len(keys))
    progress.report(0.6)
    # Remaining ties go by id, shorter first, so that order 9 comes before order 10.
    tied = orders[orders.duplicated(keep=False)].index
    ids = pd.Series(order_ids.categories[keys[tied] & 0xFFFFFFFF].astype(str), index=tied)
    orders["digits"], orders["id"] = ids.str.len(), ids.rank()
    progress.report(0.8)
    ranked = np.lexsort([orders[key].to_numpy() for key in reversed(orders.columns)])
    rows = np.repeat(np.argsort(ranked).astype(np.int32)[of_run], np.diff(runs, append=len(table)))
    return rows, keys[ranked] >> 32, days[ranked], customer_names


def _changes(column: pd.Series) -> np.ndarray:
    """Whether each value is blank or differs from the one before it."""
    values = column.array
    differs = pd.Series(values[1:] != values[:-1]).to_numpy(bool, na_value=True)
    return np.r_[True, differs]


def _encode(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes into the sorted names that occur. Blanks, which only categories may have, come last."""
    values = column.astype("category").cat
    codes = values.codes.to_numpy()
    occurs = np.zeros(len(values.categories) + 1, dtype=bool)
    occurs[codes] = True  # a blank's code, -1, marks the spare place at the end
    used = np.flatnonzero(occurs[:-1])
    ranks, names = pd.factorize(values.categories[used].astype(str), sort=True)
    if occurs[-1] and NO_CATEGORY not in names:
        names = names.append(pd.Index([NO_CATEGORY]))
    lookup = np.full(len(occurs), names.get_loc(NO_CATEGORY) if occurs[-1] else 0, dtype=np.int32)
    lookup[used] = ranks
    return lookup[codes], names


def _pair(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """One 64-bit key from two codes."""
    return (high.astype(np.int64) << 32) | low


def _least(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The least of the values in each of `count` groups."""
    least = np.full(count, values.max())
    np.minimum.at(least, groups, values)
    return least


def _sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group's sum of the values that are known, and NaN if none is."""
    known = ~np.isnan(values)
    sums = np.bincount(groups, np.where(known, values, 0))
    return np.where(np.bincount(groups, known) > 0, sums, np.nan)


def _item_codes(column: pd.Series, items: np.ndarray) -> pd.Index:
    """For each of the numbered `items`, the code that its lines have in `column`."""
    values = column.astype("category").cat
    codes = np.full(items.max() + 1, -1)
    np.maximum.at(codes, items, values.codes.to_numpy(int))
    return values.categories.astype("str").append(pd.Index([""]))[codes]


def _has_categories(table: pd.DataFrame) -> bool:
    return "category" in table and bool(table["category"].notna().any())


def _require_columns(table: pd.DataFrame, level: str) -> None:
    if missing := [name for name in REQUIRED_COLUMNS if name not in table]:
        raise DataError(f"The table needs these columns too: {', '.join(missing)}.")
    if table.empty:
        raise DataError("The table has no order lines. Check the file, and any filter on it.")
    if blank := [name for name in REQUIRED_COLUMNS if table[name].hasnans]:
        raise DataError(f"Some lines have no {' or '.join(blank)}. Fill them in or drop them.")
    if level == "category" and not _has_categories(table):
        raise DataError(
            "The category level needs categories, and this table has none. "
            "Name a category column, or use the item level."
        )
