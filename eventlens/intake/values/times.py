"""The time of each row, from one column or several.

Pieces such as a date and a clock are first joined into one text, as if it had been written whole.
Numbers may be Unix times, Excel dates, years, or plain numbers.
"""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.columns.recognition import (
    COMPACT_DAY,
    DOTTED_CLOCK,
    MIDNIGHT,
    SHORT_DAY,
    YEARLESS,
    digits_of_clock,
    holds,
    holds_day_fractions,
    holds_moments,
    key,
    mostly,
)
from eventlens.intake.columns.roles import Roles
from eventlens.intake.columns.time_pieces import ENDINGS, FINE, piece_of, unused_pieces
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.options import Kind, Options
from eventlens.intake.raw_table import Field, RawTable, TextColumn, text_array
from eventlens.intake.report import Message, warning
from eventlens.intake.values.dates import (
    AMBIGUOUS_ZONES,
    NOT_A_TIME,
    chosen_zone,
    read_dates,
    to_local,
    to_utc,
    with_year_column,
    with_years,
    written_zone,
)
from eventlens.intake.values.ids import as_ids
from eventlens.intake.values.numbers import read_numbers

# A scale's title, its microseconds per unit, and its value on 1970-01-01.
_SCALES = {
    "unix-seconds": ("Unix seconds", 1e6, 0),
    "unix-milliseconds": ("Unix milliseconds", 1e3, 0),
    "unix-microseconds": ("Unix microseconds", 1.0, 0),
    "unix-nanoseconds": ("Unix nanoseconds", 1e-3, 0),
    "excel": ("Excel dates", 86_400e6, 25_569),
}
_TITLES = {scale: title for scale, (title, _, _) in _SCALES.items()} | {"year": "years"}
_RECENT = np.array(["1990", "2070"], "M8[us]").astype(float)
_READABLE = np.array(["1000", "9000"], "M8[us]").astype(float)
_CENTURY_IN_DAYS = 36_525

_SLOT = r"^(\d\d?:\d\d)-(\d\d?:\d\d)$"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"

_COMPACT_DATE = rf"({COMPACT_DAY})(\d{{4}}|\d{{6}}|\d{{9}})?(?:\.0)?"
_SPELT_DATE = r".*(\d[-/:t]\w|\d{8}_\d|\pL\pL|\d\.\d\d?\.\d|\d\. \d|\d \d\d? \d|年).*"
_WRAPPINGS = (
    (r"^/Date\((\d+)([+-]\d+)?\)/$", r"\1"),  # .NET
    (r"^(\d\d)(\d\d)( \d\d:.*)", r"\1-\2\3"),  # Google's logs: 0313 14:05:09
    (r"^[*.]?([A-Z][a-z]{2} +\d.*?):?$", r"\1"),  # Cisco marks a clock that is not in sync.
)
_STOPWATCH = r"^\d{1,6}:[0-5]\d(:[0-5]\d(\.\d+)?)?$"

_YEAR = np.timedelta64(365, "D")


@dataclass
class Times:
    """A column of times as it was read, with what there is to tell of how."""

    field: Field
    values: np.ndarray  # For each distinct value: a datetime in UTC or NaT, or a float or NaN.
    local: np.ndarray  # The same as the clock showed it, which says what day it was.
    messages: list[Message] = dataclasses.field(default_factory=list)
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)  # Options, as worked out.

    @property
    def dated(self) -> bool:
        """Whether they are dates, and not plain numbers."""
        return self.values.dtype.kind == "M"

    def of_rows(self) -> np.ndarray:
        """The time of each row."""
        return self.field.cells.spread(self.values, NOT_A_TIME if self.dated else np.nan)

    def offsets(self) -> np.ndarray | None:
        """Each row's minutes ahead of UTC, unless all are 0."""
        if not self.dated:
            return None
        minutes = np.nan_to_num((self.local - self.values) / np.timedelta64(1, "m"))
        return self.field.cells.spread(minutes.astype(np.int16), 0) if minutes.any() else None


