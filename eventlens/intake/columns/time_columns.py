"""Which columns make the time, where it comes in pieces."""

import re
from collections.abc import Iterator

import pandas as pd

from eventlens.intake.columns import contents
from eventlens.intake.columns.contents import holds
from eventlens.intake.columns.names import COMMON, key, known_as
from eventlens.intake.options import Kind
from eventlens.intake.sheet import Sheet

_MONTH_NAME = r"[a-zäçéû]{3,10}\.?"
_EXCEL_DAY = r"[345]\d{4}(\.0)?"
# A piece -> how its column's name ends, and what the column holds.
_PIECES = {
    "year": ("year|yr|yy|yyyy|jahr|annee|ano", r"\d\d(\d\d)?"),
    "month": ("month|mnth|mth|mon|mo|mm|monat|mois|mes", rf"0?[1-9]|1[0-2]|{_MONTH_NAME}"),
    "day": ("dayofmonth|day|dy|dd|date|tag|jour|dia", r"[012]?\d|3[01]"),
    "hour": ("hourofday|hours?|hr|hh|stunde|heure|hora", r"[01]?\d|2[0-4]"),
    "minute": ("minutes?|min|mi|mm|minuto", r"[0-5]?\d"),
    "millisecond": ("milliseconds?|millis|msec", r"\d{1,3}"),
    "second": ("seconds?|sec|ss|sekunde|seconde|segundo", r"[0-5]?\d(\.\d+)?"),
    "half": ("ampm|meridiem|period", r"[ap]\.?m\.?"),
    # These are never used, but named in the report.
    "period": (
        "week(ofyear|no|number)?|quarter|qtr|dayofyear|doy|woche|semaine|semana",
        r"[qw]?\d{1,3}",
    ),
    "fraction": ("ms|usecs?|nsecs?|micro(second)?s|nano(second)?s", r"\d{1,9}"),
    "zone": ("timezone|tz|(utc|gmt|tz)offset|zeitzone", r".*[1-9].*|\w+/.+|[a-z]{2,4}t"),
}
_CALENDAR, _CLOCK = ("year", "month", "day"), ("hour", "minute", "second")
ENDINGS = ("millisecond", "half")  # These follow a clock, wherever that stands.
FINE = (*ENDINGS, "fraction", "zone")  # Even a whole time may lack these.
_OF_DAYS, _OF_CLOCKS = "date|datum|fecha", "time|clock|zeit|heure|hora|^ora|hour(?!s)|hhmm"
_FINER = re.compile("month|day|time|hour|minute|second|uhrzeit|stunde|heure|hora")


def piece(sheet: Sheet, name: str) -> tuple[str, str] | None:
    """For a column such as `arrival_month`: what comes before the piece's name, and the piece."""
    if key(name) == "date" and holds(sheet.columns[name], _MONTH_NAME, 0.9):
        return "", "month"  # As syslog is often split: "Dec", "10", "06:55:46".
    for each, (names, pattern) in _PIECES.items():
        found = re.fullmatch(f"(.*?)(?:{names})", key(name))
        if found and holds(sheet.columns[name], rf"({pattern})(\.0)?", 0.9):
            return found[1], each
    return None


def piece_of(sheet: Sheet, name: str) -> str:
    return found[1] if (found := piece(sheet, name)) else ""


def guess_time(sheet: Sheet, kind: Kind, ranked: list[str], free: list[str]) -> list[str]:
    """The best of the `ranked` columns that says the day, or else the pieces of a date."""
    columns, groups = sheet.columns, _groups(sheet, free)
    filled = [name for name in ranked if len(columns[name].categories)]
    stems = {_stem(sheet, name) for name in filled if _is_clock(sheet, name)}
    filled += [
        name for name in free if re.search(_OF_DAYS, key(name)) and _stem(sheet, name) in stems
    ]
    days = sorted(
        (name for name in filled if _holds_days(sheet, name)), key=lambda it: _is_clock(sheet, it)
    )
    moments = [name for name in filled if contents.holds_moments(columns[name])]
    moments = [name for name in moments if not days or not _is_clock(sheet, name)]
    calendars = [
        [found[each] for each in _CALENDAR if each in found]
        for stem, found in groups.items()
        if "month" in found and ("day" in found or "year" in found)
        if not re.search("birth|geburt|naissance|nacimiento", stem)
    ]
    best = next((name for name in filled if not holds(columns[name], contents.CLOCK)), None)
    if best is None or piece(sheet, best) or (_is_clock(sheet, best) and best not in days[:1]):
        best = next(iter(moments + days), None if calendars else best)
    elif moments and holds(columns[best], _PIECES["hour"][1], 0.99):
        best = moments[0]
    if best is None:
        return calendars[0] if calendars else (filled or ranked)[:1]
    if kind == "events" and best in days:
        best = next((name for name in moments if _extends(sheet, name, best)), best)
    year = groups.get("", {}).get("year")
    return [best, year] if year and holds(columns[best], contents.YEARLESS) else [best]


