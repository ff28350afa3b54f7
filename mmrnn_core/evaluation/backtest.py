"""Baskets forecast on one date, against each customer's first order after it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base.bootstrap import paired_bootstrap
from eventlens_base.progress import SILENT
from eventlens_base.seeds import stream
from mmrnn_core.data.calendar import day_text, local_times, parse_day
from mmrnn_core.data.orders import Orders
from mmrnn_core.data.reading import read_history
from mmrnn_core.evaluation.ranking import TOP, recall_and_ndcg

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
