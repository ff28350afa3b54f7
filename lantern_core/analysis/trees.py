"""Events with their parents, as tables in the user's names and times."""

from typing import Any

import numpy as np
import pandas as pd

from lantern_core.data.cascades import NO_PARENT, Cascades
from lantern_core.data.reading import NamedLog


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
