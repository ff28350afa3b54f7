"""A stored data set: the checked table, its import report and the rows that were dropped.

A run holds a copy of its data set with the kept rows alone, because runs are handed on.
"""

import hashlib
import re
import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from eventlens.intake import Imported, Report
from eventlens.intake.imported import transactions_of
from eventlens.intake.options import Kind
from eventlens.runs.files import FORMAT, Json, Label, read_json, read_manifest, reading, write_json
from eventlens.runs.upgrade import import_report, order_lines
from eventlens_base.files import atomically

_HASHED_ROWS = 10_000_000  # at a time, since hashing takes several times the table's memory


class Dataset:
    """A handle on a data set's folder. Its tables are read from disk at every call."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with reading(folder / "dataset.json") as path:
            self._manifest = manifest = read_manifest(path)
            self.id = str(manifest["id"])
            self.kind: Kind = manifest["kind"]
            self.fingerprint = str(manifest["fingerprint"])
            self.created = self.added = datetime.fromisoformat(manifest["created"]).astimezone()
            self.is_kept_only = bool(manifest.get("kept_only"))
        self.label = Label.read(folder)

    @classmethod
    def create(cls, folder: Path, name: str, imported: Imported) -> "Dataset":
        """Store an import, with its dropped rows, in a new folder that gives it its id."""
        with atomically(folder) as scratch:
            _write(scratch, Label(name), imported, _new_manifest(folder.name, imported))
            imported.dropped.to_parquet(scratch / "dropped.parquet", index=False)
        return cls(folder)

    @property
    def name(self) -> str:
        """What it is called in lists."""
        return self.label.name

    @cached_property
    def report(self) -> Report:
        """The import report."""
        with reading(self.folder / "report.json") as path:
            return Report.from_dict(import_report(read_json(path), self.folder / "table.parquet"))

    @property
    def has_dropped_rows(self) -> bool:
        """Whether `dropped` has any. The report of one that came with a run only counts them."""
        with reading(self.folder / "dropped.parquet") as path:
            return not self.is_kept_only and pq.read_metadata(path).num_rows > 0

    def table(self) -> pd.DataFrame:
        """The kept rows."""
        with reading(self.folder / "table.parquet") as path:
            table = pd.read_parquet(path)
        pa.default_memory_pool().release_unused()  # Or the readers' threads keep gigabytes.
        return table

    def dropped(self) -> pd.DataFrame:
        """The other rows, each with its file, line and reason, as far as they are stored."""
        with reading(self.folder / "dropped.parquet") as path:
            return _no_dropped_rows() if self.is_kept_only else pd.read_parquet(path)

    def origins(self) -> pd.DataFrame | None:
        """The file and line of each kept row, if they were recorded."""
        with reading(self.folder / "origins.parquet") as path:
            return pd.read_parquet(path) if path.exists() else None

    def aside(self) -> pd.DataFrame | None:
        """Returns, the purchases that they touch, and guests' orders, if there are any."""
        with reading(self.folder / "aside.parquet") as path:
            return pd.read_parquet(path) if path.exists() else None

    def transactions(self) -> pd.DataFrame:
        """Those of `Imported.transactions`."""
        return transactions_of(order_lines(self.table(), self.report), self.aside())

    def imported(self) -> Imported:
        """All of it, as the intake gave it."""
        return Imported(
            self.kind, self.table(), self.report, self.dropped(), self.origins(), self.aside()
        )

    def write_kept_rows(self, folder: Path) -> None:
        """Write a run's copy of this data set to a new folder."""
        imported = Imported(
            self.kind, self.table(), self.report, _no_dropped_rows(), self.origins(), self.aside()
        )
        _write_kept_rows(folder, self.hide_left_out(self.label), imported, self._manifest)

    def hide_left_out(self, label: Label) -> Label:
        """The label with "…" for the values that this slice leaves out, as in "shop: no …"."""
        settings, name = self.report.settings, label.name
        unwanted = [value for _, sign, value in settings.get("conditions", []) if sign == "!="]
        for value in [*settings.get("leave_out", []), *unwanted]:
            name = re.sub(rf"(?<=no |!= |., ){re.escape(value)}(?=,|$)", "…", name)
        return replace(label, name=name)


@dataclass(frozen=True)
class NewData:
    """An import that goes straight into a run, without being stored as a data set."""

    name: str
    imported: Imported

    def write_kept_rows(self, folder: Path) -> None:
        """Write a run's copy of this data to a new folder."""
        manifest = _new_manifest(new_id(), self.imported)
        _write_kept_rows(folder, Label(self.name), self.imported, manifest)


def fingerprint(table: pd.DataFrame) -> str:
    """A digest that is equal for tables with the same rows in the same order."""
    digest = hashlib.sha256()
    for start in range(0, len(table), _HASHED_ROWS):
        rows = table.iloc[start : start + _HASHED_ROWS]
        digest.update(pd.util.hash_pandas_object(rows, index=False).to_numpy())
    return digest.hexdigest()


def new_id() -> str:
    """An id for something that is stored now: the time, and a random ending."""
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def _new_manifest(dataset_id: str, imported: Imported) -> Json:
    return {
        "id": dataset_id,
        "kind": imported.kind,
        "fingerprint": fingerprint(imported.table),
        "created": datetime.now(UTC).isoformat(),
    }


def _write_kept_rows(folder: Path, label: Label, imported: Imported, manifest: Json) -> None:
    _write(folder, label, imported.kept_only(), manifest | {"kept_only": True})


def _write(folder: Path, label: Label, imported: Imported, manifest: Json) -> None:
    folder.mkdir(parents=True)
    label.write(folder)
    # One row group, as each would repeat the names of all orders.
    rows = max(1, len(imported.table))
    imported.table.to_parquet(folder / "table.parquet", index=False, row_group_size=rows)
    if imported.origins is not None:
        imported.origins.to_parquet(folder / "origins.parquet", index=False)
    if imported.aside is not None:
        imported.aside.to_parquet(folder / "aside.parquet", index=False)
    write_json(folder / "report.json", imported.report.to_dict())
    write_json(folder / "dataset.json", manifest | {"format": FORMAT})


def _no_dropped_rows() -> pd.DataFrame:
    types = {"file": "str", "line": "Int64", "reason": "str", "text": "str"}
    return pd.DataFrame(columns=list(types)).astype(types)
