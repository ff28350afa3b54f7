"""The home folder, which holds every data set and run."""

import os
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from platformdirs import user_data_path

from eventlens.intake import Imported
from eventlens.runs.dataset import Dataset
from eventlens.runs.files import Label, StoreError, discard, remove_leftovers
from eventlens.runs.run import Inputs, Run, RunKind, Settings
from eventlens_base.files import move

# MERGED trash
# Deleted data sets and runs, which can be brought back for a while.

KEPT_FOR = timedelta(days=7)
_NOUNS = {"datasets": "data set", "runs": "run"}


@dataclass(frozen=True)
class Deleted:
    name: str
    noun: str
    when: datetime
    folder: Path
    origin: Path


class Trash:
    """A folder's name here says when it was deleted and where from, so one move does it all."""

    def __init__(self, home: Path) -> None:
        self._home, self._folder = home, home / "trash"

    def put(self, folder: Path) -> None:
        self._folder.mkdir(exist_ok=True)
        move(folder, self._folder / f"{time.time_ns()}_{folder.parent.name}_{folder.name}")
        self.expire()

    def items(self) -> list[Deleted]:
        """The last to be deleted comes first."""
        paths = (path for shelf in _NOUNS for path in self._folder.glob(f"[0-9]*_{shelf}_*"))
        return [self._open(path) for path in sorted(paths, reverse=True)]

    def restore(self, item: Deleted) -> None:
        if not item.folder.exists():
            raise StoreError("It is no longer in the trash: it was restored, or deleted for good.")
        if item.origin.exists():
            raise StoreError(f"“{item.name}” cannot go back: {item.origin} is taken.")
        move(item.folder, item.origin)

    def destroy(self, item: Deleted) -> None:
        discard(item.folder)

    def expire(self) -> None:
        for item in self.items():
            if datetime.now().astimezone() - item.when > KEPT_FOR:
                self.destroy(item)

    def _open(self, folder: Path) -> Deleted:
        nanoseconds, shelf, stored_id = folder.name.split("_", 2)
        try:
            name = Label.read(folder).name
        except StoreError:
            name = stored_id
        when = datetime.fromtimestamp(int(nanoseconds) / 1e9).astimezone()
        return Deleted(name, _NOUNS[shelf], when, folder, self._home / shelf / stored_id)


# MERGED home
# The home folder, which holds every data set and run.

Stored = TypeVar("Stored", Dataset, Run)


class Home:
    """Several processes may share one home: nothing about it is kept in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        chosen = folder or os.environ.get("EVENTLENS_HOME") or user_data_path("eventlens")
        self.folder = Path(chosen).expanduser().absolute()
        self._datasets = self.folder / "datasets"
        self._runs = self.folder / "runs"
        self._datasets.mkdir(parents=True, exist_ok=True)
        self._runs.mkdir(exist_ok=True)
        self.trash = Trash(self.folder)

    def add_dataset(self, name: str, imported: Imported) -> Dataset:
        return Dataset.create(self._datasets / new_id(), name, imported)

    def find_dataset(self, fingerprint: str) -> Dataset | None:
        return next((each for each in self.datasets() if each.fingerprint == fingerprint), None)

    def keep(self, dataset: Dataset) -> Dataset:
        """This home's copy of a data set that came with a run, made if there is none."""
        stored = self.find_dataset(dataset.fingerprint)
        return stored or self.add_dataset(dataset.name, dataset.imported())

    def datasets(self) -> list[Dataset]:
        """Every data set that opens, newest first."""
        return _open_all(self._datasets, Dataset)

    def dataset(self, dataset_id: str) -> Dataset:
        return Dataset(_find(self._datasets, dataset_id, "data set"))

    def delete_dataset(self, dataset_id: str) -> None:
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
        with self._changing():
            return Run.create(self.new_run_folder(), name, kind, dataset, config, grid, inputs)

    def new_run_folder(self) -> Path:
        return self._runs / new_id()

    def runs(self) -> list[Run]:
        """Every run that opens, newest first."""
        return _open_all(self._runs, _open_run)

    def run(self, run_id: str) -> Run:
        return _open_run(_find(self._runs, run_id, "run"))

    def delete_run(self, run_id: str) -> None:
        run = self.run(run_id)
        with run.claimed():
            pass  # Nobody trains it. Windows cannot move a folder while its lock is held.
        self.trash.put(run.folder)

    def unreadable(self) -> dict[Path, str]:
        """The folders that do not open, each with the reason."""
        reasons = {}
        for shelf, opener in ((self._datasets, Dataset), (self._runs, _open_run)):
            for folder in _folders(shelf):
                try:
                    opener(folder)
                except StoreError as error:
                    reasons[folder] = str(error)
        return reasons

    def remove_leftovers(self) -> None:
        """Delete what killed processes had half written, and what has lain in the trash long."""
        self.trash.expire()
        for folder in (*self.folder.glob("*/"), *self.folder.glob("*/*/")):
            remove_leftovers(folder)

    def _changing(self) -> FileLock:
        """Keeps a data set from being deleted while a run on it is being made."""
        return FileLock(self.folder / ".lock")


def new_id() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def _folders(shelf: Path) -> list[Path]:
    return [path for path in shelf.iterdir() if path.is_dir() and not path.name.startswith(".")]


def _find(shelf: Path, name: str, noun: str) -> Path:
    for folder in _folders(shelf):
        if folder.name == name:
            return folder
    raise StoreError(f"There is no {noun} “{name}” here. It may have been deleted.")


def _open_run(folder: Path) -> Run:
    run = Run(folder)
    run.status()  # A run with a damaged status counts as unreadable.
    return run


def _open_all(shelf: Path, opener: Callable[[Path], Stored]) -> list[Stored]:
    opened = []
    for folder in _folders(shelf):
        with suppress(StoreError):
            opened.append(opener(folder))
    return sorted(opened, key=lambda stored: stored.created, reverse=True)
