"""The outlook's test on the calendar: its chances, revenue and totals beside their baselines."""

import numpy as np
import pandas as pd

from eventlens_base.randomness import paired_bootstrap, stream
from mmrnn_core.budget import ShopForecast, actual_totals
from mmrnn_core.data.history import Visits
from mmrnn_core.data.table import day_text
from mmrnn_core.models.demand import Demand, Expected
from mmrnn_core.models.spending import gamma_gamma
from mmrnn_core.models.timing import simple_chances
from mmrnn_core.results import (
    ChanceCalibration,
    Comparison,
    OutlookBacktest,
    OutlookScore,
    RevenueScore,
    StatusOutcome,
    TotalOutcome,
)
from mmrnn_core.statuses import Norms

_CONTACTED = 0.1  # the share of customers, likeliest first, whose response is reported


def backtest(
    demand: Demand, norms: Norms, visits: Visits, guests: pd.DataFrame | None, cut: int, days: int
) -> OutlookBacktest:
    """Each method's forecasts at the end of the day `cut`, against the orders that followed."""
    known, days, hazard = visits.until(cut), int(min(days, visits.end - cut)), demand.hazard
    features = hazard.features(known)
    expected = demand.expect(features, np.array([days]))
    chances = {"outlook": expected.chances[:, 0], "bg-nbd": hazard.bgnbd.chances(known, days)}
    chances |= simple_chances(known, days, hazard.shop_gap)
    _, orders = visits.following(cut, days)
    came = orders > 0
    errors = {method: (stated - came) ** 2 for method, stated in chances.items()}

    methods, calibration = [], []
    for method, stated in chances.items():
        brier = float(errors[method].mean())
        methods.append(OutlookScore(method, _auc(stated, came), brier, _response(stated, came)))
        tenths = _outcomes(stated, came, np.minimum(stated * 10, 9).astype(int))
        calibration += [ChanceCalibration(method, **tenth) for tenth in tenths.to_dict("records")]
    statuses, groups = (
        [StatusOutcome(*row) for row in _outcomes(chances["outlook"], came, labels).itertuples()]
        for labels in (norms.statuses(hazard, features), norms.groups(hazard, known))
    )
    revenue, revenue_comparisons = _score_revenue(demand, expected, visits, known, days)
    return OutlookBacktest(
        as_of=day_text(cut),
        days=days,
        customers=len(came),
        ordered=int(came.sum()),
        orders=int(orders.sum()),
        expected_orders=float(expected.orders.sum()),
        methods=methods,
        comparisons=_comparisons(errors),
        calibration=calibration,
        statuses=statuses,
        groups=groups,
        revenue=revenue,
        revenue_comparisons=revenue_comparisons,
        totals=_score_totals(demand, expected, visits, known, guests, days),
    )


def _score_revenue(
    demand: Demand, expected: Expected, visits: Visits, known: Visits, days: int
) -> tuple[list[RevenueScore], list[Comparison]]:
    """Each known customer's revenue, by the outlook and by the usual tools."""
    if expected.revenue is None:
        return [], []
    within = (visits.days > known.end) & (visits.days <= known.end + days)
    is_known = visits.days[visits.starts[:-1]] <= known.end
    actual = np.bincount(visits.owners, visits.revenue * within)[is_known]
    before = np.bincount(known.owners, known.revenue * (known.days > known.end - days))
    forecasts = {
        "outlook": expected.revenue[:, 0],
        "bg-nbd": demand.hazard.bgnbd.expected_visits(known, days) * gamma_gamma(known),
        "period-before": before * max(1, days / known.period),
    }
    errors = {method: (stated - actual) ** 2 for method, stated in forecasts.items()}
    scores = [
        RevenueScore(method, float(np.sqrt(errors[method].mean())), float(stated.sum()))
        for method, stated in forecasts.items()
    ]
    return scores, _comparisons(errors)


def _score_totals(
    demand: Demand,
    expected: Expected,
    visits: Visits,
    known: Visits,
    guests: pd.DataFrame | None,
    days: int,
) -> list[TotalOutcome]:
    """Each figure of the budget beside what came."""
    cut, is_priced = known.end, expected.revenue is not None
    lines = ShopForecast.of(demand, known, guests, expected, np.array([days])).within(days)
    actual = actual_totals(visits, guests, cut, cut + days, is_priced)
    before = actual_totals(known, guests, cut - days, cut, is_priced)["all"]
    return [
        TotalOutcome(
            line,
            measure,
            expected=float(estimate.expected),
            low=float(estimate.interval[0]),
            high=float(estimate.interval[1]),
            actual=actual.get(line, {}).get(measure, 0.0),
            before=before[measure] if line == "all" and days <= known.period else None,
        )
        for line, estimates in lines.items()
        for measure, estimate in estimates.items()
    ]


def _comparisons(errors: dict[str, np.ndarray]) -> list[Comparison]:
    """The outlook's error for each customer against that of every other method."""
    ours = errors["outlook"]
    return [
        Comparison(name, **paired_bootstrap(ours - theirs, np.arange(len(ours)), stream(0, name)))
        for name, theirs in errors.items()
        if name != "outlook"
    ]


def _outcomes(
    stated: np.ndarray, came: np.ndarray, groups: np.ndarray | pd.Categorical
) -> pd.DataFrame:
    """For each group, its `customers`, their mean `stated` chance and the `actual` share."""
    customers = pd.DataFrame({"stated": stated, "came": came}).groupby(groups, observed=True)
    return customers.agg(
        customers=("came", "size"), stated=("stated", "mean"), actual=("came", "mean")
    )


def _auc(stated: np.ndarray, came: np.ndarray) -> float | None:
    """How often one who came ranks above one who did not. None unless there are both."""
    if came.all() or not came.any():
        return None
    ranks = pd.Series(stated).rank().to_numpy()[came]
    return float((ranks.mean() - (len(ranks) + 1) / 2) / (~came).sum())


def _response(stated: np.ndarray, came: np.ndarray) -> float:
    """The share who ordered among the likeliest. Customers who tie count as their average."""
    tied = pd.Series(came).groupby(stated).transform("mean").to_numpy()
    return float(tied[np.argsort(-stated)[: max(1, int(_CONTACTED * len(came)))]].mean())
