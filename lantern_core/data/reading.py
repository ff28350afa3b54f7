"""From the user's table to an `EventLog`, and back to the user's names and times."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from eventlens_base.ragged import offsets_of
from lantern_core.data.log import EventLog

COLUMNS = ("sequence_id", "time", "marker")
STREAM = "stream"  # the one sequence of a table that has no `sequence_id`
_NO_ATTRIBUTES = (*COLUMNS, "utc_offset")
_SECOND = np.timedelta64(1, "s")


class DataError(ValueError):
    """The data cannot be used as it is. The message says what to do."""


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

    def as_stream(self, is_stream: bool) -> "NamedLog":
        """All sequences of a stream are watched until the log's last event."""
        if not is_stream:
            return self
        log = self.log
        ends = np.maximum((log.origins + log.ends).max() - log.origins, log.ends)
        return replace(self, log=replace(log, ends=ends, is_stream=True))


def read_log(table: pd.DataFrame, seed: int, marker_names: pd.Index | None = None) -> NamedLog:
    """Sort and number a table's events, in a way that does not depend on the order of its rows.

    Tied events are shuffled, since their order in a file is arbitrary at best and a leak at worst.
    With `marker_names`, markers are numbered as in that list.
    """
    clock = read_clock(table)
    sequences, sequence_ids = number_sequences(table)
    markers, written = _number(table["marker"])

    rows = np.lexsort((clock, sequences))
    sequences, clock = sequences[rows], clock[rows]
    same = (sequences[1:] == sequences[:-1]) & (clock[1:] == clock[:-1])
    tied = np.flatnonzero(np.r_[False, same] | np.r_[same, False])
    moments = np.cumsum(np.r_[True, ~same])[tied] << 30
    for keys in (markers[rows], np.random.default_rng(seed).integers(1 << 30, size=len(rows))):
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
    return NamedLog(log, sequence_ids, marker_names, labels, clock, rows)


def read_topology(topology: pd.DataFrame) -> pd.DataFrame:
    """The links between different sequences, as text: source, target."""
    if not {"source", "target"} <= set(topology.columns):
        raise DataError("The topology needs the columns source and target.")
    links = topology[["source", "target"]].dropna().astype("str").drop_duplicates()
    return links[links["source"] != links["target"]].reset_index(drop=True)


def number_sequences(table: pd.DataFrame) -> tuple[np.ndarray, pd.Index]:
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
