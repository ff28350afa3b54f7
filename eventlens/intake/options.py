"""What a user may say about their files. Everything left unsaid is worked out from the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

from eventlens.intake.errors import IntakeError, listed, quoted

# MERGED options
# What a user may say about their files. Everything left unsaid is worked out from the files.

Kind = Literal["events", "orders"]
DateOrder = Literal["auto", "day-first", "month-first", "year-first"]
DecimalMark = Literal["auto", "point", "comma"]
TimeFormat = Literal["auto", "number", "unix-seconds", "unix-milliseconds", "excel", "year"]
WideRows = Literal["events", "markers", "sequences"]
MostRowsFail = Literal["stop", "continue"]

OPENING = ("encoding", "separator", "header_line", "sheet")  # These decide what columns there are.


@dataclass(frozen=True, kw_only=True)
class Refinement:
    """Changes to a table after it is read, made in the order of these fields."""

    attributes: Path | None = None  # A table of ids, with more columns to slice by.
    names: Path | None = None  # A table of markers' or items' ids, and their names.
    leave_out: Sequence[str] = ()  # Markers or items.
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Column -> values to keep.
    since: str | None = None
    until: str | None = None  # Inclusive: a date stands for its whole day, on the file's clock.
    # Each a column, one of != < <= > >=, and a value. All must hold.
    conditions: Sequence[tuple[str, str, str]] = ()
    by_start: bool = False  # `since` and `until` keep or drop whole sequences, by when they began.


@dataclass(frozen=True, kw_only=True)
class Options:
    """A column left at `None` is guessed from the header, and `""` says that there is none."""

    sequence: str | None = None
    marker: str | Sequence[str] | None = None  # Several columns make one marker.
    customer: str | None = None
    order: str | None = None
    item: str | None = None
    category: str | None = None
    quantity: str | None = None
    order_number: str | None = None
    days_since_prior: str | None = None
    time: str | Sequence[str] | None = None  # Several are a year, a month and a day.
    time_of_day: str | Sequence[str] | None = None  # Several are an hour, a minute and a second.

    encoding: str | None = None
    separator: str | None = None
    header_line: int | None = None  # Counted from 1; 0 says that there is no header.
    sheet: str | None = None  # "*" stands for every sheet.
    date_order: DateOrder = "auto"
    decimal_mark: DecimalMark = "auto"
    time_format: TimeFormat = "auto"  # What numbers in the time column mean.

    idle_gap: str | float | None = None  # "30min" for dates, or a number in the file's own unit.
    keep_cancelled: bool = False
    if_most_fail: MostRowsFail = "stop"
    refinement: Refinement = field(default_factory=Refinement)

    item_code: str | None = None
    item_name: str | None = None
    item_separator: str | None = None  # Between the items of a basket in one cell; "" never splits.
    year: int | None = None  # Of the first date, where dates have none.
    time_zone: str | None = None  # Such as "Asia/Kolkata" or "+05:30".
    wide_rows: WideRows = "events"  # What a row is, where each cell is a time.
    row_kind: str | Sequence[str] | None = None  # Such as "start" or "cart"; "*" keeps every kind.
    count_once: bool = False  # The rows that several files share.

    def __post_init__(self) -> None:
        for each in fields(self):
            value, choices = getattr(self, each.name), get_args(each.type)
            if get_origin(each.type) is Literal and value not in choices:
                raise IntakeError(f"{each.name} is {quoted(value)}; it may be {listed(choices)}.")


def said(options: Options) -> dict[str, Any]:
    """The fields that are not at their default, but for the refinement."""
    names = (each.name for each in fields(options) if each.name != "refinement")
    return {
        name: value for name in names if (value := getattr(options, name)) != getattr(Options, name)
    }


def several(values: str | float | Sequence[str] | None) -> list[str]:
    """The value of a field that takes one text or more."""
    if values is None:
        return []
    return [str(values)] if isinstance(values, str | int | float) else list(map(str, values))


# MERGED limits
# How large input may be. Every limit is checked before the memory is spent.


class Limit(NamedTuple):
    most: int
    unit: str

    def check(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise self.refusal(subject)

    def refusal(self, subject: str) -> IntakeError:
        return IntakeError(f"{subject} is over the limit of {self.most:,} {self.unit}.")


FILE = Limit(4_000_000_000, "bytes")
UNPACKED = Limit(4_000_000_000, "bytes when unpacked")
FILES = Limit(1_000, "files")
NESTING = Limit(3, "archives inside one another")
ROWS = Limit(100_000_000, "rows")
COLUMNS = Limit(2_000, "columns")
CELLS = Limit(1_000_000_000, "cells")
CELL = Limit(100_000, "characters in a cell")
LINE = Limit(16_000_000, "bytes in a line")
BROKEN_ROWS = Limit(1_000_000, "rows that are empty or do not fit the header")
# Workbooks and JSON arrays are held in memory whole, at many times their size.
DOCUMENT = Limit(1_000_000_000, "bytes for a workbook or a JSON array, unpacked")
SHEET_CELLS = Limit(100_000_000, "cells in a sheet, the empty ones between them included")


def check_shape(rows: int, columns: int, subject: str) -> None:
    COLUMNS.check(columns, subject)
    ROWS.check(rows, subject)
    CELLS.check(rows * columns, subject)
