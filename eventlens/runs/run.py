"""A run folder: what was asked for, a copy of its data, its status and its results."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

import pandas as pd
from filelock import BaseFileLock, FileLock, Timeout

from eventlens.intake import write_csv
from eventlens.runs.contents import Change, changing, complete_change, visible_files
from eventlens.runs.dataset import Dataset
from eventlens.runs.files import (
    FORMAT,
    Label,
    StoreError,
    read_json,
    read_manifest,
    reading,
    write_json,
)
from eventlens_base.files import SCRATCH_PREFIX, atomically, naming

# MERGED results
# Reading and writing what a run keeps beside its data: its inputs and its results.

# Tables that the user gives beside the data. The true network is for scoring, and no model sees it.
TRUTH, TOPOLOGY = "truth.parquet", "topology.parquet"
Inputs = dict[str, pd.DataFrame]


class Results:
    """Every write goes on the folder's list of contents."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._change: Change | None = None

    @contextmanager
    def changing(self) -> Iterator[Change]:
        """All that the block writes and removes takes effect at its end, or none of it does."""
        if self._change:
            yield self._change
            return
        try:
            with changing(self.folder) as self._change:
                yield self._change
        finally:
            self._change = None

    def write(self, name: str, save: Callable[[Path], object]) -> None:
        """Store the file or folder that `save` writes."""
        with self.changing() as change, naming(path := change.path(name)):
            save(path)

    def remove(self, name: str) -> None:
        with self.changing() as change:
            change.removed.add(name)

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        """Store a result as CSV or Parquet, by the ending of its name."""
        if name.endswith(".csv"):
            self.write(name, lambda path: write_csv(table, path))
        else:
            self.write(name, lambda path: table.to_parquet(path, index=False))

    def read_table(self, name: str) -> pd.DataFrame | None:
        """A result, if it is there yet. Tables that hold users' names are stored as Parquet."""
        with reading(self.folder / name) as path:
            if not path.exists():
                return None
            return pd.read_csv(path) if name.endswith(".csv") else pd.read_parquet(path)

    def write_model(self, save: Callable[[Path], None]) -> None:
        self.write("model", save)

    def metrics(self) -> dict[str, Any]:
        if metrics := read_json(self.folder / "metrics.json"):
            return metrics
        raise StoreError(f"{self.folder / 'metrics.json'} is damaged: it is empty.")

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        self.write("metrics.json", lambda path: write_json(path, metrics))

    def inputs(self) -> Inputs:
        tables = {name: self.read_table(name) for name in (TRUTH, TOPOLOGY)}
        return {name: table for name, table in tables.items() if table is not None}


# MERGED status
# Where a run stands: its state, its progress and its loss curves.

