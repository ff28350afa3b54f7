"""Turning a model or metrics of format 1 into today's, in memory, as they are opened.

Nothing else in the core asks for a format. What is added here changes none of the model's answers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_POOLED_OVER = 500  # items, beyond which format 1 always pooled the rare ones
_SCORER_FEATURES = (
    "repeat count share share_decayed_slowly share_decayed_fast share_of_recent_days "
    "share_of_small_orders share_since_first orders_since_last orders_since_first days_since_last "
    "interval wait orders mean_size last_size loyalty usual_gap gap popularity buyers repeat_rate "
    "log_probability"
)


@dataclass(frozen=True)
class VersionedParts:
    """The parts of a saved model that differ between formats."""

    manifest: dict[str, Any]
    items: pd.DataFrame
    popularity: dict[str, np.ndarray]


def upgrade_model(parts: VersionedParts) -> VersionedParts:
    """The parts of a model of any format, as today's format has them.

    Format 1 did not name its scorer's features. It had no market, no categories of items and no
    likeness between them: those get blanks, which its scorer does not read.
    """
    if parts.manifest["format"] > 1:
        return parts
    popularity = {
        "by_fold": np.pad(parts.popularity["by_fold"], ((0, 0), (0, 0), (0, 1))),
        "directions": np.zeros((4, len(parts.items) + 1, 1), np.float16),
    }
    manifest = parts.manifest | {"features": _SCORER_FEATURES.split(), "dated": False}
    return VersionedParts(manifest, parts.items.assign(category=0), popularity)


def upgrade_metrics(metrics: dict[str, Any]) -> dict[str, Any]:
    """A fit's metrics with all of today's keys. Format 1 did not say whether it pooled items."""
    data = metrics["data"]
    pooled = data["level"] == "item" and data["items"] > _POOLED_OVER
    return metrics | {"data": {"pooled": pooled} | data}
