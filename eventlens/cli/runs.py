"""The commands that act on a stored run: `resume`, `export` and `import`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from eventlens.cli import flags
from eventlens.cli.messages import say
from eventlens.cli.training import train
from eventlens.reports import html_report
from eventlens.runs import Home, Run, StoreError
from eventlens.runs.archive import export_run, import_archive, import_folder, own_files
from eventlens.runs.placement import Placement
from eventlens.runs.replacement import replacement_of
from eventlens_base.files import atomically, write_atomically

# MERGED library
# The commands that act on a stored run: `resume`, `export` and `import`.


def resume(
    run: flags.RunFolder, device: flags.Device = "auto", scheduler: flags.Scheduler = ""
) -> None:
    """Go on with a run that was interrupted, cancelled or failed, from its last checkpoint."""
    stored = Run(run.resolve())
    stored = replacement_of(stored) or stored
    if scheduler and stored.kind != "sweep":
        raise StoreError("Only a sweep can go to a cluster. Leave out --scheduler.")
    train(stored, Placement(device, scheduler))


def export(
    run: flags.RunFolder,
    out: Annotated[Path, typer.Option(help="The zip file to write.")],
    replace: flags.Replace = False,
) -> None:
    """Pack a run, with its data, into one archive."""
    stored = Run(run)
    make_way(out, stored, replace)
    with atomically(out) as scratch:
        export_run(stored, scratch)


def import_run(
    source: Annotated[Path, typer.Argument(help="A run folder, or an archive of one.")],
) -> None:
    """Copy a run to where the dashboard finds it, and print its new folder."""
    importer = import_folder if source.is_dir() else import_archive
    typer.echo(importer(Home(), source).folder)


def make_way(out: Path, run: Run, replace: bool) -> None:
    """Refuse to write a run's archive or report over something else."""
    if out.resolve() in {(run.folder / name).resolve() for name in own_files(run)}:
        raise StoreError(f"{out} is part of the run. Choose another --out.")
    if out.exists() and not replace:
        raise StoreError(f"{out} exists. Choose another --out, or add --replace.")
    out.parent.mkdir(parents=True, exist_ok=True)


# MERGED report
# `eventlens report`.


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
