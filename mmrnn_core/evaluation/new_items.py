"""How often ten new items held something that was bought, beside as many best sellers.

Best sellers are also limited to what is new to the customer, and are counted in the way that did
best in the same rounds from which the model learned.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from eventlens_base.randomness import paired_bootstrap, stream
from mmrnn_core.data.table import day_text
from mmrnn_core.evaluation.baskets import NextOrders
from mmrnn_core.models.new_items.offers import Weights
from mmrnn_core.models.new_items.training import TOP, Round, learn_weights
from mmrnn_core.models.ranker.market import MEASURES
from mmrnn_core.results import Difference, NewItemsScore, NewItemsTest


def evaluate_new_items(rounds: Sequence[Round], seed: int) -> NewItemsTest | None:
    """The test on the latest round, of weights that are learned from the earlier ones alone."""
    if not rounds:
        return None
    latest, *earlier = rounds
    weights = learn_weights(earlier, len(latest.features.shelf.sales), seed)
    offers = []
    for each in (weights, weights.of_best_sellers):
        best = latest.features.best(each.scores, TOP)
        bought = latest.bought[best.rows, best.places]
        offers.append(pd.DataFrame({"row": best.rows, "bought": bought}))
        offers[-1]["probability"] = each.chances(best)
    day = None if latest.day is None else latest.day - 1
    return _compared(offers[0], offers[1], len(latest.bought), weights, day)


def backtest_new_items(
    offers: pd.DataFrame, best_sellers: pd.DataFrame, weights: Weights, later: NextOrders
) -> NewItemsTest | None:
    """Score two tables like that of `Model.new_items` against each customer's next order."""
    if not len(later.came):
        return None
    scored = []
    for table in (offers, best_sellers):
        table = table.assign(row=later.rows(table)).query("row >= 0")
        items = later.history.items.get_indexer(table["item"])
        scored.append(table.assign(bought=later.held(table["row"].to_numpy(), items)))
    return _compared(scored[0], scored[1], len(later.came), weights, later.day)


def _compared(
    offers: pd.DataFrame, sellers: pd.DataFrame, customers: int, weights: Weights, day: int | None
) -> NewItemsTest | None:
    """Both tables have a row for each offer: the customer's `row`, and whether it was `bought`."""
    if offers.empty:  # Everyone has bought everything.
        return None
    hits = [np.bincount(it["row"], it["bought"], customers) > 0 for it in (offers, sellers)]
    model, baseline = (
        NewItemsScore(hit_rate=float(hit.mean()), bought=float(it["bought"].mean()))
        for it, hit in zip((offers, sellers), hits, strict=True)
    )
    lead = paired_bootstrap(hits[0] * 1.0 - hits[1], np.arange(customers), stream(0, "new items"))
    by_buyers, days = (weights.measure, np.inf) if day is None else MEASURES[weights.measure]
    return NewItemsTest(
        as_of=None if day is None else day_text(day),
        customers=customers,
        model=model,
        best_sellers=baseline,
        lead=Difference(**lead),
        stated=float(offers["probability"].mean()),
        by_first_purchases=bool(by_buyers),
        half_life=days if days < np.inf else None,
    )
