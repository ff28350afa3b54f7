"""The two tests of an edge: is there a link, and does it run one way? Neither draws at random."""

import numpy as np
from scipy.special import chdtrc, chdtri, log_ndtr

from eventlens_base.arrays import Arrays
from lantern_core.models.hawkes.network import HawkesFit

FALSE_DISCOVERY_RATE = 0.05
RELATIONS = ("", "together", "triggers")
_MIXED_FROM = 3.5  # the support from which a link with no direction would show both orders
_UNDIRECTED_PRIOR = 10  # links that are taken to have no direction, besides those that look so
_LEAST_ASYMMETRY = 1.0  # however many other links run one way


def judge_edges(fit: HawkesFit, marker_count: int) -> Arrays:
    """Each candidate's `q_value` for a link, and if it has one, its `direction_q_value`; and its
    `relation`, as a place in `RELATIONS`."""
    gain = np.where(fit.source == fit.target, 0.0, fit.tests["gain"])
    tested = np.flatnonzero(gain > 0)
    # Pairs that never occurred in order were tried too. Half of all gains are zero by chance.
    possible = len(fit.curves) * marker_count * (marker_count - 1)
    link_q = np.ones(len(gain), np.float32)
    chances = chdtrc(fit.tests["freedom"][tested].astype(np.float64), 2 * gain[tested]) / 2
    link_q[tested] = q_values(chances, possible)

    linked = np.flatnonzero(link_q <= FALSE_DISCOVERY_RATE)
    freedom, z = (fit.tests[name][linked].astype(np.float64) for name in ("freedom", "asymmetry"))
    cut = FALSE_DISCOVERY_RATE * len(linked) / max(possible, 1)
    margin = np.maximum(np.sqrt(2 * gain[linked]) - np.sqrt(chdtri(freedom, 2 * cut)), 0)
    direction_q = np.full(len(gain), np.nan, np.float32)
    undirected = _undirected_share(z[fit.support[linked] >= _MIXED_FROM])
    corrected = q_values(_one_way_chance(z, margin), undirected * len(linked))
    direction_q[linked] = np.where(z >= _LEAST_ASYMMETRY, corrected, 1.0)

    relation = (link_q <= FALSE_DISCOVERY_RATE).astype(np.int8)
    relation += direction_q <= FALSE_DISCOVERY_RATE
    return {"q_value": link_q, "direction_q_value": direction_q, "relation": relation}


def q_values(p_values: np.ndarray, hypotheses: float) -> np.ndarray:
    """Benjamini and Hochberg's: the least false discovery rate at which each would pass."""
    order, q = np.argsort(p_values)[::-1], np.empty(len(p_values))
    ranks = np.arange(len(order), 0, -1)
    q[order] = np.minimum.accumulate(p_values[order] * hypotheses / ranks)
    return np.minimum(q, 1.0)


def _one_way_chance(z: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The p-value of an asymmetry, given that the edge was picked for its many forward pairs.

    With as many pairs in all, it would still have been picked down to a `z` that is lower by √2
    times its `margin` over the first test's cut, in standard errors.
    """
    return np.exp(log_ndtr(-z) - log_ndtr(np.sqrt(2) * margin - z))


def _undirected_share(z: np.ndarray) -> float:
    """Storey's estimate, on the cautious side: half of the links with no direction lean backwards.
    Where hardly any does, a few concordant cascades are enough for an edge."""
    return min(1.0, 2 * (_UNDIRECTED_PRIOR + np.count_nonzero(z <= 0)) / max(len(z), 1))
