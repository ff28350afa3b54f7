"""What a user may say about their files. Everything left unsaid is worked out from the files."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from eventlens.intake.errors import IntakeError, listed, quoted

Kind = Literal["events", "orders"]
DateOrder = Literal["auto", "day-first", "month-first", "year-first"]
DecimalMark = Literal["auto", "point", "comma"]
TimeFormat = Literal["auto", "number", "unix-seconds", "unix-milliseconds", "excel", "year"]
WideRows = Literal["events", "markers", "sequences"]
Messages = Literal["auto", "templates", "text"]
BlankCells = Literal["auto", "as-above", "missing"]
MoneyUnit = Literal["auto", "major", "minor"]
DiscountUnit = Literal["auto", "money", "percent", "share"]
StopOrContinue = Literal["stop", "continue"]

# These decide what cells there are.
OPENING = ("encoding", "separator", "header_line", "sheet", "blank_cells")


@dataclass(frozen=True, kw_only=True)
class Refinement:
    """Changes to a table after it is read. Tables are joined on first, then rows are chosen."""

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
    """What you know about your files, with a field for each input flag of the command line.

    The first fields name the column of a role. One left at `None` is detected from the header, and
    `""` says that there is none. The others say how the files are written and which rows count.
    """

    sequence: str | None = None
    marker: str | Sequence[str] | None = None  # Several columns make one marker.
    cleared: str | None = None  # When an alarm ended.
    customer: str | Sequence[str] | None = None  # Later columns stand in where the first is blank.
    order: str | None = None
    item: str | None = None
    item_code: str | None = None
    item_name: str | None = None
    category: str | None = None
    quantity: str | None = None
    price: str | None = None  # Of one unit.
    amount: str | None = None  # Of a line.
    total: str | None = None  # Of a whole order.
    discount: str | None = None
    refunded: str | None = None
    currency: str | None = None
    order_number: str | None = None
    days_since_prior: str | None = None
    time: str | Sequence[str] | None = None  # Several are a year, a month and a day.
    time_of_day: str | Sequence[str] | None = None  # Several are an hour, a minute and a second.

    encoding: str | None = None
    separator: str | None = None
    header_line: int | None = None  # Counted from 1; 0 says that there is no header.
    sheet: str | Sequence[str] | None = None  # "*" stands for every sheet.
    blank_cells: BlankCells = "auto"  # What a blank means in a table's first columns.
    date_order: DateOrder = "auto"
    decimal_mark: DecimalMark = "auto"
    time_format: TimeFormat = "auto"  # What numbers in the time column mean.
    item_separator: str | None = None  # Between the items of a basket in one cell; "" never splits.
    year: int | None = None  # Of the first date, where dates have none.
    time_zone: str | None = None  # Such as "Asia/Kolkata" or "+05:30".
    wide_rows: WideRows = "events"  # What a row is, where each cell is a time.

    messages: Messages = "auto"  # Whether markers that are free text become their templates.
    idle_gap: str | float | None = None  # "30min" for dates, or a number in the file's own unit.
    row_kind: str | Sequence[str] | None = None  # Such as "start" or "cart"; "*" keeps every kind.
    count_once: bool = True  # The rows that several files share.
    if_filter_missing: StopOrContinue = "stop"  # If a later file lacks a column of the run's slice.
    keep_cancelled: bool = False
    unsold: str | Sequence[str] | None = None  # Statuses that are no sale; "*" is all unknown ones.
    guest: str | Sequence[str] | None = None  # More customer ids that mean nobody; "" for none.
    revenue_in: str | None = None  # A currency, where the files mix several; "none" ignores money.
    exchange_rate: str | Sequence[str] | None = None  # Such as "EUR=0.85", into that currency.
    money_unit: MoneyUnit = "auto"  # "minor" is cents or pence.
    discount_unit: DiscountUnit = "auto"  # Of a number without a sign.
    if_most_fail: StopOrContinue = "stop"
    refinement: Refinement = field(default_factory=Refinement)
    # A file's name, or a pattern such as "alarms*" -> what holds for that file alone.
    per_file: Mapping[str, "Options"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for each in fields(self):
            value, choices = getattr(self, each.name), get_args(each.type)
            if get_origin(each.type) is Literal and value not in choices:
                raise IntakeError(f"{each.name} is {quoted(value)}; it may be {listed(choices)}.")


def given_options(options: Options) -> dict[str, Any]:
    """The fields of `options` that are not at their default, but for those that hold others."""
    names = (each.name for each in fields(options) if each.name not in ("refinement", "per_file"))
    return {
        name: value for name in names if (value := getattr(options, name)) != getattr(Options, name)
    }


def options_for(files: Collection[str], options: Options) -> Options:
    """The options for all files, overridden by those of `per_file` that concern these."""
    for wish, own in options.per_file.items():
        if any(is_called(file, wish) for file in files):
            options = replace(options, **given_options(own))
    return options


def is_called(file: str, wish: str) -> bool:
    """Whether a key of `per_file` means this file. A workbook's name means each sheet too."""
    return file == wish or file.startswith(f"{wish} [") or fnmatchcase(file, wish)


def several(values: str | float | Sequence[str] | None) -> list[str]:
    """The value of a field that takes one text or more, as a list."""
    if values is None:
        return []
    return [str(values)] if isinstance(values, str | int | float) else list(map(str, values))
