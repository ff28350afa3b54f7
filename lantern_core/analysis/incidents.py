"""Incidents: an event that nothing in the log caused, with all that descends from it.

In time order, each event's rate is shared out among the open incidents, along the edges that
trigger and along its marker's curve to itself. It joins an incident that has more than half,
and is otherwise the root of a new one. An event that is too old for its edge claims nothing.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from eventlens_base.compiling import compiled
from lantern_core.data.log import NO_PARENT, EventLog, NamedLog, look_up
from lantern_core.models.hawkes.process import HawkesProcess, Rates

_LONGEST_CHAIN = 16  # of edges by which tied events are put in order
_HORIZON = 20  # times an edge's median delay


def incident_frame(process: HawkesProcess, named: NamedLog, edges: pd.DataFrame) -> pd.DataFrame:
    """The table of `Model.incidents` for the log `named`, by the `process` and those of its `edges`
    that are significant."""
    triggers = edges[edges["significant"]]
    source, target = (look_up(triggers[end], named.marker_names) for end in ("source", "target"))
    markers = np.arange(named.log.marker_count)
    found = process.find(np.r_[source, markers], np.r_[target, markers])
    followed = np.zeros(len(process.targets), dtype=bool)
    followed[found[found >= 0]] = True

    events, log = _untie(named, _depths(source, target, len(markers)), process.bounds[1])
    order = np.argsort(log.clock, kind="stable")
    pairs = process.rates(log, followed)
    incident, parent, confidence = _join(order, pairs, log.clock, _horizons(process))

    rows, is_root, is_new = named.rows[events], parent == NO_PARENT, log.markers == len(markers)
    columns = {
        "sequence_id": pd.Categorical.from_codes(log.sequences, named.sequence_ids),
        "time": named.clock,
        "marker": named.labels[events],
        "incident": incident,
        "is_root": is_root,
        "parent_event": pd.arrays.IntegerArray(rows[parent], is_root),
        "confidence": np.where(is_new, 0.0, confidence.round(4)),
        "is_new": is_new,
    }
    by_row = np.empty_like(rows)
    by_row[rows] = np.arange(len(rows))
    return pd.DataFrame(columns).take(by_row).reset_index(drop=True)


class IncidentSummary:
    """What a table of incidents comes to: the incidents, their root markers, and flapping.

    A repeat is an event whose parent has the same marker.

    Args:
        events: A whole table that `Model.incidents` returned. It is kept as `events`.
    """

    def __init__(self, events: pd.DataFrame) -> None:
        self.events = events
        self._markers, names = pd.factorize(events["marker"])
        self._names = pd.Index(np.asarray(names), name="marker").astype("str")
        self._incident = events["incident"].to_numpy() - 1
        roots = np.flatnonzero(events["is_root"])
        self._roots = roots[np.argsort(self._incident[roots])]  # [incidents] the row of each root
        parents = events["parent_event"].fillna(0).to_numpy(np.int64)
        self._repeats = ~events["is_root"].to_numpy() & (self._markers[parents] == self._markers)

    @cached_property
    def counts(self) -> dict[str, int]:
        """Each event is one of the `incidents`' roots, one of the `repeats`, or `triggered` by
        another marker. Those `alone` are a whole incident; `new` ones have an unknown marker."""
        events, incidents, repeats = len(self.events), len(self._roots), int(self._repeats.sum())
        return {
            "events": events,
            "incidents": incidents,
            "repeats": repeats,
            "triggered": events - incidents - repeats,
            "alone": int((self._sizes == 1).sum()),
            "new": int(self.events["is_new"].sum()),
        }

    @cached_property
    def incidents(self) -> pd.DataFrame:
        """A row for each incident, in time order: incident, root, sequence_id, start, end, and the
        numbers of its events, markers and sequences."""
        roots = self.events.take(self._roots).reset_index(drop=True)
        columns = {
            "incident": roots["incident"],
            "root": roots["marker"],
            "sequence_id": roots["sequence_id"],
            "start": roots["time"],
            "end": self.events["time"].groupby(self._incident).max(),
            "events": self._sizes,
            "markers": self._distinct(self._markers),
            "sequences": self._distinct(pd.factorize(self.events["sequence_id"])[0]),
        }
        return pd.DataFrame(columns)

    @cached_property
    def roots(self) -> pd.DataFrame:
        """A row for each marker that opened an incident, most events first: marker, incidents,
        events, share, others, largest. `events` are all those of its incidents, and `others` those
        of other markers."""
        openers = self._markers[self._roots]
        root_markers, largest = openers[self._incident], np.zeros(len(self._names), np.int64)
        np.maximum.at(largest, openers, self._sizes)
        columns = {
            "incidents": self._count(openers),
            "events": self._count(root_markers),
            "share": self._count(root_markers) / len(self.events),
            "others": self._count(root_markers[root_markers != self._markers]),
            "largest": largest,
        }
        return self._ranked(columns, "events")

    @cached_property
    def flapping(self) -> pd.DataFrame:
        """A row for each marker that repeats, most repeats first: marker, events, repeats,
        share."""
        events, repeats = self._count(self._markers), self._count(self._markers[self._repeats])
        columns = {"events": events, "repeats": repeats, "share": repeats / events}
        return self._ranked(columns, "repeats")

    @cached_property
    def new_markers(self) -> pd.DataFrame:
        """A row for each marker that the model never saw, most events first: marker, events."""
        return self._ranked({"events": self._count(self._markers[self.events["is_new"]])}, "events")

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self._incident)

    def _count(self, markers: np.ndarray) -> np.ndarray:
        return np.bincount(markers, minlength=len(self._names))

    def _distinct(self, codes: np.ndarray) -> np.ndarray:
        """How many different codes each incident has."""
        stride = codes.max() + 1
        return np.bincount(pd.unique(self._incident * stride + codes) // stride)

    def _ranked(self, columns: dict[str, np.ndarray], by: str) -> pd.DataFrame:
        table = pd.DataFrame(columns, self._names)[columns[by] > 0]
        return table.sort_values([by, "marker"], ascending=[False, True]).reset_index()


def _depths(source: np.ndarray, target: np.ndarray, marker_count: int) -> np.ndarray:
    """The longest chain of edges that leads to each marker, and zero for an unknown one."""
    depths = np.zeros(marker_count + 1, np.int64)
    for _ in range(_LONGEST_CHAIN):
        np.maximum.at(depths, target, depths[source] + 1)
    return depths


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


def _untie(named: NamedLog, depths: np.ndarray, shortest: float) -> tuple[np.ndarray, EventLog]:
    """A coarse clock gives a cause and its effect one time. Set tied events slightly apart, causes
    first, so that they count as following at the `shortest` delay. Returns their new order, and the
    log in that order."""
    log = named.log
    events = np.arange(len(log.times))
    places = events - log.moments
    tied = np.flatnonzero(np.bincount(log.moments)[log.moments] > 1)
    markers = log.markers[tied]
    events[tied] = tied[np.lexsort((named.rows[tied], markers, depths[markers], log.moments[tied]))]
    step = log.gaps[log.gaps > 0].min(initial=shortest) / (places.max() + 2)
    return events, replace(log, times=log.times + step * places, markers=log.markers[events])


@compiled()
def _join(
    order: np.ndarray, pairs: Rates, clock: np.ndarray, horizons: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each event's incident, from 1, its parent there, and the share of its rate behind that.
    The rates of pairs beyond their horizon are moved to the rest."""
    offsets, parents, edges = pairs.offsets, pairs.parents, pairs.edges
    rates, rest = pairs.rates, pairs.rest
    incident, parent = np.zeros(len(order), np.int64), np.full(len(order), NO_PARENT, np.int64)
    confidence = np.zeros(len(order), np.float64)
    by_incident = np.zeros(len(order) + 1, np.float64)  # what each adds to the rate at hand
    opened = 0
    for event in order:
        candidates, whole = range(offsets[event], offsets[event + 1]), rest[event]
        for at in candidates:
            whole += rates[at]
            if clock[event] - clock[parents[at]] > horizons[edges[at]]:
                rest[event], rates[at] = rest[event] + rates[at], 0.0
            by_incident[incident[parents[at]]] += rates[at]
        best, strongest = NO_PARENT, (0.0, 0.0)
        for at in candidates:  # the latest first
            claim = (by_incident[incident[parents[at]]], np.float64(rates[at]))
            # Rounding can put a neighbour's event after its effect, with no incident yet.
            if incident[parents[at]] and rates[at] and claim > strongest:
                best, strongest = parents[at], claim
        for at in candidates:
            by_incident[incident[parents[at]]] = 0.0

        if strongest[0] > whole / 2:
            incident[event], parent[event] = incident[best], best
            confidence[event] = strongest[0] / whole
        else:
            opened += 1
            incident[event] = opened
            confidence[event] = rest[event] / whole if whole else 1.0
    return incident, parent, confidence
