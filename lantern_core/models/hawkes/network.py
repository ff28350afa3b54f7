"""A fitted network, in the one form that the Hawkes process and its competitors give it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from eventlens_base.arrays import Arrays, offsets_of, ranges
from eventlens_base.compiling import compiled
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.background import Rhythm
from lantern_core.models.hawkes.observation import Observation
from lantern_core.models.hawkes.pairs import Batch, Pairs

# MERGED spontaneous
# The background as a fitted process keeps it: light enough to store, and fit for any log.

_PRIOR = 2.0  # events, which draw a sequence's own rate towards that of all sequences
_PRIOR_OF_ALL = 20.0  # the same for its events of all markers


@dataclass(frozen=True)
class Spontaneous:
    """Events that no edge caused. Their rate follows the rhythm and each sequence's own rates in
    a stream, and the sequence's age in a cascade. Recent events of any marker add to it."""

    shares: np.ndarray  # [markers] of each marker's events: those of the steady background
    rates: np.ndarray  # [markers] all of each marker's events in a unit of a sequence's time
    activity: np.ndarray  # [channels * bins] the rate of all markers after an event of any
    day: float
    factors: np.ndarray  # those of the rhythm
    ages: np.ndarray  # [age bins + 1]
    by_age: np.ndarray  # [age bins + 1] the integral up to each age of the factor on `rates`

    @property
    def rhythm(self) -> Rhythm:
        return Rhythm(self.day, self.factors)

    def steady(self, log: EventLog) -> np.ndarray:
        """[events] the rate of each one's marker at its time. An unknown marker has none."""
        shares, rates = (np.append(it, 0.0)[log.markers] for it in (self.shares, self.rates))
        if not log.is_stream:
            factors = np.diff(self.by_age) / np.diff(self.ages)
            return shares * rates * factors[np.searchsorted(self.ages[1:-1], log.times)]
        keys = log.sequences * (log.marker_count + 1) + log.markers
        cells, _ = pd.factorize(keys)
        due = rates * self.rhythm.spans(log)[log.sequences]
        own = (np.bincount(cells)[cells] - 1 + _PRIOR) / (due + _PRIOR)
        return shares * rates * own * self.rhythm.at(log.clock)

    def ahead(
        self, log: EventLog, oldest: np.ndarray, events: np.ndarray, bounds: np.ndarray
    ) -> tuple[np.ndarray, csr_array]:
        """The steady rate of all markers [events, bins] in each bin of delay after these events,
        from what their sequences showed since the `oldest`. And the share of it [events, markers]
        that goes to those markers; the rest goes by popularity."""
        ages, overall = log.times[events, None] + bounds, self.shares @ self.rates
        shape = len(events), log.marker_count
        if not log.is_stream:
            factors = np.diff(np.interp(ages, self.ages, self.by_age)) / np.diff(bounds)
            return overall * np.maximum(factors, 1e-6), csr_array(shape)

        origins, depths = log.origins[log.sequences[events]], events + 1 - oldest
        clocks = self.rhythm.integral(origins[:, None] + ages)
        passed = clocks[:, 0] - self.rhythm.integral(origins + log.times[oldest])
        markers = log.markers[ranges(oldest, depths)]
        own = csr_array(
            (np.append(self.shares, 0.0)[markers], markers % shape[1], offsets_of(depths)), shape
        )
        own.sum_duplicates()
        counts = own.sum(axis=1) + _PRIOR_OF_ALL * overall / self.rates.sum()
        rates = counts / (passed + _PRIOR_OF_ALL / self.rates.sum())
        return rates[:, None] * np.diff(clocks) / np.diff(bounds), csr_array(own / counts[:, None])


# MERGED network
# A fitted network, in the one form that the Hawkes process and its competitors give it.

DEAD = 0.02  # an edge that explains less than this much of one event has no curve
TESTS = ("gain", "freedom", "asymmetry")
_EVEN = 0.2  # of an average weight: two halves that differ by less count as equal


@dataclass(frozen=True)
class HawkesFit:
    """Every candidate edge, in order of target. A marker's edge to itself is one of them."""

    source: np.ndarray
    target: np.ndarray
    count: np.ndarray  # of pairs of events
    closeness: np.ndarray  # the sum over those of 1 / (distance in events)
    score: np.ndarray  # what the model ranks edges by
    support: np.ndarray  # the events of the target that the edge explains
    probability: np.ndarray  # support for each event of the source
    error: np.ndarray  # the standard error of that
    median_delay: np.ndarray
    crossing: np.ndarray | None  # the share of the support whose causes are in a neighbour
    tests: Arrays  # those of `TESTS`, if the fit was asked for them
    live: np.ndarray  # [live] the edges that have a curve
    curves: np.ndarray  # [channels, live, bins] the rate that one event of the source adds
    bounds: np.ndarray  # [bins + 1]
    look_back: int
    background: float  # events in a unit of time that no edge caused, over all markers
    spontaneous: Spontaneous | None  # how those vary, if the model knows

    @classmethod
    def of(
        cls,
        observation: Observation,
        parts: list[Arrays],
        background: float,
        spontaneous: Spontaneous | None = None,
    ) -> "HawkesFit":
        """Each part has `edge_arrays`, a `score`, `is_live`, the live `curves`, and maybe tests."""
        log = observation.log
        edges = {name: np.concatenate([part.pop(name) for part in parts]) for name in [*parts[0]]}
        is_live, curves = edges.pop("is_live"), edges.pop("curves")[None]
        if observation.links.channels > 1:
            edges, is_live, curves = _merge_channels(edges, is_live, curves[0], log.marker_count)
        causes = np.bincount(log.markers, observation.calm_weights, log.marker_count)
        causes = causes.astype(np.float32)[edges["source"]]
        return cls(
            probability=edges.pop("weighted_support") / causes,
            error=np.sqrt(edges.pop("variance") + 1) / causes,
            crossing=edges.pop("crossing", None),
            tests={name: edges.pop(name) for name in TESTS if name in edges},
            live=np.flatnonzero(is_live),
            curves=curves,
            bounds=observation.bounds,
            look_back=int(observation.links.depths[0]),
            background=background,
            spontaneous=spontaneous,
            **edges,
        )


