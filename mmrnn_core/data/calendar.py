"""Dates as whole days since 1970, and a table as it stood at the end of one."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from eventlens_base.progress import Span
from mmrnn_core.data.history import History
from mmrnn_core.data.reading import DataError, read_history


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
