"""Simple predictors of the next event, which a model has to beat to be worth its time."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, eye_array

from eventlens_base.arrays import Arrays, nest, offsets_of, ranges, unnest, with_scalars
from lantern_core.data.log import EventLog
from lantern_core.data.split import HeldOut
from lantern_core.models.forecast import Forecast, TopMarkers

_FORECASTS_AT_ONCE = 256
_CELLS_AT_ONCE = 500_000  # forecasts x markers
_TUNING_EVENTS = 1500
_DISTANCES = (1, 4, 20)  # how far apart the events of a counted pair may be
_FADINGS = (0.4, 0.7, 0.85, 0.95)
_BACKGROUNDS = (0.01, 0.05, 0.25, 1.0, 4.0)
_BACK_OFFS = (0.25, 1.0, 4.0, 16.0)
_MOST_STEPS = 1_000_000  # the latest events, from which a chain of higher order is counted
_GROUPINGS = ("overall", "by position", "by last marker", "by recent pace")
_MOST_GAPS = 500_000
_FEWEST_GAPS = 5  # that a group needs for figures of its own


@dataclass(frozen=True)
class Counts:
    """Adds up the table's rows for the latest markers, fading with each step back."""

    table: csr_array  # [markers, markers]
    memory: int  # events
    fading: float = 0.7
    background: float = 0.05

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        """As `Forecaster.forecast`, with no times."""
        for piece in _pieces(log, events):
            depth = np.minimum(log.positions[piece] + 1, self.memory)
            back = ranges(np.zeros_like(depth), depth)
            history = csr_array(
                (self.fading**back, log.markers[np.repeat(piece, depth) - back], offsets_of(depth)),
                (len(piece), log.marker_count),
            )
            yield Forecast(piece, history @ self.table, np.full(len(piece), self.background))


@dataclass(frozen=True)
class Chain:
    """What followed the same last few markers. Where that was seldom seen, or in many ways, it
    leans on what followed fewer of them, as Witten and Bell's smoothing does."""

    table: csr_array  # [contexts, markers] counts
    contexts: np.ndarray  # ascending keys, by `_context_keys`
    order: int  # the most markers in a context
    back_off: float = 1.0  # the weight of the shorter context, for each different successor

    @classmethod
    def of(cls, log: EventLog, order: int) -> "Chain":
        """The chain of this `order` in a `log`."""
        log = log.latest(_MOST_STEPS)
        steps, contexts, rows = log.followed, np.zeros(0, np.int64), [np.array(-1)]
        for back in range(order):
            keys, places = np.unique(_context_keys(log, steps, back, rows[-1]), return_inverse=True)
            rows.append(len(contexts) + places)
            contexts = np.append(contexts, keys)
        cells = np.concatenate(rows[1:]), np.tile(log.markers[steps + 1], order)
        shape = len(contexts), log.marker_count
        return cls(csr_array((np.ones(len(cells[0])), cells), shape), contexts, order)

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        """As `Forecaster.forecast`, with no times."""
        for piece in _pieces(log, events):
            weights, background = csr_array((len(piece), log.marker_count)), np.ones(len(piece))
            rows, is_known = np.array(-1), np.ones(len(piece), bool)
            for back in range(self.order):
                keys = _context_keys(log, piece, back, rows)
                rows = np.searchsorted(self.contexts, keys).clip(max=len(self.contexts) - 1)
                is_known &= self.contexts[rows] == keys
                counts = self.table[rows]
                shorter = self.back_off * np.diff(counts.indptr)
                total = counts.sum(axis=1) + shorter
                left = np.where(is_known, shorter / total, 1.0)
                weights = diags_array(left) @ weights + diags_array(is_known / total) @ counts
                background *= left
            yield Forecast(piece, csr_array(weights), background)


@dataclass(frozen=True)
class UsualGaps:
    """The mean and the median gap after the events of each group."""

    grouping: int  # its place in `_GROUPINGS`
    unit: float  # the log's typical gap
    groups: np.ndarray  # ascending
    gaps: np.ndarray  # [2, groups + 1] the last is for any other group

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        """As `Forecaster.forecast`, in one piece, with the markers by their popularity."""
        places = pd.Index(self.groups).get_indexer(
            pd.Index(_groups(log, events, self.grouping, self.unit))
        )
        nothing = csr_array((len(events), log.marker_count))
        yield Forecast(events, nothing, np.ones(len(events)), self.gaps[:, places])


Baseline = Counts | Chain | UsualGaps
_KINDS = (Counts, Chain, UsualGaps)


def baseline_arrays(baseline: Baseline) -> Arrays:
    """A `baseline` as it is stored."""
    arrays = {"kind": np.asarray(_KINDS.index(type(baseline)))}
    for name, value in vars(baseline).items():
        if isinstance(value, csr_array):
            parts = ("data", "indices", "indptr", "shape")
            arrays |= nest(name, {part: np.asarray(getattr(value, part)) for part in parts})
        else:
            arrays[name] = np.asarray(value)
    return arrays


def baseline_from(arrays: Arrays) -> Baseline:
    """The baseline that `baseline_arrays` stored."""
    values = with_scalars(arrays)
    if table := unnest("table", arrays):
        parts = table["data"], table["indices"], table["indptr"]
        values["table"] = csr_array(parts, tuple(table["shape"]))
    kind = _KINDS[values["kind"]]
    return kind(*(values[field.name] for field in fields(kind)))


