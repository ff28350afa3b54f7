"""What is likeliest to follow each sequence, and when."""

import numpy as np
import pandas as pd

from lantern_core.data.log import EventLog
from lantern_core.models.forecast import Forecaster, TopMarkers
from lantern_core.models.waits import Waits

_MARKERS_WEIGHED = 20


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
