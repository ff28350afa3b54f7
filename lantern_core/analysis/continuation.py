"""Later events join a stream that has been grouped into incidents, and change none of those."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from lantern_core.analysis.incidents import Link, ancestors, carried_columns
from lantern_core.data.log import COLUMNS, NO_PARENT, number_sequences, read_clock

ABSENT = -1
_CONTEXT = 500_000  # earlier events that are grouped again with the later ones


def continue_incidents(
    earlier: pd.DataFrame, events: pd.DataFrame, group: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    """The `earlier` table of incidents, followed by those of the `events` that it lacks. `group`
    makes such a table from any log."""
    events = _as_stream(events)
    rows = rows_in(earlier, events)
    earlier = _with_later_clearing(earlier.reset_index(drop=True), events, rows)
    if (new := events[rows == ABSENT]).empty:
        return earlier

    before = earlier["time"][earlier["time"] < new["time"].min()].nlargest(_CONTEXT)
    context = np.flatnonzero(earlier["time"] >= min([*before.tail(1), new["time"].min()]))
    again = group(_append(_as_stream(earlier.take(context)), new))
    in_stream = np.r_[context, len(earlier) + np.arange(len(new)), NO_PARENT]
    added = again.iloc[len(context) :].reset_index(drop=True)
    parents = in_stream[added["parent_event"].fillna(-1).to_numpy(np.int64)]

    # An event that arrives late can be the root of known ones. They keep their root, and it joins.
    known = again.iloc[: len(context)].sort_values("time", kind="stable")
    firsts = known["incident"].drop_duplicates()
    first_known = pd.Index(firsts).get_indexer(added["incident"])
    is_late = added["is_root"].to_numpy() & (first_known >= 0)
    parents[is_late] = context[firsts.index[first_known[is_late]]]
    added.loc[is_late, "link"] = Link.LATE.name.lower()
    added.loc[first_known >= 0, "root_chance"] = 0.0

    is_root = parents == NO_PARENT
    numbers = np.r_[earlier["incident"], np.zeros(len(added), np.int64)]
    opened = added["incident"][is_root].rank().astype(np.int64)
    numbers[len(earlier) + opened.index] = earlier["incident"].max() + opened
    tops = ancestors(np.r_[np.full(len(earlier), NO_PARENT), parents])[len(earlier) :]
    added = added.assign(
        incident=numbers[tops],
        is_root=is_root,
        parent_event=pd.arrays.IntegerArray(parents, is_root.copy()),
    )
    return _append(earlier, added)


def rows_in(stream: pd.DataFrame, events: pd.DataFrame) -> np.ndarray:
    """The row of `stream` that has the sequence, time and marker of each of the `events`, or
    `ABSENT`. An event that a table has twice is two events."""
    shared = np.flatnonzero(events["time"] <= stream["time"].max())
    candidates = np.flatnonzero(stream["time"].between(events["time"].min(), events["time"].max()))
    both = _append(stream[list(COLUMNS)].take(candidates), _as_stream(events.take(shared)))
    same = both.groupby(list(COLUMNS), sort=False).ngroup().to_numpy()
    known, asked = (
        part * len(both) + pd.Series(part).groupby(part).cumcount().to_numpy()
        for part in np.split(same, [len(candidates)])
    )
    rows = np.full(len(events), ABSENT)
    rows[shared] = np.r_[candidates, ABSENT][pd.Index(known).get_indexer(asked)]
    return rows


def incidents_at(stream: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """These `rows` of a table of incidents. `parent_event` counts them, and is blank where the
    parent is not among them."""
    places = np.full(len(stream) + 1, NO_PARENT)
    places[rows] = np.arange(len(rows))
    part = stream.take(rows).reset_index(drop=True)
    parents = places[part["parent_event"].fillna(-1).to_numpy(np.int64)]
    return part.assign(parent_event=pd.arrays.IntegerArray(parents, parents == NO_PARENT))


def _as_stream(events: pd.DataFrame) -> pd.DataFrame:
    """The columns that a grouping reads, with names as text."""
    marker = events["marker"].astype("category")
    columns = {
        "sequence_id": pd.Categorical.from_codes(*number_sequences(events)),
        "time": read_clock(events) if len(events) else events["time"].to_numpy(),
        "marker": marker.cat.rename_categories(marker.cat.categories.astype("str")).array,
    }
    return pd.DataFrame(columns | carried_columns(events))


def _with_later_clearing(
    earlier: pd.DataFrame, events: pd.DataFrame, rows: np.ndarray
) -> pd.DataFrame:
    """An alarm that was still active in one export has cleared in the next."""
    if "cleared" not in earlier or "cleared" not in events:
        return earlier
    later = events["cleared"].set_axis(rows)[rows != ABSENT].reindex(earlier.index)
    return earlier.assign(cleared=earlier["cleared"].combine_first(later))


def _append(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The rows of both tables. Unlike `concat`, it keeps names as compact categories."""
    types = {
        name: pd.CategoricalDtype(column.cat.categories.union(second[name].cat.categories, False))
        for name, column in first.select_dtypes("category").items()
        if name in second
    }
    return pd.concat([first.astype(types), second.astype(types)], ignore_index=True)
