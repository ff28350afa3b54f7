"""From the user's table of order lines to arrays, whatever the order of its rows."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base.arrays import offsets_of
from eventlens_base.progress import SILENT, Span
from mmrnn_core.data.orders import Orders

# MERGED history
# A table's orders with their names and their calendar, and parts of it.


@dataclass(frozen=True)
class History:
    """Each customer is observed from their first order until their entry in `ends`."""

    orders: Orders  # where `dated`, its days count from 1970
    customers: pd.Index
    items: pd.Index  # categories, at category level
    categories: pd.Index  # of each item
    attributes: pd.DataFrame  # [customers] the table's other columns, as of their last order
    ends: np.ndarray  # [customers] the table's last moment; without dates, their own last order
    dated: bool

    @property
    def end(self) -> float | None:
        return float(self.ends.max()) if self.dated else None

    def take(self, customers: np.ndarray, lengths: np.ndarray) -> "History":
        """The first `lengths` orders of some of the customers."""
        return replace(
            self,
            orders=replace(self.orders.take(customers, lengths), customers=np.arange(len(lengths))),
            customers=self.customers[customers],
            attributes=self.attributes.iloc[customers],
            ends=self.ends[customers],
        )

    def until(self, day: float) -> "History":
        """What was known before a day."""
        lengths = np.bincount(self.orders.sequences, self.orders.days < day).astype(int)
        known = self.take(np.flatnonzero(lengths), lengths[lengths > 0])
        return replace(known, ends=known.ends.clip(max=day))


# MERGED reading
# From the user's table of order lines to arrays, whatever the order of its rows.

NO_CATEGORY = "(no category)"
FEWEST_CUSTOMERS = 5  # with an order to hold out; below this no comparison means anything
_REQUIRED = ["customer_id", "order_id", "time", "item"]
_OPTIONAL = ["category", "quantity", "order_number", "utc_offset"]


class DataError(ValueError):
    """The table cannot be used. The message says what to do about it."""


def check_table(table: pd.DataFrame, level: str) -> None:
    _require_columns(table, level)
    customers, _ = _encode(table["customer_id"])
    order_ids = table["order_id"].astype("category").cat.codes.to_numpy()
    owners = pd.unique(_pair(customers, order_ids)) >> 32
    require_enough(np.bincount(owners), len(_encode(table[level])[1]), level)


def choose_level(table: pd.DataFrame, level: str | None) -> str:
    return level or ("category" if _has_categories(table) else "item")


def require_enough(lengths: np.ndarray, items: int, level: str) -> None:
    regulars = int((lengths >= 3).sum())
    if regulars < FEWEST_CUSTOMERS:
        raise DataError(
            f"Too little data: at least {FEWEST_CUSTOMERS} customers need three orders or more, "
            f"and this table has {regulars}. Use a longer period, or check the customer column."
        )
    if items < 2:
        advice = "Use the item level" if level == "category" else "Check the item column"
        raise DataError(
            f"Every line has the same {level}, so there is nothing to predict. {advice}."
        )


def read_history(table: pd.DataFrame, level: str, span: Span) -> History:
    """Group lines into orders. An item counts once in an order, whatever its quantity."""
    _require_columns(table, level)
    span.report(0)
    customers, customer_names = _encode(table["customer_id"])
    rows, owners, days = _sort_orders(table, customers, span.part(0.1, 0.6))
    items, item_names = _encode(table["item"])
    span.report(0.7)
    categories, category_names = _encode(table.get("category", pd.Series(index=table.index)))
    span.report(0.8)
    if level == "category":  # one name in two categories is two products
        items, products = pd.factorize(_pair(categories, items))
        item_categories = products >> 32
    else:
        item_categories = _least(categories, items, len(item_names))

    bought = (np.ones(len(rows), dtype=bool), (rows, items.astype(np.int32)))
    baskets = sparse.csr_array(bought, shape=(len(days), len(item_categories))).astype(np.float32)
    span.report(0.9)
    orders = Orders(np.arange(len(customer_names)), offsets_of(np.bincount(owners)), days, baskets)
    if level == "category":
        orders = orders.recoded(item_categories, len(category_names))
        item_names, item_categories = category_names, np.arange(len(category_names))

    lasts, dated = orders.starts[1:] - 1, pd.api.types.is_datetime64_dtype(table["time"])
    others = table.drop(columns=_REQUIRED + _OPTIONAL, errors="ignore")
    attributes = others.iloc[_least(np.arange(len(rows), dtype=np.int32), rows, len(days))[lasts]]
    ends = np.full(len(lasts), days.max()) if dated else days[lasts]
    names = customer_names, item_names, category_names[item_categories]
    return History(orders, *names, attributes.set_axis(customer_names), ends, dated)


def _as_days(times: pd.Series) -> np.ndarray:
    if pd.api.types.is_datetime64_dtype(times):
        return (times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    if pd.api.types.is_numeric_dtype(times) and np.isfinite(times).all():
        return times.to_numpy(dtype=float)
    raise DataError("The time column must hold dates without a time zone, or finite day numbers.")


def _sort_orders(
    table: pd.DataFrame, customers: np.ndarray, span: Span
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each line's order, then each order's customer and day, by customer and then by time."""
    order_ids = table["order_id"].astype("category").cat
    span.report(0)
    lines, keys = pd.factorize(_pair(customers, order_ids.codes.to_numpy()))
    span.report(0.4)
    days = _least(_as_days(table["time"]), lines, len(keys))
    orders = pd.DataFrame({"customer": keys >> 32, "day": days})
    if "order_number" in table:
        numbers = table["order_number"].to_numpy(dtype=float, na_value=np.inf)
        orders["number"] = _least(numbers, lines, len(keys))
    span.report(0.6)
    # Remaining ties go by id, shorter first, so that order 9 comes before order 10.
    tied = orders[orders.duplicated(keep=False)].index
    ids = pd.Series(order_ids.categories[keys[tied] & 0xFFFFFFFF].astype(str), index=tied)
    orders["digits"], orders["id"] = ids.str.len(), ids.rank()
    span.report(0.8)
    ranked = np.lexsort([orders[key].to_numpy() for key in reversed(orders.columns)])
    return np.argsort(ranked).astype(np.int32)[lines], keys[ranked] >> 32, days[ranked]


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
    least = np.full(count, values.max())
    np.minimum.at(least, groups, values)
    return least


