"""A log on its file's own clock: the periods that a user picks, and times in downloads.

A log's `time` is in UTC wherever its file named a zone or an offset. The pages and the report
show the file's own clock, so a file that we write from such a log gives both.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eventlens.intake.clock import local_times
from lantern_core.data.log import stray_times

_FEWEST_STEPS, _MOST_STEPS = 12, 120


def on_file_clock(times: pd.Series, log: pd.DataFrame) -> pd.Series:
    """Any `times` on the clock of the `log`'s file, which may go on and off summer time.

    Each takes the offset of the latest event up to it, or else that of the first event.
    """
    return _shifted(times, _shifts(log))


def with_file_clock(table: pd.DataFrame, log: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """`table` for a CSV file, where these `columns` hold times of the `log`.

    If the log's file had another clock than UTC, they are marked as UTC, and `local_NAME` at the
    end gives each on the file's clock. Otherwise the table is returned as it is.
    """
    shifts = _shifts(log)
    if not shifts.astype(bool).any():
        return table
    in_utc = {name: table[name].dt.tz_localize("UTC") for name in columns}
    local = {f"local_{name}": _shifted(table[name], shifts) for name in columns}
    return table.assign(**in_utc, **local)


def events_with_file_clock(events: pd.DataFrame, log: pd.DataFrame) -> pd.DataFrame:
    """`with_file_clock` for `events` that have a row for each of the `log`'s, in its order.
    Each keeps its own offset, also where hosts in several zones wrote the log."""
    events = with_file_clock(events, log, "time")
    if "local_time" in events:
        events["local_time"] = local_times(log).to_numpy()
    return events


@dataclass(frozen=True)
class Periods:
    """Round moments along a log, called marks. A period is the texts of two of them."""

    times: pd.Series  # of the table's rows, on the file's own clock
    shifts: pd.Series  # by the table's `time`: by how much that clock is ahead from then on
    marks: dict[str, Any]  # by their text; the first is at or before all times, the last after

    @classmethod
    def of(cls, log: pd.DataFrame) -> "Periods":
        """The marks that suit the length of `log`. Stray times, far outside the rest, lie in its
        first or its last period."""
        times = local_times(log)
        usual = times[~stray_times(log)]
        round_marks = _round_dates if times.dtype.kind == "M" else _round_numbers
        marks = round_marks(usual.min(), usual.max())
        first, *_, last = marks
        marks[first] = min(marks[first], times.min())
        if marks[last] <= times.max():
            marks[last] = times.max() + pd.Timedelta(seconds=1)  # Numbers end at infinity.
        return cls(times, _shifts(log), marks)

    @property
    def whole(self) -> tuple[str, str]:
        """The period that holds every event."""
        first, *_, last = self.marks
        return first, last

    def local(self, times: pd.Series) -> pd.Series:
        """`on_file_clock` for this log."""
        return _shifted(times, self.shifts)

    def holds(self, times: pd.Series, period: tuple[str, str]) -> np.ndarray:
        """Which of these local `times` lie in the `period`, which leaves out its end."""
        start, end = (self.marks[text] for text in period)
        return times.between(start, end, inclusive="left").to_numpy()

    def rows(self, period: tuple[str, str]) -> np.ndarray:
        """Which of the log's rows lie in the `period`."""
        return self.holds(self.times, period)

    def split(self, most: int) -> list[tuple[str, str]]:
        """The whole log as at `most` so many periods, of equal length but for the last."""
        *starts, end = self.marks
        starts = starts[:: math.ceil(len(starts) / most)]
        return list(zip(starts, [*starts[1:], end], strict=True))


def _shifts(log: pd.DataFrame) -> pd.Series:
    """By the log's `time`: by how much its file's clock is ahead from then on."""
    ahead, times = local_times(log) - log["time"], log["time"]
    if ahead.min() == ahead.max():  # Most clocks never shift.
        ahead, times = ahead.head(1), times.head(1)
    shifts = ahead.groupby(times).first()
    return shifts[shifts != shifts.shift()]


def _shifted(times: pd.Series, shifts: pd.Series) -> pd.Series:
    latest = np.searchsorted(shifts.index[1:].to_numpy(), times.to_numpy(), side="right")
    return times + shifts.to_numpy()[latest]


def _round_dates(first: pd.Timestamp, last: pd.Timestamp) -> dict[str, Any]:
    for unit in "YMDhms":
        start, end = (it.to_datetime64().astype(f"M8[{unit}]") for it in (first, last))
        if (steps := (end - start).astype(int) + 1) >= _FEWEST_STEPS:
            break
    step = math.ceil(steps / _MOST_STEPS)
    marks = start + np.arange(0, steps + step, step).astype(f"m8[{unit}]")
    texts = np.datetime_as_string(marks.astype("M8[m]") if unit == "h" else marks)
    return {text.replace("T", " "): pd.Timestamp(text) for text in texts.tolist()}


def _round_numbers(first: float, last: float) -> dict[str, Any]:
    step = 10 ** np.floor(np.log10((last - first or 1) / _FEWEST_STEPS))
    marks = np.arange(np.floor(first / step), np.floor(last / step) + 2) * step
    texts = [f"{mark:.15g}" for mark in marks]
    # Rounding must not leave the first or the last event outside.
    return {text: float(text) for text in texts} | {texts[0]: -np.inf, texts[-1]: np.inf}
