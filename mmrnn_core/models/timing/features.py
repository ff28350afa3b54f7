"""What is known of a customer on a day of waiting, from their earlier visits alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mmrnn_core.data.visits import Visits
from mmrnn_core.models.timing.bgnbd import BgNbd

HALF_LIVES = np.array([0.25, 1, 4])  # in the shop's median gaps, so that no pace is assumed
_GAP_KEPT = 0.9  # of an older gap's weight, at each visit
_RETURNS = 0.02  # added to BG/NBD's chance of being alive: in real shops the dead come back
_LOGISTIC = np.pi / np.sqrt(3)  # the standard deviation of the logistic distribution


@dataclass(frozen=True)
class Features:
    """Each visit's summary of the customer so far, from which any later day's follows."""

    visits: Visits
    bgnbd: BgNbd
    shop_gap: float
    counts: np.ndarray  # [visits, half-lives] decayed counts of visits
    rhythm: np.ndarray  # [visits, 2] the mean and spread of the log gaps
    habits: np.ndarray  # [visits, 5] what does not change while the customer waits

    @classmethod
    def of(cls, visits: Visits, bgnbd: BgNbd, shop_gap: float) -> "Features":
        repeat = visits.positions > 0
        log_gaps = np.log(np.where(repeat, visits.gaps, shop_gap))
        moments = repeat[:, None] * log_gaps[:, None] ** np.arange(3)
        weight, total, squares = visits.running(moments, _GAP_KEPT).T
        # The shop's gap and a wide spread stand in until the customer has gaps of their own.
        mean = (total + 0.3 * np.log(shop_gap)) / (weight + 0.3)
        spread = np.sqrt((squares - total**2 / weight.clip(min=1) + 0.7) / weight.clip(min=1))

        log_sizes = np.log(visits.sizes)
        sums = visits.running(np.column_stack([log_sizes, visits.orders]), 1)
        size, orders = sums.T / (visits.positions + 1)
        habits = np.column_stack([~repeat, log_gaps, log_sizes, size, np.log(orders)])
        counts = decayed_counts(visits, shop_gap * HALF_LIVES)
        return cls(visits, bgnbd, shop_gap, counts, np.column_stack([mean, spread]), habits)

    def in_own_gaps(self, rows: np.ndarray, waited: np.ndarray) -> np.ndarray:
        """Days after the given visits, as multiples of the customer's typical gap at the time."""
        return waited / np.exp(self.rhythm[rows, 0])

    def at(self, rows: np.ndarray, waited: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features `waited` days after the given visits, and BG/NBD's log hazard there."""
        repeats, last = self.visits.positions[rows], self.visits.ages[rows]
        age = last + waited
        log_rate = np.log(self.bgnbd.rate(repeats, age))
        log_alive = np.log(self.bgnbd.alive(repeats, last, age) + _RETURNS)
        counts = self.counts[rows] * 0.5 ** (waited[:, None] / (self.shop_gap * HALF_LIVES))
        # Lateness and its hazard, were the customer's gaps log-logistic.
        mean, spread = self.rhythm[rows].T
        lateness = _LOGISTIC * (np.log(waited) - mean) / spread
        passed = expit(lateness)
        columns = [
            log_rate,
            log_alive,
            np.log1p(repeats),
            np.log(waited),
            np.log(age),
            *np.log(counts + 0.05).T,
            mean,
            np.log(spread),
            np.arcsinh(lateness),
            passed,
            np.log(passed / (spread * waited) + 0.001 / self.shop_gap),
            *self.habits[rows].T,
        ]
        return np.array(columns, dtype=np.float32).T, log_rate + log_alive


def decayed_counts(visits: Visits, half_lives: np.ndarray) -> np.ndarray:
    """[visits, half-lives] each customer's visits so far. A day of four orders counts as two."""
    kept = 0.5 ** (visits.gaps[:, None] / half_lives)
    return visits.running(np.broadcast_to(np.sqrt(visits.orders)[:, None], kept.shape), kept)
