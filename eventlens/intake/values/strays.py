"""Times far from all others, such as the year 1900 for "unknown"."""

import numpy as np

_YEAR = np.timedelta64(365, "D")


def strays(values: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Mark the distinct times, used so often, that a long silence parts from the bulk."""
    dated = values.dtype.kind == "M"
    used = np.flatnonzero(uses)
    order = used[np.argsort(values[used])]
    times, below = values[order], np.cumsum(uses[order])
    found = np.zeros(len(values), bool)
    if len(times) < 3 or (not dated and below[-1] < 10):
        return found
    # Plain numbers are often delays, whose tail is long by nature.
    share, factor = (0.25, 3) if dated else (0.05, 20)
    few = max(1, int(share * below[-1]))
    low, high = np.searchsorted(below, [few, below[-1] - few - 1], side="right")
    bulk = (times[high] - times[min(low, high)]) / (1 - 2 * share)
    if not bulk and not dated:
        return found
    silences = np.flatnonzero(
        np.diff(times) > (max(factor * bulk, 2 * _YEAR) if dated else factor * bulk)
    )
    for place in silences:
        if place < low:
            found[order[: place + 1]] = True
        elif place >= high:
            found[order[place + 1 :]] = True
    return found
