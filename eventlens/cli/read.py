"""`eventlens read`: the table as understood."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from eventlens.cli import flags
from eventlens.cli.flags import with_intake_flags
from eventlens.intake import Kind, Options, write_csv
from eventlens.intake import read as read_files
from eventlens.intake.errors import shortened
from eventlens.intake.reading import read_as_likely
from eventlens_base.files import atomically

_TEMPLATES_SHOWN, _LONGEST_LINE = 10, 160


@with_intake_flags
def read(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="One data set's files.")],
    intake: Options,
    kind: Annotated[
        Kind | None, typer.Option("--as", help="An event log, or an order history. Else guessed.")
    ] = None,
    all_columns: Annotated[
        bool, typer.Option("--all-columns", help="Write the files' other columns too.")
    ] = False,
    templates: Annotated[
        bool,
        typer.Option(
            "--templates", help="Write the messages' templates, with counts and examples."
        ),
    ] = False,
    dropped: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the dropped rows here, as CSV.")
    ] = None,
    replace: flags.Replace = False,
) -> None:
    """Write the table as understood to stdout, and the import report to stderr."""
    if dropped and dropped.is_file():
        tables = (intake.refinement.names, intake.refinement.attributes)
        if any(dropped.samefile(path) for path in (*files, *tables) if path):
            raise ValueError(f"--dropped would overwrite the input file {dropped}.")
        if not replace:
            raise ValueError(f"{dropped} exists. Choose another --dropped, or add --replace.")
    imported = read_files(files, kind, intake) if kind else read_as_likely(files, intake)
    grouped = imported.templates
    if templates and grouped is None:
        raise ValueError(
            "There are no templates, since the markers are not read as free text. Name the column "
            "of messages with --marker, or group them all the same with --messages templates."
        )
    if dropped and dropped.exists() and not dropped.is_file():
        write_csv(imported.dropped, dropped)  # A pipe or a device, which must stay what it is.
    elif dropped:
        if dropped.exists():
            from eventlens.runs import Home  # Only here, so that `read` needs no home folder.

            print(Home().trash.keep_file(dropped).notice, file=sys.stderr)
        # With a byte-order mark, without which Excel garbles accents.
        with (
            atomically(dropped.resolve()) as scratch,
            scratch.open("w", encoding="utf-8-sig", newline="") as file,
        ):
            write_csv(imported.dropped, file)
    print(imported.report.text(), file=sys.stderr)
    table = imported.table if all_columns else imported.table[imported.main_columns]
    if grouped is not None and templates:
        table = grouped
    elif grouped is not None:
        print(*_commonest(grouped), sep="\n", file=sys.stderr)
    write_csv(table, sys.stdout)


def _commonest(templates: pd.DataFrame) -> Iterator[str]:
    yield "The commonest templates, each with an example. --templates writes them all."
    for row in templates.head(_TEMPLATES_SHOWN).to_dict("records"):
        yield f"{row['events']:>9,}  {shortened(row['template'], _LONGEST_LINE)}"
        yield f"{'':9}  {shortened(str(row['example_1']), _LONGEST_LINE)}"
