"""Spans of time in a unit that suits the log."""

from dataclasses import dataclass

import pandas as pd

_UNITS = (("days", 86_400.0), ("hours", 3600.0), ("minutes", 60.0))


@dataclass(frozen=True)
class Clock:
    """A dated log's delays are seconds, shown as `unit`. Other logs keep their own unit."""

    unit: str = "time units"
    size: float = 1.0

    @classmethod
    def suiting(cls, dated: bool, typical_seconds: float) -> "Clock":
        if not dated:
            return cls()
        return cls(*next((unit for unit in _UNITS if typical_seconds >= unit[1]), ("seconds", 1.0)))

    def spans(self, spans: pd.Series) -> pd.Series:
        if pd.api.types.is_timedelta64_dtype(spans):
            spans = spans.dt.total_seconds()
        return spans / self.size

    def worded(self, amount: float) -> str:
        """One of `spans`, to three figures: `1 day`, and `13,300 time units`."""
        rounded = float(f"{amount:.3g}")
        return f"{rounded:,.12g} {self.unit.removesuffix('s') if rounded == 1 else self.unit}"

    @property
    def dated(self) -> bool:
        return self != Clock()

    def with_unit(self, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """For a download: beside each column of seconds, the figure that the screen shows."""
        table = table.copy()
        for column in columns if self.dated else ():
            place = table.columns.get_loc(column) + 1
            if self.size > 1:
                table.insert(place, f"{column}_{self.unit}", self.spans(table[column]))
            table.insert(place, f"{column}_unit", "seconds")
        return table