def guess_time_of_day(
    sheet: Sheet, time: list[str], ranked: list[str], free: list[str]
) -> list[str]:
    if not time:
        return []
    stem, groups = _stem(sheet, time[0]), _groups(sheet, free)
    pieces = groups.get("", {}) | groups.get(stem, {})
    names: list[str] = []
    if not contents.holds_moments(sheet.columns[time[0]]):
        dated = len(time) > 1 or _holds_days(sheet, time[0])
        siblings = [name for name in free if stem and _stem(sheet, name) == stem]
        for name in siblings + ranked:
            if not names and (
                _is_clock(sheet, name) if dated else holds(sheet.columns[name], contents.CLOCK)
            ):
                names = [name]
        # Beside a whole date, "hours" are a duration.
        lasting = len(time) == 1 and key(pieces.get("hour", "")).endswith("hours")
        if not names and dated and "hour" in pieces and not lasting:
            names = [pieces[each] for each in _CLOCK if each in pieces]
    clock = sheet.columns[(names or time)[0]]
    if "millisecond" in pieces and (len(names) == 3 or holds(clock, r".*\d:\d\d:\d\d")):
        names.append(pieces["millisecond"])
    if "half" in pieces and (names or holds(clock, r".*\d:\d\d")) and not holds(clock, ".*m", 0):
        names.append(pieces["half"])
    return names


def unused_pieces(sheet: Sheet, kind: Kind, time: list[str], used: set[str]) -> Iterator[str]:
    """Of the columns without a role, those that look like part of the time."""
    known = known_as(f"{COMMON[kind]['time']} {COMMON[kind]['time_of_day']}", sheet.columns)
    stems = ("", kind[:-1], _stem(sheet, time[0]))
    lacks_day = _is_clock(sheet, time[0]) or (len(time) < 3 and bool(piece(sheet, time[0])))
    coarse = _holds_days(sheet, time[0]) or piece(sheet, time[0])
    for name, column in sheet.columns.items():
        finer = _FINER.match(key(name)) and (lacks_day or not re.match("month|day", key(name)))
        named = name in known or (coarse and finer)
        if name not in used and (
            (named and contents.holds_times(column))
            or ((found := piece(sheet, name)) and found[0] in stems)
            or _is_clock(sheet, name)
            or contents.holds_padded_clocks(column)
            or (lacks_day and (_holds_days(sheet, name) or holds(column, contents.DATE)))
        ):
            yield name


def _stem(sheet: Sheet, name: str) -> str:
    """What `ship_date`, `ship_time` and `ship_hour` have in common."""
    found = piece(sheet, name)
    return found[0] if found else re.sub(f"uhrzeit|{_OF_DAYS}|{_OF_CLOCKS}", "", key(name))


def _groups(sheet: Sheet, free: list[str]) -> dict[str, dict[str, str]]:
    """Pieces by what their names begin with, the shortest first."""
    found = sorted((each, name) for name in free if (each := piece(sheet, name)))
    groups: dict[str, dict[str, str]] = {}
    for (stem, part), name in found:
        groups.setdefault(stem, {}).setdefault(part, name)
    return groups


def _holds_days(sheet: Sheet, name: str) -> bool:
    column = sheet.columns[name]
    if holds(column, f"{contents.DATE}|{contents.YEARLESS}") and not holds(column, r"\d+\.\d+"):
        return not contents.holds_moments(column)
    return bool(re.search(f"{_OF_DAYS}|day", key(name))) and holds(
        column, f"{contents.DAY_AS_DIGITS}|{_EXCEL_DAY}"
    )


def _is_clock(sheet: Sheet, name: str) -> bool:
    """Without colons, a clock needs a name that says so."""
    column = sheet.columns[name]
    named = re.search(_OF_CLOCKS, key(name)) and not re.search(_OF_DAYS, key(name))
    return holds(column, contents.CLOCK) or (bool(named) and contents.holds_bare_clocks(column))


def _extends(sheet: Sheet, longer: str, shorter: str) -> bool:
    pairs = zip(sheet.columns[longer][:100], sheet.columns[shorter][:100], strict=True)
    return all(pd.isna(day) or str(moment).startswith(day) for moment, day in pairs)
