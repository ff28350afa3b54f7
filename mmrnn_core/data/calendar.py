"""Dates as whole days since 1970, and a table as it stood at the end of one."""

from datetime import date

import numpy as np
import pandas as pd

from mmrnn_core.data.reading import DataError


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
