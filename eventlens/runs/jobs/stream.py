"""The stream of a run on an event log: its own events and the later ones, with their incidents.

Later files join it without retraining. An event keeps the incident that it was first given.
"""

from dataclasses import asdict, dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd

import lantern_core
from eventlens.intake import Imported
from eventlens.intake.clock import OFFSET, local_times, time_text
from eventlens.periods import events_with_file_clock
from eventlens.runs.dataset import fingerprint
from eventlens.runs.files import StoreError
from eventlens.runs.home import new_id
from eventlens.runs.run import Run

_STREAM, _ADDITIONS = "stream.parquet", "additions.parquet"
_MOST_LATE = 0.2  # of a file's events, before it is taken for another log


@dataclass(frozen=True)
class Addition:
    """What one later file adds to a stream, in counts."""

    id: str
    files: str
    first_time: str
    last_time: str
    events: int  # those that the stream lacked
    known_events: int
    incidents: int  # those that it opens
    continued: int  # earlier incidents that it adds to
    follows_gap: bool  # whether it begins after a longer silence than the stream ever had


@dataclass(frozen=True)
class Grouping:
    """Some events, and the stream in which they were grouped."""

    stream: pd.DataFrame  # from `Model.incidents`, with `utc_offset` if its files had one
    rows: np.ndarray | None = None  # of the events in it, unless they are all of it, in its order
    addition: Addition | None = None  # if the events continue a run's stream
    is_other_log: bool = False  # whether they were to continue it, and could not

    @cached_property
    def events(self) -> pd.DataFrame:
        """As `eventlens incidents` writes them."""
        own = self._at(self.rows)
        events = events_with_file_clock(own.drop(columns=OFFSET, errors="ignore"), own)
        if "local_time" in events and "cleared" in events:
            events["cleared"] = events["cleared"].dt.tz_localize("UTC")
        return events

    @cached_property
    def summary(self) -> "lantern_core.IncidentSummary":
        """Of the events, on their file's clock."""
        return _summarise(self._at(self.rows))

    @cached_property
    def whole_incidents(self) -> "Grouping":
        """These events, with all others of their incidents."""
        if self.rows is None:
            return self
        numbers = self.stream["incident"]
        return Grouping(self.stream, np.flatnonzero(numbers.isin(numbers.take(self.rows))))

    def _at(self, rows: np.ndarray | None) -> pd.DataFrame:
        from lantern_core.analysis.continuation import incidents_at

        return self.stream if rows is None else incidents_at(self.stream, rows)


def additions(run: Run) -> list[Addition]:
    """The later files that the stream of `run` holds, oldest first."""
    stored = run.read_table(_ADDITIONS)
    return [] if stored is None else [Addition(**row) for row in stored.to_dict("records")]


def with_later_events(run: Run) -> pd.DataFrame:
    """The rows that `run` was trained on, and what it keeps of the later ones."""
    table, stream = run.dataset.table(), run.read_table(_STREAM)
    if stream is None:
        return table
    later = stream.filter(["sequence_id", "time", "marker", "cleared", "severity"])[len(table) :]
    both = pd.concat([table, later], ignore_index=True)
    return both.assign(**stream.filter([OFFSET]))


def stored_stream(run: Run, model: "lantern_core.Model") -> Grouping:
    """All the events that `run` knows, grouped by its `model`."""
    stored = run.read_table(_STREAM)
    return group_alone(model, run.dataset.table()) if stored is None else Grouping(stored)


def group_alone(model: "lantern_core.Model", table: pd.DataFrame) -> Grouping:
    """The events of `table` as a log of their own, with incidents numbered from 1."""
    return Grouping(model.incidents(table).join(table.filter([OFFSET])))


def group_later(
    run: Run, model: "lantern_core.Model", table: pd.DataFrame, files: str = ""
) -> Grouping:
    """The events of `table`, from these `files`, as they continue the stream of `run`. Nothing is
    stored. They are grouped alone if the run is of cascades, or if they are another log."""
    from lantern_core.analysis.continuation import ABSENT, rows_in

    is_own = len(table) == run.dataset.report.kept and fingerprint(table) == run.dataset.fingerprint
    if not model.is_stream or (is_own and not additions(run)):
        return group_alone(model, table)
    model.incidents(table.head(1))  # which refuses another kind of times
    earlier = stored_stream(run, model).stream
    rows = rows_in(earlier, table)
    is_new = rows == ABSENT
    late = np.count_nonzero(is_new & (table["time"] < earlier["time"].max()))
    if late > max(float(np.count_nonzero(~is_new)), _MOST_LATE * len(table)):
        return Grouping(group_alone(model, table).stream, is_other_log=True)

    stream = model.incidents(table, after=earlier)
    rows[is_new] = np.arange(len(earlier), len(stream))
    if OFFSET in earlier or OFFSET in table:
        offsets = (it.reindex(columns=[OFFSET], fill_value=0) for it in (earlier, table[is_new]))
        stream[OFFSET] = pd.concat(offsets, ignore_index=True)[OFFSET]
    added, times = stream.iloc[len(earlier) :], local_times(table)
    is_continued = added["incident"] <= earlier["incident"].max()
    silence = table["time"].min() - earlier["time"].max()
    addition = Addition(
        id=new_id(),
        files=files,
        first_time=time_text(times.min()),
        last_time=time_text(times.max()),
        events=len(added),
        known_events=len(table) - len(added),
        incidents=int(added["is_root"].sum()),
        continued=added["incident"][is_continued].nunique(),
        follows_gap=bool(silence > earlier["time"].sort_values().diff().max()),
    )
    return Grouping(stream, rows, addition)


def add_to_stream(run: Run, model: "lantern_core.Model", imported: Imported) -> Grouping:
    """Like `group_later`, and store whatever continues the stream. Nothing new changes nothing."""
    with run.claimed():
        kept = imported.kept_only().table  # A run holds nothing of the rows that were left out.
        later = group_later(run, model, kept, ", ".join(imported.report.files))
        if later.addition and later.addition.events:
            _store(run, later.stream, [*additions(run), later.addition])
    return later


def undo_addition(run: Run, addition_id: str) -> None:
    """Remove the file with this id, which must be the latest: later incidents build on it."""
    with run.claimed():
        stored, stream = additions(run), run.read_table(_STREAM)
        if stream is None or stored[-1].id != addition_id:
            raise StoreError("That file is no longer the latest, so nothing was removed.")
        _store(run, stream.iloc[: -stored[-1].events], stored[:-1])


def _store(run: Run, stream: pd.DataFrame, kept: list[Addition]) -> None:
    listing = pd.DataFrame(map(asdict, kept), columns=[each.name for each in fields(Addition)])
    # A column's categories would keep the names in a file that has been removed.
    names = stream.select_dtypes("category").drop(columns="link")
    stream = stream.assign(
        **{name: it.cat.remove_unused_categories() for name, it in names.items()}
    )
    with run.changing():
        for name, table in ((_STREAM, stream), (_ADDITIONS, listing)):
            if kept:
                run.write_table(name, table)
            else:
                run.remove(name)


def _summarise(events: pd.DataFrame) -> "lantern_core.IncidentSummary":
    if OFFSET in events:
        ahead = local_times(events) - events["time"]
        events = events.assign(
            **{name: events[name] + ahead for name in ("time", "cleared") if name in events}
        )
    return lantern_core.IncidentSummary(events)
