"""Spans of time in a unit that suits the log."""

from dataclasses import dataclass

import pandas as pd

_SECONDS_IN = {"days": 86_400.0, "hours": 3600.0, "minutes": 60.0}
_BRIEF = {"hours": "h", "minutes": "min", "seconds": "s"}


@dataclass(frozen=True)
class Clock:
    """A dated log's delays are seconds, shown as `unit`. Other logs keep their own unit."""

    unit: str = "time units"
    size: float = 1.0  # of the unit, in seconds

    @classmethod
    def suiting(cls, dated: bool, typical_seconds: float) -> "Clock":
        """For a `dated` log, the largest unit of which a typical span has at least one."""
        if not dated:
            return cls()
        for unit, size in _SECONDS_IN.items():
            if typical_seconds >= size:
                return cls(unit, size)
        return cls("seconds")

    @property
    def dated(self) -> bool:
        """Whether the log's times are dates, and not plain numbers."""
        return self != Clock()

    def spans(self, spans: pd.Series) -> pd.Series:
        """Time differences, or numbers of seconds, as numbers in this unit."""
        if pd.api.types.is_timedelta64_dtype(spans):
            spans = spans.dt.total_seconds()
        return spans / self.size

    def worded(self, amount: float) -> str:
        """One result of `spans`, to three figures and in the unit that suits it best: `5 seconds`,
        `1 day`, or `13,300 time units`."""
        seconds = round(amount * self.size, 9)  # 1/60 of an hour must come to a whole minute
        own = Clock.suiting(self.dated, abs(seconds))
        rounded = float(f"{seconds / own.size:.3g}") if self.dated else float(f"{amount:.3g}")
        return f"{rounded:,.12g} {own.unit.removesuffix('s') if rounded == 1 else own.unit}"

    def worded_raw(self, span: float) -> str:
        """Like `worded`, for a `span` as a model gives it: in seconds if the log is dated."""
        return self.worded(span / self.size)

    def brief(self, amount: float) -> str:
        """Like `worded`, to two figures and for little room: `26 s`, `1.5 h` or `30 days`."""
        own = Clock.suiting(self.dated, seconds := round(amount * self.size, 9))
        rounded = float(f"{seconds / own.size:.2g}")
        unit = "day" if (rounded, own.unit) == (1, "days") else _BRIEF.get(own.unit, own.unit)
        return f"{rounded:,.12g} {unit}" if self.dated else f"{rounded:,.12g}"

    def with_unit(self, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """A copy of `table` for a download. Each of these `columns` of seconds is followed by the
        name of that unit, and by the same spans in the unit that the screen shows."""
        table = table.copy()
        for column in columns if self.dated else ():
            place = table.columns.get_loc(column) + 1
            if self.size > 1:
                table.insert(place, f"{column}_{self.unit}", self.spans(table[column]))
            table.insert(place, f"{column}_unit", "seconds")
        return table
