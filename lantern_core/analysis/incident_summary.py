"""What a table of incidents comes to, and what cutting at a fixed pause would give instead."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

_EQUALLY_LIKELY = 0.5  # of the root's chance of being the first cause
_DATED_PAUSES = (60.0, 600.0, 3600.0)  # seconds
# The words for a severity, by how they begin, the mildest first.
_SEVERITIES = (
    "clear|ok|normal|none|indeterminate|unknown|not classified",
    "trace",
    "debug",
    "info",
    "notice",
    "low",
    "warn",
    "minor",
    "medium|moderate|average",
    "err",
    "major|high",
    "severe|highest|very high|urgent",
    "crit",
    "alert",
    "fatal|emerg|disaster|panic|blocker",
)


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
        numbers = events["incident"].to_numpy()
        self._incident = (np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]
        # [incidents] the row of each root. In a part of a stream, the first event with no parent
        # there stands in for a root that came before it.
        orphans = np.flatnonzero(events["parent_event"].isna())
        ranks = events["time"].to_numpy()[orphans], ~events["is_root"].to_numpy()[orphans]
        orphans = orphans[np.lexsort((*ranks, self._incident[orphans]))]
        self._roots = orphans[np.diff(self._incident[orphans], prepend=-1) > 0]
        parents = events["parent_event"].to_numpy(np.int64, na_value=-1)
        self._repeats = (parents >= 0) & (self._markers[parents] == self._markers)

    @cached_property
    def counts(self) -> dict[str, int]:
        """Each event is one of the `incidents`' roots, one of the `repeats`, or `triggered`: it
        follows another marker. Those `alone` are a whole incident; `new` ones have an unknown
        marker."""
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
        """A row for each incident, by number: incident, root, sequence_id, start, end, the numbers
        of its events, markers and sequences, likely_roots (how many markers are about as likely as
        the root, with it), and is_standing. If the events have them, also cleared, which is blank
        while an alarm is active, and the worst severity."""
        events, roots = self.events, self.events.take(self._roots).reset_index(drop=True)
        columns = {
            "incident": roots["incident"],
            "root": roots["marker"],
            "sequence_id": roots["sequence_id"],
            "start": events["time"].groupby(self._incident).min(),
            "end": events["time"].groupby(self._incident).max(),
            "events": self._sizes,
            "markers": self._distinct(self._markers),
            "sequences": self._distinct(pd.factorize(events["sequence_id"])[0]),
            "likely_roots": np.bincount(self._incident[self._is_likely_root]),
            "is_standing": np.bincount(self._incident, events["is_standing"]) == self._sizes,
        }
        if "cleared" in events:
            columns["cleared"] = self._clearing.groupby(self._incident).max(skipna=False)
        if "severity" in events:
            severities = events["severity"].astype(pd.CategoricalDtype(self.severities, True))
            columns["severity"] = severities.groupby(self._incident).max()
        return pd.DataFrame(columns)

    @cached_property
    def likely_roots(self) -> pd.DataFrame:
        """The events that are at least half as likely as their root to be the first cause, with the
        roots themselves: incident, marker, root_chance."""
        likely = self.events.loc[self._is_likely_root, ["incident", "marker", "root_chance"]]
        return likely.sort_values(["incident", "root_chance"], ascending=[True, False])

    @cached_property
    def severities(self) -> list[str]:
        """The events' severities, the mildest first. Known words go by their meaning. Of numbers,
        the rarer end is the worse, except that P1 and Sev 1 are always the worst."""
        if "severity" not in self.events:
            return []
        counts = self.events["severity"].value_counts()
        return _mildest_first(counts[counts > 0])

    @cached_property
    def roots(self) -> pd.DataFrame:
        """A row for each marker that opened an incident, most events first: marker, incidents,
        events, share, others, largest. `events` are all those of its incidents, and `others` those
        of other markers. An incident whose root is not among the events does not count."""
        has_root = self.events["is_root"].to_numpy()[self._roots]
        counted, openers = has_root[self._incident], self._markers[self._roots[has_root]]
        root_markers = self._markers[self._roots][self._incident[counted]]
        largest = np.zeros(len(self._names), np.int64)
        np.maximum.at(largest, openers, self._sizes[has_root])
        columns = {
            "incidents": self._count(openers),
            "events": self._count(root_markers),
            "share": self._count(root_markers) / len(self.events),
            "others": self._count(root_markers[root_markers != self._markers[counted]]),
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
    def standing(self) -> pd.DataFrame:
        """A row for each marker and sequence where it kept coming for over a day, most events
        first: marker, sequence_id, start, end, events."""
        times = self.events[self.events["is_standing"]].groupby(["marker", "sequence_id"])["time"]
        table = times.agg(start="min", end="max", events="size")
        return table.sort_values("events", ascending=False, kind="stable").reset_index()

    @cached_property
    def new_markers(self) -> pd.DataFrame:
        """A row for each marker that the model never saw, most events first: marker, events."""
        return self._ranked({"events": self._count(self._markers[self.events["is_new"]])}, "events")

    @cached_property
    def usual_pauses(self) -> tuple[float, ...]:
        """A short, a middling and a long pause to compare with. In a dated log they are a minute,
        ten minutes and an hour, and otherwise powers of ten up to the mean wait for an incident."""
        if self.events["time"].dtype.kind == "M":
            return _DATED_PAUSES
        gaps = self._in_order[1]
        wait = gaps[np.isfinite(gaps)].sum() / len(self._roots) or 1.0
        return tuple(10.0 ** (np.floor(np.log10(wait)) + np.arange(-2, 1)))

    def fixed_pauses(self, pauses: Iterable[float] | None = None) -> pd.DataFrame:
        """Compare with cutting each sequence wherever it is silent for longer than a fixed pause.

        Args:
            pauses: In the log's unit, or in seconds if it has dates. By default `usual_pauses`.

        Returns:
            A row for each: pause, incidents, largest, longest (in the same unit), splits (how many
            of our incidents it cuts apart), merges (how many of its own hold several of ours).
        """
        ours, gaps = self._in_order
        rows = []
        for pause in self.usual_pauses if pauses is None else pauses:
            opens = gaps > pause
            theirs, count = np.cumsum(opens) - 1, int(opens.sum())
            changes = opens | (ours != np.roll(ours, 1))
            shared = pd.unique(ours[changes] * count + theirs[changes])
            row = {
                "pause": pause,
                "incidents": count,
                "largest": np.bincount(theirs).max(),
                "longest": np.bincount(theirs, np.where(opens, 0, gaps)).max(),
                "splits": np.count_nonzero(np.bincount(shared // count) > 1),
                "merges": np.count_nonzero(np.bincount(shared % count) > 1),
            }
            rows.append(row)
        return pd.DataFrame(rows)

    @cached_property
    def _in_order(self) -> tuple[np.ndarray, np.ndarray]:
        """By sequence and time, each event's incident and the pause before it."""
        sequences = self.events["sequence_id"].astype("category").cat.codes.to_numpy()
        times = self.events["time"].to_numpy()
        order = np.lexsort((times, sequences))
        gaps = np.diff(times[order])
        if times.dtype.kind == "M":
            gaps = gaps / np.timedelta64(1, "s")
        gaps = np.where(np.diff(sequences[order]) == 0, gaps, np.inf)
        return self._incident[order], np.r_[np.inf, gaps]

    @cached_property
    def _is_likely_root(self) -> np.ndarray:
        chances = self.events["root_chance"].to_numpy()
        least = _EQUALLY_LIKELY * chances[self._roots]
        is_likely = (chances > 0) & (chances >= least[self._incident])
        is_likely[self._roots] = True
        return is_likely

    @cached_property
    def _clearing(self) -> pd.Series:
        """A marker that never clears is a notice and no alarm, so it ends when it comes."""
        cleared = self.events["cleared"]
        clears = self._count(self._markers[cleared.notna()]) > 0
        return cleared.where(clears[self._markers], self.events["time"])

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


def _mildest_first(counts: pd.Series) -> list[str]:
    """The severities that have these `counts`, in order. Among equals, the rarer is worse."""
    names = pd.Series(counts.index, counts.index, dtype="str").str.lower()
    ranks = pd.Series(np.nan, counts.index)
    for rank, words in enumerate(_SEVERITIES):
        ranks[names.str.contains(rf"(?:^|[^a-z])(?:{words})")] = rank
    numbers = names.str.extract(r"(\d+(?:\.\d+)?)", expand=False).astype(float)
    if ranks.isna().all() and numbers.notna().any():
        known = numbers.notna()
        middle = (numbers.min() + numbers.max()) / 2
        is_low_rare = np.average(numbers[known], weights=counts[known]) > middle
        is_ranking = names.str.startswith(("p", "s")).any()
        ranks = -numbers if is_low_rare or is_ranking else numbers
    return ranks.sort_values(na_position="first", kind="stable").index.tolist()
