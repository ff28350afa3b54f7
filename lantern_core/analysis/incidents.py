"""Groups events into incidents, each a tree of events below its root.

An event starts with no parent, and the steps of `incident_frame` each give some events one: a copy
its original, an effect its cause, a tied event another of its moment, an event of a storm the one
before it, and so on. Those that are left without one are the roots.
"""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eventlens_base.arrays import offsets_of, ranges
from eventlens_base.compiling import compiled
from lantern_core.analysis.storms import SLOWEST_STORM, find_storms
from lantern_core.data.log import NO_PARENT, EventLog, NamedLog, look_up
from lantern_core.models.hawkes.process import HawkesProcess, Rates

_INSTANT = 1e-3  # of the mean pause between events that nothing caused
_SURE = 0.7  # of an event's rate: with causes that add more, it is no sign of a storm
_LIKELY = 0.6  # of an event's rate: with causes that add more, it is no root
_IN_STORM = 0.4  # the chance from which an event is taken to be in one
_HORIZON = 10  # times an edge's median delay
_LONGEST_CHAIN = 16  # of edges by which tied events are put in order
_TIED_LOOKED_AT = 32  # for a tied event's cause
_OPENING_PRIOR = 1.0  # events of each marker that are taken to open an incident, and not to

_DAY = 86_400.0
_DAYS_IN_UNDATED_LOG = 30
_STANDING_EVENTS = 20  # at least
_STANDING_RATE = 30  # times that of a typical marker in a sequence
_STANDING_PAUSE = 1 / 24  # days, at most

_STATE = 0.1  # of the time. A marker that is active for longer is a state, such as "running"
_HOLDING_PRIOR = 0.3  # expected incidents, which draw a marker's alarms towards the calm rate

# The headings of a column of severities, the surest first.
_SEVERITY_NAMES = (
    "severity|^sev$",
    "priority|^prio$|criticality",
    r"^((log|alarm|alert|event|rule).?)?level$",
)
_MOST_SEVERITIES = 20


class Link(IntEnum):
    """Why an event belongs with its parent."""

    ROOT = 0
    EDGE = 1
    REPEAT = 2
    COPY = 3
    TIE = 4
    STORM = 5
    ACTIVE = 6
    LATE = 7


LINKS = pd.CategoricalDtype([link.name.lower() for link in Link])


@dataclass(frozen=True)
class _Forest:
    """[events] each. No event is later than its children."""

    parents: np.ndarray
    links: np.ndarray
    chances: np.ndarray  # that the event belongs to an earlier incident

    def attach(
        self, events: np.ndarray, parents: np.ndarray | int, link: Link, chances: np.ndarray | float
    ) -> None:
        self.parents[events], self.links[events], self.chances[events] = parents, link, chances

    def detach(self, events: np.ndarray) -> None:
        self.attach(events, NO_PARENT, Link.ROOT, 0.0)

    def copy(self) -> "_Forest":
        return _Forest(self.parents.copy(), self.links.copy(), self.chances.copy())


class _Causes(NamedTuple):
    """[events] each: what the linked markers, and its own, say of an event."""

    parents: np.ndarray  # the earlier event that adds most to its rate, or `NO_PARENT`
    shares: np.ndarray  # of its rate, that all such events add
    directed: np.ndarray  # the same, without the links that have no direction


class _Ties(NamedTuple):
    """The events that share their moment with another, by moment and with causes first."""

    events: np.ndarray
    moments: np.ndarray  # numbered from 0
    causes: np.ndarray  # an earlier one of them that triggers each, or `NO_PARENT`


class _Stream(NamedTuple):
    """A log without its copies, and what else the steps read."""

    log: EventLog
    labels: np.ndarray  # [events] their markers, numbered so that unknown ones differ too
    lasted: np.ndarray | None  # [events] until each cleared, or 0 if the log does not say
    instant: float  # a time too short for coincidences
    day: float


