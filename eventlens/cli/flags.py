"""Arguments and flags that several commands share.

Typer reads a command's flags from its signature. The two decorators here write a whole group into
it: the flags that say how to read input files, and those of a model's settings.
"""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

from typer import Argument, Option

from eventlens.cli.messages import say_how_read
from eventlens.intake import Imported, IntakeError, Options, Refinement, Report, read_like
from eventlens.intake.errors import flag, quoted
from eventlens_base.settings import Setting

Command = Callable[..., None]

Files = Annotated[list[Path], Argument(metavar="FILE...", help="One data set.", show_default=False)]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run folder.", show_default=False)]
Out = Annotated[
    Path | None,
    Option(help="The run folder. Without it, the run goes where the dashboard finds it."),
]
Name = Annotated[str | None, Option(help="The run's name in the dashboard.")]
Replace = Annotated[bool, Option("--replace", help="Write anew. What was there goes to the trash.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Top = Annotated[int, Option(min=1, help="How many to list for each.")]
Scheduler = Annotated[
    str, Option(metavar="ADDRESS", help="Send a sweep's trials to this Dask scheduler.")
]

# Panel -> field of `Options` or `Refinement` -> what stands for its value, and its help.
_INPUT_FLAGS: dict[str, dict[str, tuple[str | None, str]]] = {
    "Input columns (guessed unless named; '' for none)": {
        "time": ("COLUMN", "Dates or numbers. Repeat it for a year, a month and a day."),
        "time_of_day": (
            "COLUMN",
            "The clock time, where it is apart. Repeat it for hour and minute.",
        ),
        "sequence": (
            "COLUMN",
            "Events: the cascade, case or host. Without one, the log is a stream.",
        ),
        "marker": ("COLUMN", "Events: what happened, or to whom. Repeat it to join columns."),
        "cleared": ("COLUMN", "Events: when an alarm ended."),
        "customer": ("COLUMN", "Orders: who bought. Repeat it for columns that stand in."),
        "order": ("COLUMN", "Orders: the order's id. Without one, a customer's day is an order."),
        "item": ("COLUMN", "Orders: what was bought."),
        "item_code": ("COLUMN", "Orders: the item's code, where the item is a name."),
        "item_name": ("COLUMN", "Orders: the item's name, where the item is a code."),
        "category": ("COLUMN", "Orders: the item's group."),
        "quantity": ("COLUMN", "Orders: how many. Lines below zero are returns."),
        "price": ("COLUMN", "Orders: the price of one unit."),
        "amount": ("COLUMN", "Orders: what a line costs in all."),
        "total": ("COLUMN", "Orders: what a whole order costs."),
        "discount": ("COLUMN", "Orders: what was taken off, as money or as a share."),
        "refunded": ("COLUMN", "Orders: the money that was paid back."),
        "currency": ("COLUMN", "Orders: the currency of these."),
        "order_number": ("COLUMN", "Orders: the order's place among its customer's."),
        "days_since_prior": ("COLUMN", "Orders without dates: days since the previous order."),
    },
    "Input form": {
        "encoding": ("NAME", "Such as cp1253, if names come out garbled."),
        "separator": ("SIGN", "One character, or 'tab'."),
        "header_line": ("N", "The line of the header; 0 if there is none."),
        "sheet": ("NAME", "A sheet of a workbook; '*' for all. Repeatable."),
        "blank_cells": (None, "What a blank means in a table's first columns."),
        "date_order": (None, "How to read 01/02/03."),
        "decimal_mark": (None, "How to read 1,234 and 1.234."),
        "time_format": (None, "What numbers in the time column mean."),
        "year": ("YEAR", "The year of the first date, where dates have none."),
        "time_zone": ("ZONE", "The file's clock, as in Asia/Kolkata or +05:30."),
        "wide_rows": (None, "Events: what a row is, where each cell is a time."),
        "messages": (
            None,
            "Events: group markers that are free text into templates, or keep the text.",
        ),
        "item_separator": ("SIGN", "Orders: what splits a basket in one cell; '' for nothing."),
        "row_kind": ("VALUE", "The kind of row that counts, as in start or cart; '*' for all."),
        "count_once": (None, "Whether rows that several files share count once, as by default."),
        "idle_gap": ("GAP", "Events: a longer pause starts a new sequence, as in 30min or 2.5."),
        "keep_cancelled": (
            None,
            "Orders: keep those that are cancelled, refunded, unpaid or drafts.",
        ),
        "unsold": ("STATUS", "Orders: a status that means no sale, or 'none'. Repeatable."),
        "guest": ("ID", "Orders: a customer id that means nobody; '' for none. Repeatable."),
        "revenue_in": ("CURRENCY", "Orders: where the files mix several; 'none' ignores money."),
        "exchange_rate": ("RATE", "Orders: into that currency, as in EUR=0.85. Repeatable."),
        "discount_unit": (None, "Orders: what a discount such as 10 or 0.1 counts."),
        "money_unit": (None, "Orders: whether amounts are in pounds or dollars, or in cents."),
        "per_file": (
            "FILE:OPTION=VALUE",
            "A column or form of one file alone, as in b.csv:marker=alarm. Repeatable.",
        ),
        "if_most_fail": (None, "What to do when most rows cannot be used."),
        "if_filter_missing": (
            None,
            "What to do when a later file lacks a column of the run's --where.",
        ),
    },
    "Input selection": {
        "attributes": ("FILE", "A table of ids with more columns, for --where."),
        "names": ("FILE", "A table of ids and their names."),
        "leave_out": ("NAME", "A marker or item to leave out. Repeatable."),
        "where": ("COLUMN=VALUE", "Keep only such rows; also with != < <= > >=. Repeatable."),
        "since": ("TIME", "Keep rows from this ISO date or number on."),
        "until": ("TIME", "Keep rows up to and including this ISO date or number."),
        "by_start": (None, "--since and --until keep whole sequences, by when they began."),
    },
}
_TAKING_SEVERAL = [
    name for name, kind in get_type_hints(Options).items() if Sequence[str] in get_args(kind)
]
_INPUT_TYPES: dict[str, Any] = {
    **get_type_hints(Options),
    **get_type_hints(Refinement),
    **dict.fromkeys([*_TAKING_SEVERAL, "leave_out", "where", "per_file"], list[str] | None),
    "idle_gap": str | None,
}
_PER_FILE = re.compile(r"(?s)(.+?):(?:--)?([a-z_-]+)=(.*)")
_CONDITION = re.compile(r"(?s)(.*?)(!=|<>|<=|>=|==|=|<|>)(.*)")


def with_intake_flags(command: Command) -> Command:
    """`command` with the input flags in place of its parameter `intake`, which gets `Options`."""
    flags = [_input_flag(name, panel) for panel, names in _INPUT_FLAGS.items() for name in names]
    return _with_flags(command, "intake", flags, _options)


def with_setting_flags(settings: Mapping[str, Setting]) -> Callable[[Command], Command]:
    """A decorator that puts a flag for each of `settings` in place of the parameter `settings`.

    The command gets their values by name. They are checked before it reads any file.
    """
    offered = [each for each in settings.values() if each.offered != "in Python alone"]

    def checked(values: dict[str, Any]) -> dict[str, Any]:
        for setting in offered:
            setting.check(values[setting.name])
        return values

    flags = [_setting_flag(setting) for setting in offered]
    return lambda command: _with_flags(command, "settings", flags, checked)


def _with_flags(
    command: Command,
    group: str,
    flags: list[inspect.Parameter],
    gather: Callable[[dict[str, Any]], object],
) -> Command:
    """Replace the parameter `group` by `flags`. `gather` makes its value from theirs."""
    signature = inspect.signature(command)
    parameters = [each for each in signature.parameters.values() if each.name != group]
    # The prefix keeps them apart from the command's own parameters.
    parameters += [each.replace(name=f"{group}_{each.name}") for each in flags]

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        values = {each.name: arguments.pop(f"{group}_{each.name}") for each in flags}
        command(**arguments, **{group: gather(values)})

    with_flags.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def _parameter(name: str, kind: Any, default: object, option: object) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


def _setting_flag(setting: Setting) -> inspect.Parameter:
    names, metavar, text = flag(setting.name), None, setting.help
    if setting.name == "model":
        models = (f"{name}: {spec.summary}" for name, spec in setting.choices.items())
        metavar, text = "NAME", f"{text} {'; '.join(models)}."
    elif setting.choices:
        metavar, text = "NAME", f"{text} One of: {', '.join(setting.choices)}."
    elif setting.is_date:
        metavar = "DATE"
    elif setting.kind is bool and setting.default is not False:
        names += f"/{flag(f'no_{setting.name}')}"
    elif isinstance(setting.default, tuple):
        option = Option(
            names, metavar="NAME", help=f"{text} Repeatable.", rich_help_panel="Settings"
        )
        return _parameter(setting.name, list[str] | None, None, option)
    option = Option(names, metavar=metavar, help=text, rich_help_panel="Settings")
    return _parameter(setting.name, setting.annotation, setting.default, option)


def _input_flag(name: str, panel: str) -> inspect.Parameter:
    metavar, text = _INPUT_FLAGS[panel][name]
    default = getattr(Options, name, False if _INPUT_TYPES[name] is bool else None)
    names = f"{flag(name)}/{flag(f'no_{name}')}" if default is True else flag(name)
    option = Option(names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)
    return _parameter(name, _INPUT_TYPES[name], default, option)


def _options(given: dict[str, Any]) -> Options:
    where: dict[str, list[str]] = {}
    conditions = []
    for condition in given["where"] or []:
        if not (found := _CONDITION.fullmatch(condition)):
            raise IntakeError(
                f"--where takes COLUMN=VALUE, or one of != < <= > >=, not {quoted(condition)}."
            )
        column, sign, value = map(str.strip, found.groups())
        if sign in ("=", "=="):
            where.setdefault(column, []).append(value)
        else:
            conditions.append((column, sign.replace("<>", "!="), value))
    given |= {name: given[name] or None for name in _TAKING_SEVERAL}
    given |= {"where": where, "conditions": tuple(conditions)}
    given["leave_out"] = tuple(given["leave_out"] or ())
    given["per_file"] = _per_file(given["per_file"] or [])
    refinement = Refinement(**{each.name: given.pop(each.name) for each in fields(Refinement)})
    return Options(**given, refinement=refinement)


def _per_file(texts: list[str]) -> dict[str, Options]:
    given: dict[str, dict[str, Any]] = {}
    names = {each.name for each in fields(Options)} - {"refinement", "per_file", "count_once"}
    for text in texts:
        if not (found := _PER_FILE.fullmatch(text)) or found[2].replace("-", "_") not in names:
            raise IntakeError(
                "--per-file takes a file, a flag of its columns or form, and a value, as in "
                f"alarms.csv:date-order=day-first, not {quoted(text)}."
            )
        own, name, value = given.setdefault(found[1], {}), found[2].replace("-", "_"), found[3]
        if name in _TAKING_SEVERAL:
            own.setdefault(name, []).append(value)
        elif _INPUT_TYPES[name] is bool:
            own[name] = value.lower() in ("true", "yes", "1")
        elif _INPUT_TYPES[name] != int | None:
            own[name] = value
        elif value.isdecimal():
            own[name] = int(value)
        else:
            raise IntakeError(f"{flag(name)} takes a whole number, not {quoted(value)}.")
    return {file: Options(**own) for file, own in given.items()}


def read_later(
    files: list[Path], report: Report, intake: Options, *, same_slice: bool = False
) -> Imported:
    """Read `files` like those of `report`, but for the `intake` flags, and say how."""
    imported = read_like(files, report, intake, same_slice=same_slice)
    say_how_read(imported.report)
    return imported
