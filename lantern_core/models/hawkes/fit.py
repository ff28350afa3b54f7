"""The LANTERN paper's Equation 2: the chance that marker j is a descendant of marker i.

The paper takes it as a softmax of embeddings over all pairs of markers. Here it is estimated from
the log directly, as the edge i → j of a sparse multivariate Hawkes process, whose rate is written
out in `em.py`. An edge's `probability` in a `HawkesFit` is the events of j that one event of i
causes, and the generator draws each marker's descendants from the edges with the most support.

Each batch of targets is fitted twice. First the background and the clear edges settle between
them, and each of those edges is tested. Then the background stays as it is and all candidates
share the rest, which ranks them.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from eventlens_base import progress
from eventlens_base.arrays import Arrays
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes import significance
from lantern_core.models.hawkes.background import Background, Spontaneous
from lantern_core.models.hawkes.em import BackgroundRates, EdgeRates, Shared, fit_shared
from lantern_core.models.hawkes.network import TESTS, HawkesFit, edge_arrays
from lantern_core.models.hawkes.observation import Observation, long_duration
from lantern_core.models.hawkes.pairs import Batch, find_pairs, fit_in_batches
from lantern_core.models.hawkes.ranking import losses

BINS = 14
_CLEAR_ROUNDS, _ROUNDS = 15, 20
_LENT = 0.6  # the share of its rate that an edge seen once gives to the background
_UNCAUSED = ("steady", "by_activity")  # [targets] the events of each that the background explains


class Prior(NamedTuple):
    """What the parts of a log can take from the whole: a few dozen numbers, and no single edge."""

    bounds: np.ndarray
    shared: Shared

    @classmethod
    def of(cls, log: EventLog, look_back: int) -> "Prior":
        observation = Observation.of(log, look_back, BINS)
        return cls(observation.bounds, fit_shared(Background.of(observation)))


def fit_hawkes(
    log: EventLog,
    look_back: int,
    tested: bool = False,
    threads: int = 1,
    prior: Prior | None = None,
) -> HawkesFit:
    """Fit the network of a log.

    Args:
        log: The events, with their `recurrence` set.
        look_back: How many earlier events of its sequence may explain an event.
        tested: Whether to test the edges, and rank them for the user.
        threads: How many batches are fitted at once. The result is the same for any number.
        prior: That of a larger log of which this is a part. By default it is learned.

    Returns:
        Every candidate edge, with the curves of those that explain anything.
    """
    observation = Observation.of(log, look_back, prior.bounds if prior else BINS)
    background = Background.of(observation)
    with progress.part(0, 0.2):
        shared = prior.shared if prior else fit_shared(background)
    fit_batch = partial(_fit_batch, background=background, shared=shared, tested=tested)
    with progress.part(0.2, 1):
        parts = fit_in_batches(observation, fit_batch, threads)
    steady, by_activity = (np.concatenate([it.pop(name) for it in parts]) for name in _UNCAUSED)
    lasting = max(observation.weights @ log.durations, observation.bounds[1])
    spontaneous = _spontaneous(background, shared, steady, by_activity, lasting)
    fit = HawkesFit.of(
        observation, parts, (1 + (steady + by_activity).sum()) / lasting, spontaneous
    )
    return fit if log.is_stream else replace(fit, bounds=_usual_bounds(fit.bounds, log))


def _usual_bounds(bounds: np.ndarray, log: EventLog) -> np.ndarray:
    """The last bin's rates were learned from cascades of usual length. Stretched to the end of one
    that lasts far longer, they would put a late next event into every forecast."""
    end = max(long_duration(log), 1.5 * bounds[-2]) or bounds[-1]
    return np.r_[bounds[:-1], min(end, bounds[-1])]


def _fit_batch(batch: Batch, background: Background, shared: Shared, tested: bool) -> Arrays:
    features = background.features(batch)
    pairs = find_pairs(batch, BackgroundRates.alone(batch, features, shared))
    is_clear = pairs.marginal_gain >= shared.clear_gain
    rest = BackgroundRates(batch, features, shared)
    edges = EdgeRates(batch, pairs, np.flatnonzero(is_clear), shared)
    for _ in range(_CLEAR_ROUNDS):
        rest.step(edges.step(rest.rates))
    rest_rates = rest.rates
    tests = _tests(edges, rest_rates, features.earlier) if tested else {}

    # An edge with so many pairs that some were screened out, and still not clear, is none.
    candidates = np.flatnonzero(is_clear | ~pairs.is_screened)
    edges = EdgeRates(batch, pairs, candidates, shared)
    for _ in range(_ROUNDS):
        edges.step(rest_rates)
    hazards, rates = edges.hazards(), edges.rates(rest_rates)
    arrays = edge_arrays(batch, pairs, hazards, rates) | tests
    score = arrays["support"]
    if tested:  # the confidence that an edge runs its way is one half where nothing is known
        score = losses(edges, candidates, rest_rates, shared) * ndtr(tests["asymmetry"])
    # An edge that was seen once or twice stands for others that were not, as in Good and Turing's
    # estimate. Part of its rate goes to the background, where new sequences will need it.
    support = edges.curves.support[edges.live]
    lent = _LENT * np.exp(1 - np.maximum(support, 1))
    groups = np.searchsorted(pairs.edge_offsets, edges.live, side="right") - 1
    unseen = np.bincount(groups, lent * support, len(batch.targets))
    return arrays | {
        "score": score.astype(np.float32),
        "is_live": np.bincount(edges.live, minlength=len(pairs.source)) > 0,
        "curves": (edges.whole_curves(edges.live) * (1 - lent[:, None])).astype(np.float32),
        "steady": batch.sum_by_target(batch.weights * rest.steady / rates) + unseen,
        "by_activity": batch.sum_by_target(batch.weights * rest.by_activity / rates),
    }


def _tests(edges: EdgeRates, rest_rates: np.ndarray, earlier: np.ndarray) -> Arrays:
    """Each edge's gain in log-likelihood, the degrees of freedom that bought it, and its
    asymmetry. An edge that is not clear has no gain."""
    batch, pairs, live = edges.batch, edges.pairs, edges.live
    gain, freedom, z = (np.zeros(len(pairs.source), np.float32) for _ in TESTS)
    shares = significance.shares_by_row(pairs, live, edges.hazards(), edges.rates(rest_rates))
    # Copies of an event at one moment came together, so they are one piece of evidence.
    copies = shares.total(shares.share * batch.copies[shares.row]) / shares.total(shares.share)
    gain[live] = significance.gains(batch, pairs, live, shares) / copies
    # A free curve has half as many degrees of freedom as bins, since no rate can be negative.
    own = edges.curves.support / (edges.curves.support + edges.concentrations)
    freedom[:] = 1 + own * max(pairs.exposure.shape[1] / 2 - 1, 0)
    linked = np.flatnonzero((gain > 1) & ~edges.is_echo)
    z[linked] = significance.asymmetry(batch, pairs, linked, edges.whole_curves(linked), earlier)
    return dict(zip(TESTS, (gain, freedom, z), strict=True))


def _spontaneous(
    background: Background,
    shared: Shared,
    steady: np.ndarray,
    by_activity: np.ndarray,
    lasting: float,
) -> Spontaneous:
    """The background to store, given each marker's events that its two parts explain, and the
    time for which all sequences were `lasting`."""
    observation, log = background.observation, background.observation.log
    counts = np.bincount(log.markers, observation.event_weights, log.marker_count) + 0.5
    # The activity is cut to what it explains beside all edges, so that nothing counts twice.
    expected = shared.activity @ observation.channel_exposure.ravel()
    # Cascades that were silent by the usual end stay so, at ages that only the longest reached.
    silent = observation.weights @ (observation.ends >= long_duration(log))
    at_risk = np.maximum(background.at_risk[0], silent * np.diff(background.ages))
    by_age = background.by_age / at_risk * lasting / background.by_age.sum()
    return Spontaneous(
        (steady + 0.5 * (steady.sum() + 1) / counts.sum()) / counts,
        counts / lasting,
        shared.activity * min(by_activity.sum() / max(expected, 1e-12), 1.0),
        background.rhythm.day,
        background.rhythm.factors,
        background.ages,
        np.r_[0.0, np.cumsum(by_age * np.diff(background.ages))],
    )
