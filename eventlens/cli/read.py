"""`eventlens read`: the table as understood."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from eventlens.cli.intake_flags import with_intake_flags
from eventlens.intake import Kind, Options, write_csv
from eventlens.intake import read as read_files


@with_intake_flags
def read(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="One data set's files.")],
    kind: Annotated[Kind, typer.Option("--as", help="An event log, or an order history.")],
    intake: Options,
    all_columns: Annotated[
        bool, typer.Option("--all-columns", help="Write the files' other columns too.")
    ] = False,
    dropped: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the dropped rows here, as CSV.")
    ] = None,
) -> None:
    """Write the table as understood to stdout, and the import report to stderr."""
    if dropped and dropped.exists() and any(map(dropped.samefile, files)):
        raise ValueError(f"--dropped would overwrite the input file {dropped}.")
    imported = read_files(files, kind, intake)
    if dropped:
        write_csv(imported.dropped, dropped)
    print(imported.report.text(), file=sys.stderr)
    write_csv(imported.table if all_columns else imported.table[imported.main_columns], sys.stdout)
