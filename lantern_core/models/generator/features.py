"""What the generator takes as given: each marker's best edges in a fitted network, with their
features, and a few statistics of its training log. Nothing here needs torch.
"""

from dataclasses import dataclass, field

import numpy as np

from eventlens_base.arrays import Arrays, offsets_of, ranges
from lantern_core.config import Config
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.background import FLAT, Rhythm, find_rhythm
from lantern_core.models.hawkes.network import HawkesFit

EDGE_FEATURES = 6
MARKER_FEATURES = 3
_WIDEST = 64  # edges in a row
_MERIT_KEPT = 0.995  # rows are cut to the least width that keeps this much of their merit
_STREAM_DOUBT = 0.05  # the least weight of mere closeness, in a stream
_ONE_OFF = 2.0  # events of support

_MOST_WORDS = 4096  # markers with a vector of their own; the rarer ones share a vector
_FEWEST_EVENTS = 5  # that earn a marker its own vector
_DAYS_AHEAD = np.array([1 / 24, 1 / 3])

_MOST_CHOICES = 2048  # the commonest markers, among which the direct choice is made
_LEAST_COVERED = 0.5  # of the events; if the choices have less, there is no direct choice
_EVENTS_FOR_A_UNIT = 4  # of each marker, that earn the summary of the history one hidden unit
_HIDDEN_UNITS = (32, 128)  # at least, and at most
_ORIGINS_KEPT = 256
_TICK_DIGITS = 8  # further ones are the noise of a subtraction


def descendant_arrays(fit: HawkesFit, log: EventLog) -> Arrays:
    """Equation 2: each marker's descendants, as the arrays of a `DescendantTable`.

    The paper samples them from a softmax over all markers. Here they are the marker's best edges in
    the network that was `fit` to this `log`.
    """
    markers = log.marker_count
    kept = _best_edges(fit, log.is_stream)
    kept = kept[np.argsort(fit.source[kept] * np.int64(markers) + fit.target[kept])]
    source, target = fit.source[kept], fit.target[kept]
    support, closeness = fit.support[kept], fit.closeness[kept]
    count, events = fit.count[kept], log.counts[source]
    frequency = 2 * np.bincount(log.markers[log.positions > 0], minlength=markers) + 1
    edge_features = np.zeros((len(kept) + 1, EDGE_FEATURES), np.float32)
    columns = edge_features[:-1].T
    columns[0] = np.log((support + 0.1) / (events + 1))
    columns[1] = np.log(closeness / (events + 3))
    columns[2] = np.log(count / (events + 3))
    columns[3] = np.log(frequency / frequency.mean())[target]
    columns[4] = np.log1p(support)
    columns[5] = np.log1p(closeness)
    counts = np.append(log.counts, 0)
    lengths = np.bincount(source, minlength=markers + 1)
    marker_features = (
        np.log((counts + 1) / (counts.mean() + 1)),
        np.log((np.bincount(source, support, markers + 1) + 0.5) / (counts + 1)),
        np.log1p(lengths) / 2,
    )
    return {
        "offsets": offsets_of(lengths),
        "slots": np.arange(max(lengths.max(), 1)),
        "targets": np.append(target, markers + 1).astype(np.int64),
        "edge_features": edge_features,
        "logits": np.zeros(len(kept) + 1, np.float32),
        "marker_features": np.stack(marker_features, 1, dtype=np.float32),
        "tickets": np.append(frequency, 0),  # the stored name of `frequency`
        "delays": np.append(fit.median_delay[kept], 0).astype(np.float32),
    }


