"""How many other markers one event of a source sets off, directly or not, by simulation.

Cascades spread along the edges that trigger. Each random number is a hash of the simulation and of
what it decides, so a cascade can be run again without some marker, or with more edges, and differ
in nothing else.
"""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from eventlens_base.arrays import offsets_of
from eventlens_base.compiling import compiled
from eventlens_base.randomness import stream
from lantern_core.data.log import look_up
from lantern_core.models.branching import Branching
from lantern_core.models.hawkes.process import HawkesProcess

_SHORTLIST = 200  # sources that are simulated when all markers compete
_ROUGH, _STABLE = 0.1, 0.005  # the simulations' 95% error, as a share of the reach or of 1
_FIRST_ROUND = 100  # simulations, whose spread says how many more are needed
_DRAWS_FOR_ROUGH, _DRAWS_FOR_STABLE = 20_000, 1_000_000  # of edges, at most, for one source
_NETWORKS = 40  # drawn within the errors of the edges, for the interval
_SUPPORT_IN_DOUBT = 5.0  # events, from which an edge that is not shown to trigger widens it
_FIRST_IN_DOUBT, _DRAWS_IN_DOUBT = 16, 100_000  # simulations at first, and draws at most, for that
_MOST_REPEATS = 30  # of one marker in a cascade, which ends a loop that feeds itself
_Z = 1.96
_ENDS = ["source", "target"]

# An opener starts this share of all sequences, and most of those in which a target can follow.
_OF_ALL_STARTS, _OF_RIVAL_STARTS = 0.1, 2 / 3
_FEWEST_UNEXPLAINED = 10  # events of that target


class _Network(NamedTuple):
    offsets: np.ndarray  # [markers + 1] where each source's edges start
    targets: np.ndarray  # [edges]
    offspring: np.ndarray  # [edges, bins + 1] the events that an edge causes by each bound
    bounds: np.ndarray  # [bins + 1]
    recurrence: np.ndarray  # [markers]
    stepwise: bool  # whether only the earliest of an event's edges fires, as in a process
    horizon: float  # a cascade is followed for this long,
    most_reached: int  # and to this many other markers


class _Mean(NamedTuple):
    reach: float
    error: float  # the standard error of the simulations
    simulations: int


class _Estimate(NamedTuple):
    mean: _Mean
    deviations: np.ndarray  # [_NETWORKS] by how much the reach differs in each drawn network
    in_doubt: float  # how much further it would go if the edges in doubt triggered too

    @property
    def figures(self) -> tuple[float, float, float]:
        """The reach, and the ends of its 95% interval."""
        reach, margin = self.mean.reach, _Z * np.hypot(self.mean.error, self.deviations.std(ddof=1))
        high = reach + margin + self.in_doubt * (1 + margin / max(reach, 1))
        return reach, max(reach - margin, 0.0), high

    def is_above(self, other: "_Estimate") -> bool:
        """Both were measured in the same drawn networks, so an edge that they share cancels."""
        spread = (self.deviations - other.deviations).std(ddof=1)
        error = np.linalg.norm([spread, self.mean.error, other.mean.error])
        return bool(self.mean.reach - other.mean.reach > _Z * error)


