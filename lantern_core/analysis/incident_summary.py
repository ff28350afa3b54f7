"""What a table of incidents comes to: the incidents, their root markers, and flapping."""

from functools import cached_property

import numpy as np
import pandas as pd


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
