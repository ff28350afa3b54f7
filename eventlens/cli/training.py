"""Training from the command line: making, reopening or replacing a run, and the progress bar.

A run that is to replace another trains inside the other's folder, and moves up when it is done.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from threading import Event

import pandas as pd
import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from eventlens.cli import flags
from eventlens.cli.messages import say
from eventlens.findings import findings
from eventlens.intake import Options, read
from eventlens.runs import Home, Run, State, StoreError
from eventlens.runs.archive import check_whole
from eventlens.runs.contents import complete_change, replace_contents
from eventlens.runs.dataset import NewData, fingerprint
from eventlens.runs.files import LONGEST_NAME, discard
from eventlens.runs.jobs.network import attach_truth
from eventlens.runs.queue import Placement, execute, mark_queued
from eventlens.runs.run import TRUTH, Inputs, RunKind, Settings, Status, duration
from eventlens.runs.settings import Grid, admit

_INTERRUPTED_EXIT = 130
_REPLACEMENT = ".replacement"


def open_run(
    kind: RunKind,
    files: list[Path],
    intake: Options,
    settings: Settings,
    *,
    out: Path | None,
    name: str | None,
    replace: bool,
    grid: Grid | None = None,
    read_inputs: Callable[[pd.DataFrame], Inputs] = lambda table: {},
) -> Run:
    """Read the files, and return a new run or else the one in `out` that is the same.

    Args:
        kind: The kind of run.
        files: One data set, which is read as `intake` says.
        settings: Those of the kind's `Config`.
        out: The run's folder. By default a new one in the home folder.
        name: The run's name. By default that of `out`, or of the data.
        replace: Whether a run in `out` is to make way once the new one is finished.
        grid: What a sweep varies.
        read_inputs: Reads and checks the tables that go with the data's table.
    """
    imported = read(files, "events" if kind == "network" else "orders", intake)
    say(imported.report.text())
    inputs = read_inputs(imported.table)
    config = admit(kind, imported.table, settings)
    folder = out.resolve() if out else Home().new_run_folder()
    data_name = imported.report.title(files)[:LONGEST_NAME]
    name = name or (folder.name[:LONGEST_NAME] if out else data_name)
    complete_change(folder)
    if (folder / "run.json").exists():
        if not replace:
            asked = _request(kind, config, fingerprint(imported.table), inputs)
            return _reopen(Run(folder), asked, inputs)
        folder = _clear_replacement(Run(folder))
    elif any(folder.glob("[!.]*")) or folder.is_file():
        raise StoreError(f"{out} is not empty, and is not a run folder. Choose another --out.")

    varied = asdict(grid) if grid else None
    run = Run.create(folder, name, kind, NewData(data_name, imported), config, varied, inputs)
    if imported.report.drops:
        say(
            "The run holds only the kept rows. For the others, give the same files and input flags "
            "to: eventlens read --dropped FILE"
        )
    return run


def train(run: Run, placement: Placement, prepare: Callable[[], None] | None = None) -> None:
    """Bring `run` to its end on `placement`, and say what it found.

    `prepare` may change the run once it is claimed. If it does not finish, the command exits.
    """
    with _claim_on_replaced(run):
        if run.is_finished():
            _check_finished(run)
        has_more_trials = run.wider_grid not in ({}, run.grid)
        if prepare or has_more_trials or not run.is_finished():
            with run.claimed():
                if prepare:
                    prepare()
                placement = placement.suiting(run.kind, run.config, run.dataset)
                mark_queued(run, placement)
                status = _execute_with_bar(run, placement)
            _exit_unless_finished(run, status)
        _take_place(run)
    for found in findings(run):
        say(found.text)
    say(f"The results are in {run.folder}")


def resume(
    run: flags.RunFolder, device: flags.Device = "auto", scheduler: flags.Scheduler = ""
) -> None:
    """Go on with a run that was interrupted, cancelled or failed, from its last checkpoint."""
    stored = Run(run.resolve())
    stored = _replacement_of(stored) or stored
    if scheduler and stored.kind != "sweep":
        raise StoreError("Only a sweep can go to a cluster. Leave out --scheduler.")
    train(stored, Placement(device, scheduler))


def _replacement_of(run: Run) -> Run | None:
    """The run that was begun to replace this one, and has not yet taken its place, if any."""
    return Run(run.folder / _REPLACEMENT) if (run.folder / _REPLACEMENT).exists() else None


def _clear_replacement(run: Run) -> Path:
    """Give up any replacement of the run that was begun. Returns the folder for the next."""
    with run.claimed():
        discard(run.folder / _REPLACEMENT)
    return run.folder / _REPLACEMENT


def _destination(run: Run) -> Path:
    """The folder that the run will have when it is finished."""
    return run.folder.parent if run.folder.name == _REPLACEMENT else run.folder


def _claim_on_replaced(run: Run) -> AbstractContextManager[None]:
    """A claim that keeps the run which this one replaces from being trained or deleted."""
    return nullcontext() if _destination(run) == run.folder else Run(_destination(run)).claimed()


def _take_place(run: Run) -> None:
    """Move a finished run to its destination, and its handle with it. What was there is trashed."""
    if (folder := _destination(run)) == run.folder:
        return
    replaced = Home().trash.keep_run(Run(folder))
    replace_contents(folder, run.folder)
    run.folder = folder
    run.dataset.folder = folder / "data"
    run.clear_checkpoint()
    say(replaced.notice)


def _request(kind: RunKind, config: Settings, data: str, inputs: Inputs) -> object:
    """All that shapes a run's results."""
    tables = {name: fingerprint(table) for name, table in inputs.items() if name != TRUTH}
    return kind, config, data, tables


