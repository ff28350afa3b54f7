"""The daily hazard of a customer's next visit, which gives the chance within any horizon.

Every day of waiting is an observation, so a gap that is still open counts for the days that it
has lasted, and for no visit: it is censored.
"""

from dataclasses import asdict, astuple, dataclass

import numpy as np

from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.progress import Span
from eventlens_base.ragged import ranges
from eventlens_base.seeds import stream
from mmrnn_core.data.visits import Visits
from mmrnn_core.models.timing.bgnbd import BgNbd
from mmrnn_core.models.timing.correction import Correction
from mmrnn_core.models.timing.features import Features

_MOST_GAPS = 60_000  # trained on; more do not change a network this small
_WINDOWS = 60  # past stretches of the calendar from which further orders are learned
_DAILY_STEPS = 35  # after these days, the hazard is summed in steps that widen
_WIDENING = 1.15
_BLOCK = 4096  # customers at a time, which stay in the cache


@dataclass(frozen=True)
class HazardModel:
    bgnbd: BgNbd
    shop_gap: float  # the median of all finished gaps
    latest_return: float  # in a customer's own gaps: hardly anybody was seen to come back later
    weekdays: np.ndarray  # [7] the shop's relative pace, by day number modulo 7
    hazard: Correction
    further: Correction  # of the orders in a horizon beyond the first

    @classmethod
    def fit(cls, visits: Visits, seed: int, span: Span) -> "HazardModel":
        shop_gap = float(np.median(visits.gaps[visits.positions > 0]))
        features = Features.of(visits, BgNbd.fit(visits), shop_gap)
        weekdays = _weekdays(visits)
        hazard = _fit_hazard(features, weekdays, stream(seed, "hazard"), span.part(0.1, 0.8))
        further = _fit_further(features, stream(seed, "further"), span.part(0.8, 1))
        later = np.flatnonzero(visits.positions > 1)
        delays = np.append(features.in_own_gaps(later - 1, visits.gaps[later]), 1)
        latest_return = float(np.quantile(delays, 0.999))
        return cls(features.bgnbd, shop_gap, latest_return, weekdays, hazard, further)

    def features(self, visits: Visits) -> Features:
        return Features.of(visits, self.bgnbd, self.shop_gap)

    def chances(self, features: Features, horizons: np.ndarray) -> np.ndarray:
        """Each customer's chance of a visit within their own number of days after the end."""
        visits, total = features.visits, np.zeros(len(horizons))
        latest, days_since = visits.latest, visits.days_since
        ahead = visits.end + 1 + np.arange(horizons.max())
        exposure = np.append(0, np.cumsum(self.weekdays[ahead % 7]))
        for who in np.array_split(np.arange(len(horizons)), 1 + len(horizons) // _BLOCK):
            done = 0
            while len(who := who[horizons[who] > done]):
                reach = done + 1 if done < _DAILY_STEPS else int(done * _WIDENING)
                waited = days_since[who] + (done + 1 + reach) / 2
                inputs, baseline = features.at(latest[who], waited)
                days = exposure[np.minimum(horizons[who], reach)] - exposure[done]
                total[who] += days * np.exp(baseline + self.hazard(inputs))
                done = reach
        # Of a silence far longer than any that ended in training, the network knows nothing. It
        # is taken to be as likely as not to last as long again.
        unheard_of = features.in_own_gaps(latest, days_since) > 2 * self.latest_return
        unheard_of &= visits.positions[latest] > 0
        most = np.where(unheard_of, horizons / (horizons + days_since).clip(min=1), 1)
        return np.minimum(-np.expm1(-total), most)

    def orders_if_any(self, features: Features, horizon: int) -> np.ndarray:
        """The orders expected within the horizon of each customer, given that there is one."""
        visits = features.visits
        horizons = np.full(len(visits.customers), horizon)
        inputs, baseline = _window_features(features, visits.latest, visits.days_since, horizons)
        return 1 + np.exp(baseline + self.further(inputs))

    def arrays(self) -> Arrays:
        return {
            "bgnbd": np.array(astuple(self.bgnbd)),
            "gaps": np.array([self.shop_gap, self.latest_return]),
            "weekdays": self.weekdays,
            **nest("hazard", asdict(self.hazard)),
            **nest("further", asdict(self.further)),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "HazardModel":
        hazard, further = (Correction(**unnest(name, arrays)) for name in ("hazard", "further"))
        bgnbd, (shop_gap, latest_return) = BgNbd(*arrays["bgnbd"].tolist()), arrays["gaps"].tolist()
        return cls(bgnbd, shop_gap, latest_return, arrays["weekdays"], hazard, further)


def _weekdays(visits: Visits) -> np.ndarray:
    """Visits on each day of the week, beside what its dates in the file would have on average."""
    dates = np.bincount((visits.end - np.arange(visits.period)) % 7, minlength=7)
    average = dates * len(visits.days) / visits.period
    pace = (np.bincount(visits.days % 7, minlength=7) + 10) / (average + 10)
    return pace / pace.mean()


def _fit_hazard(
    features: Features, weekdays: np.ndarray, rng: np.random.Generator, span: Span
) -> Correction:
    """From each day that ended a gap, and a weighted sample of the days that did not."""
    visits = features.visits
    is_open = np.append(visits.positions[1:] == 0, True)
    lengths = np.where(is_open, visits.end + 1, np.roll(visits.days, -1)) - visits.days
    gaps = _at_most(_MOST_GAPS, len(lengths), rng)
    ended, idle = gaps[~is_open[gaps]], lengths[gaps] - 1
    # The idle days of a gap are cut into equal stretches, and a day stands for each.
    cuts = np.minimum(idle, np.clip(np.ceil(3 * idle / features.shop_gap), 3, 12)).astype(int)
    widths = np.repeat(idle / cuts.clip(min=1), cuts)
    stretches = ranges(np.zeros_like(cuts), cuts) + rng.random(len(widths))
    rows = np.concatenate([ended, np.repeat(gaps, cuts)])
    waited = np.concatenate([lengths[ended], 1 + (stretches * widths).astype(int)])

    def loss(log_hazards: np.ndarray) -> tuple[float, np.ndarray]:
        at_visits, between = np.split(np.exp(log_hazards.clip(min=-40)), [len(ended)])
        chances, between = -np.expm1(-at_visits), between * widths
        slope = np.concatenate([-at_visits * (1 - chances) / chances, between])
        return between.sum() - np.log(chances).sum(), slope

    inputs, baseline = features.at(rows, waited)
    days = visits.days[rows] + waited
    baseline += np.log(weekdays[days % 7])
    return Correction.fit(inputs, baseline, visits.end - days, loss, rng, span)


def _fit_further(features: Features, rng: np.random.Generator, span: Span) -> Correction:
    """A Poisson regression over the customers who ordered in past windows of many lengths."""
    visits, windows = features.visits, []
    for horizon in np.geomspace(1, max(1, 0.7 * visits.period), _WINDOWS).astype(int):
        # Each window holds a repeat visit, so none is empty.
        cut = int(rng.choice(visits.days[visits.positions > 0]) - rng.integers(1, horizon + 1))
        cut = min(cut, visits.end - horizon)
        rows, orders = visits.following(cut, horizon)
        came = np.flatnonzero(orders)
        came = came[_at_most(_MOST_GAPS // _WINDOWS, len(came), rng)]
        windows.append(np.broadcast_arrays(rows[came], orders[came] - 1, cut, horizon))
    rows, further, cuts, horizons = np.concatenate(windows, axis=1).astype(int)

    def loss(log_means: np.ndarray) -> tuple[float, np.ndarray]:
        means = np.exp(log_means)
        return (means - further * log_means).sum(), means - further

    inputs, baseline = _window_features(features, rows, cuts - visits.days[rows], horizons)
    return Correction.fit(inputs, baseline, np.zeros_like(rows), loss, rng, span)


def _window_features(
    features: Features, rows: np.ndarray, waited: np.ndarray, horizons: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The features on a window's first day, and the log of half the visits that would fit in it."""
    visits = features.visits
    rate = features.bgnbd.rate(visits.positions[rows], visits.ages[rows] + waited)
    inputs = np.column_stack([features.at(rows, waited + 1)[0], np.log(horizons)])
    return inputs, np.log(rate * horizons / 2)


def _at_most(most: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
