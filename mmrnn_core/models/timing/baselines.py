"""Rules of thumb for who will order, each turned into chances on the shop's own past."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from mmrnn_core.data.visits import Visits
from mmrnn_core.models.timing.features import HALF_LIVES, decayed_counts

_CUTS = 8
_MOST_ROWS = 200_000


def simple_chances(visits: Visits, horizon: int, shop_gap: float) -> dict[str, np.ndarray]:
    """By each rule, the chance of a visit in the days after the end.

    The rules are calibrated on the latest horizons that the visits hold whole.
    """
    horizon = min(horizon, max(1, visits.period // 2))
    last = visits.end - horizon
    cuts = np.linspace(max(last - 3 * horizon, (visits.days.min() + last) // 2), last, _CUTS)
    past = [np.broadcast_arrays(*visits.following(cut, horizon), cut) for cut in cuts.astype(int)]
    examples = np.concatenate(past, axis=1).astype(int)
    rows, orders, days = examples[:, :: 1 + examples.shape[1] // _MOST_ROWS]
    came, trained = orders > 0, len(rows)

    rows = np.concatenate([rows, visits.latest])
    waited = np.concatenate([days - visits.days[rows[:trained]], visits.days_since])
    half_lives = shop_gap * np.append(HALF_LIVES, 16)
    counts = decayed_counts(visits, half_lives)[rows] * 0.5 ** (waited[:, None] / half_lives)
    share = np.full(len(visits.customers), (came.sum() + 0.5) / (trained + 1))

    def best_of(scores: np.ndarray) -> np.ndarray:
        if came.all() or not came.any():
            return share
        fits = [
            LogisticRegression().fit(score[:trained], came).predict_proba(score)[:, 1]
            for score in scores.T[:, :, None]
        ]
        return min(fits, key=lambda chances: log_loss(came, chances[:trained]))[trained:]

    return {
        "recency": best_of(np.column_stack([np.log1p(waited), waited / shop_gap])),
        "decayed-count": best_of(np.column_stack([np.log(counts + 0.05), np.log1p(counts)])),
        "same-for-all": share,
    }
