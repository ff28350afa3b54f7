"""Numbers in the time column: Unix and Excel times, years, or plain numbers."""

import re

import numpy as np

from eventlens.intake import coded
from eventlens.intake.columns.names import key
from eventlens.intake.errors import Question
from eventlens.intake.options import Kind
from eventlens.intake.sheet import Field
from eventlens.intake.values.dates import NOT_A_TIME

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
