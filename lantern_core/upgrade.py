"""Turns what earlier releases stored into today's form, in memory, as it is opened.

Nothing is made up: what a release did not fit or measure stays absent.
"""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from eventlens_base.files import digest

if TYPE_CHECKING:
    from eventlens_base.arrays import Arrays
    from eventlens_base.storage import SavedModel

# The columns that came with format 3, as they read in a model that lacks them.
_ADDED_COLUMNS: dict[str, dict[str, Any]] = {
    "edges": dict.fromkeys(["within", "source_events", "followed", "expected"], np.nan)
    | dict.fromkeys(["unproven", "cause_group", "group_kind"], ""),
    "markers": {"schedule": "", "period": np.nan, "chatter": False, "ends": np.nan},
}


def with_current_checksums(saved: "SavedModel") -> "SavedModel":
    """A `saved` model of any format, with SHA-256 for each file that still has its old CRC-32."""
    if saved.manifest["format"] > 1:
        return saved
    digests = {}
    for file, checksum in saved.manifest["checksums"].items():
        is_whole = zlib.crc32((saved.folder / file).read_bytes()) == checksum
        digests[file] = digest(saved.folder / file) if is_whole else ""
    return replace(saved, manifest=saved.manifest | {"sha256": digests})


def current_tables(saved: "SavedModel") -> dict[str, pd.DataFrame]:
    """The edges, markers and attributes of a `saved` model of any format, and its topology if it
    has one."""
    tables = {name: saved.table(name) for name in ("edges", "markers")}
    for name, blanks in _ADDED_COLUMNS.items():
        missing = {column: it for column, it in blanks.items() if column not in tables[name]}
        tables[name] = tables[name].assign(**missing)
    if saved.manifest["format"] == 1:
        # Its check of edges had two outcomes, where today's has three.
        relation = np.where(tables["edges"]["significant"], "triggers", "")
        tables["edges"] = tables["edges"].assign(relation=relation)
        return tables | {"attributes": pd.DataFrame()}
    if saved.manifest["has_topology"]:
        tables["topology"] = saved.table("topology")
    return tables | {"attributes": saved.table("attributes")}


def current_weights(saved: "SavedModel") -> "Arrays":
    """The arrays of a `saved` model of any format, under today's names."""
    arrays = saved.arrays("weights")
    shares = saved.manifest["metrics"].get("network_shares")
    if shares and "blend.of_markers" not in arrays:
        # The blend had no baselines, and one share for both the mean and the median gap.
        of_markers, of_times = shares["of_markers"], shares["of_times"]
        arrays["blend.of_markers"] = np.array([1 - of_markers, of_markers])
        arrays["blend.of_gaps"] = np.array([[1 - of_times, of_times]] * 3)
        arrays["blend.long_gap"] = np.asarray(np.inf)
    if saved.manifest["format"] > 1:
        return arrays
    # One switch said whether markers recur, where today each has its own factor.
    markers = len(arrays["rates.popularity"])
    arrays["rates.recurrence"] = np.full(markers, float(arrays.pop("rates.repeats")))
    if "generator.facts.repeats" in arrays:
        repeats = float(arrays.pop("generator.facts.repeats"))
        arrays["generator.facts.recurrence"] = np.full(markers, repeats)
        arrays["generator.facts.format"] = np.asarray(1)
        arrays["generator.rows.delays"] = np.zeros_like(arrays["generator.rows.logits"])
    return arrays


def current_metrics(metrics: Mapping[str, Any]) -> Mapping[str, Any]:
    """The `metrics` of any format, with all of today's keys. What was not measured is None."""
    if "split" in metrics:
        return metrics
    log, verdict, methods = metrics["log"], metrics["verdict"], metrics["next_event"]
    # Format 1 measured only the squared error, and all its baselines predicted the median gap.
    own, best = methods[0]["time_mse"], methods[-1]["time_mse"]
    squared = {"baseline": "the median gap", "model": own, "best": best}
    return {
        **metrics,
        "log": {**log, "stream": False},
        "split": {"by": "sequence", "units": log["test_sequences"], "test_from": None},
        "network": {**metrics["network"], "together": None},
        "next_event": [{**row, "time_mae": None} for row in methods],
        "verdict": {**verdict, "lost_to": []},
        "time": {"squared": squared | dict.fromkeys(["ratio", "difference", "low", "high"])},
        "realism": {**metrics["realism"], "sizes": None, "gaps": None},
    }