def incident_frame(
    process: HawkesProcess, named: NamedLog, edges: pd.DataFrame, table: pd.DataFrame
) -> pd.DataFrame:
    """The table of `Model.incidents` for a `table` of events and its log `named`, by the `process`
    and those of its `edges` that are linked."""
    whole, rows, instant = named.log, named.rows.copy(), _INSTANT / process.background
    originals = _find_originals(whole.offsets, whole.times, named.labels.codes, rows, instant)
    kept, carried, lasted = originals == np.arange(len(originals)), carried_columns(table), None
    if "cleared" in carried:
        spans = pd.Series(carried["cleared"][rows[kept]] - named.clock[kept])
        lasted = (spans.dt.total_seconds() if whole.dated else spans).fillna(0).to_numpy(float)
    labels, day = named.labels.codes[kept].astype(np.int64), _day(process, whole)
    stream = _Stream(replace(whole).keep(kept), labels, lasted, instant, day)
    linked = edges[edges["relation"] != ""]
    source, target = (look_up(linked[end], named.marker_names) for end in ("source", "target"))
    triggers = linked["significant"].to_numpy()

    causes = _find_causes(process, stream.log, source, target, triggers)
    ties = _find_ties(stream, source[triggers], target[triggers])
    sure = _join_effects(causes, ties, labels)
    standing = _flapping_without_pause(stream)
    forest = _join_roots(sure, causes, process, stream, standing)
    if (more := _flapping_in_one_incident(forest, stream) & ~standing).any():
        standing |= more
        forest = _join_roots(sure, causes, process, stream, standing)
    root_chances = _choose_roots(forest, ties, labels)
    incident = _number_incidents(forest.parents, stream.log.clock)
    del sure, causes, ties, stream, labels, lasted

    # From here on, arrays are by row of the table, and a copy takes after its original.
    event = np.empty_like(rows)
    event[rows] = np.arange(len(rows))
    original = (np.cumsum(kept) - 1)[originals[event]]
    is_copy, is_new = ~kept[event], whole.markers[event] == whole.marker_count
    is_root = (forest.parents == NO_PARENT)[original] & ~is_copy
    parent = rows[kept][np.where(is_copy, original, forest.parents[original])]
    chances = forest.chances.astype(np.float64)
    confidence = np.where(forest.parents == NO_PARENT, 1 - chances, chances)
    columns = {
        "sequence_id": pd.Categorical.from_codes(whole.sequences[event], named.sequence_ids),
        "time": named.clock[event],
        "marker": named.labels[event],
        "incident": incident[original],
        "is_root": is_root,
        "parent_event": pd.arrays.IntegerArray(parent, is_root.copy()),
        "confidence": np.select([is_new, is_copy], [0.0, 1.0], confidence.round(4)[original]),
        "is_new": is_new,
        "link": pd.Categorical.from_codes(
            np.where(is_copy, np.int8(Link.COPY), forest.links[original]), dtype=LINKS
        ),
        "root_chance": np.where(is_copy, 0.0, root_chances.round(4)[original]),
        "is_standing": standing[original],
    }
    return pd.DataFrame(columns | carried, copy=False)


def carried_columns(table: pd.DataFrame) -> dict[str, Any]:
    """`cleared` and `severity` for each row of a log's `table`, as far as it has them. A time of
    clearing before the alarm's own is taken as blank."""
    columns = {}
    if "cleared" in table and _is_like(table["cleared"], table["time"]):
        columns["cleared"] = table["cleared"].where(table["cleared"] >= table["time"]).array
    for words in _SEVERITY_NAMES:
        for name in table.columns:
            if (
                re.search(words, str(name).lower())
                and 0 < table[name].nunique() <= _MOST_SEVERITIES
            ):
                severities = table[name].astype("category").cat
                names = severities.categories.astype("str")
                return columns | {"severity": severities.rename_categories(names).array}
    return columns


