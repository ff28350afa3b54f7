"""The outlook: who will order within a horizon, what they will spend, and who has left.

This is its interface, which takes and returns tables. The forecasts come from `models/demand.py`,
and `budget.py` sums them for the whole shop.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eventlens_base import progress
from eventlens_base.progress import OnProgress
from eventlens_base.storage import open_model, save_model
from mmrnn_core.budget import HORIZONS, Budget, make_budget
from mmrnn_core.config import require_count
from mmrnn_core.data.history import Visits, read_visits
from mmrnn_core.data.table import DataError, day_text, is_return, parse_day, without_strays
from mmrnn_core.evaluation.outlook import backtest
from mmrnn_core.models.demand import Demand
from mmrnn_core.models.timing import Features, HazardModel
from mmrnn_core.results import Comebacks, OutlookBacktest, OutlookResults
from mmrnn_core.statuses import RISK_DAYS, Norms, check_statuses, usual_orders
from mmrnn_core.statuses import STATUSES as STATUSES
from mmrnn_core.upgrade import current_demand, current_norms

HORIZON = 30  # days
LONGEST_HORIZON = 3650

_FORMAT = 2
_LEARNING = "Learning when customers order"
_FEWEST_RETURNING = 5  # customers who ordered on two days or more
_MOST_CHECKED = 50_000  # visits, of the customers on whom the statuses are checked


@dataclass(frozen=True, eq=False)
class Outlook:
    """What customers will do, made by `fit_outlook` or `load_outlook`. Threads may share it.

    Attributes:
        results: What it learned from, and its test on the calendar beside the baselines.
    """

    results: OutlookResults = field(repr=False)
    _demand: Demand = field(repr=False)
    _norms: Norms = field(repr=False)

    @property
    def metrics(self) -> dict[str, Any]:
        """The `results` as a new dict, with the keys of "outlook" in metrics.json."""
        return self.results.to_json()

    def predict(
        self, orders: pd.DataFrame, *, days: int = HORIZON, as_of: str | None = None
    ) -> pd.DataFrame:
        """Give every customer's status, and their orders and revenue within a horizon.

        Args:
            orders: The customers' whole histories. They need not have been in training.
            days: The horizon.
            as_of: Today's date; later orders are not looked at. By default, the table's last.

        Returns:
            A row for each customer, the likeliest to order first, with the columns customer_id,
            last_order, days_since, usual_gap, probability, expected_orders and status. With
            amounts, past_revenue and expected_revenue follow.
        """
        _require_horizon(days)
        table = self._table(self._demand.hazard.features(_known(orders, as_of)), days)
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

    def win_back(
        self, orders: pd.DataFrame, *, days: int = HORIZON, as_of: str | None = None
    ) -> pd.DataFrame:
        """List the customers who have lapsed, by what the shop stands to lose with each.

        Args:
            orders: The customers' whole histories.
            days: The horizon of the columns that `predict` has. The others are for 180 days.
            as_of: As for `predict`.

        Returns:
            Those customers' rows of `predict`, with the further columns group, past_orders,
            return_chance, orders_at_risk and, with amounts, revenue_at_risk. The last column sorts.
        """
        _require_horizon(days)
        visits, hazard, value = _known(orders, as_of), self._demand.hazard, self._demand.value
        features = hazard.features(visits)
        chances = hazard.chances(features, np.full((len(visits.customers), 1), RISK_DAYS))[:, 0]
        table = self._table(features, days).assign(
            group=self._norms.groups(hazard, visits),
            past_orders=np.bincount(visits.owners, visits.orders).astype(int),
            return_chance=chances,
            orders_at_risk=(1 - chances) * usual_orders(hazard, visits, RISK_DAYS),
        )
        if value and visits.amounts is not None:
            table["revenue_at_risk"] = (table["orders_at_risk"] * value.next_order(visits)).round(2)
        lapsed = table[table["group"].notna()]
        return lapsed.sort_values(
            table.columns[-1], ascending=False, kind="stable", ignore_index=True
        )

    def budget(
        self,
        orders: pd.DataFrame,
        *,
        guests: pd.DataFrame | None = None,
        days: Sequence[int] = HORIZONS,
        as_of: str | None = None,
    ) -> Budget:
        """Forecast the whole shop's buyers, orders and revenue, with 80% intervals.

        Args:
            orders: The whole history of all its customers.
            guests: The orders that have no customer, as daily totals in the columns day, orders
                and, with amounts, revenue.
            days: The horizons.
            as_of: As for `predict`.

        Returns:
            The totals for each horizon and for each 30 days, with those that went before.
        """
        for horizon in days:
            _require_horizon(horizon)
        return make_budget(self._demand, _known(orders, as_of), guests, sorted({*days} or HORIZONS))

    def score(
        self,
        orders: pd.DataFrame,
        *,
        as_of: str,
        days: int = HORIZON,
        guests: pd.DataFrame | None = None,
    ) -> OutlookBacktest:
        """Test the outlook as of a date, and its baselines, against the orders that followed.

        Args:
            orders: Histories that go on after the date.
            as_of: The date, which may not lie before the last one that the model learned from.
            days: The horizon. It is shortened to the days that the table covers.
            guests: As for `budget`.

        Returns:
            Each method's figures, their comparisons and their calibration.
        """
        _require_horizon(days)
        visits = _read(without_strays(orders), as_of)
        cut = parse_day(as_of)
        _require_later_orders(visits, cut)
        if cut < parse_day(learned := self.results.as_of):
            raise DataError(f"The outlook learned from orders up to {learned}, so test it later.")
        return backtest(self._demand, self._norms, visits, guests, cut, days)

    def backtest(self, orders: pd.DataFrame, *, as_of: str, days: int = HORIZON) -> dict[str, Any]:
        """The result of `score` as a dict, with the keys of `metrics["backtest"]`."""
        return self.score(orders, as_of=as_of, days=days).to_json()

    def save(self, folder: str | Path) -> None:
        """Write the outlook to a `folder` of safetensors and JSON, which `load_outlook` opens."""
        manifest = {"format": _FORMAT, "norms": asdict(self._norms), "metrics": self.metrics}
        arrays = {"hazard": self._demand.hazard.arrays(), "demand": self._demand.arrays()}
        save_model(Path(folder), manifest, {}, arrays)

    def _table(self, features: Features, days: int) -> pd.DataFrame:
        """The columns of `predict`, in the order of the visits' customers."""
        visits, expected = features.visits, self._demand.expect(features, np.array([days]))
        columns = {
            "customer_id": visits.customers,
            "last_order": visits.days[visits.latest].astype("datetime64[D]"),
            "days_since": visits.days_since,
            "usual_gap": visits.usual_gaps,
            "probability": expected.chances[:, 0],
            "expected_orders": expected.orders[:, 0],
            "status": self._norms.statuses(self._demand.hazard, features),
        }
        if expected.revenue is not None:
            columns["past_revenue"] = np.bincount(visits.owners, visits.revenue).round(2)
            columns["expected_revenue"] = expected.revenue[:, 0].round(2)
        return pd.DataFrame(columns)


