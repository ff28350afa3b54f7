"""Which edges to show. Every table here is a subset of the run's edges, strongest first."""

import numpy as np
import pandas as pd

STANDINGS = ("triggers", "together", "candidate")
OUTCOMES = ("right", "wrong", "missed")
_ARROW = " → "
_MARKERS_ADDED_AT_ONCE = 4
_REASONS = {"together": "Linked, with no direction", "candidate": "No better than chance"}


def numbered(edges: pd.DataFrame, markers: pd.Index) -> pd.DataFrame:
    """Add `tail` and `head`, the places of source and target in `markers`, or -1."""
    return edges.assign(
        tail=markers.get_indexer(edges["source"]), head=markers.get_indexer(edges["target"])
    )


def standing(edges: pd.DataFrame) -> pd.Categorical:
    """Each edge's place among `STANDINGS`. The older check knew no `together`."""
    together = edges["relation"].eq("together").fillna(False) if "relation" in edges else False
    codes = np.where(edges["significant"], 0, np.where(together, 1, 2))
    return pd.Categorical.from_codes(codes, STANDINGS)


def ranked(edges: pd.DataFrame, by: str, standings: tuple[str, ...]) -> pd.DataFrame:
    """Add `strength`, and `place`: how many edges before it leave the same source.

    Without candidates, the edges that trigger come before the links with no direction.
    """
    pool = edges[edges["standing"].isin(standings)].sort_values(by, ascending=False, kind="stable")
    if "candidate" not in standings:
        pool = pool.sort_values("standing", kind="stable")
    return pool.assign(strength=pool[by], place=pool.groupby("tail").cumcount())


def edge_names(edges: pd.DataFrame) -> list[str]:
    return [f"{row.source}{_ARROW}{row.target}" for row in edges.itertuples()]


def named_edge(edges: pd.DataFrame, markers: pd.Index, name: str) -> pd.DataFrame:
    """The row with one of `edge_names`, or no row. A marker's own name may hold an arrow."""
    parts = name.split(_ARROW)
    for cut in range(1, len(parts)):
        tail, head = markers.get_indexer([_ARROW.join(parts[:cut]), _ARROW.join(parts[cut:])])
        if len(found := edges[(edges["tail"] == tail) & (edges["head"] == head)]):
            return found
    return edges.head(0)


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
    """Up to `most` markers, grown from the strongest edge along the strongest that lead on.

    Edges that may be chance get the room that the others leave.
    """
    ends = edges[["tail", "head"]].to_numpy()
    inside = np.zeros(ends.max(initial=0) + 1, dtype=bool)
    _grow(inside, ends[edges["standing"] != "candidate"], most)
    _grow(inside, ends, most)
    return np.flatnonzero(inside)


def _grow(inside: np.ndarray, ends: np.ndarray, most: int) -> None:
    while (room := most - inside.sum()) > 0:
        tails, heads = inside[ends[:, 0]], inside[ends[:, 1]]
        steps = np.flatnonzero(tails ^ heads)[: min(room, _MARKERS_ADDED_AT_ONCE)]
        if not len(steps) and room > 1:
            steps = np.flatnonzero(~tails)[:1]
        if not len(steps):
            break
        inside[ends[steps]] = True


def is_among(edges: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """For each edge, whether `others` has the same pair."""
    own, other = (pd.MultiIndex.from_frame(table[["tail", "head"]]) for table in (edges, others))
    return own.isin(other)


def against_truth(edges: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Significant and true edges: source, target, outcome, score, and the reason for a miss."""
    passed = edges[edges["significant"]]
    passed = passed.assign(outcome=np.where(is_among(passed, truth), "right", "wrong"), reason="")
    ends = ["tail", "head"]
    missed = truth.loc[~is_among(truth, passed), ["source", "target", *ends]]
    missed = missed.merge(edges[[*ends, "score", "standing"]], how="left").assign(outcome="missed")
    reason = missed["standing"].astype(object).map(_REASONS).fillna("Too rarely seen in this order")
    missed["reason"] = reason.mask((missed[ends] < 0).any(axis=1), "A name that the log lacks")
    columns = ["source", "target", "outcome", "score", "reason"]
    return pd.concat([passed[columns], missed[columns]], ignore_index=True)
