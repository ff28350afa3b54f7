"""A run folder: what was asked for, the rows that it was trained on, its status and its results."""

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
from filelock import Timeout

from eventlens import __version__
from eventlens.intake import write_csv
from eventlens.runs import upgrade
from eventlens.runs.contents import (
    CONTENTS,
    Change,
    changing,
    complete_change,
    listed,
    visible_files,
)
from eventlens.runs.dataset import Dataset, NewData
from eventlens.runs.files import (
    FORMAT,
    Json,
    Label,
    StoreError,
    lock,
    read_json,
    read_manifest,
    reading,
    write_json,
)
from eventlens_base.files import SCRATCH_PREFIX, atomically, naming

RunKind = Literal["network", "baskets", "sweep"]
Settings = dict[str, Any]
Model = TypeVar("Model")

# Tables that the user gives beside the data. The true network is for scoring, and no model sees it.
TRUTH, TOPOLOGY = "truth.parquet", "topology.parquet"
Inputs = dict[str, pd.DataFrame]

_LIBRARIES = ("torch", "numpy", "pandas", "scipy", "scikit-learn", "numba")
# Readers hold a run's lock for an instant to see whether it is free, so a claim waits them out.
_CLAIM_SECONDS = 1.0


class State(StrEnum):
    """Where a run stands."""

    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    FAILED = "failed"

    @property
    def active(self) -> bool:
        """Whether a process is training it, or is about to."""
        return self in (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class LossPoint:
    """The losses at one step of a stage of training."""

    stage: str
    step: int
    train: float | None
    validation: float | None


@dataclass(frozen=True)
class Status:
    """A run's state, its progress and its loss curves, as `status.json` has them."""

    state: State = State.QUEUED
    device: str = ""
    stage: str = ""
    fraction: float = 0.0
    seconds: float = 0.0
    seconds_left: float | None = None
    error: str = ""
    losses: list[LossPoint] = field(default_factory=list)
    remark: str = ""  # what holds however the run ends, such as that a GPU was passed over
    restart: str = ""  # how this attempt takes up an earlier one

    @property
    def notice(self) -> str:
        """What else the user should know about the run as it stands now."""
        return f"{self.remark} {self.restart}".strip() if self.state.active else self.remark

    def as_finished_before(self) -> "Status":
        """The status of a finished sweep, however an attempt to add trials to it has ended."""
        if self.state is State.FINISHED:
            return self
        ending = f"failed. {self.error}" if self.error else f"was {self.state}."
        remark = (
            f"Adding trials {ending} The sweep is as it was. Trials that ended meanwhile are "
            "kept, in case you add them again."
        )
        return replace(self, state=State.FINISHED, fraction=1.0, error="", remark=remark)


class Run:
    """A handle on a run folder. The status and the results are read from disk at every call."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._change: Change | None = None
        with reading(folder):
            complete_change(folder)
        if not (folder / "run.json").is_file():
            raise StoreError(f"{folder} is not a run folder: it has no run.json.")
        with reading(folder / "run.json") as path:
            self._adopt(read_manifest(path))
        self.label = Label.read(folder)
        self.dataset = Dataset(folder / "data")

    def _adopt(self, stored: Json) -> None:
        """Set the attributes from the content of `run.json`."""
        if stored["kind"] not in get_args(RunKind):
            raise ValueError(f"{stored['kind']!r} is not a kind of run")
        manifest = upgrade.run_manifest(stored)
        self.kind: RunKind = manifest["kind"]
        self.config: Settings = dict(manifest["config"])
        self.grid: Settings = dict(manifest["grid"])
        # The wider grid that a finished sweep was last asked for. Once done, it is the grid.
        self.wider_grid: Settings = dict(manifest.get("wider_grid", {}))
        # The model of a sweep's stored trials, which any further ones must share.
        self.trial_model: str = manifest.get("trial_model") or self.config["model"]
        # Whether those trials pooled the rare items of a large catalogue into one.
        self.trials_may_pool = bool(manifest.get("trials_may_pool"))
        self.versions: dict[str, str] = dict(manifest["versions"])
        self.created = datetime.fromisoformat(manifest["created"]).astimezone()
        self.is_imported = "imported" in manifest
        added = manifest.get("imported") or manifest["created"]
        self.added = datetime.fromisoformat(added).astimezone()

    @classmethod
    def create(
        cls,
        folder: Path,
        name: str,
        kind: RunKind,
        data: Dataset | NewData,
        config: Settings,
        grid: Settings | None = None,
        inputs: Inputs | None = None,
    ) -> "Run":
        """Make a run's folder, and return the run, which is yet to be trained.

        Args:
            folder: Where to make it. It must be empty or absent.
            name: What the run is called in lists.
            kind: The job that trains it.
            data: What it is trained on. The run gets a copy of the kept rows, and of no others.
            config: The model's settings.
            grid: What a sweep varies.
            inputs: A true network or a topology, by the name of its file.
        """
        # An empty folder that is already there may be a mount point, which cannot be replaced.
        with nullcontext(folder) if folder.exists() else atomically(folder) as place:
            place.mkdir(parents=True, exist_ok=True)
            with changing(place) as change:
                Label(name).write(change.draft)
                data.write_kept_rows(change.path("data"))
                for file, table in (inputs or {}).items():
                    table.to_parquet(change.path(file), index=False)
                manifest = {
                    "format": FORMAT,
                    "kind": kind,
                    "config": config,
                    "grid": grid or {},
                    "data_fingerprint": Dataset(change.draft / "data").fingerprint,
                    "versions": _library_versions(),
                    "created": datetime.now(UTC).isoformat(),
                }
                write_json(change.path("status.json"), asdict(Status()))
                write_json(change.path("run.json"), manifest)
        return cls(folder)

    @property
    def id(self) -> str:
        """Its folder's name, by which the dashboard finds it."""
        return self.folder.name

    @property
    def name(self) -> str:
        """What it is called in lists."""
        return self.label.name

    @property
    def checkpoint(self) -> Path:
        """The folder in which a fit keeps its finished work."""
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
                with lock(self.folder / ".lock").acquire(blocking=False):
                    status = self._stored_status()  # It may have ended since the first look.
            except Timeout:
                return status
        if status.state.active:
            status = replace(status, state=State.INTERRUPTED)
        return status.as_finished_before() if self.wider_grid else status

    def is_finished(self) -> bool:
        """Whether all its results are there."""
        return self.status().state is State.FINISHED

    def write_status(self, status: Status) -> None:
        """Store the status, for every process to see."""
        write_json(self.folder / "status.json", asdict(status))

    def stamp_release(self) -> None:
        """Record that this release trains on, if an earlier one made the folder."""
        if entries := upgrade.entries_to_train_on(read_json(self.folder / "run.json")):
            self.amend(**entries, versions=_library_versions())

    def own_files(self) -> list[str]:
        """The names of the files that Eventlens wrote here. Any others are the user's."""
        own = {CONTENTS, *listed(self.folder)}
        own |= {f"checkpoint/{path.name}" for path in self.checkpoints()}
        return [name for name in visible_files(self.folder) if name in own]

    def copy_to(self, folder: Path) -> None:
        """Copy the files that Eventlens wrote here, as they are, into another folder."""
        for name in self.own_files():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.folder / name, folder / name)

    def checkpoints(self) -> list[Path]:
        """The files of the checkpoint."""
        return list(self.checkpoint.glob("*.safetensors"))

    def clear_checkpoint(self) -> None:
        """Delete the checkpoint, but nothing that the user keeps in its folder."""
        for path in (*self.checkpoints(), *self.checkpoint.glob(f"{SCRATCH_PREFIX}*")):
            path.unlink()
        with suppress(OSError):  # It is gone, or holds something of the user's.
            self.checkpoint.rmdir()

    def amend(self, **entries: object) -> None:
        """Change entries of `run.json`, and this handle with them."""
        with self.changing() as change:
            manifest = read_json(self.folder / "run.json") | entries
            write_json(change.path("run.json"), manifest)
        self._adopt(manifest)

    def require_finished(self, kind: RunKind) -> None:
        """Raise a `StoreError` unless this is a finished run of that kind."""
        if self.kind != kind:
            raise StoreError(f"“{self.name}” is a {self.kind} run, and this needs a {kind} run.")
        if not self.is_finished():
            raise StoreError(f"The run “{self.name}” is {self.status().state}, not finished.")

    def read_model(self, kind: RunKind, load: Callable[[Path], Model]) -> Model:
        """The model of a finished run of that kind, opened with its core's `load`."""
        self.require_finished(kind)
        return self.load("model", load)

    def load(self, name: str, load: Callable[[Path], Model]) -> Model:
        """The saved model in the subfolder `name`. Its core says if it is damaged or too new."""
        try:
            return load(self.folder / name)
        except ValueError as error:
            raise StoreError(str(error)) from error

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Own the run. The operating system ends the claim if the process dies."""
        try:
            claim = lock(self.folder / ".lock").acquire(timeout=_CLAIM_SECONDS)
        except Timeout:
            raise StoreError(
                f"The run “{self.name}” is queued or training. Cancel it, or wait for it to end."
            ) from None
        with claim:
            yield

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
        """Delete a result, which may be a file or a folder."""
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
        """Store the model, given its `save` method."""
        self.write("model", save)

    def metrics(self) -> Json:
        """The content of `metrics.json`. Each kind of job has a `results` that types it."""
        if metrics := read_json(self.folder / "metrics.json"):
            return metrics
        raise StoreError(f"{self.folder / 'metrics.json'} is damaged: it is empty.")

    def write_metrics(self, metrics: Json) -> None:
        """Store the held-out figures."""
        self.write("metrics.json", lambda path: write_json(path, metrics))

    def inputs(self) -> Inputs:
        """The true network and the topology, as far as they were given, by file name."""
        tables = {name: self.read_table(name) for name in (TRUTH, TOPOLOGY)}
        return {name: table for name, table in tables.items() if table is not None}

    def _stored_status(self) -> Status:
        with reading(self.folder / "status.json") as path:
            stored = upgrade.status(read_json(path))
            stored["losses"] = [LossPoint(**point) for point in stored["losses"]]
            stored["state"] = State(stored["state"])
            return Status(**stored)


def _library_versions() -> dict[str, str]:
    return {"eventlens": __version__} | {library: version(library) for library in _LIBRARIES}


def duration(seconds: float) -> str:
    """A span of time in the largest unit that suits it."""
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