def fit_outlook(
    orders: pd.DataFrame,
    *,
    days: int = HORIZON,
    as_of: str | None = None,
    guests: pd.DataFrame | None = None,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Outlook:
    """Learn when customers order and what they spend, and test that on the calendar.

    Args:
        orders: Order lines with the columns customer_id, order_id and time, which must be dates.
            A column amount gives each line's revenue.
        days: The horizon that is tested. The outlook serves every horizon.
        as_of: Learn from the orders to the end of this date, and test on the `days` after it.
            Without it, the outlook learns from all, and the test is of a second model that saw
            none of the last `days`.
        guests: As for `Outlook.budget`, whose test then covers them.
        seed: The same seed gives the same outlook.
        on_progress: Called with a `Progress` as the fit goes on. Raise in it to cancel.

    Returns:
        The fitted outlook, with its results.

    Raises:
        DataError: If the table has no dates, or too few customers who came back.
    """
    _require_horizon(days)
    require_count("seed", seed, least=0)
    with progress.reporting(on_progress, _LEARNING):
        with progress.part(0, 0.1, _LEARNING):
            orders = without_strays(orders)
            visits = _read(orders, as_of)
        known = _to_learn_from(visits, as_of)
        with progress.part(0.1, 0.45, _LEARNING):
            demand, norms = Demand.fit(known, seed), Norms.of(known)
        with progress.part(0.45, 0.85, "Testing the outlook on the calendar"):
            if as_of is None:
                tested = _backtest_last_days(orders, visits, guests, days, seed)
            else:
                tested = backtest(demand, norms, visits, guests, known.end, days)
        with progress.part(0.85, 1, "Checking the statuses"):
            comebacks = _comebacks(known, seed)
            progress.report(1)
    results = OutlookResults(
        as_of=day_text(known.end),
        history_days=known.period,
        customers=len(known.customers),
        orders=int(known.orders.sum()),
        first_gap=norms.first_gap,
        long_gap=norms.long_gap,
        return_rate=norms.return_rate,
        backtest=tested,
        comebacks=comebacks,
    )
    return Outlook(results, demand, norms)


def check_outlook(orders: pd.DataFrame, *, as_of: str | None = None) -> None:
    """Tell whether `fit_outlook` has enough to work with, without training.

    Args:
        orders: Order lines, as for `fit_outlook`.
        as_of: As for `fit_outlook`.

    Raises:
        DataError: Where `fit_outlook` would, saying why.
    """
    _to_learn_from(_read(without_strays(orders), as_of), as_of)


def load_outlook(folder: str | Path) -> Outlook:
    """Open a saved outlook.

    Args:
        folder: Where `Outlook.save` wrote it.

    Returns:
        The outlook, which answers as it did when it was saved.

    Raises:
        ValueError: If it is missing, damaged or of a newer format.
    """
    with open_model(Path(folder), _FORMAT) as saved:
        hazard = HazardModel.from_arrays(saved.arrays("hazard"))
        demand = Demand.from_arrays(hazard, current_demand(saved))
        results = OutlookResults.from_json(saved.manifest["metrics"])
        return Outlook(results, demand, Norms(**current_norms(saved)))


def _backtest_last_days(
    orders: pd.DataFrame, visits: Visits, guests: pd.DataFrame | None, days: int, seed: int
) -> OutlookBacktest | None:
    """Test a second model on the last `days`, or on the last third of a short history."""
    cut = visits.end - min(days, max(1, visits.period // 3))
    if is_return(orders).any():  # The model must not know of those that came after the cut.
        visits = read_visits(orders, cut)
    earlier = visits.until(cut)
    if _returning(earlier) < _FEWEST_RETURNING:
        return None
    with progress.part(0, 0.8):
        demand = Demand.fit(earlier, seed)
    return backtest(demand, Norms.of(earlier), visits, guests, cut, days)


def _comebacks(visits: Visits, seed: int) -> Comebacks | None:
    """Check the statuses of half a year ago, or of the middle of a shorter history."""
    cut, sample = visits.end - min(RISK_DAYS, visits.period // 2), visits.sample(_MOST_CHECKED)
    if _returning(sample.until(cut)) < _FEWEST_RETURNING:
        return None
    return check_statuses(sample, cut, seed)


def _read(orders: pd.DataFrame, as_of: str | None) -> Visits:
    """All the visits, those up to `as_of` as they were known then."""
    if as_of is None:
        return read_visits(orders)
    visits = read_visits(orders, parse_day(as_of))
    if parse_day(as_of) < (first := visits.days.min()):
        raise DataError(f"Nobody had ordered by {as_of}: the first order is of {day_text(first)}.")
    return visits


def _known(orders: pd.DataFrame, as_of: str | None) -> Visits:
    if as_of is None:
        return read_visits(without_strays(orders))
    return _read(orders, as_of).until(parse_day(as_of))


def _to_learn_from(visits: Visits, as_of: str | None) -> Visits:
    known = visits
    if as_of is not None:
        known = visits.until(parse_day(as_of))
        _require_later_orders(visits, known.end)
    if (returning := _returning(known)) < _FEWEST_RETURNING:
        raise DataError(
            f"There is no outlook: at least {_FEWEST_RETURNING} customers must have ordered on two "
            f"different days, and this table has {returning}. Use a longer period, or check the "
            "customer column."
        )
    return known


def _returning(visits: Visits) -> int:
    return int((visits.positions == 1).sum())


def _require_later_orders(visits: Visits, cut: int) -> None:
    if cut >= visits.end:
        raise DataError(
            f"No order follows {day_text(cut)}, so there is nothing to test against. Choose a "
            f"date before {day_text(visits.end)}."
        )


def _require_horizon(days: int) -> None:
    require_count("days", days, least=1)
    if days > LONGEST_HORIZON:
        raise ValueError(f"The horizon is at most {LONGEST_HORIZON:,} days, not {days:,}.")
