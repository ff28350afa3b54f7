"""The pace of a whole shop: a weekly total, where it is heading, and how far it may stray.

The log of the total is a Gaussian process. It is the sum of a trend, a random walk, swings of a
few weeks, noise and, where there is a year of history, a season and holidays that come back.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize

YEAR = 365.25  # days
_WEEKS_IN_YEAR = YEAR / 7
_MOST_WEEKS = 160  # looked back on: three years and their overlap
_SWING, _SEASON, _HOLIDAY = 2.5, 3.5, 0.7  # weeks: how long each of these parts takes to change
_DOUBT = 0.7  # the prior's spread of the log of each size in a `Prior`
_CLOSED = 0.25  # of the weeks around it: what a week counts as at least, or its log would dominate
_PRESENT = 21  # days: the half-life of the weeks whose pace the customers' models have learned
_UNSEEN_SEASON = 0.1  # the spread that is added while the history is under a year long


@dataclass(frozen=True)
class Prior:
    """The sizes expected of the parts of a log total. The first five are then fitted."""

    walk: float = 0.2  # over a year
    swing: float = 0.08
    season: float = 0.15
    holidays: float = 0.05
    noise: float = 0.1
    growth: float = 0.3  # a year
    fading: float = 0.0  # with the log of the history's length


TOTALS = Prior()
# First orders fall off for long, since old customers seem new to a history that has just begun.
# That is no season.
ARRIVALS = Prior(season=0, holidays=0, growth=0.7, fading=0.5)
_ORDER_VALUES = Prior(walk=0.05, swing=0.03, season=0.04, holidays=0.01, noise=0.05, growth=0.05)


@dataclass(frozen=True)
class Pace:
    """The forecast of a total. Days count from the history's end: tomorrow is day 0."""

    process: "_Process"
    least: float  # what was added to each week, so that an empty one has a log
    scale: float  # from the process's median to the mean

    @classmethod
    def fit(cls, totals: np.ndarray, counts: np.ndarray, prior: Prior = TOTALS) -> "Pace":
        """Learn from the `totals` of each day, of which each sums up `counts` orders."""
        totals, counts = _weekly(totals).clip(min=0), _weekly(counts)
        least = (totals.sum() or 1) / max(counts.sum(), 1) / 2
        logs = np.log(np.maximum(totals, _CLOSED * uniform_filter1d(totals, 9)) + least)
        process = _Process.fit(logs, counts, prior)
        fitted = (np.exp(process.mean(process.weeks)) - least).clip(min=0)
        return cls(process, least, (totals[-26:].sum() + least) / (fitted[-26:].sum() + least))

    def daily(self, days: int) -> np.ndarray:
        """The total to expect on each of the coming days. No trend is followed beyond a year."""
        weekly = np.exp(self.process.mean(self.process.ahead(0, min(days, 364)))) - self.least
        return np.resize(np.repeat(self.scale * weekly.clip(min=0) / 7, 7), days)

    def spread(self, first: int, last: int) -> float:
        """The standard deviation of the log of the total from day `first` to before day `last`."""
        variance = self.process.variance(self.process.ahead(first, last))
        unseen = 0 if self.process.has_year else _UNSEEN_SEASON
        return float(np.sqrt(variance + unseen**2))


@dataclass(frozen=True)
class Season:
    """How a figure rises and falls over the year, as a factor for each day of it."""

    factors: np.ndarray  # [365], from 1 January

    @classmethod
    def flat(cls) -> "Season":
        """No season."""
        return cls(np.ones(365))

    @classmethod
    def of_total(cls, pace: Pace, end: int) -> "Season":
        """That of a total whose history ends on the day `end`."""
        return cls._of(pace.process, end)

    @classmethod
    def of_order_values(cls, revenue: np.ndarray, orders: np.ndarray, end: int) -> "Season":
        """That of the mean order, from each day's revenue and orders up to the day `end`."""
        revenue, orders = _weekly(revenue).clip(min=0), _weekly(orders)
        if not revenue.any():
            return cls.flat()
        typical = revenue.sum() / orders.sum()
        logs = np.log((revenue + typical) / (orders + 1))
        return cls._of(_Process.fit(logs, orders, _ORDER_VALUES), end)

    @classmethod
    def _of(cls, process: "_Process", end: int) -> "Season":
        days = (np.arange(365) + 0.5 - (end + 1)) % YEAR
        return cls(np.exp(process.season(len(process.weeks) + days / 7)))

    def between(self, today: int, first: int, last: int) -> np.ndarray:
        """The factors from `first` to before `last` days after `today`. The last weeks' is 1."""
        ago = np.arange(6 * _PRESENT)
        present = np.average(self._on(today - ago), weights=0.5 ** (ago / _PRESENT))
        return self._on(today + np.arange(first, last)) / present

    def ahead(self, today: int, days: int) -> np.ndarray:
        """The factors of the `days` after `today`."""
        return self.between(today, 1, days + 1)

    def _on(self, days: np.ndarray) -> np.ndarray:
        return self.factors[(days % YEAR).astype(int).clip(max=364)]


