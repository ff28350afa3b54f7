"""The six models and both parent rules over five seeds, each paired with the default."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from scipy.stats import wilcoxon

from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from lantern_core import MODELS, Config, Model, fit, score_network

LOGS = ("snap-netinf", "kronecker", "syn-small", "memetracker-583")
SEEDS = 5
VARIANTS = {name: Config(model=name) for name in MODELS} | {
    "lantern, walk": Config(parent_rule="walk"),
    "lantern, no imitation": Config(adversarial_steps=0),
}


def run(sets: Sets, device: str) -> None:
    for name in LOGS:
        show(f"Models on {name}", _compare(sets.log(name), sets.truth(name), device))


def _compare(log: pd.DataFrame, truth: pd.DataFrame, device: str) -> Iterator[Row]:
    default = None
    for name, config in VARIANTS.items():
        models = (fit(log, replace(config, seed=seed), device=device) for seed in range(SEEDS))
        figures = pd.DataFrame([_figures(model, truth) for model in models])
        default = figures if default is None else default
        yield {"Model": name} | {key: _paired(figures[key], default[key]) for key in figures}


def _figures(model: Model, truth: pd.DataFrame) -> dict[str, float]:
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
