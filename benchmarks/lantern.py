"""LANTERN's quality on the public logs: its predictions, its models, and the paper's Table 1."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.seeds import over_seeds, spread
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.intake import read
from lantern_core import Config, fit, score_network
from lantern_core.models import MODEL_TABLE
from lantern_core.results import Results

_WITH_TRUTH = ("snap-netinf", "kronecker", "syn-small", "syn-large", "memetracker-583")
_CASCADES = (*_WITH_TRUTH, "memetracker-4709", "stackexchange", "us-state-policies")
_STREAMS = ("alarms-wireless", "alarms-microwave")
_ONE_SEED = ("kronecker", "syn-large", "memetracker-4709", "stackexchange", "alarms-microwave")
_WITHOUT_IMITATION = ("us-state-policies",)
_MEASURES = {"Hits@1": "hits_at_1", "Hits@10": "hits_at_10", "Log-likelihood": "log_likelihood"}
_STAGES = ("Network alone", "Generator before imitation", "Generator alone", "LANTERN")
_GENERATED = 1000

_VARIANT_LOG = "memetracker-583"
_VARIANTS = {name: Config(model=name) for name in MODEL_TABLE} | {
    "lantern, walk": Config(parent_rule="walk"),
    "lantern, imitation alone": Config(epochs=0, adversarial_steps=200),
}
_VARIANT_MEASURES = {
    "Hits@10": "hits_at_10",
    "Log-likelihood": "log_likelihood",
    "Squared error ratio": "squared",
    "Sizes": "size",
    "Average precision": "average precision",
}

_TOP_K = {"syn-small": (3, 4, 5), "memetracker-583": (25, 30, 35)}
_PROTOCOL_MODELS = ("lantern", "structure", "netrate", "kernel-cascade")
_NON_EDGES = 4


def prediction(sets: Sets, device: str) -> None:
    """The defaults on every public log, half over five seeds: the next event, and cascades."""
    fits = {(name, True): Config() for name in (*_CASCADES, *_STREAMS)}
    fits |= {(name, False): Config(adversarial_steps=0) for name in _WITHOUT_IMITATION}
    found = over_seeds(
        {key: partial(_measure, sets, key[0], config, device) for key, config in fits.items()},
        once=[(name, True) for name in _ONE_SEED],
    )
    logs = {name: seeds for (name, imitates), seeds in found.items() if imitates}

    def beside_baseline(seeds: pd.DataFrame, column: str) -> str:
        return f"{spread(seeds[column])} ({seeds[f'baseline {column}'].mean():.3f})"

    def next_event(seeds: pd.DataFrame) -> dict[str, Any]:
        return (
            {title: beside_baseline(seeds, key) for title, key in _MEASURES.items()}
            | {
                f"{name.capitalize()} error ratio": spread(seeds[name])
                for name in ("squared", "absolute")
            }
            | {"Ahead": f"{seeds['ahead'].sum()} of {len(seeds)}"}
        )

    def realism(name: str, seeds: pd.DataFrame) -> dict[str, Any]:
        without = found.get((name, False))
        return {
            "Sizes": beside_baseline(seeds, "size"),
            "Sizes without imitation": None if without is None else spread(without["size"]),
            "Gaps": beside_baseline(seeds, "gap"),
            "Steps on true edges": spread(seeds["on true edges"]),
        }

    show("The next event", ({"Log": name} | next_event(it) for name, it in logs.items()))
    stages = ({"Log": name} | it[list(_STAGES)].mean().to_dict() for name, it in logs.items())
    show("Log-likelihood after each stage", stages)
    cascades = {name: seeds for name, seeds in logs.items() if name not in _STREAMS}
    show("Ends", ({"Log": name} | end_columns(it) for name, it in cascades.items()))
    show("Generated events", ({"Log": name} | realism(name, it) for name, it in logs.items()))


def models(sets: Sets, device: str) -> None:
    """The six models, both parent rules and the paper's recipe, on one split of one real log."""

    def row(name: str) -> Row:
        figures = _measure(sets, _VARIANT_LOG, _VARIANTS[name], device, seed=0)
        return {"Model": name} | {title: figures[key] for title, key in _VARIANT_MEASURES.items()}

    show(f"Models on {_VARIANT_LOG}", map(row, _VARIANTS))


