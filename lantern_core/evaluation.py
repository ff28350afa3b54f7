"""How well each method predicts the held-out events, and whether the model beats the baselines."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from eventlens_base.progress import Span
from eventlens_base.randomness import Interval, paired_bootstrap
from lantern_core.data.log import DataError, EventLog, lone_sources
from lantern_core.data.split import HeldOut
from lantern_core.models.baselines import gap_baselines
from lantern_core.models.branching import Branching
from lantern_core.models.forecast import Forecaster, Simulator, TopMarkers
from lantern_core.models.hawkes.process import HawkesProcess

# MERGED prediction
# How well each method predicts the held-out events, and whether the model beats the baselines.

ROLES = ("model", "stage", "baseline")
SHARES = (0.2, 0.4, 0.6, 0.8)
_FEW_MARKERS = 40  # among fewer, ten guesses can hardly miss, so the first guess is judged
_MARKER_MEASURES = ("hits_at_1", "hits_at_10", "log_likelihood")
# Each error of time, its column, and the prediction that makes it least.
_TIME_MEASURES = {"squared": ("time_mse", "mean"), "absolute": ("time_mae", "median")}


class Evaluator:
    def __init__(self, train: EventLog, test: HeldOut, top_markers: TopMarkers) -> None:
        self._test, self._top_markers = test, top_markers
        # By role and method: the scores of each held-out event.
        self._scores: dict[str, dict[str, pd.DataFrame]] = {role: {} for role in ROLES}
        self._by_gap_baseline = {
            name: pd.DataFrame(self._time_errors(test.events, gaps), test.events)
            for name, gaps in gap_baselines(train, test)
        }

    def evaluate(self, method: str, role: str, forecaster: Forecaster, span: Span) -> None:
        log, events, pieces, done = self._test.log, self._test.events, [], 0
        for forecast in forecaster.forecast(log, events):
            ranking = self._top_markers.rank(log, forecast, 10)
            right = ranking.markers == log.markers[forecast.events + 1, None]
            chance = np.log(np.maximum(ranking.actual, 1e-12))
            scores = dict(zip(_MARKER_MEASURES, (right[:, 0], right.any(1), chance), strict=True))
            if forecast.gaps is not None:
                scores |= self._time_errors(forecast.events, forecast.gaps)
            pieces.append(pd.DataFrame(scores, forecast.events, dtype=float))
            span.report((done := done + len(right)) / len(events))
        table = pd.concat(pieces).sort_index()
        for column, _ in _TIME_MEASURES.values():
            if column not in table:  # A baseline for markers takes the best one for times.
                table[column] = self._by_gap_baseline[self._best_for_time(column)][column]
        self._scores[role][method] = table

    def figures(self, rng: np.random.Generator) -> dict[str, Any]:
        rows, by_share = [], []
        for role in ROLES:
            for method, scores in self._scores[role].items():
                rows.append({"method": method, "role": role, **_means(scores)})
                by_share += [{"method": method, **row} for row in self._by_share(scores)]
        return {
            "next_event": rows,
            "verdict": self._verdict(rng),
            "time": {name: self._time_verdict(*it, rng) for name, it in _TIME_MEASURES.items()},
            "by_observed_share": by_share,
        }

    @property
    def _model(self) -> pd.DataFrame:
        (scores,) = self._scores["model"].values()
        return scores

    def _time_errors(self, events: np.ndarray, gaps: np.ndarray) -> dict[str, np.ndarray]:
        of_mean, of_median = gaps - self._test.log.gaps[events + 1]
        return {"time_mse": of_mean**2, "time_mae": np.abs(of_median)}

    def _best_for_time(self, column: str) -> str:
        return min(self._by_gap_baseline, key=lambda it: self._by_gap_baseline[it][column].sum())

    def _difference(self, other: pd.DataFrame, column: str, rng: np.random.Generator) -> Interval:
        differences = (self._model[column] - other[column]).to_numpy()
        return paired_bootstrap(differences, self._test.units, rng)

    def _verdict(self, rng: np.random.Generator) -> dict[str, Any]:
        """The lead in hits over the baseline that did best on the test itself, with a 95% interval,
        and each measure on which some baseline is clearly ahead."""
        baselines = self._scores["baseline"]

        def against_best(measure: str) -> dict[str, Any]:
            best = max(baselines, key=lambda it: list(baselines[it][[measure, "hits_at_1"]].sum()))
            return {"baseline": best, **self._difference(baselines[best], measure, rng)}

        leads = {measure: against_best(measure) for measure in _MARKER_MEASURES}
        lost_to = [
            {"baseline": lead["baseline"], "measure": measure}
            for measure, lead in leads.items()
            if lead["high"] is not None and lead["high"] < 0
        ]
        guesses = 1 if self._test.log.marker_count < _FEW_MARKERS else 10
        return leads[f"hits_at_{guesses}"] | {"guesses": guesses, "lost_to": lost_to}

    def _time_verdict(self, column: str, suited: str, rng: np.random.Generator) -> dict[str, Any]:
        """The model's error less the best baseline's, with a 95% interval."""
        name = self._best_for_time(column)
        own, best = (it[column].mean() for it in (self._model, self._by_gap_baseline[name]))
        figures = {"model": own, "best": best, "ratio": own / best if best else np.inf}
        interval = self._difference(self._by_gap_baseline[name], column, rng)
        label = f"the {suited} gap {name}".removesuffix(" overall")
        return {"baseline": label, **_finite(figures | interval)}

    def _by_share(self, scores: pd.DataFrame) -> Iterator[dict[str, Any]]:
        """The paper's Figure 3: one prediction for each sequence, after a share of its events."""
        log = self._test.log
        starts, sizes = log.offsets[:-1][log.sizes > 1], log.sizes[log.sizes > 1]
        for share in SHARES if self._test.since is None else ():
            seen = np.clip(np.round(share * sizes).astype(int), 1, sizes - 1)
            means = _means(scores.reindex(starts + seen - 1))
            yield {"share": share, "accuracy": means["hits_at_1"], "time_mse": means["time_mse"]}


