"""Whether the order in which a file lists the events of one moment means anything.

In a process log with a coarse clock it is the order of the work. In an export that was sorted by
name or by id, or not at all, it says nothing about what happened, and could give away the answer.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

_NEARLY_ALL = 0.95
_BEYOND_CHANCE = 6.0  # standard errors; so many, since the statistic of a few pairs is skewed
_PAIRS_IN_SORTING = 1.5  # for each marker. A fixed course of work is a chain, and has fewer


def listing_direction(sequences: np.ndarray, rows: np.ndarray, is_tied: np.ndarray) -> int:
    """1 if the file lists each sequence's events from first to last, -1 if it lists them from last
    to first, and 0 if it does neither.

    The events are sorted by sequence and time. `rows` are their places in the file, and `is_tied`
    [events - 1] says whether each has the time of the next.
    """
    forwards = (np.diff(rows) > 0)[(np.diff(sequences) == 0) & ~is_tied]
    if forwards.sum() >= _NEARLY_ALL * len(forwards):
        return 1
    return -1 if (~forwards).sum() >= _NEARLY_ALL * len(forwards) else 0


def is_real_order(first: np.ndarray, second: np.ndarray, names: pd.Index) -> bool:
    """Whether tied neighbours, with the markers `first` and `second`, are in the order in which
    they happened: an order that holds beyond chance, and is no sorting by the `names` or by ids."""
    first, second = first[first != second], second[first != second]
    if not len(first):
        return False
    counts = csr_array((np.ones(len(first)), (first, second)), (len(names),) * 2)
    return _has_direction(counts) and not (
        _follows_names(first, second, names) or _follows_ids(counts)
    )


def _has_direction(counts: csr_array) -> bool:
    """Whether two ties of the same two markers agree in their order more often than not."""
    both_ways = (counts + counts.T).data
    comparisons = (both_ways * (both_ways - 1)).sum() / 4
    lead_of_agreement = (np.square((counts - counts.T).data).sum() - both_ways.sum()) / 4
    return bool(lead_of_agreement > _BEYOND_CHANCE * comparisons**0.5)


def _follows_names(first: np.ndarray, second: np.ndarray, names: pd.Index) -> bool:
    """As text, as text of one case, or with numbers by their value; upwards or downwards."""
    folded = names.str.casefold()
    padded = folded.str.replace(r"\d+", lambda number: number[0].zfill(20), regex=True)
    for keys in (names, folded, padded):
        ranks = keys.argsort().argsort()
        rising = np.mean(ranks[first] < ranks[second])
        if max(rising, 1 - rising) >= _NEARLY_ALL:
            return True
    return False


def _follows_ids(counts: csr_array) -> bool:
    """Ids are not in the file, but sorting by them shows: many different pairs, and no cycle."""
    markers = np.count_nonzero(counts.sum(axis=0) + counts.sum(axis=1))
    components, _ = connected_components(counts, connection="strong")
    return components == counts.shape[0] and counts.nnz > _PAIRS_IN_SORTING * markers