def read_times(raw: RawTable, roles: Roles, options: Options) -> Times:
    """The times in the columns that `roles` name.

    A column is all dates or all numbers, and the values of the rarer sort are unreadable.
    """
    names, beside = roles.columns["time"], roles.columns.get("time_of_day", [])
    endings = [name for name in beside if piece_of(raw, name) in ENDINGS]
    days = _without_wrapping(_date_text(raw, names))
    complete = holds_moments(days)
    clocks = [name for name in beside if name not in endings and not complete]
    pieces = (*names, *clocks, *endings)
    column = Field(" + ".join(names), days, raw, pieces)
    if clocks:
        clock = _with_endings(_clock_text(raw, clocks), raw, endings)
        times = _with_clock(column, clock, roles.kind, options)
    else:
        times = _alone(
            replace(column, cells=_with_endings(days, raw, endings)), roles.kind, options
        )
    if times.dated and options.time_zone:
        times.local = to_local(times.values, chosen_zone(options.time_zone))
    unused = [name for name in beside if name not in pieces]
    taken = {name for each in roles.columns.values() for name in each}
    unused += unused_pieces(raw, roles.kind, names, taken)
    whole = times.dated and (complete or bool(clocks))
    if doubtful := [name for name in unused if not whole or piece_of(raw, name) in FINE]:
        times.messages.append(
            warning(
                f"The time is read from {listed(pieces)} alone, though {listed(doubtful)} may hold "
                "part of it.",
                flags="If so, say it with --time, --time-of-day or --time-zone.",
                controls="If so, say it with “Time”, “Time of day” or “Time zone” on Upload.",
            )
        )
    elif unused:
        times.messages.append(
            Message(f"The time is whole in {listed(pieces)}; not used: {listed(unused)}.")
        )
    return times


