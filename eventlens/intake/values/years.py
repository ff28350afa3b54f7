"""Years for dates that have none, as in syslog."""

from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns.contents import YEARLESS
from eventlens.intake.errors import IntakeError
from eventlens.intake.options import Options
from eventlens.intake.sheet import Field
from eventlens.intake.values.dates import NOT_A_TIME, read_dates

_LEAP_YEAR = 2000


def with_years(column: Field, options: Options) -> tuple[Field, int]:
    """The column with a year in each date, and the year of the first."""
    if options.year is not None and not 1000 <= options.year < 9000:
        raise IntakeError(f"The year must have four digits, as 2025 has, and {options.year} not.")
    trial = _dated(column, np.full(len(column.cells), _LEAP_YEAR))
    times = coded.spread(trial.cells, read_dates(trial, options.date_order).local, NOT_A_TIME)
    known = ~np.isnat(times)
    later = np.zeros(len(times), int)
    if known.any():
        later[known] = _new_years(times[known])
    first = options.year or _likeliest(times[known], later[known])
    return _dated(column, first + later), first


def dated(cells: Coded, years: Coded) -> Coded:
    """With each row's year between its day and its clock."""
    found = pc.extract_regex(coded.distinct(cells), f"(?i){YEARLESS}")
    day, rest = (
        coded.from_codes(cells.codes, pc.struct_field(found, part).fill_null(""))
        for part in ("day", "rest")
    )
    return coded.where(day.codes >= 0, coded.glue(coded.glue(day, years, " "), rest, ""), cells)


def _dated(column: Field, years: np.ndarray) -> Field:
    choices, codes = np.unique(years, return_inverse=True)
    return replace(column, cells=dated(column.cells, coded.from_codes(codes, pa.array(choices))))


def _new_years(times: np.ndarray) -> np.ndarray:
    """How many New Years come before each row."""
    steps = np.diff(times) / np.timedelta64(1, "D")
    if np.sign(np.where(np.abs(steps) > 300, -steps, steps)).sum() < 0:
        return _new_years(times[::-1])[::-1]
    turns = steps < -180
    if not (steps[~turns] < -1).any() and not (turns.any() and (steps > 300).any()):
        return np.r_[0, np.cumsum(turns)]
    # Rows in no order of time reach over New Year if they hold a winter and no summer.
    months = times.astype("M8[M]").astype(int) % 12 + 1
    winter = {12, 1} <= set(months) and not {6, 7} & set(months)
    return (months < 7) * int(winter)


def _likeliest(times: np.ndarray, later: np.ndarray) -> int:
    """The latest first year that puts no date in the future, and 29 February in a leap year."""
    today = date.today()
    year = today.year - int(later.max(initial=0))
    tomorrow = np.datetime64(today.replace(year=_LEAP_YEAR)) + 2
    year -= int((times[later == later.max(initial=0)] >= tomorrow).any())
    leap_days = later[times.astype("M8[D]") == np.datetime64(f"{_LEAP_YEAR}-02-29")]
    return year - int(year + leap_days[0]) % 4 if len(leap_days) else year
