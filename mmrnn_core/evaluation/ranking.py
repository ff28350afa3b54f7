"""Recall@10, NDCG@10 and calibration on held-out orders, beside the baselines."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from eventlens_base.progress import Span
from mmrnn_core.data.catalogue import Encoded
from mmrnn_core.models.ranker.candidates import Candidates
from mmrnn_core.models.ranker.examples import replay, sample_targets
from mmrnn_core.models.ranker.scorer import Scorer
from mmrnn_core.models.ranker.training import MeasuredRanker

TOP = 10
TEST_LINES = 3_000_000  # of history; a larger file is measured on a sample of its test orders
_DISCOUNTS = 1 / np.log2(np.arange(TOP) + 2)
_CALIBRATION_EDGES = [0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]


def evaluate_ranker(
    ranker: MeasuredRanker, encoded: Encoded, targets: np.ndarray, span: Span
) -> dict[str, list[dict[str, Any]]]:
    """The `ranking` and `calibration` tables. Only the row that says so is told the true gap."""
    proposer, scorer = ranker.proposer, ranker.scorer
    targets = sample_targets(encoded.orders, targets, TEST_LINES)
    todays = encoded.orders.days[targets - 1]  # each is forecast just after the order before it
    sizes = np.diff(encoded.orders.baskets.indptr)
    figures, forecasts = defaultdict(list), []
    blind = replay(proposer, encoded, targets, todays, False, span.part(0, 0.7))
    for batch, candidates, bought in blind:
        chances = scorer.probabilities(candidates.features)
        forecasts.append(pd.DataFrame({"predicted": chances, "observed": bought}, dtype=float))
        methods = {("ranker", "model"): chances} | _rivals(candidates, ranker.ablations)
        for method, scores in methods.items():
            figures[method].append(_measure(candidates, scores, bought, sizes[batch]))
    told = replay(proposer, encoded, targets, todays, True, span.part(0.7, 1))
    for batch, candidates, bought in told:
        chances = scorer.probabilities(candidates.features)
        measured = _measure(candidates, chances, bought, sizes[batch])
        figures["ranker told the true gap", "ablation"].append(measured)

    ranking = [
        {"method": method, "role": role, **pd.concat(parts).mean().fillna(0).to_dict()}
        for (method, role), parts in figures.items()
    ]
    ranking.sort(key=lambda row: ["model", "ablation", "baseline"].index(row["role"]))
    return {"ranking": ranking, "calibration": _calibration(pd.concat(forecasts))}


def recall_and_ndcg(
    orders: np.ndarray, ranks: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both figures for each order, from the order and the rank of every right guess.

    The ideal list has min(10, wanted) items. An order that wanted nothing gets NaN.
    """
    orders, ranks = orders[ranks < TOP], ranks[ranks < TOP]
    hits = np.bincount(orders, minlength=len(wanted))
    gains = np.bincount(orders, _DISCOUNTS[ranks], minlength=len(wanted))
    ideal = np.append(np.nan, _DISCOUNTS.cumsum())[np.minimum(wanted, TOP)]
    return hits / np.where(wanted > 0, wanted, np.nan), gains / ideal


def _rivals(
    candidates: Candidates, ablations: Mapping[str, Scorer]
) -> dict[tuple[str, str], np.ndarray]:
    features = candidates.features
    return {
        **{
            (name, "ablation"): scorer.probabilities(features) for name, scorer in ablations.items()
        },
        ("model without the ranker", "ablation"): candidates.predicted,
        ("customer's most-bought items", "baseline"): features["count"].to_numpy(),
        ("customer's recent favourites", "baseline"): features["share_decayed_slowly"].to_numpy(),
        ("last order", "baseline"): features["in_last_order"].to_numpy(),
        ("best sellers", "baseline"): features["popularity"].to_numpy(),
    }


def _measure(
    candidates: Candidates, scores: np.ndarray, bought: np.ndarray, sizes: np.ndarray
) -> pd.DataFrame:
    """One list of ten for each order, judged on all its items, its repeats and its new items."""
    ranks = candidates.ranks(scores)
    repeated = bought & (candidates.features["repeat"].to_numpy() > 0)
    repeats = np.bincount(candidates.sequences[repeated], minlength=len(sizes))
    kinds = {"": (bought, sizes), "repeat_": (repeated, repeats)}
    kinds["new_"] = (bought & ~repeated, sizes - repeats)
    figures: dict[str, np.ndarray] = {}
    for kind, (right, wanted) in kinds.items():
        recall, ndcg = recall_and_ndcg(candidates.sequences[right], ranks[right], wanted)
        figures |= {f"{kind}recall_at_10": recall, f"{kind}ndcg_at_10": ndcg}
    return pd.DataFrame(figures)


def _calibration(forecasts: pd.DataFrame) -> list[dict[str, Any]]:
    bands = forecasts.groupby(np.digitize(forecasts["predicted"], _CALIBRATION_EDGES))
    return bands.mean().assign(items=bands.size()).to_dict("records")
