"""Causes that come together.

The test of a link drops one edge and lets the others adapt, so of two sources that come together
before their target, neither is needed. Such sources are found here by plain counts, and are then
tested as one. Either the target follows them together and seldom one alone, or they come apart too
seldom for the log to tell.
"""

from typing import NamedTuple

import numpy as np

from eventlens_base.arrays import offsets_of
from eventlens_base.compiling import compiled
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.em import EdgeRates
from lantern_core.models.hawkes.pairs import Pairs, cells_of

GROUP_KINDS = ("", "all needed", "inseparable")
_ALL_NEEDED, _INSEPARABLE = 1, 2
LEAST_SUPPORT = 4.0  # of a group's leading edge
_LEAST_ASYMMETRY = 2.5
_COVERED = 0.85  # of the events that the leader explains, which a partner must precede too
_TAIL = 0.1  # of the leader's support, on each side of its usual delays
_SELDOM = 0.25  # of the chance that the target follows both: more than this, and one is enough
_TELLING = 5.0  # events that would have followed a source alone, were it enough
_OWN_GAIN = 10.0  # with which the timing alone singles out one source


class Groups(NamedTuple):
    """[edges] each."""

    leaders: np.ndarray  # the edge that stands for each one's group, or itself
    kinds: np.ndarray  # places in `GROUP_KINDS`

    @property
    def is_partner(self) -> np.ndarray:
        """Whether another edge stands for it."""
        return self.leaders != np.arange(len(self.leaders))


class _Leaders(NamedTuple):
    """Edges that may lead a group, with the bins of their usual delays."""

    edges: np.ndarray
    first_bins: np.ndarray
    last_bins: np.ndarray


def find_groups(
    edges: EdgeRates, is_clear: np.ndarray, gain: np.ndarray, asymmetry: np.ndarray
) -> Groups:
    """The groups among the clear edges of a batch, given each edge's two tests."""
    batch, pairs, log = edges.batch, edges.pairs, edges.batch.observation.log
    groups = Groups(np.arange(len(gain)), np.zeros(len(gain), np.int8))
    is_eligible = is_clear & ~edges.is_echo & (pairs.source < log.marker_count)
    support, live = edges.curves.support, edges.live
    live = live[is_eligible[live] & (support[live] >= LEAST_SUPPORT)]
    live = live[asymmetry[live] >= _LEAST_ASYMMETRY]
    if batch.observation.look_back.stepwise or not len(live):
        return groups
    live = live[np.argsort(-support[live], kind="stable")]
    masses = np.zeros((len(live), pairs.exposure.shape[1]))
    index, cells = cells_of(pairs, live)
    masses[index, pairs.bin[cells]] = edges.curves.cell_support[cells] / support[live][index]
    first, last = ((masses.cumsum(axis=1) < it).sum(axis=1) for it in (_TAIL, 1 - _TAIL))

    targets = np.searchsorted(pairs.edge_offsets, live, side="right") - 1
    offsets = offsets_of(np.diff(pairs.edge_offsets)[targets])
    covered, marks = np.zeros(offsets[-1]), np.zeros(len(batch.events), np.int64)
    _cover(pairs, _Leaders(live, first, last), targets, is_eligible, marks, covered)
    bounds = batch.observation.bounds
    for place in np.flatnonzero(covered >= _COVERED):
        at = np.searchsorted(offsets, place, side="right") - 1
        leader, partner = live[at], pairs.edge_offsets[targets[at]] + place - offsets[at]
        if groups.kinds[partner] or groups.leaders[leader] != leader:
            continue
        sources, delays = pairs.source[[leader, partner]], bounds[[first[at], last[at] + 1]]
        kind = _kind(log, sources, batch.targets[targets[at]], delays)
        if kind == _INSEPARABLE and max(gain[leader], gain[partner]) > _OWN_GAIN:
            continue
        if kind and groups.kinds[leader] in (0, kind):
            groups.leaders[partner], groups.kinds[[leader, partner]] = leader, kind
    return groups


def _kind(log: EventLog, sources: np.ndarray, target: int, delays: np.ndarray) -> int:
    """By how often the target follows each of two sources within these `delays`, when the other
    is near and when it is not. Zero if one of them is enough."""
    (low, high), kinds = delays, set()
    for own, other in (sources, sources[::-1]):
        keys = log.keys_of(own)
        is_near = _any_between(log.keys_of(other), keys, low - high, high - low)
        is_followed = _any_between(log.keys_of(target), keys, low, high)
        is_preceded = _any_between(log.keys_of(target), keys, -high, -low)
        if is_preceded[is_near].sum() > _SELDOM * is_followed[is_near].sum():
            return 0  # All three only share a storm, or the hours in which their host is up.
        due = is_followed[is_near].sum() / max(is_near.sum(), 1) * np.count_nonzero(~is_near)
        if due < _TELLING:
            kinds.add(_INSEPARABLE)
        else:
            kinds.add(_ALL_NEEDED if is_followed[~is_near].sum() < _SELDOM * due else 0)
    return kinds.pop() if len(kinds) == 1 else 0


def _any_between(others: np.ndarray, keys: np.ndarray, low: float, high: float) -> np.ndarray:
    """Whether any of the `others` lies in each event's sequence, at a delay from low to high."""
    starts, stops = (np.searchsorted(others, keys + 1j * it, side="right") for it in (low, high))
    return stops > starts


@compiled(error_model="numpy")
def _cover(
    pairs: Pairs,
    leaders: _Leaders,
    targets: np.ndarray,
    is_eligible: np.ndarray,
    marks: np.ndarray,
    covered: np.ndarray,
) -> None:
    """For each leader and each edge into its target, end to end: the share of the rows that the
    leader precedes at its usual delays, which that edge's source precedes at about the same."""
    place = stamp = 0
    for at, leader in enumerate(leaders.edges):
        first, last = leaders.first_bins[at], leaders.last_bins[at]
        stamp = own = stamp + 1
        rows = _mark(pairs, leader, first, last, marks, 0, own)
        for edge in range(pairs.edge_offsets[targets[at]], pairs.edge_offsets[targets[at] + 1]):
            if is_eligible[edge] and edge != leader and pairs.occurrences[edge] >= _COVERED * rows:
                stamp += 1
                covered[place] = _mark(pairs, edge, first - 1, last + 1, marks, own, stamp) / rows
            place += 1


@compiled()
def _mark(
    pairs: Pairs, edge: int, first: int, last: int, marks: np.ndarray, least: int, stamp: int
) -> int:
    """Stamp and count the rows that an edge has in these bins, if their mark is at `least`."""
    count = 0
    for cell in range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1]):
        if first <= pairs.bin[cell] <= last:
            for row in pairs.row[pairs.pair_offsets[cell] : pairs.pair_offsets[cell + 1]]:
                if least <= marks[row] < stamp:
                    marks[row] = stamp
                    count += 1
    return count
