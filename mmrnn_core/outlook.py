"""The outlook: who will order within a horizon, what they will spend, and who has left.

This is its interface, which takes and returns tables. It learns through `models/demand.py`, and
answers through `forecasts.py`.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from eventlens_base import progress
from eventlens_base.arrays import nest, unnest
from eventlens_base.progress import OnProgress
from eventlens_base.storage import open_model, save_model
from mmrnn_core.budget import HORIZONS, Budget
from mmrnn_core.config import require_count
from mmrnn_core.data.guests import guest_totals
from mmrnn_core.data.history import Visits, read_visits
from mmrnn_core.data.table import DataError, day_text, parse_day, quantities, without_strays
from mmrnn_core.evaluation.outlook import backtest
from mmrnn_core.forecasts import HORIZON, Forecasts, require_horizon
from mmrnn_core.models.demand import Demand
from mmrnn_core.models.timing import HazardModel
from mmrnn_core.results import OutlookBacktest, OutlookResults
from mmrnn_core.statuses import Norms
from mmrnn_core.upgrade import current_demand, current_norms, current_outlook

_FORMAT = 2
_LEARNING = "Learning when customers order"
_FEWEST_RETURNING = 5  # customers who ordered on two days or more
_WHOLE_SHOP = 0.9  # of the customers that an outlook learned from; a few cancel their only order
_LONGER = 1.5  # times the last one: a horizon that the history cuts shorter is not worth a test


class _Learned(NamedTuple):
    """What was learned from the orders up to the end of a day."""

    day: int
    demand: Demand
    norms: Norms

    @classmethod
    def of(cls, visits: Visits, seed: int) -> "_Learned":
        return cls(visits.end, Demand.fit(visits, seed), Norms.of(visits))

    def test(self, visits: Visits, guests: pd.DataFrame | None, days: int) -> OutlookBacktest:
        return backtest(self.demand, self.norms, visits, guests, self.day, days)


@dataclass(frozen=True, eq=False)
class Outlook:
    """What customers will do, made by `fit_outlook` or `load_outlook`. Threads may share it.

    Attributes:
        results: What it learned from, and its tests on the calendar beside the baselines.
    """

    results: OutlookResults = field(repr=False)
    _learned: _Learned = field(repr=False)
    _earlier: list[_Learned] = field(repr=False)  # the backtests' models, the latest first
    _seed: int = field(repr=False)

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
        return self.forecasts(orders, as_of=as_of).customers(days)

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
        return self.forecasts(orders, as_of=as_of).win_back(days)

    def budget(
        self, orders: pd.DataFrame, *, days: Sequence[int] = HORIZONS, as_of: str | None = None
    ) -> Budget:
        """Forecast the whole shop's buyers, orders and revenue, with 80% intervals.

        Args:
            orders: The whole history of all its customers. Transactions have the guests too.
            days: The horizons.
            as_of: As for `predict`.

        Returns:
            The totals for each horizon and for each 30 days, with those that went before.
        """
        return self.forecasts(orders, as_of=as_of).budget(days, guest_totals(orders))

    def forecasts(self, orders: pd.DataFrame, *, as_of: str | None = None) -> Forecasts:
        """Read the `orders` once, for many questions. The arguments are those of `predict`."""
        _, demand, norms = self._learned
        return Forecasts(demand, norms, demand.hazard.features(_known(orders, as_of)))

    def refreshed(self, orders: pd.DataFrame, *, as_of: str | None = None) -> "Outlook":
        """Learn the shop's pace, prices and season again, from a history that has grown.

        Args:
            orders: The whole history of all its customers.
            as_of: As for `predict`.

        Returns:
            An outlook that forecasts as a new fit would, and keeps this one's backtests. It is
            this one if the orders end no later, if they are those of only some of its customers,
            or if an earlier release saved it.
        """
        visits, before = _known(orders, as_of), self._learned.day
        visits = visits.until(int(visits.days.max()))  # A file that ends early is no slump.
        known = (visits.days[visits.starts[:-1]] <= before).sum()
        if (
            visits.end <= before
            or known < _WHOLE_SHOP * self.results.customers
            or _returning(visits) < _FEWEST_RETURNING
            or self._learned.demand.levels is None
        ):
            return self
        learned = _Learned.of(visits, self._seed)
        results = _results(visits, learned.norms, self.results.backtests)
        return replace(self, results=results, _learned=learned)

    def score(self, orders: pd.DataFrame, *, as_of: str, days: int = HORIZON) -> OutlookBacktest:
        """Test the outlook as of a date, and its baselines, against the orders that followed.

        Args:
            orders: Histories that go on after the date.
            as_of: The date, which may not lie before the last one that the model learned from.
            days: The horizon. It is shortened to the days that the table covers.

        Returns:
            Each method's figures, their comparisons and their calibration, and the budget's totals.
        """
        require_horizon(days)
        visits = _read(without_strays(orders), as_of)
        cut = parse_day(as_of)
        _require_later_orders(visits, cut)
        if cut < self._learned.day:
            learned = self.results.as_of
            raise DataError(f"The outlook learned from orders up to {learned}, so test it later.")
        return self._learned._replace(day=cut).test(visits, guest_totals(orders), days)

    def backtest(self, orders: pd.DataFrame, *, as_of: str, days: int = HORIZON) -> dict[str, Any]:
        """The result of `score` as a dict, with the keys of `metrics["backtest"]`."""
        return self.score(orders, as_of=as_of, days=days).to_json()

    def retest(self, orders: pd.DataFrame, *, days: int) -> OutlookBacktest | None:
        """Test another horizon with the models of the outlook's own backtests.

        Args:
            orders: The table that it was fitted to.
            days: The horizon. It is shortened to that of the longest test.

        Returns:
            The test of the latest model that missed so many days, or None if there is no test.
        """
        require_horizon(days)
        if (first := self.results.backtest) is None:
            return None
        if stored := [it for it in self.results.backtests if it.days == days]:
            return stored[0]
        if first.as_of == self.results.as_of:
            return self.score(orders, as_of=first.as_of, days=days)
        if not self._earlier:  # An earlier release did not keep them.
            return fit_outlook(orders, days=days, seed=self._seed).results.backtest
        fitting = (it for it in self._earlier if self._learned.day - it.day >= days)
        model = next(fitting, self._earlier[-1])
        visits = read_visits(without_strays(orders), model.day)
        return model.test(visits, guest_totals(orders), days)

    def save(self, folder: str | Path) -> None:
        """Write the outlook to a `folder` of safetensors and JSON, which `load_outlook` opens."""
        _, demand, norms = self._learned
        manifest = {
            "format": _FORMAT,
            "norms": asdict(norms),
            "metrics": self.metrics,
            "seed": self._seed,
            "earlier": [{"day": it.day, "norms": asdict(it.norms)} for it in self._earlier],
        }
        arrays = {"hazard": demand.hazard.arrays(), "demand": demand.arrays()}
        for place, model in enumerate(self._earlier):
            hazard = nest("timing", model.demand.hazard.arrays())
            arrays[f"earlier-{place}"] = hazard | model.demand.arrays()
        save_model(Path(folder), manifest, {}, arrays)


def fit_outlook(
    orders: pd.DataFrame,
    *,
    days: int = HORIZON,
    as_of: str | None = None,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Outlook:
    """Learn when customers order and what they spend, and test that on the calendar.

    Args:
        orders: Order lines with the columns customer_id, order_id and time, which must be dates.
            A column amount gives each line's revenue.
        days: The horizon that is tested, besides the budget's longer ones. The outlook serves
            every horizon.
        as_of: Learn from the orders to the end of this date, and test on the days after it.
            Without it, the outlook learns from all, and each test is of another model that saw
            none of its days.
        seed: The same seed gives the same outlook.
        on_progress: Called with a `Progress` as the fit goes on. Raise in it to cancel.

    Returns:
        The fitted outlook, with its results.

    Raises:
        DataError: If the table has no dates, or too few customers who came back.
    """
    require_horizon(days)
    require_count("seed", seed, least=0)
    with progress.reporting(on_progress, _LEARNING):
        with progress.part(0, 0.1, _LEARNING):
            orders = without_strays(orders)
            visits, guests = _read(orders, as_of), guest_totals(orders)
        known = _to_learn_from(visits, as_of)
        with progress.part(0.1, 0.3, _LEARNING):
            learned = _Learned.of(known, seed)
        earlier, tests = [], []
        horizons = _horizons_to_test(visits, known, days)
        for place, horizon in enumerate(horizons):
            start, end = (0.3 + 0.7 * it / len(horizons) for it in (place, place + 1))
            with progress.part(start, end, "Testing the outlook on the calendar"):
                model = learned
                if as_of is None:
                    cut = known.end - horizon
                    if (quantities(orders) < 0).any():  # No model may know of a later return.
                        visits = read_visits(orders, cut)
                    if _returning(before := visits.until(cut)) < _FEWEST_RETURNING:
                        break
                    earlier.append(model := _Learned.of(before, seed))
                tests.append(model.test(visits, guests, horizon))
        progress.report(1)
    return Outlook(_results(known, learned.norms, tests), learned, earlier, seed)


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
        manifest, earlier = current_outlook(saved), []
        for place, model in enumerate(manifest["earlier"]):
            arrays = saved.arrays(f"earlier-{place}")
            demand = Demand.from_arrays(HazardModel.from_arrays(unnest("timing", arrays)), arrays)
            earlier.append(_Learned(model["day"], demand, Norms(**model["norms"])))
        hazard = HazardModel.from_arrays(saved.arrays("hazard"))
        demand = Demand.from_arrays(hazard, current_demand(saved))
        results = OutlookResults.from_json(manifest["metrics"])
        learned = _Learned(parse_day(results.as_of), demand, Norms(**current_norms(saved)))
        return Outlook(results, learned, earlier, manifest["seed"])


def _horizons_to_test(visits: Visits, known: Visits, days: int) -> list[int]:
    """`days` and the budget's longer horizons, each shortened to what can be held out.

    That is all that follows the `known` visits. Where nothing does, it is a third of the history
    for the first test, and half for the others.
    """
    following = visits.end - known.end
    horizons = [min(days, following or max(1, known.period // 3))]
    for horizon in HORIZONS:
        if (tested := min(horizon, following or known.period // 2)) > _LONGER * horizons[-1]:
            horizons.append(tested)
    return horizons


def _results(visits: Visits, norms: Norms, tests: list[OutlookBacktest]) -> OutlookResults:
    return OutlookResults(
        as_of=day_text(visits.end),
        history_days=visits.period,
        customers=len(visits.customers),
        orders=int(visits.orders.sum()),
        first_gap=norms.first_gap,
        long_gap=norms.long_gap,
        return_rate=norms.return_rate,
        backtest=tests[0] if tests else None,
        longer_backtests=tests[1:],
    )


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
