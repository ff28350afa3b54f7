"""Text -> dates and times, in the spellings that exports use.

General parsers guess value by value, and so swap day and month in part of a column; and pandas
finds no format for "13-Mar-24" or "3/13/2024 2:05 PM". So each value is cut into its day, clock
and zone, and pandas reads the days with one order of day and month for the whole column.
"""

import re
import zoneinfo
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.columns.recognition import WEEKDAY, YEARLESS
from eventlens.intake.errors import IntakeError, Question, quoted
from eventlens.intake.options import DateOrder, Options
from eventlens.intake.raw_table import Field, TextColumn

_ZONE_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
}
_ZONE_HOURS |= {"mesz": 2, "eet": 2, "eest": 3, "msk": 3, "sast": 2, "hkt": 8, "sgt": 8, "jst": 9}
_ZONE_HOURS |= {"kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3, "hst": -10}
_ZONE_HOURS |= {
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}
# A zone's name that has several meanings -> the name beside which it has its first, and those.
AMBIGUOUS_ZONES = {
    "cst": ("cdt", {"America/Chicago": "North America’s Central Time", "Asia/Shanghai": "China"}),
    "bst": ("gmt", {"Europe/London": "British Summer Time", "Asia/Dhaka": "Bangladesh"}),
    "ist": ("", {"Asia/Kolkata": "India", "Europe/Dublin": "Ireland", "Asia/Jerusalem": "Israel"}),
}
_ZONE = rf"[a-z]+/[a-z_/-]*[a-z]|{'|'.join(_ZONE_HOURS)}|[a-z]{{1,4}}t"

NOT_A_TIME = np.datetime64("NaT", "us")

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan([uv].*|eiro)?|ene(ro)?|gen(naio)? f[eé][bv]([rbe].*)? m[aä]r(ch|s|z|[zç]o)?|mr[zt]|maart "
    "a[pvb]r(ile?)? ma[iy]o?|mag(gio)?|mei jun(e|io?|ho)?|juin|giu(gno)? "
    "jul(y|io?|ho)?|juil(let)?|lug(lio)? aug(ust.*)?|août|ago(sto)? se[pt]t?(i?emb.*)? "
    "o[ckt]t(ob.*|ubre)?|out(ubro)? nov(i?emb.*)? d[eéi][cz](i?emb.*)?"
)
MONTH = "|".join(_MONTHS.replace(".*", r"[^\W\d]*").split())
_WORD, _MARK = r"(?:\d{1,4}(?:st|nd|rd|th)?|[a-zäçéû]{3,})", r"(?: de |[-/., 年月]+)"
_RESPELLINGS = (
    (r"[\t\pZ]+", " "),
    (r"^\[(.*)\]$", r"\1"),
    (r"(\d)[時时](\d+)分(?:(\d+)秒)?", r"\1:\2:\3"),
    (r"(:\d\d):$", r"\1"),
    (r"(:\d\d:\d\d) (\d{3})$", r"\1.\2"),
    (r"^(\d{4}):(\d\d):(\d\d)\b", r"\1-\2-\3"),
    (r"^(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?),? (.*\d[-/. ]+\w+[-/., ]+\d+|\pL+ \d\d?,? \d+)$", r"\2 \1"),
    (r"^(.*[a-z]\.? \d\d?) (\d\d?:\d\d.*?) (\d{4})\b", r"\1 \3 \2"),  # The year after the clock.
    (rf"^{WEEKDAY}{_WORD}{_MARK}{_WORD}[ ,]+\d\d?[:-]\d.*", ""),  # An hour is not a year or a day.
    (r"^(\S{8,10}[t_ -]\d\d)-(\d\d)-(\d\d)", r"\1:\2:\3"),
    (r":(\d)\b", r":0\1"),
)
_PIECES = (
    rf"^{WEEKDAY}(?P<day>\d{{8}}|\d\d?[-. ]*[a-z]{{3,}}[- ]?\d{{2,4}}"
    rf"|{_WORD}(?:{_MARK}{_WORD}){{1,2}})日?"
    r"(?:(?:t|[ ,:_/@|-]+(?:at |um |à |a las )?)(?P<hour>\d\d?)(?:[:.h-]?(?P<minute>\d\d)"
    r"(?:[:.]?(?P<second>\d\d)(?::(?P<millis>\d{1,3})|[.,:](?P<fraction>\d+))?)?)?"
    r"(?: uhr)? ?(?:(?P<half>[ap])\.? ?m\.?)?)?"
    rf" ?(?P<zone>{_ZONE})? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?: [a-z]{3,4}| \(.*\)|\[.*\])?$"
)
# Formats of a day's words, in which "m3" stands for any name of March.
_UNAMBIGUOUS = ("%Y %m %d", "%d m%m %Y", "%d m%m %y", "m%m %d %Y", "m%m %d %y", "%Y m%m %d")
_WHOLE_MONTHS = ("%Y %m", "m%m %Y")
_ORDERS: dict[DateOrder, tuple[str, ...]] = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}

