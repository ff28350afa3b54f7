"""From the user's table to an `EventLog`, and back to the user's names and times."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens_base.ragged import offsets_of
from lantern_core.data.log import EventLog

COLUMNS = ("sequence_id", "time", "marker")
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
    attributes: pd.DataFrame  # [sequences] the further columns that are constant in each sequence

    def after(self, events: np.ndarray, delays: np.ndarray) -> np.ndarray:
        """The times, on the user's clock, that lie `delays` after these events."""
        if self.log.dated:
            return self.clock[events] + np.round(delays * 1e6).astype("timedelta64[us]")
        return self.clock[events] + delays


def read_log(table: pd.DataFrame, seed: int, marker_names: pd.Index | None = None) -> NamedLog:
    """Sort and number a table's events, in a way that does not depend on the order of its rows.

    Tied events are shuffled, since their order in a file is arbitrary at best and a leak at worst.
    With `marker_names`, markers are numbered as in that list.
    """
    clock = read_clock(table)
    sequences, sequence_ids = _number(table["sequence_id"])
    markers, written = _number(table["marker"])

    order = np.lexsort((markers, clock, sequences))
    sequences, clock = sequences[order], clock[order]
    opens_moment = np.r_[True, (sequences[1:] != sequences[:-1]) | (clock[1:] != clock[:-1])]
    draws = np.random.default_rng(seed).integers(1 << 30, size=len(order))
    markers = markers[order[np.argsort((np.cumsum(opens_moment) << 30) + draws, kind="stable")]]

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
    by_sequence = table.drop(columns=list(COLUMNS)).take(order).groupby(sequences)
    attributes = by_sequence.first().loc[:, by_sequence.nunique().max() == 1]
    return NamedLog(log, sequence_ids, marker_names, labels, clock, attributes)


def read_clock(table: pd.DataFrame) -> np.ndarray:
    """The table's times, once its columns have been found complete."""
    if missing := [name for name in COLUMNS if name not in table.columns]:
        raise DataError(
            f"The table has no column {', '.join(missing)}. It needs {', '.join(COLUMNS)}."
        )
    if table.empty:
        raise DataError("The table has no events. Give at least one row.")
    for name in COLUMNS:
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
