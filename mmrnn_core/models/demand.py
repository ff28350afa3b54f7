"""The orders and the revenue to expect of each known customer, and of those who are yet to come.

The hazard says who will order at today's pace. Here it gets the season, the value of an order, and
a pull towards the forecast of the shop's own total.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eventlens_base.arrays import Arrays, nest, unnest, with_scalars
from mmrnn_core.data.history import Visits
from mmrnn_core.models.pace import ARRIVALS, Pace, Season
from mmrnn_core.models.spending import OrderValue
from mmrnn_core.models.timing import Features, HazardModel

# A customer's own recent rate: the days in which a visit's weight halves, and how many repeat
# visits give that rate as much say as the models.
_OWN_ORDERS, _OWN_REVENUE = (90, 8), (30, 20)
_LEVEL_HORIZONS = np.array([7, 30, 90, 180, 365])  # in days
_BGNBD_SHARES = np.array([0, 0.25, 0.5, 0.5, 0.5])  # at those; it cannot tell who is due this week
_BOTTOM_UP_SPREAD = 0.12  # of the log of the sum over customers, around the truth
_MOST_LEVEL = 1.5  # by which that may move the customers' orders, up or down
_MOST_VISITS = 100_000  # by which values and levels are fitted
_RECENT_COHORTS = 0.2  # of the history: the half-life of a customer's weight as a guide to new ones
_OLDEST_COHORT = 0.3  # of the history: the age beyond which new customers keep their last pace


class Expected(NamedTuple):
    """Each is [customers, horizons]."""

    chances: np.ndarray
    orders: np.ndarray
    revenue: np.ndarray | None  # None without amounts


@dataclass(frozen=True)
class Demand:
    """All that an outlook has learned of orders and money."""

    hazard: HazardModel
    season: Season  # of orders
    value_season: Season  # of an order's value
    value: OrderValue | None  # None without amounts
    # [3, `_LEVEL_HORIZONS`] the factors of the hazard's orders, of BG/NBD's, and of the revenue.
    # None in an outlook of the first format, which had the hazard alone.
    levels: np.ndarray | None

    @classmethod
    def fit(cls, visits: Visits, seed: int) -> "Demand":
        """Learn from the visits, of which some must be repeats. `seed` draws the samples."""
        return cls.around(HazardModel.fit(visits, seed), visits)

    @classmethod
    def around(cls, hazard: HazardModel, visits: Visits) -> "Demand":
        """Learn the rest, given the `hazard` that was fitted to these visits."""
        orders, sample = visits.daily(visits.orders), visits.sample(_MOST_VISITS)
        pace, value, value_season = Pace.fit(orders, orders), None, Season.flat()
        if visits.amounts is not None:
            value = OrderValue.fit(sample)
            revenue = visits.daily(visits.revenue)
            value_season = Season.of_order_values(revenue, orders, visits.end)
        season, horizons = Season.of_total(pace, visits.end), _LEVEL_HORIZONS

        features = hazard.features(sample)
        chances = hazard.chances(features, np.tile(horizons, (len(sample.customers), 1)))
        forecasts = _two_forecasts(hazard, features, chances, horizons)
        by_hazard, by_bgnbd = forecasts.sum(axis=1)
        known = by_hazard * visits.orders.sum() / sample.orders.sum()
        known *= _running_mean(season.ahead(visits.end, horizons[-1]), horizons)
        new = Newcomers.of(visits, season, horizons[-1]).daily(visits.orders).cumsum()
        total = pace.daily(horizons[-1]).cumsum()
        # The forecasts from the customers and from the shop's total are weighted by precision.
        spreads = np.array([pace.spread(0, days) for days in horizons])
        trust = _BOTTOM_UP_SPREAD**2 / (_BOTTOM_UP_SPREAD**2 + spreads**2)
        pull = ((total[horizons - 1] + 1) / (known + new[horizons - 1] + 1)) ** trust
        pull = np.append(1, pull[1:].clip(1 / _MOST_LEVEL, _MOST_LEVEL))

        # BG/NBD and a customer's own spending know nothing of the shop's pace. They only change
        # how its totals are shared among the customers.
        levels = np.ones((3, len(horizons)))
        levels[:2] = pull * [1 - _BGNBD_SHARES, _BGNBD_SHARES * by_hazard / by_bgnbd]
        if value and value.typical:
            expected, values = (levels[:2, None] * forecasts).sum(axis=0), value.next_order(sample)
            spent = _revenue(sample, hazard.shop_gap, expected, values, horizons)
            levels[2] = values @ expected / spent.sum(axis=0)
        return cls(hazard, season, value_season, value, levels)

    def expect(self, features: Features, horizons: np.ndarray) -> Expected:
        """What each customer will do within each of the `horizons`, in days after the end."""
        visits, longest = features.visits, int(horizons.max())
        season = self.season.ahead(visits.end, longest)
        # The season multiplies the orders themselves, so they start from chances without it.
        spans = np.broadcast_to(np.tile(horizons, 2), (len(visits.customers), 2 * len(horizons)))
        factors = np.repeat([season, np.ones(longest)], len(horizons), axis=0)
        chances, usual = np.hsplit(self.hazard.chances(features, spans, factors), 2)
        if self.levels is None:
            return Expected(chances, usual * self.hazard.orders_if_any(features, horizons), None)

        places = np.log(horizons), np.log(_LEVEL_HORIZONS)
        levels = np.array([np.interp(*places, it) for it in self.levels])[:, None]
        orders = (levels[:2] * _two_forecasts(self.hazard, features, usual, horizons)).sum(axis=0)
        in_season = np.maximum(chances, orders * _running_mean(season, horizons))
        if self.value is None or visits.amounts is None:
            return Expected(chances, in_season, None)
        values = self.value.next_order(visits)
        revenue = levels[2] * _revenue(visits, self.hazard.shop_gap, orders, values, horizons)
        revenue *= _running_mean(season * self.value_season.ahead(visits.end, longest), horizons)
        return Expected(chances, in_season, revenue)

    def arrays(self) -> Arrays:
        """All but the hazard as named arrays, to be saved."""
        value = {} if self.value is None else vars(self.value)
        arrays = nest("value", {name: np.asarray(it) for name, it in value.items()})
        arrays["seasons"] = np.stack([self.season.factors, self.value_season.factors])
        return arrays if self.levels is None else arrays | {"levels": self.levels}

    @classmethod
    def from_arrays(cls, hazard: HazardModel, arrays: Arrays) -> "Demand":
        """The inverse of `arrays`."""
        stored = unnest("value", arrays)
        value = OrderValue(**with_scalars(stored)) if stored else None
        season, value_season = map(Season, arrays["seasons"])
        return cls(hazard, season, value_season, value, arrays.get("levels"))


def _two_forecasts(
    hazard: HazardModel, features: Features, chances: np.ndarray, horizons: np.ndarray
) -> np.ndarray:
    """[2, customers, horizons] the orders to expect by the hazard's `chances`, and by BG/NBD.

    The hazard's regression is fitted to all customers alike, and the few large ones matter most.
    So it is moved towards a frequent customer's own recent rate.
    """
    visits = features.visits
    rate, trust = _own_rate(visits, visits.orders, hazard.shop_gap, *_OWN_ORDERS)
    if_any = (1 - trust) * hazard.orders_if_any(features, horizons)
    if_any += trust * (rate * horizons).clip(min=1)
    by_bgnbd = np.column_stack([hazard.bgnbd.expected_visits(visits, it) for it in horizons])
    return np.stack([chances * if_any, by_bgnbd * visits.orders_in_a_visit[:, None]])


def _revenue(
    visits: Visits, shop_gap: float, orders: np.ndarray, values: np.ndarray, horizons: np.ndarray
) -> np.ndarray:
    """The `orders` at each customer's `values`, moved towards what they have spent of late."""
    assert visits.amounts is not None
    usual = visits.orders * values[visits.owners]
    amounts = np.where(np.isnan(visits.amounts), usual, visits.amounts.clip(min=0))
    rate, trust = _own_rate(visits, amounts, shop_gap, *_OWN_REVENUE)
    return (1 - trust) * orders * values[:, None] + trust * rate * horizons


