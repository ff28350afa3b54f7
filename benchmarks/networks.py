"""LANTERN's defaults on every public log: the network, the next marker and the cascades."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from lantern_core import Config, Model, fit, score_network

WITH_TRUTH = ("snap-netinf", "kronecker", "syn-small", "syn-large", "memetracker-583")
LOGS = (*WITH_TRUTH, "memetracker-4709", "stackexchange", "us-state-policies")
_CASCADES = 1000


def run(sets: Sets, device: str) -> None:
    models = {name: fit(sets.log(name), device=device) for name in LOGS}
    show("Networks", (_network(sets, name, model) for name, model in models.items()))
    show("The next marker", (_prediction(name, model) for name, model in models.items()))
    show("Hits@10 after each stage", _stages(models))
    show("Generated cascades", (_realism(sets, name, model) for name, model in models.items()))


def _network(sets: Sets, name: str, model: Model) -> Row:
    scores = score_network(model.edges, sets.truth(name)) if name in WITH_TRUTH else {}
    log = sets.log(name)
    shuffled = log.assign(marker=np.random.default_rng(1).permutation(log["marker"]))
    by_chance = fit(shuffled, Config(model="structure"))
    return {
        "Log": name,
        "True share of the best": scores.get("true_share_of_best"),
        "Average precision": scores.get("average_precision"),
        "Significant edges": model.metrics["network"]["significant"],
        "Their precision": scores.get("significant_precision"),
        "Their recall": scores.get("significant_recall"),
        "Significant once shuffled": by_chance.metrics["network"]["significant"],
    }


def _prediction(name: str, model: Model) -> Row:
    methods = pd.DataFrame(model.metrics["next_event"])
    own, baselines = methods.iloc[0], methods[methods["role"] == "baseline"]
    measures = {"Hits@1": "hits_at_1", "Hits@10": "hits_at_10", "Log-likelihood": "log_likelihood"}
    return {
        "Log": name,
        **{
            title: f"{own[key]:.3f} ({baselines[key].max():.3f})" for title, key in measures.items()
        },
        "Hits@10 ratio": own["hits_at_10"] / baselines["hits_at_10"].max(),
        "Time error ratio": own["time_mse"] / baselines["time_mse"].min(),
    }


def _stages(models: dict[str, Model]) -> Iterator[Row]:
    for name, model in models.items():
        final, *others = model.metrics["next_event"]
        stages = [*(row for row in others if row["role"] == "stage"), final]
        yield {"Log": name} | {row["method"]: row["hits_at_10"] for row in stages}


def _realism(sets: Sets, name: str, model: Model) -> Row:
    realism, on_true_edges = model.metrics["realism"], None
    if name in WITH_TRUTH:
        steps = model.generate(_CASCADES).dropna(subset="parent")[["parent", "marker"]]
        true = pd.MultiIndex.from_frame(sets.truth(name))
        on_true_edges = pd.MultiIndex.from_frame(steps).isin(true).mean()
    return {
        "Log": name,
        "Sizes": f"{realism['size_ks']:.3f} ({realism['baseline_size_ks']:.3f})",
        "Gaps": f"{realism['gap_ks']:.3f} ({realism['baseline_gap_ks']:.3f})",
        "Steps on true edges": on_true_edges,
    }
