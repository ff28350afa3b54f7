"""The budget: the whole shop's buyers, orders and revenue in the coming months, with intervals.

Known customers are the sum of their outlooks. New customers and guests are forecast from their own
totals. An interval comes from how far the shop's pace has strayed, and not only from chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmrnn_core.data.history import Visits
from mmrnn_core.models.demand import Demand, Expected, Newcomers
from mmrnn_core.models.pace import Pace
from mmrnn_core.models.timing import Features
from mmrnn_core.results import MEASURES

HORIZONS = (30, 90, 180)  # days
PERIOD = 30  # days

_PERIODS_AHEAD, _PERIODS_BACK = 6, 14
_Z_80 = 1.2816  # standard deviations to each side of an 80% interval
_FEWEST_ORDERS = 2.3  # with fewer expected, chance alone leaves none one time in ten
_WIDEST = 1.0  # spread of a log; only a total of next to nothing has more
_CORRELATION = 0.6  # of the lines' errors: a good month is good for all of them


@dataclass(frozen=True, eq=False)
class Budget:
    """A shop's forecast, made by `Outlook.budget`.

    Both tables have the column `customers`, which is "known", "new", "guests" or "all", and the
    columns buyers, orders and, with amounts, revenue. Each of those has its 80% interval beside it,
    as in orders_low and orders_high. Guests have no names, so they are not counted as buyers.

    Attributes:
        totals: The rows for each horizon, which is in the first column, `days`.
        before: For each horizon that the history covers, `days` and what all brought in as many.
        periods: The rows for each period of 30 days, from first_day to last_day, past and coming.
            `is_forecast` tells which. Past periods have no intervals, and their new customers are
            those who first ordered in that period.
    """

    totals: pd.DataFrame
    before: pd.DataFrame
    periods: pd.DataFrame


class Estimate(NamedTuple):
    """A total, and the standard deviation of its log."""

    expected: float
    spread: float
    most: float = np.inf
    may_be_nothing: bool = False

    @property
    def interval(self) -> tuple[float, float]:
        """The truth lies within it four times in five."""
        factor = float(np.exp(_Z_80 * min(self.spread, _WIDEST)))
        low = 0 if self.may_be_nothing else self.expected / factor
        return low, min(self.expected * factor, self.most)


Estimates = dict[str, dict[str, Estimate]]  # by line, and then by measure
Totals = dict[str, dict[str, float]]


def make_budget(
    demand: Demand, features: Features, guests: pd.DataFrame | None, horizons: Sequence[int]
) -> Budget:
    """The budget for the `horizons` after the end of the visits. `guests` is `guest_totals`."""
    visits = features.visits
    ends = range(PERIOD, PERIOD * _PERIODS_AHEAD + 1, PERIOD)
    all_horizons = np.union1d(horizons, ends)
    expected = demand.expect(features, all_horizons)
    forecast = ShopForecast.of(demand, visits, guests, expected, all_horizons)
    is_priced, today = expected.revenue is not None, visits.end

    def past(last: int, days: int) -> Totals:
        return actual_totals(visits, guests, last - days, last, is_priced)

    def period(last: int) -> dict[str, object]:
        first_day, last_day = np.array([last - PERIOD + 1, last], "datetime64[D]")
        return {"first_day": first_day, "last_day": last_day, "is_forecast": last > today}

    totals = [{"days": it} | row for it in horizons for row in _rows(forecast.within(it))]
    before = [{"days": it} | past(today, it)["all"] for it in horizons if it <= visits.period]
    periods = [
        period(last) | {"customers": line} | figures
        for last in today - PERIOD * np.arange(min(_PERIODS_BACK, visits.period // PERIOD))[::-1]
        for line, figures in past(last, PERIOD).items()
    ]
    periods += [period(today + it) | row for it in ends for row in _rows(forecast.period(it))]
    measures = MEASURES if is_priced else MEASURES[:2]
    figures = [name + ending for name in measures for ending in ("", "_low", "_high")]
    return Budget(
        pd.DataFrame(totals, columns=["days", "customers", *figures]).round(2),
        pd.DataFrame(before, columns=["days", *measures]).round(2),
        pd.DataFrame(periods, columns=[*period(today), "customers", *figures]).round(
            dict.fromkeys(figures, 2)
        ),
    )


@dataclass(frozen=True)
class ShopForecast:
    """Every line's totals over the coming days."""

    known: Expected
    horizons: np.ndarray  # those of `known`
    paces: dict[str, Pace]  # of the named customers' orders and revenue
    newcomers: Newcomers
    new: dict[str, np.ndarray]  # their totals on each coming day, by measure
    lumpiness: float  # the mean square of a visit's revenue, over its squared mean
    guests: dict[str, Pace]

    @classmethod
    def of(
        cls,
        demand: Demand,
        visits: Visits,
        guests: pd.DataFrame | None,
        known: Expected,
        horizons: np.ndarray,
    ) -> "ShopForecast":
        """`known` is what the `demand` expects of these visits' customers within the `horizons`."""
        values = _values(visits, known.revenue is not None)
        orders = visits.daily(visits.orders)
        paces = {name: Pace.fit(visits.daily(it), orders) for name, it in values.items()}
        newcomers = Newcomers.of(visits, demand.season, int(horizons.max()))
        new = {"buyers": newcomers.arrivals}
        new |= {name: newcomers.daily(it) for name, it in values.items()}
        squared_mean = visits.revenue.mean() ** 2
        lumpiness = float((visits.revenue**2).mean() / squared_mean) if squared_mean else 1.0
        daily = _guest_totals(guests, visits.end - visits.period, visits.end, list(values))
        guest_paces = {name: Pace.fit(it, daily["orders"]) for name, it in daily.items()}
        return cls(known, horizons, paces, newcomers, new, lumpiness, guest_paces)

    def within(self, days: int) -> Estimates:
        """The totals of the coming `days`, which must be one of the horizons."""
        return _with_all(self._between(0, days))

    def period(self, last: int) -> Estimates:
        """The totals of the period that ends `last` days from now.

        A buyer is taken to place as many orders in it as in the first period.
        """
        lines, first = self._between(last - PERIOD, last), self._between(0, PERIOD)
        for line in ("known", "new"):
            buyers, orders = first[line]["buyers"], first[line]["orders"]
            later = lines[line]["orders"]
            growth = later.expected / orders.expected if orders.expected else 0
            spread = buyers.spread * later.spread / orders.spread
            lines[line]["buyers"] = Estimate(buyers.expected * growth, spread, buyers.most)
        return _with_all(lines)

    def _between(self, first: int, last: int) -> Estimates:
        lines = {"known": self._known(first, last), "new": self._new(first, last)}
        if self.guests:
            lines["guests"] = {
                name: Estimate(pace.daily(last)[first:].sum(), pace.spread(first, last))
                for name, pace in self.guests.items()
            }
        return lines

    def _known(self, first: int, last: int) -> dict[str, Estimate]:
        signs = (self.horizons == last).astype(float) - (self.horizons == first)
        totals = {
            name: Estimate(
                max(0, getattr(self.known, name).sum(axis=0) @ signs), pace.spread(first, last)
            )
            for name, pace in self.paces.items()
        }
        # A faster pace adds few buyers where most customers are sure to order anyway.
        chances = self.known.chances[:, self.horizons == last].clip(1e-12, 1 - 1e-12)
        drift = -((1 - chances) * np.log1p(-chances)).sum() * totals["orders"].spread
        spread = np.sqrt(drift**2 + (chances * (1 - chances)).sum()) / chances.sum()
        return {"buyers": Estimate(chances.sum(), spread, len(chances)), **totals}

    def _new(self, first: int, last: int) -> dict[str, Estimate]:
        totals = {name: daily[first:last].sum() for name, daily in self.new.items()}
        spreads = dict.fromkeys(totals, self.newcomers.pace.spread(first, last))
        spreads["revenue"] = np.sqrt(
            spreads["orders"] ** 2 + self.lumpiness / (totals["buyers"] + 1)
        )
        return {name: Estimate(total, spreads[name]) for name, total in totals.items()}


