"""Reading and writing what a run keeps beside its data: its inputs and its results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from eventlens.intake import write_csv
from eventlens.runs.contents import Change, changing
from eventlens.runs.files import StoreError, read_json, reading, write_json
from eventlens_base.files import naming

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
