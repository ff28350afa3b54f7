"""Incidents: an event that nothing in the log caused, with all that descends from it.

In time order, each event's rate is shared out among the open incidents, along the edges that
trigger and along its marker's curve to itself. It joins an incident that has more than half,
and is otherwise the root of a new one. An event that is too old for its edge claims nothing.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from eventlens_base.compiling import compiled
from lantern_core.data.log import NO_PARENT, Cascades, EventLog, NamedLog, look_up
from lantern_core.models.hawkes.process import HawkesProcess, Rates

# MERGED incidents
# Incidents: an event that nothing in the log caused, with all that descends from it.
#
# In time order, each event's rate is shared out among the open incidents, along the edges that
# trigger and along its marker's curve to itself. It joins an incident that has more than half,
# and is otherwise the root of a new one. An event that is too old for its edge claims nothing.

_DEEPEST = 16  # chain of edges by which tied events are put in order
_PATIENCE = 20  # times an edge's median delay


def incident_frame(process: HawkesProcess, named: NamedLog, edges: pd.DataFrame) -> pd.DataFrame:
    """The table of `Model.incidents`."""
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


def _depths(source: np.ndarray, target: np.ndarray, marker_count: int) -> np.ndarray:
    """The longest chain of edges that leads to each marker, and zero for an unknown one."""
    depths = np.zeros(marker_count + 1, np.int64)
    for _ in range(_DEEPEST):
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
    return np.maximum(_PATIENCE * medians, 1 / process.spontaneous.rates.sum())


def _untie(named: NamedLog, depths: np.ndarray, shortest: float) -> tuple[np.ndarray, EventLog]:
    """A coarse clock gives a cause and its effect one time. Set tied events a hair apart, causes
    first, so that they count as following at the `shortest` delay. Returns their new order too."""
    log = named.log
    events = np.arange(len(log.times))
    places = events - log.moments
    tied = np.flatnonzero(np.bincount(log.moments)[log.moments] > 1)
    markers = log.markers[tied]
    events[tied] = tied[np.lexsort((named.rows[tied], markers, depths[markers], log.moments[tied]))]
    hair = log.gaps[log.gaps > 0].min(initial=shortest) / (places.max() + 2)
    return events, replace(log, times=log.times + hair * places, markers=log.markers[events])


@compiled()
def _join(
    order: np.ndarray, pairs: Rates, clock: np.ndarray, horizons: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each event's incident, from 1, its parent there, and the share of its rate behind that.
    The rates of pairs beyond their horizon are moved to the rest."""
    offsets, parents, edges, rates, rest = pairs
    incident, parent = np.zeros(len(order), np.int64), np.full(len(order), NO_PARENT, np.int64)
    confidence = np.zeros(len(order), np.float64)
    pull = np.zeros(len(order) + 1, np.float64)  # of each incident on the event at hand
    opened = 0
    for event in order:
        candidates, whole = range(offsets[event], offsets[event + 1]), rest[event]
        for at in candidates:
            whole += rates[at]
            if clock[event] - clock[parents[at]] > horizons[edges[at]]:
                rest[event], rates[at] = rest[event] + rates[at], 0.0
            pull[incident[parents[at]]] += rates[at]
        best, strongest = NO_PARENT, (0.0, 0.0)
        for at in candidates:  # the latest first
            claim = (pull[incident[parents[at]]], np.float64(rates[at]))
            # Rounding can put a neighbour's event after its effect, with no incident yet.
            if incident[parents[at]] and rates[at] and claim > strongest:
                best, strongest = parents[at], claim
        for at in candidates:
            pull[incident[parents[at]]] = 0.0

        if strongest[0] > whole / 2:
            incident[event], parent[event] = incident[best], best
            confidence[event] = strongest[0] / whole
        else:
            opened += 1
            incident[event] = opened
            confidence[event] = rest[event] / whole if whole else 1.0
    return incident, parent, confidence


# MERGED incident_summary
# What a table of incidents comes to: the incidents, their root markers, and flapping.


class IncidentSummary:
    """Of a whole table that `Model.incidents` returned. A repeat is an event whose parent has the
    same marker."""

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
        """incident, root, sequence_id, start, end, events, markers, sequences; in time order."""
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
        """marker, incidents, events, share, others, largest; most events first. `events` are all
        those of the incidents that the marker opened, and `others` those of other markers."""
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
        """marker, events, repeats, share; most repeats first."""
        events, repeats = self._count(self._markers), self._count(self._markers[self._repeats])
        columns = {"events": events, "repeats": repeats, "share": repeats / events}
        return self._ranked(columns, "repeats")

    @cached_property
    def new_markers(self) -> pd.DataFrame:
        """marker, events: those that the model never saw; most events first."""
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


# MERGED trees
# Events with their parents, as tables in the user's names and times.


def tree_frame(cascades: Cascades, ids: Any, times: np.ndarray, markers: pd.Index) -> pd.DataFrame:
    orphan = cascades.parents == NO_PARENT
    parents = markers.array.take(np.where(orphan, -1, cascades.parent_events), allow_fill=True)
    return pd.DataFrame(
        {
            "sequence_id": ids,
            "time": times,
            "marker": markers,
            "parent": parents,
            "parent_event": pd.arrays.IntegerArray(cascades.parents, orphan),
        }
    )


def continuation_frame(named: NamedLog, causes: Cascades, futures: Cascades) -> pd.DataFrame:
    """Futures that each begin with the one sequence of `named`, whose `causes` are known."""
    log, given = futures.log, len(named.rows)
    observed, latest = log.positions < given, np.minimum(log.positions, given - 1)
    cascades = Cascades(log, np.where(observed, causes.parents[latest], futures.parents))
    names = named.marker_names.append(pd.Index(named.labels).astype("str"))
    markers = names[np.where(observed, len(named.marker_names) + latest, log.markers)]
    times = named.after(latest, log.times - named.log.times[latest])
    return tree_frame(cascades, log.sequences, times, markers).assign(observed=observed)


def future_frame(named: NamedLog, new: pd.DataFrame) -> pd.DataFrame:
    """The events by which `Branching` continued a stream, each future's in order of time."""
    markers = np.concatenate([named.log.markers, new["marker"], [-1]])
    new = new.sort_values(["copy", "clock"], kind="stable")
    rows = new.groupby("copy").cumcount().astype("Int64")
    return pd.DataFrame(
        {
            "sequence_id": named.sequence_ids[new["sequence"]],
            "time": named.on_clock(new["clock"].to_numpy()),
            "marker": named.marker_names[new["marker"]],
            "parent": named.marker_names.array.take(markers[new["parent"]], allow_fill=True),
            "parent_event": rows.reindex(new["parent"]).array,
            "future": new["copy"].to_numpy(),
        }
    )