def strays(values: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Mark the times that lie far from the bulk, such as the year 1900 for "unknown".

    `values` are distinct times, and `uses` has the number of rows of each.
    """
    dated = values.dtype.kind == "M"
    used = np.flatnonzero(uses)
    order = used[np.argsort(values[used])]
    times, below = values[order], np.cumsum(uses[order])
    found = np.zeros(len(values), bool)
    if len(times) < 3 or (not dated and below[-1] < 10):
        return found
    # Plain numbers are often delays, whose tail is long by nature.
    share, factor = (0.25, 3) if dated else (0.05, 20)
    few = max(1, int(share * below[-1]))
    low, high = np.searchsorted(below, [few, below[-1] - few - 1], side="right")
    bulk = (times[high] - times[min(low, high)]) / (1 - 2 * share)
    if not bulk and not dated:
        return found
    silences = np.flatnonzero(
        np.diff(times) > (max(factor * bulk, 2 * _YEAR) if dated else factor * bulk)
    )
    for place in silences:
        if place < low:
            found[order[: place + 1]] = True
        elif place >= high:
            found[order[place + 1 :]] = True
    return found


def _without_wrapping(cells: TextColumn) -> TextColumn:
    for pattern, replacement in _WRAPPINGS:
        if holds(cells, pattern):
            return cells.respell(pattern, replacement)
    return cells


def _alone(column: Field, kind: Kind, options: Options) -> Times:
    if days := _digits_as_dates(column, options):
        return _dates(days, options)
    if kind == "events" and mostly(column.cells, _STOPWATCH):
        note = "Times have no date. They are read as hours:minutes:seconds, and given in seconds."
        seconds = _seconds(column.cells)
        return Times(column, seconds, seconds, [warning(note)])
    return (
        _dates(column, options)
        if mostly(column.cells, _SPELT_DATE)
        else _numbers(column, kind, options)
    )


def _with_clock(column: Field, clocks: TextColumn, kind: Kind, options: Options) -> Times:
    column = _digits_as_dates(column, options) or column
    if mostly(column.cells, _SPELT_DATE):
        days = column.cells.respell(MIDNIGHT, "")
        return _dates(replace(column, cells=days.join(clocks, " ")), options)
    # The days are numbered, as in Excel, so the clock is a fraction.
    numbers = column.cells.spread(read_numbers(column, options.decimal_mark), np.nan)
    codes, sums = pd.factorize(numbers + clocks.spread(_seconds(clocks), 0) / 86_400)
    cells = TextColumn.from_codes(codes, text_array(pd.Index(sums).astype("str")))
    plain = replace(column, cells=cells, raw=replace(column.raw, semicolons=False))
    return _numbers(plain, kind, replace(options, decimal_mark="point"))


def _digits_as_dates(column: Field, options: Options) -> Field | None:
    """20240313 under any header, and 240313 under one that says "date". Excel's days are 45364."""
    if options.time_format != "auto":
        return None
    if mostly(column.cells, _COMPACT_DATE, 0.9):
        spaced = column.cells.respell(f"^{_COMPACT_DATE}$", r"\1 \2")
        spaced = spaced.respell(r"( \d{6})(\d{3})$", r"\1.\2")
        return replace(column, cells=spaced.respell(r"^(\d{4})(\d\d)(\d\d)( $)?", r"\1-\2-\3"))
    named = re.search("date|datum|fecha", key(column.name))
    if (
        named
        and mostly(column.cells, SHORT_DAY, 0.99)
        and not mostly(column.cells, r"[345]\d{4}", 0.99)
    ):
        padded = column.cells.respell(r"^(\d{5})$", r"0\1")
        return replace(column, cells=padded.respell(r"^(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3"))
    return None


def _dates(column: Field, options: Options) -> Times:
    year = None
    if mostly(column.cells, YEARLESS):
        column, year = with_years(column, options)
    local, offset, zone, order = read_dates(column, options.date_order)
    times = Times(column, np.where(np.isnat(offset), local, local - offset), local)
    if order != "auto":
        times.messages.append(Message(f"Dates are read {order.replace('-', ' ')}."))
        times.settings["date_order"] = order
    if year is not None:
        times.messages.append(
            Message(
                f"The dates have no year. The first is taken to be in {year}.",
                flags="--year sets it.",
                controls="“Year” on Upload sets it.",
                is_warning=not options.year,
            )
        )
        times.settings["year"] = year
    _apply_zones(times, zone, np.isnat(offset) & ~np.isnat(local), options.time_zone)
    return times


def _apply_zones(times: Times, written: TextColumn, bare: np.ndarray, wish: str | None) -> None:
    """`bare` marks the values without an offset in figures, and `written` has their zones."""
    known = {name: written_zone(name) for name in written[bare].compact().categories}
    for name, zone in known.items():
        beside, meanings = AMBIGUOUS_ZONES.get(name, ("", {}))
        if meanings and not wish and beside not in known:
            example = times.field.cite(bare & written.isin([name]))
            cause = f"The zone in {example} has several meanings. Which is it?"
            raise Question(cause, "time_zone", meanings, "Or name another zone.")
        if zone and not (wish and name in AMBIGUOUS_ZONES):
            named = bare & written.isin([name])
            times.values[named] = to_utc(times.local[named], zone)
            bare = bare & ~named
    if wish:
        times.values[bare] = to_utc(times.local[bare], chosen_zone(wish))
        times.messages.append(
            Message(f"The file's clock is that of {wish}. Times are converted to UTC.")
        )
        return
    converted = (times.values != times.local)[~np.isnat(times.local)].any()
    if converted:
        times.messages.append(Message("Times are converted to UTC."))
    if (unclear := bare & written.notna()).any():
        cause = f"The zone in {times.field.cite(unclear)} is unknown."
        if len(known) > 1 or converted:
            raise IntakeError(cause, "Name it with --time-zone, as in Asia/Kolkata.")
        times.messages.append(
            warning(
                f"{cause} Times stay as written.",
                summary="A time zone is unknown. Times stay as written.",
                flags="--time-zone names it.",
                controls="“Time zone” on Upload names it.",
            )
        )
    elif converted and bare.any():
        times.messages.append(
            warning(
                f"Some times have an offset from UTC, but {times.field.cite(bare)} has none, and "
                "is taken as UTC.",
                summary="Some times have an offset from UTC. The others are taken as UTC.",
            )
        )


def _seconds(clocks: TextColumn) -> np.ndarray:
    texts = pd.Series(clocks.categories).where(lambda each: each.str.match(_STOPWATCH))
    spans = pd.to_timedelta(texts.str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True))
    return spans.dt.total_seconds().to_numpy()


