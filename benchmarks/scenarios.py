"""Planted logs with a known answer, from a generator that shares no code with Eventlens."""

import runpy

import pandas as pd

from benchmarks.sets import Sets


def scenario(sets: Sets, name: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The log, its true edges, and each row's true `incident`."""
    make = runpy.run_path(str(sets.file("../tools/scenarios.py")))["make"]
    log, edges, incidents = make(name, seed)
    return log.reset_index(drop=True), edges, incidents.reset_index(drop=True)
