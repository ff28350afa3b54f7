"""Which edges to show. Every table here is a subset of the run's edges, strongest first."""

import numpy as np
import pandas as pd

_MARKERS_ADDED_AT_ONCE = 4


def numbered(edges: pd.DataFrame, markers: pd.Index) -> pd.DataFrame:
    """Add `tail` and `head`, the places of source and target in `markers`, or -1."""
    return edges.assign(
        tail=markers.get_indexer(edges["source"]), head=markers.get_indexer(edges["target"])
    )


def ranked(edges: pd.DataFrame, by: str, significant_only: bool) -> pd.DataFrame:
    """Add `strength`, and `place`: how many stronger edges leave the same source."""
    pool = edges[edges["significant"]] if significant_only else edges
    pool = pool.sort_values(by, ascending=False, kind="stable")
    return pool.assign(strength=pool[by], place=pool.groupby("tail").cumcount())


def strongest(pool: pd.DataFrame, count: int, per_marker: int | None = None) -> pd.DataFrame:
    chosen = pool.head(count)
    return chosen[chosen["place"] < per_marker] if per_marker else chosen


def among(edges: pd.DataFrame, markers: np.ndarray) -> pd.DataFrame:
    return edges[edges["tail"].isin(markers) & edges["head"].isin(markers)]


def neighbourhood(edges: pd.DataFrame, centre: int, depth: int, most: int) -> np.ndarray:
    """Markers within `depth` steps of `centre`, either way. Nearer and stronger ones come first."""
    ends = edges[["tail", "head"]].to_numpy()
    found = np.array([centre])
    for _ in range(depth):
        touching = ends[np.isin(ends, found).any(axis=1)]
        found = pd.unique(np.concatenate([found, touching.ravel()]))[:most]
    return found


def readable_part(edges: pd.DataFrame, most: int) -> np.ndarray:
    """Up to `most` markers, grown from the strongest edge along the strongest that lead on."""
    ends = edges[["tail", "head"]].to_numpy()
    inside = np.zeros(ends.max(initial=0) + 1, dtype=bool)
    while (room := most - inside.sum()) > 0:
        tails, heads = inside[ends[:, 0]], inside[ends[:, 1]]
        steps = np.flatnonzero(tails ^ heads)[: min(room, _MARKERS_ADDED_AT_ONCE)]
        if not len(steps) and room > 1:
            steps = np.flatnonzero(~tails)[:1]
        if not len(steps):
            break
        inside[ends[steps]] = True
    return np.flatnonzero(inside)


def is_among(edges: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """For each edge, whether `others` has the same pair."""
    own, other = (pd.MultiIndex.from_frame(table[["tail", "head"]]) for table in (edges, others))
    return own.isin(other)
