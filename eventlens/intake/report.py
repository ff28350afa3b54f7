"""The import report: what was read, what was dropped and why, and what the data looks like."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from eventlens.intake.errors import listed, printable
from eventlens.intake.options import Kind
from eventlens.wording import counted

Topic = Literal["reading", "time span", "stray time", "no repeats", "thin data", "not goods"]


@dataclass(frozen=True)
class Message:
    """Something to tell the user about an import.

    Attributes:
        text: What was found. It may quote cells of the files, and names no flag or control.
        summary: The same without any cell or filter value, where `text` quotes one. It is empty
            if nothing is worth saying without them, and None if `text` quotes none.
        flags: What to do about it on the command line.
        controls: What to do about it in the dashboard, with the page on which it is done.
        topic: What it is about, for code that picks messages.
        is_warning: Whether the user should check something. Otherwise it is a note.
    """

    text: str
    summary: str | None = None
    flags: str = ""
    controls: str = ""
    topic: Topic = "reading"
    is_warning: bool = False

    @property
    def in_terminal(self) -> str:
        """The text, and the flags that would help."""
        return f"{self.text} {self.flags}".strip()

    @property
    def on_page(self) -> str:
        """The text, and the controls that would help."""
        return f"{self.text} {self.controls}".strip()


warning = partial(Message, is_warning=True)


@dataclass(frozen=True)
class Example:
    """A dropped row as it is written. File and line are None where they were not recorded."""

    file: str | None
    line: int | None
    text: str

    @property
    def place(self) -> str:
        """The file and the line in words, or nothing."""
        return "" if self.line is None else f"{self.file}, line {self.line}"


@dataclass(frozen=True)
class Drop:
    """How many rows were dropped for one reason, and the first few of them."""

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
    """What became of the files. Every row but the header is one of `kept`, or in one of `drops`."""

    counts: dict[str, int]  # Such as "events", "sequences" and "markers".
    messages: list[Message] = field(default_factory=list)
    layout: str = ""  # The well-known export that the files are, such as "Shopify".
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
    message_column: str = ""  # The table's column of raw messages, if markers are their templates.
    currency: str = ""  # Of the amounts, such as "GBP" or "$", if the files name one.
    settings: dict[str, Any] = field(default_factory=dict)  # For reading another file alike.

    @property
    def kind(self) -> Kind:
        """Whether it is of an event log or an order history."""
        return "events" if "events" in self.counts else "orders"

    @property
    def kept(self) -> int:
        """The number of rows in the table."""
        return self.counts["events" if self.kind == "events" else "lines"]

    @property
    def rows(self) -> int:
        """The number of rows in the files."""
        return self.kept + sum(drop.rows for drop in self.drops)

    @property
    def end(self) -> pd.Timestamp | float | None:
        """When observation ended, in UTC: with the whole file, or with a slice in time."""
        if not self.end_time:
            return None
        dated = re.match(r"\d+-", self.end_time)
        return pd.Timestamp(self.end_time) if dated else float(self.end_time)

    @property
    def notes(self) -> list[str]:
        """How the files were understood, as worded for a terminal."""
        return [message.in_terminal for message in self.messages if not message.is_warning]

    @property
    def warnings(self) -> list[str]:
        """What the user should check, as worded for a terminal."""
        return [message.in_terminal for message in self.warning_messages()]

    def warning_messages(self, *, about_training: bool = True) -> list[Message]:
        """The warnings. Without `about_training`, only those that matter to a later file too."""
        left_out = () if about_training else ("thin data",)
        return [each for each in self.messages if each.is_warning and each.topic not in left_out]

    def without_values(self) -> "Report":
        """A copy that quotes no cell of the files and no value of a filter, to show to others.

        It keeps the counts, the reasons for dropping, and the names of files and columns. It has no
        settings; `Imported.kept_only` keeps what is needed to read a later file alike.
        """
        messages = [
            each if each.summary is None else replace(each, text=each.summary, summary=None)
            for each in self.messages
            if each.summary != ""
        ]
        drops = [replace(drop, examples=[]) for drop in self.drops]
        return replace(self, messages=messages, drops=drops, settings={})

    def title(self, files: Sequence[Path]) -> str:
        """A name for the data set of these files: the file's, the layout's or the main file's."""
        if len(files) == 1:
            return files[0].name
        return self.layout or f"{next(iter(self.files), files[0].name)} and {len(files) - 1:,} more"

    def headline(self) -> str:
        """The counts in words, as in "4 events, 2 sequences, 1 marker"."""
        return ", ".join(
            f"{count:,} {noun if count != 1 else noun.replace('ies', 'y').removesuffix('s')}"
            for noun, count in self.counts.items()
            if count
        )

    def roles_in_words(self) -> str:
        """The columns of each role, as in "time = “Date”; marker = “Alarm”"."""
        return "; ".join(
            f"{role.replace('_', ' ')} = {listed(names)}" for role, names in self.columns.items()
        )

    def text(self) -> str:
        """The whole report, as `eventlens read` prints it."""
        lines = [f"Read {name}: {form}" for name, form in self.files.items()]
        lines += [f"Columns: {self.roles_in_words()}", *self.notes, ""]
        lines.append(f"Kept {self.kept:,} of {counted(self.rows, 'row')}: {self.headline()}")
        lines.append(f"Time: {self.first_time} to {self.last_time}; {self.tie_share:.1%} ties")
        for drop in self.drops:
            lines.append(f"Dropped {counted(drop.rows, 'row')}: {drop.reason}")
            lines += [
                "    " + ": ".join(filter(None, [example.place, example.text]))
                for example in drop.examples
            ]
        lines += [f"Warning: {text}" for text in self.warnings]
        return "\n".join(map(printable, lines))

    def to_dict(self) -> dict[str, Any]:
        """The content of `report.json`."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Report":
        """The report of which `to_dict` gave `stored`."""
        parts = dict(stored)
        parts["messages"] = [Message(**each) for each in parts["messages"]]
        parts["drops"] = [
            Drop(drop["reason"], drop["rows"], [Example(**each) for each in drop["examples"]])
            for drop in parts["drops"]
        ]
        parts["lengths"], parts["gaps"] = Histogram(**parts["lengths"]), Histogram(**parts["gaps"])
        return cls(**parts)
