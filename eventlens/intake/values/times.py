"""The time of each row, from one column or several."""

import dataclasses
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns import contents
from eventlens.intake.columns.contents import mostly
from eventlens.intake.columns.names import key
from eventlens.intake.columns.roles import Roles
from eventlens.intake.columns.time_columns import ENDINGS, FINE, piece_of, unused_pieces
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.options import Kind, Options
from eventlens.intake.sheet import Field, Sheet
from eventlens.intake.values import scales, zones
from eventlens.intake.values.dates import NOT_A_TIME, read_dates
from eventlens.intake.values.numbers import read_numbers
from eventlens.intake.values.pieces import clock_text, date_text, with_endings
from eventlens.intake.values.years import with_years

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
    notes: list[str] = dataclasses.field(default_factory=list)
    warnings: list[str] = dataclasses.field(default_factory=list)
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
        times.warnings.append(
            f"The time is read from {listed(pieces)} alone, though {listed(doubtful)} may hold "
            "part of it. If so, say it with --time, --time-of-day or --time-zone."
        )
    elif unused:
        times.notes.append(f"The time is whole in {listed(pieces)}; not used: {listed(unused)}.")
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
        return Times(column, seconds, seconds, warnings=[note])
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
        times.notes.append(f"Dates are read {order.replace('-', ' ')}.")
        times.settled["date_order"] = order
    if year is not None:
        said = times.notes if options.year else times.warnings
        said.append(f"The dates have no year. The first is taken to be in {year}; --year sets it.")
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
                times.warnings.append(
                    f"{quoted(name.upper())} has several meanings, and is taken as "
                    f"{zones.LIKELIEST[name]}. --time-zone says otherwise."
                )
    if wish:
        times.values[bare] = zones.to_utc(times.local[bare], zones.chosen(wish))
        times.notes.append(f"The file's clock is that of {wish}. Times are converted to UTC.")
        return
    converted = (times.values != times.local)[~np.isnat(times.local)].any()
    if converted:
        times.notes.append("Times are converted to UTC.")
    if (unclear := bare & written.notna()).any():
        cause = f"The zone in {times.field.cite(unclear)} is unknown or has several meanings."
        if len(known) > 1 or converted:
            raise IntakeError(cause, "Name it with --time-zone, as in Asia/Kolkata.")
        times.warnings.append(f"{cause} Times stay as written, unless --time-zone names it.")
    elif converted and bare.any():
        times.warnings.append(
            f"Some times have an offset from UTC, but {times.field.cite(bare)} has none, and is "
            "taken as UTC."
        )


def _seconds(clocks: Coded) -> np.ndarray:
    texts = pd.Series(clocks.categories).where(lambda each: each.str.match(_STOPWATCH))
    spans = pd.to_timedelta(texts.str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True))
    return spans.dt.total_seconds().to_numpy()


def _numbers(column: Field, kind: Kind, options: Options) -> Times:
    numbers, guessed = read_numbers(column, options.decimal_mark), options.time_format == "auto"
    scale = scales.guess_scale(column, numbers, kind) if guessed else options.time_format
    if scale == "number":
        unit = "day numbers" if kind == "orders" else "plain numbers, in the file's own unit"
        return Times(column, numbers, numbers, [f"Times are {unit}."], [], {"time_format": scale})
    dates = scales.to_dates(numbers, scale, guessed)
    note = f"The numbers in {quoted(column.name)} are {scales.TITLES[scale]}."
    local = scale in ("excel", "year") and options.time_zone
    return Times(
        column, zones.to_utc(dates, zones.chosen(local)) if local else dates, dates, [note]
    )
