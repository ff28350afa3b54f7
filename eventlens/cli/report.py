"""`eventlens report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from eventlens.cli import flags
from eventlens.cli.library import make_way
from eventlens.cli.messages import say
from eventlens.reports import html_report
from eventlens.runs import Run
from eventlens_base.files import write_atomically


def report(
    run: flags.RunFolder,
    out: Annotated[
        Path | None, typer.Option(help="The HTML file to write. Without it, stdout.")
    ] = None,
    replace: flags.Replace = False,
) -> None:
    """Write a run's finding, figures, tables, method and settings as one HTML file."""
    stored = Run(run)
    if out is None:
        sys.stdout.write(html_report(stored))
        return
    make_way(out, stored, replace)
    write_atomically(out, html_report(stored).encode())
    say(f"The report is in {out}")
