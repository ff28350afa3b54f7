"""BG/NBD (Fader, Hardie and Lee, 2005): orders at a steady rate, until the customer leaves.

Rates are Gamma(r, alpha) across customers, and the chance of leaving after a repeat visit is
Beta(a, b). The paper's x, t_x and T are `repeats`, `last` and `age` here, in days.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, expit, gammaln

from mmrnn_core.data.visits import Visits

# Of each log parameter. Where nobody leaves, or all are alike, the likelihood has no maximum.
_PRIOR_SPREAD = 3.0
_MOST_CUSTOMERS = 30_000  # fitted on; plenty for four parameters


@dataclass(frozen=True)
class BgNbd:
    r: float
    alpha: float
    a: float
    b: float

    @classmethod
    def fit(cls, visits: Visits) -> "BgNbd":
        sample = np.stack(_summaries(visits))[:, :: 1 + len(visits.customers) // _MOST_CUSTOMERS]
        summaries, counts = np.unique(sample, axis=1, return_counts=True)
        repeats, _, age = summaries
        unit = np.array([1, (counts @ age + 1) / (counts @ repeats + 1), 1, 1])

        def loss(logs: np.ndarray) -> float:
            likelihood = counts @ cls(*unit * np.exp(logs)).log_likelihood(*summaries)
            return (logs @ logs / (2 * _PRIOR_SPREAD**2) - likelihood) / counts.sum()

        best = minimize(loss, np.zeros(4), method="L-BFGS-B", bounds=[(-12, 12)] * 4, tol=1e-11)
        return cls(*(unit * np.exp(best.x)).tolist())

    def log_likelihood(self, repeats: np.ndarray, last: np.ndarray, age: np.ndarray) -> np.ndarray:
        r, alpha, a, b = self.r, self.alpha, self.a, self.b
        stayed = betaln(a, b + repeats) - betaln(a, b)
        bought = gammaln(r + repeats) - gammaln(r) + r * np.log(alpha)
        bought -= (r + repeats) * np.log(alpha + age)
        return stayed + bought + np.logaddexp(0, self._log_odds_of_leaving(repeats, last, age))

    def alive(self, repeats: np.ndarray, last: np.ndarray, age: np.ndarray) -> np.ndarray:
        return expit(-self._log_odds_of_leaving(repeats, last, age))

    def rate(self, repeats: np.ndarray, age: np.ndarray) -> np.ndarray:
        """The expected visits a day of a customer who has not left."""
        return (self.r + repeats) / (self.alpha + age)

    def chances(self, visits: Visits, horizon: int) -> np.ndarray:
        """Each customer's chance of a visit in the days after the end."""
        repeats, last, age = _summaries(visits)
        none = ((self.alpha + age) / (self.alpha + age + horizon)) ** (self.r + repeats)
        return self.alive(repeats, last, age) * (1 - none)

    def _log_odds_of_leaving(
        self, repeats: np.ndarray, last: np.ndarray, age: np.ndarray
    ) -> np.ndarray:
        silence = (self.r + repeats) * np.log((self.alpha + age) / (self.alpha + last))
        at_last_visit = np.log(self.a / (self.b + np.maximum(repeats - 1, 0)))
        return np.where(repeats > 0, at_last_visit + silence, -np.inf)


def _summaries(visits: Visits) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    last = visits.ages[visits.latest]
    return visits.positions[visits.latest], last, last + visits.days_since