def _numbers(column: Field, kind: Kind, options: Options) -> Times:
    numbers, detected = read_numbers(column, options.decimal_mark), options.time_format == "auto"
    scale = _detect_scale(column, numbers, kind) if detected else options.time_format
    if scale == "number":
        unit = "day numbers" if kind == "orders" else "plain numbers, in the file's own unit"
        return Times(
            column, numbers, numbers, [Message(f"Times are {unit}.")], {"time_format": scale}
        )
    dates = _to_dates(numbers, scale, detected)
    note = Message(f"The numbers in {quoted(column.name)} are {_TITLES[scale]}.")
    if scale in ("excel", "year") and options.time_zone:  # Unix times are in UTC already.
        return Times(column, to_utc(dates, chosen_zone(options.time_zone)), dates, [note])
    return Times(column, dates, dates, [note])


def _to_dates(numbers: np.ndarray, scale: str, detected: bool) -> np.ndarray:
    ticks = _year_starts(numbers) if scale == "year" else _microseconds(numbers, scale)
    readable = (ticks >= _READABLE[0]) & (ticks < _READABLE[1])
    if detected and scale != "year":
        # A stray 0, or milliseconds among seconds, would land decades or millennia away.
        readable &= ticks > 1e14 if scale != "excel" else numbers > 366
    return np.where(readable, np.where(readable, ticks, 0).astype("M8[us]"), NOT_A_TIME)


def _microseconds(numbers: np.ndarray, scale: str) -> np.ndarray:
    _, size, zero = _SCALES[scale]
    ticks = (numbers - zero) * size
    # Excel's days are often printed with five decimals, which is good to a second.
    return np.round(ticks, -6 if scale == "excel" else 0)


def _year_starts(numbers: np.ndarray) -> np.ndarray:
    years = np.where((numbers >= 1000) & (numbers < 9000), numbers, 0)
    starts = (years.astype(int) - 1970).astype("M8[Y]").astype("M8[us]").astype(float)
    return starts + np.round(years % 1 * 365) * 86_400e6


def _detect_scale(column: Field, numbers: np.ndarray, kind: Kind) -> str:
    """Numbers are dates only where nearly all of them then fall in recent decades."""
    name, known, uses = key(column.name), ~np.isnan(numbers), column.cells.uses()
    for scale in _SCALES:
        ticks = _microseconds(numbers, scale)
        recent = uses[(ticks >= _RECENT[0]) & (ticks < _RECENT[1])].sum()
        # Five-digit numbers are too common to be dates without a hint.
        hinted = scale != "excel" or kind == "orders" or re.search("date|stamp|datum|fecha", name)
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


