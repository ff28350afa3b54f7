"""When a customer will next visit: a daily hazard, which gives the chance within any horizon.

The hazard is BG/NBD's, times a small network's correction. Every day of waiting is an observation,
so a gap that is still open counts for the days that it has lasted, and for no visit: it is
censored. `simple_chances` gives the rules of thumb that the hazard is tested against.
"""

import itertools
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaincinv, betaln, expit, gammaln

from eventlens_base import progress
from eventlens_base.arrays import Arrays, nest, ranges, unnest
from eventlens_base.randomness import stream
from mmrnn_core.data.history import Visits

# BG/NBD. It needs a prior: where nobody leaves, or all are alike, its likelihood has no maximum.
_BGNBD_PRIOR_SPREAD = 3.0  # of each log parameter
_MOST_BGNBD_CUSTOMERS = 30_000  # fitted on; plenty for four parameters
_QUANTILES = 32

# The correction
_BLOCK_ROWS = 2048  # rows at a time, which stay in the cache
_HIDDEN = 12  # units
_ITERATIONS = 60  # of L-BFGS
_WEIGHT_SPREAD = 0.16  # the prior does not grow with the data, so a small shop keeps its baseline
_DRIFT_SPREAD = 0.1  # of the whole shop's log rate, from one period to the next
_PERIOD = 14  # days
_MOST_LOG_RATE = 12.0  # keeps a wild step of the line search finite

# The features
_HALF_LIVES = np.array([0.25, 1, 4])  # in the shop's median gaps, so that no pace is assumed
_GAP_KEPT = 0.9  # of an older gap's weight, at each visit
_LEAST_ALIVE = 0.02  # added to BG/NBD's chance of being alive: some who seem gone return
_LOGISTIC = np.pi / np.sqrt(3)  # the standard deviation of the logistic distribution

# The hazard
_MOST_GAPS = 60_000  # trained on; more do not change a network this small
_WINDOWS = 60  # past stretches of the calendar from which further orders are learned
_DAILY_STEPS = 35  # after these days, the hazard is summed in steps that widen
_WIDENING = 1.15
_BLOCK_CUSTOMERS = 4096  # customers at a time, which stay in the cache

# The rules of thumb
_BASELINE_CUTS = 8  # past days on which they are calibrated
_MOST_BASELINE_ROWS = 200_000
_NEWTON_STEPS = 12