def _has_categories(table: pd.DataFrame) -> bool:
    return "category" in table and bool(table["category"].notna().any())


def _require_columns(table: pd.DataFrame, level: str) -> None:
    if missing := [name for name in _REQUIRED if name not in table]:
        raise DataError(f"The table needs these columns too: {', '.join(missing)}.")
    if table.empty:
        raise DataError("The table has no order lines. Check the file, and any filter on it.")
    if blank := [name for name in _REQUIRED if table[name].hasnans]:
        raise DataError(f"Some lines have no {' or '.join(blank)}. Fill them in or drop them.")
    if level == "category" and not _has_categories(table):
        raise DataError(
            "The category level needs categories, and this table has none. "
            "Name a category column, or use the item level."
        )


# MERGED calendar
# Dates as whole days since 1970, and a table as it stood at the end of one.


def is_dated(table: pd.DataFrame) -> bool:
    return pd.api.types.is_datetime64_dtype(table["time"])


def local_times(table: pd.DataFrame) -> np.ndarray:
    """On the shop's own clock, which is `utc_offset` minutes ahead where there is that column."""
    times = table["time"].to_numpy()
    if "utc_offset" not in table:
        return times
    return times + table["utc_offset"].fillna(0).to_numpy(int).astype("timedelta64[m]")


def parse_day(text: str | date) -> int:
    try:
        day = text if isinstance(text, date) else date.fromisoformat(str(text).strip())
    except ValueError:
        raise DataError(f"{text!r} is not a date. Write it like 2024-03-31.") from None
    return day.toordinal() - date(1970, 1, 1).toordinal()


