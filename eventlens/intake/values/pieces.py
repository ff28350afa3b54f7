"""A time in several columns -> one column of text, as if it had been written whole."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns import contents
from eventlens.intake.columns.time_columns import piece_of
from eventlens.intake.sheet import Sheet
from eventlens.intake.values.ids import as_ids
from eventlens.intake.values.years import dated

_SLOT = r"^(\d\d?:\d\d)-(\d\d?:\d\d)$"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"


def date_text(sheet: Sheet, names: Sequence[str]) -> Coded:
    """Months are spelt out where the headers say which piece is which, so none is mistaken."""
    if len(names) == 1:
        return sheet.columns[names[0]]
    columns = [as_ids(sheet.columns[name]) for name in names]
    pieces = {piece_of(sheet, name): column for name, column in zip(names, columns, strict=True)}
    if set(pieces) == {"", "year"} and contents.holds(pieces[""], contents.YEARLESS):
        return dated(pieces[""], pieces["year"])
    if len(pieces) == len(names) and "month" in pieces and set(pieces) <= {"day", "month", "year"}:
        spelt = dict(zip(map(str, range(1, 13)), _MONTHS.split(), strict=True))
        months = [spelt.get(text.lstrip("0"), text) for text in pieces["month"].categories]
        pieces["month"] = coded.rewrite(pieces["month"], pa.array(months, pa.large_string()))
        columns = [pieces[each] for each in ("day", "month", "year") if each in pieces]
    return _joined(columns, " ")


def clock_text(sheet: Sheet, names: Sequence[str]) -> Coded:
    """From an hour and a minute, from 915, 9.15 or a fraction of a day, to a clock."""
    if len(names) > 1:
        return _joined([as_ids(sheet.columns[name]) for name in names], ":")
    clocks = _starts(sheet.columns[names[0]])
    if contents.holds(clocks, contents.DOTTED_CLOCK, 0.99):
        clocks = coded.respell(clocks, r"(?i)^(\d+) ?(h|uhr)$", r"\1:00")
        clocks = coded.respell(clocks, r"(?i)^(\d+)([.h-]| h )", r"\1:")
        return coded.respell(clocks, r"^(\d+:\d+)[.-]", r"\1:")
    if contents.holds_day_fractions(clocks):
        days = pd.to_numeric(clocks.categories.str.replace(",", "."), errors="coerce")
        moments = pd.to_datetime(days, unit="D").round("s")
        return coded.rewrite(clocks, coded.text_array(moments.strftime("%H:%M:%S").fillna("?")))
    clocks = as_ids(clocks)
    # Among hours there is no 45, so that is a quarter to one without its zeros.
    if width := contents.digits_of_clock(clocks) or 4 * contents.holds(
        clocks, "2[5-9]|[345]\\d", 0.1
    ):
        padded = coded.respell(
            coded.respell(clocks, "^", "00000"), rf"^0*(\d{{{width}}}(\D|$))", r"\1"
        )
        spaced = coded.respell(padded, r"^(\d\d)(\d\d)(\d\d)(\d)", r"\1\2\3.\4")
        return coded.respell(
            coded.respell(spaced, r"^(\d\d)(\d\d)", r"\1:\2"), r"^(\d\d:\d\d)(\d)", r"\1:\2"
        )
    # A workbook's clock may come with the day on which its calendar starts.
    clocks = coded.respell(clocks, r"^(1899-12-3[01]|1900-01-01|1970-01-01)[ T]", "")
    return coded.respell(clocks, r"^(\d\d?)$", r"\1:00")


def _starts(clocks: Coded) -> Coded:
    """Slots such as 09:00-10:00 end after they start, which no offset from UTC does all day."""
    if not contents.holds(clocks, _SLOT, 0.9):
        return clocks
    slots = clocks.categories.str.extract(_SLOT).dropna()
    later = slots[1].str.zfill(5) > slots[0].str.zfill(5)
    return coded.respell(clocks, _SLOT, r"\1") if later.mean() > 0.9 else clocks


def with_endings(times: Coded, sheet: Sheet, names: Sequence[str]) -> Coded:
    """Milliseconds, and AM or PM."""
    for name in names:
        ending = as_ids(sheet.columns[name])
        if piece_of(sheet, name) == "half":
            times = coded.glue(times, ending, " ")
        else:
            digits = coded.rewrite(ending, pc.utf8_lpad(coded.distinct(ending), 3, "0"))
            times = coded.glue(times, digits, ".")
    return times


def _joined(columns: Sequence[Coded], between: str) -> Coded:
    """A row that lacks a piece gets a mark in its place, since the rest would be misread."""
    unknown = coded.constant("?", len(columns[0]))
    some = np.any([column.codes >= 0 for column in columns], axis=0)
    marked = (coded.where(some & (column.codes < 0), unknown, column) for column in columns)
    return reduce(partial(coded.glue, between=between), marked)
