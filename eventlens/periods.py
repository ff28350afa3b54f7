"""Round moments along a log, between which a user picks a period."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eventlens.intake.clock import local_times

_FEWEST_STEPS, _MOST_STEPS = 12, 120


@dataclass(frozen=True)
class Periods:
    times: pd.Series  # of the table's rows, on the file's own clock
    shifts: pd.Series  # by the table's `time`: by how much that clock is ahead from then on
    marks: dict[str, Any]  # by their text; the first is at or before all times, the last after

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Periods":
        times = local_times(table)
        marks = _dates if times.dtype.kind == "M" else _numbers
        ahead = times - table["time"]
        rows = slice(None if ahead.min() < ahead.max() else 1)  # Most clocks never shift.
        shifts = ahead.iloc[rows].groupby(table["time"].iloc[rows]).first()
        return cls(times, shifts[shifts != shifts.shift()], marks(times.min(), times.max()))

    def local(self, times: pd.Series) -> pd.Series:
        """From the table's clock to the file's own, which may go on and off summer time."""
        latest = np.searchsorted(self.shifts.index[1:].to_numpy(), times.to_numpy(), side="right")
        return times + self.shifts.to_numpy()[latest]

    @property
    def whole(self) -> tuple[str, str]:
        first, *_, last = self.marks
        return first, last

    def holds(self, times: pd.Series, period: tuple[str, str]) -> np.ndarray:
        """Which times lie from the one mark up to, and without, the other."""
        start, end = (self.marks[text] for text in period)
        return times.between(start, end, inclusive="left").to_numpy()

    def rows(self, period: tuple[str, str]) -> np.ndarray:
        return self.holds(self.times, period)

    def split(self, most: int) -> list[tuple[str, str]]:
        """The whole log as a few periods of equal length."""
        texts = list(self.marks)
        starts = texts[: -1 : -(-(len(texts) - 1) // most)]
        return list(zip(starts, [*starts[1:], texts[-1]], strict=True))


def _dates(first: pd.Timestamp, last: pd.Timestamp) -> dict[str, Any]:
    for unit in "YMDhms":
        start, end = (it.to_datetime64().astype(f"M8[{unit}]") for it in (first, last))
        if (steps := (end - start).astype(int) + 1) >= _FEWEST_STEPS:
            break
    step = -(-steps // _MOST_STEPS)
    marks = start + np.arange(0, steps + step, step).astype(f"m8[{unit}]")
    texts = np.datetime_as_string(marks.astype("M8[m]") if unit == "h" else marks)
    return {text.replace("T", " "): pd.Timestamp(text) for text in texts.tolist()}


def _numbers(first: float, last: float) -> dict[str, Any]:
    step = 10 ** np.floor(np.log10((last - first or 1) / _FEWEST_STEPS))
    marks = np.arange(np.floor(first / step), np.floor(last / step) + 2) * step
    texts = [f"{mark:.15g}" for mark in marks]
    # Rounding must not leave the first or the last event outside.
    return {text: float(text) for text in texts} | {texts[0]: -np.inf, texts[-1]: np.inf}
