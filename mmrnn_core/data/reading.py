"""From the user's table of order lines to arrays, whatever the order of its rows."""

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base.progress import Span
from eventlens_base.ragged import offsets_of
from mmrnn_core.data.history import History
from mmrnn_core.data.orders import Orders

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
