"""Which edges to show, and what to call them.

Every table of edges here is a part of a run's, strongest first. Markers go by their places in the
list of the run's markers: an edge leads from its `tail` to its `head`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from lantern_core import Strengths

STANDINGS = ("triggers", "together", "candidate")
OUTCOMES = ("right", "wrong", "missed")
_ARROW, _LINK = " → ", " ↔ "
_MARKERS_ADDED_AT_ONCE = 4
_REASONS = {"together": "Linked, with no direction", "candidate": "No better than chance"}


def numbered(edges: pd.DataFrame, markers: pd.Index) -> pd.DataFrame:
    """The `edges` with `tail` and `head`: the places of source and target in `markers`, or -1."""
    return edges.assign(
        tail=markers.get_indexer(edges["source"]), head=markers.get_indexer(edges["target"])
    )


def standing(edges: pd.DataFrame) -> pd.Categorical:
    """Which of `STANDINGS` each of the `edges` has."""
    together = edges["relation"] == "together"
    codes = np.where(edges["significant"], 0, np.where(together, 1, 2))
    return pd.Categorical.from_codes(codes, STANDINGS)


def ranked(edges: pd.DataFrame, by: str, standings: tuple[str, ...]) -> pd.DataFrame:
    """The `edges` of these `standings`, sorted `by` a column, which is copied to `strength`.

    Each gets a `place`: how many edges before it leave the same source.
    Without candidates, the edges that trigger come before the links with no direction.
    """
    pool = edges[edges["standing"].isin(standings)].sort_values(by, ascending=False, kind="stable")
    if "candidate" not in standings:
        pool = pool.sort_values("standing", kind="stable")
    return pool.assign(strength=pool[by], place=pool.groupby("tail").cumcount())


def changes_in_order(strengths: "Strengths") -> pd.DataFrame:
    """The table of `strengths.changes()` with each edge's `standing`, the surest change first."""
    directed = strengths.edges["significant"]  # The others of these linked edges are together.
    changes = strengths.changes().assign(standing=np.where(directed, "triggers", "together"))
    return changes.sort_values("change_q_value", kind="stable")


def edge_names(edges: pd.DataFrame) -> list[str]:
    """What the page's address calls each of the `edges`."""
    return [f"{row.source}{_ARROW}{row.target}" for row in edges.itertuples()]


def edge_labels(edges: pd.DataFrame, spell: Callable[[str], str] = str) -> list[str]:
    """What a reader sees for each of the `edges`: `a → b`, or `a ↔ b` if it has no direction.

    Each marker's name goes through `spell`.
    """
    signs = np.where(edges["standing"] == "together", _LINK, _ARROW)
    return [
        f"{spell(source)}{sign}{spell(target)}"
        for source, sign, target in zip(edges["source"], signs, edges["target"], strict=True)
    ]


def named_edge(edges: pd.DataFrame, markers: pd.Index, name: str) -> pd.DataFrame:
    """The row of `edges` that `edge_names` calls `name`, or no row."""
    parts = name.split(_ARROW)
    for cut in range(1, len(parts)):  # A marker's own name may hold an arrow.
        tail, head = markers.get_indexer([_ARROW.join(parts[:cut]), _ARROW.join(parts[cut:])])
        if len(found := edges[(edges["tail"] == tail) & (edges["head"] == head)]):
            return found
    return edges.head(0)


def strongest(pool: pd.DataFrame, count: int, per_marker: int | None = None) -> pd.DataFrame:
    """The first `count` of a `ranked` `pool`, with at most `per_marker` from each source."""
    chosen = pool.head(count)
    return chosen[chosen["place"] < per_marker] if per_marker else chosen


def among(edges: pd.DataFrame, markers: np.ndarray) -> pd.DataFrame:
    """The `edges` with both ends among `markers`."""
    return edges[edges["tail"].isin(markers) & edges["head"].isin(markers)]


def neighbourhood(edges: pd.DataFrame, centre: int, depth: int, most: int) -> np.ndarray:
    """Up to `most` markers within `depth` steps of `centre`, along `edges` either way.

    Nearer and stronger ones come first.
    """
    ends = edges[["tail", "head"]].to_numpy()
    found = np.array([centre])
    for _ in range(depth):
        touching = ends[np.isin(ends, found).any(axis=1)]
        found = pd.unique(np.concatenate([found, touching.ravel()]))[:most]
    return found


def readable_part(edges: pd.DataFrame, most: int) -> np.ndarray:
    """Up to `most` markers, grown from the strongest of `edges` along the strongest that lead on.

    Edges that may be chance get the room that the others leave.
    """
    ends = edges[["tail", "head"]].to_numpy()
    inside = np.zeros(ends.max(initial=0) + 1, dtype=bool)
    _grow(inside, ends[edges["standing"] != "candidate"], most)
    _grow(inside, ends, most)
    return np.flatnonzero(inside)


def is_among(edges: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """For each of the `edges`, whether `others` has the same pair."""
    own, other = (pd.MultiIndex.from_frame(table[["tail", "head"]]) for table in (edges, others))
    return own.isin(other)


def against_truth(edges: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the `edges` that is significant, and for each other edge of the `truth`.

    Its columns are source, target, outcome (one of `OUTCOMES`), score, and the reason for a miss.
    """
    passed = edges[edges["significant"]]
    passed = passed.assign(outcome=np.where(is_among(passed, truth), "right", "wrong"), reason="")
    ends = ["tail", "head"]
    missed = truth.loc[~is_among(truth, passed), ["source", "target", *ends]]
    missed = missed.merge(edges[[*ends, "score", "standing"]], how="left").assign(outcome="missed")
    reason = missed["standing"].astype(object).map(_REASONS).fillna("Too rarely seen in this order")
    missed["reason"] = reason.mask((missed[ends] < 0).any(axis=1), "A name that the log lacks")
    columns = ["source", "target", "outcome", "score", "reason"]
    return pd.concat([passed[columns], missed[columns]], ignore_index=True)


def _grow(inside: np.ndarray, ends: np.ndarray, most: int) -> None:
    """Mark more markers as `inside`: the far ends of edges that leave it, or else a new pair."""
    while (room := most - inside.sum()) > 0:
        tails, heads = inside[ends[:, 0]], inside[ends[:, 1]]
        steps = np.flatnonzero(tails ^ heads)[: min(room, _MARKERS_ADDED_AT_ONCE)]
        if not len(steps) and room > 1:
            steps = np.flatnonzero(~tails)[:1]
        if not len(steps):
            break
        inside[ends[steps]] = True