def marker_baselines(
    train: EventLog, validation: HeldOut, top_markers: TopMarkers
) -> Iterator[tuple[str, Counts | Chain]]:
    """The baselines for the next marker, each by name. They are counted on `train`, and their
    settings are those that do best on `validation`, chosen one at a time."""
    tuning = validation.thinned(_TUNING_EVENTS, run=8)
    log, events = tuning.log, tuning.events

    def by_rank(candidates: Iterable[Counts]) -> Counts:
        """A hit in the top ten counts once, and again by the inverse of its rank."""

        def merit(counts: Counts) -> float:
            total = 0.0
            for forecast in counts.forecast(log, events):
                likeliest = top_markers.rank(log, forecast, 10).markers
                _, ranks = np.nonzero(likeliest == log.markers[forecast.events + 1, None])
                total += (1 + 1 / (1 + ranks)).sum()
            return total

        return max(candidates, key=merit)

    def smoothed(counts: Counts) -> Counts:
        likelihoods = np.zeros(len(_BACKGROUNDS))
        for forecast in counts.forecast(log, events):
            for index, level in enumerate(_BACKGROUNDS):
                mixed = replace(forecast, background=np.full(len(forecast.events), level))
                likelihoods[index] += np.log(top_markers.rank(log, mixed, 1).actual + 1e-12).sum()
        return replace(counts, background=_BACKGROUNDS[likelihoods.argmax()])

    def by_likelihood(candidates: Iterable[Chain]) -> Chain:
        def merit(chain: Chain) -> float:
            chances = (top_markers.rank(log, it, 1).actual for it in chain.forecast(log, events))
            return sum(np.log(it + 1e-12).sum() for it in chances)

        return max(candidates, key=merit)

    def faded(counts: Counts) -> Counts:
        return smoothed(by_rank(replace(counts, fading=fading) for fading in _FADINGS))

    tables = _pair_tables(train)
    yield "Popularity", Counts(tables[0], 0)
    yield "First-order Markov", smoothed(Counts(tables[0], 1))
    chain = Chain.of(train, 3)
    for name, order in (("Second-order Markov", 2), ("Third-order Markov", 3)):
        yield name, by_likelihood(replace(chain, order=order, back_off=it) for it in _BACK_OFFS)
    yield "Decayed counts", faded(by_rank(Counts(table, 24) for table in tables))
    if train.repeats:
        yield "Recent markers", faded(Counts(eye_array(train.marker_count, format="csr"), 64))


def gap_baselines(train: EventLog) -> Iterator[tuple[str, UsualGaps]]:
    """The baselines for the next gap in `train`, each by the name of how it groups events."""
    unit, known = train.typical_gap, train.followed
    known = known[:: math.ceil(len(known) / _MOST_GAPS)]
    gaps = pd.Series(train.gaps[known + 1])
    for grouping, name in enumerate(_GROUPINGS):
        groups = _groups(train, known, grouping, unit)
        figures = gaps.groupby(groups).agg(["mean", "median", "size"])
        figures = figures[figures.pop("size") >= _FEWEST_GAPS]
        usual = np.vstack([figures, [gaps.mean(), gaps.median()]]).T
        yield name, UsualGaps(grouping, unit, figures.index.to_numpy(), usual)


def _groups(log: EventLog, events: np.ndarray, grouping: int, unit: float) -> np.ndarray:
    """The group of each event. Pace is the mean of the last eight gaps, as a power of two."""
    back = np.minimum(log.positions[events], 8)
    mean = (log.times[events] - log.times[events - back]) / np.maximum(back, 1)
    pace = np.where(back > 0, np.log2(mean / unit + 2**-10).round(), -11).astype(np.int64)
    return (0 * events, np.minimum(log.positions[events], 32), log.markers[events], pace)[grouping]


def _context_keys(log: EventLog, events: np.ndarray, back: int, rows: np.ndarray) -> np.ndarray:
    """Keys for the contexts in these `rows`, or -1 for none, each lengthened by the marker so many
    steps `back`. The time before a sequence has a marker of its own. Longer contexts sort later."""
    before = log.marker_count + 1
    earlier = log.markers[np.maximum(events - back, 0)]
    return (rows + 1) * (before + 1) + np.where(log.positions[events] >= back, earlier, before)


def _pieces(log: EventLog, events: np.ndarray) -> list[np.ndarray]:
    """A sparse product has a cost for each marker, so many markers need larger pieces."""
    size = max(_FORECASTS_AT_ONCE, log.marker_count // 100, _CELLS_AT_ONCE // log.marker_count)
    return np.split(events, np.arange(size, len(events), size))


def _pair_tables(log: EventLog) -> list[csr_array]:
    """For each of `_DISTANCES`: pairs, each worth 1 / distance, over their row's sum plus 3."""
    table, tables = csr_array((log.marker_count, log.marker_count)), []
    farthest = min(_DISTANCES[-1], log.sizes.max() - 1)
    for distance in range(1, farthest + 1):
        later = np.flatnonzero(log.positions >= distance)
        pairs = (log.markers[later - distance], log.markers[later])
        table += csr_array((np.full(len(later), 1 / distance), pairs), table.shape)
        if distance in (*_DISTANCES, farthest):
            tables.append(csr_array(diags_array(1 / (table.sum(axis=1) + 3)) @ table))
    return tables
