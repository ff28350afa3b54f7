"""The outlook: who will order within a horizon, who is overdue, and who has left.

The chances come from `models/timing.py`. Here they get their statuses, and their test on the
calendar beside the baselines.
"""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eventlens_base import progress
from eventlens_base.progress import OnProgress
from eventlens_base.randomness import paired_bootstrap, stream
from eventlens_base.storage import open_model, save_model
from mmrnn_core.config import require_count
from mmrnn_core.data.history import Visits, read_visits
from mmrnn_core.data.table import DataError, day_text, parse_day
from mmrnn_core.models.timing import Features, HazardModel, simple_chances
from mmrnn_core.results import (
    ChanceCalibration,
    Comparison,
    OutlookBacktest,
    OutlookResults,
    OutlookScore,
    StatusOutcome,
)

HORIZON = 30  # days
LONGEST_HORIZON = 3650
STATUSES = ("new", "on schedule", "due", "overdue", "probably gone")

_FORMAT = 1
_LEARNING = "Learning when customers order"
_FEWEST_RETURNING = 5  # customers who ordered on two days or more
_CONTACTED = 0.1  # the share of customers, likeliest first, whose response is reported
_DUE, _OVERDUE = 0.75, 1.25  # of the usual gap
_SEASON = 90  # days of silence before anybody counts as gone, even in a shop of daily customers


@dataclass(frozen=True, eq=False)
class Outlook:
    """When customers order, made by `fit_outlook` or `load_outlook`. Threads may share it.

    Attributes:
        results: What it learned from, and its test on the calendar beside the baselines.
    """

    results: OutlookResults = field(repr=False)
    _timing: "_Timing" = field(repr=False)

    @property
    def metrics(self) -> dict[str, Any]:
        """The `results` as a new dict, with the keys of "outlook" in metrics.json."""
        return self.results.to_json()

    def predict(
        self, orders: pd.DataFrame, *, days: int = HORIZON, as_of: str | None = None
    ) -> pd.DataFrame:
        """Give every customer's status, and their chance of ordering within a horizon.

        Args:
            orders: The customers' whole histories. They need not have been in training.
            days: The horizon.
            as_of: Today's date; later orders are not looked at. By default, the table's last.

        Returns:
            A row for each customer, the likeliest to order first, with the columns customer_id,
            last_order, days_since, usual_gap, probability, expected_orders and status.
        """
        _require_horizon(days)
        table = self._timing.table(_known(read_visits(orders), as_of), days)
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

    def score(self, orders: pd.DataFrame, *, as_of: str, days: int = HORIZON) -> OutlookBacktest:
        """Test the outlook as of a date, and its baselines, against the orders that followed.

        Args:
            orders: Histories that go on after the date.
            as_of: The date, which may not lie before the last one that the model learned from.
            days: The horizon. It is shortened to the days that the table covers.

        Returns:
            Each method's figures, their comparisons and their calibration.
        """
        _require_horizon(days)
        visits = read_visits(orders)
        cut = _known(visits, as_of).end
        _require_later_orders(visits, cut)
        if cut < parse_day(learned := self.results.as_of):
            raise DataError(f"The outlook learned from orders up to {learned}, so test it later.")
        return _backtest(self._timing, visits, cut, days)

    def backtest(self, orders: pd.DataFrame, *, as_of: str, days: int = HORIZON) -> dict[str, Any]:
        """The result of `score` as a dict, with the keys of `metrics["backtest"]`."""
        return self.score(orders, as_of=as_of, days=days).to_json()

    def save(self, folder: str | Path) -> None:
        """Write the outlook to a `folder` of safetensors and JSON, which `load_outlook` opens."""
        manifest = {"format": _FORMAT, "norms": asdict(self._timing.norms), "metrics": self.metrics}
        save_model(Path(folder), manifest, {}, {"hazard": self._timing.model.arrays()})


