"""Arguments and flags that several commands share."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer
from typer import Argument, Option

from eventlens.intake import IntakeError, Options, Refinement
from eventlens.intake.errors import flag, quoted

# MERGED flags
# Arguments and flags that several commands share.

Files = Annotated[list[Path], Argument(metavar="FILE...", help="One data set.", show_default=False)]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run folder.", show_default=False)]
Out = Annotated[
    Path | None,
    Option(help="The run folder. Without it, the run goes where the dashboard finds it."),
]
Name = Annotated[str | None, Option(help="The run's name in the dashboard.")]
Replace = Annotated[bool, Option("--replace", help="Overwrite what an earlier command left there.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Epochs = Annotated[int | None, Option(help="The most passes over the training data.")]
Top = Annotated[int, Option(min=1, help="How many to list for each.")]
Scheduler = Annotated[
    str, Option(metavar="ADDRESS", help="Send a sweep's trials to this Dask scheduler.")
]


def model(table: Mapping[str, Any]) -> Any:
    """The flag that picks from a core's table of models, whose first is the default."""
    listed = "; ".join(f"{name}: {spec.summary}" for name, spec in table.items())
    return Option(help=f"By default the first of these. {listed}.")


def given(**flags: object) -> dict[str, Any]:
    """The flags that the user set. The others keep the model's defaults."""
    return {name: value for name, value in flags.items() if value is not None}


# MERGED intake_flags
# The flags that say how to read input files, for every command that reads them.

# Panel -> field of `Options` or `Refinement` -> what stands for its value, and its help.
_FLAGS: dict[str, dict[str, tuple[str | None, str]]] = {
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
        "customer": ("COLUMN", "Orders: who bought."),
        "order": ("COLUMN", "Orders: the order's id. Without one, a customer's day is an order."),
        "item": ("COLUMN", "Orders: what was bought."),
        "item_code": ("COLUMN", "Orders: the item's code, where the item is a name."),
        "item_name": ("COLUMN", "Orders: the item's name, where the item is a code."),
        "category": ("COLUMN", "Orders: the item's group."),
        "quantity": ("COLUMN", "Orders: how many. Lines below zero are returns."),
        "order_number": ("COLUMN", "Orders: the order's place among its customer's."),
        "days_since_prior": ("COLUMN", "Orders without dates: days since the previous order."),
    },
    "Input form": {
        "encoding": ("NAME", "Needed unless it is UTF-8, UTF-16 or Windows-1252."),
        "separator": ("SIGN", "One character, or 'tab'."),
        "header_line": ("N", "The line of the header; 0 if there is none."),
        "sheet": ("NAME", "The sheet of a workbook; '*' for all."),
        "date_order": (None, "How to read 01/02/03."),
        "decimal_mark": (None, "How to read 1,234 and 1.234."),
        "time_format": (None, "What numbers in the time column mean."),
        "year": ("YEAR", "The year of the first date, where dates have none."),
        "time_zone": ("ZONE", "The file's clock, as in Asia/Kolkata or +05:30."),
        "wide_rows": (None, "Events: what a row is, where each cell is a time."),
        "item_separator": ("SIGN", "Orders: what splits a basket in one cell; '' for nothing."),
        "row_kind": ("VALUE", "The kind of row that counts, as in start or cart; '*' for all."),
        "count_once": (None, "Count the rows that several files share once."),
        "idle_gap": ("GAP", "Events: a longer pause starts a new sequence, as in 30min or 2.5."),
        "keep_cancelled": (
            None,
            "Orders: keep those that are cancelled, refunded, unpaid or drafts.",
        ),
        "if_most_fail": (None, "What to do when most rows cannot be used."),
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
_REPEATABLE = list[str] | None
_TYPES: dict[str, Any] = get_type_hints(Options) | get_type_hints(Refinement)
_SEVERAL = ("marker", "time", "time_of_day", "row_kind")
_CONDITION = re.compile(r"(?s)(.*?)(!=|<>|<=|>=|==|=|<|>)(.*)")
_TYPES |= dict.fromkeys([*_SEVERAL, "leave_out", "where"], _REPEATABLE)
_TYPES |= {"idle_gap": str | None, "names": Path | None, "attributes": Path | None}


def with_intake_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's parameter `intake: Options` by flags."""
    signature = inspect.signature(command, eval_str=True)
    own = [each for each in signature.parameters.values() if each.name != "intake"]
    added = [_parameter(name, panel) for panel, flags in _FLAGS.items() for name in flags]

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        given = {each.name.removeprefix("intake_"): arguments.pop(each.name) for each in added}
        command(**arguments, intake=_options(given))

    with_flags.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in own + added}
    return with_flags


def _parameter(name: str, panel: str) -> inspect.Parameter:
    metavar, text = _FLAGS[panel][name]
    option = typer.Option(
        flag(name), metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )
    return inspect.Parameter(
        f"intake_{name}",
        inspect.Parameter.KEYWORD_ONLY,
        default=False if name == "by_start" else getattr(Options(), name, None),
        annotation=Annotated[_TYPES[name], option],
    )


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
    given |= {name: given[name] or None for name in _SEVERAL}
    given |= {"where": where, "conditions": tuple(conditions)}
    given["leave_out"] = tuple(given["leave_out"] or ())
    refinement = Refinement(**{each.name: given.pop(each.name) for each in fields(Refinement)})
    return Options(**given, refinement=refinement)
