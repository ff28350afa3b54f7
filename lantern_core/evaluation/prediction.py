"""How well each method predicts the next event of the test sequences."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from eventlens_base.bootstrap import paired_bootstrap
from eventlens_base.progress import Span
from lantern_core.data.log import EventLog
from lantern_core.models.forecast import Forecaster, TopMarkers

SHARES = (0.2, 0.4, 0.6, 0.8)
_FEW_MARKERS = 40  # among fewer, ten guesses can hardly miss, so the first guess is judged


@dataclass(frozen=True)
class EventScores:
    """One method's result for each test event that has a successor."""

    method: str
    role: str  # "model", "stage" or "baseline"
    first: np.ndarray  # the next marker was its first guess
    in_ten: np.ndarray
    log_chance: np.ndarray  # that it gave the next marker
    gap_error: np.ndarray  # squared


class Evaluator:
    def __init__(self, test: EventLog, top_markers: TopMarkers) -> None:
        self._test, self._top_markers, self._events = test, top_markers, test.followed
        self.results: list[EventScores] = []

    def evaluate(self, method: str, role: str, forecaster: Forecaster, span: Span) -> None:
        test, count, done = self._test, len(self._events), 0
        result = EventScores(method, role, *np.zeros((4, count)))
        for forecast in forecaster.forecast(test, self._events):
            ranking = self._top_markers.rank(test, forecast, 10)
            at, following = np.searchsorted(self._events, forecast.events), forecast.events + 1
            right = ranking.markers == test.markers[following, None]
            result.first[at], result.in_ten[at] = right[:, 0], right.any(axis=1)
            result.log_chance[at] = np.log(np.maximum(ranking.actual, 1e-12))
            result.gap_error[at] = (forecast.gap - test.gaps[following]) ** 2
            done += len(at)
            span.report(done / count)
        self.results.append(result)

    def figures(self, rng: np.random.Generator) -> dict[str, Any]:
        results = sorted(self.results, key=lambda r: ("model", "stage", "baseline").index(r.role))
        return {
            "next_event": [
                {
                    "method": result.method,
                    "role": result.role,
                    "hits_at_1": _mean(result.first),
                    "hits_at_10": _mean(result.in_ten),
                    "log_likelihood": _mean(result.log_chance),
                    "time_mse": _mean(result.gap_error),
                }
                for result in results
            ],
            "verdict": self._verdict(results[0], rng),
            "by_observed_share": [row for result in results for row in self._by_share(result)],
        }

    def _verdict(self, model: EventScores, rng: np.random.Generator) -> dict[str, Any]:
        """The lead in hits over the best baseline, with a 95% bootstrap interval."""
        guesses = 1 if self._test.marker_count < _FEW_MARKERS else 10
        hits = attrgetter("first" if guesses == 1 else "in_ten")
        baselines = (result for result in self.results if result.role == "baseline")
        best = max(baselines, key=lambda result: (hits(result).sum(), result.first.sum()))
        units = self._test.sequences[self._events]  # the events of one are not independent
        interval = paired_bootstrap(hits(model) - hits(best), units, rng)
        return {"baseline": best.method, "guesses": guesses, **interval}

    def _by_share(self, result: EventScores) -> list[dict[str, Any]]:
        """The paper's Figure 3: one prediction for each sequence, after a share of its events."""
        long = self._test.sizes > 1
        starts, sizes = self._test.offsets[:-1][long], self._test.sizes[long]
        rows = []
        for share in SHARES:
            seen = np.clip(np.round(share * sizes).astype(int), 1, sizes - 1)
            at = np.searchsorted(self._events, starts + seen - 1)
            figures = {"accuracy": _mean(result.first[at]), "time_mse": _mean(result.gap_error[at])}
            rows.append({"method": result.method, "share": share, **figures})
        return rows


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) and np.isfinite(values.mean()) else None
