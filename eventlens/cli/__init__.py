"""The `eventlens` command.

A command's module is imported only when it is called: pandas and the models take seconds to
load, and `eventlens --help` needs neither.
"""

import atexit
import gc
import os
import sys
from collections import UserDict
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from eventlens.cli.messages import prepare_output, say
from eventlens.failures import EXPECTED, describe

# Name -> its function or group in this package, and its line in the list of commands.
_COMMANDS = {
    "app": ("dashboard:serve", "Open the dashboard in a browser."),
    "read": ("read:read", "Write a table as it is understood, and its import report."),
    "network": ("events:network", "Recover who triggers whom from an event log."),
    "next": ("events:next_events", "Predict what follows each sequence, and when."),
    "incidents": ("events:incidents", "Group events into incidents, each with its root."),
    "generate": ("events:generate", "Generate cascades from a trained network."),
    "baskets": ("orders:baskets", "Learn from an order history, and predict next baskets."),
    "forecast": ("orders:forecast", "Predict next baskets for a file, without retraining."),
    "outlook": ("orders:outlook", "Say who will order, who is overdue and who has left."),
    "customers": ("orders:customers", "Write a mailing list, or an item’s likeliest buyers."),
    "refresh": ("orders:refresh", "Add later orders to a run’s history."),
    "sweep": ("orders:sweep", "Compare settings of κ over seeds."),
    "resume": ("runs:resume", "Go on with a run that was interrupted, cancelled or failed."),
    "report": ("runs:report", "Write a run's results as one HTML file to hand on."),
    "export": ("runs:export", "Pack a run, with its data, into one archive."),
    "import": ("runs:import_run", "Copy a run to where the dashboard finds it."),
    "simulate": ("simulate:app", "Write synthetic data with a known answer."),
}


class _Imported(UserDict):
    def __getitem__(self, name: str) -> Any:
        target = resolve_name(f"{__name__}.{self.data[name][0]}")
        holder = typer.Typer()
        if isinstance(target, typer.Typer):
            holder.add_typer(target, name=name)
        else:
            holder.command(name)(target)
        return typer.main.get_group(holder).commands[name]


class _LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _Imported(_COMMANDS)

    def format_help(self, *arguments: Any) -> None:
        self.commands = {name: TyperCommand(name, help=it[1]) for name, it in _COMMANDS.items()}
        super().format_help(*arguments)


app = typer.Typer(
    cls=_LazyGroup,
    callback=lambda: None,  # Typer makes a group only of what has a callback or commands.
    help="Find hidden structure in event logs and order histories.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main(arguments: Sequence[str] | None = None) -> None:
    # Arrow's own allocator keeps what it frees: a tenth more memory for a command, and no faster.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Walking the libraries' objects, as they load and at exit, is a tenth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    prepare_output()
    try:
        try:
            app(arguments, prog_name="eventlens")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        sys.exit(1)
    except EXPECTED as error:
        say(f"Error: {describe(error)}")
        sys.exit(2)