# The first moments of a run go on reading and compiling, and say little about the rest.
_FRACTION_TO_ESTIMATE_FROM = 0.03


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    FAILED = "failed"

    @property
    def active(self) -> bool:
        return self in (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class LossPoint:
    stage: str
    step: int
    train: float | None
    validation: float | None


@dataclass(frozen=True)
class Status:
    state: State = State.QUEUED
    device: str = ""
    stage: str = ""
    fraction: float = 0.0
    seconds: float = 0.0
    seconds_left: float | None = None
    error: str = ""
    losses: list[LossPoint] = field(default_factory=list)
    notice: str = ""  # what else the user should know, such as that the run was restarted

    def as_finished_before(self) -> "Status":
        """The status of a finished sweep, however an attempt to add trials to it has ended."""
        if self.state is State.FINISHED:
            return self
        ending = f"failed. {self.error}" if self.error else f"was {self.state}."
        notice = (
            f"Adding trials {ending} The sweep is as it was. Trials that ended meanwhile are "
            "kept, in case you add them again."
        )
        return replace(self, state=State.FINISHED, fraction=1.0, error="", notice=notice)


def estimate_seconds_left(seconds: float, progress: float, fraction: float) -> float | None:
    """Extrapolate from the `progress` made in `seconds`, which brought the run to `fraction`."""
    if progress < _FRACTION_TO_ESTIMATE_FROM:
        return None
    return seconds * (1 - fraction) / progress


def duration(seconds: float) -> str:
    """A span of time in the largest unit that suits it."""
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


# MERGED run
# A run folder: what was asked for, a copy of its data, its status and its results.

RunKind = Literal["network", "baskets", "sweep"]
Settings = dict[str, Any]
Model = TypeVar("Model")

_LIBRARIES = ("eventlens", "torch", "numpy", "pandas", "scipy", "scikit-learn", "numba")
# Readers hold a run's lock for an instant to see whether it is free, so a claim waits them out.
_CLAIM_SECONDS = 1.0


class Run(Results):
    """A handle on a run folder. The status and the results are read from disk at every call."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        with reading(folder):
            complete_change(folder)
        if not (folder / "run.json").is_file():
            raise StoreError(f"{folder} is not a run folder: it has no run.json.")
        with reading(folder / "run.json") as path:
            manifest = read_manifest(path)
            if manifest["kind"] not in get_args(RunKind):
                raise ValueError(f"{manifest['kind']!r} is not a kind of run")
            self.format = int(manifest["format"])
            self.first_format = int(manifest.get("first_format", self.format))  # when it was made
            self.kind: RunKind = manifest["kind"]
            self.config: Settings = {**manifest["config"]}
            self.grid: Settings = {**manifest["grid"]}
            # The wider grid that a finished sweep was last asked for. Once done, it is the grid.
            self.wider_grid: Settings = {**manifest.get("wider_grid", {})}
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
        inputs: Inputs | None = None,
    ) -> "Run":
        """Make the folder. `config` is the model's; `grid` is what a sweep varies."""
        manifest = {
            "format": FORMAT,
            "kind": kind,
            "config": config,
            "grid": grid or {},
            "data_fingerprint": dataset.fingerprint,
            "versions": _library_versions(),
            "created": datetime.now(UTC).isoformat(),
        }
        # An empty folder that is already there may be a mount point, which cannot be replaced.
        with nullcontext(folder) if folder.exists() else atomically(folder) as place:
            place.mkdir(parents=True, exist_ok=True)
            with changing(place) as change:
                Label(name).write(change.draft)
                for file in visible_files(dataset.folder):
                    shutil.copyfile(dataset.folder / file, change.path(f"data/{file}"))
                for file, table in (inputs or {}).items():
                    table.to_parquet(change.path(file), index=False)
                write_json(change.path("status.json"), asdict(Status()))
                write_json(change.path("run.json"), manifest)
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
        if status.state.active:
            try:
                with self._lock().acquire(blocking=False):
                    status = self._stored_status()  # It may have ended since the first look.
            except Timeout:
                return status
        if status.state.active:
            status = replace(status, state=State.INTERRUPTED)
        return status.as_finished_before() if self.wider_grid else status

    def is_finished(self) -> bool:
        return self.status().state is State.FINISHED

    def write_status(self, status: Status) -> None:
        write_json(self.folder / "status.json", asdict(status))

    def upgrade(self) -> None:
        """Before this release trains on in a folder that an earlier one made."""
        if self.format < FORMAT:
            self.amend(format=FORMAT, first_format=self.format, versions=_library_versions())

    def checkpoints(self) -> list[Path]:
        return list(self.checkpoint.glob("*.safetensors"))

    def clear_checkpoint(self) -> None:
        for path in (*self.checkpoints(), *self.checkpoint.glob(f"{SCRATCH_PREFIX}*")):
            path.unlink()
        with suppress(OSError):  # It is gone, or holds something of the user's.
            self.checkpoint.rmdir()

    def amend(self, **entries: object) -> None:
        """Change entries of the manifest, each of which is also an attribute."""
        with self.changing() as change:
            write_json(change.path("run.json"), read_json(self.folder / "run.json") | entries)
        vars(self).update(entries)

    def require_finished(self, kind: RunKind) -> None:
        if self.kind != kind:
            raise StoreError(f"“{self.name}” is a {self.kind} run, and this needs a {kind} run.")
        if not self.is_finished():
            raise StoreError(f"The run “{self.name}” is {self.status().state}, not finished.")

    def read_model(self, kind: RunKind, load: Callable[[Path], Model]) -> Model:
        self.require_finished(kind)
        return self.load("model", load)

    def load(self, name: str, load: Callable[[Path], Model]) -> Model:
        """A core says itself whether its saved model is damaged or too new."""
        try:
            return load(self.folder / name)
        except ValueError as error:
            raise StoreError(str(error)) from error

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


def _library_versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}
