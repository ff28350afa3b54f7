"""The home folder, which holds every data set and run, uploads not yet saved, and the trash."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import gettempdir
from typing import TypeVar

from filelock import BaseFileLock
from platformdirs import user_data_path

from eventlens.intake import Imported
from eventlens.runs.dataset import Dataset, new_id
from eventlens.runs.files import StoreError, lock
from eventlens.runs.run import Inputs, Run, RunKind, Settings
from eventlens.runs.trash import Trash
from eventlens_base.files import is_team_folder, make_private, remove, remove_leftovers

UPLOADS_KEPT_FOR = timedelta(days=2)
_SUBFOLDERS = ("datasets", "runs", "uploads", "trash")

Stored = TypeVar("Stored", Dataset, Run)


class Home:
    """The given folder, or `EVENTLENS_HOME`, or the user's data folder.

    Several processes may share one home: nothing about it is kept in memory.
    """

    def __init__(self, folder: Path | None = None) -> None:
        chosen = folder or os.environ.get("EVENTLENS_HOME") or user_data_path("eventlens")
        self.folder = Path(chosen).expanduser().absolute()
        self._datasets = self.folder / "datasets"
        self._runs = self.folder / "runs"
        self.uploads = self.folder / "uploads"  # a subfolder for each file
        self.trash = Trash(self.folder)
        self._make_folders()
        self._expire_uploads()

    def add_dataset(self, name: str, imported: Imported) -> Dataset:
        """Store an import under a name, and return the new data set."""
        return Dataset.create(self._datasets / new_id(), name, imported)

    def find_dataset(self, fingerprint: str) -> Dataset | None:
        """The newest data set whose table has this fingerprint, if there is one."""
        return next((each for each in self.datasets() if each.fingerprint == fingerprint), None)

    def keep(self, dataset: Dataset) -> Dataset:
        """This home's copy of a data set that came with a run, made if there is none."""
        stored = self.find_dataset(dataset.fingerprint)
        return stored or self.add_dataset(dataset.name, dataset.imported())

    def datasets(self) -> list[Dataset]:
        """Every data set that opens, newest first."""
        return _open_all(self._datasets, Dataset)

    def dataset(self, dataset_id: str) -> Dataset:
        """The data set with this id. Raises `StoreError` if there is none."""
        return Dataset(_find(self._datasets, dataset_id, "data set"))

    def delete_dataset(self, dataset_id: str) -> None:
        """Move a data set to the trash. Raises `StoreError` while a run refers to it."""
        with self._changing():
            dataset = self.dataset(dataset_id)
            if users := [run for run in self.runs() if run.dataset.id == dataset.id]:
                names = ", ".join(f"“{run.name}”" for run in users)
                raise StoreError(f"“{dataset.name}” is used by {names}. Delete those runs first.")
            self.trash.put(dataset.folder)

    def add_run(
        self,
        name: str,
        kind: RunKind,
        dataset: Dataset,
        config: Settings,
        grid: Settings | None = None,
        inputs: Inputs | None = None,
    ) -> Run:
        """Make a run in this home, and return it. The arguments are those of `Run.create`."""
        with self._changing():
            return Run.create(self.new_run_folder(), name, kind, dataset, config, grid, inputs)

    def new_run_folder(self) -> Path:
        """A path for a run in this home, which nothing uses yet."""
        return self._runs / new_id()

    def runs(self) -> list[Run]:
        """Every run that opens, newest first."""
        return _open_all(self._runs, _open_run)

    def run(self, run_id: str) -> Run:
        """The run with this id. Raises `StoreError` if there is none."""
        return _open_run(_find(self._runs, run_id, "run"))

    def delete_run(self, run_id: str) -> None:
        """Move a run to the trash. Raises `StoreError` while it is queued or training."""
        run = self.run(run_id)
        with run.claimed():
            pass  # Nobody trains it. Windows cannot move a folder while its lock is held.
        self.trash.put(run.folder)

    def unreadable(self) -> dict[Path, str]:
        """The folders that do not open, each with the reason."""
        reasons = {}
        for parent, opener in ((self._datasets, Dataset), (self._runs, _open_run)):
            for folder in _folders(parent):
                try:
                    opener(folder)
                except StoreError as error:
                    reasons[folder] = str(error)
        return reasons

    def tidy(self) -> None:
        """Delete what killed processes had half written, and old uploads and trash."""
        self._expire_uploads()
        self.trash.expire()
        for folder in (*self.folder.glob("*/"), *self.folder.glob("*/*/"), Path(gettempdir())):
            remove_leftovers(folder)

    def _make_folders(self) -> None:
        """A home that also holds other things, such as /tmp, has only its subfolders closed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        is_ours = all(path.name in _SUBFOLDERS for path in self.folder.glob("[!.]*"))
        if is_ours or is_team_folder(self.folder):
            make_private(self.folder)
        self._runs.mkdir(exist_ok=True)
        for name in _SUBFOLDERS:
            with suppress(OSError):  # A read-only home, such as a backup, opens as it is.
                (self.folder / name).mkdir(exist_ok=True)
                make_private(self.folder / name)

    def _expire_uploads(self) -> None:
        for folder in self.uploads.glob("*"):
            with suppress(FileNotFoundError):  # Another process has just removed it.
                if time.time() - folder.stat().st_mtime > UPLOADS_KEPT_FOR.total_seconds():
                    remove(folder)

    def _changing(self) -> BaseFileLock:
        """Keeps a data set from being deleted while a run on it is being made."""
        return lock(self.folder / ".lock")


def _folders(parent: Path) -> list[Path]:
    return [path for path in parent.iterdir() if path.is_dir() and not path.name.startswith(".")]


def _find(parent: Path, name: str, noun: str) -> Path:
    for folder in _folders(parent):
        if folder.name == name:
            return folder
    raise StoreError(f"There is no {noun} “{name}” here. It may have been deleted.")


def _open_run(folder: Path) -> Run:
    run = Run(folder)
    run.status()  # A run with a damaged status counts as unreadable.
    return run


def _open_all(parent: Path, opener: Callable[[Path], Stored]) -> list[Stored]:
    opened = []
    for folder in _folders(parent):
        with suppress(StoreError):
            opened.append(opener(folder))
    return sorted(opened, key=lambda stored: stored.added, reverse=True)
