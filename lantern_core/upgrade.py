"""Turns what release 0.1.0 stored (format 1) into today's form, in memory, as it is opened."""

from collections.abc import Mapping
from typing import Any


def upgrade_metrics(metrics: Mapping[str, Any]) -> Mapping[str, Any]:
    """The metrics with all of today's keys. Those that were never measured are None."""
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
