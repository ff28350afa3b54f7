"""The user's table of order lines: its columns, its calendar, and joining a later export to it.

A day is a whole number of days since 1970, on the shop's own clock.
"""

from datetime import date

import numpy as np
import pandas as pd

REQUIRED_COLUMNS = ["customer_id", "order_id", "time", "item"]
OPTIONAL_COLUMNS = [
    "category",
    "quantity",
    "order_number",
    "utc_offset",
    "item_code",
    "item_name",  # as that line has it
    "amount",  # the line's revenue
]
_STRAY_SILENCE = 30  # days before a stray date, at least
_MOST_STRAYS = 0.002  # of the orders, or else three
_ORDER = ["customer_id", "order_id"]
_SAME_ORDER = pd.Timedelta(days=1)  # exports in different time zones differ by less


class DataError(ValueError):
    """The table cannot be used. The message says what to do about it."""


def has_items(table: pd.DataFrame) -> bool:
    """Whether any line of the table names an item."""
    return "item" in table and bool(table["item"].notna().any())


def has_amounts(table: pd.DataFrame) -> bool:
    """Whether any line of the table has its revenue. A column `amount` of text is not that."""
    return (
        "amount" in table
        and pd.api.types.is_numeric_dtype(table["amount"])
        and bool(table["amount"].notna().any())
    )


def is_dated(table: pd.DataFrame) -> bool:
    """Whether the table's times are dates, rather than day numbers."""
    return pd.api.types.is_datetime64_dtype(table["time"])


def local_times(table: pd.DataFrame) -> np.ndarray:
    """The times on the shop's own clock, which is `utc_offset` minutes ahead of `time`."""
    times = table["time"].to_numpy()
    if "utc_offset" not in table:
        return times
    return times + table["utc_offset"].fillna(0).to_numpy(int).astype("timedelta64[m]")


def parse_day(text: str | date) -> int:
    """The day of a date, or of text such as "2024-03-31". Raises DataError for other text."""
    try:
        day = text if isinstance(text, date) else date.fromisoformat(str(text).strip())
    except ValueError:
        raise DataError(f"{text!r} is not a date. Write it like 2024-03-31.") from None
    return day.toordinal() - date(1970, 1, 1).toordinal()


def day_text(day: int) -> str:
    """A day, written like "2024-03-31"."""
    return str(np.datetime64(int(day), "D"))


def until(table: pd.DataFrame, as_of: str | date) -> pd.DataFrame:
    """The lines up to the end of the day `as_of`. Raises DataError if there are none."""
    day = parse_day(as_of)
    if not is_dated(table):
        raise DataError(f"The orders cannot be cut at {as_of}, because they have no dates.")
    days = local_times(table).astype("datetime64[D]")
    if not (known := days <= np.datetime64(day, "D")).any():
        raise DataError(f"Nobody had ordered by {as_of}: the first order is of {days.min()}.")
    return table if known.all() else table[known]


def stray_lines(table: pd.DataFrame) -> np.ndarray:
    """Mark the lines of the few orders that lie long after all others, as a mistyped year does.

    They follow a silence of over a month, which is also over twice as long as nearly any before.
    """
    none = np.zeros(len(table), bool)
    if table.empty or not is_dated(table):
        return none
    days = local_times(table).astype("datetime64[D]").astype(np.int64)
    open_days = np.sort(pd.unique(days))
    silences = np.diff(open_days)
    for place in np.flatnonzero(silences > _STRAY_SILENCE):
        # The longest is spared if it can be, since a year may be mistyped at the start too.
        earlier = np.sort(silences[:place])
        if len(earlier) < 3 or silences[place] <= 2 * earlier[-2]:
            continue
        late = days > open_days[place]
        orders = table.loc[late, "order_id"].nunique()
        before = table.loc[~late, "order_id"].nunique()
        if orders <= max(min(3, before / 5), 1, _MOST_STRAYS * before):
            return late
    return none


def without_strays(table: pd.DataFrame) -> pd.DataFrame:
    """The table without its `stray_lines`, which would set the end of the history."""
    strays = stray_lines(table) if "time" in table and "order_id" in table else np.zeros(0, bool)
    return table[~strays] if strays.any() else table


def join_orders(history: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """Join a later export, which may overlap the history, so that each order is there once.

    An order in both gains only its missing items. An id that a customer has had on another date is
    a new order, since some exports number from 1 again, and that date is added to the id.

    Args:
        history: Order lines with dates.
        later: Further order lines, with the same columns.

    Returns:
        All of `history`, unchanged, and then the lines of `later` that it lacks.

    Raises:
        DataError: If a table has no dates, or only the history has items.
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
    """The lines of both tables. Unlike `concat`, it keeps names as compact categories."""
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
    """What identifies each line, with every order's id as "customer/id" and also as `written`.

    The reader puts "customer/" before an order's id only in files where customers share ids.
    """
    keys = table.reindex(columns=[*_ORDER, "item"]).astype("str").fillna("")
    written = keys["order_id"]
    prefixed = np.strings.startswith(
        written.to_numpy("T"), (keys["customer_id"] + "/").to_numpy("T")
    )
    plain = written.where(prefixed, keys["customer_id"] + "/" + written)
    return keys.assign(order_id=plain, written=written, time=table["time"]).reset_index(drop=True)
