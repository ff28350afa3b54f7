"""A run that is to replace another. It trains inside the other's folder, and moves up when done."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from eventlens.runs.contents import replace_contents
from eventlens.runs.files import discard
from eventlens.runs.run import Run

_NAME = ".replacement"


def replacement_of(run: Run) -> Run | None:
    """The one that was begun, and has not yet taken its place."""
    return Run(run.folder / _NAME) if (run.folder / _NAME).exists() else None


def clear_replacement(run: Run) -> Path:
    """Give up any that was begun. Returns the folder for the next."""
    with run.claimed():
        discard(run.folder / _NAME)
    return run.folder / _NAME


def destination(run: Run) -> Path:
    return run.folder.parent if run.folder.name == _NAME else run.folder


def claim_on_replaced(run: Run) -> AbstractContextManager[None]:
    """Keeps the old run from being trained or deleted in the meantime."""
    return nullcontext() if destination(run) == run.folder else Run(destination(run)).claimed()


def take_place(run: Run) -> None:
    """Move a finished run to its destination. The handle follows."""
    if (folder := destination(run)) != run.folder:
        replace_contents(folder, run.folder)
        run.folder = folder
        run.dataset.folder = folder / "data"
        run.clear_checkpoint()
