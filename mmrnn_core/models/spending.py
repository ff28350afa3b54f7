"""What a customer's next order will be worth, and Gamma-Gamma, which that is tested against.

An order is expected to be worth the customer's mean, pulled towards the shop's as far as the
shop's own repeat orders show that it should be.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from mmrnn_core.data.history import Visits

_KEPT = 0.8  # of an older visit's weight in a customer's recent mean, at each visit
_PRIOR = np.array([0, -0.4, 0, 0.3, 0.3])  # the weights of a shop that has no repeat orders
_PRIOR_SPREAD = 0.25
_LEAST = 0.02  # of the shop's typical order; stands in for a free one, which has no logarithm
_MOST = 20  # times the customer's mean or the shop's; a larger order is trained on as this much
_LEVEL_HALF_LIFE = 30  # days
_LEVEL_SPREAD = 0.05
_GAMMA_PRIOR_SPREAD = 3.0  # of each log parameter of Gamma-Gamma
_MOST_CUSTOMERS = 30_000  # to whom it is fitted


@dataclass(frozen=True)
class OrderValue:
    """A Poisson regression of an order's value on those of the customer's earlier orders."""

    typical: float  # the shop's mean order; 0 if nothing was ever paid
    weights: np.ndarray  # of the corrections of `_features`
    level: float  # of the last weeks' orders against all, as after a rise in prices

    @classmethod
    def fit(cls, visits: Visits) -> "OrderValue":
        """Learn from every repeat visit that has an amount."""
        assert visits.amounts is not None
        if not (paid := visits.amounts > 0).any():
            return cls(0.0, _PRIOR, 1.0)
        typical = float(visits.amounts[paid].sum() / visits.orders[paid].sum())
        rows = np.flatnonzero((visits.positions > 0) & ~np.isnan(visits.amounts))
        baseline, inputs = _features(visits, typical, rows - 1)
        orders = visits.orders[rows]
        values = visits.amounts[rows] / orders / typical
        values = values.clip(0, _MOST * np.exp(baseline.clip(min=0)))

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logs, prior = baseline + inputs @ weights, (weights - _PRIOR) / _PRIOR_SPREAD
            means = np.exp(logs)
            slope = inputs.T @ (orders * (means - values)) + prior / _PRIOR_SPREAD
            return orders @ (means - values * logs) + prior @ prior / 2, slope

        weights = minimize(loss, _PRIOR, jac=True, bounds=[(-2, 2)] * len(_PRIOR)).x
        ratios = values / np.exp(baseline + inputs @ weights)
        return cls(typical, weights, _recent_level(ratios, visits.end - visits.days[rows]))

    def next_order(self, visits: Visits) -> np.ndarray:
        """The value to expect of each customer's next order."""
        if not self.typical:
            return np.zeros(len(visits.customers))
        baseline, inputs = _features(visits, self.typical, visits.latest)
        return self.level * self.typical * np.exp(baseline + inputs @ self.weights)


def _recent_level(ratios: np.ndarray, days_ago: np.ndarray) -> float:
    """The latest `ratios` against all of them, as far as chance does not explain the difference."""
    if not ratios.any():
        return 1.0
    ratios, weights = ratios / ratios.mean(), 0.5 ** (days_ago / _LEVEL_HALF_LIFE)
    return float(1 + weights @ (ratios - 1) / (weights.sum() + 1 + ratios.var() / _LEVEL_SPREAD**2))


def _features(visits: Visits, typical: float, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """After the given visits, the log of the customer's mean order, and what may correct it."""
    assert visits.amounts is not None
    priced = ~np.isnan(visits.amounts)
    values = np.where(priced, visits.amounts / visits.orders / typical, 1).clip(min=_LEAST)
    orders = visits.orders * np.where(priced, 1, 1e-3)  # Who has no amount at all is typical.
    columns = [priced, orders, orders * values, orders * np.log(values), orders, orders * values]
    sums = visits.running(np.column_stack(columns), np.array([1, 1, 1, 1, _KEPT, _KEPT]))
    known, count, total, logs, recent_count, recent_total = sums[rows].T
    mean, doubt = np.log(total / count), 1 / known.clip(min=1)
    corrections = [
        doubt,
        doubt * mean,  # the pull to the shop's mean
        doubt * mean.clip(min=0),  # which may be weaker for large customers
        doubt * 2 * (logs / count - mean),  # far below zero after one huge order
        np.log(recent_total / recent_count) - mean,
    ]
    return mean, np.column_stack(corrections)


def gamma_gamma(visits: Visits) -> np.ndarray:
    """The value to expect of each customer's visits by Gamma-Gamma (Fader, Hardie and Lee, 2005).

    A visit's value is Gamma(p, nu), and nu is Gamma(q, gamma) across customers. It is fitted by
    likelihood to all visits with a value, first ones included, with q over 1 so that means exist.
    """
    assert visits.amounts is not None
    paid = visits.amounts > 0
    counts = np.bincount(visits.owners, paid)
    totals = np.bincount(visits.owners, np.where(paid, visits.amounts, 0))
    if not paid.any():
        return totals
    unit = totals.sum() / counts.sum()
    sample = np.flatnonzero(counts)[:: 1 + len(counts) // _MOST_CUSTOMERS]
    x, total = counts[sample], totals[sample] / unit
    least = np.array([0, 1, 0])

    def loss(logs: np.ndarray) -> float:
        p, q, gamma = np.exp(logs) + least
        likelihood = gammaln(p * x + q) - gammaln(p * x) - gammaln(q) + q * np.log(gamma)
        likelihood += p * x * np.log(total) - (p * x + q) * np.log(gamma + total)
        return (logs @ logs / (2 * _GAMMA_PRIOR_SPREAD**2) - likelihood.sum()) / len(x)

    best = minimize(loss, np.zeros(3), method="L-BFGS-B", bounds=[(-12, 12)] * 3, tol=1e-10)
    p, q, gamma = np.exp(best.x) + least
    return p * (gamma * unit + totals) / (p * counts + q - 1)
