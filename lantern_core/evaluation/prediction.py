"""How well each method predicts the next event of the test sequences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from eventlens_base.bootstrap import paired_bootstrap
from eventlens_base.progress import Span
from lantern_core.data.log import EventLog
from lantern_core.models.forecast import Forecaster, TopMarkers

ROLES = ("model", "stage", "baseline")
SHARES = (0.2, 0.4, 0.6, 0.8)
_FEW_MARKERS = 40  # among fewer, ten guesses can hardly miss, so the first guess is judged


class Evaluator:
    def __init__(self, test: EventLog, top_markers: TopMarkers) -> None:
        self._test, self._top_markers, self._events = test, top_markers, test.followed
        # By role and method: the scores of each test event that has a successor.
        self._scores: dict[str, dict[str, pd.DataFrame]] = {role: {} for role in ROLES}

    def evaluate(self, method: str, role: str, forecaster: Forecaster, span: Span) -> None:
        test, pieces = self._test, []
        for forecast in forecaster.forecast(test, self._events):
            ranking, following = self._top_markers.rank(test, forecast, 10), forecast.events + 1
            right = ranking.markers == test.markers[following, None]
            scores = {
                "hits_at_1": right[:, 0],
                "hits_at_10": right.any(axis=1),
                "log_likelihood": np.log(np.maximum(ranking.actual, 1e-12)),
                "time_mse": (forecast.gap - test.gaps[following]) ** 2,
            }
            pieces.append(pd.DataFrame(scores, forecast.events, dtype=float))
            span.report(sum(map(len, pieces)) / len(self._events))
        self._scores[role][method] = pd.concat(pieces).sort_index()

    def figures(self, rng: np.random.Generator) -> dict[str, Any]:
        rows, by_share = [], []
        for role in ROLES:
            for method, scores in self._scores[role].items():
                rows.append({"method": method, "role": role, **_means(scores)})
                by_share += [{"method": method, **row} for row in self._by_share(scores)]
        return {"next_event": rows, "verdict": self._verdict(rng), "by_observed_share": by_share}

    def _verdict(self, rng: np.random.Generator) -> dict[str, Any]:
        """The lead in hits over the best baseline, with a 95% bootstrap interval."""
        guesses = 1 if self._test.marker_count < _FEW_MARKERS else 10
        (model,), baselines = self._scores["model"].values(), self._scores["baseline"]
        hits = f"hits_at_{guesses}"
        best = max(baselines, key=lambda name: list(baselines[name][[hits, "hits_at_1"]].sum()))
        units = self._test.sequences[self._events]  # the events of one are not independent
        interval = paired_bootstrap((model - baselines[best])[hits].to_numpy(), units, rng)
        return {"baseline": best, "guesses": guesses, **interval}

    def _by_share(self, scores: pd.DataFrame) -> Iterator[dict[str, Any]]:
        """The paper's Figure 3: one prediction for each sequence, after a share of its events."""
        long = self._test.sizes > 1
        starts, sizes = self._test.offsets[:-1][long], self._test.sizes[long]
        for share in SHARES:
            seen = np.clip(np.round(share * sizes).astype(int), 1, sizes - 1)
            means = _means(scores.loc[starts + seen - 1])
            yield {"share": share, "accuracy": means["hits_at_1"], "time_mse": means["time_mse"]}


def _means(scores: pd.DataFrame) -> dict[str, float | None]:
    return {name: mean if np.isfinite(mean) else None for name, mean in scores.mean().items()}
