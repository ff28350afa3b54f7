"""What the training commands share: making or reopening the run folder, and the progress bar."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from eventlens.findings import finding
from eventlens.intake import Imported
from eventlens.runs import Dataset, Home, Run, State, StoreError
from eventlens.runs.admission import admit
from eventlens.runs.dataset import fingerprint
from eventlens.runs.execution import execute, mark_queued
from eventlens.runs.grid import Grid
from eventlens.runs.home import new_id
from eventlens.runs.label import LONGEST_NAME
from eventlens.runs.placement import Placement
from eventlens.runs.run import RunKind, Settings
from eventlens.runs.status import Status, duration
from eventlens_base.files import remove

_INTERRUPTED_EXIT = 130


def open_run(
    kind: RunKind,
    files: list[Path],
    imported: Imported,
    settings: Settings,
    *,
    out: Path | None,
    name: str | None,
    replace: bool,
    grid: Grid | None = None,
) -> Run:
    """A new run, or the one in `out` if it has the same data and settings."""
    config = admit(kind, imported.table, settings)
    folder = out.resolve() if out else Home().new_run_folder()
    if (folder / "run.json").exists():
        run = Run(folder)
        asked = (kind, config, fingerprint(imported.table))
        if not replace and (run.kind, run.config, run.dataset.fingerprint) == asked:
            return run
        if not replace:
            raise StoreError(
                f"{out} holds a run with other data or settings. Choose another --out, "
                "or add --replace."
            )
        with run.claimed():
            for path in list(folder.iterdir()):
                remove(path)
    elif folder.exists() and any(folder.iterdir()):
        raise StoreError(f"{out} is not empty, and is not a run folder. Choose another --out.")

    folder.parent.mkdir(parents=True, exist_ok=True)
    data_name = files[0].name[:LONGEST_NAME]
    with TemporaryDirectory() as scratch:
        dataset = Dataset.create(Path(scratch) / new_id(), data_name, imported)
        name = name or (folder.name[:LONGEST_NAME] if out else data_name)
        return Run.create(folder, name, kind, dataset, config, asdict(grid) if grid else None)


def train(run: Run, placement: Placement, prepare: Callable[[], None] | None = None) -> None:
    """Bring a run to its end, and say what it found. `prepare` changes it once it is claimed."""
    if prepare or not run.is_finished():
        with run.claimed():
            mark_queued(run, placement)
            if prepare:
                prepare()
            status = _execute_with_bar(run, placement)
        if status.state is State.FAILED:
            raise ValueError(status.error)
        if status.state is not State.FINISHED:
            say(f"The run was {status.state}. To go on: eventlens resume {run.folder}")
            raise typer.Exit(_INTERRUPTED_EXIT)
    say(finding(run.kind, run.metrics()).text)
    say(f"The results are in {run.folder}")


def say(text: str) -> None:
    typer.echo(text, err=True)


def _execute_with_bar(run: Run, placement: Placement) -> Status:
    console = Console(stderr=True)
    stage = TextColumn("{task.description}", markup=False)
    left = TextColumn("{task.fields[left]}")
    columns = (stage, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), left)
    say(f"Training on {placement.name}. {run.status().notice}".strip())
    with Progress(*columns, console=console) as bar:
        task = bar.add_task("", total=1, left="")

        def show(status: Status) -> None:
            if not console.is_terminal and status.stage != bar.tasks[task].description:
                say(f"{status.fraction:4.0%} {status.stage}")
            left = f"{duration(status.seconds_left)} left" if status.seconds_left else ""
            bar.update(task, description=status.stage, completed=status.fraction, left=left)

        return execute(run, placement, Event(), show)
