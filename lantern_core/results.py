"""What a fit measured: the typed form of `Model.metrics` and of a run's metrics.json.

Each field has the name of its JSON key. A figure is None where it is not finite or could not be
measured. Times are in the log's own unit, or in seconds if the log is dated.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from lantern_core.upgrade import current_metrics

Role = Literal["model", "stage", "baseline"]


@dataclass(frozen=True)
class LogSummary:
    """The log that was fitted."""

    sequences: int
    events: int
    markers: int
    repeats: bool  # whether any marker may recur in a sequence
    dated: bool  # whether the times are dates, and not plain numbers
    stream: bool  # whether the sequences are histories, and not cascades
    test_sequences: int
    test_events: int
    ordered_ties: bool = False  # whether events of one moment keep the order of the file
    stepwise: bool = False  # whether each event was explained by the one before it, as in a process
    strays: int = 0  # events left out, since their times lie far outside the rest
    thinned: int = 0  # of the `events`, the copies in floods that the fit did not read


@dataclass(frozen=True)
class SplitSummary:
    """What was held out."""

    by: str  # "sequence" or "time"
    units: int  # the sequences, or blocks of time, that the intervals resample
    test_from: str | float | None  # where a split by time begins: ISO text in UTC, or a number


@dataclass(frozen=True)
class TopologySummary:
    """The links between sequences that the fit was given."""

    links: int
    unknown: list[str]  # the first few of its names that are no sequence of the log
    unknown_count: int


@dataclass(frozen=True)
class EdgeCounts:
    """How many pairs of markers were candidates, and how many passed the tests."""

    candidates: int
    significant: int  # the source triggers the target
    together: int | None  # linked with no sign of direction; None if direction was not tested


@dataclass(frozen=True)
class MethodScores:
    """How well one method predicts the held-out events."""

    method: str
    role: Role
    hits_at_1: float | None
    hits_at_10: float | None
    log_likelihood: float | None  # the mean, of the next marker
    time_mse: float | None
    time_mae: float | None


@dataclass(frozen=True)
class Loss:
    """A measure on which a baseline is clearly ahead of the model."""

    baseline: str
    measure: str  # a field of `MethodScores`


@dataclass(frozen=True)
class Verdict:
    """The model's lead in hits over the best baseline, with a 95% interval."""

    baseline: str
    difference: float
    low: float | None  # both bounds are None if too little was held out
    high: float | None
    guesses: int  # 1 or 10: how many of the likeliest markers count as a hit
    lost_to: list[Loss]


@dataclass(frozen=True)
class TimeVerdict:
    """One error of the predicted time: the model's, the best baseline's, and their difference."""

    baseline: str
    model: float | None
    best: float | None
    ratio: float | None
    difference: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class EndScores:
    """How well one method tells whether a held-out event is its sequence's last."""

    method: str
    role: Role
    error: float  # the Brier score: the mean squared error of the chance of ending
    foreseen: int  # real ends that were given a chance above a half
    false_ends: int  # other events that were


@dataclass(frozen=True)
class EndVerdict:
    """The chance of ending, beside the baselines'. `difference` is the model's error less that of
    the best `baseline`, with a 95% interval."""

    events: int  # that were scored
    ends: int  # among them
    methods: list[EndScores]  # the model, then the baselines
    baseline: str
    difference: float
    low: float | None  # both bounds are None if too little was held out
    high: float | None


@dataclass(frozen=True)
class ShareScores:
    """One method's predictions after a share of each sequence's events (the paper's Figure 3)."""

    method: str
    share: float
    accuracy: float | None
    time_mse: float | None


@dataclass(frozen=True)
class NetworkShares:
    """The network's weight in the forecast. The generator and any baselines have the rest."""

    of_markers: float
    of_times: float


@dataclass(frozen=True)
class Quantiles:
    """Evenly spaced quantiles of the held-out events and of generated ones."""

    real: list[float]
    generated: list[float]


