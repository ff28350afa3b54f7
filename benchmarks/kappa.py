"""Sweeps over κ: on simulated shops where it is planted, and beside the paper's rivals."""

from functools import partial
from typing import Any

import pandas as pd

from benchmarks.baskets import CASES
from benchmarks.seeds import over_seeds
from benchmarks.sets import Sets
from benchmarks.tables import show
from mmrnn_core import Config, simulate_orders, sweep

KAPPAS = (0, 0.1, 0.5, 1)
CUSTOMERS = 1000


def run(sets: Sets, device: str) -> None:
    found = over_seeds({kappa: partial(_planted, kappa, device) for kappa in KAPPAS})
    rows = (
        {
            "Planted κ": f"{kappa:g}",
            "Recommended, by seed": ", ".join(map("{:g}".format, seeds["kappa"])),
            "Says that the gap matters": f"{seeds['gap_matters'].sum()} of {len(seeds)}",
        }
        for kappa, seeds in found.items()
    )
    show(f"Shops of {CUSTOMERS:,} customers", rows)

    name, level = CASES[0]
    trials = sweep.plan(KAPPAS, [1], seeds=1, paper_baselines=True)
    summary = _sweep(sets.orders(name), Config(level=level), trials, device)
    methods = summary.methods[["model", "kappa", "validation_error", "error"]]
    show(f"{name} by {level}, with one seed", methods.to_dict("records"), digits=4)
    best = summary.recommendation or {}
    print(f"\n{best['statement']} {best['gap_statement']}")


def _planted(kappa: float, device: str, seed: int) -> dict[str, Any]:
    """The exchangeable model is left out, since no recommendation depends on it."""
    shop = simulate_orders(customers=CUSTOMERS, kappa=kappa, seed=seed)
    trials = [it for it in sweep.plan(KAPPAS, [1], seeds=1) if it.model != "exchangeable"]
    best = _sweep(shop, Config(), trials, device).recommendation or {}
    return {"kappa": best["kappa"], "gap_matters": best["against_constant_rho"]["high"] < 0}


def _sweep(
    table: pd.DataFrame, config: Config, trials: list[sweep.Trial], device: str
) -> sweep.Summary:
    prepared = sweep.prepare(table, config)
    return sweep.summarise(sweep.run_trial(prepared, it, device=device) for it in trials)
