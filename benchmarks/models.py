"""The six models and both parent rules over five seeds, each paired with the default."""

from dataclasses import replace
from functools import partial

import pandas as pd
from scipy.stats import wilcoxon

from benchmarks.seeds import over_seeds
from benchmarks.sets import Sets
from benchmarks.tables import show
from lantern_core import MODELS, Config, fit, score_network

LOGS = ("snap-netinf", "kronecker", "syn-small", "memetracker-583")
VARIANTS = {name: Config(model=name) for name in MODELS} | {
    "lantern, walk": Config(parent_rule="walk"),
    "lantern, no imitation": Config(adversarial_steps=0),
    "lantern, imitation alone": Config(epochs=0, adversarial_steps=200),
}


def run(sets: Sets, device: str) -> None:
    found = over_seeds(
        {
            (log, name): partial(_figures, sets, log, config, device)
            for log in LOGS
            for name, config in VARIANTS.items()
        }
    )
    rows = (
        {"Log": log, "Model": name}
        | {key: _paired(seeds[key], found[log, Config().model][key]) for key in seeds}
        for (log, name), seeds in found.items()
    )
    show("Models", rows)


def _figures(sets: Sets, log: str, config: Config, device: str, seed: int) -> dict[str, float]:
    model, truth = fit(sets.log(log), replace(config, seed=seed), device=device), sets.truth(log)
    held_out = model.metrics["next_event"][0]
    by_score, by_generator = (
        score_network(model.edges, truth, by=ranking)["average_precision"]
        for ranking in ("score", "generator_score")
    )
    return {
        "AP by score": by_score,
        "AP by generator": by_generator,
        "Hits@10": held_out["hits_at_10"],
        "Log-likelihood": held_out["log_likelihood"],
    }


def _paired(values: pd.Series, default: pd.Series) -> str:
    """The mean, and the two-sided Wilcoxon p-value of its difference from the default."""
    mean = f"{values.mean():.3f}"
    return mean if values.equals(default) else f"{mean} (p {wilcoxon(values, default).pvalue:.2f})"