def _date_text(raw: RawTable, names: Sequence[str]) -> TextColumn:
    """Months are spelt out where the headers say which piece is which, so none is mistaken."""
    if len(names) == 1:
        return raw.columns[names[0]]
    columns = [as_ids(raw.columns[name]) for name in names]
    pieces = {piece_of(raw, name): column for name, column in zip(names, columns, strict=True)}
    if set(pieces) == {"", "year"} and holds(pieces[""], YEARLESS):
        return with_year_column(pieces[""], pieces["year"])
    if len(pieces) == len(names) and "month" in pieces and set(pieces) <= {"day", "month", "year"}:
        spelt = dict(zip(map(str, range(1, 13)), _MONTHS.split(), strict=True))
        months = [spelt.get(text.lstrip("0"), text) for text in pieces["month"].categories]
        pieces["month"] = pieces["month"].rewrite(pa.array(months, pa.large_string()))
        columns = [pieces[each] for each in ("day", "month", "year") if each in pieces]
    return _joined(columns, " ")


def _clock_text(raw: RawTable, names: Sequence[str]) -> TextColumn:
    """From an hour and a minute, from 915, 9.15 or a fraction of a day, to a clock."""
    if len(names) > 1:
        return _joined([as_ids(raw.columns[name]) for name in names], ":")
    clocks = _starts(raw.columns[names[0]])
    if holds(clocks, DOTTED_CLOCK, 0.99):
        clocks = clocks.respell(r"(?i)^(\d+) ?(h|uhr)$", r"\1:00")
        clocks = clocks.respell(r"(?i)^(\d+)([.h-]| h )", r"\1:")
        return clocks.respell(r"^(\d+:\d+)[.-]", r"\1:")
    if holds_day_fractions(clocks):
        days = pd.to_numeric(clocks.categories.str.replace(",", "."), errors="coerce")
        moments = pd.to_datetime(days, unit="D").round("s")
        return clocks.rewrite(text_array(moments.strftime("%H:%M:%S").fillna("?")))
    clocks = as_ids(clocks)
    # Among hours there is no 45, so that is a quarter to one without its zeros.
    width = digits_of_clock(clocks)
    if not width and holds(clocks, r"2[5-9]|[345]\d", 0.1):
        width = 4
    if width:
        clocks = clocks.respell("^", "00000").respell(rf"^0*(\d{{{width}}}(\D|$))", r"\1")
        clocks = clocks.respell(r"^(\d\d)(\d\d)(\d\d)(\d)", r"\1\2\3.\4")
        return clocks.respell(r"^(\d\d)(\d\d)", r"\1:\2").respell(r"^(\d\d:\d\d)(\d)", r"\1:\2")
    # A workbook's clock may come with the day on which its calendar starts.
    clocks = clocks.respell(r"^(1899-12-3[01]|1900-01-01|1970-01-01)[ T]", "")
    return clocks.respell(r"^(\d\d?)$", r"\1:00")


def _starts(clocks: TextColumn) -> TextColumn:
    """Slots such as 09:00-10:00 end after they start, which no offset from UTC does all day."""
    if not holds(clocks, _SLOT, 0.9):
        return clocks
    slots = clocks.categories.str.extract(_SLOT).dropna()
    later = slots[1].str.zfill(5) > slots[0].str.zfill(5)
    return clocks.respell(_SLOT, r"\1") if later.mean() > 0.9 else clocks


def _with_endings(times: TextColumn, raw: RawTable, names: Sequence[str]) -> TextColumn:
    """Milliseconds, and AM or PM."""
    for name in names:
        ending = as_ids(raw.columns[name])
        if piece_of(raw, name) == "half":
            times = times.join(ending, " ")
        else:
            digits = ending.rewrite(pc.utf8_lpad(ending.texts, 3, "0"))
            times = times.join(digits, ".")
    return times


def _joined(columns: Sequence[TextColumn], between: str) -> TextColumn:
    """A row that lacks a piece gets a mark in its place, since the rest would be misread."""
    unknown = TextColumn.constant("?", len(columns[0]))
    some = np.any([column.codes >= 0 for column in columns], axis=0)
    marked = (unknown.where(some & (column.codes < 0), column) for column in columns)
    return reduce(partial(TextColumn.join, between=between), marked)
