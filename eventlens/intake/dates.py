"""Text -> dates and times, in the spellings that exports use.

General parsers guess value by value, and so swap day and month in part of a column. Here the
whole column is split into parts first, and one order of the parts must hold for all of it.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake import coded
from eventlens.intake.errors import Question
from eventlens.intake.options import DateOrder
from eventlens.intake.sheet import Field

NOT_A_TIME = np.datetime64("NaT", "us")

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "jan january januar janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar févr février febrero febbraio fev fevereiro februari",
    "mar march mär märz mrz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_CLOCK = (
    r"(?:(?:t|[ ,:_-]+(?:at )?)(?P<hour>\d{1,2})(?:[:.]?(?P<minute>\d\d)"
    r"(?:[:.]?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)? ?(?P<half>[ap]\.?m\.?)?)?"
    rf" ?(?P<zone>{'|'.join(_ZONES)})? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?: utc| \(.*\)|\[.*\])?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<name>\pL+)\.?"
_YEAR, _LONG_YEAR = r"(?P<year>\d{4}|\d\d)", r"(?P<year>\d{4})"
_SPELLINGS = (
    rf"{_LONG_YEAR}[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)日?{_CLOCK}",
    rf"{_WEEKDAY}(?P<first>\d\d?)[-/.] ?(?P<next>\d\d?)[-/.] ?{_YEAR}{_CLOCK}",
    rf"{_WEEKDAY}{_DAY}(?: de |[-/. ]*){_NAME}(?: de |[-/, ]*){_YEAR}{_CLOCK}",
    rf"{_WEEKDAY}{_NAME}[-/ ]+{_DAY}[-/, ]+{_YEAR}{_CLOCK}",
    rf"{_WEEKDAY}{_NAME} +{_DAY}{_CLOCK} {_LONG_YEAR}",
    rf"{_LONG_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}{_CLOCK}",
    rf"{_LONG_YEAR}(?P<month>\d\d)(?P<day>\d\d){_CLOCK}",
    rf"{_LONG_YEAR}[-/](?P<month>\d\d?)",
    rf"{_NAME}[-/, ]+{_LONG_YEAR}",
)
_WORDS = {
    "name": _MONTHS,
    "zone": _ZONES,
    "sign": {"+": 1, "-": -1},
    "half": {f"{m}{a}m{b}": 12 * (m == "p") for m in "ap" for a in ("", ".") for b in ("", ".")},
}
_PARTS = ("year", "month", "day", "first", "next", "hour", "minute", "second", "fraction")
_ABSENT = -99  # No part has this value.

Parts = dict[str, np.ndarray]


class Dates(NamedTuple):
    """One entry for each distinct value."""

    local: np.ndarray  # As the clock showed it; NaT where unreadable.
    offset: np.ndarray  # From UTC; NaT where the value names none.
    order: DateOrder  # "auto" where no value is spelt like 01/02/2024.


def read_dates(field: Field, order: DateOrder) -> Dates:
    parts = _split(coded.distinct(field.cells))
    if (parts["first"] == _ABSENT).all():
        order = "auto"
    elif order == "auto":
        order = _date_order(field, parts)
    return Dates(_days(parts, order) + _clock(parts), _offset(parts), order)


def _split(texts: pa.Array) -> Parts:
    names = (*_PARTS, "hours", "minutes", *_WORDS)
    parts = {name: np.full(len(texts), _ABSENT, np.int32) for name in names}
    texts = pc.replace_substring_regex(pc.utf8_lower(texts), r"[\s\p{Z}]{2,}|[^\P{Z} ]", " ")
    waiting = np.arange(len(texts))
    for spelling in _SPELLINGS:
        found = pc.extract_regex(texts.take(waiting), f"^{spelling}$")
        matched = np.asarray(found.is_valid(), bool)
        found = found.filter(matched)
        for group in found.type:
            parts[group.name][waiting[matched]] = _part(group.name, found.field(group.name))
        waiting = waiting[~matched]
    return parts


def _part(name: str, texts: pa.Array) -> np.ndarray:
    if name in _WORDS:
        places = pc.index_in(texts, pa.array(list(_WORDS[name]), texts.type))
        return pa.array(_WORDS[name].values()).take(places).fill_null(_ABSENT).to_numpy()
    if name == "fraction":
        texts = pc.utf8_slice_codeunits(pc.utf8_rpad(texts, 6, "0"), 0, 6)
    numbers = pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.int32())
    return numbers.fill_null(_ABSENT).to_numpy()


def _days(parts: Parts, order: DateOrder) -> np.ndarray:
    first, following, year = parts["first"], parts["next"], parts["year"]
    numeric = first != _ABSENT
    month = np.maximum(parts["month"], parts["name"])
    month = np.where(numeric, first if order == "month-first" else following, month)
    day = np.where(parts["day"] == _ABSENT, 1, parts["day"])
    day = np.where(numeric, {"month-first": following, "year-first": year}.get(order, first), day)
    if order == "year-first":
        year = np.where(numeric, first, year)
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    # Databases write the years 1 and 9999 for "never".
    real = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months) & (year < 9000)
    return np.where(real & (parts["year"] >= 0), days, NOT_A_TIME)


def _clock(parts: Parts) -> np.ndarray:
    hour, minute, second, fraction = (np.maximum(parts[name], 0) for name in _PARTS[-4:])
    hour = np.where(parts["half"] == _ABSENT, hour, hour % 12 + parts["half"])
    seconds = (hour.astype(np.int64) * 60 + minute) * 60 + second
    real = (parts["hour"] <= 24) & (seconds <= 86_400) & (minute < 60) & (second <= 60)
    return np.where(real, (seconds * 10**6 + fraction).astype("m8[us]"), np.timedelta64("NaT"))


def _offset(parts: Parts) -> np.ndarray:
    written = parts["sign"] * (parts["hours"] * 60 + np.maximum(parts["minutes"], 0))
    minutes = np.where(parts["sign"] != _ABSENT, written, parts["zone"] * 60)
    named = (parts["sign"] != _ABSENT) | (parts["zone"] != _ABSENT)
    return np.where(named, minutes.astype("m8[m]"), np.timedelta64("NaT"))


def _date_order(field: Field, parts: Parts) -> DateOrder:
    """The only order that fits every value, or a question."""
    orders: tuple[DateOrder, ...] = ("day-first", "month-first", "year-first")
    days = {order: _days(parts, order) for order in orders}
    fits = {order: ~np.isnat(days[order]) & (parts["first"] != _ABSENT) for order in orders}
    readable = fits["day-first"] | fits["month-first"]
    if not readable.any():
        return "day-first"
    possible = [order for order in orders if fits[order][readable].all()]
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