_LEAP_YEAR = 2000


class Dates(NamedTuple):
    """One entry for each distinct value."""

    local: np.ndarray  # As the clock showed it; NaT where unreadable.
    offset: np.ndarray  # From UTC; NaT where the value gives none in figures.
    zone: TextColumn  # In lower case, where the value names one.
    order: DateOrder  # "auto" where no value is spelt like 01/02/2024.


def read_dates(field: Field, order: DateOrder) -> Dates:
    """Each distinct value as a date. Where `order` is "auto" and stays unclear, it asks."""
    texts = field.cells.texts
    with suppress(pa.ArrowInvalid):  # Plain ISO, which Arrow reads thirty times as fast.
        local = _real(texts.cast(pa.timestamp("us")).to_numpy())
        return Dates(
            local, np.full(len(local), "NaT", "m8[m]"), TextColumn.constant("", len(local)), "auto"
        )
    texts = pc.utf8_lower(texts)
    for pattern, replacement in _RESPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    pieces = pc.extract_regex(texts, _PIECES)
    written = TextColumn.from_texts(pc.struct_field(pieces, "day"))
    words = pd.Series([_words(day) for day in written.categories], dtype="str")
    days = {
        each: written.spread(_days(words, formats), NOT_A_TIME)
        for each, formats in {"auto": _UNAMBIGUOUS + _WHOLE_MONTHS, **_ORDERS}.items()
    }
    if all(np.isnat(days[each]).all() for each in _ORDERS):
        order = "auto"
    elif order == "auto":
        order = _date_order(field, days)
    day = np.where(np.isnat(days["auto"]), days[order], days["auto"])
    zone = TextColumn.from_texts(pc.struct_field(pieces, "zone"))
    return Dates(day + _clock(pieces), _offset(pieces), zone, order)


def with_years(column: Field, options: Options) -> tuple[Field, int]:
    """For dates without a year, as in syslog: the column with years, and the year of the first."""
    if options.year is not None and not 1000 <= options.year < 9000:
        raise IntakeError(f"The year must have four digits, as 2025 has, and {options.year} not.")
    trial = _dated(column, np.full(len(column.cells), _LEAP_YEAR))
    times = trial.cells.spread(read_dates(trial, options.date_order).local, NOT_A_TIME)
    known = ~np.isnat(times)
    later = np.zeros(len(times), int)
    if known.any():
        later[known] = _new_years(times[known])
    first = options.year or _likeliest_year(times[known], later[known])
    return _dated(column, first + later), first


def with_year_column(cells: TextColumn, years: TextColumn) -> TextColumn:
    """With each row's year between its day and its clock."""
    found = pc.extract_regex(cells.texts, f"(?i){YEARLESS}")
    day, rest = (
        TextColumn.from_codes(cells.codes, pc.struct_field(found, part).fill_null(""))
        for part in ("day", "rest")
    )
    return day.join(years, " ").join(rest, "").where(day.codes >= 0, cells)


def written_zone(text: str) -> tzinfo | None:
    """The zone that a time names in lower case, or None if that may be any of several."""
    if text in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[text]))
    return zoneinfo.ZoneInfo(_zone_names()[text]) if "/" in text and text in _zone_names() else None


def chosen_zone(text: str) -> tzinfo:
    """The zone that a user names, by its place or its offset. An unclear one is refused."""
    wish = text.strip().lower()
    if found := re.fullmatch(r"(?:utc|gmt)?([+-])([01]?\d)(?::?([0-5]\d))?", wish):
        size = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(size if found[1] == "+" else -size)
    if wish not in AMBIGUOUS_ZONES and (zone := written_zone(wish)):
        return zone
    raise IntakeError(
        f"{quoted(text)} does not name one time zone. Write it like Asia/Kolkata or +05:30."
    )


def to_utc(local: np.ndarray, zone: tzinfo) -> np.ndarray:
    """These times of the zone's clock in UTC. An hour that it showed twice is the first."""
    summer = np.ones(len(local), bool)
    aware = pd.DatetimeIndex(local).tz_localize(zone, summer, nonexistent=timedelta(hours=1))
    return aware.tz_convert(None).to_numpy("M8[us]")


def to_local(utc: np.ndarray, zone: tzinfo) -> np.ndarray:
    """These times in UTC as the zone's clock showed them."""
    return pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy("M8[us]")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