def _means(scores: pd.DataFrame) -> dict[str, float | None]:
    return _finite(scores.mean().to_dict())


def _finite(figures: Mapping[str, Any]) -> dict[str, float | None]:
    """JSON has no infinity."""
    return {
        name: float(it) if it is not None and np.isfinite(it) else None
        for name, it in figures.items()
    }


# MERGED realism
# Whether generated cascades have the sizes and the gaps of real ones.

_MOST_EVENTS = 30_000
_MOST_CASCADES = 2000
_STRETCH = 10  # events that a sequence has, on average, in one stretch of a stream
_QUANTILES = np.linspace(0, 1, 201)

Samples = tuple[np.ndarray, np.ndarray]  # sizes and gaps
_NOTHING = [(np.zeros(0), np.zeros(0))] * 3


def cascades_to_generate(log: EventLog) -> int:
    return int(np.clip(_MOST_EVENTS / log.sizes.mean(), 20, min(_MOST_CASCADES, 10 * len(log))))


def cascade_realism(
    simulator: Simulator, train: EventLog, test: HeldOut, rng: np.random.Generator
) -> dict[str, Any]:
    """Cascades from the sources of the held-out sequences, beside those sequences.

    The baseline has no memory: geometric sizes and exponential gaps, with the training means.
    """
    real = test.log
    if test.since is not None:
        real = real.take(np.flatnonzero(real.origins >= test.since))
    if not len(real):  # Every sequence began before the held-out time.
        return _compare(*_NOTHING)
    count = cascades_to_generate(train)
    sources = np.resize(rng.permutation(real.markers[real.offsets[:-1]]), count)
    generated = simulator.sample(lone_sources(sources, real.marker_count), 1, rng).log
    sizes = rng.geometric(1 / train.sizes.mean(), count)
    gaps = rng.exponential(_gaps(train).mean(), _MOST_EVENTS)
    return _compare((real.sizes, _gaps(real)), (generated.sizes, _gaps(generated)), (sizes, gaps))


def stream_realism(
    process: HawkesProcess, log: EventLog, since: float, rng: np.random.Generator
) -> dict[str, Any]:
    """The stream continued from a moment, beside what followed. A size is the number of a
    sequence's events in a stretch of time. In the baseline each keeps its mean rate."""
    past, later = log.before(since), log.clock >= since
    elapsed = since - past.origins.min()
    # A quiet end can be far longer than all that came before it.
    span = min(log.clock.max() - since, elapsed)
    later &= log.clock <= since + span
    stretch = min(span, span * _STRETCH * len(log) / max(later.sum(), 1))

    def samples(sequences: Any, clock: Any) -> Samples:
        events = pd.DataFrame({"sequence": sequences, "clock": clock}).sort_values("clock")
        sizes = events.groupby(["sequence", (events["clock"] - since) // stretch]).size()
        return sizes.to_numpy(), events.groupby("sequence")["clock"].diff().dropna().to_numpy()

    degree = 0 if past.neighbours is None else past.neighbours.nnz / len(past)
    try:
        future = Branching(process, degree).continue_stream(past, span, 1, rng)
    except DataError:  # It grew past all bounds, which is no reason to lose the network.
        return _compare(*_NOTHING)
    steady = np.repeat(np.arange(len(past)), rng.poisson(past.sizes * span / elapsed))
    return _compare(
        samples(log.sequences[later], log.clock[later]),
        samples(future["sequence"], future["clock"]),
        samples(steady, since + rng.uniform(0, span, len(steady))),
    )


def _compare(real: Samples, generated: Samples, baseline: Samples) -> dict[str, Any]:
    """Kolmogorov-Smirnov distances from the real samples, and the quantiles to draw."""
    figures: dict[str, Any] = {}
    for name, *samples in zip(("size", "gap"), real, generated, baseline, strict=True):
        figures[f"{name}_ks"] = ks_distance(samples[1], samples[0])
        figures[f"baseline_{name}_ks"] = ks_distance(samples[2], samples[0])
        figures[f"{name}s"] = {"real": _quantiles(samples[0]), "generated": _quantiles(samples[1])}
    return figures


def _quantiles(sample: np.ndarray) -> list[float]:
    return np.quantile(sample, _QUANTILES, method="inverted_cdf").tolist() if len(sample) else []


def ks_distance(first: np.ndarray, second: np.ndarray) -> float | None:
    """The statistic of `scipy.stats.ks_2samp`, whose import alone takes 0.6 CPU seconds."""
    if not (len(first) and len(second)):
        return None
    points = np.concatenate([first, second])
    below = [np.searchsorted(np.sort(s), points, side="right") / len(s) for s in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def _gaps(log: EventLog) -> np.ndarray:
    return log.gaps[log.positions > 0]
