"""A time that comes in pieces, such as a date and a clock, or a year, a month and an hour."""

import re
from collections.abc import Iterator

from eventlens.intake.columns.hints import LIKELY, hint, is_known
from eventlens.intake.columns.recognition import (
    CLOCK,
    DATE,
    DAY_AS_DIGITS,
    YEARLESS,
    holds,
    holds_bare_clocks,
    holds_moments,
    holds_padded_clocks,
    holds_times,
    key,
)
from eventlens.intake.options import Kind
from eventlens.intake.raw_table import RawTable

_MONTH_NAME = r"[a-zäçéû]{3,10}\.?"
_EXCEL_DAY = r"[345]\d{4}(\.0)?"
# A piece -> how its column's name ends, and what the column holds.
_TIME_PIECES = {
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


def find_time(raw: RawTable, kind: Kind, ranked: list[str], free: list[str]) -> list[str]:
    """The best of the `ranked` columns that says the day, or else the pieces of a date."""
    columns, groups = raw.columns, _groups(raw, free)
    filled = [name for name in ranked if len(columns[name].categories)]
    stems = {_stem(raw, name) for name in filled if _is_clock(raw, name)}
    filled += [
        name for name in free if re.search(_OF_DAYS, key(name)) and _stem(raw, name) in stems
    ]
    days = sorted(
        (name for name in filled if holds_days(raw, name)), key=lambda it: _is_clock(raw, it)
    )
    moments = [name for name in filled if holds_moments(columns[name])]
    moments = [name for name in moments if not days or not _is_clock(raw, name)]
    calendars = [
        [found[each] for each in _CALENDAR if each in found]
        for stem, found in groups.items()
        if "month" in found and ("day" in found or "year" in found)
        if not re.search("birth|geburt|naissance|nacimiento", stem)
    ]
    best = next((name for name in filled if not holds(columns[name], CLOCK)), None)
    if best is None or _piece(raw, best) or (_is_clock(raw, best) and best not in days[:1]):
        best = next(iter(moments + days), None if calendars else best)
    elif moments and holds(columns[best], _TIME_PIECES["hour"][1], 0.99):
        best = moments[0]
    if best is None:
        return calendars[0] if calendars else (filled or ranked)[:1]
    if kind == "events" and best in days:
        best = next((name for name in moments if _extends(raw, name, best)), best)
    year = groups.get("", {}).get("year")
    return [best, year] if year and holds(columns[best], YEARLESS) else [best]


def find_time_of_day(
    raw: RawTable, time: list[str], ranked: list[str], free: list[str]
) -> list[str]:
    """The clock that goes with `time`: a namesake, the best of the `ranked` columns, or pieces."""
    if not time:
        return []
    stem, groups = _stem(raw, time[0]), _groups(raw, free)
    pieces = groups.get("", {}) | groups.get(stem, {})
    names: list[str] = []
    if not holds_moments(raw.columns[time[0]]):
        dated = len(time) > 1 or holds_days(raw, time[0])
        siblings = [name for name in free if stem and _stem(raw, name) == stem]
        for name in siblings + ranked:
            if not names and (_is_clock(raw, name) if dated else holds(raw.columns[name], CLOCK)):
                names = [name]
        # Beside a whole date, "hours" are a duration.
        lasting = len(time) == 1 and key(pieces.get("hour", "")).endswith("hours")
        if not names and dated and "hour" in pieces and not lasting:
            names = [pieces[each] for each in _CLOCK if each in pieces]
    clock = raw.columns[(names or time)[0]]
    if "millisecond" in pieces and (len(names) == 3 or holds(clock, r".*\d:\d\d:\d\d")):
        names.append(pieces["millisecond"])
    if "half" in pieces and (names or holds(clock, r".*\d:\d\d")) and not holds(clock, ".*m", 0):
        names.append(pieces["half"])
    return names


def unused_pieces(raw: RawTable, kind: Kind, time: list[str], used: set[str]) -> Iterator[str]:
    """Of the columns without a role, those that look like part of the time."""
    stems = ("", kind[:-1], _stem(raw, time[0]))
    lacks_day = _is_clock(raw, time[0]) or (len(time) < 3 and bool(_piece(raw, time[0])))
    coarse = holds_days(raw, time[0]) or _piece(raw, time[0])
    for name, column in raw.columns.items():
        finer = _FINER.match(key(name)) and (lacks_day or not re.match("month|day", key(name)))
        is_a_time = is_known(name) and max(hint(name, "time"), hint(name, "time_of_day")) >= LIKELY
        if name not in used and (
            ((is_a_time or (coarse and finer)) and holds_times(column))
            or ((found := _piece(raw, name)) and found[0] in stems)
            or _is_clock(raw, name)
            or holds_padded_clocks(column)
            or (lacks_day and (holds_days(raw, name) or holds(column, DATE)))
        ):
            yield name


def piece_of(raw: RawTable, name: str) -> str:
    """Which piece of a time the column holds, such as "month", or nothing."""
    return found[1] if (found := _piece(raw, name)) else ""


def _piece(raw: RawTable, name: str) -> tuple[str, str] | None:
    """For a column such as `arrival_month`: what comes before the piece's name, and the piece."""
    if key(name) == "date" and holds(raw.columns[name], _MONTH_NAME, 0.9):
        return "", "month"  # As syslog is often split: "Dec", "10", "06:55:46".
    for each, (names, pattern) in _TIME_PIECES.items():
        found = re.fullmatch(f"(.*?)(?:{names})", key(name))
        if found and holds(raw.columns[name], rf"({pattern})(\.0)?", 0.9):
            return found[1], each
    return None


def _stem(raw: RawTable, name: str) -> str:
    """What `ship_date`, `ship_time` and `ship_hour` have in common."""
    found = _piece(raw, name)
    return found[0] if found else re.sub(f"uhrzeit|{_OF_DAYS}|{_OF_CLOCKS}", "", key(name))


def _groups(raw: RawTable, free: list[str]) -> dict[str, dict[str, str]]:
    """Pieces by what their names begin with, the shortest first."""
    found = sorted((each, name) for name in free if (each := _piece(raw, name)))
    groups: dict[str, dict[str, str]] = {}
    for (stem, part), name in found:
        groups.setdefault(stem, {}).setdefault(part, name)
    return groups


def holds_days(raw: RawTable, name: str) -> bool:
    """Whether the column has dates without a time of day. Mere digits need a name that says so."""
    column = raw.columns[name]
    if holds(column, f"{DATE}|{YEARLESS}") and not holds(column, r"\d+\.\d+"):
        return not holds_moments(column)
    return bool(re.search(f"{_OF_DAYS}|day", key(name))) and holds(
        column, f"{DAY_AS_DIGITS}|{_EXCEL_DAY}"
    )


def _is_clock(raw: RawTable, name: str) -> bool:
    """Without colons, a clock needs a name that says so."""
    column = raw.columns[name]
    named = re.search(_OF_CLOCKS, key(name)) and not re.search(_OF_DAYS, key(name))
    return holds(column, CLOCK) or (bool(named) and holds_bare_clocks(column))


def _extends(raw: RawTable, longer: str, shorter: str) -> bool:
    pairs = zip(raw.columns[longer][:100], raw.columns[shorter][:100], strict=True)
    return all(moment.startswith(day) for moment, day in pairs)
