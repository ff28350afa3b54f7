"""A time in several columns -> one column of text, as if it had been written whole."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns import contents
from eventlens.intake.columns.time_columns import piece
from eventlens.intake.sheet import Sheet
from eventlens.intake.values.ids import as_ids

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"


def date_text(sheet: Sheet, names: Sequence[str]) -> Coded:
    """Months are spelt out where the headers say which piece is which, so none is mistaken."""
    if len(names) == 1:
        return sheet.columns[names[0]]
    columns = [as_ids(sheet.columns[name]) for name in names]
    pieces = {
        found[1]: column
        for name, column in zip(names, columns, strict=True)
        if (found := piece(sheet, name))
    }
    if len(pieces) == len(names) and "month" in pieces and set(pieces) <= {"day", "month", "year"}:
        spelt = dict(zip(map(str, range(1, 13)), _MONTHS.split(), strict=True))
        months = [spelt.get(text.lstrip("0"), text) for text in pieces["month"].categories]
        pieces["month"] = coded.rewrite(pieces["month"], pa.array(months, pa.large_string()))
        columns = [pieces[each] for each in ("day", "month", "year") if each in pieces]
    return _joined(columns, " ")


def clock_text(sheet: Sheet, names: Sequence[str]) -> Coded:
    """From an hour and a minute, from 915 or from a clock, to a clock."""
    columns = [as_ids(sheet.columns[name]) for name in names]
    if len(columns) > 1:
        return _joined(columns, ":")
    clocks = columns[0]
    if contents.holds_digit_clocks(clocks):
        width = 6 if contents.holds(clocks, r"\d{5,}", 0) else 4
        padded = coded.rewrite(clocks, pc.utf8_lpad(coded.distinct(clocks), width, "0"))
        return coded.respell(coded.respell(padded, r"(\d\d)", r"\1:"), ":$", "")
    # A workbook's clock may come with the day on which its calendar starts.
    clocks = coded.respell(clocks, r"^(1899-12-3[01]|1900-01-01|1970-01-01)[ T]", "")
    return coded.respell(clocks, r"^(\d\d?)$", r"\1:00")


def _joined(columns: Sequence[Coded], between: str) -> Coded:
    """A row that lacks a piece gets a mark in its place, since the rest would be misread."""
    unknown = coded.constant("?", len(columns[0]))
    some = np.any([column.codes >= 0 for column in columns], axis=0)
    marked = (coded.where(some & (column.codes < 0), unknown, column) for column in columns)
    return reduce(partial(coded.glue, between=between), marked)
