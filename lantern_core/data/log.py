"""The log: event sequences as flat arrays, which is the form in which every model reads them.

`read_log` makes an `EventLog` of the user's table, and its `NamedLog` leads back to the user's
names and times. `Cascades` adds each event's parent, and `with_recurrence` learns how readily each
marker comes again in a sequence.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from eventlens_base.arrays import offsets_of, ranges
from lantern_core.data.ties import is_real_order, listing_direction

COLUMNS = ("sequence_id", "time", "marker")
STREAM = "stream"  # the one sequence of a table that has no `sequence_id`
_NO_ATTRIBUTES = (*COLUMNS, "utc_offset")
_MOST_STRAYS = 0.05  # of the different times, at either end
_MOST_CLUMPS = 8
_STRAY_SILENCE = 3.0  # times the length of the rest of the log
_SECOND = np.timedelta64(1, "s")
NO_PARENT = -1
_FOLLOWED_FOR = 32  # events after a marker's first
_RECURRENCE_PRIOR = 2.0  # the weight of the whole log's ratio, in expected returns
_FULL_RECURRENCE = 0.5  # of the returns that a Markov chain expects; it is only a rough guide


class DataError(ValueError):
    """The data cannot be used as it is. The message says what to do."""


class EventArrays(NamedTuple):
    """The fields of an `EventLog` that compiled loops read."""

    offsets: np.ndarray
    times: np.ndarray
    markers: np.ndarray
    marker_count: int


class HeldBack(NamedTuple):
    """By the nth of some events, its sequence has had the markers of the events
    `firsts[starts[n] : stops[n]]`."""

    firsts: np.ndarray
    starts: np.ndarray
    stops: np.ndarray


@dataclass(frozen=True)
class EventLog:
    """Sequences laid end to end, each in time order. None is empty."""

    offsets: np.ndarray  # [sequences + 1] int64
    times: np.ndarray  # [events] float64, since the sequence's first event, in the user's unit
    markers: np.ndarray  # [events] int64; `marker_count` stands for any marker unknown to a model
    marker_count: int
    origins: np.ndarray  # [sequences] the absolute time of each one's first event
    ends: np.ndarray  # [sequences] for how long each was observed from then
    dated: bool = False  # if so, absolute times are seconds since 1970
    is_stream: bool = False  # the sequences are excerpts of histories with no start and no end
    neighbours: csr_array | None = None  # [sequences, sequences] bool and symmetric: the topology
    # [markers] from 0 to 1: the factor on a marker's rate once it has occurred in its sequence.
    # `with_recurrence` sets it; until then it is empty.
    recurrence: np.ndarray = field(default_factory=lambda: np.ones(0))
    until: float = np.inf  # the absolute time at which the log ends, if its sequences share a clock
    ordered_ties: bool = False  # events of one moment are in their real order, and not shuffled

    @classmethod
    def from_zero(
        cls, offsets: np.ndarray, times: np.ndarray, markers: np.ndarray, marker_count: int
    ) -> "EventLog":
        """Sequences that all start at zero, and are observed until their last event."""
        ends = times[offsets[1:] - 1]
        return cls(offsets, times, markers, marker_count, np.zeros(len(ends)), ends)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def arrays(self) -> EventArrays:
        return EventArrays(self.offsets, self.times, self.markers, self.marker_count)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def sequences(self) -> np.ndarray:
        """The sequence of each event."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def positions(self) -> np.ndarray:
        """How many events of its sequence precede each event."""
        return np.arange(len(self.times)) - self.offsets[self.sequences]

    @cached_property
    def gaps(self) -> np.ndarray:
        """The time since the previous event; zero for a sequence's first."""
        return np.where(self.positions > 0, np.diff(self.times, prepend=0.0), 0.0)

    @cached_property
    def moments(self) -> np.ndarray:
        """For each event, the first event of its sequence that has the same time."""
        opens_moment = (self.positions == 0) | (self.gaps > 0)
        return np.maximum.accumulate(np.where(opens_moment, np.arange(len(self.times)), 0))

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of events of each marker."""
        return np.bincount(self.markers, minlength=self.marker_count)

    @cached_property
    def by_marker(self) -> tuple[np.ndarray, np.ndarray]:
        """The events in order of their markers, and where each marker's start."""
        return np.argsort(self.markers, kind="stable"), offsets_of(self.counts)

    @cached_property
    def firsts(self) -> np.ndarray:
        """Whether each event is the first with its marker in its sequence."""
        keys = self.sequences * (self.marker_count + 1) + self.markers
        return ~pd.Series(keys).duplicated().to_numpy()

    @cached_property
    def first_events(self) -> np.ndarray:
        return np.flatnonzero(self.firsts)

    @property
    def repeats(self) -> bool:
        """Whether markers mostly do recur in a sequence."""
        return bool(np.average(self.recurrence, weights=self.counts) > 0.5)

    @property
    def clock(self) -> np.ndarray:
        """The absolute time of each event."""
        return self.origins[self.sequences] + self.times

    @property
    def durations(self) -> np.ndarray:
        return self.times[self.offsets[1:] - 1]

    @property
    def silences(self) -> np.ndarray:
        """For how long each sequence had been silent when the log ended."""
        return np.maximum(self.until - self.origins - self.durations, 0.0)

    @property
    def sources(self) -> "EventLog":
        """The first event of each sequence, at its own time, and observed until the log ends."""
        return replace(self.keep(self.positions == 0), ends=self.until - self.origins)

    @property
    def followed(self) -> np.ndarray:
        """The events that have a next event."""
        return np.flatnonzero(self.positions > 0) - 1

    @cached_property
    def typical_gap(self) -> float:
        """The median positive gap, which serves the models as their unit of time."""
        positive = self.gaps[self.gaps > 0]
        return float(np.median(positive)) if len(positive) else 1.0

    @property
    def popularity(self) -> np.ndarray:
        """Each marker's share of the events that follow another, smoothed so that none is zero."""
        counts = np.bincount(self.markers[self.positions > 0], minlength=self.marker_count) + 0.5
        return counts / counts.sum()

    def events_of(self, marker: int) -> np.ndarray:
        """A marker's events, in the order of the log."""
        order, starts = self.by_marker
        return order[starts[marker] : starts[marker + 1]]

    def keys_of(self, marker: int) -> np.ndarray:
        """A marker's events as sequence + time * 1j. Complex numbers sort in the log's order."""
        events = self.events_of(marker)
        return self.sequences[events] + 1j * self.times[events]

    def latest_times(self, marker: int, sequences: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """The age at a marker's latest event in these sequences by these ages; NaN for none."""
        keys = np.append(self.keys_of(marker), np.inf)
        latest = keys[np.searchsorted(keys, sequences + 1j * ages, side="right") - 1]
        return np.where(latest.real == sequences, latest.imag, np.nan)

    def take(self, sequences: np.ndarray) -> "EventLog":
        """These sequences, in this order."""
        sizes = self.sizes[sequences]
        return self._select(sequences, sizes, ranges(self.offsets[sequences], sizes))

    def keep(self, events: np.ndarray) -> "EventLog":
        """The events of this mask. A sequence must keep its first event, or lose them all."""
        sizes = np.diff(offsets_of(events)[self.offsets])
        return self._select(np.flatnonzero(sizes), sizes[sizes > 0], events)

    def before(self, moment: float) -> "EventLog":
        """The log as it stood at this absolute time."""
        log = self.keep(self.clock < moment)
        ends = np.clip(moment - log.origins, log.durations, log.ends)
        return replace(log, ends=ends, until=min(moment, log.until))

    def since(self, moment: float) -> "EventLog":
        """The events from this absolute time on. Each sequence starts anew at its first one."""
        log = self.keep(self.clock >= moment)
        lost = log.times[log.offsets[:-1]]
        times = log.times - lost[log.sequences]
        return replace(log, times=times, origins=log.origins + lost, ends=log.ends - lost)

    def latest(self, events: int) -> "EventLog":
        """About the last so many events by the clock."""
        if len(self.times) <= events:
            return self
        return self.since(np.partition(self.clock, -events)[-events])

    def _select(self, sequences: np.ndarray, sizes: np.ndarray, events: np.ndarray) -> "EventLog":
        links = self.neighbours
        return replace(
            self,
            offsets=offsets_of(sizes),
            times=self.times[events],
            markers=self.markers[events],
            origins=self.origins[sequences],
            ends=self.ends[sequences],
            neighbours=None if links is None else links[sequences][:, sequences].sorted_indices(),
        )


@dataclass(frozen=True)
class NamedLog:
    """A log, with what it takes to report on it in the user's terms."""

    log: EventLog
    sequence_ids: pd.Index  # [sequences]
    marker_names: pd.Index  # [markers]
    labels: pd.Categorical  # [events] each event's marker as written, known to the model or not
    clock: np.ndarray  # [events] each event's time as written: float64 or datetime64
    rows: np.ndarray  # [events] each event's row in the table

    def after(self, events: np.ndarray, delays: np.ndarray) -> np.ndarray:
        """The times, on the user's clock, that lie `delays` after these events."""
        if self.log.dated:
            return self.clock[events] + np.round(delays * 1e6).astype("timedelta64[us]")
        return self.clock[events] + delays

    def silences_at(self, date: pd.Timestamp) -> np.ndarray:
        """The seconds from each sequence's last event to a `date`, or zero if that is earlier."""
        last = self.clock[self.log.offsets[1:] - 1]
        return np.maximum((date.to_datetime64() - last) / _SECOND, 0.0)

    def on_clock(self, absolute: np.ndarray) -> np.ndarray:
        """The log's absolute times, as the user would write them."""
        return (
            pd.to_datetime(absolute, unit="s").round("us").to_numpy()
            if self.log.dated
            else absolute
        )

    def attributes(self, table: pd.DataFrame) -> pd.DataFrame:
        """By sequence id, the table's further columns that are constant in each sequence."""
        further = table.drop(columns=list(_NO_ATTRIBUTES), errors="ignore").rename(columns=str)
        further = further.astype({name: "str" for name in further if further[name].dtype == object})
        by_sequence = further.take(self.rows).groupby(self.log.sequences)
        constant = by_sequence.first().loc[:, by_sequence.nunique().max() == 1]
        return constant.set_axis(self.sequence_ids.rename("sequence_id"))

    def with_topology(self, topology: pd.DataFrame | None) -> "NamedLog":
        """Link the sequences that a table from `read_topology` names, and skip its other names."""
        if topology is None:
            return self
        count = len(self.log)
        ends = np.stack([look_up(pd.Index(topology[end]), self.sequence_ids) for end in topology])
        ends = ends[:, (ends < count).all(axis=0)]
        links = csr_array((np.ones(ends.shape[1], bool), tuple(ends)), (count, count))
        return replace(self, log=replace(self.log, neighbours=(links + links.T).sorted_indices()))

    def with_strays_at_edge(self, strays: np.ndarray) -> "NamedLog":
        """The rows of this mask keep their written times, but a model sees them at the start or
        the end of the others, so that they stretch no sequence."""
        log, usual = self.log, self.log.clock[~strays[self.rows]]
        clock = log.clock.clip(usual.min(), usual.max())
        origins = clock[log.offsets[:-1]]
        times = clock - origins[log.sequences]
        ends = times[log.offsets[1:] - 1]
        log = replace(log, times=times, origins=origins, ends=ends)
        return replace(self, log=replace(log, until=_end_of(log)))

    def as_stream(self, is_stream: bool) -> "NamedLog":
        """All sequences of a stream are watched until the log's last event."""
        if not is_stream:
            return self
        log = self.log
        ends = np.maximum((log.origins + log.ends).max() - log.origins, log.ends)
        return replace(self, log=replace(log, ends=ends, is_stream=True))


@dataclass(frozen=True)
class Cascades:
    """Sequences in which each event's cause is known."""

    log: EventLog
    parents: np.ndarray  # [events] the parent's position in the sequence, or NO_PARENT

    @classmethod
    def join(cls, starts: EventLog, copies: int, new: tuple[np.ndarray, ...]) -> "Cascades":
        """Put new events (cascade, time, marker, parent), each cascade's in time order, after
        `copies` copies of each of the given starts."""
        given = starts.take(np.repeat(np.arange(len(starts)), copies))
        old = given.sequences, given.times, given.markers, np.full(len(given.times), NO_PARENT)
        cascade, *columns = map(np.concatenate, zip(old, new, strict=True))
        order, offsets = np.argsort(cascade, kind="stable"), offsets_of(np.bincount(cascade))
        times, markers, parents = (column[order] for column in columns)
        return cls(EventLog.from_zero(offsets, times, markers, starts.marker_count), parents)

    @property
    def parent_events(self) -> np.ndarray:
        """Each event's parent as a place in the log. An event with none stands for itself."""
        own = np.where(self.parents == NO_PARENT, self.log.positions, self.parents)
        return self.log.offsets[self.log.sequences] + own


def read_log(
    table: pd.DataFrame,
    seed: int,
    marker_names: pd.Index | None = None,
    ordered_ties: bool | None = None,
) -> NamedLog:
    """Sort and number a table's events.

    Tied events keep the table's order if they are `ordered_ties`, which by default the table itself
    has to show. Otherwise they are shuffled, in a way that does not depend on the order of the
    rows. With `marker_names`, markers are numbered as in that list.
    """
    clock = read_clock(table)
    sequences, sequence_ids = number_sequences(table)
    markers, written = _number(table["marker"])

    rows = np.lexsort((clock, sequences))
    sequences, clock = sequences[rows], clock[rows]
    same = (sequences[1:] == sequences[:-1]) & (clock[1:] == clock[:-1])
    tied = np.flatnonzero(np.r_[False, same] | np.r_[same, False])
    moments = np.cumsum(np.r_[True, ~same])[tied] << 30
    direction = listing_direction(sequences, rows, same)
    if ordered_ties is None:
        neighbours = markers[rows[:-1][same]], markers[rows[1:][same]]
        ordered_ties = direction != 0 and is_real_order(*neighbours, written)
    sortings = [-rows if direction < 0 else rows]
    if not ordered_ties:
        sortings = [markers[rows], np.random.default_rng(seed).integers(1 << 30, size=len(rows))]
    for keys in sortings:
        rows[tied] = rows[tied[np.argsort(moments + keys[tied], kind="stable")]]
    markers = markers[rows]

    offsets = offsets_of(np.bincount(sequences))
    origins = clock[offsets[:-1]]
    times = clock - origins[sequences]
    if dated := clock.dtype.kind == "M":
        times, origins = times / _SECOND, (origins - np.datetime64(0, "s")) / _SECOND
    labels = pd.Categorical.from_codes(markers, written)
    if marker_names is None:
        marker_names = written
    else:
        markers = look_up(written, marker_names)[markers]
    ends = times[offsets[1:] - 1]
    log = EventLog(offsets, times, markers, len(marker_names), origins, ends, dated)
    log = replace(log, until=_end_of(log), ordered_ties=ordered_ties)
    return NamedLog(log, sequence_ids, marker_names, labels, clock, rows)


def stray_times(table: pd.DataFrame) -> np.ndarray:
    """[rows] whether a row's time lies far outside the rest, as when a clock was not set.

    Such rows are a small share of the log, in a few clumps, and the silence between them and the
    rest is several times as long as the whole of the rest.
    """
    clock = read_clock(table)
    if clock.dtype.kind == "M":
        clock = (clock - np.datetime64(0, "s")) / _SECOND
    moments, none = np.unique(clock), np.zeros(len(clock), bool)
    spare = int(_MOST_STRAYS * len(moments))
    bulk = moments[len(moments) - 1 - spare] - moments[spare]
    silences = np.flatnonzero(np.diff(moments) > _STRAY_SILENCE * bulk)
    if not 0 < len(silences) <= _MOST_CLUMPS:
        return none
    first = moments[silences[silences < spare].max(initial=-1) + 1]
    last = moments[silences[silences >= spare].min(initial=len(moments) - 1)]
    strays = (clock < first) | (clock > last)
    beyond = np.maximum(first - clock[strays], clock[strays] - last)
    # The long tail of cascades that all start at zero is none of that.
    is_far = beyond.min() > _STRAY_SILENCE * (last - first)
    return strays if is_far and strays.mean() <= 2 * _MOST_STRAYS else none


def _end_of(log: EventLog) -> float:
    """The log's last time. It is unknown if each sequence has a clock of its own, which shows in
    most of them starting at the same time."""
    early, late = np.quantile(log.origins, [0.1, 0.9])
    shares_clock = log.dated or late > early
    return float((log.origins + log.durations).max()) if shares_clock else np.inf


def read_topology(topology: pd.DataFrame) -> pd.DataFrame:
    """The links between different sequences, as text: source, target."""
    if not {"source", "target"} <= set(topology.columns):
        raise DataError("The topology needs the columns source and target.")
    links = topology[["source", "target"]].dropna().astype("str").drop_duplicates()
    return links[links["source"] != links["target"]].reset_index(drop=True)


def number_sequences(table: pd.DataFrame) -> tuple[np.ndarray, pd.Index]:
    """The number of each row's sequence, and the sequences' ids."""
    if "sequence_id" in table:
        return _number(table["sequence_id"])
    return np.zeros(len(table), np.int64), pd.Index([STREAM], dtype="str")


def read_clock(table: pd.DataFrame) -> np.ndarray:
    """The table's times, once its columns have been found complete."""
    if missing := [name for name in ("time", "marker") if name not in table.columns]:
        raise DataError(
            f"The table has no column {', '.join(missing)}. It needs time and marker, "
            "and sequence_id unless it is one stream."
        )
    if table.empty:
        raise DataError("The table has no events. Give at least one row.")
    for name in table.columns.intersection(COLUMNS):
        if blanks := int(table[name].isna().sum()):
            raise DataError(f"{blanks:,} rows have no {name}. Fill them in or remove them.")
    if pd.api.types.is_datetime64_dtype(table["time"]):
        return table["time"].to_numpy()
    if pd.api.types.is_numeric_dtype(table["time"]):
        clock = table["time"].to_numpy(dtype=np.float64)
        if np.isfinite(clock).all():
            return clock
    raise DataError("Times must be finite numbers, or dates without a time zone. Convert them.")


def look_up(names: pd.Index, known: pd.Index) -> np.ndarray:
    """The place of each name among the known ones, or `len(known)` if it has none."""
    places = pc.index_in(pa.array(names), value_set=pa.array(known))
    return np.asarray(places.fill_null(len(known)), dtype=np.int64)


def _number(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Number a column's values in the order of their text."""
    codes, values = pd.factorize(column)
    ranks, names = pd.factorize(pd.Index(np.asarray(values)).astype("str"), sort=True)
    return ranks[codes].astype(np.int64), names


def lone_sources(markers: np.ndarray, marker_count: int) -> EventLog:
    """Sequences of one event each, at time zero."""
    count = len(markers)
    return EventLog.from_zero(np.arange(count + 1), np.zeros(count), markers, marker_count)


def as_observed(cascades: EventLog, sources: EventLog) -> EventLog:
    """The `cascades` that were grown from these `sources`, up to the end of the sources' log."""
    return cascades.keep(cascades.times <= sources.silences[cascades.sequences])


def with_recurrence(log: EventLog, repeats: bool | None) -> EventLog:
    """The log with its `recurrence`: learned, or as the user says. `False` drops the repeats."""
    if repeats is False:
        return replace(log.keep(log.firsts), recurrence=np.zeros(log.marker_count))
    if repeats or log.is_stream:
        return replace(log, recurrence=np.ones(log.marker_count))
    if log.firsts.all():
        return replace(log, recurrence=np.zeros(log.marker_count))
    returned, expected = _returns(log)
    votes = _RECURRENCE_PRIOR / np.maximum(
        expected, _RECURRENCE_PRIOR
    )  # so that no one marker decides
    overall = votes @ returned / (votes @ expected)
    ratio = (returned + _RECURRENCE_PRIOR * overall) / (expected + _RECURRENCE_PRIOR)
    return replace(log, recurrence=np.minimum(ratio / _FULL_RECURRENCE, 1.0))


def _returns(log: EventLog) -> tuple[np.ndarray, np.ndarray]:
    """For each marker, in how many sequences it came a second time, and in how many a Markov
    chain expects it to. A sequence counts once, so that no single one decides."""
    count, steps = log.marker_count, log.followed
    chain = csr_array(
        (np.ones(len(steps)), (log.markers[steps], log.markers[steps + 1])), (count,) * 2
    )
    totals, popularity = chain.sum(axis=1) + 1, log.popularity
    has_next = np.append(log.positions[1:] > 0, False)
    returned, expected = np.zeros((2, count))
    at = np.flatnonzero(log.firsts & has_next)
    awaited = log.markers[at]
    for _ in range(_FOLLOWED_FOR):
        if not len(at):
            break
        latest, came = log.markers[at], log.markers[at + 1] == awaited
        chances = (chain[latest, awaited] + popularity[awaited]) / totals[latest]
        expected += np.bincount(awaited, chances, count)
        returned += np.bincount(awaited, came, count)
        waiting = ~came & has_next[at + 1]
        at, awaited = at[waiting] + 1, awaited[waiting]
    return returned, expected


def held_back(log: EventLog, recurrence: np.ndarray, events: np.ndarray) -> HeldBack:
    """The markers that the sequence of each of these `events` has had by then. None is listed if
    every marker's `recurrence` is 1, as none is ever held back then."""
    firsts = events[:0] if recurrence.min() == 1 else log.first_events
    starts = log.offsets[log.sequences[events]]
    return HeldBack(firsts, np.searchsorted(firsts, starts), np.searchsorted(firsts, events + 1))