def _words(day: str) -> str:
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", day)
    months = list(enumerate(_MONTHS.split(), start=1))
    return " ".join(
        next((f"m{month}" for month, names in months if re.fullmatch(names, word)), word)
        for word in re.findall(r"\d+|[^\W\d]{3,}", day)
    )


def _days(words: pd.Series, formats: Sequence[str]) -> np.ndarray:
    readings = [pd.to_datetime(words, format=each, errors="coerce") for each in formats]
    return _real(np.fmax.reduce([reading.to_numpy("M8[us]") for reading in readings]))


def _real(times: np.ndarray) -> np.ndarray:
    """Databases write the years 1 and 9999 for "never"."""
    real = (times > np.datetime64("0100")) & (times < np.datetime64("9000"))
    return np.where(real, times, NOT_A_TIME)


def _number(pieces: pa.Array, name: str, prefix: str = "0") -> np.ndarray:
    digits = pc.utf8_replace_slice(pc.struct_field(pieces, name), 0, 0, prefix)
    return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _clock(pieces: pa.Array) -> np.ndarray:
    hour, minute, second = (_number(pieces, name) for name in ("hour", "minute", "second"))
    half = TextColumn.from_texts(pc.struct_field(pieces, "half"))
    seconds = np.where(half.isna(), hour, hour % 12 + 12 * half.isin(["p"])) * 3600
    seconds += minute * 60 + second
    real = (hour <= 24) & (seconds <= 86_400) & (minute < 60) & (second <= 60)
    ticks = seconds * 1e6 + np.floor(_number(pieces, "fraction", "0.") * 1e6 + 1e-4)
    return np.where(real, ticks + _number(pieces, "millis") * 1e3, np.nan).astype("m8[us]")


def _offset(pieces: pa.Array) -> np.ndarray:
    sign = TextColumn.from_texts(pc.struct_field(pieces, "sign"))
    minutes = _number(pieces, "hours") * 60 + _number(pieces, "minutes")
    return np.select([sign.isin(["+"]), sign.isin(["-"])], [minutes, -minutes], np.nan).astype(
        "m8[m]"
    )


def _date_order(field: Field, days: dict[DateOrder, np.ndarray]) -> DateOrder:
    """The only order that fits every value, or a question."""
    fits = {order: ~np.isnat(days[order]) for order in _ORDERS}
    readable = fits["day-first"] | fits["month-first"]
    if not readable.any():
        return "day-first"
    possible = [order for order in _ORDERS if fits[order][readable].all()]
    if len(possible) > 1 and possible[-1] == "year-first":
        # Most dates with a short year also fit with the year first, but then scatter over decades.
        spans = [np.ptp(days[order][readable]) for order in possible]
        if spans[-1] > min(spans[:-1]):
            possible.pop()
    if not possible:
        raise Question(
            f"The dates disagree: {field.cite(fits['day-first'] & ~fits['month-first'])} has its "
            f"day first, and {field.cite(fits['month-first'] & ~fits['day-first'])} its month. "
            "Correct the file, or say which is right and lose the rows that do not fit.",
            "date_order",
            {"day-first": "Day first", "month-first": "Month first"},
        )
    differing = readable & (days[possible[0]] != days[possible[-1]])
    if not differing.any():
        return possible[0]
    example = differing.argmax()
    readings = {order: f"{days[order][example].item():%d %B %Y}".lstrip("0") for order in possible}
    raise Question(
        f"{field.cite(np.arange(len(differing)) == example)} may be "
        f"{' or '.join(dict.fromkeys(readings.values()))}, and no other date tells day from month. "
        "Which comes first?",
        "date_order",
        {order: f"{order.replace('-', ' ').capitalize()}: {readings[order]}" for order in possible},
    )


def _dated(column: Field, years: np.ndarray) -> Field:
    choices, codes = np.unique(years, return_inverse=True)
    return replace(
        column,
        cells=with_year_column(column.cells, TextColumn.from_codes(codes, pa.array(choices))),
    )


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
    return (winter & (months < 7)).astype(int)


def _likeliest_year(times: np.ndarray, later: np.ndarray) -> int:
    """The latest first year that puts no date in the future, and 29 February in a leap year."""
    today = date.today()
    year = today.year - int(later.max(initial=0))
    tomorrow = np.datetime64(today.replace(year=_LEAP_YEAR)) + 2
    year -= int((times[later == later.max(initial=0)] >= tomorrow).any())
    leap_days = later[times.astype("M8[D]") == np.datetime64(f"{_LEAP_YEAR}-02-29")]
    return year - int(year + leap_days[0]) % 4 if len(leap_days) else year