def fit_outlook(
    orders: pd.DataFrame,
    *,
    days: int = HORIZON,
    as_of: str | None = None,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Outlook:
    """Learn when customers order, and test that on the calendar.

    Args:
        orders: Order lines with the columns customer_id, order_id and time, which must be dates.
        days: The horizon that is tested. The outlook serves every horizon.
        as_of: Learn from the orders to the end of this date, and test on the `days` after it.
            Without it, the outlook learns from all, and the test is of a second model that saw
            none of the last `days`.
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
            visits = read_visits(orders)
        known = _to_learn_from(visits, as_of)
        with progress.part(0.1, 0.5, _LEARNING):
            timing = _Timing.fit(known, seed)
        with progress.part(0.5, 1, "Testing the outlook on the calendar"):
            if as_of is None:
                backtest = _backtest_last_days(visits, days, seed)
            else:
                backtest = _backtest(timing, visits, known.end, days)
            progress.report(1)
    results = OutlookResults(
        as_of=day_text(known.end),
        history_days=known.period,
        customers=len(known.customers),
        orders=int(known.orders.sum()),
        **asdict(timing.norms),
        backtest=backtest,
    )
    return Outlook(results, timing)


def check_outlook(orders: pd.DataFrame, *, as_of: str | None = None) -> None:
    """Tell whether `fit_outlook` has enough to work with, without training.

    Args:
        orders: Order lines, as for `fit_outlook`.
        as_of: As for `fit_outlook`.

    Raises:
        DataError: Where `fit_outlook` would, saying why.
    """
    _to_learn_from(read_visits(orders), as_of)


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
        model = HazardModel.from_arrays(saved.arrays("hazard"))
        timing = _Timing(model, _Norms(**saved.manifest["norms"]))
        return Outlook(OutlookResults.from_json(saved.manifest["metrics"]), timing)


@dataclass(frozen=True)
class _Norms:
    """What is usual in a shop."""

    first_gap: float  # the median days from a first visit to a second
    long_gap: int  # 19 finished gaps in 20 are no longer; a season at least
    return_rate: float  # the share of visits that another follows within the long gap

    @classmethod
    def of(cls, visits: Visits) -> "_Norms":
        first_gap = np.median(visits.gaps[visits.positions == 1])
        long_gap = int(np.quantile(visits.gaps[visits.positions > 0], 0.95))
        long_gap = max(long_gap, min(_SEASON, visits.period // 3))
        ahead = np.append(visits.gaps[1:], 0)
        returned = ((ahead > 0) & (ahead <= long_gap))[visits.days <= visits.end - long_gap]
        return cls(float(first_gap), long_gap, float(returned.mean()))

    def statuses(self, model: HazardModel, features: Features) -> np.ndarray:
        """Each customer's status, which does not depend on the horizon. See docs/customers.md."""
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


@dataclass(frozen=True)
class _Timing:
    """What an outlook has learned."""

    model: HazardModel
    norms: _Norms

    @classmethod
    def fit(cls, visits: Visits, seed: int) -> "_Timing":
        return cls(HazardModel.fit(visits, seed), _Norms.of(visits))

    def table(self, visits: Visits, days: int) -> pd.DataFrame:
        """The columns of `Outlook.predict`, in the order of the visits' customers."""
        features = self.model.features(visits)
        chances = self.model.chances(features, np.full(len(visits.customers), days))
        columns = {
            "customer_id": visits.customers,
            "last_order": visits.days[visits.latest].astype("datetime64[D]"),
            "days_since": visits.days_since,
            "usual_gap": visits.usual_gaps(),
            "probability": chances,
            "expected_orders": chances * self.model.orders_if_any(features, days),
            "status": pd.Categorical(self.norms.statuses(self.model, features), STATUSES),
        }
        return pd.DataFrame(columns)


def _backtest_last_days(visits: Visits, days: int, seed: int) -> OutlookBacktest | None:
    """Test a second model on the last `days`, or on the last third of a short history."""
    cut = visits.end - min(days, max(1, visits.period // 3))
    earlier = visits.until(cut)
    if _returning(earlier) < _FEWEST_RETURNING:
        return None
    with progress.part(0, 0.8):
        timing = _Timing.fit(earlier, seed)
    return _backtest(timing, visits, cut, days)


def _backtest(timing: _Timing, visits: Visits, cut: int, days: int) -> OutlookBacktest:
    """Each method's chances at the end of the day `cut`, against the orders that followed."""
    from sklearn.metrics import roc_auc_score  # slow to import, so only here

    known, days = visits.until(cut), min(days, visits.end - cut)
    outlook = timing.table(known, days)
    baselines = {"bg-nbd": timing.model.bgnbd.chances(known, days)}
    baselines |= simple_chances(known, days, timing.model.shop_gap)
    chances = {"outlook": outlook["probability"].to_numpy(), **baselines}
    _, orders = visits.following(cut, days)
    came, everyone = orders > 0, np.arange(len(orders))
    errors = {method: (stated - came) ** 2 for method, stated in chances.items()}

    methods, calibration = [], []
    for method, stated in chances.items():
        auc = float(roc_auc_score(came, stated)) if 0 < came.mean() < 1 else None
        brier = float(errors[method].mean())
        methods.append(OutlookScore(method, auc, brier, _response(stated, came)))
        tenths = _outcomes(stated, came, np.minimum(stated * 10, 9).astype(int))
        calibration += [ChanceCalibration(method, **tenth) for tenth in tenths.to_dict("records")]
    comparisons = [
        Comparison(it, **paired_bootstrap(errors["outlook"] - errors[it], everyone, stream(0, it)))
        for it in baselines
    ]
    by_status = _outcomes(chances["outlook"], came, outlook["status"])
    return OutlookBacktest(
        as_of=day_text(cut),
        days=int(days),
        customers=len(came),
        ordered=int(came.sum()),
        orders=int(orders.sum()),
        expected_orders=float(outlook["expected_orders"].sum()),
        methods=methods,
        comparisons=comparisons,
        calibration=calibration,
        statuses=[StatusOutcome(*outcome) for outcome in by_status.itertuples()],
    )


def _outcomes(stated: np.ndarray, came: np.ndarray, groups: np.ndarray) -> pd.DataFrame:
    """For each group, its `customers`, their mean `stated` chance and the `actual` share."""
    customers = pd.DataFrame({"stated": stated, "came": came}).groupby(groups, observed=True)
    return customers.agg(
        customers=("came", "size"), stated=("stated", "mean"), actual=("came", "mean")
    )


def _response(stated: np.ndarray, came: np.ndarray) -> float:
    """The share who ordered among the likeliest. Customers who tie count as their average."""
    tied = pd.Series(came).groupby(stated).transform("mean").to_numpy()
    return float(tied[np.argsort(-stated)[: max(1, int(_CONTACTED * len(came)))]].mean())


def _known(visits: Visits, as_of: str | None) -> Visits:
    if as_of is None:
        return visits
    if (day := parse_day(as_of)) < (first := visits.days.min()):
        raise DataError(f"Nobody had ordered by {as_of}: the first order is of {day_text(first)}.")
    return visits.until(day)


def _to_learn_from(visits: Visits, as_of: str | None) -> Visits:
    known = _known(visits, as_of)
    if as_of is not None:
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
