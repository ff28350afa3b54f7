"""Who orders when: the outlook beside its baselines, lists of an item's buyers, and its growth."""

import time
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd

from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.findings.orders import OUTLOOK_METHODS
from eventlens.intake import read
from mmrnn_core import Config, fit, fit_outlook, likely_buyers
from mmrnn_core.contacts import score_buyers
from mmrnn_core.data.table import until
from mmrnn_core.results import OutlookScore

SHOPS = ("online-retail", "groceries", "cdnow", "complete-journey")  # those that the folder has
SEEDS, PERIODS, DAYS = 5, 4, 30
CUT, CONTACTED, ITEMS = "2011-09-30", 100, 50


def run(sets: Sets, device: str) -> None:
    show("The last four 30-day periods: AUC / Brier", _shops(sets))
    retail = sets.orders("online-retail")
    show(f"online-retail: the 200 likeliest on {CUT}, in the next week", _next_week(retail))
    show(f"online-retail: {CONTACTED} buyers each for {ITEMS} items", [_buyers(retail, device)])
    show("CPU seconds on simulated orders", map(_cost, (34_000, 340_000, 3_400_000)), digits=1)


def _shops(sets: Sets) -> Iterator[Row]:
    for name in SHOPS:
        if not (file := min(sets.folder.glob(f"orders/{name}/*.csv*"), default=None)):
            continue
        orders = read(file, "orders").table
        cuts = orders["time"].max() - pd.to_timedelta(DAYS * np.arange(1, PERIODS + 1), "D")
        scores = pd.DataFrame(
            asdict(score) | {"seed": seed}
            for seed in range(SEEDS)
            for cut in cuts.strftime("%Y-%m-%d")
            for score in _scores(orders, cut, seed)
        )
        by_seed = scores.groupby(["method", "seed"]).mean()
        means, spread = by_seed.groupby("method").mean(), by_seed.loc["outlook"].std()
        cells = {OUTLOOK_METHODS[it]: means.loc[it] for it in OUTLOOK_METHODS}
        cells["spread over seeds"] = spread
        yield {"Shop": name} | {k: f"{it.auc:.4f} / {it.brier:.4f}" for k, it in cells.items()}


def _scores(orders: pd.DataFrame, cut: str, seed: int) -> list[OutlookScore]:
    backtest = fit_outlook(orders, as_of=cut, seed=seed).results.backtest
    assert backtest
    return backtest.methods


def _next_week(orders: pd.DataFrame) -> Iterator[Row]:
    known = until(orders, CUT)
    week = until(orders, str(np.datetime64(CUT) + 7)).drop(known.index)["customer_id"]
    outlooks = (fit_outlook(orders, as_of=CUT, seed=seed) for seed in range(SEEDS))
    lists = {
        "the outlook": [it.predict(known, days=7, as_of=CUT)["customer_id"] for it in outlooks],
        "most orders": [known.drop_duplicates("order_id")["customer_id"].value_counts().index],
    }
    for name, seeds in lists.items():
        yield {"Chosen by": name, "Ordered": np.mean([ids[:200].isin(week) for ids in seeds])}


def _buyers(orders: pd.DataFrame, device: str) -> Row:
    """Every tenth of the best sellers of the two months before the cut."""
    known = until(orders, CUT)
    recent = known[known["time"] > known["time"].max() - pd.Timedelta(days=60)]
    model = fit(orders, Config(level="item", as_of=CUT), device=device)
    outlook = fit_outlook(orders, as_of=CUT).predict(orders, as_of=CUT)
    scores = []
    for item in recent["item"].value_counts().index[: 10 * ITEMS : 10]:
        buyers = likely_buyers(outlook, model.item_chances(orders, item, as_of=CUT))
        scores.append(score_buyers(buyers, orders[orders["item"] == item], CUT, DAYS, CONTACTED))
    shares = pd.DataFrame(scores).mean() / CONTACTED
    names = {"stated": "Stated", "bought": "Bought", "usual_buyers_bought": "Its usual buyers"}
    return shares[list(names)].rename(names).to_dict()


def _cost(count: int) -> Row:
    rng = np.random.default_rng(0)
    paces = rng.gamma(1, size=count // 10)
    columns = {
        "customer_id": pd.Categorical(rng.choice(len(paces), count, p=paces / paces.sum())),
        "order_id": np.arange(count),
        "time": np.datetime64("2023-01-01") + rng.integers(730, size=count),
    }
    orders, started = pd.DataFrame(columns), time.process_time()
    outlook = fit_outlook(orders)
    fitted = time.process_time()
    outlook.predict(orders)
    seconds = {"Fit and backtest": fitted - started, "Forecast": time.process_time() - fitted}
    return {"Orders": count, "Customers": orders["customer_id"].nunique(), **seconds}