@dataclass(frozen=True)
class Realism:
    """Kolmogorov-Smirnov distances from the sizes and gaps of the held-out events."""

    size_ks: float | None
    baseline_size_ks: float | None
    sizes: Quantiles | None  # None if the fit kept no samples
    gap_ks: float | None
    baseline_gap_ks: float | None
    gaps: Quantiles | None


@dataclass(frozen=True)
class TopK:
    """Agreement with the true network when each source keeps its `k` best edges."""

    k: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class CurvePoint:
    """Agreement with the true network down to one place in the ranking."""

    recall: float
    precision: float


@dataclass(frozen=True)
class TruthScores:
    """How well the edges match a true network: the typed form of `score_network`'s result."""

    true_edges: int
    true_share_of_best: float  # among as many best edges as there are true ones
    average_precision: float
    significant_precision: float | None  # None if no edge is significant
    significant_recall: float
    top_k: list[TopK]
    curve: list[CurvePoint]

    @classmethod
    def from_json(cls, scores: Mapping[str, Any]) -> "TruthScores":
        """Read the dictionary that `score_network` returns."""
        nested = {
            "top_k": [TopK(**row) for row in scores["top_k"]],
            "curve": [CurvePoint(**point) for point in scores["curve"]],
        }
        return cls(**{**scores, **nested})


@dataclass(frozen=True, kw_only=True)
class Results:
    """All that a fit measured."""

    log: LogSummary
    split: SplitSummary
    topology: TopologySummary | None = None
    network: EdgeCounts
    next_event: list[MethodScores]  # the model, then its earlier stages, then the baselines
    verdict: Verdict
    time: dict[str, TimeVerdict]  # by the kind of error: "squared" and "absolute"
    ends: EndVerdict | None = None  # None for streams, and where no held-out end is known
    by_observed_share: list[ShareScores]  # empty after a split by time
    network_shares: NetworkShares | None = None  # None where no generator is blended in
    realism: Realism
    truth: TruthScores | None = None  # only in a run that was given a true network

    @property
    def model_scores(self) -> MethodScores:
        """The scores of the fitted model."""
        return self.next_event[0]

    @property
    def baseline_scores(self) -> MethodScores:
        """The scores of the baseline that the verdict is against."""
        return next(row for row in self.next_event if row.method == self.verdict.baseline)

    @property
    def is_older(self) -> bool:
        """Whether release 0.1.0 made this fit. It did not test the direction of edges, rank the
        markers, look for changes or model a daily rhythm."""
        return self.network.together is None

    def to_json(self) -> dict[str, Any]:
        """The contents of metrics.json. A section that the fit lacks is left out."""
        return {name: section for name, section in asdict(self).items() if section is not None}

    @classmethod
    def from_json(cls, metrics: Mapping[str, Any]) -> "Results":
        """Read what `to_json` returned, in this release or an earlier one.

        Raises KeyError or TypeError if `metrics` has another shape.
        """
        metrics = current_metrics(metrics)
        verdict, realism = dict(metrics["verdict"]), dict(metrics["realism"])
        verdict["lost_to"] = [Loss(**loss) for loss in verdict["lost_to"]]
        for sample in ("sizes", "gaps"):
            realism[sample] = Quantiles(**realism[sample]) if realism[sample] else None
        topology, shares, truth = map(metrics.get, ("topology", "network_shares", "truth"))
        if ends := metrics.get("ends"):
            ends = EndVerdict(**ends | {"methods": [EndScores(**row) for row in ends["methods"]]})
        return cls(
            log=LogSummary(**metrics["log"]),
            split=SplitSummary(**metrics["split"]),
            topology=TopologySummary(**topology) if topology else None,
            network=EdgeCounts(**metrics["network"]),
            next_event=[MethodScores(**row) for row in metrics["next_event"]],
            verdict=Verdict(**verdict),
            time={kind: TimeVerdict(**errors) for kind, errors in metrics["time"].items()},
            ends=ends,
            by_observed_share=[ShareScores(**row) for row in metrics["by_observed_share"]],
            network_shares=NetworkShares(**shares) if shares else None,
            realism=Realism(**realism),
            truth=TruthScores.from_json(truth) if truth else None,
        )
