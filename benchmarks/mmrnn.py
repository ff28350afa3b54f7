"""The MM-RNN's quality: its errors and next baskets on the public shops, and sweeps over κ."""

from functools import partial
from typing import Any

import pandas as pd

from benchmarks.seeds import over_seeds
from benchmarks.sets import Sets
from benchmarks.tables import show
from eventlens.intake import read
from mmrnn_core import Config, Results, fit, simulate_orders, sweep

CASES = (("instacart-592", "category"), ("instacart-592", "item"), ("online-retail", "item"))
CUT = "2011-09-30"
GROCERIES_CUT = "2015-09-30"

KAPPAS = (0, 0.1, 0.5, 1)
CUSTOMERS = 1000


def baskets(sets: Sets, device: str) -> None:
    """The default model on the public order histories: on last orders, and on the calendar."""
    measures = {
        f"{name} by {level}": partial(_last_orders, sets, name, level, device)
        for name, level in CASES
    }
    cases = over_seeds(measures)
    for figure, title in (("error", "Squared error ÷ the decayed mean's"), ("ndcg", "NDCG@10")):
        columns = {case: _spread(seeds[figure]) for case, seeds in cases.items()}
        show(title, pd.DataFrame(columns).reset_index(names="Method").to_dict("records"))
    show("Squared error", ({"Data": it, "Error": cases[it]["absolute"].mean()} for it in cases), 4)

    (cuts,) = over_seeds({CUT: partial(_calendar, sets, device)}).values()
    show(f"online-retail's raw file, cut at {CUT}", [_spread(cuts["figures"]).to_dict()])
    tenths = pd.DataFrame(cuts["calibration"].sum())
    means = tenths.groupby((tenths["predicted"] * 10).astype(int)).mean()
    show("Its stated chances, by tenth", means.to_dict("records"))

    (groceries,) = over_seeds({GROCERIES_CUT: partial(_groceries, sets, device)}).values()
    tested = {f"online-retail, cut at {CUT}": cuts, f"groceries, at {GROCERIES_CUT}": groceries}
    rows = ({"Data": name, **_spread(it["new"])} for name, it in (tested | cases).items())
    show("Ten new items, beside ten best sellers", rows)


def kappa(sets: Sets, device: str) -> None:
    """Sweeps over κ: on simulated shops where it is planted, and beside the paper's rivals."""
    found = over_seeds({planted: partial(_planted, planted, device) for planted in KAPPAS})
    rows = (
        {
            "Planted κ": f"{planted:g}",
            "Recommended, by seed": ", ".join(map("{:g}".format, seeds["kappa"])),
            "Says that the gap matters": f"{seeds['gap_matters'].sum()} of {len(seeds)}",
        }
        for planted, seeds in found.items()
    )
    show(f"Shops of {CUSTOMERS:,} customers", rows)

    name, level = CASES[0]
    trials = sweep.plan(KAPPAS, [1], seeds=1, paper_baselines=True)
    summary = _sweep(sets.orders(name), Config(level=level), trials, device)
    methods = summary.methods[["model", "kappa", "validation_error", "error"]]
    show(f"{name} by {level}, with one seed", methods.to_dict("records"), digits=4)
    best = summary.recommendation or {}
    print(f"\n{best['statement']} {best['gap_statement']}")


def _last_orders(sets: Sets, name: str, level: str, device: str, seed: int) -> dict[str, Any]:
    results = fit(sets.orders(name), Config(level=level, seed=seed), device=device).results
    errors = results.test_errors
    return {
        "absolute": errors[results.model],
        "error": {model: error / errors["decayed-mean"] for model, error in errors.items()},
        "ndcg": {row.method: row.ndcg_at_10 for row in results.ranking},
        "new": _new_items(results),
    }


def _calendar(sets: Sets, device: str, seed: int) -> dict[str, Any]:
    raw = read(sets.file("orders/online-retail/raw.csv*"), "orders")
    model = fit(raw.table, Config(level="item", as_of=CUT, seed=seed), device=device)
    backtest = model.results.backtest
    assert backtest
    figures = {row.method: row.ndcg_at_10 for row in backtest.ranking}
    figures |= {
        "ranker ÷ usual items": figures["ranker"] / figures["usual items"],
        "offered an unsold item": backtest.offered_unsold_items,
    }
    new = _new_items(model.results)
    return {"figures": figures, "calibration": backtest.calibration, "new": new}


def _groceries(sets: Sets, device: str, seed: int) -> dict[str, Any]:
    """New items do not depend on the network, so it is trained for only one epoch."""
    table = read(sets.file("orders/groceries/*.csv"), "orders").table
    model = fit(table, Config(as_of=GROCERIES_CUT, epochs=1, seed=seed), device=device)
    return {"new": _new_items(model.results)}


def _new_items(results: Results) -> dict[str, float]:
    test = results.new_items
    assert test
    return {
        "Customers": test.customers,
        "Hit rate": test.model.hit_rate,
        "Of best sellers": test.best_sellers.hit_rate,
        "Ratio": test.model.hit_rate / test.best_sellers.hit_rate,
        "Said to be ahead": test.lead.verdict == "above",
        "Stated chance": test.stated,
        "Offers bought": test.model.bought,
        "Best sellers bought": test.best_sellers.bought,
    }


def _spread(seeds: pd.Series) -> pd.Series:
    """From a dictionary of figures for each seed, the mean and deviation of each figure."""
    return pd.DataFrame(list(seeds)).apply(lambda it: f"{it.mean():.4f} ± {it.std():.4f}")


def _planted(planted: float, device: str, seed: int) -> dict[str, Any]:
    """The exchangeable model is left out, since no recommendation depends on it."""
    shop = simulate_orders(customers=CUSTOMERS, kappa=planted, seed=seed)
    trials = [it for it in sweep.plan(KAPPAS, [1], seeds=1) if it.model != "exchangeable"]
    best = _sweep(shop, Config(), trials, device).recommendation or {}
    # The plain LSTM may beat a constant ρ too, but it ignores the gap, and the sweep says so.
    gap_matters = best["kappa"] > 0 and best["against_constant_rho"]["high"] < 0
    return {"kappa": best["kappa"], "gap_matters": gap_matters}


def _sweep(
    table: pd.DataFrame, config: Config, trials: list[sweep.Trial], device: str
) -> sweep.Summary:
    prepared = sweep.prepare(table, config)
    return sweep.summarise(sweep.run_trials(prepared, trials, device=device))
