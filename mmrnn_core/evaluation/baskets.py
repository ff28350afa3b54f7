"""Recall@10, NDCG@10 and calibration on held-out orders, beside the baselines."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base.progress import SILENT, Span
from eventlens_base.randomness import paired_bootstrap, stream
from mmrnn_core.data.catalogue import Encoded
from mmrnn_core.data.history import day_text, local_times, parse_day, read_history
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.ranker.candidates import Candidates
from mmrnn_core.models.ranker.training import MeasuredRanker, Scorer, replay, sample_targets

# MERGED ranking
# Recall@10, NDCG@10 and calibration on held-out orders, beside the baselines.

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


# MERGED backtest
# Baskets forecast on one date, against each customer's first order after it.

_RECENT, _STALE = 30, 60  # days before the cut: of recent best sellers, and without any sale


def backtest(baskets: pd.DataFrame, table: pd.DataFrame, as_of: str, level: str) -> dict[str, Any]:
    """`baskets` are the `next_baskets` as of the date, and `table` goes on after it.

    Only a customer who came back has an order to score. If none did, the tables are empty.
    """
    history = read_history(table.assign(time=local_times(table), utc_offset=0), level, SILENT)
    orders, day = history.orders, parse_day(as_of)
    ago = day - np.floor(orders.days)
    lengths = np.bincount(orders.sequences, ago >= 0).astype(int)
    came = np.flatnonzero((lengths > 0) & (lengths < orders.lengths))

    offers = baskets[baskets["rank"] <= TOP]
    items = history.items.get_indexer(offers["item"])
    is_stale = _sales(orders, (ago >= 0) & (ago < _STALE))[items] == 0
    figures: dict[str, Any] = {
        "as_of": day_text(day),
        "days": int(-ago.min()),
        "forecast_customers": int((lengths > 0).sum()),
        "customers": len(came),
        "offered_unsold_items": int(offers["customer_id"][is_stale].nunique()),
    }
    if not len(came):
        return figures | {"ranking": [], "comparisons": [], "calibration": []}

    truth = orders.baskets[orders.starts[came] + lengths[came]]
    rows = history.customers[came].get_indexer(offers["customer_id"])
    columns = {"row": rows, "item": items, "rank": offers["rank"] - 1, "p": offers["probability"]}
    recent = _sales(orders, (ago >= 0) & (ago < _RECENT))
    lists = {
        "ranker": pd.DataFrame(columns)[rows >= 0],
        "usual items": _best(_times_bought(orders.take(came, lengths[came])), recent),
        "recent best sellers": _best(sparse.coo_array(truth.shape), recent),
    }
    return figures | _score(lists, truth)


def _score(lists: dict[str, pd.DataFrame], truth: sparse.csr_array) -> dict[str, Any]:
    """The first list is the model's. A list has a row of `truth`, an item and a rank from 0."""
    wanted, ranking = np.diff(truth.indptr), []
    gains: dict[str, np.ndarray] = {}
    lists = {name: it.assign(hit=truth[it["row"], it["item"]] > 0) for name, it in lists.items()}
    for method, guesses in lists.items():
        right = guesses[guesses["hit"]]
        recall, ndcg = recall_and_ndcg(right["row"].to_numpy(), right["rank"].to_numpy(), wanted)
        role, gains[method] = "baseline" if gains else "model", ndcg
        scores = {"recall_at_10": float(recall.mean()), "ndcg_at_10": float(ndcg.mean())}
        ranking.append({"method": method, "role": role, **scores})
    model, *rivals = lists
    everyone, stated = np.arange(len(wanted)), lists[model].astype({"p": float})
    tenths = stated.groupby(np.minimum(stated["p"] * 10, 9).astype(int))
    return {
        "ranking": ranking,
        "comparisons": [  # of NDCG@10, the model's less the rival's
            {"against": it, **paired_bootstrap(gains[model] - gains[it], everyone, stream(0, it))}
            for it in rivals
        ],
        "calibration": tenths.agg(
            predicted=("p", "mean"), observed=("hit", "mean"), items=("hit", "size")
        ).to_dict("records"),
    }


def _sales(orders: Orders, chosen: np.ndarray) -> np.ndarray:
    """The number of the chosen orders that hold each item."""
    return np.bincount(orders.baskets[chosen].indices, minlength=orders.baskets.shape[1])


def _times_bought(orders: Orders) -> sparse.coo_array:
    """[sequences, items], with an entry for each line."""
    lines, shape = orders.baskets.tocoo(), (len(orders.lengths), orders.baskets.shape[1])
    return sparse.coo_array((np.ones(lines.nnz), (orders.sequences[lines.row], lines.col)), shape)


def _best(counts: sparse.coo_array, recent: np.ndarray) -> pd.DataFrame:
    """Each row's ten most-bought items. Recent sales break ties, and fill a short list."""
    rows, sellers = counts.shape[0], np.argsort(-recent, kind="stable")[:TOP]
    padding = {"row": np.repeat(np.arange(rows), len(sellers)), "item": np.tile(sellers, rows)}
    own = pd.DataFrame({"row": counts.row, "item": counts.col, "count": counts.data})
    listed = pd.concat([own, pd.DataFrame(padding).assign(count=0.0)])
    listed = listed.groupby(["row", "item"], as_index=False).sum()
    listed["recent"] = recent[listed["item"]]
    listed = listed.sort_values(["count", "recent"], ascending=False, kind="stable")
    listed["rank"] = listed.groupby("row").cumcount()
    return listed[listed["rank"] < TOP]