def _is_like(cleared: pd.Series, times: pd.Series) -> bool:
    kinds = "M" if times.dtype.kind == "M" else "iuf"
    return cleared.dtype.kind in kinds and bool(cleared.notna().any())


def ancestors(parents: np.ndarray) -> np.ndarray:
    """The event at the top of each one's tree."""
    tops = np.where(parents == NO_PARENT, np.arange(len(parents)), parents)
    while ((higher := tops[tops]) != tops).any():  # Each round doubles the path covered.
        tops = higher
    return tops


@compiled()
def _find_originals(
    offsets: np.ndarray, times: np.ndarray, labels: np.ndarray, rows: np.ndarray, instant: float
) -> np.ndarray:
    """The event of which each is a copy, or else itself. A copy has the marker and the sequence of
    its original, and comes within an `instant` of it. Tied copies swap their `rows`, so that the
    first row is the original."""
    originals, latest = np.arange(len(times)), np.full(np.int64(labels.max()) + 1, -1)
    for sequence in range(len(offsets) - 1):
        for event in range(offsets[sequence], offsets[sequence + 1]):
            original = latest[labels[event]]
            if original < offsets[sequence] or times[event] - times[original] > instant:
                latest[labels[event]] = event
                continue
            originals[event] = original
            if times[event] == times[original] and rows[event] < rows[original]:
                rows[event], rows[original] = rows[original], rows[event]
    return originals


def _find_causes(
    process: HawkesProcess,
    log: EventLog,
    source: np.ndarray,
    target: np.ndarray,
    triggers: np.ndarray,
) -> _Causes:
    """By these edges, of which some are `triggers`, and by each marker's edge to itself."""
    markers, count = np.arange(log.marker_count), len(log.times)
    found = process.find(np.r_[source, markers], np.r_[target, markers])
    followed, is_directed = np.zeros((2, len(process.targets)), dtype=bool)
    followed[found[found >= 0]] = True
    is_directed[found[found >= 0]] = np.r_[triggers, markers >= 0][found >= 0]
    causes = _Causes(np.full(count, NO_PARENT), *np.zeros((2, count), np.float32))
    clock, horizons = log.clock, _horizons(process)
    for first, rates in process.rate_pieces(log, followed):
        _share_out(rates, first, clock, horizons, is_directed, causes)
    return causes


def _horizons(process: HawkesProcess) -> np.ndarray:
    """[edges] the longest delay that can join an incident: far beyond the edge's usual one, and at
    least the mean pause in a sequence. A curve's tail past that only says that a host is going
    through a bad month, and would keep an incident open through weeks of silence."""
    if process.spontaneous is None:
        return np.full(len(process.targets), np.inf)
    curves = process.hazard if process.crossing is None else process.hazard + process.crossing
    masses = curves * np.diff(process.bounds)
    running, edges = np.cumsum(masses, axis=1), np.arange(len(curves))
    bins = (running < running[:, -1:] / 2).sum(axis=1)
    beyond = (running[edges, bins] - running[:, -1] / 2) / curves[edges, bins].clip(1e-30)
    medians = process.bounds[bins + 1] - beyond
    return np.maximum(_HORIZON * medians, 1 / process.spontaneous.rates.sum())


@compiled(error_model="numpy")
def _share_out(
    pairs: Rates,
    first: int,
    clock: np.ndarray,
    horizons: np.ndarray,
    is_directed: np.ndarray,
    out: _Causes,
) -> None:
    """Write the causes of the events from `first` on, whose rates are taken apart in `pairs`."""
    for row in range(len(pairs.rest)):
        event, whole = first + row, pairs.rest[row]
        caused = directed = strongest = 0.0
        for at in range(pairs.offsets[row], pairs.offsets[row + 1]):
            parent, edge, rate = pairs.parents[at], pairs.edges[at], pairs.rates[at]
            whole += rate
            # Rounding can put a neighbour's event at the time of its effect.
            if 0 < clock[event] - clock[parent] <= horizons[edge]:
                caused, directed = caused + rate, directed + rate * is_directed[edge]
                if rate > strongest:
                    strongest, out.parents[event] = rate, parent
        if caused:
            out.shares[event], out.directed[event] = caused / whole, directed / whole


