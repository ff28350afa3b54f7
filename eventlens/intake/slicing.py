"""Which rows of a table a slice keeps."""

import operator
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from eventlens.intake import coded
from eventlens.intake.clock import local_times, read_period, typed
from eventlens.intake.columns import contents
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.sheet import Field, Sheet
from eventlens.intake.values.dates import NOT_A_TIME, read_dates
from eventlens.intake.values.ids import look_alike
from eventlens.intake.values.numbers import read_numbers

SIGNS = {"!=": "is not", "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least"}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def holding(column: pd.Series, wishes: Sequence[str], lenient: bool = False) -> np.ndarray:
    """Which rows have one of the values. Unless `lenient`, one that none has is a typo."""
    if not wishes:
        return np.zeros(len(column), bool)
    cells = column.astype("category").array
    is_number = cells.categories.dtype.kind in "iuf"
    known = cells.categories.map("{:.15g}".format) if is_number else cells.categories
    known, values = look_alike(known.astype("str")), look_alike(pd.Index(wishes, dtype="str"))
    for value in () if lenient else values.difference(known):
        close = known[known.str.casefold().str.contains(value.casefold(), regex=False)]
        hint = f" Similar: {listed(close, most=5)}." if len(close) else ""
        raise IntakeError(f"No row has {quoted(value)} as its {column.name}.{hint}")
    return coded.spread(cells, known.isin(values), False)


def meeting(
    table: pd.DataFrame, name: str, sign: str, value: str, lenient: bool = False
) -> np.ndarray:
    """Which rows meet a condition. A blank is unequal to everything, and neither more nor less."""
    if sign not in SIGNS:
        raise IntakeError(f"{quoted(sign)} is no comparison; it may be {listed(SIGNS)}.")
    if name == "time":
        if sign == "!=":
            return meeting(table, name, "<", value) | meeting(table, name, ">", value)
        return _compared(table["time"].to_numpy(), local_times(table).to_numpy(), sign, value)
    if sign == "!=":
        return ~holding(table[name], [value], lenient)
    values = _ordered(table[name])
    try:
        return _compared(values, values, sign, value)
    except IntakeError as error:
        sort = "dates, such as 2024-03-31" if values.dtype.kind == "M" else "numbers"
        cause = f"{quoted(name)} holds {sort}, and {quoted(typed(value))} is not one."
        raise IntakeError(cause) from error


def _compared(utc: np.ndarray, local: np.ndarray, sign: str, value: str) -> np.ndarray:
    """A date stands for its whole day, on the file's clock unless it names a zone."""
    first, last = read_period(value, utc.dtype.kind == "M")
    bound = first if sign in ("<", ">=") else last
    if not isinstance(bound, pd.Timestamp):
        return _COMPARISONS[sign](utc, bound)
    return _COMPARISONS[sign](utc if bound.tz else local, bound.to_datetime64())


def _ordered(column: pd.Series) -> np.ndarray:
    """The numbers or dates that a column of text holds."""
    if column.dtype.kind in "iuf":
        return column.to_numpy()
    cells = column.astype("category").array
    lines = np.arange(1, len(cells) + 1)
    sheet = Sheet("the data set", {}, coded.constant("the data set", len(cells)), lines)
    field = Field(str(column.name), cells, sheet)
    if contents.holds(cells, contents.DATE):
        with suppress(IntakeError):
            return coded.spread(cells, read_dates(field, "auto").local, NOT_A_TIME)
    elif contents.holds(cells, contents.NUMBER):
        with suppress(IntakeError):
            return coded.spread(cells, read_numbers(field, "auto"), np.nan)
    raise IntakeError(
        f"{quoted(column.name)} has values such as {listed(cells.categories[:3])}, which are not "
        "clearly numbers or dates. It can be compared with = and != only."
    )
