"""What is likeliest to follow each sequence, and when."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lantern_core.data.log import EventLog
from lantern_core.models.forecast import Forecaster, TopMarkers

_MARKERS_WEIGHED = 20


@dataclass(frozen=True)
class Waits:
    """How long each marker takes to come, when it is the next event.

    It is the mean gap before the marker, by the marker that it follows. Each mean is smoothed with
    one gap of the next coarser mean, so that it is of use with few gaps or none.
    """

    by_marker: np.ndarray  # [markers]
    pairs: np.ndarray  # ascending: (last marker) * markers + (next marker)
    by_pair: np.ndarray

    @classmethod
    def of(cls, log: EventLog) -> "Waits":
        """The waits in this `log`."""
        count, later = log.marker_count, log.followed + 1
        markers, gaps = log.markers[later], log.gaps[later]
        totals, sizes = (np.bincount(markers, it, count) for it in (gaps, None))
        by_marker = (totals + gaps.mean()) / (sizes + 1)
        pairs, cells = np.unique(log.markers[later - 1] * count + markers, return_inverse=True)
        by_pair = (np.bincount(cells, gaps) + by_marker[pairs % count]) / (np.bincount(cells) + 1)
        return cls(by_marker, pairs, by_pair)

    def between(self, last: np.ndarray, following: np.ndarray) -> np.ndarray:
        """The mean gap between each `last` marker and each `following` one."""
        wanted = last * len(self.by_marker) + following
        at = np.minimum(np.searchsorted(self.pairs, wanted), len(self.pairs) - 1)
        return np.where(self.pairs[at] == wanted, self.by_pair[at], self.by_marker[following])


def next_events(
    log: EventLog,
    forecaster: Forecaster,
    top_markers: TopMarkers,
    waits: Waits | None,
    top: int,
) -> pd.DataFrame:
    """For each sequence's last `event`: rank, marker, probability, the marker's own `wait`, and
    the `gap` to whichever comes next.

    The log's own `waits` say how the markers differ. They are scaled so that over the
    likeliest markers they average to the forecaster's gap, which is the one that was tested.
    """
    pieces = []
    for forecast in forecaster.forecast(log, log.offsets[1:] - 1):
        assert forecast.gaps is not None
        ranking, gap = top_markers.rank(log, forecast, max(top, _MARKERS_WEIGHED)), forecast.gaps[0]
        factors = np.ones(ranking.markers.shape)
        if waits:
            usual = waits.between(
                log.markers[forecast.events, None], np.maximum(ranking.markers, 0)
            )
            chances = ranking.probabilities[:, :_MARKERS_WEIGHED]
            total = (chances * usual[:, :_MARKERS_WEIGHED]).sum(axis=1, keepdims=True)
            np.divide(usual * chances.sum(axis=1, keepdims=True), total, factors, where=total > 0)
        row, rank = np.nonzero(ranking.markers[:, :top] >= 0)
        columns = {
            "event": forecast.events[row],
            "rank": rank + 1,
            "marker": ranking.markers[row, rank],
            "probability": ranking.probabilities[row, rank],
            "wait": gap[row] * factors[row, rank],
            "gap": gap[row],
        }
        pieces.append(pd.DataFrame(columns))
    return pd.concat(pieces).sort_values(["event", "rank"], ignore_index=True)
