"""The plain counts beside an edge, which a user can check without any model.

How many of the source's events did the target follow within the edge's delays? And how many would
the background alone give? That is the same count with the source's events moved to where they can
have had no effect: in a stream to other days, or other cycles of a periodic target; in cascades to
other sequences, at the same age. In a process, whose background knows no age, it is any age.
"""

from typing import NamedTuple

import numpy as np

from eventlens_base.arrays import Arrays
from eventlens_base.compiling import compiled
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.look_back import LookBack
from lantern_core.models.hawkes.network import HawkesFit
from lantern_core.models.hawkes.observation import Links, links_of, long_duration
from lantern_core.models.hawkes.significance import RELATIONS

# Why a pair that nearly always follows is not `triggers`.
UNPROVEN = ("", "background", "other causes", "no direction", "too few")
_NEARLY_ALWAYS, _FEWEST_EVENTS = 0.9, 5
_AS_OFTEN = 0.75  # of the count, from which the background alone accounts for it
_UNITS = np.array([1.0, 60.0, 3600.0, 86_400.0])
_MOVES = 8  # of each event of the source
_MOST_MOVED, _MOST_MOVED_FOR_NO_LINK = 4096, 32
_LOOK_UPS_PER_EVENT, _LOOK_UPS = 4, 2_000_000  # the work allowed for the pairs that are no link


class _Occurrences(NamedTuple):
    """A log's events in order of marker, then of sequence, then of time."""

    offsets: np.ndarray  # [markers + 1]
    sequences: np.ndarray
    times: np.ndarray
    durations: np.ndarray  # [sequences]
    any_age: float  # in a process, the age up to which moved events are spread; else zero


class _Counted(NamedTuple):
    """[pairs] each."""

    source: np.ndarray
    target: np.ndarray
    within: np.ndarray
    shifts: np.ndarray  # the unit in which a stream's events are moved; zero in cascades
    most_moved: np.ndarray


def plain_counts(fit: HawkesFit, log: EventLog, edges: Arrays) -> Arrays:
    """The columns within, source_events, followed, expected and unproven, for the `edges` that
    `describe_edges` lists. The last is a place in `UNPROVEN`.

    Every link is counted. So that the work stays linear in the events, the other pairs are counted
    until a budget is spent: first those that may nearly always follow, from the rarest source up,
    and then the best. The rest are left blank.
    """
    source, target, relation = edges["source"], edges["target"], edges["relation"]
    events, is_link = log.counts[source], relation > 0
    may_always_follow = (events >= _FEWEST_EVENTS) & (edges["count"] >= _NEARLY_ALWAYS * events)
    costs = np.where(is_link, 0, events + _MOST_MOVED_FOR_NO_LINK)
    order = np.argsort(np.where(may_always_follow | is_link, costs, np.inf), kind="stable")
    kept = order[np.cumsum(costs[order]) <= _LOOK_UPS + _LOOK_UPS_PER_EVENT * len(log.times)]
    kept = kept[np.argsort(target[kept], kind="stable")]

    by_marker, offsets = log.by_marker
    occurrences = _Occurrences(
        offsets,
        log.sequences[by_marker],
        log.times[by_marker],
        log.durations,
        long_duration(log) if fit.look_back.stepwise else 0.0,
    )
    links = links_of(log, LookBack.plain(log, 1))
    within, followed, expected = np.full((3, len(source)), np.nan)

    def pairs(at: np.ndarray, delays: np.ndarray) -> _Counted:
        is_notable = is_link[at] | (followed[at] >= _NEARLY_ALWAYS * events[at])
        most = np.where(is_notable, _MOST_MOVED, _MOST_MOVED_FOR_NO_LINK)
        ends = source[at].astype(np.int64), target[at].astype(np.int64)
        return _Counted(*ends, delays, _shifts(fit, log, target[at], delays), most)

    within[kept] = _rounded_up(edges["within"][kept], log.dated)
    followed[kept], waits = _count_followed(occurrences, links, pairs(kept, within[kept]))
    expected[kept] = _count_moved(occurrences, links, pairs(kept, within[kept]))

    # A pair that explains nothing has no delays of its own, so the waits themselves are tried.
    is_missed = ~is_link[kept] & (followed[kept] < _NEARLY_ALWAYS * events[kept])
    is_tried = is_missed & np.isfinite(waits) & (events[kept] >= _FEWEST_EVENTS)
    tried, waits = kept[is_tried], _rounded_up(1.5 * waits[is_tried], log.dated)
    by_chance = _count_moved(occurrences, links, pairs(tried, waits))
    # They are kept if chance seldom gives them, or if two jobs come in step, as a reader will see.
    periods = fit.timers.periods * fit.timers.is_job
    is_timed = (waits <= 2 * periods[target[tried]]) & (periods[source[tried]] > 0)
    is_striking = is_timed | (by_chance < events[tried] / 4)
    tried = tried[is_striking]
    within[tried] = waits[is_striking]
    followed[tried], _ = _count_followed(occurrences, links, pairs(tried, within[tried]))
    expected[tried] = _count_moved(occurrences, links, pairs(tried, within[tried]))

    reasons = {
        "": ~(followed >= _NEARLY_ALWAYS * events)
        | (events < _FEWEST_EVENTS)
        | (relation == RELATIONS.index("triggers")),
        "no direction": is_link,
        "background": expected >= _AS_OFTEN * followed,
        "other causes": edges["support"] < followed / 2,
    }
    codes = [UNPROVEN.index(name) for name in reasons]
    unproven = np.select(list(reasons.values()), codes, UNPROVEN.index("too few"))
    return {
        "within": within,
        "source_events": np.where(np.isnan(followed), np.nan, events),
        "followed": followed,
        "expected": expected,
        "unproven": unproven.astype(np.int8),
    }


