"""A run folder: what was asked for, a copy of its data, its status and its results."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from filelock import BaseFileLock, FileLock, Timeout

from eventlens.runs.contents import changing, complete_change, visible_files
from eventlens.runs.dataset import Dataset
from eventlens.runs.files import (
    FORMAT,
    StoreError,
    read_json,
    read_manifest,
    reading,
    write_json,
)
from eventlens.runs.label import Label
from eventlens.runs.results import Inputs, Results
from eventlens.runs.status import LossPoint, State, Status
from eventlens_base.files import SCRATCH_PREFIX, atomically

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
