"""The `eventlens` command.

A command's module is imported only when it is called: pandas and the models take seconds to
load, and `eventlens --help` needs neither.
"""

import atexit
import gc
import os
import signal
import sys
from collections import UserDict
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from eventlens import DASHBOARD, __version__
from eventlens.cli.messages import prepare_output, say
from eventlens.failures import EXPECTED, describe

# Name -> its function or group, as a path from this package, and its line in the list of commands.
_COMMANDS = {
    "app": (":serve", "Open the dashboard in a browser."),
    "read": (".read:read", "Write a table as it is understood, and its import report."),
    "network": (".events:network", "Recover who triggers whom from an event log."),
    "next": (".events:next_events", "Predict what follows each sequence, and when."),
    "open-sequences": (".events:open_sequences", "List open sequences, and when each will end."),
    "incidents": (".incidents:incidents", "Group events into incidents, each with its root."),
    "precursors": (".incidents:precursors", "Find the rules that best warn of a failure."),
    "generate": (".events:generate", "Generate cascades from a trained network."),
    "baskets": (".orders:baskets", "Learn from an order history, and predict next baskets."),
    "forecast": (".orders:forecast", "Predict next baskets for a file, without retraining."),
    "outlook": (".orders:outlook", "Say who will order, who is overdue and who has left."),
    "customers": (".orders:customers", "Write a mailing list, or an item’s likeliest buyers."),
    "budget": (".orders:budget", "Forecast the whole shop’s buyers, orders and revenue."),
    "refresh": (".orders:refresh", "Add later orders or events to a run’s history."),
    "sweep": (".orders:sweep", "Compare settings of κ over seeds."),
    "resume": (".training:resume", "Go on with a run that was interrupted, cancelled or failed."),
    "report": (".runs:report", "Write a run's results as one HTML file to hand on."),
    "export": (".runs:export", "Pack a run, with its data, into one archive."),
    "import": (".runs:import_run", "Copy a run to where the dashboard finds it."),
    "simulate": (".simulate:app", "Write synthetic data with a known answer."),
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command in `arguments`, by default the process's own, and exit.

    The status is 2 for bad input or a failed write, after one message.
    """
    # Arrow's own allocator keeps what it frees: a tenth more memory for a command, and no faster.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Collecting garbage, as the libraries load and at exit, would be a tenth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    _interrupt_when_killed()
    prepare_output()
    try:
        try:
            app(arguments, prog_name="eventlens")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        sys.exit(1)
    except EXPECTED as error:
        say(f"Error: {describe(error, with_flags=True)}")
        sys.exit(2)


def serve(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default the first free one from 8501.")
    ] = None,
) -> None:
    """Open the dashboard in a browser."""
    from streamlit.web.cli import main as streamlit

    flags = ["--server.port", str(port)] if port else []
    streamlit(["run", str(DASHBOARD / "app.py"), *flags], prog_name="streamlit")


def _interrupt_when_killed() -> None:
    """`kill` and a closed terminal end a command as Ctrl-C does, which leaves no scratch files."""
    for number in signal.Signals:
        # Windows has no SIGHUP, and under `nohup` it is to stay ignored.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


class _LazyCommands(UserDict):
    """The commands by name. Looking one up imports its module."""

    def __getitem__(self, name: str) -> Any:
        place, _ = self.data[name]
        target = resolve_name(__name__ + place)
        holder = typer.Typer()
        if isinstance(target, typer.Typer):
            holder.add_typer(target, name=name)
        else:
            holder.command(name)(target)
        return typer.main.get_group(holder).commands[name]


class _LazyGroup(TyperGroup):
    """Lists its commands from `_COMMANDS`, without importing them."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _LazyCommands(_COMMANDS)

    def format_help(self, *arguments: Any) -> None:
        self.commands = {
            name: TyperCommand(name, help=summary) for name, (_, summary) in _COMMANDS.items()
        }
        super().format_help(*arguments)


app = typer.Typer(
    cls=_LazyGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


@app.callback(invoke_without_command=True)
def _before_any_command(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find hidden structure in event logs and order histories."""
    if version:
        typer.echo(f"eventlens {__version__}")
        raise typer.Exit