@dataclass(frozen=True)
class _Process:
    """A Gaussian process, given its observations. Time is in weeks from the first one's start."""

    prior: Prior
    weeks: np.ndarray
    centre: float
    chance: float  # the variance that counting few orders adds to a coming week
    variances: np.ndarray  # of the walk, the swings, the season, the holidays and the noise
    precision: np.ndarray  # the inverse of the observations' covariance
    weights: np.ndarray  # that, times the observations

    @classmethod
    def fit(cls, logs: np.ndarray, counts: np.ndarray, prior: Prior) -> "_Process":
        """Take the variances that are likeliest for the weekly `logs`, under the prior."""
        weeks, centred = np.arange(len(logs)) + 0.5, logs - logs.mean()
        yearly = np.array([prior.season, prior.holidays]) * _likeness_to_last_year(logs)
        chance = 1 / (uniform_filter1d(counts, 3) + 1)
        fixed = _trend(weeks, weeks, prior) + np.diag(chance)
        expected = np.array([prior.walk, prior.swing, *yearly, prior.noise]) ** 2
        parts = _parts(weeks, weeks)

        def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
            variances = expected * np.exp(2 * _DOUBT * steps)
            covariance = fixed + np.tensordot(variances, parts, 1)
            precision = np.linalg.inv(covariance)
            weights = precision @ centred
            value = centred @ weights + np.linalg.slogdet(covariance)[1] + steps @ steps
            slope = variances * np.tensordot(parts, precision - np.outer(weights, weights))
            return value / 2, _DOUBT * slope + steps

        steps = minimize(loss, np.zeros(5), jac=True, bounds=[(-5, 5)] * 5, tol=1e-6).x
        variances = expected * np.exp(2 * _DOUBT * steps)
        precision = np.linalg.inv(fixed + np.tensordot(variances, parts, 1))
        centre, weights = float(logs.mean()), precision @ centred
        return cls(prior, weeks, centre, float(chance[-1]), variances, precision, weights)

    @property
    def has_year(self) -> bool:
        """Whether the observations hold every week of the year."""
        return len(self.weeks) >= 52

    def ahead(self, first: int, last: int) -> np.ndarray:
        """The weeks that hold the coming days from `first` to before `last`."""
        return len(self.weeks) + 0.5 + np.arange(first // 7, (last + 6) // 7)

    def mean(self, weeks: np.ndarray) -> np.ndarray:
        """The value expected in these weeks, without their noise."""
        smooth = np.tensordot(self.variances[:-1], _parts(weeks, self.weeks)[:-1], 1)
        return self.centre + (_trend(weeks, self.weeks, self.prior) + smooth) @ self.weights

    def season(self, weeks: np.ndarray) -> np.ndarray:
        """The part of `mean` that comes back every year."""
        return np.tensordot(self.variances[2:4], _parts(weeks, self.weeks)[2:4], 1) @ self.weights

    def variance(self, weeks: np.ndarray) -> float:
        """That of the mean of what will be observed in these coming weeks."""
        shared = self._covariance(weeks, self.weeks).mean(axis=0)
        unobserved = self._covariance(weeks, weeks).mean() + self.chance / len(weeks)
        return float(unobserved - shared @ self.precision @ shared)

    def _covariance(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        parts = np.tensordot(self.variances, _parts(rows, columns), 1)
        return _trend(rows, columns, self.prior) + parts


def _weekly(daily: np.ndarray) -> np.ndarray:
    """The sums of the last whole weeks. A history of under a week is repeated to make one."""
    weeks = int(np.clip(len(daily) // 7, 1, _MOST_WEEKS))
    return np.resize(daily[-7 * weeks :], (weeks, 7)).sum(axis=1, dtype=float)


def _likeness_to_last_year(logs: np.ndarray) -> float:
    """From 1 for a shop as large as a year ago, to 0 for one that has no such year.

    What a shop did at a third of its size, or during its launch, is little guide to its season.
    """
    if len(logs) < 52:
        return 0.0
    overlap = max(2, len(logs) - 52)
    growth = np.log(np.exp(logs[-overlap:]).sum() / np.exp(logs[:overlap]).sum())
    return float(np.exp(-(growth**2)))


def _trend(rows: np.ndarray, columns: np.ndarray, prior: Prior) -> np.ndarray:
    """The covariance of the level, of steady growth, and of a fall that slows."""
    growth = np.outer(rows, columns) * (prior.growth / _WEEKS_IN_YEAR) ** 2
    return 4 + growth + prior.fading**2 * np.outer(np.log(rows / 26), np.log(columns / 26))


def _parts(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """[5, rows, columns] the covariances of the parts, in the order of `_Process.variances`."""
    apart = np.abs(rows[:, None] - columns)
    in_year = np.abs((apart + _WEEKS_IN_YEAR / 2) % _WEEKS_IN_YEAR - _WEEKS_IN_YEAR / 2)
    season, holidays = _matern(in_year / _SEASON), _matern(in_year / _HOLIDAY)
    walk = np.minimum(rows[:, None], columns) / _WEEKS_IN_YEAR
    return np.stack([walk, _matern(apart / _SWING), season, holidays, apart == 0])


def _matern(distance: np.ndarray) -> np.ndarray:
    return (1 + distance) * np.exp(-distance)
