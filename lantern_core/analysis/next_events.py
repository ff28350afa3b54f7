"""What is likeliest to follow each sequence, and when."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from lantern_core.data.log import EventLog
from lantern_core.models.ends import EndBlend
from lantern_core.models.forecast import Forecaster, TopMarkers
from lantern_core.models.silence import Silence, after_silence

_MARKERS_WEIGHED = 20
_MOST_STRETCH = 10.0  # of the log's gaps, for one sequence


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
    end_blend: EndBlend | None,
    waits: Waits | None,
    silence: Silence | None,
    silences: np.ndarray,
    top: int,
) -> pd.DataFrame:
    """For each sequence's last `event`: rank, marker, probability, the marker's own `wait`, the
    `gap` to whichever comes next, and the chance that the sequence `ends` instead.

    The log's own `waits` say how the markers differ. They are scaled so that over the likeliest
    markers they average to the forecaster's gap, which is the one that was tested. `silences`
    [sequences] is for how long nothing has followed, and `silence` says what that implies.
    """
    pieces = []
    for forecast in forecaster.forecast(log, log.offsets[1:] - 1):
        assert forecast.gaps is not None
        ranking = top_markers.rank(log, forecast, max(top, _MARKERS_WEIGHED))
        last, markers = log.markers[forecast.events, None], np.maximum(ranking.markers, 0)
        gap, usual = forecast.gaps[0][:, None], np.ones(markers.shape)
        if waits:
            usual = waits.between(last, markers)
        mean = _weighed(ranking.probabilities, usual)
        pace = np.divide(gap, mean, out=np.ones_like(gap), where=mean > 0)
        ends = forecast.ends
        if ends is None:
            unknown = np.full(len(last), 0.0 if log.is_stream else np.nan)
            ends = silence.end_chances[last[:, 0]] if silence else unknown
        if end_blend:
            ends = end_blend.mix(ends, log, forecast.events)
        outlook = _Outlook(ranking.probabilities, np.where(mean > 0, pace * usual, gap), gap, ends)
        if silence:
            passed = silences[log.sequences[forecast.events], None]
            outlook = _once_silent(outlook, silence, last, markers, passed, pace)

        order = np.argsort(-outlook.chances, axis=1, kind="stable")[:, :top]
        row, rank = np.nonzero(np.take_along_axis(ranking.markers, order, 1) >= 0)
        place = order[row, rank]
        columns = {
            "event": forecast.events[row],
            "rank": rank + 1,
            "marker": markers[row, place],
            "probability": outlook.chances[row, place],
            "wait": outlook.waits[row, place],
            "gap": outlook.gap[row, 0],
            "ends": outlook.ends[row].astype(float),
        }
        pieces.append(pd.DataFrame(columns))
    return pd.concat(pieces).sort_values(["event", "rank"], ignore_index=True)


class _Outlook(NamedTuple):
    """What may follow some sequences. Times are since each one's last event."""

    chances: np.ndarray  # [n, markers] of the likeliest markers
    waits: np.ndarray  # [n, markers]
    gap: np.ndarray  # [n, 1]
    ends: np.ndarray  # [n]


def _once_silent(
    outlook: _Outlook,
    silence: Silence,
    last: np.ndarray,
    markers: np.ndarray,
    passed: np.ndarray,
    pace: np.ndarray,
) -> _Outlook:
    """The `outlook` once so much time has `passed` without an event. By Bayes' rule, chance moves
    to the slow markers and to the end. The log's gaps are stretched by each sequence's `pace`,
    which is believed less the longer its forecast gap has failed to come true."""
    belief = np.exp(-passed / np.maximum(outlook.gap, 1e-30))
    pace = pace.clip(1 / _MOST_STRETCH, _MOST_STRETCH) ** belief
    left = silence.between(last, markers, passed / pace)
    lasting = _weighed(outlook.chances, left.share)
    chances = outlook.chances * left.share / np.maximum(lasting, 1e-300)
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1.0)
    waits = passed + pace * left.excess / left.share
    # A generator's chance of ending never quite reaches zero, and a long silence would magnify it.
    ends = np.where(silence.never_ends(last), silence.end_chances[last], outlook.ends[:, None])
    ends = after_silence(ends, np.maximum(lasting, silence.record(last, passed)))
    is_silent = passed > 0
    return _Outlook(
        np.where(is_silent, chances, outlook.chances),
        np.where(is_silent, waits, outlook.waits),
        np.where(is_silent, _weighed(chances, waits), outlook.gap),
        np.where(is_silent[:, 0], ends[:, 0], outlook.ends),
    )


def _weighed(chances: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[n, 1] the mean of the `values` of the likeliest markers, by their `chances`."""
    chances, values = chances[:, :_MARKERS_WEIGHED], values[:, :_MARKERS_WEIGHED]
    totals = np.maximum(chances.sum(axis=1, keepdims=True), 1e-300)
    return (chances * values).sum(axis=1, keepdims=True) / totals