def _find_ties(stream: _Stream, source: np.ndarray, target: np.ndarray) -> _Ties:
    """A coarse clock gives a cause and its effect one time, so these edges put them in order."""
    log, labels, stride = stream.log, stream.labels, stream.log.marker_count + 1
    depths = np.zeros(stride, np.int64)  # the longest chain of edges that leads to each marker
    for _ in range(_LONGEST_CHAIN):
        np.maximum.at(depths, target, depths[source] + 1)
    events = np.flatnonzero(np.bincount(log.moments)[log.moments] > 1)
    events = events[np.lexsort((labels[events], depths[log.markers[events]], log.moments[events]))]
    moments, markers = pd.factorize(log.moments[events])[0], log.markers[events]
    causes, waiting = np.full(len(events), NO_PARENT), np.arange(len(events))
    known = pd.Index(source * stride + target)
    for back in range(1, _TIED_LOOKED_AT + 1):
        waiting = waiting[waiting >= back]
        waiting = waiting[moments[waiting - back] == moments[waiting]]
        found = known.get_indexer(markers[waiting - back] * stride + markers[waiting]) >= 0
        causes[waiting[found]] = events[waiting[found] - back]
        waiting = waiting[~found]
    return _Ties(events, moments, causes)


def _join_effects(causes: _Causes, ties: _Ties, labels: np.ndarray) -> _Forest:
    """Join the events that surely have a cause to it. Tied events go one way: one of them heads the
    moment, and takes the mean `causes` of those that no other of them triggers."""
    is_free, moments = ties.causes == NO_PARENT, ties.moments
    heads = ties.events[_best(moments, np.where(is_free, causes.shares[ties.events], -1))]
    for shares in (causes.shares, causes.directed):
        total = np.bincount(moments, shares[ties.events] * is_free)
        shares[heads] = total / np.bincount(moments, is_free)
    count = len(labels)
    forest = _Forest(np.full(count, NO_PARENT), np.zeros(count, np.int8), causes.shares.copy())
    _join_causes(forest, np.flatnonzero(causes.directed > _SURE), causes, labels)
    follows = ties.events != heads[moments]
    forest.attach(ties.events[follows], heads[moments[follows]], Link.TIE, 1.0)
    forest.attach(ties.events[~is_free], ties.causes[~is_free], Link.EDGE, 1.0)
    return forest


def _join_causes(forest: _Forest, events: np.ndarray, causes: _Causes, labels: np.ndarray) -> None:
    is_repeat = labels[causes.parents[events]] == labels[events]
    for link, some in ((Link.REPEAT, events[is_repeat]), (Link.EDGE, events[~is_repeat])):
        forest.attach(some, causes.parents[some], link, causes.shares[some])


