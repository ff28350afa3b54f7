"""The import report: what was read, what was dropped and why, and what the data looks like."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from eventlens.intake.errors import counted, listed, printable


@dataclass(frozen=True)
class Example:
    file: str | None
    line: int | None  # None for a row dropped from a data set of format 1, which has no lines.
    text: str

    @property
    def place(self) -> str:
        return "" if self.line is None else f"{self.file}, line {self.line}"


@dataclass(frozen=True)
class Drop:
    reason: str
    rows: int
    examples: list[Example]


@dataclass(frozen=True)
class Histogram:
    """`counts[i]` values are at least `edges[i]` and below `edges[i + 1]`."""

    edges: list[float] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    median: float | None = None


@dataclass(frozen=True, kw_only=True)
class Report:
    """Every row but the header is either one of `kept` or in one of `drops`."""

    counts: dict[str, int]
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # How the files were understood.
    files: dict[str, str] = field(default_factory=dict)  # Name -> format and encoding.
    columns: dict[str, list[str]] = field(default_factory=dict)  # Role -> the file's columns.
    drops: list[Drop] = field(default_factory=list)
    first_time: str = ""  # On the file's own clock, as is the last.
    last_time: str = ""
    tie_share: float = 0.0  # Of events or orders, those at the same time as the one before.
    lengths: Histogram = field(default_factory=Histogram)  # Of sequences, or orders per customer.
    gaps: Histogram = field(default_factory=Histogram)  # Without the ties.
    gap_unit: str = ""  # Empty for the file's own unit.
    end_time: str = ""  # See `end`.
    settings: dict[str, Any] = field(default_factory=dict)  # For reading another file alike.

    @property
    def end(self) -> pd.Timestamp | float | None:
        """When observation ended, in UTC: with the whole file, or with a slice in time."""
        if not self.end_time:
            return None
        dated = re.match(r"\d+-", self.end_time)
        return pd.Timestamp(self.end_time) if dated else float(self.end_time)

    def reading_settings(self) -> dict[str, Any]:
        """A copy of `settings`. A report of format 1 has none, but its words tell the main ones."""
        if self.settings:
            return dict(self.settings)
        found: dict[str, Any] = {"row_kind": "*", "item_separator": ""}
        found |= {
            role: names[0] if len(names) == 1 else names for role, names in self.columns.items()
        }
        for note in self.notes:
            if told := re.fullmatch(r"Dates are read (\w+) first\.", note):
                found["date_order"] = f"{told[1]}-first"
            elif told := re.fullmatch(r"A pause of more than (.*) starts a new sequence\.", note):
                found["idle_gap"] = told[1]
            elif note.startswith("Left out: "):
                found["leave_out"] = found.get("leave_out", []) + re.findall("“(.*?)”", note)
        return found

    @property
    def kept(self) -> int:
        return self.counts["events" if "events" in self.counts else "lines"]

    @property
    def rows(self) -> int:
        return self.kept + sum(drop.rows for drop in self.drops)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Report":
        drops = [
            Drop(drop["reason"], drop["rows"], [Example(**each) for each in drop["examples"]])
            for drop in stored["drops"]
        ]
        histograms = {name: Histogram(**stored[name]) for name in ("lengths", "gaps")}
        parts: dict[str, Any] = {**stored, **histograms, "drops": drops}
        return cls(**parts)

    def title(self, files: Sequence[Path]) -> str:
        """A name for the data set: its file's, or for several their layout's or the main one's."""
        if len(files) == 1:
            return files[0].name
        layouts = (re.fullmatch(r"The layout is that of (.*)\.", note) for note in self.notes)
        main = f"{next(iter(self.files), files[0].name)} and {len(files) - 1:,} more"
        return next((layout[1] for layout in layouts if layout), main)

    def headline(self) -> str:
        return ", ".join(
            f"{count:,} {noun if count != 1 else noun.replace('ies', 'y').removesuffix('s')}"
            for noun, count in self.counts.items()
            if count
        )

    def text(self) -> str:
        """The report for a terminal."""
        lines = [f"Read {name}: {form}" for name, form in self.files.items()]
        roles = (
            f"{role.replace('_', ' ')} = {listed(names)}" for role, names in self.columns.items()
        )
        lines += [f"Columns: {'; '.join(roles)}", *self.notes, ""]
        lines.append(f"Kept {self.kept:,} of {counted(self.rows, 'row')}: {self.headline()}")
        lines.append(f"Time: {self.first_time} to {self.last_time}; {self.tie_share:.1%} ties")
        for drop in self.drops:
            lines.append(f"Dropped {counted(drop.rows, 'row')}: {drop.reason}")
            lines += [
                "    " + ": ".join(filter(None, [example.place, example.text]))
                for example in drop.examples
            ]
        lines += [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join(map(printable, lines))