def actual_totals(
    visits: Visits, guests: pd.DataFrame | None, after: int, last: int, is_priced: bool
) -> Totals:
    """What each line brought on the days from `after` + 1 to `last`. Known means by `after`."""
    values, within = _values(visits, is_priced), (visits.days > after) & (visits.days <= last)
    is_known = (visits.days - visits.ages <= after)[within]
    lines = {}
    for line, chosen in (("known", is_known), ("new", ~is_known)):
        lines[line] = {"buyers": float(len(pd.unique(visits.owners[within][chosen])))}
        lines[line] |= {name: float(it[within][chosen].sum()) for name, it in values.items()}
    if daily := _guest_totals(guests, after, last, list(values)):
        lines["guests"] = {name: float(it.sum()) for name, it in daily.items()}
    measures = lines["known"]
    return lines | {"all": {it: sum(line.get(it, 0) for line in lines.values()) for it in measures}}


def _values(visits: Visits, is_priced: bool) -> dict[str, np.ndarray]:
    """What each visit adds to the measures that are sums."""
    return {"orders": visits.orders} | ({"revenue": visits.revenue} if is_priced else {})


def _guest_totals(
    guests: pd.DataFrame | None, after: int, last: int, measures: list[str]
) -> dict[str, np.ndarray]:
    """Each measure on each of the days from `after` + 1 to `last`, if those had a guest."""
    if guests is None:
        return {}
    days = guests["day"].to_numpy().astype("datetime64[D]").astype(int) - after - 1
    within = (days >= 0) & (days < last - after)
    table = guests.reindex(columns=measures)[within].fillna(0)
    if not table["orders"].any():
        return {}
    return {name: np.bincount(days[within], table[name], last - after) for name in measures}


def _with_all(lines: Estimates) -> Estimates:
    """The lines, and their sum. The interval of a line with hardly any orders starts at zero."""
    sums = {}
    for measure in lines["known"]:
        parts = [line[measure] for line in lines.values() if measure in line]
        total = sum(part.expected for part in parts)
        errors = np.array([part.expected * min(part.spread, _WIDEST) for part in parts])
        variance = _CORRELATION * errors.sum() ** 2 + (1 - _CORRELATION) * errors @ errors
        most = sum(part.interval[1] for part in parts)
        sums[measure] = Estimate(total, np.sqrt(variance) / total if total else 0, most)
    return {
        name: {
            measure: it._replace(may_be_nothing=line["orders"].expected < _FEWEST_ORDERS)
            for measure, it in line.items()
        }
        for name, line in (lines | {"all": sums}).items()
    }


def _rows(lines: Estimates) -> list[dict[str, object]]:
    rows = []
    for line, estimates in lines.items():
        row: dict[str, object] = {"customers": line}
        for name, estimate in estimates.items():
            low, high = estimate.interval
            row |= {name: estimate.expected, f"{name}_low": low, f"{name}_high": high}
        rows.append(row)
    return rows