def edge_arrays(batch: Batch, pairs: Pairs, hazards: np.ndarray, rates: np.ndarray) -> Arrays:
    """What every model says of a batch's edges, given its cells' hazards and its rows' rates."""
    names = ("support", "weighted_support", "variance", "median_delay")
    figures = {name: np.zeros(len(pairs.source), np.float32) for name in names}
    _summarise(pairs, hazards, rates, batch.weights, tuple(figures.values()))
    return figures | {
        "source": pairs.source.astype(np.int32),
        "target": np.repeat(batch.targets.astype(np.int32), np.diff(pairs.edge_offsets)),
        "count": pairs.occurrences,
        "closeness": pairs.closeness,
    }


def _merge_channels(
    edges: Arrays, is_live: np.ndarray, curves: np.ndarray, marker_count: int
) -> tuple[Arrays, np.ndarray, np.ndarray]:
    """An edge within sequences and its twin across them become one. Amounts add up, and the rest
    is that of the twin with the higher score."""
    channel, source = np.divmod(edges["source"], marker_count)
    keys, merged = np.unique(edges["target"] * np.int64(marker_count) + source, return_inverse=True)
    order = np.lexsort((-edges["score"], merged))
    leading = order[np.searchsorted(merged[order], np.arange(len(keys)))]
    joined = {name: column[leading] for name, column in (edges | {"source": source}).items()}
    for name in ("count", "closeness", "score", "support", "weighted_support", "variance"):
        joined[name] = np.bincount(merged, edges[name]).astype(np.float32)
    joined["crossing"] = np.bincount(merged, edges["support"] * channel) / joined["support"]
    live, places = np.unique(merged[is_live], return_inverse=True)
    both = np.zeros((2, len(live), curves.shape[1]), np.float32)
    both[channel[is_live], places] = curves
    return joined, np.isin(np.arange(len(keys)), live), both


@compiled(error_model="numpy")
def _summarise(
    pairs: Pairs, hazards: np.ndarray, rates: np.ndarray, weights: np.ndarray, out: tuple
) -> None:
    support, weighted_support, variance, median = out
    shares = np.zeros(len(pairs.row))
    for edge in range(len(support)):
        first, stop = pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1]
        total = weighted = square = 0.0
        for cell in range(first, stop):
            for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                row = pairs.row[pair]
                share = min(hazards[cell] * pairs.parents[pair] / rates[row], 1.0) + 1e-30
                shares[pair] = weights[row] * share
                total += share
                weighted += shares[pair]
                square += shares[pair] * share
        support[edge], weighted_support[edge] = total, weighted
        variance[edge] = weighted**2 / square  # by the Fisher information of the edge's strength
        run = pairs.pair_offsets[first], pairs.pair_offsets[stop]
        median[edge] = weighted_median(pairs.delay, shares, *run)


@compiled(error_model="numpy")
def weighted_median(values: np.ndarray, weights: np.ndarray, start: int, stop: int) -> float:
    """Of a run of values, by bisection. Where half of the weight lies on each side of a gap
    between two values, it is their mean."""
    low, high, half = np.inf, -np.inf, 0.0
    for at in range(start, stop):
        low, high, half = min(low, values[at]), max(high, values[at]), half + weights[at] / 2
    while low < high:
        middle, below, under, over = (low + high) / 2, 0.0, low, high
        for at in range(start, stop):
            if values[at] <= middle:
                below, under = below + weights[at], max(under, values[at])
            else:
                over = min(over, values[at])
        if abs(below - half) <= _EVEN * half / (stop - start):
            return (under + over) / 2
        low, high = (low, under) if below > half else (over, high)
    return low


# MERGED rows
# Edges held as rows: a run of ascending targets for each source.


def find_edges(
    offsets: np.ndarray, targets: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """The place in `targets` of each pair of markers, or -1 where its source's row lacks it."""
    pairs = np.broadcast_arrays(source, target)
    found = _search(offsets, targets, *(it.astype(np.int64).ravel() for it in pairs))
    return found.reshape(pairs[0].shape)


@compiled()
def _search(
    offsets: np.ndarray, targets: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    found = np.full(len(source), -1)
    for pair in range(len(source)):
        at, stop = offsets[source[pair]], offsets[source[pair] + 1]
        at += np.searchsorted(targets[at:stop], target[pair])
        if at < stop and targets[at] == target[pair]:
            found[pair] = at
    return found
