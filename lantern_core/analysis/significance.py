"""Which edges are stronger than those that the same fit finds in a log of shuffled markers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import xlogy

from eventlens_base.progress import Span
from lantern_core.data.log import EventLog
from lantern_core.data.recurrence import with_recurrence
from lantern_core.models.hawkes.em import HawkesFit

FALSE_DISCOVERY_RATE = 0.05
MOST_COPIES = 20
_PAIRS_IN_ALL_COPIES = 600_000


def count_copies(pairs: int) -> int:
    """A large log has enough chance edges in one shuffled copy; a small one needs many."""
    return int(np.clip(_PAIRS_IN_ALL_COPIES // max(pairs, 1), 1, MOST_COPIES))


def surprise(table: HawkesFit) -> np.ndarray:
    """How far each edge's support exceeds what the popularity of its two ends would give it."""
    source, target = table.pairs.source, table.pairs.target
    support = np.where(source == target, 0.0, table.support)
    expected = np.bincount(source, support)[source] * np.bincount(target, support)[target]
    expected = expected / max(support.sum(), 1e-300) + 1e-300
    deviance = xlogy(support, support / expected) - (support - expected)
    # Single precision makes edges that differ only by rounding pass or fail together.
    return np.where(support > expected, deviance, 0.0).astype(np.float32)


def significant_edges(
    log: EventLog,
    repeats: bool,
    table: HawkesFit,
    refit: Callable[[EventLog, Span], HawkesFit],
    rng: np.random.Generator,
    span: Span,
) -> np.ndarray:
    """A mask of the most edges whose estimated share of chance finds is within the limit."""
    copies = count_copies(len(table.shares))
    by_chance = []
    for part in span.parts(copies):
        shuffled = with_recurrence(replace(log, markers=rng.permutation(log.markers)), repeats)
        by_chance.append(surprise(refit(shuffled, part)))
    observed = surprise(table)
    return observed >= lowest_cut(observed, np.concatenate(by_chance), copies)


def lowest_cut(observed: np.ndarray, by_chance: np.ndarray, copies: int) -> float:
    cuts = np.sort(observed[observed > 0])
    kept = len(cuts) - np.searchsorted(cuts, cuts)
    false = len(by_chance) - np.searchsorted(np.sort(by_chance), cuts)
    # Without the 1, pure noise would yield edges half the time.
    passing = cuts[1 + false <= FALSE_DISCOVERY_RATE * copies * kept]
    return float(passing[0]) if len(passing) else np.inf
