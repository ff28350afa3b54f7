"""The LANTERN paper's Table 1 under its authors' protocol, which random scores also pass.

Each marker's true edges are ranked among four random non-edges, and not among all pairs.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from lantern_core import Config, fit

TOP_K = {"syn-small": (3, 4, 5), "memetracker-583": (25, 30, 35)}
MODELS = ("lantern", "structure", "netrate", "kernel-cascade")
_NON_EDGES = 4


def run(sets: Sets, device: str) -> None:
    for name in TOP_K:
        show(f"F1 under the authors' protocol on {name}", _rows(sets, name, device))


def _rows(sets: Sets, name: str, device: str) -> Iterator[Row]:
    log, rng = sets.log(name), np.random.default_rng(0)
    pairs = _candidates(sets.truth(name), rng)

    def row(method: str, scores: np.ndarray) -> Row:
        return {"Method": method} | {f"K = {k}": _f1(pairs, scores, k) for k in TOP_K[name]}

    yield row("random scores", rng.random(len(pairs)))
    for model in MODELS:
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
