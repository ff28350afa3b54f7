"""The `eventlens` command.

Commands import the models only when they run: torch takes seconds to load, and `--help` and
`read` do not need it.
"""

import sys
from collections.abc import Sequence
from io import TextIOWrapper

import typer

from eventlens.cli import dashboard, events, library, orders, simulate
from eventlens.cli.read import read
from eventlens.failures import EXPECTED, describe

app = typer.Typer(
    help="Find hidden structure in event logs and order histories.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("app")(dashboard.serve)
app.command()(read)
app.command()(events.network)
app.command("next")(events.next_events)
app.command()(events.generate)
app.command()(orders.baskets)
app.command()(orders.forecast)
app.command()(orders.sweep)
app.command()(library.resume)
app.command()(library.export)
app.command("import")(library.import_run)
app.add_typer(simulate.app, name="simulate")


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # CSV is UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    try:
        app(arguments, prog_name="eventlens")
    except EXPECTED as error:
        print(f"Error: {describe(error)}", file=sys.stderr)
        sys.exit(2)
