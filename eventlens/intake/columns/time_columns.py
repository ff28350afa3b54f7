"""The columns that say when an event happened, and when it cleared.

Of several dates, the event's own is the one that comes first, is always there and keeps changing.
"""

from contextlib import suppress

import numpy as np
import pandas as pd

from eventlens.intake.columns.choosing import Chooser
from eventlens.intake.columns.contents import ENOUGH_ROWS, Contents, is_sorted
from eventlens.intake.columns.hints import (
    FAINT,
    LIKELY,
    PLAIN,
    hint,
    is_known,
    names_an_id,
    names_something_else,
)
from eventlens.intake.columns.recognition import (
    DATE,
    NUMBER,
    holds,
    holds_moments,
    is_named_like_a_time,
)
from eventlens.intake.columns.time_pieces import find_time, find_time_of_day, holds_days
from eventlens.intake.errors import IntakeError
from eventlens.intake.options import Kind
from eventlens.intake.raw_table import Field
from eventlens.intake.values.dates import read_dates

_UNIX_TIME = r"(1[1-9]|20)\d{8}(\d{3}){0,3}(\.\d+)?"
_PAST_THE_SMALL_HOURS = r"(0?[7-9]|[12]\d):\d\d.*"  # Few durations are as long.
_COMPARED_ROWS, _COMPARED_COLUMNS = 2000, 8


def choose_times(chooser: Chooser, kind: Kind) -> None:
    """Give out the roles of the time, the time of day and, in a log, the time of clearing."""
    raw, columns = chooser.raw, chooser.columns
    if "time" not in columns:
        columns["time"] = find_time(raw, kind, _ranked(chooser, kind), chooser.free())
        if not columns["time"] and kind == "events":
            _offer_numbers(chooser)
        if columns["time"] and not _hint(chooser, columns["time"][0], kind):
            chooser.guessed.append("time")
    if "time_of_day" not in columns:
        clocks = [name for name in chooser.free() if _may_be_the_clock(chooser, name)]
        clocks.sort(key=lambda name: -hint(name, "time_of_day"))
        columns["time_of_day"] = find_time_of_day(raw, columns["time"], clocks, chooser.free())
    if columns["time"] == columns["time_of_day"] or not columns["time"]:
        columns["time_of_day"] = []
    if kind == "events":
        columns.setdefault("cleared", _clear_times(chooser))


def _hint(chooser: Chooser, name: str, kind: Kind) -> float:
    """That a header ends in "date" does not say of what, so it is only a faint hint."""
    if names_something_else(name) or hint(name, "cleared") >= LIKELY:
        return 0
    hinted, is_timely = chooser.hint(name, "time"), is_named_like_a_time(name)
    if kind == "orders" and is_timely and hint(name, "sale_time") >= LIKELY:
        return max(hinted, hint(name, "sale_time") + 0.5)
    return hinted if hinted >= PLAIN or is_known(name) else FAINT if hinted or is_timely else 0


def _may_be_the_clock(chooser: Chooser, name: str) -> bool:
    if hint(name, "time_of_day") >= PLAIN:
        return True
    is_other = hint(name, "cleared") or names_something_else(name)
    return not is_other and holds(chooser[name].cells, _PAST_THE_SMALL_HOURS, 0.3)


def _ranked(chooser: Chooser, kind: Kind) -> list[str]:
    """The columns that may be the time or its day, best first."""
    hints = {name: _hint(chooser, name, kind) for name in chooser.free()}
    by_gaps = any(hint(name, "days_since_prior") for name in hints)
    dates = [name for name in hints if (hints[name] or not by_gaps) and _holds_dates(chooser, name)]
    ranked = sorted(hints, key=lambda name: (-hints[name], hint(name, "cleared")))
    ranked = [name for name in ranked if _fits(chooser, name, hints[name], dates, kind)]
    if not ranked or (best := hints[ranked[0]]) >= PLAIN:
        return ranked
    # Below a likely header, what the dates are says more than what they are called.
    tied = [name for name in ranked if best < LIKELY or int(hints[name]) == int(best)]
    tied = [name for name in tied if name in dates and not hint(name, "cleared")]
    if ranked[0] not in tied or not tied[1:]:
        return ranked
    return [_earliest(chooser, tied[:_COMPARED_COLUMNS], may_ask=best < LIKELY), *ranked]


def _holds_dates(chooser: Chooser, name: str) -> bool:
    held = chooser[name]
    if names_something_else(name):
        return False
    if held.form not in ("whole", "decimal") or names_an_id(name):
        return held.form == "date"
    may_be_a_barcode = holds(held.cells, r"\d{13}") and not is_sorted(held.numbers, 0.6)
    return holds(held.cells, _UNIX_TIME, 0.99) and (
        is_named_like_a_time(name) or not may_be_a_barcode
    )