def _reopen(stored: Run, asked: object, inputs: Inputs) -> Run:
    """The folder's run, or the one that was begun to replace it, whichever is the one asked for."""
    for run in filter(None, (_replacement_of(stored), stored)):
        if _request(run.kind, run.config, run.dataset.fingerprint, run.inputs()) == asked:
            if TRUTH in inputs:
                attach_truth(run, inputs[TRUTH])
            if run is stored:
                _clear_replacement(stored)
            return run
    raise StoreError(
        f"{stored.folder} holds a run with other data or settings. Choose another --out, "
        "or add --replace."
    )


def _check_finished(run: Run) -> None:
    try:
        check_whole(run)
    except StoreError as error:
        raise StoreError(f"{error} To train it again, add --replace to its command.") from error


def _exit_unless_finished(run: Run, status: Status) -> None:
    if status.state is State.FINISHED:
        return
    if run.wider_grid or _destination(run) != run.folder:
        say(f"The earlier results in {_destination(run)} are unchanged.")
    if status.state is State.FAILED:
        raise ValueError(status.error)
    say(f"The run was {status.state}. To go on: eventlens resume {_destination(run)}")
    raise typer.Exit(_INTERRUPTED_EXIT)


def _execute_with_bar(run: Run, placement: Placement) -> Status:
    console = Console(stderr=True)
    stage = TextColumn("{task.description}", markup=False)
    left = TextColumn("{task.fields[left]}")
    columns = (stage, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), left)
    opening = f"Training on {placement.name}.", placement.spared, run.status().notice
    say(" ".join(filter(None, opening)))
    with Progress(*columns, console=console) as bar:
        task = bar.add_task("", total=1, left="")

        def show(status: Status) -> None:
            if not console.is_terminal and status.stage != bar.tasks[task].description:
                say(f"{status.fraction:4.0%} {status.stage}")
            left = f"{duration(status.seconds_left)} left" if status.seconds_left else ""
            bar.update(task, description=status.stage, completed=status.fraction, left=left)

        return execute(run, placement, Event(), show)
