"""The network of ten million events in streams, beside a tenth as many, and a storm."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import eventlens
from benchmarks.sets import Sets
from benchmarks.streams import right_and_false
from benchmarks.tables import Row, show
from eventlens.intake import write_csv
from lantern_core import load, simulate_stream

_COLUMNS = ["sequence_id", "time", "marker"]
_STORM = 100_000  # events in one second


def run(sets: Sets, device: str) -> None:
    show("The network of a large stream", (_network(*each, device) for each in large_logs()))


def large_logs() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each one's title, events and true edges."""
    log, truth = simulate_stream(flapping=0.2)
    rng = np.random.default_rng(0)
    for title, offsets in (("at one time", 0.0), ("in one second", rng.random(_STORM))):
        storm = {
            "sequence_id": log["sequence_id"].iloc[0],
            "time": np.floor(log["time"].median()) + offsets,
            "marker": rng.choice(log["marker"].unique(), _STORM),
        }
        yield f"A storm {title}", pd.concat([log[_COLUMNS], pd.DataFrame(storm)]), truth
    for days in (10, 100):
        log, truth = simulate_stream(
            markers=500, sequences=100, days=days, events=51_000 * days, flapping=0.2
        )
        log = log[_COLUMNS].astype({"sequence_id": "category", "marker": "category"})
        yield f"{days} days", log, truth


def _network(title: str, log: pd.DataFrame, truth: pd.DataFrame, device: str) -> Row:
    with TemporaryDirectory() as scratch:
        write_csv(log, file := Path(scratch, "events.csv"))
        cost = eventlens("network", file, "--out", Path(scratch, "run"), "--device", device)
        edges = load(Path(scratch, "run", "model")).edges
    return {
        "Log": title,
        "Events": len(log),
        "`network`": str(cost),
        "Edges, right / false": right_and_false(edges, truth),
        "Called changed": edges["change_time"].count(),
    }