@dataclass(frozen=True)
class LogStatistics:
    """What the generator keeps of its training log. A word is the number of a marker's vector."""

    words: np.ndarray  # [markers + 2] each marker's vector; 0 is the shared one
    unit: float  # the typical gap, in the user's unit
    duration: float  # of a long sequence, in typical gaps
    longest_gap: float  # in typical gaps
    longest: int  # sequence, in events
    ties: bool
    recurrence: np.ndarray  # [markers] the factor on a chance once the sequence has had the marker
    format: int = 3  # of the weights that were trained with these
    is_stream: bool = False
    day: float = FLAT.day  # a stream's rhythm
    factors: np.ndarray = field(default_factory=lambda: FLAT.factors)
    hidden: int = 0  # units in the summary of the history; with none, there is no summary
    dated: bool = False  # whether it reads the hour and the weekday
    choices: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # ascending markers
    origins: np.ndarray = field(default_factory=lambda: np.zeros(1))  # when some sequences began
    tick: float = 0.0  # in the user's unit: every gap is a whole number of these, unless it is zero

    @classmethod
    def of(cls, log: EventLog, config: Config) -> "LogStatistics":
        """The statistics of a training `log`, and the size of the model that it can bear. The
        paper's walk and the paper's recipe, which has no epochs, stay without a direct choice."""
        choices = np.sort(np.argsort(-log.counts, kind="stable")[:_MOST_CHOICES])
        is_covered = log.counts[choices].sum() >= _LEAST_COVERED * len(log.times)
        chooses = is_covered and config.epochs and config.parent_rule != "walk"
        units = len(log.times) / log.marker_count / _EVENTS_FOR_A_UNIT
        common = np.argsort(-log.counts, kind="stable")[:_MOST_WORDS]
        common = common[log.counts[common] >= _FEWEST_EVENTS]
        words = np.zeros(log.marker_count + 2, np.int64)
        words[common] = 1 + np.arange(len(common))
        unit = log.typical_gap
        rhythm = find_rhythm(log, np.ones(len(log.times))) if log.is_stream else FLAT
        return cls(
            words=words,
            unit=unit,
            duration=max(float(np.quantile(log.durations, 0.9)) / unit, 1.0),
            longest_gap=max(float(log.gaps.max()) / unit, 1.0),
            longest=int(log.sizes.max()),
            ties=bool((log.gaps[log.positions > 0] == 0).any()),
            recurrence=log.recurrence,
            is_stream=log.is_stream,
            day=rhythm.day,
            factors=rhythm.factors,
            hidden=int(np.clip(16 * (units // 16), *_HIDDEN_UNITS)),
            dated=log.dated,
            choices=choices if chooses else choices[:0],
            origins=np.quantile(log.origins, np.linspace(0, 1, _ORIGINS_KEPT), method="nearest"),
            tick=_tick(log.gaps[log.gaps > 0]),
        )

    @property
    def columns(self) -> np.ndarray:
        """[markers + 2] each marker's place among the `choices`, or else their number."""
        columns = np.full(len(self.words), len(self.choices))
        columns[self.choices] = np.arange(len(self.choices))
        return columns

    @property
    def has_own_gaps(self) -> bool:
        """Whether a generated gap depends on the marker that it leads to. Weights that were
        trained without this also lack the corrections of `imitate_sizes`."""
        return self.format > 1

    def in_whole_ticks(self, spans: np.ndarray) -> np.ndarray:
        """These `spans` of time, rounded to the log's `tick` as a person would write them."""
        decimals = _TICK_DIGITS - int(np.ceil(np.log10(self.tick)))
        rounded = self.tick * np.round(spans / self.tick)
        return rounded if self.tick.is_integer() else rounded.round(decimals)

    def busyness(self, log: EventLog) -> np.ndarray | None:
        """[events, 2] for a stream: by its rhythm, how busy the next hour and the next eight are,
        as logarithms."""
        if not log.is_stream or self.factors.size == 1:
            return None
        rhythm, clock, ahead = Rhythm(self.day, self.factors), log.clock, self.day * _DAYS_AHEAD
        passed = rhythm.integral(clock[:, None] + ahead) - rhythm.integral(clock)[:, None]
        return np.log(passed / ahead + 0.01).astype(np.float32) / 2


def _tick(gaps: np.ndarray) -> float:
    """The least of these `gaps` if all are multiples of it, as in a log of years or of days."""
    if not len(gaps):
        return 0.0
    tick = float(f"{gaps.min():.{_TICK_DIGITS}g}")
    return tick if np.allclose(gaps / tick, np.round(gaps / tick), rtol=0, atol=1e-3) else 0.0


def _best_edges(fit: HawkesFit, is_stream: bool) -> np.ndarray:
    """The more of the support lies in one-off edges, the less it says about new sequences, and
    the more mere closeness counts. So a thin log gets wide rows, and a clear network short ones.
    In a stream, closeness also stands for what a sequence is apt to raise."""
    support = fit.support
    doubt = support[support < _ONE_OFF].sum() / max(support.sum(), 1e-12)
    if is_stream:
        doubt = max(doubt, _STREAM_DOUBT)
    merit = (support + doubt * fit.closeness).astype(np.float32)
    # A positive float's bits sort as it does, so one integer key orders by source, then merit.
    order = np.argsort((fit.source.astype(np.int64) << 32) - merit.view(np.int32), kind="stable")
    lengths = np.bincount(fit.source)
    rank = ranges(np.zeros_like(lengths), lengths)
    held = np.cumsum(np.bincount(rank, merit[order], minlength=1))
    width = 1 + np.searchsorted(held, _MERIT_KEPT * held[-1])
    return order[rank < min(width, _WIDEST)]
