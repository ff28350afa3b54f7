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
