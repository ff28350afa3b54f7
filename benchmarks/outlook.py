"""The outlook beside its baselines: who orders, revenue, the budget, lists, and its growth."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain

import numpy as np
import pandas as pd

from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.findings.orders import OUTLOOK_METHODS
from eventlens.intake import read
from mmrnn_core import Config, fit, fit_outlook, likely_buyers
from mmrnn_core.budget import HORIZONS
from mmrnn_core.contacts import score_buyers
from mmrnn_core.data.table import until
from mmrnn_core.results import OutlookBacktest, OutlookScore
from mmrnn_core.statuses import GROUPS, STATUSES
from tests.mmrnn_core.shops import planted_shop

SHOPS = ("online-retail", "groceries", "cdnow", "complete-journey")  # those that the folder has
SEEDS, PERIODS, DAYS = 5, 4, 30
CUT, CONTACTED, ITEMS = "2011-09-30", 100, 50
RETAIL_CUTS = {"2011-03-31": (90, 180), "2011-06-10": (90, 180), "2011-09-09": (90,)}
OTHER_CUTS = {
    "cdnow": ("1997-06-30", "1997-09-30", "1997-12-31"),
    "complete-journey": ("2017-03-31", "2017-05-15", "2017-07-01"),
    "groceries": ("2014-09-30", "2015-02-15", "2015-06-30"),
}
PLANTED: dict[str, dict[str, float]] = {
    "steady": {},
    "growth": {"growth": 3},
    "decline": {"growth": 0.2},
    "Christmas": {"christmas": 2},
    "whales": {"whales": True},
}
PLANTED_CUTS = ("2024-07-31", "2025-01-31", "2025-06-30", "2025-10-15")
PLANTED_SEEDS = range(100, 104)  # one for each cut; lower ones were used in development


def run(sets: Sets, device: str) -> None:
    show("The last four 30-day periods: AUC / Brier", _shops(sets))
    retail = sets.orders("online-retail")
    show(f"online-retail: the 200 likeliest on {CUT}, in the next week", _next_week(retail))
    show(f"online-retail: {CONTACTED} buyers each for {ITEMS} items", [_buyers(retail, device)])
    show("CPU seconds on simulated orders", map(_cost, (34_000, 340_000, 3_400_000)), digits=1)


def budget(sets: Sets, device: str) -> None:
    """The tables on revenue, totals and statuses."""
    retail = read(sets.file("orders/online-retail/raw.csv*"), "orders").transactions
    tests = [it for cut, horizons in RETAIL_CUTS.items() for it in _tests(retail, cut, horizons)]
    show("online-retail: a known customer's revenue, RMSE", map(_revenue, tests), digits=0)
    show("online-retail: the total of revenue", map(_totals, tests), digits=0)
    statuses = (_statuses(it) for it in tests if it.days == 180)
    show("online-retail: who ordered within 180 days, and the chance given", statuses)
    show("Other shops, over 30, 90 and 180 days", _other_shops(sets))


def _tests(
    orders: pd.DataFrame, cut: str, horizons: Sequence[int] = HORIZONS
) -> list[OutlookBacktest]:
    return [it for it in fit_outlook(orders, as_of=cut).results.backtests if it.days in horizons]


def _revenue(test: OutlookBacktest) -> Row:
    return {"Cut": test.as_of, "Days": test.days} | {it.method: it.rmse for it in test.revenue}


def _totals(test: OutlookBacktest) -> Row:
    row: dict[str, object] = {"Cut": test.as_of, "Days": test.days}
    for line in ("all", "known"):
        total = test.total(line, "revenue")
        assert total
        row[line] = f"{total.expected:,.0f} ({total.low:,.0f} to {total.high:,.0f})"
        row[f"{line}, came"] = total.actual
    return row | {f"known, by {it.method}": it.total for it in test.revenue[1:]}


def _statuses(test: OutlookBacktest) -> Row:
    found = {it.status: it for it in (*test.statuses, *test.groups)}
    cells = {
        name: f"{it.actual:.0%} of {it.customers:,} ({it.stated:.0%})" for name, it in found.items()
    }
    return {"Cut": test.as_of} | {name: cells.get(name) for name in (*STATUSES, *GROUPS)}


def _other_shops(sets: Sets) -> Iterator[Row]:
    for name, cuts in OTHER_CUTS.items():
        if file := min(sets.folder.glob(f"orders/{name}/*.csv*"), default=None):
            orders = read(file, "orders").transactions
            yield _summary(name, [it for cut in cuts for it in _tests(orders, cut)])
    for name, planted in PLANTED.items():
        shops = (planted_shop(1000, 910, seed=seed, **planted) for seed in PLANTED_SEEDS)
        tests = map(_tests, shops, PLANTED_CUTS)
        yield _summary(f"planted: {name}", list(chain.from_iterable(tests)))


def _summary(name: str, tests: list[OutlookBacktest]) -> Row:
    """The total is that of revenue or, without amounts, of orders."""
    totals = pd.DataFrame([it.total("all", "revenue") or it.total("all", "orders") for it in tests])
    misses = totals[["expected", "before"]].astype(float).div(totals["actual"], axis=0) - 1
    misses = misses.dropna().abs().mean()
    errors = pd.DataFrame({it.method: it.rmse for it in test.revenue} for test in tests)
    ratios = errors.rdiv(errors["outlook"], axis=0).mean() if errors.size else pd.Series()
    gone = [it for test in tests[2::3] for it in test.statuses if it.status == "probably gone"]
    customers, came = sum(it.customers for it in gone), sum(it.customers * it.actual for it in gone)
    return {
        "Shop": name,
        "RMSE / BG/NBD's": ratios.get("bg-nbd"),
        "RMSE / the period before's": ratios.get("period-before"),
        "Total off by": f"{misses['expected']:.1%}",
        "The period before off by": f"{misses['before']:.1%}",
        "Held": f"{totals.eval('low <= actual <= high').sum()} of {len(totals)}",
        "Probably gone, and back in 180 days": f"{came:,.0f} of {customers:,}",
    }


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