def day_text(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


def until(table: pd.DataFrame, as_of: str | date) -> pd.DataFrame:
    """The lines up to the end of a day."""
    day = parse_day(as_of)
    if not is_dated(table):
        raise DataError(f"The orders cannot be cut at {as_of}, because they have no dates.")
    days = local_times(table).astype("datetime64[D]")
    if not (known := days <= np.datetime64(day, "D")).any():
        raise DataError(f"Nobody had ordered by {as_of}: the first order is of {days.min()}.")
    return table if known.all() else table[known]


def read_until(table: pd.DataFrame, level: str, as_of: str | date | None, span: Span) -> History:
    """A table's history, observed to the end of a day if one is given."""
    if as_of is None:
        return read_history(table, level, span)
    history = read_history(until(table, as_of), level, span)
    last_moment = np.nextafter(parse_day(as_of) + 1, -np.inf)
    return replace(history, ends=history.ends.clip(min=last_moment))


# MERGED visits
# The days on which each customer ordered: all that the outlook reads of a table.

NO_CALENDAR = (
    "There is no outlook, because the orders have no dates. The gaps between them do not say how "
    "long ago anybody last ordered, nor who has left."
)
_READ = ["customer_id", "order_id", "time", "item"]


@dataclass(frozen=True)
class Visits:
    """A visit is a day on which a customer ordered, once or more. Oldest first, by customer."""

    customers: pd.Index
    starts: np.ndarray  # [customers + 1] where each customer's visits begin
    days: np.ndarray  # [visits] whole days since 1970
    orders: np.ndarray  # [visits]
    sizes: np.ndarray  # [visits] items bought; NaN where the table has none
    end: int  # the last day observed, at which everybody's latest gap is still open

    @cached_property
    def owners(self) -> np.ndarray:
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

    @property
    def period(self) -> int:
        """The number of days observed."""
        return self.end - int(self.days.min()) + 1

    def usual_gaps(self) -> np.ndarray:
        """Each customer's median gap; NaN for those who came once."""
        gaps = pd.Series(np.where(self.positions > 0, self.gaps, np.nan))
        return gaps.groupby(self.owners).median().to_numpy()

    def until(self, day: int) -> "Visits":
        """What was known at the end of a day, which may lie after the last visit."""
        kept = self.days <= day
        counts = np.bincount(self.owners[kept], minlength=len(self.customers))
        columns = (self.days[kept], self.orders[kept], self.sizes[kept])
        return Visits(self.customers[counts > 0], offsets_of(counts[counts > 0]), *columns, day)

    def following(self, day: int, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """For the customers of `until(day)`: their last visit, and their orders in the horizon."""
        known = np.bincount(self.owners[self.days <= day], minlength=len(self.customers))
        within = (self.days > day) & (self.days <= day + horizon)
        orders = np.bincount(self.owners[within], self.orders[within], len(self.customers))
        return (self.starts[:-1] + known - 1)[known > 0], orders[known > 0]

    def running(self, values: np.ndarray, kept: np.ndarray | float) -> np.ndarray:
        """Each customer's running sums of [visits, columns], of which a visit keeps a share."""
        sums, kept = values.astype(float), np.broadcast_to(kept, values.shape)
        by_position = np.argsort(self.positions, kind="stable")
        for visits in np.split(by_position, np.cumsum(np.bincount(self.positions)))[1:-1]:
            sums[visits] += kept[visits] * sums[visits - 1]
        return sums


def has_items(table: pd.DataFrame) -> bool:
    return "item" in table and bool(table["item"].notna().any())


def read_visits(table: pd.DataFrame, span: Span = SILENT) -> Visits:
    """The table needs no items, but its customers must share one calendar."""
    if "time" in table and not is_dated(table):
        raise DataError(NO_CALENDAR)
    if not (itemised := has_items(table)):
        table = table.assign(item=pd.Categorical.from_codes(np.zeros(len(table), int), ["any"]))
    if "utc_offset" in table:
        table = table.assign(time=local_times(table))
    history = read_history(table.filter(_READ), "item", span)
    orders = history.orders
    days = np.floor(orders.days).astype(np.int64)
    firsts = np.flatnonzero((orders.positions == 0) | (np.diff(days, prepend=0) > 0))
    sizes = np.add.reduceat(orders.sizes, firsts) if itemised else np.full(len(firsts), np.nan)
    return Visits(
        customers=history.customers,
        starts=offsets_of(np.bincount(orders.sequences[firsts])),
        days=days[firsts],
        orders=np.diff(firsts, append=len(days)),
        sizes=sizes,
        end=int(days.max()),
    )


# MERGED joining
# A history and a later export that may overlap it, as one table.

_ORDER = ["customer_id", "order_id"]
_SAME_ORDER = pd.Timedelta(days=1)  # exports in different time zones differ by less


def join_orders(history: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """All of `history`, unchanged, and then the lines of `later` that it lacks.

    An order in both gains only its missing items. An id that a customer has had on another date is
    a new order, since some exports number from 1 again, and that date is added to it.
    """
    if not (is_dated(history) and is_dated(later)):
        raise DataError(
            "Orders without dates cannot be joined: each file counts its days from its own first "
            "order. Use one file that holds all the orders."
        )
    later = _itemised_like(history, later)
    ours = _keys(history[history["customer_id"].isin(later["customer_id"].unique())])
    theirs = _keys(later)
    orders = ours.drop_duplicates(_ORDER).drop(columns="item")
    match = theirs.merge(orders, "left", _ORDER, suffixes=("_later", ""))
    reused = (match["time"] - match["time_later"]).abs() > _SAME_ORDER
    dated_ids = theirs["order_id"][reused] + " " + theirs["time"][reused].dt.strftime("%Y-%m-%d")
    theirs.loc[reused, "order_id"] = dated_ids
    ids = match["written"].fillna(match["written_later"]).mask(reused, dated_ids)

    line = [*_ORDER, "item"]
    known = theirs[line].merge(ours[line].drop_duplicates(), "left", indicator=True)["_merge"]
    added = later.assign(order_id=ids.to_numpy())[(known == "left_only").to_numpy()]
    return append_lines(history, added)


def append_lines(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Unlike `concat` alone, it keeps names as categories, which take a fraction of the memory."""
    types = {}
    for name in first.select_dtypes("category"):
        known = first[name].cat.categories
        more = pd.Index(second[name].dropna().unique().tolist() if name in second else [])
        types[name] = pd.CategoricalDtype(known.append(more.difference(known)))
    second = second.reindex(columns=first.columns.union(second.columns, sort=False))
    both = pd.concat([first.astype(types), second.astype(types)], ignore_index=True)
    return both.fillna({"utc_offset": 0})


def _itemised_like(history: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """A known item keeps its category where the later table gives none."""
    if not has_items(history):
        return later.drop(columns=["item", "category"], errors="ignore")
    if not has_items(later):
        raise DataError("The history has items, and the later orders name none. Add their column.")
    if "category" not in history:
        return later
    known = (
        history[["item", "category"]].dropna().drop_duplicates("item", keep="last").astype("str")
    )
    given = later.reindex(columns=["item", "category"]).astype("str")
    usual = given["item"].map(known.set_index("item")["category"]).astype("str")
    return later.assign(category=given["category"].fillna(usual))


def _keys(table: pd.DataFrame) -> pd.DataFrame:
    """The reader puts "customer/" before an order's id only in files where customers share ids."""
    keys = table.reindex(columns=[*_ORDER, "item"]).astype("str").fillna("")
    written = keys["order_id"]
    prefixed = np.strings.startswith(
        written.to_numpy("T"), (keys["customer_id"] + "/").to_numpy("T")
    )
    plain = written.where(prefixed, keys["customer_id"] + "/" + written)
    return keys.assign(order_id=plain, written=written, time=table["time"]).reset_index(drop=True)


# MERGED attributes
# Which of a table's further columns describe the customer, such as a country or an address.

_OF_A_LINE = [
    "customer_id",
    "order_id",
    "time",
    "item",
    "category",
    "quantity",
    "order_number",
    "utc_offset",
]
_STEADY = 0.75  # of returning customers have a single value; some move house
_JUDGES = 2000  # returning customers by whom a column is judged


def customer_attributes(orders: pd.DataFrame) -> pd.DataFrame:
    """Each customer's latest values as text, indexed by `customer_id`."""
    names = list(orders.columns.difference(_OF_A_LINE, sort=False))
    firsts = orders.drop_duplicates(["customer_id", "order_id"]).sort_values("time", kind="stable")
    by_customer = firsts.groupby("customer_id", observed=True)[names]
    is_repeated = by_customer.count() > 1  # [customers, columns]: filled in on two orders or more
    judges = is_repeated.index[is_repeated.any(axis=1)][:_JUDGES]
    lines = orders[orders["customer_id"].isin(judges)]
    values = lines.groupby("customer_id", observed=True)[names].nunique().where(is_repeated)
    steady = [name for name in names if (values[name].dropna() == 1).mean() >= _STEADY]
    latest = by_customer.last()[steady].astype("str")
    return latest.set_axis(latest.index.astype("str"))