def _best(groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The place of the highest score in each of the ascending `groups`; the first among equals."""
    order = np.lexsort((-scores, groups))
    return order[np.diff(groups, prepend=-1) != 0]


def _day(process: HawkesProcess, log: EventLog) -> float:
    """A day or, where times are plain numbers, a share of how long the model's own log lasted."""
    if log.dated:
        return _DAY
    return max(process.durations[-1] / _DAYS_IN_UNDATED_LOG, 10 / process.background)


def _watched(log: EventLog) -> np.ndarray:
    """[sequences] for how long each was watched, whatever a few stray times say."""
    return np.minimum(log.ends, np.ptp(np.quantile(log.clock, [0.001, 0.999], method="nearest")))


def _flapping_without_pause(stream: _Stream) -> np.ndarray:
    """[events] whether each is in a run of its marker that lasts for over a day, with no long
    pause, and far faster than markers usually come."""
    log, labels, day = stream.log, stream.labels, stream.day
    cells = log.sequences * (labels.max() + 1) + labels
    order = np.argsort(cells, kind="stable")
    times, opens_cell = log.times[order], np.diff(cells[order], prepend=-1) != 0
    starts = np.flatnonzero(opens_cell | (np.diff(times, prepend=0) > _STANDING_PAUSE * day))
    sizes = np.diff(starts, append=len(order))
    lasted = times[starts + sizes - 1] - times[starts]
    typical = np.quantile(
        np.diff(np.flatnonzero(opens_cell), append=len(order)), 0.5, method="lower"
    )
    is_fast = sizes * _watched(log).max() > _STANDING_RATE * typical * lasted
    standing = np.empty(len(order), bool)
    standing[order] = np.repeat((lasted > day) & is_fast, sizes)
    return standing


def _flapping_in_one_incident(forest: _Forest, stream: _Stream) -> np.ndarray:
    """[events] whether each has a marker that keeps coming in its incident for over a day."""
    tops, clock, labels, day = (
        ancestors(forest.parents),
        stream.log.clock,
        stream.labels,
        stream.day,
    )
    is_long = np.zeros(len(tops), bool)
    is_long[tops[clock - clock[tops] > day]] = True
    events = np.flatnonzero(is_long[tops])
    runs = pd.Series(clock[events]).groupby([tops[events], labels[events]])
    lasted = runs.transform("max") - runs.transform("min")
    standing = np.zeros(len(tops), bool)
    standing[events] = (runs.transform("size") >= _STANDING_EVENTS) & (lasted > day)
    return standing


def _join_roots(
    sure: _Forest, causes: _Causes, process: HawkesProcess, stream: _Stream, standing: np.ndarray
) -> _Forest:
    """The `sure` trees, joined where their roots are one storm, have a likely cause, or come while
    an alarm is active. The `standing` alarms take no part in that."""
    forest = sure.copy()
    is_apart = _set_apart(forest, stream, standing)
    roots = np.flatnonzero((forest.parents == NO_PARENT) & ~is_apart)
    if not len(roots):
        return forest
    storms = find_storms(process, stream.log, roots, stream.labels[roots])
    forest.chances[roots] = np.maximum(storms.chances, forest.chances[roots])
    joins = np.flatnonzero(storms.chances > _IN_STORM)
    forest.attach(roots[joins], roots[joins - 1], Link.STORM, forest.chances[roots[joins]])

    roots = np.delete(roots, joins)
    parents, clock = causes.parents[roots], stream.log.clock
    is_caused = (causes.shares[roots] > _LIKELY) & ~standing[parents]
    is_caused &= clock[roots] - clock[parents] <= stream.day
    _join_causes(forest, roots[is_caused], causes, stream.labels)
    if stream.lasted is not None:
        lasted = np.where(standing, 0, stream.lasted)
        _hold_open(forest, stream, roots[~is_caused], lasted, storms.calm_rates)
    return forest


def _set_apart(forest: _Forest, stream: _Stream, standing: np.ndarray) -> np.ndarray:
    """Make each day of a standing alarm an incident of its own, and return a mask of their events.
    One that sets off another marker, or is set off by one, stays with that."""
    forest.detach(np.flatnonzero(standing & standing[forest.parents] & (forest.parents >= 0)))
    is_apart = standing & (forest.parents == NO_PARENT)
    is_apart[forest.parents[forest.parents != NO_PARENT]] = False
    events, log = np.flatnonzero(is_apart), stream.log
    days = [log.sequences[events], stream.labels[events], log.clock[events] // stream.day]
    previous = pd.Series(events).groupby(days).shift(fill_value=NO_PARENT).to_numpy()
    follows = previous != NO_PARENT
    forest.attach(events[follows], previous[follows], Link.REPEAT, 1.0)
    return is_apart


def _hold_open(
    forest: _Forest, stream: _Stream, roots: np.ndarray, lasted: np.ndarray, rates: np.ndarray
) -> None:
    """Join the `roots` that come while an earlier alarm is active, or just as it clears. Either
    counts only for a marker to which it happens as often as in a storm, by the sequences' calm
    `rates`. Each event `lasted` so long."""
    log, labels, instant = stream.log, stream.labels, stream.instant
    markers = labels.max() + 1
    cells = pd.factorize(log.sequences * markers + labels)[0]
    watched = np.bincount(labels, _watched(log)[log.sequences] / np.bincount(cells)[cells])
    is_state = np.bincount(labels, lasted) > _STATE * watched
    alarms = np.flatnonzero((lasted > 0) & (lasted <= stream.day) & ~is_state[labels])
    # All sequences are laid end to end, on one clock.
    line = log.times + offsets_of(np.ceil(log.durations + stream.day + instant))[log.sequences]
    raised, ends, own = line[alarms], line[alarms] + lasted[alarms] + instant, labels[alarms]
    for starts in (raised, np.maximum(raised, ends - 2 * instant)):
        first, stop = (np.searchsorted(line[roots], it, side="right") for it in (starts, ends))
        expected = np.bincount(own, (ends - starts) * rates[log.sequences[alarms]], markers)
        opened = np.bincount(own, stop - first, markers)
        ratios = (opened + _HOLDING_PRIOR) / (expected + _HOLDING_PRIOR)
        holds = ratios[own] > SLOWEST_STORM
        held, counts = ranges(first[holds], (stop - first)[holds]), (stop - first)[holds]
        holders = np.repeat(alarms[holds], counts)  # If several hold a root, the latest has it.
        forest.attach(roots[held], holders, Link.ACTIVE, 1 - 1 / ratios[labels[holders]])


def _choose_roots(forest: _Forest, ties: _Ties, labels: np.ndarray) -> np.ndarray:
    """[events] the chance that each is its incident's first cause. Where several came at the first
    moment, the likeliest becomes the root: one that no other of them triggers, and whose marker
    seldom comes except to open an incident."""
    is_root = forest.parents == NO_PARENT
    # A moment opens an incident if all its events are in that of one root among them.
    tops = ancestors(forest.parents)[ties.events]
    top = tops[np.searchsorted(ties.moments, ties.moments)]
    is_one = np.bincount(ties.moments, tops != top) == 0
    opens = (is_one & (np.bincount(ties.moments, is_root[ties.events]) == 1))[ties.moments]
    events, is_free = ties.events[opens], ties.causes[opens] == NO_PARENT
    moments = pd.factorize(ties.moments[opens])[0]
    chances = is_root.astype(np.float64)
    chances[events] = 1
    openings = np.bincount(labels, chances)
    odds = (openings + _OPENING_PRIOR) / (np.bincount(labels) - openings + _OPENING_PRIOR)
    claims = odds[labels[events]] * is_free
    chances[events] = claims / np.bincount(moments, claims)[moments]
    roots, of_roots = events[_best(moments, claims)], forest.chances[events[is_root[events]]]
    forest.attach(events[is_free], roots[moments[is_free]], Link.TIE, 1.0)
    forest.attach(roots, NO_PARENT, Link.ROOT, of_roots)
    return chances


def _number_incidents(parents: np.ndarray, clock: np.ndarray) -> np.ndarray:
    """[events] the number of each one's incident: from 1, in the order of the roots' times."""
    roots = np.flatnonzero(parents == NO_PARENT)
    numbers = np.zeros(len(parents), np.int64)
    numbers[roots[np.argsort(clock[roots], kind="stable")]] = np.arange(1, len(roots) + 1)
    return numbers[ancestors(parents)]
