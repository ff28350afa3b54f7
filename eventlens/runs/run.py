"""A run folder: what was asked for, a copy of its data, its status and its results."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

import pandas as pd
from filelock import BaseFileLock, FileLock, Timeout

from eventlens.intake import write_csv
from eventlens.runs.dataset import Dataset
from eventlens.runs.files import (
    FORMAT,
    StoreError,
    discard,
    read_json,
    read_manifest,
    reading,
    write_json,
)
from eventlens.runs.label import Label
from eventlens.runs.status import LossPoint, State, Status
from eventlens_base.files import atomically

RunKind = Literal["network", "baskets", "sweep"]
Settings = dict[str, Any]
Model = TypeVar("Model")

_LIBRARIES = ("eventlens", "torch", "numpy", "pandas", "scipy", "scikit-learn", "numba")
# Readers hold a run's lock for an instant to see whether it is free, so a claim waits them out.
_CLAIM_SECONDS = 1.0


class Run:
    """A handle on a run folder. The status and the results are read from disk at every call."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "run.json").is_file():
            raise StoreError(f"{folder} is not a run folder: it has no run.json.")
        with reading(folder / "run.json") as path:
            manifest = read_manifest(path)
            if manifest["kind"] not in get_args(RunKind):
                raise ValueError(f"{manifest['kind']!r} is not a kind of run")
            self.kind: RunKind = manifest["kind"]
            self.config: Settings = {**manifest["config"]}
            self.grid: Settings = {**manifest["grid"]}
            self.versions: dict[str, str] = {**manifest["versions"]}
            self.created = datetime.fromisoformat(manifest["created"]).astimezone()
        self.label = Label.read(folder)
        self.dataset = Dataset(folder / "data")

    @classmethod
    def create(
        cls,
        folder: Path,
        name: str,
        kind: RunKind,
        dataset: Dataset,
        config: Settings,
        grid: Settings | None = None,
    ) -> "Run":
        """Make the folder. `config` is the model's; `grid` is what a sweep varies."""
        # An empty folder that is already there may be a mount point, which cannot be replaced.
        with nullcontext(folder) if folder.exists() else atomically(folder) as scratch:
            shutil.copytree(dataset.folder, scratch / "data")
            Label(name).write(scratch)
            write_json(scratch / "status.json", asdict(Status()))
            manifest = {
                "format": FORMAT,
                "kind": kind,
                "config": config,
                "grid": grid or {},
                "data_fingerprint": dataset.fingerprint,
                "versions": {library: version(library) for library in _LIBRARIES},
                "created": datetime.now(UTC).isoformat(),
            }
            write_json(scratch / "run.json", manifest)
        return cls(folder)

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        return self.label.name

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"

    @property
    def cancel_flag(self) -> Path:
        """A file, so that any process can ask the one that trains to stop."""
        return self.folder / ".cancel"

    def status(self) -> Status:
        """The stored status, except that an active run whose process has gone is interrupted."""
        status = self._stored_status()
        if not status.state.active:
            return status
        try:
            with self._lock().acquire(blocking=False):
                status = self._stored_status()  # It may have ended since the first look.
        except Timeout:
            return status
        return replace(status, state=State.INTERRUPTED) if status.state.active else status

    def is_finished(self) -> bool:
        return self._stored_status().state is State.FINISHED

    def write_status(self, status: Status) -> None:
        write_json(self.folder / "status.json", asdict(status))

    def write_grid(self, grid: Settings) -> None:
        path = self.folder / "run.json"
        write_json(path, read_json(path) | {"grid": grid})
        self.grid = grid

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        """Store a result as CSV or Parquet, by the ending of its name."""
        with atomically(self.folder / name) as scratch:
            if name.endswith(".csv"):
                write_csv(table, scratch)
            else:
                table.to_parquet(scratch, index=False)

    def read_table(self, name: str) -> pd.DataFrame | None:
        """A result, if it is there yet. Tables that hold users' names are stored as Parquet."""
        with reading(self.folder / name) as path:
            if not path.exists():
                return None
            return pd.read_csv(path) if name.endswith(".csv") else pd.read_parquet(path)

    def write_model(self, save: Callable[[Path], None]) -> None:
        discard(self.folder / "model")
        with atomically(self.folder / "model") as scratch:
            scratch.mkdir()
            save(scratch)

    def read_model(self, kind: RunKind, load: Callable[[Path], Model]) -> Model:
        if self.kind != kind:
            raise StoreError(f"“{self.name}” is a {self.kind} run, and this needs a {kind} run.")
        if not self.is_finished():
            raise StoreError(f"The run “{self.name}” is {self.status().state}, not finished.")
        with reading(self.folder / "model") as path:
            return load(path)

    def metrics(self) -> dict[str, Any]:
        return read_json(self.folder / "metrics.json")

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        write_json(self.folder / "metrics.json", metrics)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Own the run. The operating system ends the claim if the process dies."""
        try:
            claim = self._lock().acquire(timeout=_CLAIM_SECONDS)
        except Timeout:
            raise StoreError(
                f"The run “{self.name}” is queued or training. Cancel it, or wait for it to end."
            ) from None
        with claim:
            yield

    def _lock(self) -> BaseFileLock:
        return FileLock(self.folder / ".lock", thread_local=False)

    def _stored_status(self) -> Status:
        with reading(self.folder / "status.json") as path:
            stored = read_json(path)
            stored["losses"] = [LossPoint(**point) for point in stored["losses"]]
            stored["state"] = State(stored["state"])
            return Status(**stored)
