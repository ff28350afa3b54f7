"""The commands that act on a stored run: `report`, `export` and `import`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from eventlens.cli import flags
from eventlens.cli.messages import say
from eventlens.runs import Home, Run, StoreError
from eventlens.runs.archive import describe_export, export_run, import_archive, import_folder
from eventlens_base.files import (
    drafting,
    flush,
    move,
    remove_leftovers,
    removed_if_killed,
    scratch_beside,
    scratch_folder,
    write_atomically,
)


def report(
    run: flags.RunFolder,
    out: Annotated[
        Path | None, typer.Option(help="The HTML file to write. Without it, stdout.")
    ] = None,
    replace: flags.Replace = False,
) -> None:
    """Write a run's finding, figures, tables, method and settings as one HTML file."""
    from eventlens.reports import html_report  # It loads both cores, which the others need not.

    stored = Run(run)
    if out is None:
        sys.stdout.write(html_report(stored))
        return
    _prepare_output(out, stored, replace)
    html = html_report(stored)
    _keep_replaced(out)
    write_atomically(out, html.encode())
    say(f"The report is in {out}")


def export(
    run: flags.RunFolder,
    out: Annotated[Path, typer.Option(help="The zip file to write.")],
    replace: flags.Replace = False,
) -> None:
    """Pack a run, with the rows that it kept, into one archive that only you can read."""
    stored = Run(run)
    _prepare_output(out, stored, replace)
    # It is packed in the run's own folder, so that a kill leaves no copy of the data beside `out`.
    with scratch_folder(stored.folder) as scratch, drafting(scratch / "run.zip", out) as packed:
        packed.touch(mode=0o600)
        export_run(stored, packed)
        _keep_replaced(out)
        with drafting(scratch_beside(out), out) as draft, removed_if_killed(draft):
            draft.touch(mode=0o600)  # for a move to another drive, which copies
            shutil.move(packed, draft)
            flush(draft)
            move(draft, out)
    say(describe_export(stored))
    say(f"It is in {out}")


def import_run(
    source: Annotated[Path, typer.Argument(help="A run folder, or an archive of one.")],
) -> None:
    """Copy a run to where the dashboard finds it, and print its new folder."""
    (home := Home()).tidy()
    importer = import_folder if source.is_dir() else import_archive
    typer.echo(importer(home, source).folder)


def _prepare_output(out: Path, run: Run, replace: bool) -> None:
    """Make the folder for a run's archive or report. Refuse to write it over something else."""
    if out.resolve() in {(run.folder / name).resolve() for name in run.own_files()}:
        raise StoreError(f"{out} is part of the run. Choose another --out.")
    if out.exists() and not replace:
        raise StoreError(f"{out} exists. Choose another --out, or add --replace.")
    out.parent.mkdir(parents=True, exist_ok=True)
    remove_leftovers(out.parent)


def _keep_replaced(out: Path) -> None:
    if out.is_file():
        say(Home().trash.keep_file(out).notice)
