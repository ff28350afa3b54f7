"""Where each customer stands, in plain words that do not depend on the horizon."""

from dataclasses import dataclass

import numpy as np

from mmrnn_core.data.visits import Visits
from mmrnn_core.models.timing.features import Features
from mmrnn_core.models.timing.hazard import HazardModel

STATUSES = ("new", "on schedule", "due", "overdue", "probably gone")
_DUE, _OVERDUE = 0.75, 1.25  # of the usual gap
_SEASON = 90  # days; even a shop of daily customers has not lost one who is back within these


@dataclass(frozen=True)
class Norms:
    """What is usual in a shop."""

    first_gap: float  # the median days from a first visit to a second
    long_gap: int  # 19 finished gaps in 20 are no longer; a season at least
    return_rate: float  # the share of visits that another follows within the long gap

    @classmethod
    def of(cls, visits: Visits) -> "Norms":
        first_gap = np.median(visits.gaps[visits.positions == 1])
        long_gap = int(np.quantile(visits.gaps[visits.positions > 0], 0.95))
        long_gap = max(long_gap, min(_SEASON, visits.period // 3))
        ahead = np.append(visits.gaps[1:], 0)
        returned = ((ahead > 0) & (ahead <= long_gap))[visits.days <= visits.end - long_gap]
        return cls(float(first_gap), long_gap, float(returned.mean()))

    def statuses(self, model: HazardModel, features: Features) -> np.ndarray:
        """docs/customers.md defines each."""
        own = features.visits.usual_gaps()
        usual = np.where(np.isnan(own), self.first_gap, own)
        waited = features.visits.days_since / usual
        overdue = waited > _OVERDUE
        patience = np.where(overdue, np.maximum(self.long_gap, 2 * usual), 0).astype(int)
        unlikely = model.chances(features, patience) < self.return_rate / 2
        # Where nobody has left before, the model knows nothing of such a silence.
        gone = overdue & (unlikely | (features.visits.days_since > 2 * patience))
        new, on_schedule, due, late, probably_gone = STATUSES
        return np.select(
            [gone, overdue, np.isnan(own), waited >= _DUE],
            [probably_gone, late, new, due],
            on_schedule,
        )
