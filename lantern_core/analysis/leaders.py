"""Markers ranked by what they set off."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import gammaincinv

from lantern_core.data.log import EventLog


def count_interval(
    counts: np.ndarray, dispersion: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of counts whose variance is `dispersion` times their mean."""
    low = np.nan_to_num(gammaincinv(counts / dispersion, 0.025))
    return dispersion * low, dispersion * gammaincinv(counts / dispersion + 1, 0.975)


def first_shares(log: EventLog) -> np.ndarray:
    """Each event's share in coming first in its sequence: tied events have one each."""
    first = log.times == 0
    return first / np.bincount(log.sequences, first)[log.sequences]


def rank_leaders(
    log: EventLog, set_off: np.ndarray, chosen: np.ndarray, blocks: np.ndarray
) -> pd.DataFrame:
    """Over the `chosen` events, a row for each marker: rank, set_off, set_off_low, set_off_high,
    events, starts.

    The 95% interval is that of a Poisson count, widened by as much as the `blocks` of events
    differ. A rank counts the markers whose interval lies wholly above, so a tie is shared.
    """
    count = log.marker_count
    chosen = chosen & (log.markers < count)
    markers, sizes = log.markers[chosen], np.bincount(blocks, chosen)
    by_block = csr_array((set_off[chosen], (markers, blocks[chosen])), (count, len(sizes)))
    totals, weights = by_block.sum(axis=1), sizes / max(sizes.sum(), 1)
    # The sum over blocks of (its count - its part of the total)², without the empty cells.
    variances = by_block.power(2).sum(axis=1) - 2 * totals * (by_block @ weights)
    variances += totals**2 * (weights @ weights)
    low, high = np.zeros((2, count))
    some = totals > 0
    low[some], high[some] = count_interval(totals[some], (variances[some] / totals[some]).clip(1))
    columns = {
        "rank": 1 + count - np.searchsorted(np.sort(low), high, side="right"),
        "set_off": totals,
        "set_off_low": low,
        "set_off_high": high,
        "events": np.bincount(markers, minlength=count),
        "starts": np.bincount(markers, first_shares(log)[chosen], count),
    }
    return pd.DataFrame(columns)
