"""Turning a model or metrics of an older format into today's, in memory, as they are opened.

Nothing else in the core asks for a format. What is added here changes none of the model's answers.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from eventlens_base.storage import SavedModel

_POOLED_OVER = 500  # items, beyond which format 1 always pooled the rare ones
_SCORER_FEATURES = (
    "repeat count share share_decayed_slowly share_decayed_fast share_of_recent_days "
    "share_of_small_orders share_since_first orders_since_last orders_since_first days_since_last "
    "interval wait orders mean_size last_size loyalty usual_gap gap popularity buyers repeat_rate "
    "log_probability"
)


def current_manifest(saved: "SavedModel") -> dict[str, Any]:
    """Earlier releases set no fees aside, and had no model of new items.

    Format 1 also did not name its scorer's features, and had no market.
    """
    manifest = {"fees": {}, "has_new_items": False} | saved.manifest
    if saved.manifest["format"] > 1:
        return manifest
    return manifest | {"features": _SCORER_FEATURES.split(), "dated": False}


def current_items(saved: "SavedModel") -> pd.DataFrame:
    """Format 1 had no categories of items, so all share one."""
    items = saved.table("items")
    return items if saved.manifest["format"] > 1 else items.assign(category=0)


def current_popularity(saved: "SavedModel") -> dict[str, np.ndarray]:
    """Format 1 had no likeness of items and one feature fewer. Its scorer reads neither blank."""
    popularity = saved.arrays("popularity")
    if saved.manifest["format"] > 1:
        return popularity
    by_fold = np.pad(popularity["by_fold"], ((0, 0), (0, 0), (0, 1)))
    return {"by_fold": by_fold, "directions": np.zeros((4, by_fold.shape[1], 1), np.float16)}


def current_metrics(metrics: dict[str, Any]) -> dict[str, Any]:
    """A fit's metrics with all of today's keys. Format 1 did not say whether it pooled items."""
    data = metrics["data"]
    pooled = data["level"] == "item" and data["items"] > _POOLED_OVER
    return metrics | {"data": {"pooled": pooled} | data}


def current_curve(error_by_gap: pd.DataFrame) -> pd.DataFrame:
    """That table with today's columns. Formats 1 and 2 took each order for another customer's."""
    table = error_by_gap.astype({"label": str})
    if "customers" in table:
        return table
    return table.assign(customers=table["orders"], error_se=table["std"] / table["orders"] ** 0.5)


def current_norms(saved: "SavedModel") -> dict[str, Any]:
    """The first format of an outlook called more customers gone, those of one order among them."""
    norms = saved.manifest["norms"]
    if saved.manifest["format"] > 1:
        return norms
    gone = {"gone_below": norms["return_rate"] / 2, "long_silent_gone_below": 2.0}
    return norms | gone | {"once_status": False}


def current_outlook(saved: "SavedModel") -> dict[str, Any]:
    """The first format of an outlook kept neither its seed nor the models of its backtests."""
    return {"seed": 0, "earlier": []} | saved.manifest


def current_demand(saved: "SavedModel") -> dict[str, np.ndarray]:
    """The first format of an outlook had the hazard alone: no season, pull or money."""
    if saved.manifest["format"] > 1:
        return saved.arrays("demand")
    return {"seasons": np.ones((2, 365))}
