"""How well a ranking of edges matches a known network."""

import re
from typing import Any

import numpy as np
import pandas as pd

from lantern_core.data.log import DataError

_ENDS = ["source", "target"]
_CURVE_POINTS = 300
_TOP_K = (1, 3, 4, 5, 10, 25, 30, 35)  # the paper's Table 1 uses 3 to 5, and 25 to 35
_NO, _YES = {"0", "0.0", "false", "no"}, {"1", "1.0", "true", "yes"}
_WEIGHTS = "weight|strength|^(is.?)?edge$"  # a zero there is no edge, whatever the others are
_NOT_FLAGS = "lag|delay|time|unnamed|index|^id$"  # a zero in such a column says nothing


def score_network(edges: pd.DataFrame, truth: pd.DataFrame, *, by: str = "score") -> dict[str, Any]:
    """Score a ranking of edges against the true ones.

    All pairs count: a true edge that is no candidate is a miss.

    Args:
        edges: A table with source, target and the column `by`, such as `Model.edges`.
        truth: A table with source and target. Self-loops and repeated rows are left out, and so
            are the rows that a weight or a 0/1 column marks with 0.
        by: The column to rank by, highest first.

    Returns:
        A dictionary with true_edges, true_share_of_best, average_precision,
        significant_precision, significant_recall, the precision-recall `curve`, and `top_k`,
        which keeps each source's k best edges as the paper's Table 1 does.

    Raises:
        DataError: If `truth` lacks a column, or has no edge between two markers.
    """
    truth = true_edges(truth)
    truth = truth[truth["source"] != truth["target"]]
    if truth.empty:
        raise DataError("The true network has no edge between two different markers.")
    total = len(truth)

    edges = edges.sort_values(by, ascending=False, kind="stable")
    pairs = edges[_ENDS].astype("str")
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


def true_edges(truth: pd.DataFrame) -> pd.DataFrame:
    """The distinct edges of `truth` as text: source, target. A row marked with 0 is no edge."""
    if not set(_ENDS) <= set(truth.columns):
        raise DataError("The true network needs the columns source and target.")
    absent = np.zeros(len(truth), bool)
    for name, column in truth.drop(columns=_ENDS).items():
        absent |= _marked_absent(str(name), column)
    return truth.loc[~absent, _ENDS].dropna().astype("str").drop_duplicates()


def _marked_absent(name: str, column: pd.Series) -> np.ndarray:
    """The rows that this column says are no edge, if it is a weight or holds only 0 and 1."""
    cells = column.astype("str").str.strip().str.lower()
    values = set(cells.dropna())
    is_binary = values <= _NO | _YES and not values.isdisjoint(_YES)
    is_flag = is_binary and not re.search(_NOT_FLAGS, name, re.IGNORECASE)
    if is_flag or re.search(_WEIGHTS, name, re.IGNORECASE):
        return (cells.isin(_NO) | (pd.to_numeric(cells, errors="coerce") == 0)).to_numpy()
    return np.zeros(len(column), bool)


def _agreement(right: np.ndarray, total: int) -> dict[str, float]:
    hits = int(right.sum())
    return {
        "precision": hits / max(len(right), 1),
        "recall": hits / total,
        "f1": 2 * hits / (len(right) + total),
    }
