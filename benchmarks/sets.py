"""The public data sets, read through the product's own intake."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from eventlens.intake import read, read_edges


@dataclass(frozen=True)
class Sets:
    folder: Path

    def file(self, pattern: str) -> Path:
        found = min(self.folder.glob(pattern), default=None)
        if found is None:
            raise SystemExit(f"{self.folder} has no {pattern}. See docs/benchmarks.md.")
        return found

    def log_file(self, name: str) -> Path:
        return self.file(f"events/{name}/events.csv*")

    def log(self, name: str) -> pd.DataFrame:
        return read(self.log_file(name), "events").table

    def truth(self, name: str) -> pd.DataFrame:
        return read_edges(self.file(f"events/{name}/edges.csv*"))

    def orders(self, name: str) -> pd.DataFrame:
        return read(self.file(f"orders/{name}/orders.csv*"), "orders").table
