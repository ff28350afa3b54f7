"""The time column: dates, Unix and Excel times, or plain numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from eventlens.intake import coded
from eventlens.intake.errors import Question, quoted
from eventlens.intake.layouts import key
from eventlens.intake.options import Kind, Options
from eventlens.intake.roles import Roles
from eventlens.intake.sheet import Field, Sheet
from eventlens.intake.values.dates import NOT_A_TIME, read_dates
from eventlens.intake.values.numbers import read_numbers

# A scale's title, its microseconds per unit, and its value on 1970-01-01.
_SCALES = {
    "unix-seconds": ("Unix seconds", 1e6, 0),
    "unix-milliseconds": ("Unix milliseconds", 1e3, 0),
    "unix-microseconds": ("Unix microseconds", 1.0, 0),
    "unix-nanoseconds": ("Unix nanoseconds", 1e-3, 0),
    "excel": ("Excel dates", 86_400e6, 25_569),
}
_RECENT = np.array(["1990", "2070"], "M8[us]").astype(float)
_READABLE = np.array(["1000", "9000"], "M8[us]").astype(float)
_COMPACT_DATE = r"((?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))(\d{4}|\d{6})?(?:\.0)?"
_STOPWATCH = r"^\d{1,6}:[0-5]\d(:[0-5]\d(\.\d+)?)?$"
_CENTURY_IN_DAYS = 36_525


@dataclass
class Times:
    field: Field
    values: np.ndarray  # For each distinct value: a datetime in UTC or NaT, or a float or NaN.
    local: np.ndarray  # The same as the clock showed it, which says what day it was.
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def of_rows(self) -> np.ndarray:
        blank = NOT_A_TIME if self.values.dtype.kind == "M" else np.nan
        return coded.spread(self.field.cells, self.values, blank)


def read_times(sheet: Sheet, roles: Roles, options: Options) -> Times:
    """A column is all dates or all numbers; the values of the rarer sort are unreadable."""
    column = sheet.field(roles["time"])
    if "time_of_day" in roles:
        # Workbooks and databases give a midnight to dates that have no time.
        days = pc.replace_substring_regex(
            coded.distinct(column.cells), r"[ T]00:00(:00)?[.0]*$", ""
        )
        clocks = sheet.columns[roles["time_of_day"]]
        cells = coded.glue(coded.rewrite(column.cells, days), clocks, " ")
        return _dates(replace(column, cells=cells), options)
    texts, uses = coded.distinct(column.cells), coded.uses(column.cells)

    def most(values: np.ndarray, share: float = 0.5) -> bool:
        return bool(uses[values].sum() > share * uses.sum())

    if options.time_format == "auto" and most(coded.matches(texts, _COMPACT_DATE), 0.9):
        spaced = pc.replace_substring_regex(texts, f"^{_COMPACT_DATE}$", r"\1 \2")
        spaced = pc.utf8_rtrim(spaced, " ")
        return _dates(replace(column, cells=coded.rewrite(column.cells, spaced)), options)
    if roles.kind == "events" and most(coded.matches(texts, _STOPWATCH)):
        return _stopwatch(column)
    if most(coded.matches(texts, r".*(\d[-/:]\w|\pL\pL|\d\.\d\d?\.\d|\d\. \d|年).*")):
        return _dates(column, options)
    return _numbers(column, uses, roles.kind, options)


def _dates(column: Field, options: Options) -> Times:
    local, offset, order = read_dates(column, options.date_order)
    zoned = ~np.isnat(offset) & ~np.isnat(local)
    notes, warnings = [f"Dates are read {order.replace('-', ' ')}."] * (order != "auto"), []
    if (offset[zoned] != np.timedelta64(0)).any():
        notes.append("Times are converted to UTC.")
        if (bare := ~zoned & ~np.isnat(local)).any():
            warnings.append(
                f"Some times have an offset from UTC, but {column.cite(bare)} has none, and is "
                "taken as UTC."
            )
    return Times(column, np.where(zoned, local - offset, local), local, notes, warnings)


def _stopwatch(column: Field) -> Times:
    texts = pd.Series(column.cells.categories).where(lambda each: each.str.match(_STOPWATCH))
    seconds = pd.to_timedelta(texts.str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True))
    seconds = seconds.dt.total_seconds().to_numpy()
    note = "Times have no date. They are read as hours:minutes:seconds, and given in seconds."
    return Times(column, seconds, seconds, warnings=[note])


def _numbers(column: Field, uses: np.ndarray, kind: Kind, options: Options) -> Times:
    numbers = read_numbers(column, options.decimal_mark)
    scale: str = options.time_format
    if scale == "auto":
        scale = _scale(column, numbers, uses, kind)
    if scale == "number":
        unit = "day numbers" if kind == "orders" else "plain numbers, in the file's own unit"
        return Times(column, numbers, numbers, [f"Times are {unit}."])
    if scale == "year":
        title, ticks = "years", _year_starts(numbers)
    else:
        title, ticks = _SCALES[scale][0], _microseconds(numbers, scale)
    readable = (ticks >= _READABLE[0]) & (ticks < _READABLE[1])
    if options.time_format == "auto" and scale != "year":
        # A stray 0, or milliseconds among seconds, would land decades or millennia away.
        readable &= ticks > 1e14 if scale != "excel" else numbers > 366
    dates = np.where(readable, np.where(readable, ticks, 0).astype("M8[us]"), NOT_A_TIME)
    return Times(column, dates, dates, [f"The numbers in {quoted(column.name)} are {title}."])


def _microseconds(numbers: np.ndarray, scale: str) -> np.ndarray:
    _, size, zero = _SCALES[scale]
    ticks = (numbers - zero) * size
    # Excel's days are often printed with five decimals, which is good to a second.
    return np.round(ticks, -6 if scale == "excel" else 0)


def _year_starts(numbers: np.ndarray) -> np.ndarray:
    years = np.where((numbers >= 1000) & (numbers < 9000), numbers, 0)
    starts = (years.astype(int) - 1970).astype("M8[Y]").astype("M8[us]").astype(float)
    return starts + np.round(years % 1 * 365) * 86_400e6


def _scale(column: Field, numbers: np.ndarray, uses: np.ndarray, kind: Kind) -> str:
    """Numbers are dates only where nearly all of them then fall in recent decades."""
    name, known = key(column.name), ~np.isnan(numbers)
    for scale in _SCALES:
        ticks = _microseconds(numbers, scale)
        recent = uses[(ticks >= _RECENT[0]) & (ticks < _RECENT[1])].sum()
        # Five-digit numbers are too common to be dates without a hint.
        hinted = scale != "excel" or kind == "orders" or re.search("date|stamp", name)
        if hinted and recent > 0.9 * uses[known].sum():
            return scale
    if kind == "events" or not known.any():
        return "number"
    if "year" in name:
        return "year"
    if np.ptp(numbers[known]) > _CENTURY_IN_DAYS:
        last = column.cite(numbers == np.nanmax(numbers))
        raise Question(
            f"As day numbers, the times would span over a century, up to {last}. What are they?",
            "time_format",
            {"unix-seconds": "Seconds", "unix-milliseconds": "Milliseconds", "number": "Days"},
        )
    return "number"