@dataclass(frozen=True)
class Reach:
    """The reach of markers in one fitted network, under one seed. Markers are numbers."""

    network: _Network
    widest: _Network  # with the edges in doubt: those that explain events, and may not trigger
    strengths: np.ndarray  # [_NETWORKS, edges] the factor on each edge in each drawn network
    key: int  # of all the simulations' random numbers

    @classmethod
    def of(
        cls,
        branching: Branching,
        edges: pd.DataFrame,
        markers: pd.DataFrame,
        is_stream: bool,
        seed: int,
    ) -> "Reach":
        """Of the network with these `edges` and `markers`, which are a model's tables."""
        process, names = branching.process, pd.Index(markers["marker"])
        edges = edges[["source", "target", "relation", "support", "probability", "median_delay"]]
        edges = edges.assign(**{end: look_up(pd.Index(edges[end]), names) for end in _ENDS})
        offspring = branching.offspring if is_stream else process.hazard * np.diff(process.bounds)
        openings = []
        if not is_stream and not process.stepwise:
            openings.append(_openings(process, edges, markers))

        def network_of(chosen: pd.DataFrame) -> tuple[_Network, np.ndarray]:
            """With the support of each of its edges."""
            tables, parts = zip(*openings, _triggering(process, offspring, chosen), strict=True)
            followed = pd.concat(tables, ignore_index=True).drop_duplicates(_ENDS)
            followed = followed.sort_values(_ENDS)
            curves = np.vstack(parts)[followed.index]
            network = _Network(
                offsets=offsets_of(np.bincount(followed["source"], minlength=len(names))),
                targets=followed["target"].to_numpy(np.int64, copy=True),
                offspring=np.pad(curves.cumsum(axis=1, dtype=float), ((0, 0), (1, 0))),
                bounds=process.bounds.astype(float),
                recurrence=process.recurrence.astype(float),
                stepwise=bool(process.stepwise),
                horizon=np.inf if is_stream or process.stepwise else float(process.durations[-1]),
                most_reached=len(names) if is_stream else process.longest - 1,
            )
            return network, followed["support"].to_numpy()

        triggers = edges["relation"] == "triggers"
        network, support = network_of(edges[triggers])
        widest, _ = network_of(edges[triggers | (edges["support"] >= _SUPPORT_IN_DOUBT)])
        # An edge's relative error is that of a count of the events that it explains.
        rng, errors = stream(seed, "reach"), support**-0.5
        strengths = rng.lognormal(0, errors, (_NETWORKS, len(errors)))
        return cls(network, widest, strengths, int(rng.integers(1 << 62)))

    def measure(self, sources: np.ndarray, removed: np.ndarray, least: int) -> pd.DataFrame:
        """The table of `Model.reach`, from `least` simulations of each source or more."""
        figures = [self._estimate(source, removed, least).figures for source in sources]
        return pd.DataFrame(figures, columns=["reach", "low", "high"], dtype=float)

    def contenders(self, top: int) -> np.ndarray:
        """The markers that may be among the `top` in reach, by a few simulations of the likeliest.
        There are at most twice so many."""
        likeliest = self._by_paths()[: max(_SHORTLIST, 2 * top)]
        rough = [self._mean(it, likeliest[:0], _ROUGH, _DRAWS_FOR_ROUGH) for it in likeliest]
        reach, error, _ = np.transpose(rough)
        best = np.argsort(-reach, kind="stable")[: 2 * top]
        bar = (reach - _Z * error)[best[:top]].min()
        return np.sort(likeliest[best[(reach + _Z * error)[best] >= bar]])

    def rank(self, sources: np.ndarray, removed: np.ndarray, top: int) -> pd.DataFrame:
        """The table of `Model.rank_reach` for the `top` of these `sources`."""
        whole = {source: self._estimate(source, removed[:0]) for source in sources}
        order = sorted(whole, key=lambda source: -whole[source].mean.reach)
        rows = []
        for place, source in enumerate(order[:top]):
            own = whole[source]
            settled = all(own.is_above(whole[other]) for other in order[place + 1 :])
            without = self._estimate(source, removed) if len(removed) else own
            rows.append((source, *own.figures, own.mean.simulations, settled, *without.figures))
        columns = ["marker", "reach", "low", "high", "simulations", "settled"]
        return pd.DataFrame(
            rows, columns=[*columns, "reach_without", "low_without", "high_without"]
        )

    def _by_paths(self) -> np.ndarray:
        """The markers by their descendants within five steps, if no two paths ever met."""
        network, markers = self.network, len(self.network.recurrence)
        chances = np.minimum(network.offspring[:, -1], 1)
        steps = csr_array((chances, network.targets, network.offsets), (markers, markers))
        descendants = np.zeros(markers)
        for _ in range(5):
            descendants = steps @ (1 + descendants) - steps.diagonal() * (1 + descendants)
        return np.argsort(-descendants, kind="stable")

    def _estimate(self, source: int, removed: np.ndarray, least: int = 1) -> _Estimate:
        mean = self._mean(source, removed, _STABLE, _DRAWS_FOR_STABLE, least)
        count = max(mean.simulations // _NETWORKS, 1)
        drawn = [
            self._simulate(self.network, source, removed, 0, count, strengths)[0].mean()
            for strengths in self.strengths
        ]
        in_doubt = self._in_doubt(source, removed, mean.simulations)
        return _Estimate(mean, np.subtract(drawn, np.mean(drawn)), in_doubt)

    def _in_doubt(self, source: int, removed: np.ndarray, most: int) -> float:
        """An upper bound on what the edges in doubt add, from the same cascades with and without
        them. Many are real: two markers that set each other off show no direction."""
        added, spent = np.zeros(0), 0
        while len(added) < most and 2 * spent <= _DRAWS_IN_DOUBT:
            span = len(added), len(added) or _FIRST_IN_DOUBT
            further, draws = self._simulate(self.widest, source, removed, *span)
            reached, _ = self._simulate(self.network, source, removed, *span)
            added, spent = np.append(added, further - reached), spent + draws
        return max(added.mean() + _Z * added.std(ddof=1) / len(added) ** 0.5, 0.0)

    def _mean(
        self, source: int, removed: np.ndarray, tolerance: float, budget: int, least: int = 1
    ) -> _Mean:
        """Double the simulations until their mean is within `tolerance`, or `budget` is spent."""
        reached, spent = np.zeros(0), 0
        while True:
            count = len(reached) or max(_FIRST_ROUND, least)
            more, draws = self._simulate(self.network, source, removed, len(reached), count)
            reached, spent = np.append(reached, more), spent + draws
            mean, error = reached.mean(), reached.std(ddof=1) / len(reached) ** 0.5
            # Allow for one stray simulation: a short run of equal results proves nothing.
            is_stable = _Z * np.hypot(error, 1 / len(reached)) <= tolerance * max(mean, 1)
            if is_stable or 2 * spent > budget:
                return _Mean(mean, error, len(reached))

    def _simulate(
        self,
        network: _Network,
        source: int,
        removed: np.ndarray,
        first: int,
        count: int,
        strengths: np.ndarray | None = None,
    ) -> tuple[np.ndarray, int]:
        """The reach in `count` cascades from the one numbered `first`, and the draws they took."""
        strengths = np.ones(len(network.targets)) if strengths is None else strengths
        is_removed = np.zeros(len(network.recurrence), bool)
        is_removed[removed] = True
        reached = np.zeros(count)
        if is_removed[source]:
            return reached, 0
        draws = _spread(network, strengths, is_removed, int(source), self.key + first, reached)
        return reached, draws


def _triggering(
    process: HawkesProcess, offspring: np.ndarray, triggers: pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray]:
    """These `triggers` and each marker's edge to itself, with their rows of `offspring`."""
    found = process.find(*triggers[_ENDS].to_numpy().T)
    triggers, found = triggers[found >= 0], found[found >= 0]
    support = np.where(process.sources == process.targets, np.inf, 0.0)
    support[found] = triggers["support"]
    if not process.stepwise:
        # A target that recurs may come several times for one cause, and for the next not at all.
        recurrence, totals = process.recurrence[triggers["target"]], offspring[found].sum(axis=1)
        factors = np.ones(len(support))
        factors[found] = 1 - recurrence + recurrence * triggers["probability"].to_numpy() / totals
        offspring = offspring * factors[:, None]
    table = pd.DataFrame({"source": process.sources, "target": process.targets, "support": support})
    return table[support > 0], offspring[support > 0]


def _openings(
    process: HawkesProcess, edges: pd.DataFrame, markers: pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray]:
    """The edges out of markers that open most sequences, with their offspring [edges, bins].

    What such a marker sets off also comes at a usual age of the sequence, so the fit gives much of
    it to the background. Here the events that no edge explains are given back to the opener.
    """
    events, starts = (markers[name].to_numpy(float) for name in ("events", "starts"))
    source, target = edges[_ENDS].to_numpy().T
    is_own = process.sources == process.targets
    repeats = np.minimum(process.hazard[is_own] @ np.diff(process.bounds), 1)
    repeats = np.bincount(process.targets[is_own], repeats, len(events)) * events
    explained = np.bincount(target, edges["support"], len(events)) + repeats * process.recurrence
    rivals = np.bincount(target, starts[source], len(events))

    is_opener = (starts >= _OF_ALL_STARTS * starts.sum()) & (2 * starts >= events)
    openings = edges[is_opener[source] & (edges["relation"] != "together")]
    backwards = pd.MultiIndex.from_frame(edges.loc[is_opener[target], _ENDS[::-1]])
    is_mutual = pd.MultiIndex.from_frame(openings[_ENDS]).isin(backwards)
    source, target = openings[_ENDS].to_numpy().T
    # A target that also comes before the opener is one more of its rivals.
    shares = starts[source] / (rivals[target] + is_mutual * starts[target])
    returned = shares * (events - starts - explained)[target]
    openings = openings.assign(support=openings["support"] + returned)
    openings = openings[(shares >= _OF_RIVAL_STARTS) & (returned >= _FEWEST_UNEXPLAINED)]

    each = openings["support"].to_numpy() / events[openings["source"]]
    recurrence = process.recurrence[openings["target"]]
    totals = recurrence * each - (1 - recurrence) * np.log1p(-np.minimum(each, 0.999))
    bins = np.searchsorted(process.bounds[1:-1], openings["median_delay"])
    return openings[[*_ENDS, "support"]], totals[:, None] * np.eye(len(process.bounds) - 1)[bins]


@compiled(error_model="numpy")
def _spread(
    network: _Network,
    strengths: np.ndarray,
    is_removed: np.ndarray,
    source: int,
    key: int,
    reached: np.ndarray,
) -> int:
    """Run a cascade for each place in `reached`, and write there how many other markers it had.
    Returns the number of edges that were drawn."""
    offsets, targets, offspring = network.offsets, network.targets, network.offspring
    latest = np.full(len(is_removed), -1)  # the last cascade that had each marker,
    events = np.zeros(len(is_removed), np.int64)  # and how often
    draws = 0
    for cascade in range(len(reached)):
        waiting, others = [(0.0, source, True)], -1
        while waiting and others < network.most_reached:
            time, marker, may_recur = heapq.heappop(waiting)
            if latest[marker] < cascade:
                latest[marker], events[marker] = cascade, 0
                others += 1
            elif not may_recur or events[marker] == _MOST_REPEATS:
                continue
            events[marker] += 1
            draws += 1 + offsets[marker + 1] - offsets[marker]
            of_event = _hash(_hash(_hash(0, key + cascade), marker), events[marker])
            for edge in range(offsets[marker], offsets[marker + 1]):
                target = targets[edge]
                if is_removed[target]:
                    continue
                recurrence = network.recurrence[target]
                number = _hash(of_event, target)
                # The curve of an edge that fires once is a hazard, outlasted with the chance
                # exp(-offspring). That of one that fires freely adds up to the edge's own chance.
                uniform, freely = _uniform(number), 0.0 if network.stepwise else recurrence
                needed = freely * uniform - (1 - freely) * np.log1p(-uniform)
                while needed < strengths[edge] * offspring[edge, -1]:
                    when = time + _delay(offspring[edge], network.bounds, needed / strengths[edge])
                    number = _hash(number, 1)
                    recurs = _uniform(number) < recurrence
                    if when <= network.horizon and (recurs or latest[target] < cascade):
                        heapq.heappush(waiting, (when, target, recurs))
                    needed += 1 if freely else np.inf
            if network.stepwise:
                waiting = waiting[:1]  # the earliest
        reached[cascade] = others
    return draws


@compiled(error_model="numpy")
def _delay(offspring: np.ndarray, bounds: np.ndarray, needed: float) -> float:
    """The delay by which an edge's `offspring` have added up to `needed`."""
    at = 0
    while at < len(bounds) - 2 and offspring[at + 1] <= needed:
        at += 1
    share = (needed - offspring[at]) / (offspring[at + 1] - offspring[at])
    return bounds[at] + share * (bounds[at + 1] - bounds[at])


@compiled()
def _hash(state: int, word: int) -> np.int64:
    """One step of SplitMix64 (Steele, Lea and Flood 2014), which mixes `word` into `state`."""
    mixed = np.uint64(state) + (np.uint64(word) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed ^ (mixed >> np.uint64(31)))


@compiled()
def _uniform(number: int) -> float:
    return (number & (2**53 - 1)) / 2**53
