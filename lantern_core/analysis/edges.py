"""The network as the user sees it: tables of edges and of markers."""

from typing import Any

import numpy as np
import pandas as pd

from eventlens_base.arrays import Arrays
from lantern_core.analysis.leaders import first_shares
from lantern_core.analysis.significance import RELATIONS, judge_edges
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.network import HawkesFit

_PROVISIONAL_EDGES = 10_000
_COLUMNS = (
    *("source", "target", "score", "significant", "support", "probability", "median_delay"),
    *("generator_score", "q_value", "relation", "direction_q_value"),
    *("probability_low", "probability_high", "crossing"),
)


def provisional_edges(log: EventLog, names: pd.Index) -> pd.DataFrame:
    """A first network that needs no fit: how often the target directly follows the source."""
    later = np.flatnonzero((log.gaps > 0) & (log.markers != np.roll(log.markers, 1)))
    keys = log.markers[later - 1] * log.marker_count + log.markers[later]
    keys, counts = np.unique(keys, return_counts=True)
    best = np.argsort(-counts, kind="stable")[:_PROVISIONAL_EDGES]
    source, target = np.divmod(keys[best], log.marker_count)
    return pd.DataFrame(
        {"source": names[source], "target": names[target], "score": counts[best].astype(float)}
    )


def describe_edges(fit: HawkesFit, marker_count: int) -> Arrays:
    """The columns of the edge table, best edge first. A marker is not its own edge."""
    order = np.argsort(-fit.score, kind="stable")
    order = order[(fit.source != fit.target)[order]]
    margin = 1.96 * fit.error
    columns = judge_edges(fit, marker_count) | {
        "source": fit.source,
        "target": fit.target,
        "score": fit.score,
        "support": fit.support,
        "probability": np.minimum(fit.probability, 1),
        "probability_low": np.clip(fit.probability - margin, 0, 1),
        "probability_high": np.minimum(fit.probability + margin, 1),
        "median_delay": fit.median_delay,
    }
    if fit.crossing is not None:
        columns["crossing"] = fit.crossing
    return {name: column[order] for name, column in columns.items()}


def count_edges(edges: Arrays) -> dict[str, int]:
    _, together, triggers = np.bincount(edges["relation"], minlength=len(RELATIONS)).tolist()
    return {"candidates": len(edges["relation"]), "significant": triggers, "together": together}


def edge_frame(edges: Arrays, generator_score: np.ndarray, names: pd.Index) -> pd.DataFrame:
    figures = edges | {"generator_score": generator_score}
    columns: dict[str, Any] = {
        name: column.astype(float) for name, column in figures.items() if column.dtype.kind == "f"
    }
    columns |= {end: names[edges[end]] for end in ("source", "target")}
    columns["relation"] = pd.Index(RELATIONS)[edges["relation"]]
    columns["significant"] = edges["relation"] == RELATIONS.index("triggers")
    return pd.DataFrame({name: columns[name] for name in _COLUMNS if name in columns}, copy=False)


def marker_frame(log: EventLog, edges: Arrays, names: pd.Index) -> pd.DataFrame:
    """A marker's influence is the number of other markers' events that are put down to it."""
    return pd.DataFrame(
        {
            "marker": names,
            "events": log.counts,
            "starts": np.bincount(log.markers, first_shares(log), len(names)),
            "influence": np.bincount(edges["source"], edges["support"], len(names)),
        }
    )
