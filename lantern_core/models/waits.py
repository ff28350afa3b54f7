"""How long each marker takes to come, when it is the next event."""

from dataclasses import dataclass

import numpy as np

from lantern_core.data.log import EventLog


@dataclass(frozen=True)
class Waits:
    """The mean gap before a marker, by the marker that it follows. Each mean takes in one gap of
    the next coarser one, so that it is of use with few gaps or none."""

    by_marker: np.ndarray  # [markers]
    pairs: np.ndarray  # ascending: (last marker) * markers + (next marker)
    by_pair: np.ndarray

    @classmethod
    def of(cls, log: EventLog) -> "Waits":
        count, later = log.marker_count, log.followed + 1
        markers, gaps = log.markers[later], log.gaps[later]
        totals, sizes = (np.bincount(markers, it, count) for it in (gaps, None))
        by_marker = (totals + gaps.mean()) / (sizes + 1)
        pairs, cells = np.unique(log.markers[later - 1] * count + markers, return_inverse=True)
        by_pair = (np.bincount(cells, gaps) + by_marker[pairs % count]) / (np.bincount(cells) + 1)
        return cls(by_marker, pairs, by_pair)

    def between(self, last: np.ndarray, following: np.ndarray) -> np.ndarray:
        wanted = last * len(self.by_marker) + following
        at = np.minimum(np.searchsorted(self.pairs, wanted), len(self.pairs) - 1)
        return np.where(self.pairs[at] == wanted, self.by_pair[at], self.by_marker[following])