def _own_rate(
    visits: Visits, values: np.ndarray, shop_gap: float, half_life: int, equal_say: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each customer's recent `values` a day, and the weight that this deserves. [customers, 1]"""
    weights = 0.5 ** ((visits.end - visits.days) / half_life) * (visits.positions > 0)
    age = np.maximum(visits.ages[visits.latest] + visits.days_since, shop_gap)
    days = half_life / np.log(2) * (1 - 0.5 ** (age / half_life))
    rate, count = np.bincount(visits.owners, weights * values), np.bincount(visits.owners, weights)
    return (rate / days)[:, None], (count / (count + equal_say))[:, None]


def _running_mean(daily: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    return daily.cumsum()[horizons - 1] / horizons


@dataclass(frozen=True)
class Newcomers:
    """The customers who will order for the first time. They behave as the latest ones did."""

    visits: Visits
    pace: Pace  # of first orders
    arrivals: np.ndarray  # on each coming day
    season: np.ndarray  # the factor of each coming day

    @classmethod
    def of(cls, visits: Visits, season: Season, days: int) -> "Newcomers":
        """Forecast the `days` after the end of these visits."""
        firsts = visits.daily(visits.positions == 0)
        # Arrivals are fitted as they would have been at today's place in the season.
        factors = season.between(visits.end, 1 - visits.period, days + 1)
        past, ahead = np.split(factors, [visits.period])
        pace = Pace.fit(firsts / past, firsts, ARRIVALS)
        return cls(visits, pace, pace.daily(days) * ahead, ahead)

    def daily(self, values: np.ndarray) -> np.ndarray:
        """Their total on each coming day of what has these `values` for the past visits."""
        visits, days = self.visits, len(self.arrivals)
        since = visits.end - visits.days[visits.starts[:-1]]
        weights = 0.5 ** (since / (_RECENT_COHORTS * visits.period))
        oldest = max(2, int(_OLDEST_COHORT * visits.period))
        brought = np.bincount(visits.ages, weights[visits.owners] * values, oldest)[:oldest]
        reached = np.bincount(since, weights, oldest)[::-1].cumsum()[::-1][:oldest]
        by_age = brought / reached.clip(min=1e-9)
        by_age = np.append(by_age, np.full(days, by_age[oldest // 2 :].mean()))[:days]
        later = np.convolve(self.arrivals, np.append(0, by_age[1:]))[:days]
        return self.arrivals * by_age[0] + later * self.season
