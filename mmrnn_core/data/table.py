"""The user's table of order lines: its columns, its kinds of line and its calendar.

Most tables hold only purchases. *Transactions* also hold returns, which have a negative quantity,
cancelled lines, which have the quantity 0, and the lines of guests.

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
GUEST = "(guest)"  # the customer of a line that names none

_STRAY_SILENCE = 14  # days before a stray date, at least
_MOST_STRAYS = 0.02  # of the orders that the silence would have had, or else three
_FEWEST_MISSED = 20  # orders that a silence would have had, of at least a quarter as many customers
WRONG_YEAR = 300  # days of silence, which are suspect after a quarter as many orders of anybody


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


def is_coded(table: pd.DataFrame) -> bool:
    """Whether the table has both a code and a name for its items."""
    return "item_code" in table and "item_name" in table


def quantities(table: pd.DataFrame) -> np.ndarray:
    """Each line's quantity, which is 1 where the table gives no number."""
    if "quantity" not in table or not pd.api.types.is_numeric_dtype(table["quantity"]):
        return np.ones(len(table))
    column = table["quantity"]
    return (column.fillna(1) if column.hasnans else column).to_numpy(float)


def is_guest(table: pd.DataFrame) -> np.ndarray:
    """Which lines are those of guests."""
    if "customer_id" not in table:
        return np.zeros(len(table), bool)
    return (table["customer_id"] == GUEST).to_numpy(bool, na_value=False)


def is_purchase(table: pd.DataFrame) -> np.ndarray:
    """Which lines a known customer bought, whether or not they were returned later."""
    return (quantities(table) > 0) & ~is_guest(table)


def is_return(table: pd.DataFrame) -> np.ndarray:
    """Which lines a known customer returned."""
    return (quantities(table) < 0) & ~is_guest(table)


def codes_of(column: pd.Series) -> np.ndarray:
    """A number for each cell, which is the same for equal cells, and -1 for a blank."""
    return column.astype("category").cat.codes.to_numpy(np.int64)


def is_dated(table: pd.DataFrame) -> bool:
    """Whether the table's times are dates, rather than day numbers."""
    return pd.api.types.is_datetime64_dtype(table["time"])


def is_day(order_ids: pd.Index | pd.Series) -> np.ndarray:
    """Which ids are only a date, alone or after "customer/", as in a file without order numbers."""
    return np.asarray(order_ids.astype("str").str.fullmatch(r"(.*/)?\d{4}-\d\d-\d\d"), bool)


def as_days(times: pd.Series) -> np.ndarray:
    """Dates as days since 1970, or day numbers as they are. Raises DataError for anything else."""
    if pd.api.types.is_datetime64_dtype(times):
        return (times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    if pd.api.types.is_numeric_dtype(times) and np.isfinite(times).all():
        return times.to_numpy(dtype=float)
    raise DataError("The time column must hold dates without a time zone, or finite day numbers.")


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

    They follow a silence of over two weeks, in which the shop would have had many more orders, and
    which is over twice as long as it is used to.
    """
    none = np.zeros(len(table), bool)
    if not set(table) >= {"customer_id", "order_id", "time"} or not is_dated(table):
        return none
    days = local_times(table).astype("datetime64[D]").view(np.int64)
    open_days = np.sort(pd.unique(days))
    open_days = open_days[~np.isnat(open_days.view("datetime64[D]"))]
    silences = np.diff(open_days)
    for place in np.flatnonzero(silences > _STRAY_SILENCE):
        # Not the longest, since a year may be mistyped at the start too.
        if not place or silences[place] <= 2 * np.quantile(silences[:place], 0.99, method="lower"):
            continue
        late = days > open_days[place]
        recent = table[~late & (days > open_days[place] - silences[place])]
        missed = count_orders(recent)
        is_unlikely = missed >= _FEWEST_MISSED / 4
        if silences[place] < WRONG_YEAR:
            customers = recent["customer_id"].nunique()
            is_unlikely = missed >= _FEWEST_MISSED and customers >= _FEWEST_MISSED / 4
        if is_unlikely and count_orders(table[late]) <= max(3, _MOST_STRAYS * missed):
            return late
    return none


def without_strays(table: pd.DataFrame) -> pd.DataFrame:
    """The table without its `stray_lines`, which would set the end of the history."""
    strays = stray_lines(table)
    return table[~strays] if strays.any() else table


def count_orders(table: pd.DataFrame) -> int:
    """The number of orders that these lines belong to."""
    return int((~table.duplicated(["customer_id", "order_id"])).sum())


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