def _rounded_up(delays: np.ndarray, dated: bool) -> np.ndarray:
    """To two digits: of seconds, minutes, hours or days if the log is `dated`."""
    # The bound of a bin lies a little above a delay that occurs, and that delay is enough.
    delays = np.maximum(delays.astype(np.float64), 1e-300) * (1 - 2e-5)
    units = _UNITS[np.searchsorted(_UNITS[1:], delays)] if dated else 1.0
    exponents = np.floor(np.log10(delays / units)) - 1
    digits, scales = np.ceil(delays / units / 10**exponents) * units, 10 ** np.abs(exponents)
    return np.where(exponents < 0, digits / scales, digits * scales)


def _shifts(fit: HawkesFit, log: EventLog, target: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Whole days where the log has a rhythm, whole periods of the target, and beyond `within`."""
    if not log.is_stream:
        return np.zeros(len(target))
    day = fit.spontaneous.day if fit.spontaneous and fit.spontaneous.factors.size > 1 else 0.0
    periods = fit.timers.periods[target]
    least = np.full(len(target), day or log.durations.max() / (4 * _MOVES) or 1.0)
    cycles = np.maximum(np.round(least / np.where(periods > 0, periods, np.inf)), 1)
    unit = np.where(periods > 0, cycles * periods, least)
    return unit * np.ceil(2 * within / unit)


def _count_followed(
    occurrences: _Occurrences, links: Links, pairs: _Counted
) -> tuple[np.ndarray, np.ndarray]:
    """[pairs] the source's events that the target followed in time; and the wait within which it
    followed nearly all of them, which is infinite if it did not."""
    followed, waits = np.zeros((2, len(pairs.source)))
    room = np.empty(np.diff(occurrences.offsets).max() + 1)
    _follow(occurrences, links, pairs, room, followed, waits)
    return followed, waits


@compiled(error_model="numpy")
def _follow(
    occurrences: _Occurrences,
    links: Links,
    pairs: _Counted,
    room: np.ndarray,
    followed: np.ndarray,
    waits: np.ndarray,
) -> None:
    for pair, source in enumerate(pairs.source):
        first, stop = occurrences.offsets[source], occurrences.offsets[source + 1]
        target, limit = pairs.target[pair], pairs.within[pair] * (1 + 1e-9) + links.rounding
        spare, longest = int((1 - _NEARLY_ALWAYS + 1e-9) * (stop - first)), 0.0
        for at in range(first, stop):
            wait = _wait(
                occurrences, links, target, occurrences.sequences[at], occurrences.times[at]
            )
            followed[pair] += wait <= limit
            room[at - first] = wait
            longest = max(longest, wait if wait < np.inf else 0.0)
        waits[pair], wait = np.inf, 2 * longest
        while wait > limit:  # by halves, which is as fine as it need be
            late = 0
            for at in range(stop - first):
                late += room[at] > wait / 2
            if late > spare:
                break
            waits[pair] = wait = wait / 2


@compiled(error_model="numpy")
def _count_moved(occurrences: _Occurrences, links: Links, pairs: _Counted) -> np.ndarray:
    """[pairs] how many of the source's events the target follows in time, once they are moved."""
    expected = pairs.within * 0.0
    for pair, source in enumerate(pairs.source):
        first, count = occurrences.offsets[source], occurrences.offsets[source + 1]
        count -= first
        draws, unit = min(_MOVES * count, pairs.most_moved[pair]), pairs.shifts[pair]
        for draw in range(draws):
            at = first + draw * count // draws
            sequence, age = occurrences.sequences[at], occurrences.times[at]
            if unit == 0:
                others = len(occurrences.durations) - 1
                sequence = (sequence + 1 + draw * 7919 % max(others, 1)) % (others + 1)
                if occurrences.any_age:
                    age = occurrences.any_age * (draw + 0.5) / draws
            else:  # Time is wrapped around, by whole units if the sequence has a few.
                duration = occurrences.durations[sequence]
                units = int(duration / unit)
                if units < 2:
                    age = (age + duration * (1 + draw % _MOVES) / (1 + _MOVES)) % (
                        duration + 1e-300
                    )
                else:
                    steps = 1 + draw // 2 % min(_MOVES // 2, units - 1)
                    age = (age + unit * (steps if draw % 2 else -steps)) % (units * unit)
            wait = _wait(occurrences, links, pairs.target[pair], sequence, age)
            expected[pair] += (wait <= pairs.within[pair] * (1 + 1e-9)) * count / draws
    return expected


@compiled(inline="always")
def _wait(occurrences: _Occurrences, links: Links, target: int, sequence: int, age: float) -> float:
    """Until the target next comes in this sequence or in a neighbour, or infinity."""
    wait, stop = np.inf, occurrences.offsets[target + 1]
    for link in range(links.offsets[sequence], links.offsets[sequence + 1]):
        other, now = links.others[link], age + links.shifts[link]
        tied = now + links.rounding * links.crosses[link]
        low, high = occurrences.offsets[target], stop
        while low < high:
            middle = (low + high) // 2
            own = occurrences.sequences[middle]
            if own < other or (own == other and occurrences.times[middle] <= tied):
                low = middle + 1
            else:
                high = middle
        if low < stop and occurrences.sequences[low] == other:
            wait = min(wait, occurrences.times[low] - now)
    return wait
