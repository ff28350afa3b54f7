"""Each customer's status, and who should be won back.

docs/customers.md defines the statuses. None depends on a horizon or on the season.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmrnn_core.data.history import Visits
from mmrnn_core.models.timing import Features, HazardModel

STATUSES = ("new", "on schedule", "due", "overdue", "probably gone", "bought once")
GROUPS = ("lapsed regular", "bought twice", "bought once")  # of the win-back list

_DUE, _OVERDUE, _LAPSED = 0.75, 1.25, 2  # of the usual gap
_SEASON = 90  # days that anybody is given to come back, even in a shop of daily customers


@dataclass(frozen=True)
class Norms:
    """What is usual in a shop, and what counts as gone there."""

    first_gap: float  # the median days from a first visit to a second
    long_gap: int  # 19 finished gaps in 20 are no longer; a season at least
    return_rate: float  # the share of visits that another follows within the long gap
    gone_below: float = 1 / 4  # the chance of returning within the long gap
    long_silent_gone_below: float = 1 / 3  # the same, after twice the long gap
    once_status: bool = True  # whether a single order long ago is "bought once"

    @classmethod
    def of(cls, visits: Visits) -> "Norms":
        """Those of the shop that had these visits, of which some must be repeats."""
        first_gap = np.median(visits.gaps[visits.positions == 1])
        seen = int(np.quantile(visits.gaps[visits.positions > 0], 0.95))
        long_gap = max(seen, _SEASON)
        watched = max(seen, min(_SEASON, visits.period // 3))  # A short history has no whole one.
        ahead = np.append(visits.gaps[1:], 0)
        returned = ((ahead > 0) & (ahead <= long_gap))[visits.days <= visits.end - watched]
        return cls(float(first_gap), long_gap, float(returned.mean()))

    def statuses(self, model: HazardModel, features: Features) -> pd.Categorical:
        """Each customer's status."""
        visits = features.visits
        once, usual = visits.positions[visits.latest] == 0, self._usual_gaps(visits)
        overdue = visits.days_since > _OVERDUE * usual
        only_once = overdue & once & self.once_status
        judged = overdue & ~only_once
        patience = np.where(judged, np.maximum(self.long_gap, 2 * usual), 0).astype(int)
        chances = model.chances(features, patience[:, None])[:, 0]
        # Where nobody has left before, the model knows little of such a silence.
        is_long = visits.days_since > 2 * patience
        gone = judged & (chances < np.where(is_long, self.long_silent_gone_below, self.gone_below))
        new, on_schedule, due, late, probably_gone, bought_once = STATUSES
        statuses = np.select(
            [only_once, gone, overdue, once, visits.days_since >= _DUE * usual],
            [bought_once, probably_gone, late, new, due],
            on_schedule,
        )
        return pd.Categorical(statuses, STATUSES)

    def groups(self, model: HazardModel, visits: Visits) -> pd.Categorical:
        """Each customer's group on the win-back list, and nothing for those who are not on it."""
        repeats, usual = visits.positions[visits.latest], self._usual_gaps(visits)
        # A daily customer has not lapsed after a weekend.
        lapse = np.where(repeats, _LAPSED * np.maximum(usual, model.shop_gap), _OVERDUE * usual)
        codes = np.where(visits.days_since > lapse, 2 - repeats.clip(max=2), -1)
        return pd.Categorical.from_codes(codes, pd.Index(GROUPS))

    def _usual_gaps(self, visits: Visits) -> np.ndarray:
        return np.where(np.isnan(visits.usual_gaps), self.first_gap, visits.usual_gaps)


def usual_orders(model: HazardModel, visits: Visits, days: int) -> np.ndarray:
    """The orders that each customer would place in so many `days`, had they not fallen silent."""
    repeats, ages = visits.positions[visits.latest], visits.ages[visits.latest]
    return model.bgnbd.rate(repeats, ages) * visits.orders_in_a_visit * days
