"""Edges held as rows: a run of ascending targets for each source."""

import numpy as np

from eventlens_base.compiling import compiled


def find_edges(
    offsets: np.ndarray, targets: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """The place in `targets` of each pair of markers, or -1 where its source's row lacks it."""
    pairs = np.broadcast_arrays(source, target)
    found = _search(offsets, targets, *(it.astype(np.int64).ravel() for it in pairs))
    return found.reshape(pairs[0].shape)


@compiled()
def _search(
    offsets: np.ndarray, targets: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    found = np.full(len(source), -1)
    for pair in range(len(source)):
        at, stop = offsets[source[pair]], offsets[source[pair] + 1]
        at += np.searchsorted(targets[at:stop], target[pair])
        if at < stop and targets[at] == target[pair]:
            found[pair] = at
    return found
