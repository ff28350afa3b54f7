"""A run that is to replace another. It trains inside the other's folder, and moves up when done."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from eventlens.runs.contents import replace_contents
from eventlens.runs.files import discard
from eventlens.runs.home import Home
from eventlens.runs.run import Run
from eventlens.runs.trash import Deleted

_NAME = ".replacement"


def replacement_of(run: Run) -> Run | None:
    """The run that was begun to replace this one, and has not yet taken its place, if any."""
    return Run(run.folder / _NAME) if (run.folder / _NAME).exists() else None


def clear_replacement(run: Run) -> Path:
    """Give up any replacement of the run that was begun. Returns the folder for the next."""
    with run.claimed():
        discard(run.folder / _NAME)
    return run.folder / _NAME


def destination(run: Run) -> Path:
    """The folder that the run will have when it is finished."""
    return run.folder.parent if run.folder.name == _NAME else run.folder


def claim_on_replaced(run: Run) -> AbstractContextManager[None]:
    """A claim that keeps the run which this one replaces from being trained or deleted."""
    return nullcontext() if destination(run) == run.folder else Run(destination(run)).claimed()


def take_place(run: Run) -> Deleted | None:
    """Move a finished run to its destination, and its handle with it.

    Returns the trash's copy of the run that it replaced, if it replaced one.
    """
    if (folder := destination(run)) == run.folder:
        return None
    replaced = Home().trash.keep_run(Run(folder))
    replace_contents(folder, run.folder)
    run.folder = folder
    run.dataset.folder = folder / "data"
    run.clear_checkpoint()
    return replaced