# From log rates to the negative log-likelihood of all rows, and its slope in each.
_Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class BgNbd:
    """BG/NBD (Fader, Hardie and Lee, 2005): orders at a steady rate, until the customer leaves.

    Rates are Gamma(r, alpha) across customers, and the chance of leaving after a repeat visit is
    Beta(a, b). That paper's x, t_x and T are `repeats`, `last` and `age` here, in days.
    """

    r: float
    alpha: float
    a: float
    b: float

    @classmethod
    def fit(cls, visits: Visits) -> "BgNbd":
        """The parameters that are likeliest for these visits, under a weak prior."""
        stride = 1 + len(visits.customers) // _MOST_BGNBD_CUSTOMERS
        sample = np.stack(_summaries(visits))[:, ::stride]
        summaries, counts = np.unique(sample, axis=1, return_counts=True)
        repeats, _, age = summaries
        unit = np.array([1, (counts @ age + 1) / (counts @ repeats + 1), 1, 1])

        def loss(logs: np.ndarray) -> float:
            likelihood = counts @ cls(*unit * np.exp(logs)).log_likelihood(*summaries)
            return (logs @ logs / (2 * _BGNBD_PRIOR_SPREAD**2) - likelihood) / counts.sum()

        best = minimize(loss, np.zeros(4), method="L-BFGS-B", bounds=[(-12, 12)] * 4, tol=1e-11)
        return cls(*(unit * np.exp(best.x)).tolist())

    def log_likelihood(self, repeats: np.ndarray, last: np.ndarray, age: np.ndarray) -> np.ndarray:
        """The log-likelihood of each customer's history."""
        r, alpha, a, b = self.r, self.alpha, self.a, self.b
        stayed = betaln(a, b + repeats) - betaln(a, b)
        bought = gammaln(r + repeats) - gammaln(r) + r * np.log(alpha)
        bought -= (r + repeats) * np.log(alpha + age)
        return stayed + bought + np.logaddexp(0, self._log_odds_of_leaving(repeats, last, age))

    def alive(self, repeats: np.ndarray, last: np.ndarray, age: np.ndarray) -> np.ndarray:
        """Each customer's chance of not having left."""
        return expit(-self._log_odds_of_leaving(repeats, last, age))

    def rate(self, repeats: np.ndarray, age: np.ndarray) -> np.ndarray:
        """The expected visits a day of a customer who has not left."""
        return (self.r + repeats) / (self.alpha + age)

    def chances(self, visits: Visits, horizon: int) -> np.ndarray:
        """Each customer's chance of a visit in the days after the end."""
        repeats, last, age = _summaries(visits)
        none = ((self.alpha + age) / (self.alpha + age + horizon)) ** (self.r + repeats)
        return self.alive(repeats, last, age) * (1 - none)

    def expected_visits(self, visits: Visits, horizon: int) -> np.ndarray:
        """Each customer's expected visits in the days after the end: that paper's equation 10.

        Its hypergeometric function overflows for frequent customers, so the mean over the chance
        of leaving is taken at quantiles of its Beta distribution instead.
        """
        repeats, last, age = _summaries(visits)
        counts, whose = np.unique(repeats, return_inverse=True)
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        leaving = betaincinv(self.a, self.b + counts, levels[:, None]).clip(min=1e-12)
        shape, time = self.r + repeats, horizon / (self.alpha + age)
        total = sum(-np.expm1(-shape * np.log1p(p[whose] * time)) / p[whose] for p in leaving)
        return self.alive(repeats, last, age) * total / _QUANTILES

    def _log_odds_of_leaving(
        self, repeats: np.ndarray, last: np.ndarray, age: np.ndarray
    ) -> np.ndarray:
        silence = (self.r + repeats) * np.log((self.alpha + age) / (self.alpha + last))
        at_last_visit = np.log(self.a / (self.b + np.maximum(repeats - 1, 0)))
        return np.where(repeats > 0, at_last_visit + silence, -np.inf)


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
        """Summarise the visits. `shop_gap`, the shop's median gap, sets the scale of time."""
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
        counts = _decayed_counts(visits, shop_gap * _HALF_LIVES)
        return cls(visits, bgnbd, shop_gap, counts, np.column_stack([mean, spread]), habits)

    def in_own_gaps(self, rows: np.ndarray, waited: np.ndarray) -> np.ndarray:
        """Days after the given visits, as multiples of the customer's typical gap at the time."""
        return waited / np.exp(self.rhythm[rows, 0])

    def at(self, rows: np.ndarray, waited: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features `waited` days after the given visits, and BG/NBD's log hazard."""
        repeats, last = self.visits.positions[rows], self.visits.ages[rows]
        age = last + waited
        log_rate = np.log(self.bgnbd.rate(repeats, age))
        log_alive = np.log(self.bgnbd.alive(repeats, last, age) + _LEAST_ALIVE)
        counts = self.counts[rows] * 0.5 ** (waited[:, None] / (self.shop_gap * _HALF_LIVES))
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


@dataclass(frozen=True)
class Correction:
    """A small network that corrects a baseline's log rate, as far as the data supports."""

    scaling: np.ndarray  # [4, features] the least, greatest, mean and spread seen in training
    first: np.ndarray  # [features + 1, hidden + 1]; the last unit is linear, the last row biases
    second: np.ndarray  # [hidden]

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return _forward(_standardised(features, self.scaling), self.first, self.second)[0]

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        baseline: np.ndarray,
        days_ago: np.ndarray,
        loss: _Loss,
        rng: np.random.Generator,
    ) -> "Correction":
        """Minimise the `loss` of the log rates, which are `baseline` + the correction.

        Each row of `features` is from `days_ago` before the end. The whole shop's pace may drift,
        as a random walk back from the latest period, so that a busy season is not put down to the
        customers, and forecasts have today's pace.
        """
        seen = np.nan_to_num(features)
        scaling = np.stack([seen.min(0), seen.max(0), seen.mean(0, float), seen.std(0, float)])
        blocks = np.array_split(_standardised(features, scaling), 1 + len(features) // _BLOCK_ROWS)
        bounds = np.cumsum([len(block) for block in blocks[:-1]], dtype=int)
        periods = np.unique(days_ago // _PERIOD, return_inverse=True)[1]

        first = rng.normal(0, 0.2, (features.shape[1] + 1, _HIDDEN + 1))
        first[:, -1] = 0  # training starts at the baseline
        start = np.concatenate([first.ravel(), np.zeros(_HIDDEN + periods.max())])
        precision = np.full(len(start), _WEIGHT_SPREAD**-2)
        precision[first.size - _HIDDEN - 1 : first.size] = 1  # the biases
        precision[first.size + _HIDDEN :] = _DRIFT_SPREAD**-2

        def unpack(values: np.ndarray) -> list[np.ndarray]:
            weights, *rest = np.split(
                values.astype(np.float32), first.size + np.array([0, _HIDDEN])
            )
            return [weights.reshape(first.shape), *rest]

        def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
            weights, second, walk = unpack(values)
            outputs, hidden = zip(*(_forward(it, weights, second) for it in blocks), strict=True)
            drift = np.append(0, np.cumsum(walk))[periods]
            log_rates = baseline + np.concatenate(outputs) + drift
            value, slope = loss(np.minimum(log_rates, _MOST_LOG_RATE))
            slopes = np.split(slope.astype(np.float32), bounds)
            gradient = [
                sum(_backward(*it, second) for it in zip(blocks, hidden, slopes, strict=True)),
                np.cumsum(np.bincount(periods, slope)[:0:-1])[::-1],
            ]
            prior = precision * values
            return value + prior @ values / 2, np.concatenate(gradient) + prior

        iterations = itertools.count()
        options = {"maxiter": _ITERATIONS, "maxcor": 20}
        best = minimize(
            objective,
            start,
            jac=True,
            method="L-BFGS-B",
            options=options,
            callback=lambda _: progress.report(next(iterations) / _ITERATIONS),
        )
        return cls(scaling, *unpack(best.x)[:2])


@dataclass(frozen=True)
class HazardModel:
    """The chance of a visit on each coming day, and the orders to expect if there is one."""

    bgnbd: BgNbd
    shop_gap: float  # the median of all finished gaps
    latest_return: float  # in a customer's own gaps: hardly anybody was seen to come back later
    weekdays: np.ndarray  # [7] the shop's relative pace, by day number modulo 7
    hazard: Correction
    further: Correction  # of the orders in a horizon beyond the first

    @classmethod
    def fit(cls, visits: Visits, seed: int) -> "HazardModel":
        """Learn from the visits, of which some must be repeats. `seed` draws the samples."""
        shop_gap = float(np.median(visits.gaps[visits.positions > 0]))
        features = Features.of(visits, BgNbd.fit(visits), shop_gap)
        weekdays = _weekdays(visits)
        with progress.part(0.1, 0.8):
            hazard = _fit_hazard(features, weekdays, stream(seed, "hazard"))
        with progress.part(0.8, 1):
            further = _fit_further(features, stream(seed, "further"))
        later = np.flatnonzero(visits.positions > 1)
        delays = np.append(features.in_own_gaps(later - 1, visits.gaps[later]), 1)
        latest_return = float(np.quantile(delays, 0.999))
        return cls(features.bgnbd, shop_gap, latest_return, weekdays, hazard, further)

    def features(self, visits: Visits) -> Features:
        """What the model needs to know of any customers' visits."""
        return Features.of(visits, self.bgnbd, self.shop_gap)

    def chances(
        self, features: Features, horizons: np.ndarray, season: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """Each customer's chances of a visit within their own numbers of days after the end.

        `horizons` and the result are [customers, horizons], and `season` is [horizons, days]: a
        factor of each coming day's hazard.
        """
        visits, total = features.visits, np.zeros(horizons.shape)
        latest, days_since, longest = visits.latest, visits.days_since, horizons.max(axis=1)
        ahead = visits.end + 1 + np.arange(longest.max())
        columns = np.arange(horizons.shape[1])
        exposure = np.zeros((len(columns), len(ahead) + 1))
        exposure[:, 1:] = np.cumsum(self.weekdays[ahead % 7] * season, axis=-1)
        for who in np.array_split(np.arange(len(horizons)), 1 + len(horizons) // _BLOCK_CUSTOMERS):
            done = 0
            while len(who := who[longest[who] > done]):
                reach = done + 1 if done < _DAILY_STEPS else int(done * _WIDENING)
                waited = days_since[who] + (done + 1 + reach) / 2
                inputs, baseline = features.at(latest[who], waited)
                days = exposure[columns, horizons[who].clip(done, reach)] - exposure[:, done]
                total[who] += days * np.exp(baseline + self.hazard(inputs))[:, None]
                done = reach
        # The network has not seen a silence far longer than any that ended in training. Such a
        # customer gets at most an even chance of returning within as many days again.
        unheard_of = features.in_own_gaps(latest, days_since) > 2 * self.latest_return
        unheard_of &= visits.positions[latest] > 0
        even = horizons / (horizons + days_since[:, None]).clip(min=1)
        return np.minimum(-np.expm1(-total), np.where(unheard_of[:, None], even, 1))

    def orders_if_any(self, features: Features, horizons: np.ndarray) -> np.ndarray:
        """[customers, horizons] the orders to expect within each, given that there is one."""
        visits, further = features.visits, []
        for horizon in horizons:
            days = np.full(len(visits.customers), horizon)
            inputs, baseline = _window_features(features, visits.latest, visits.days_since, days)
            further.append(np.exp(baseline + self.further(inputs)))
        return 1 + np.column_stack(further)

    def arrays(self) -> Arrays:
        """The model as named arrays, to be saved."""
        return {
            "bgnbd": np.array(astuple(self.bgnbd)),
            "gaps": np.array([self.shop_gap, self.latest_return]),
            "weekdays": self.weekdays,
            **nest("hazard", asdict(self.hazard)),
            **nest("further", asdict(self.further)),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "HazardModel":
        """The inverse of `arrays`."""
        hazard, further = (Correction(**unnest(name, arrays)) for name in ("hazard", "further"))
        bgnbd, (shop_gap, latest_return) = BgNbd(*arrays["bgnbd"].tolist()), arrays["gaps"].tolist()
        return cls(bgnbd, shop_gap, latest_return, arrays["weekdays"], hazard, further)


def simple_chances(visits: Visits, horizon: int, shop_gap: float) -> dict[str, np.ndarray]:
    """By each rule of thumb, every customer's chance of a visit in the coming `horizon`.

    The rules are turned into chances on the latest horizons that the visits hold whole.
    """
    horizon = min(horizon, max(1, visits.period // 2))
    last = visits.end - horizon
    cuts = np.linspace(max(last - 3 * horizon, (visits.opening + last) // 2), last, _BASELINE_CUTS)
    past = [np.broadcast_arrays(*visits.following(cut, horizon), cut) for cut in cuts.astype(int)]
    examples = np.concatenate(past, axis=1).astype(int)
    stride = 1 + examples.shape[1] // _MOST_BASELINE_ROWS
    rows, orders, days = examples[:, ::stride]
    came, trained = orders > 0, len(rows)

    rows = np.concatenate([rows, visits.latest])
    waited = np.concatenate([days - visits.days[rows[:trained]], visits.days_since])
    half_lives = shop_gap * np.append(_HALF_LIVES, 16)
    counts = _decayed_counts(visits, half_lives)[rows] * 0.5 ** (waited[:, None] / half_lives)
    share = np.full(len(visits.customers), (came.sum() + 0.5) / (trained + 1))

    def best_of(scores: np.ndarray) -> np.ndarray:
        if came.all() or not came.any():
            return share
        fits = [_logistic_curve(score, came) for score in scores.T]
        losses = [np.logaddexp(0, np.where(came, -1, 1) * it[:trained]).sum() for it in fits]
        return expit(fits[np.argmin(losses)][trained:])

    return {
        "recency": best_of(np.column_stack([np.log1p(waited), waited / shop_gap])),
        "decayed-count": best_of(np.column_stack([np.log(counts + 0.05), np.log1p(counts)])),
        "same-for-all": share,
    }


def _logistic_curve(scores: np.ndarray, came: np.ndarray) -> np.ndarray:
    """The log-odds at all `scores`, fitted to the first by Newton's method, with a ridge of 1.

    Importing scikit-learn for this would take longer than the whole backtest.
    """
    inputs = np.column_stack([np.ones(len(scores)), scores - scores.mean()])
    known, ridge, weights = inputs[: len(came)], np.diag([1e-9, 1]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chances = expit(known @ weights)
        curvature = known.T * (chances * (1 - chances)) @ known + ridge
        weights -= np.linalg.solve(curvature, (chances - came) @ known + ridge @ weights)
    return inputs @ weights


class _Summaries(NamedTuple):
    """What `BgNbd` needs of each customer. Days count from their first visit."""

    repeats: np.ndarray
    last: np.ndarray  # the day of their latest visit
    age: np.ndarray  # the last day observed


def _summaries(visits: Visits) -> _Summaries:
    last = visits.ages[visits.latest]
    return _Summaries(visits.positions[visits.latest], last, last + visits.days_since)


def _standardised(features: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Nothing is extrapolated, and what a table lacks counts as average. Ones are appended."""
    least, greatest, mean, spread = scaling.astype(np.float32)
    inputs = np.ones((len(features), len(mean) + 1), dtype=np.float32)
    inputs[:, :-1] = (features.clip(least, greatest) - mean) / (spread + 1e-3)
    inputs[np.isnan(inputs)] = 0
    return inputs


def _forward(
    inputs: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    units = first.T @ inputs.T  # [hidden + 1, rows]
    hidden = np.tanh(units[:-1])
    return second @ hidden + units[-1], hidden


def _backward(
    inputs: np.ndarray, hidden: np.ndarray, slope: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """The gradient in both layers' weights, given the slope in each output."""
    through = np.vstack([(1 - hidden * hidden) * second[:, None] * slope, slope])
    return np.concatenate([(through @ inputs).T.ravel(), hidden @ slope], dtype=float)


def _decayed_counts(visits: Visits, half_lives: np.ndarray) -> np.ndarray:
    """[visits, half-lives] each customer's visits so far. A day of four orders counts as two."""
    kept = 0.5 ** (visits.gaps[:, None] / half_lives)
    return visits.running(np.broadcast_to(np.sqrt(visits.orders)[:, None], kept.shape), kept)


def _weekdays(visits: Visits) -> np.ndarray:
    """Visits on each day of the week, beside what its dates in the file would have on average."""
    dates = np.bincount((visits.end - np.arange(visits.period)) % 7, minlength=7)
    average = dates * len(visits.days) / visits.period
    pace = (np.bincount(visits.days % 7, minlength=7) + 10) / (average + 10)
    return pace / pace.mean()


def _fit_hazard(features: Features, weekdays: np.ndarray, rng: np.random.Generator) -> Correction:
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
    return Correction.fit(inputs, baseline, visits.end - days, loss, rng)


def _fit_further(features: Features, rng: np.random.Generator) -> Correction:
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
    return Correction.fit(inputs, baseline, np.zeros_like(rows), loss, rng)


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
