"""The MM-RNN's defaults on the public order histories: errors, the paper's methods, baskets."""

import pandas as pd

from benchmarks.sets import Sets
from benchmarks.tables import show
from mmrnn_core import Config, fit, sweep

KAPPAS = (0, 0.1, 0.5)
CASES = (("instacart-592", "category"), ("instacart-592", "item"), ("online-retail", "item"))
SEEDS = 3


def run(sets: Sets, device: str) -> None:
    errors, rankings, statements = {}, {}, []
    for name, level in CASES:
        table, config, case = sets.orders(name), Config(level=level), f"{name} by {level}"
        prepared = sweep.prepare(table, config)
        trials = sweep.plan(KAPPAS, [1], SEEDS, paper_baselines=True)
        summary = sweep.summarise(sweep.run_trial(prepared, it, device=device) for it in trials)
        methods = summary.methods
        titles = methods["model"] + methods["kappa"].map(
            ", κ = {:g}".format, na_action="ignore"
        ).fillna("")
        errors[case] = methods["error"].set_axis(titles)
        best = summary.recommendation or {}
        statements.append({"Data": case, "Finding": f"{best['statement']} {best['gap_statement']}"})
        ranking = pd.DataFrame(fit(table, config, device=device).metrics["ranking"])
        rankings[case] = ranking.set_index("method").apply(
            lambda row: f"{row['recall_at_10']:.3f} / {row['ndcg_at_10']:.3f}", axis=1
        )
    show("Squared error on held-out last orders", _by_method(errors), digits=4)
    show("κ, chosen on validation orders", statements)
    show("Recall@10 / NDCG@10", _by_method(rankings))


def _by_method(columns: dict[str, pd.Series]) -> list[dict[str, object]]:
    return pd.DataFrame(columns).reset_index(names="Method").to_dict("records")
