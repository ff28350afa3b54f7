"""The time of each row, from one column or several."""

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

from eventlens.intake import sheet as coded
from eventlens.intake.columns import contents
from eventlens.intake.columns.contents import mostly
from eventlens.intake.columns.names import key
from eventlens.intake.columns.roles import ENDINGS, FINE, Roles, piece_of, unused_pieces
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.options import Kind, Options
from eventlens.intake.report import Message, warning
from eventlens.intake.sheet import Coded, Field, Sheet
from eventlens.intake.values import dates as zones
from eventlens.intake.values.dates import NOT_A_TIME, dated, read_dates, with_years
from eventlens.intake.values.ids import as_ids
from eventlens.intake.values.numbers import read_numbers

# MERGED scales
# Numbers in the time column: Unix and Excel times, years, or plain numbers.

# A scale's title, its microseconds per unit, and its value on 1970-01-01.
_SCALES = {
    "unix-seconds": ("Unix seconds", 1e6, 0),
    "unix-milliseconds": ("Unix milliseconds", 1e3, 0),
    "unix-microseconds": ("Unix microseconds", 1.0, 0),
    "unix-nanoseconds": ("Unix nanoseconds", 1e-3, 0),
    "excel": ("Excel dates", 86_400e6, 25_569),
}
TITLES = {scale: title for scale, (title, _, _) in _SCALES.items()} | {"year": "years"}
_RECENT = np.array(["1990", "2070"], "M8[us]").astype(float)
_READABLE = np.array(["1000", "9000"], "M8[us]").astype(float)
_CENTURY_IN_DAYS = 36_525


def to_dates(numbers: np.ndarray, scale: str, guessed: bool) -> np.ndarray:
    ticks = _year_starts(numbers) if scale == "year" else _microseconds(numbers, scale)
    readable = (ticks >= _READABLE[0]) & (ticks < _READABLE[1])
    if guessed and scale != "year":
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


def guess_scale(column: Field, numbers: np.ndarray, kind: Kind) -> str:
    """Numbers are dates only where nearly all of them then fall in recent decades."""
    name, known, uses = key(column.name), ~np.isnan(numbers), coded.uses(column.cells)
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


# MERGED pieces
# A time in several columns -> one column of text, as if it had been written whole.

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


# MERGED times
# The time of each row, from one column or several.

_COMPACT_DATE = (
    r"((?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))(\d{4}|\d{6}|\d{9})?(?:\.0)?"
)
_SPELT_DATE = r".*(\d[-/:t]\w|\d{8}_\d|\pL\pL|\d\.\d\d?\.\d|\d\. \d|\d \d\d? \d|年).*"
_WRAPPINGS = (
    (r"^/Date\((\d+)([+-]\d+)?\)/$", r"\1"),  # .NET
    (r"^(\d\d)(\d\d)( \d\d:.*)", r"\1-\2\3"),  # Google's logs: 0313 14:05:09
    (r"^[*.]?([A-Z][a-z]{2} +\d.*?):?$", r"\1"),  # Cisco marks a clock that is not in sync.
)
_STOPWATCH = r"^\d{1,6}:[0-5]\d(:[0-5]\d(\.\d+)?)?$"


@dataclass
class Times:
    field: Field
    values: np.ndarray  # For each distinct value: a datetime in UTC or NaT, or a float or NaN.
    local: np.ndarray  # The same as the clock showed it, which says what day it was.
    messages: list[Message] = dataclasses.field(default_factory=list)
    settled: dict[str, Any] = dataclasses.field(default_factory=dict)  # Options, as worked out.

    @property
    def dated(self) -> bool:
        return self.values.dtype.kind == "M"

    def of_rows(self) -> np.ndarray:
        return coded.spread(self.field.cells, self.values, NOT_A_TIME if self.dated else np.nan)

    def offsets(self) -> np.ndarray | None:
        """Each row's minutes ahead of UTC, unless all are 0."""
        if not self.dated:
            return None
        minutes = np.nan_to_num((self.local - self.values) / np.timedelta64(1, "m"))
        return (
            coded.spread(self.field.cells, minutes.astype(np.int16), 0) if minutes.any() else None
        )


def read_times(sheet: Sheet, roles: Roles, options: Options) -> Times:
    """A column is all dates or all numbers; the values of the rarer sort are unreadable."""
    names, beside = roles.columns["time"], roles.columns.get("time_of_day", [])
    endings = [name for name in beside if piece_of(sheet, name) in ENDINGS]
    days = _without_wrapping(date_text(sheet, names))
    complete = contents.holds_moments(days)
    clocks = [name for name in beside if name not in endings and not complete]
    pieces = (*names, *clocks, *endings)
    column = Field(" + ".join(names), days, sheet, pieces)
    if clocks:
        clock = with_endings(clock_text(sheet, clocks), sheet, endings)
        times = _with_clock(column, clock, roles.kind, options)
    else:
        times = _alone(
            replace(column, cells=with_endings(days, sheet, endings)), roles.kind, options
        )
    if times.dated and options.time_zone:
        times.local = zones.to_local(times.values, zones.chosen(options.time_zone))
    unused = [name for name in beside if name not in pieces]
    unused += unused_pieces(sheet, roles.kind, names, roles.used())
    whole = times.dated and (complete or bool(clocks))
    if doubtful := [name for name in unused if not whole or piece_of(sheet, name) in FINE]:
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


