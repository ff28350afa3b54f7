"""What an outlook expects of one history on one day: of each customer, and of the whole shop."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from mmrnn_core.budget import HORIZONS, Budget, make_budget
from mmrnn_core.config import require_count
from mmrnn_core.models.demand import Demand
from mmrnn_core.models.timing import Features
from mmrnn_core.results import RISK_DAYS
from mmrnn_core.statuses import Norms, usual_orders

HORIZON = 30  # days
LONGEST_HORIZON = 3650


@dataclass(frozen=True, eq=False)
class Forecasts:
    """A history that `Outlook.forecasts` has read, so that each question about it is quick."""

    _demand: Demand = field(repr=False)
    _norms: Norms = field(repr=False)
    _features: Features = field(repr=False)

    def customers(self, days: int = HORIZON) -> pd.DataFrame:
        """The table of `Outlook.predict`, for a horizon of so many `days`."""
        table = self._table(days)
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

    def win_back(self, days: int = HORIZON) -> pd.DataFrame:
        """The table of `Outlook.win_back`, for a horizon of so many `days`."""
        table = self._table(days).join(self._risks)
        lapsed = table[table["group"].notna()]
        return lapsed.sort_values(
            table.columns[-1], ascending=False, kind="stable", ignore_index=True
        )

    def budget(self, days: Sequence[int] = HORIZONS, guests: pd.DataFrame | None = None) -> Budget:
        """The result of `Outlook.budget`, for these `days` and the `guests` of `guest_totals`."""
        for horizon in days:
            require_horizon(horizon)
        return make_budget(self._demand, self._features, guests, sorted({*days} or HORIZONS))

    def _table(self, days: int) -> pd.DataFrame:
        """In the order of the visits' customers."""
        require_horizon(days)
        visits = self._features.visits
        expected = self._demand.expect(self._features, np.array([days]))
        columns = {
            "customer_id": visits.customers,
            "last_order": visits.days[visits.latest].astype("datetime64[D]"),
            "days_since": visits.days_since,
            "usual_gap": visits.usual_gaps,
            "probability": expected.chances[:, 0],
            "expected_orders": expected.orders[:, 0],
            "status": self._statuses,
        }
        if expected.revenue is not None:
            columns["past_revenue"] = np.bincount(visits.owners, visits.revenue).round(2)
            columns["expected_revenue"] = expected.revenue[:, 0].round(2)
        return pd.DataFrame(columns)

    @cached_property
    def _statuses(self) -> pd.Categorical:
        return self._norms.statuses(self._demand.hazard, self._features)

    @cached_property
    def _risks(self) -> pd.DataFrame:
        """What the shop stands to lose with each customer. The last column sorts the list."""
        visits, hazard, value = self._features.visits, self._demand.hazard, self._demand.value
        chances = self._demand.expect(self._features, np.array([RISK_DAYS])).chances[:, 0]
        orders = (1 - chances) * usual_orders(hazard, visits, RISK_DAYS)
        columns = {
            "group": self._norms.groups(hazard, visits),
            "past_orders": np.bincount(visits.owners, visits.orders).astype(int),
            "return_chance": chances,
            "orders_at_risk": orders,
        }
        if value and visits.amounts is not None:
            columns["revenue_at_risk"] = (orders * value.next_order(visits)).round(2)
        return pd.DataFrame(columns)


def require_horizon(days: int) -> None:
    """Raise ValueError unless the outlook serves a horizon of so many `days`."""
    require_count("days", days, least=1)
    if days > LONGEST_HORIZON:
        raise ValueError(f"The horizon is at most {LONGEST_HORIZON:,} days, not {days:,}.")