def protocol(sets: Sets, device: str) -> None:
    """The paper's Table 1 under its authors' protocol, which random scores also pass.

    Each marker's true edges are ranked among four random non-edges, and not among all pairs.
    """
    for name in _TOP_K:
        show(f"F1 under the authors' protocol on {name}", _protocol_rows(sets, name, device))


def _measure(sets: Sets, name: str, config: Config, device: str, seed: int) -> dict[str, Any]:
    file = sets.file(f"events/{name}/Alarm.csv*") if name in _STREAMS else sets.log_file(name)
    model = fit(read(file, "events").table, replace(config, seed=seed), device=device)
    results, realism = model.results, model.results.realism
    methods = pd.DataFrame(results.next_event).set_index("method")
    figures = methods["log_likelihood"].to_dict() | {"on true edges": None}
    for key in _MEASURES.values():
        figures[key] = methods[key].iloc[0]
        figures[f"baseline {key}"] = methods.loc[methods["role"] == "baseline", key].max()
    figures |= {"size": realism.size_ks, "baseline size": realism.baseline_size_ks}
    figures |= {"gap": realism.gap_ks, "baseline gap": realism.baseline_gap_ks}
    if name in _WITH_TRUTH:
        pairs = model.generate(_GENERATED).dropna(subset="parent")[["parent", "marker"]]
        true = pd.MultiIndex.from_frame(truth := sets.truth(name))
        figures["on true edges"] = pd.MultiIndex.from_frame(pairs).isin(true).mean()
        scores = score_network(model.edges, truth, by="generator_score")
        figures["average precision"] = scores["average_precision"]
    ratios = {kind: errors.ratio for kind, errors in results.time.items()}
    return figures | ratios | end_figures(results) | {"ahead": int((results.verdict.low or 0) > 0)}


def end_figures(results: Results) -> dict[str, float]:
    """The figures of one fit that `end_columns` sums up."""
    if not (ends := results.ends):
        return {}
    own, *baselines = (it.error for it in ends.methods)
    return {"ends": own, "baseline ends": min(baselines)}


def end_columns(seeds: pd.DataFrame) -> dict[str, str]:
    """The error of the chance of ending beside the best baseline's, over some `seeds`."""
    errors = seeds[["ends", "baseline ends"]].mean().map("{:.4f}".format)
    return dict(zip(["Error of `ends`", "The best counts'"], errors, strict=True))


def _protocol_rows(sets: Sets, name: str, device: str) -> Iterator[Row]:
    log, rng = sets.log(name), np.random.default_rng(0)
    pairs = _candidates(sets.truth(name), rng)

    def row(method: str, scores: np.ndarray) -> Row:
        return {"Method": method} | {f"K = {k}": _f1(pairs, scores, k) for k in _TOP_K[name]}

    yield row("random scores", rng.random(len(pairs)))
    for model in _PROTOCOL_MODELS:
        edges = fit(log, Config(model=model), device=device).edges
        ranking = "generator_score" if Config(model=model).spec.generator else "score"
        yield row(model, pairs.merge(edges, how="left")[ranking].fillna(0).to_numpy())


def _candidates(truth: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """In random order, so that equal scores favour nothing."""
    markers = pd.unique(truth.to_numpy().ravel())
    sources = np.repeat(truth["source"].unique(), 5 * _NON_EDGES)
    drawn = pd.DataFrame({"source": sources, "target": rng.choice(markers, len(sources))})
    pairs = pd.concat([truth.assign(true=True), drawn.assign(true=False)], ignore_index=True)
    pairs = pairs.drop_duplicates(["source", "target"])
    kept = pairs["true"] | (pairs.groupby(["source", "true"]).cumcount() < _NON_EDGES)
    return pairs[kept].sample(frac=1, random_state=rng, ignore_index=True)


def _f1(pairs: pd.DataFrame, scores: np.ndarray, k: int) -> float:
    """Every marker counts as naming k descendants."""
    best = pairs.iloc[np.argsort(-scores, kind="stable")].groupby("source").head(k)
    markers = len(pd.unique(pairs[["source", "target"]].to_numpy().ravel()))
    return float(2 * best["true"].sum() / (k * markers + pairs["true"].sum()))
