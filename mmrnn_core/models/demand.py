"""The orders and the revenue to expect of each known customer, and of those who are yet to come.

The hazard says who will order at today's pace. Here it gets the season, the value of an order, and
a pull towards the forecast of the shop's own total.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eventlens_base.arrays import Arrays, nest, unnest, with_scalars
from mmrnn_core.data.history import Visits
from mmrnn_core.models.pace import ARRIVALS, Pace, Season
from mmrnn_core.models.spending import OrderValue
from mmrnn_core.models.timing import Features, HazardModel

_HALF_LIFE = 90  # days, of a visit's weight in a customer's own rate
_OWN_RATE_PULL = 1 / 8  # eight recent repeat visits give that rate half the weight
_LEVEL_HORIZONS = np.array([7, 30, 90, 180, 365])  # the first is left as it is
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
    own_rate_pull: float
    levels: np.ndarray  # the factor of the expected orders, at each of `_LEVEL_HORIZONS`
    value: OrderValue | None  # None without amounts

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
        season, levels = Season.of_total(pace, visits.end), np.ones(len(_LEVEL_HORIZONS))
        unpulled = cls(hazard, season, value_season, _OWN_RATE_PULL, levels, value)

        horizons = _LEVEL_HORIZONS[1:]
        known = unpulled.expect(hazard.features(sample), horizons).orders.sum(axis=0)
        known *= visits.orders.sum() / sample.orders.sum()
        new = Newcomers.of(visits, season, horizons[-1]).daily(visits.orders).cumsum()
        total = pace.daily(horizons[-1]).cumsum()
        # The two forecasts of the shop's orders are weighted by their precision.
        spreads = np.array([pace.spread(0, days) for days in horizons])
        trust = _BOTTOM_UP_SPREAD**2 / (_BOTTOM_UP_SPREAD**2 + spreads**2)
        pull = ((total[horizons - 1] + 1) / (known + new[horizons - 1] + 1)) ** trust
        return replace(unpulled, levels=np.append(1, pull.clip(1 / _MOST_LEVEL, _MOST_LEVEL)))

    def expect(self, features: Features, horizons: np.ndarray) -> Expected:
        """What each customer will do within each of the `horizons`, in days after the end."""
        visits, longest = features.visits, int(horizons.max())
        season = self.season.ahead(visits.end, longest)
        # The season multiplies the orders themselves, so they start from chances without it.
        spans = np.broadcast_to(np.tile(horizons, 2), (len(visits.customers), 2 * len(horizons)))
        factors = np.repeat([season, np.ones(longest)], len(horizons), axis=0)
        chances, usual = np.hsplit(self.hazard.chances(features, spans, factors), 2)
        level = np.interp(np.log(horizons), np.log(_LEVEL_HORIZONS), self.levels)
        level *= season.cumsum()[horizons - 1] / horizons
        orders = np.maximum(chances, usual * self._orders_if_any(features, horizons) * level)
        if self.value is None or visits.amounts is None:
            return Expected(chances, orders, None)
        dearer = (season * self.value_season.ahead(visits.end, longest)).cumsum() / season.cumsum()
        values = np.outer(self.value.next_order(visits), dearer[horizons - 1])
        return Expected(chances, orders, orders * values)

    def _orders_if_any(self, features: Features, horizons: np.ndarray) -> np.ndarray:
        """The regression's orders, moved towards a frequent customer's own recent rate.

        The regression is fitted to all customers alike, and the few large ones matter most.
        """
        visits = features.visits
        weights = 0.5 ** ((visits.end - visits.days) / _HALF_LIFE) * (visits.positions > 0)
        age = np.maximum(visits.ages[visits.latest] + visits.days_since, self.hazard.shop_gap)
        days = _HALF_LIFE / np.log(2) * (1 - 0.5 ** (age / _HALF_LIFE))
        rate = np.bincount(visits.owners, weights * visits.orders) / days
        evidence = self.own_rate_pull * np.bincount(visits.owners, weights)
        trust = (evidence / (1 + evidence))[:, None]
        regressed = np.column_stack([self.hazard.orders_if_any(features, it) for it in horizons])
        return (1 - trust) * regressed + trust * np.outer(rate, horizons).clip(min=1)

    def arrays(self) -> Arrays:
        """All but the hazard as named arrays, to be saved."""
        value = {} if self.value is None else vars(self.value)
        return {
            "seasons": np.stack([self.season.factors, self.value_season.factors]),
            "own_rate_pull": np.array(self.own_rate_pull),
            "levels": self.levels,
            **nest("value", {name: np.asarray(it) for name, it in value.items()}),
        }

    @classmethod
    def from_arrays(cls, hazard: HazardModel, arrays: Arrays) -> "Demand":
        """The inverse of `arrays`."""
        stored = unnest("value", arrays)
        value = OrderValue(**with_scalars(stored)) if stored else None
        season, value_season = map(Season, arrays["seasons"])
        pull = float(arrays["own_rate_pull"])
        return cls(hazard, season, value_season, pull, arrays["levels"], value)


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
