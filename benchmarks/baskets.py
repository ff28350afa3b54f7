"""The default MM-RNN on the public order histories: on last orders, and on the calendar."""

from functools import partial
from typing import Any

import pandas as pd

from benchmarks.seeds import over_seeds
from benchmarks.sets import Sets
from benchmarks.tables import show
from eventlens.intake import read
from eventlens.intake.imported import not_goods
from mmrnn_core import Config, fit

CASES = (("instacart-592", "category"), ("instacart-592", "item"), ("online-retail", "item"))
CUT = "2011-09-30"


def run(sets: Sets, device: str) -> None:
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


def _last_orders(sets: Sets, name: str, level: str, device: str, seed: int) -> dict[str, Any]:
    metrics = fit(sets.orders(name), Config(level=level, seed=seed), device=device).metrics
    errors = {row["model"]: row["error"] for row in metrics["errors"]}
    return {
        "absolute": errors[metrics["model"]],
        "error": {model: error / errors["decayed-mean"] for model, error in errors.items()},
        "ndcg": {row["method"]: row["ndcg_at_10"] for row in metrics["ranking"]},
    }


def _calendar(sets: Sets, device: str, seed: int) -> dict[str, Any]:
    raw = read(sets.file("orders/online-retail/raw.csv*"), "orders")
    model = fit(raw.table, Config(level="item", as_of=CUT, seed=seed), device=device)
    backtest, firsts = model.metrics["backtest"], model.next_baskets(raw.table, as_of=CUT, top=1)
    figures = {row["method"]: row["ndcg_at_10"] for row in backtest["ranking"]}
    figures |= {
        "ranker ÷ usual items": figures["ranker"] / figures["usual items"],
        "offered an unsold item": backtest["offered_unsold_items"],
        "postage and the like first": firsts["item"].isin(not_goods(raw.table, raw.report)).sum(),
    }
    return {"figures": figures, "calibration": backtest["calibration"]}


def _spread(seeds: pd.Series) -> pd.Series:
    """From a dictionary of figures for each seed, the mean and deviation of each figure."""
    return pd.DataFrame(list(seeds)).apply(lambda it: f"{it.mean():.4f} ± {it.std():.4f}")
