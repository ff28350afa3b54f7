"""Which columns make the time, where it comes in pieces."""

import re
from collections.abc import Iterator

from eventlens.intake.columns import contents
from eventlens.intake.columns.contents import holds
from eventlens.intake.columns.names import COMMON, key, known_as
from eventlens.intake.options import Kind
from eventlens.intake.sheet import Sheet

# A piece -> how its column's name ends, and what the column holds.
_PIECES = {
    "year": ("year|yr|yyyy|jahr|annee|ano", r"\d\d(\d\d)?"),
    "month": ("month|mon|mo|monat|mois|mes", r"0?[1-9]|1[0-2]|\pL{3,10}\.?"),
    "day": ("dayofmonth|day|dy|date|tag|jour|dia", r"0?[1-9]|[12]\d|3[01]"),
    "hour": ("hourofday|hour|hr|stunde|heure|hora", r"[01]?\d|2[0-4]"),
    "minute": ("minute|min|minuto", r"[0-5]?\d"),
    "second": ("second|sec|sekunde|seconde|segundo", r"[0-5]?\d(\.\d+)?"),
}
_CALENDAR, _CLOCK = ("year", "month", "day"), ("hour", "minute", "second")


def piece(sheet: Sheet, name: str) -> tuple[str, str] | None:
    """For a column such as `arrival_month`: what comes before the piece's name, and the piece."""
    for each, (names, pattern) in _PIECES.items():
        found = re.fullmatch(f"(.*?)(?:{names})", key(name))
        if found and holds(sheet.columns[name], rf"({pattern})(\.0)?", 0.9):
            return found[1], each
    return None


def guess_time(sheet: Sheet, ranked: list[str], free: list[str]) -> list[str]:
    """The best of the `ranked` columns that says the day, or else the pieces of a date."""
    days = [name for name in ranked if _holds_days(sheet, name)]
    whole = [
        name
        for name in ranked
        if len((column := sheet.columns[name]).categories)
        and not holds(column, contents.CLOCK)
        and not (days and name not in days and _is_digit_clock(sheet, name))
    ]
    if not whole or piece(sheet, whole[0]):
        for found in _groups(sheet, free).values():
            if "month" in found and ("day" in found or "year" in found):
                return days[:1] or [found[each] for each in _CALENDAR if each in found]
    return (whole or sorted(ranked, key=lambda name: not len(sheet.columns[name].categories)))[:1]


def guess_time_of_day(
    sheet: Sheet, time: list[str], ranked: list[str], free: list[str]
) -> list[str]:
    if not time or contents.holds_moments(sheet.columns[time[0]]):
        return []
    dated = len(time) > 1 or _holds_days(sheet, time[0])
    for name in ranked:
        if holds(sheet.columns[name], contents.CLOCK) or (dated and _is_digit_clock(sheet, name)):
            return [name]
    groups = _groups(sheet, free) if dated else {}
    found = groups.get(_stem(sheet, time[0])) or groups.get("", {})
    return [found[each] for each in _CLOCK if each in found] if "hour" in found else []


def unused_pieces(sheet: Sheet, kind: Kind, time: str, used: set[str]) -> Iterator[str]:
    """Of the columns without a role, those that look like part of the time."""
    known = known_as(f"{COMMON[kind]['time']} {COMMON[kind]['time_of_day']}", sheet.columns)
    stems = ("", kind[:-1], _stem(sheet, time))
    for name, column in sheet.columns.items():
        if name not in used and (
            (name in known and contents.holds_times(column))
            or ((found := piece(sheet, name)) and found[0] in stems)
            or holds(column, contents.CLOCK)
            or _is_digit_clock(sheet, name)
        ):
            yield name


def _stem(sheet: Sheet, name: str) -> str:
    found = piece(sheet, name)
    return found[0] if found else key(name).removesuffix("date")


def _groups(sheet: Sheet, free: list[str]) -> dict[str, dict[str, str]]:
    """Pieces by what their names begin with, the shortest first."""
    found = sorted((each, name) for name in free if (each := piece(sheet, name)))
    groups: dict[str, dict[str, str]] = {}
    for (stem, part), name in found:
        groups.setdefault(stem, {}).setdefault(part, name)
    return groups


def _holds_days(sheet: Sheet, name: str) -> bool:
    column = sheet.columns[name]
    if holds(column, contents.DATE):
        return not contents.holds_moments(column)
    return bool(re.search("date|datum|fecha", key(name))) and holds(column, contents.DAY_AS_DIGITS)


def _is_digit_clock(sheet: Sheet, name: str) -> bool:
    named = re.search("time|clock|zeit|heure|hora", key(name))
    return bool(named) and contents.holds_digit_clocks(sheet.columns[name])
