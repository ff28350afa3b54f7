"""How a model does on the held-out events, beside simple baselines: whether it predicts the next
event and the end better, and whether its generated events have the sizes and gaps of real ones.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from eventlens_base import progress
from eventlens_base.randomness import Interval, paired_bootstrap
from lantern_core.data.log import DataError, EventLog, as_observed
from lantern_core.data.split import HeldOut
from lantern_core.models.baselines import Baseline, gap_baselines
from lantern_core.models.branching import Branching
from lantern_core.models.ends import EndBlend, EndChances, EndCounts
from lantern_core.models.forecast import (
    LONGEST_COMPARED,
    Forecast,
    Forecaster,
    Simulator,
    TopMarkers,
)
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.results import (
    EndScores,
    EndVerdict,
    Loss,
    MethodScores,
    Quantiles,
    Realism,
    Role,
    ShareScores,
    TimeVerdict,
    Verdict,
)

_SHARES = (0.2, 0.4, 0.6, 0.8)  # of a sequence, seen before a prediction
_BASELINES = 6  # of the next marker, at most
_FEW_MARKERS = 40  # among fewer, ten guesses can hardly miss, so the first guess is judged
_MARKER_MEASURES = ("hits_at_1", "hits_at_10", "log_likelihood")
# Each error of time, its column, and the prediction that makes it least.
_TIME_MEASURES = {"squared": ("time_mse", "mean"), "absolute": ("time_mae", "median")}

_MOST_EVENTS = 30_000
_MOST_CASCADES = 2000
_ENOUGH_CASCADES = 400  # beside the held-out tenth of a log that has no more
_STRETCH = 10  # events that a sequence has, on average, in one stretch of a stream
_QUANTILES = np.linspace(0, 1, 201)


class Evaluator:
    """Scores one method after another on the same held-out events, and then compares them.

    Args:
        train: The log from which the baselines for times are taken.
        test: The events to predict.
        top_markers: Ranks the markers of a forecast.
    """

    def __init__(self, train: EventLog, test: HeldOut, top_markers: TopMarkers) -> None:
        self._test, self._top_markers = test, top_markers
        # By role and method: the scores of each held-out event.
        self._scores: dict[Role, dict[str, pd.DataFrame]] = {role: {} for role in get_args(Role)}
        self.baselines: list[Baseline] = []  # those for times, and all that were evaluated
        self._gap_baselines = {}
        for name, baseline in gap_baselines(train):
            errors = self._time_errors(next(baseline.forecast(test.log, test.events)))
            self._gap_baselines[name] = pd.DataFrame(errors, test.events)
            self.baselines.append(baseline)

    def evaluate(self, method: str, role: Role, forecaster: Forecaster) -> None:
        """Score a `forecaster` under the name `method`. Exactly one has the `role` of the model."""
        log, events, pieces, done = self._test.log, self._test.events, [], 0
        for forecast in forecaster.forecast(log, events):
            ranking = self._top_markers.rank(log, forecast, 10)
            right = ranking.markers == log.markers[forecast.events + 1, None]
            scores = {
                "hits_at_1": right[:, 0],
                "hits_at_10": right.any(axis=1),
                "log_likelihood": np.log(np.maximum(ranking.actual, 1e-12)),
            }
            if forecast.gaps is not None:
                scores |= self._time_errors(forecast)
            pieces.append(pd.DataFrame(scores, forecast.events, dtype=float))
            done += len(right)
            progress.report(done / len(events))
        table = pd.concat(pieces).sort_index()
        for column, _ in _TIME_MEASURES.values():
            if column not in table:  # A baseline for markers takes the best one for times.
                table[column] = self._gap_baselines[self._best_for_time(column)][column]
        self._scores[role][method] = table

    def evaluate_baselines(self, baselines: Iterable[tuple[str, Baseline]]) -> None:
        """`evaluate` each of the named `baselines`, which may be built one at a time."""
        for number, (name, baseline) in enumerate(baselines):
            with progress.part(number / _BASELINES, (number + 1) / _BASELINES):
                self.evaluate(name, "baseline", baseline)
            self.baselines.append(baseline)

    def method_scores(self) -> list[MethodScores]:
        """Each method's mean scores: the model's, then its stages', then the baselines'."""
        return [
            MethodScores(method, role, **_finite(scores.mean().to_dict()))
            for role, methods in self._scores.items()
            for method, scores in methods.items()
        ]

    def verdict(self, rng: np.random.Generator) -> Verdict:
        """The model's lead in hits over the baseline that did best on the test itself, and each
        measure on which some baseline is clearly ahead. `rng` is for the bootstrap."""
        baselines = self._scores["baseline"]
        best, leads, lost_to = {}, {}, []
        for measure in _MARKER_MEASURES:
            totals = {
                name: list(it[[measure, "hits_at_1"]].sum()) for name, it in baselines.items()
            }
            best[measure] = max(totals, key=totals.__getitem__)  # First guesses break a tie.
            leads[measure] = self._difference(baselines[best[measure]], measure, rng)
            if (high := leads[measure]["high"]) is not None and high < 0:
                lost_to.append(Loss(best[measure], measure))
        guesses = 1 if self._test.log.marker_count < _FEW_MARKERS else 10
        judged = f"hits_at_{guesses}"
        return Verdict(best[judged], **leads[judged], guesses=guesses, lost_to=lost_to)

    def time_verdicts(self, rng: np.random.Generator) -> dict[str, TimeVerdict]:
        """For each error of time, the model's beside the best baseline's. `rng` is for the
        bootstrap."""
        verdicts = {}
        for kind, (column, statistic) in _TIME_MEASURES.items():
            grouping = self._best_for_time(column)
            baseline = self._gap_baselines[grouping]
            own, best = self._model[column].mean(), baseline[column].mean()
            figures = {"model": own, "best": best, "ratio": own / best if best else np.inf}
            figures |= self._difference(baseline, column, rng)
            name = f"the {statistic} gap {grouping}".removesuffix(" overall")
            verdicts[kind] = TimeVerdict(name, **_finite(figures))
        return verdicts

    def by_observed_share(self) -> list[ShareScores]:
        """The paper's Figure 3: one prediction for each sequence, after a share of its events.
        It is empty after a split by time, which holds out no whole sequence."""
        if self._test.since is not None:
            return []
        log, rows = self._test.log, []
        starts, sizes = log.offsets[:-1][log.sizes > 1], log.sizes[log.sizes > 1]
        for methods in self._scores.values():
            for method, scores in methods.items():
                for share in _SHARES:
                    seen = np.clip(np.round(share * sizes).astype(int), 1, sizes - 1)
                    means = _finite(scores.reindex(starts + seen - 1).mean().to_dict())
                    rows.append(ShareScores(method, share, means["hits_at_1"], means["time_mse"]))
        return rows

    @property
    def _model(self) -> pd.DataFrame:
        (scores,) = self._scores["model"].values()
        return scores

    def _time_errors(self, forecast: Forecast) -> dict[str, np.ndarray]:
        of_mean, of_median = forecast.gaps - self._test.log.gaps[forecast.events + 1]
        return {"time_mse": of_mean**2, "time_mae": np.abs(of_median)}

    def _best_for_time(self, column: str) -> str:
        return min(self._gap_baselines, key=lambda name: self._gap_baselines[name][column].sum())

    def _difference(self, other: pd.DataFrame, column: str, rng: np.random.Generator) -> Interval:
        differences = (self._model[column] - other[column]).to_numpy()
        return paired_bootstrap(differences, self._test.units, rng)


def end_verdict(
    method: str,
    own: EndChances,
    blend: EndBlend,
    counts: EndCounts,
    test: HeldOut,
    rng: np.random.Generator,
) -> EndVerdict | None:
    """How well the `method` tells after which `test` events nothing follows, with its `own` chances
    in this `blend`, beside the `counts`. It is None if no held-out end is known."""
    log, events, is_end = counts.known(test)
    if not is_end.any():
        return None
    blended = blend.mix(own(log, events), log, events)
    baselines = {name: baseline(log, events) for name, baseline in counts.baselines.items()}

    def scores(name: str, role: Role, chances: np.ndarray) -> EndScores:
        false_ends, foreseen = np.bincount(is_end[chances > 0.5], minlength=2).tolist()
        error = float(np.square(chances - is_end).mean())
        return EndScores(name, role, error, foreseen, false_ends)

    rivals = [scores(name, "baseline", chances) for name, chances in baselines.items()]
    best = min(rivals, key=lambda it: it.error).method
    differences = np.square(blended - is_end) - np.square(baselines[best] - is_end)
    lead = paired_bootstrap(differences, log.sequences[events], rng)
    methods = [scores(method, "model", blended), *rivals]
    return EndVerdict(len(events), int(is_end.sum()), methods, best, **lead)


def cascade_realism(
    simulator: Simulator, train: EventLog, test: HeldOut, rng: np.random.Generator
) -> Realism:
    """Cascades that the `simulator` grows from the sources of the `test` sequences, beside those
    sequences. Both are cut where the log ends, so a sequence that was still open is no short one,
    and at `LONGEST_COMPARED` events, since a generator takes a step for each.

    The baseline has no memory: geometric sizes and exponential gaps, with the means of `train`.
    """
    real = test.log
    if test.since is not None:
        real = real.take(np.flatnonzero(real.origins >= test.since))
    if not len(real):  # Every sequence began before the held-out time.
        return _compare(_Sample(), _Sample(), _Sample())
    count = cascades_to_generate(train)
    sources = real.sources.take(np.resize(rng.permutation(len(real)), count))
    generated = as_observed(simulator.sample(sources, 1, rng).log, sources)
    sizes = np.minimum(rng.geometric(1 / train.sizes.mean(), count), LONGEST_COMPARED)
    gaps = rng.exponential(_Sample.of(train).gaps.mean(), _MOST_EVENTS)
    return _compare(_Sample.of(real), _Sample.of(generated), _Sample(sizes, gaps))


def stream_realism(
    process: HawkesProcess, log: EventLog, since: float, rng: np.random.Generator
) -> Realism:
    """The stream `log` as the `process` continues it from the time `since`, beside what followed.

    A size is the number of a sequence's events in a stretch of time. In the baseline, each sequence
    keeps its mean rate.
    """
    past, later = log.before(since), log.clock >= since
    elapsed = since - past.origins.min()
    # A quiet end can be far longer than all that came before it.
    span = min(log.clock.max() - since, elapsed)
    later &= log.clock <= since + span
    stretch = min(span, span * _STRETCH * len(log) / max(later.sum(), 1))

    def sample(sequences: Any, clock: Any) -> _Sample:
        events = pd.DataFrame({"sequence": sequences, "clock": clock}).sort_values("clock")
        sizes = events.groupby(["sequence", (events["clock"] - since) // stretch]).size()
        gaps = events.groupby("sequence")["clock"].diff().dropna()
        return _Sample(sizes.to_numpy(), gaps.to_numpy())

    degree = 0 if past.neighbours is None else past.neighbours.nnz / len(past)
    try:
        future = Branching(process, degree).continue_stream(past, span, 1, rng)
    except DataError:  # It grew past all bounds, which is no reason to lose the network.
        return _compare(_Sample(), _Sample(), _Sample())
    steady = np.repeat(np.arange(len(past)), rng.poisson(past.sizes * span / elapsed))
    return _compare(
        sample(log.sequences[later], log.clock[later]),
        sample(future["sequence"], future["clock"]),
        sample(steady, since + rng.uniform(0, span, len(steady))),
    )


def cascades_to_generate(log: EventLog) -> int:
    """How many cascades `cascade_realism` generates for a `log` like this one."""
    enough = min(max(len(log), _ENOUGH_CASCADES), 10 * len(log), _MOST_CASCADES)
    return int(np.clip(_MOST_EVENTS / log.sizes.mean(), 20, enough))


def ks_distance(first: np.ndarray, second: np.ndarray) -> float | None:
    """The Kolmogorov-Smirnov distance between two samples, or None if one is empty.

    It is the statistic of `scipy.stats.ks_2samp`, whose import alone takes 0.6 CPU seconds.
    """
    if not (len(first) and len(second)):
        return None
    points = np.concatenate([first, second])
    below = [np.searchsorted(np.sort(s), points, side="right") / len(s) for s in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


class _Sample(NamedTuple):
    """The sizes of some sequences, and the gaps between their events."""

    sizes: np.ndarray = np.zeros(0)
    gaps: np.ndarray = np.zeros(0)

    @classmethod
    def of(cls, log: EventLog) -> "_Sample":
        is_compared = (log.positions > 0) & (log.positions < LONGEST_COMPARED)
        return cls(np.minimum(log.sizes, LONGEST_COMPARED), log.gaps[is_compared])


def _finite(figures: Mapping[str, Any]) -> dict[str, float | None]:
    """JSON has no infinity."""
    return {
        name: float(it) if it is not None and np.isfinite(it) else None
        for name, it in figures.items()
    }


def _compare(real: _Sample, generated: _Sample, baseline: _Sample) -> Realism:
    return Realism(
        size_ks=ks_distance(generated.sizes, real.sizes),
        baseline_size_ks=ks_distance(baseline.sizes, real.sizes),
        sizes=Quantiles(_quantiles(real.sizes), _quantiles(generated.sizes)),
        gap_ks=ks_distance(generated.gaps, real.gaps),
        baseline_gap_ks=ks_distance(baseline.gaps, real.gaps),
        gaps=Quantiles(_quantiles(real.gaps), _quantiles(generated.gaps)),
    )


def _quantiles(sample: np.ndarray) -> list[float]:
    return np.quantile(sample, _QUANTILES, method="inverted_cdf").tolist() if len(sample) else []
