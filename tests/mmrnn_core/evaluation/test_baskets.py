from collections import Counter

import numpy as np
import pandas as pd
import pytest

from eventlens.findings.orders import basket_backtest_finding
from mmrnn_core.evaluation.baskets import NextOrders, backtest, recall_and_ndcg

CUT = "2024-03-15"


def offers(items_by_customer, chance=0.55):
    rows = [
        (customer, rank, item, chance)
        for customer, items in items_by_customer.items()
        for rank, item in enumerate(items[:10], 1)
    ]
    return pd.DataFrame(rows, columns=["customer_id", "rank", "item", "probability"])


@pytest.fixture(scope="module")
def parts(shop):
    """The lines up to the cut, and the items of each known customer's first order after it."""
    lines = shop.astype(dict.fromkeys(["customer_id", "item"], str))
    known, later = lines[lines["time"] <= CUT], lines[lines["time"] > CUT]
    later = later[later["customer_id"].isin(known["customer_id"])]
    firsts = later[later["time"] == later.groupby("customer_id")["time"].transform("min")]
    return known, firsts.groupby("customer_id")["item"].agg(list).to_dict()


def test_usual_items_score_as_a_naive_count_does(shop, parts):
    known, truth = parts
    recent, gains = Counter(known.query("time > '2024-02-14'")["item"]), []
    for customer, bought in truth.items():
        own = Counter(known[known["customer_id"] == customer]["item"])
        usual = sorted(set(known["item"]), key=lambda it: (-own[it], -recent[it], it))[:10]
        worth = 1 / np.log2(np.arange(10) + 2)
        gains.append(worth @ np.isin(usual, bought) / worth[: len(bought)].sum())
    found = backtest(offers(truth), NextOrders.of(shop, CUT, "item"))
    ndcg = {row.method: row.ndcg_at_10 for row in found.ranking}
    assert ndcg["usual items"] == pytest.approx(np.mean(gains))
    assert ndcg["ranker"] == pytest.approx(1)
    assert found.customers == len(truth) < found.forecast_customers
    assert [(it.predicted, it.observed) for it in found.calibration] == [(pytest.approx(0.55), 1)]
    assert basket_backtest_finding(found).beats_baseline


def test_a_stale_offer_is_counted_and_the_baseline_that_won_is_named(shop, parts):
    old = shop.head(1).assign(item="Sledge", order_id="old", time=pd.Timestamp("2023-12-01"))
    stale = offers({customer: ["Sledge"] for customer in parts[1]})
    found = backtest(stale, NextOrders.of(pd.concat([shop, old]), CUT, "item"))
    assert found.offered_unsold_items == len(parts[1])
    finding = basket_backtest_finding(found)
    assert not finding.beats_baseline
    assert "behind their usual items" in finding.text


def test_it_says_so_when_nobody_came_back(shop, parts):
    found = backtest(offers(parts[1]), NextOrders.of(shop[shop["time"] <= CUT], CUT, "item"))
    assert "No known customer" in basket_backtest_finding(found).text


def test_recall_and_ndcg_of_a_known_list():
    recall, ndcg = recall_and_ndcg(np.array([0, 0, 0]), np.array([0, 2, 10]), np.array([4, 1]))
    ideal = 1 + 1 / np.log2(3) + 1 / 2 + 1 / np.log2(5)
    np.testing.assert_allclose(recall, [0.5, 0])
    np.testing.assert_allclose(ndcg, [1.5 / ideal, 0])
