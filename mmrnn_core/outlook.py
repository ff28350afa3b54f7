"""The outlook: who will order within a horizon, who is overdue, and who has left."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eventlens_base.progress import OnProgress, Span
from eventlens_base.storage import open_model, save_model
from mmrnn_core.analysis.customers import STATUSES, Norms
from mmrnn_core.config import require_count
from mmrnn_core.data.history import DataError, Visits, day_text, parse_day, read_visits
from mmrnn_core.evaluation.outlook import score_outlook
from mmrnn_core.models.timing import HazardModel, simple_chances
from mmrnn_core.results import OutlookBacktest, OutlookResults

FORMAT = 1
HORIZON = 30  # days
LONGEST_HORIZON = 3650
_FEWEST_RETURNING = 5  # customers who ordered on two days or more


@dataclass(frozen=True)
class Outlook:
    """Made by `fit_outlook` or `load_outlook`. Threads may share it."""

    _model: HazardModel
    _norms: Norms
    metrics: dict[str, Any] = field(default_factory=dict)

    @property
    def results(self) -> OutlookResults:
        return OutlookResults.from_json(self.metrics)

    def score(self, orders: pd.DataFrame, *, as_of: str, days: int = HORIZON) -> OutlookBacktest:
        return OutlookBacktest.from_json(self.backtest(orders, as_of=as_of, days=days))

    def predict(
        self, orders: pd.DataFrame, *, days: int = HORIZON, as_of: str | None = None
    ) -> pd.DataFrame:
        """Every customer's outlook for the `days` after `as_of`, the likeliest to order first.

        `as_of` defaults to the table's last date. Later orders are not looked at, and customers
        need not have been in training. Columns: customer_id, last_order, days_since, usual_gap,
        probability, expected_orders, status.
        """
        _require_horizon(days)
        table = self._table(_known(read_visits(orders), as_of), days)
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

    def backtest(self, orders: pd.DataFrame, *, as_of: str, days: int = HORIZON) -> dict[str, Any]:
        """The outlook as of a date and its baselines, against the orders that followed.

        The date may not lie before the last one that the model learned from.
        """
        _require_horizon(days)
        visits = read_visits(orders)
        cut = _known(visits, as_of).end
        _require_sequel(visits, cut)
        if cut < parse_day(learned := self.metrics["as_of"]):
            raise DataError(f"The outlook learned from orders up to {learned}, so test it later.")
        return self._backtest(visits, cut, days)

    def save(self, folder: str | Path) -> None:
        manifest = {"format": FORMAT, "norms": asdict(self._norms), "metrics": self.metrics}
        save_model(Path(folder), manifest, {}, {"hazard": self._model.arrays()})

    def _table(self, visits: Visits, days: int) -> pd.DataFrame:
        features = self._model.features(visits)
        chances = self._model.chances(features, np.full(len(visits.customers), days))
        columns = {
            "customer_id": visits.customers,
            "last_order": visits.days[visits.latest].astype("datetime64[D]"),
            "days_since": visits.days_since,
            "usual_gap": visits.usual_gaps(),
            "probability": chances,
            "expected_orders": chances * self._model.orders_if_any(features, days),
            "status": pd.Categorical(self._norms.statuses(self._model, features), STATUSES),
        }
        return pd.DataFrame(columns)

    def _backtest(self, visits: Visits, cut: int, days: int) -> dict[str, Any]:
        known, days = visits.until(cut), min(days, visits.end - cut)
        baselines = {"bg-nbd": self._model.bgnbd.chances(known, days)}
        baselines |= simple_chances(known, days, self._model.shop_gap)
        scores = score_outlook(self._table(known, days), baselines, visits.following(cut, days)[1])
        return {"as_of": day_text(cut), "days": days, **scores}


def fit_outlook(
    orders: pd.DataFrame,
    *,
    days: int = HORIZON,
    as_of: str | None = None,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Outlook:
    """Learn when customers order, from lines that need no items, and test that on the calendar.

    With `as_of`, the model sees orders to the end of that day, and is tested on the `days` after
    it. Without, it sees all, and the test is of a second model that saw none of the last `days`.
    The model serves every horizon, whichever is tested.
    """
    _require_horizon(days)
    require_count("seed", seed, least=0)
    span = Span.whole(on_progress, "Learning when customers order")
    visits = read_visits(orders, span.part(0, 0.1))
    known = _to_learn_from(visits, as_of)
    outlook = _fitted(known, seed, span.part(0.1, 0.5))

    testing, backtest = span.part(0.5, 1, "Testing the outlook on the calendar"), None
    cut = visits.end - min(days, max(1, visits.period // 3))
    if as_of is not None:
        backtest = outlook._backtest(visits, known.end, days)
    elif _returning(earlier := visits.until(cut)) >= _FEWEST_RETURNING:
        backtest = _fitted(earlier, seed, testing.part(0, 0.8))._backtest(visits, cut, days)
    testing.report(1)
    metrics = {
        "as_of": day_text(known.end),
        "history_days": known.period,
        "customers": len(known.customers),
        "orders": int(known.orders.sum()),
        **asdict(outlook._norms),
        "backtest": backtest,
    }
    return replace(outlook, metrics=metrics)


def check_outlook(orders: pd.DataFrame, *, as_of: str | None = None) -> None:
    """Raise DataError, saying why, unless `fit_outlook` has enough to work with."""
    _to_learn_from(read_visits(orders), as_of)


def load_outlook(folder: str | Path) -> Outlook:
    """Open a saved outlook. Raises ValueError if it is damaged or of a newer format."""
    with open_model(Path(folder), FORMAT) as saved:
        model = HazardModel.from_arrays(saved.arrays("hazard"))
        return Outlook(model, Norms(**saved.manifest["norms"]), saved.manifest["metrics"])


def _fitted(visits: Visits, seed: int, span: Span) -> Outlook:
    return Outlook(HazardModel.fit(visits, seed, span), Norms.of(visits))


def _known(visits: Visits, as_of: str | None) -> Visits:
    if as_of is None:
        return visits
    if (day := parse_day(as_of)) < (first := visits.days.min()):
        raise DataError(f"Nobody had ordered by {as_of}: the first order is of {day_text(first)}.")
    return visits.until(day)


def _to_learn_from(visits: Visits, as_of: str | None) -> Visits:
    known = _known(visits, as_of)
    if as_of is not None:
        _require_sequel(visits, known.end)
    if (returning := _returning(known)) < _FEWEST_RETURNING:
        raise DataError(
            f"There is no outlook: at least {_FEWEST_RETURNING} customers must have ordered on two "
            f"different days, and this table has {returning}. Use a longer period, or check the "
            "customer column."
        )
    return known


def _returning(visits: Visits) -> int:
    return int((visits.positions == 1).sum())


def _require_sequel(visits: Visits, cut: int) -> None:
    if cut >= visits.end:
        raise DataError(
            f"No order follows {day_text(cut)}, so there is nothing to test against. Choose a "
            f"date before {day_text(visits.end)}."
        )


def _require_horizon(days: int) -> None:
    require_count("days", days, least=1)
    if days > LONGEST_HORIZON:
        raise ValueError(f"The horizon is at most {LONGEST_HORIZON:,} days, not {days:,}.")
