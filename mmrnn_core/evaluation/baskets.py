"""Recall@10, NDCG@10 and calibration of next baskets: on held-out orders, and on the calendar."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base import progress
from eventlens_base.randomness import paired_bootstrap, stream
from mmrnn_core.data.catalogue import Encoded
from mmrnn_core.data.history import History, read_history
from mmrnn_core.data.orders import Orders
from mmrnn_core.data.returns import net_of_returns
from mmrnn_core.data.table import day_text, local_times, parse_day
from mmrnn_core.models.ranker.candidates import Candidates
from mmrnn_core.models.ranker.training import MeasuredRanker, Scorer, replay, sample_targets
from mmrnn_core.results import (
    BasketBacktest,
    Comparison,
    HeldOutRanking,
    ItemCalibration,
    Ranking,
    RankingRole,
)

_Method = tuple[str, RankingRole]
_TOP = 10
_TEST_LINES = 3_000_000  # of history; a larger file is measured on a sample of its test orders
_DISCOUNTS = 1 / np.log2(np.arange(_TOP) + 2)
_CALIBRATION_EDGES = [0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_RECENT_DAYS = 30  # before the cut, over which the recent best sellers are counted
_STALE_DAYS = 60  # without a sale, after which an item should not be offered


def evaluate_ranker(
    ranker: MeasuredRanker, encoded: Encoded, targets: np.ndarray
) -> tuple[list[HeldOutRanking], list[ItemCalibration]]:
    """Each method's figures on the target orders, the ranker's first; and its calibration.

    Only the method that says so is told the true gap.
    """
    proposer, scorer = ranker.proposer, ranker.scorer
    targets = sample_targets(encoded.orders, targets, _TEST_LINES)
    todays = encoded.orders.days[targets - 1]  # each is forecast just after the order before it
    sizes = np.diff(encoded.orders.baskets.indptr)
    figures: dict[_Method, list[pd.DataFrame]] = defaultdict(list)
    forecasts = []
    with progress.part(0, 0.7):
        for batch, candidates, bought in replay(proposer, encoded, targets, todays, told=False):
            chances = scorer.probabilities(candidates.features)
            forecasts.append(pd.DataFrame({"predicted": chances, "observed": bought}, dtype=float))
            methods: dict[_Method, np.ndarray] = {("ranker", "model"): chances}
            for method, scores in (methods | _rivals(candidates, ranker.ablations)).items():
                figures[method].append(_measure(candidates, scores, bought, sizes[batch]))
    with progress.part(0.7, 1):
        for batch, candidates, bought in replay(proposer, encoded, targets, todays, told=True):
            chances = scorer.probabilities(candidates.features)
            measured = _measure(candidates, chances, bought, sizes[batch])
            figures["ranker told the true gap", "ablation"].append(measured)

    ranking = [
        HeldOutRanking(method, role, **pd.concat(parts).mean().fillna(0).to_dict())
        for (method, role), parts in figures.items()
    ]
    ranking.sort(key=lambda row: get_args(RankingRole).index(row.role))
    everything = pd.concat(forecasts)
    bands = np.digitize(everything["predicted"], _CALIBRATION_EDGES)
    return ranking, _calibration(everything, bands)


@dataclass(frozen=True)
class NextOrders:
    """The first order after a day of each customer who was known by then, and came back."""

    day: int
    history: History  # from before and after that day
    lengths: np.ndarray  # [customers] their orders up to that day
    came: np.ndarray  # the customers who came back
    baskets: sparse.csr_array  # [came, items]

    @classmethod
    def of(cls, table: pd.DataFrame, as_of: str, level: str) -> "NextOrders":
        """Those of the table, after the day `as_of` on the shop's own clock."""
        day, table = parse_day(as_of), table.assign(time=local_times(table), utc_offset=0)
        history = read_history(net_of_returns(table, day), level)
        orders = history.orders
        lengths = np.bincount(orders.sequences, orders.days < day + 1).astype(int)
        came = np.flatnonzero((lengths > 0) & (lengths < orders.lengths))
        return cls(day, history, lengths, came, orders.baskets[orders.starts[came] + lengths[came]])

    def rows(self, offers: pd.DataFrame) -> np.ndarray:
        """The row of `baskets` for each offer's customer_id, or -1 if they did not come back."""
        return self.history.customers[self.came].get_indexer(offers["customer_id"])

    def held(self, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Whether each of these rows holds its item. None holds -1, an item that never sold."""
        return (self.baskets[rows, items] > 0) & (items >= 0) if len(rows) else np.zeros(0, bool)


def backtest(baskets: pd.DataFrame, later: NextOrders) -> BasketBacktest:
    """Score the `next_baskets` of a day against each customer's first order after it."""
    history, day, lengths, came = later.history, later.day, later.lengths, later.came
    orders = history.orders
    ago = day - np.floor(orders.days)

    offers = baskets[baskets["rank"] <= _TOP]
    items = history.items.get_indexer(offers["item"])
    is_stale = _sales(orders, (ago >= 0) & (ago < _STALE_DAYS))[items] == 0
    unscored = BasketBacktest(
        as_of=day_text(day),
        days=int(-ago.min()),
        forecast_customers=int((lengths > 0).sum()),
        customers=len(came),
        offered_unsold_items=int(offers["customer_id"][is_stale].nunique()),
        ranking=[],
        comparisons=[],
        calibration=[],
    )
    if not len(came):
        return unscored

    truth, rows = later.baskets, later.rows(offers)
    own = pd.DataFrame({"row": rows, "item": items, "rank": offers["rank"] - 1})
    recent = _sales(orders, (ago >= 0) & (ago < _RECENT_DAYS))
    lists = {
        "ranker": own.assign(predicted=offers["probability"].astype(float))[rows >= 0],
        "usual items": _best(_times_bought(orders.take(came, lengths[came])), recent),
        "recent best sellers": _best(sparse.coo_array(truth.shape), recent),
    }
    return _scored(unscored, lists, truth)


def recall_and_ndcg(
    orders: np.ndarray, ranks: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both figures for each order, from the order and the rank of each item rightly listed.

    `wanted` is the size of each order, and the ideal list has up to ten of its items. An order that
    wanted nothing gets NaN.
    """
    orders, ranks = orders[ranks < _TOP], ranks[ranks < _TOP]
    hits = np.bincount(orders, minlength=len(wanted))
    gains = np.bincount(orders, _DISCOUNTS[ranks], minlength=len(wanted))
    ideal = np.append(np.nan, _DISCOUNTS.cumsum())[np.minimum(wanted, _TOP)]
    return hits / np.where(wanted > 0, wanted, np.nan), gains / ideal


def _rivals(candidates: Candidates, ablations: Mapping[str, Scorer]) -> dict[_Method, np.ndarray]:
    """Each other method's score for every candidate."""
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
    best, ranks = candidates.best(scores, _TOP)
    is_repeat, sequences = candidates.features["repeat"].to_numpy() > 0, candidates.sequences
    repeats = np.bincount(sequences[bought & is_repeat], minlength=len(sizes))
    hit, repeated = bought[best], is_repeat[best]
    kinds = {"": (hit, sizes), "repeat_": (hit & repeated, repeats)}
    kinds["new_"] = (hit & ~repeated, sizes - repeats)
    figures: dict[str, np.ndarray] = {}
    for kind, (right, wanted) in kinds.items():
        recall, ndcg = recall_and_ndcg(sequences[best[right]], ranks[right], wanted)
        figures |= {f"{kind}recall_at_10": recall, f"{kind}ndcg_at_10": ndcg}
    return pd.DataFrame(figures)


def _calibration(forecasts: pd.DataFrame, bands: np.ndarray) -> list[ItemCalibration]:
    """The means of the columns `predicted` and `observed`, band by band."""
    by_band = forecasts[["predicted", "observed"]].groupby(bands)
    rows = by_band.mean().assign(items=by_band.size()).to_dict("records")
    return [ItemCalibration(**row) for row in rows]


def _scored(
    unscored: BasketBacktest, lists: dict[str, pd.DataFrame], truth: sparse.csr_array
) -> BasketBacktest:
    """Each method's list has a row of `truth`, an item and a rank from 0."""
    wanted, ranking, ndcgs = np.diff(truth.indptr), [], {}
    for method, listed in lists.items():
        right = listed[truth[listed["row"], listed["item"]] > 0]
        recall, ndcg = recall_and_ndcg(right["row"].to_numpy(), right["rank"].to_numpy(), wanted)
        role: RankingRole = "model" if method == "ranker" else "baseline"
        ranking.append(Ranking(method, role, float(recall.mean()), float(ndcg.mean())))
        ndcgs[method] = ndcg
    own_ndcg, everyone = ndcgs.pop("ranker"), np.arange(len(wanted))
    comparisons = [
        Comparison(rival, **paired_bootstrap(own_ndcg - ndcg, everyone, stream(0, rival)))
        for rival, ndcg in ndcgs.items()
    ]
    own = lists["ranker"]
    forecasts = own.assign(observed=truth[own["row"], own["item"]] > 0)
    calibration = _calibration(forecasts, np.minimum(own["predicted"] * 10, 9).astype(int))
    return replace(unscored, ranking=ranking, comparisons=comparisons, calibration=calibration)


def _sales(orders: Orders, chosen: np.ndarray) -> np.ndarray:
    """The number of the chosen orders that hold each item."""
    return np.bincount(orders.baskets[chosen].indices, minlength=orders.baskets.shape[1])


def _times_bought(orders: Orders) -> sparse.coo_array:
    """[sequences, items], with an entry for each line."""
    lines, shape = orders.baskets.tocoo(), (len(orders.lengths), orders.baskets.shape[1])
    return sparse.coo_array((np.ones(lines.nnz), (orders.sequences[lines.row], lines.col)), shape)


def _best(counts: sparse.coo_array, recent: np.ndarray) -> pd.DataFrame:
    """Each row's ten most-bought items. Recent sales break ties, and fill a short list."""
    rows, sellers = counts.shape[0], np.argsort(-recent, kind="stable")[:_TOP]
    padding = {"row": np.repeat(np.arange(rows), len(sellers)), "item": np.tile(sellers, rows)}
    own = pd.DataFrame({"row": counts.row, "item": counts.col, "count": counts.data})
    listed = pd.concat([own, pd.DataFrame(padding).assign(count=0.0)])
    listed = listed.groupby(["row", "item"], as_index=False).sum()
    listed["recent"] = recent[listed["item"]]
    listed = listed.sort_values(["count", "recent"], ascending=False, kind="stable")
    listed["rank"] = listed.groupby("row").cumcount()
    return listed[listed["rank"] < _TOP]