def _fits(chooser: Chooser, name: str, hinted: float, dates: list[str], kind: Kind) -> bool:
    """Whether the column can be the time, in a table where the columns `dates` hold dates."""
    held = chooser[name]
    if name in dates:
        rivals = (chooser[other] for other in dates if other != name and not hint(other, "cleared"))
        return not any(_is_poorer(held, rival, hinted, kind) for rival in rivals)
    if held.form not in ("whole", "decimal"):
        return hinted >= LIKELY and (held.form == "clock" or not dates or holds(held.cells, DATE))
    if hinted < LIKELY:
        return bool(hinted) and not dates and holds_days(chooser.raw, name)
    # Numbers that go up and down beside sorted dates are durations.
    return is_sorted(held.numbers, 0.6) or not any(
        is_sorted(_days(chooser, it), 0.9) for it in dates
    )


def _is_poorer(held: Contents, other: Contents, hinted: float, kind: Kind) -> bool:
    """Whether a date is mostly blank, or stands for many rows, where the other is and does not."""
    is_one_date = held.is_constant and other.values > 4
    if held.fill < 0.25 * other.fill or (
        is_one_date and (hinted < LIKELY or other.days.values > 2)
    ):
        return True
    if hinted >= PLAIN or other.fill < 0.9 * held.fill:
        return False
    if kind == "events" and holds_moments(held.cells) and 2 * held.values <= other.values:
        return True
    if not holds_moments(other.cells) and held.days.fixes(other) is False:
        return False  # A few weeks' orders have fewer days than their customers have birthdays.
    return 3 * held.days.values <= other.days.values


def _days(chooser: Chooser, name: str) -> np.ndarray:
    """The first rows' times in days since 1970, or NaN."""
    held = chooser[name]
    if held.form != "date":
        numbers = held.numbers[:_COMPARED_ROWS]
        return numbers / 1000 ** (np.log10(numbers) // 3 - 3) / 86_400
    cells = held.cells[:_COMPARED_ROWS].compact()
    readings = [np.full(len(cells.categories), np.nan)]
    for order in ("day-first", "month-first"):
        with suppress(IntakeError):
            dates = read_dates(Field(name, cells, chooser.raw), order)
            readings.append((dates.local - np.datetime64(0, "s")) / np.timedelta64(1, "D"))
    return cells.spread(min(readings, key=lambda it: np.isnan(it).sum()), np.nan)


def _earliest(chooser: Chooser, names: list[str], may_ask: bool) -> str:
    """The date that no other precedes, but for such dates as a birthday, which lie long before."""
    times = pd.DataFrame({name: _days(chooser, name) for name in names})
    long_before = times.median() < times.median().max() - 90
    names = [it for it in names if not long_before[it] or is_sorted(times[it].to_numpy(), 0.9)]
    # A bare day begins before any time on it, so that says less than the time does.
    for name in sorted(names, key=lambda it: not holds_moments(chooser[it].cells)):
        rivals = [it for it in names if holds_moments(chooser[it].cells)]
        days_ahead = np.floor(times[names]).lt(np.floor(times[name]), axis=0)
        ahead = times[rivals].lt(times[name], axis=0)
        if pd.concat([days_ahead, ahead], axis=1).mean().max() < 0.05:
            return name
    if may_ask:
        chooser.doubts["time"] = names[:3]
    return names[0]


def _offer_numbers(chooser: Chooser) -> None:
    """Plain numbers under an unknown header may be the time if they mostly rise, so it asks."""
    rising = [
        name
        for name in chooser.candidates("time", ("decimal", "whole"))
        if chooser[name].values >= ENOUGH_ROWS and not chooser[name].is_local
        if not names_an_id(name) and np.mean(np.diff(chooser[name].numbers) >= 0) > 0.7
    ]
    if rising:
        chooser.columns["time"], chooser.doubts["time"] = rising[:1], rising[:3]


def _clear_times(chooser: Chooser) -> list[str]:
    """One that its header names or, where no header says anything, the only other time."""
    free = sorted(chooser.free(), key=lambda name: -hint(name, "cleared"))
    named = [name for name in free if hint(name, "cleared") >= LIKELY]
    if named or chooser.is_familiar:
        return [it for it in named if holds(chooser.raw.columns[it], f"{NUMBER}|{DATE}", 0)][:1]
    dates = [name for name in free if chooser[name].form == "date"]
    return [] if dates[1:] else [name for name in dates if holds_moments(chooser[name].cells)]
