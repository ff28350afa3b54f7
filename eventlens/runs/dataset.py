"""A stored data set: the checked table, its import report and the rows that were dropped."""

import hashlib
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa

from eventlens.intake import Imported, Kind, Report
from eventlens.runs.files import FORMAT, Label, read_json, read_manifest, reading, write_json
from eventlens_base.files import atomically


def fingerprint(table: pd.DataFrame) -> str:
    """Equal for tables with the same rows in the same order."""
    return hashlib.sha256(pd.util.hash_pandas_object(table, index=False).to_numpy()).hexdigest()


class Dataset:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with reading(folder / "dataset.json") as path:
            manifest = read_manifest(path)
            self.id = str(manifest["id"])
            self.kind: Kind = manifest["kind"]
            self.fingerprint = str(manifest["fingerprint"])
            self.created = datetime.fromisoformat(manifest["created"]).astimezone()
        self.label = Label.read(folder)

    @classmethod
    def create(cls, folder: Path, name: str, imported: Imported) -> "Dataset":
        with atomically(folder) as scratch:
            scratch.mkdir(parents=True)
            Label(name).write(scratch)
            # One row group, as each would repeat the names of all orders.
            rows = max(1, len(imported.table))
            imported.table.to_parquet(scratch / "table.parquet", index=False, row_group_size=rows)
            imported.dropped.to_parquet(scratch / "dropped.parquet", index=False)
            if imported.origins is not None:
                imported.origins.to_parquet(scratch / "origins.parquet", index=False)
            write_json(scratch / "report.json", imported.report.to_dict())
            manifest = {
                "format": FORMAT,
                "id": folder.name,
                "kind": imported.kind,
                "fingerprint": fingerprint(imported.table),
                "created": datetime.now(UTC).isoformat(),
            }
            write_json(scratch / "dataset.json", manifest)
        return cls(folder)

    @property
    def name(self) -> str:
        return self.label.name

    @cached_property
    def report(self) -> Report:
        with reading(self.folder / "report.json") as path:
            return Report.from_dict(read_json(path))

    def table(self) -> pd.DataFrame:
        with reading(self.folder / "table.parquet") as path:
            table = pd.read_parquet(path)
        pa.default_memory_pool().release_unused()  # Or the readers' threads keep gigabytes.
        return table

    def dropped(self) -> pd.DataFrame:
        with reading(self.folder / "dropped.parquet") as path:
            return pd.read_parquet(path)

    def origins(self) -> pd.DataFrame | None:
        """The file and line of each row, which format 1 did not keep."""
        with reading(self.folder / "origins.parquet") as path:
            return pd.read_parquet(path) if path.exists() else None

    def imported(self) -> Imported:
        return Imported(self.kind, self.table(), self.report, self.dropped(), self.origins())
