"""How well a ranking of edges matches a known network."""

from typing import Any

import numpy as np
import pandas as pd

from lantern_core.data.reading import DataError

_CURVE_POINTS = 300
_TOP_K = (1, 3, 4, 5, 10, 25, 30, 35)  # the paper's Table 1 uses 3 to 5, and 25 to 35


def score_network(edges: pd.DataFrame, truth: pd.DataFrame, *, by: str = "score") -> dict[str, Any]:
    """Score the edges, ranked by the column `by`, against the true ones.

    All pairs count: a true edge that is no candidate is a miss. Self-loops and repeated rows of
    `truth` are left out. `top_k` keeps each source's k best edges, as the paper does.
    """
    if not {"source", "target"} <= set(truth.columns):
        raise DataError("The true network needs the columns source and target.")
    truth = truth[["source", "target"]].dropna().astype("str").drop_duplicates()
    truth = truth[truth["source"] != truth["target"]]
    if truth.empty:
        raise DataError("The true network has no edge between two different markers.")
    total = len(truth)

    edges = edges.sort_values(by, ascending=False, kind="stable")
    pairs = edges[["source", "target"]].astype("str")
    right = pairs.merge(truth, how="left", indicator=True)["_merge"].eq("both").to_numpy()

    found = np.cumsum(right)
    precision = found / np.arange(1, len(right) + 1)
    rank_in_source = pairs.groupby("source", sort=False).cumcount().to_numpy()
    passed = edges["significant"].to_numpy() if "significant" in edges else np.zeros_like(right)
    hits = np.flatnonzero(right)
    shown = hits[np.linspace(0, len(hits) - 1, min(len(hits), _CURVE_POINTS)).astype(int)]
    return {
        "true_edges": total,
        "true_share_of_best": float(right[:total].sum() / total),
        "average_precision": float(precision[right].sum() / total),
        "significant_precision": float(right[passed].mean()) if passed.any() else None,
        "significant_recall": float(right[passed].sum() / total),
        "top_k": [{"k": k, **_agreement(right[rank_in_source < k], total)} for k in _TOP_K],
        "curve": [
            {"recall": float(found[at] / total), "precision": float(precision[at])} for at in shown
        ],
    }


def _agreement(right: np.ndarray, total: int) -> dict[str, float]:
    hits = int(right.sum())
    return {
        "precision": hits / max(len(right), 1),
        "recall": hits / total,
        "f1": 2 * hits / (len(right) + total),
    }