def _without_wrapping(cells: Coded) -> Coded:
    for pattern, replacement in _WRAPPINGS:
        if contents.holds(cells, pattern):
            return coded.respell(cells, pattern, replacement)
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


def _with_clock(column: Field, clocks: Coded, kind: Kind, options: Options) -> Times:
    column = _digits_as_dates(column, options) or column
    if mostly(column.cells, _SPELT_DATE):
        days = coded.respell(column.cells, contents.MIDNIGHT, "")
        return _dates(replace(column, cells=coded.glue(days, clocks, " ")), options)
    # The days are numbered, as in Excel, so the clock is a fraction.
    days = coded.spread(column.cells, read_numbers(column, options.decimal_mark), np.nan)
    codes, sums = pd.factorize(days + coded.spread(clocks, _seconds(clocks), 0) / 86_400)
    cells = coded.from_codes(codes, coded.text_array(pd.Index(sums).astype("str")))
    plain = replace(column, cells=cells, sheet=replace(column.sheet, semicolons=False))
    return _numbers(plain, kind, replace(options, decimal_mark="point"))


def _digits_as_dates(column: Field, options: Options) -> Field | None:
    """20240313 under any header, and 240313 under one that says "date". Excel's days are 45364."""
    if options.time_format != "auto":
        return None
    if mostly(column.cells, _COMPACT_DATE, 0.9):
        spaced = coded.respell(column.cells, f"^{_COMPACT_DATE}$", r"\1 \2")
        spaced = coded.respell(spaced, r"( \d{6})(\d{3})$", r"\1.\2")
        return replace(
            column, cells=coded.respell(spaced, r"^(\d{4})(\d\d)(\d\d)( $)?", r"\1-\2-\3")
        )
    named = re.search("date|datum|fecha", key(column.name))
    if (
        named
        and mostly(column.cells, contents.SHORT_DAY, 0.99)
        and not mostly(column.cells, r"[345]\d{4}", 0.99)
    ):
        padded = coded.respell(column.cells, r"^(\d{5})$", r"0\1")
        return replace(column, cells=coded.respell(padded, r"^(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3"))
    return None


def _dates(column: Field, options: Options) -> Times:
    year = None
    if mostly(column.cells, contents.YEARLESS):
        column, year = with_years(column, options)
    local, offset, zone, order = read_dates(column, options.date_order)
    times = Times(column, np.where(np.isnat(offset), local, local - offset), local)
    if order != "auto":
        times.messages.append(Message(f"Dates are read {order.replace('-', ' ')}."))
        times.settled["date_order"] = order
    if year is not None:
        times.messages.append(
            Message(
                f"The dates have no year. The first is taken to be in {year}.",
                flags="--year sets it.",
                controls="“Year” on Upload sets it.",
                is_warning=not options.year,
            )
        )
        times.settled["year"] = year
    _apply_zones(times, zone, np.isnat(offset) & ~np.isnat(local), options.time_zone)
    return times


def _apply_zones(times: Times, written: Coded, bare: np.ndarray, wish: str | None) -> None:
    """`bare` marks the values without an offset in figures, and `written` has their zones."""
    known = {name: zones.written(name) for name in written[bare].dropna().unique()}
    for name, zone in known.items():
        if zone and not (wish and name in zones.LIKELIEST):
            named = bare & (written == name)
            times.values[named] = zones.to_utc(times.local[named], zone)
            bare = bare & ~named
            if name in zones.LIKELIEST:
                times.messages.append(
                    warning(
                        f"{quoted(name.upper())} has several meanings, and is taken as "
                        f"{zones.LIKELIEST[name]}.",
                        flags="--time-zone says otherwise.",
                        controls="“Time zone” on Upload says otherwise.",
                    )
                )
    if wish:
        times.values[bare] = zones.to_utc(times.local[bare], zones.chosen(wish))
        times.messages.append(
            Message(f"The file's clock is that of {wish}. Times are converted to UTC.")
        )
        return
    converted = (times.values != times.local)[~np.isnat(times.local)].any()
    if converted:
        times.messages.append(Message("Times are converted to UTC."))
    if (unclear := bare & written.notna()).any():
        cause = f"The zone in {times.field.cite(unclear)} is unknown or has several meanings."
        if len(known) > 1 or converted:
            raise IntakeError(cause, "Name it with --time-zone, as in Asia/Kolkata.")
        times.messages.append(
            warning(
                f"{cause} Times stay as written.",
                summary="A time zone is unknown or has several meanings. Times stay as written.",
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


def _seconds(clocks: Coded) -> np.ndarray:
    texts = pd.Series(clocks.categories).where(lambda each: each.str.match(_STOPWATCH))
    spans = pd.to_timedelta(texts.str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True))
    return spans.dt.total_seconds().to_numpy()


def _numbers(column: Field, kind: Kind, options: Options) -> Times:
    numbers, guessed = read_numbers(column, options.decimal_mark), options.time_format == "auto"
    scale = guess_scale(column, numbers, kind) if guessed else options.time_format
    if scale == "number":
        unit = "day numbers" if kind == "orders" else "plain numbers, in the file's own unit"
        return Times(
            column, numbers, numbers, [Message(f"Times are {unit}.")], {"time_format": scale}
        )
    dates = to_dates(numbers, scale, guessed)
    note = Message(f"The numbers in {quoted(column.name)} are {TITLES[scale]}.")
    local = scale in ("excel", "year") and options.time_zone
    return Times(
        column, zones.to_utc(dates, zones.chosen(local)) if local else dates, dates, [note]
    )
