"""How fast large streams and storms are grouped into incidents."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measuring import eventlens, timed
from benchmarks.sets import Sets
from benchmarks.stream_scale import large_logs
from benchmarks.tables import Row, show
from eventlens.intake import write_csv
from lantern_core import load


def run(sets: Sets, device: str) -> None:
    with TemporaryDirectory() as scratch:
        rows = (_grouped(title, log, Path(scratch)) for title, log, _ in large_logs())
        show("Grouping a large stream", rows, digits=0)


def _grouped(title: str, log: pd.DataFrame, scratch: Path) -> Row:
    """By a run on the first log that had these markers."""
    write_csv(log, file := scratch / "events.csv")
    if not (folder := scratch / f"run-{log['marker'].nunique()}").exists():
        eventlens("network", file, "--out", folder, "--model", "structure")
    model = load(folder / "model")
    model.incidents(log.head())  # which compiles, or loads what was compiled
    cost = eventlens("incidents", folder, file)
    return {
        "Log": title,
        "Events": len(log),
        "`incidents`": str(cost),
        "Events a second, file to file": len(log) / cost.seconds,
        "In Python": len(log) / timed(partial(model.incidents, log)),
    }
