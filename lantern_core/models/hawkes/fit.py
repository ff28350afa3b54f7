"""The LANTERN paper's Equation 2: the chance that marker j is a descendant of marker i.

The paper takes it as a softmax of embeddings over all pairs of markers. Here it is estimated from
the log directly, as the edge i → j of a sparse multivariate Hawkes process, whose rate is written
out in `em.py`. An edge's `probability` in a `HawkesFit` is the chance that an event of i causes
one of j, and the generator draws each marker's descendants from the edges with the most support.

The log first decides which earlier events may explain an event (`look_back.py`), and which markers
keep to a period (`timers.py`).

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
from lantern_core.models.hawkes.groups import LEAST_SUPPORT, Groups, find_groups
from lantern_core.models.hawkes.look_back import LookBack
from lantern_core.models.hawkes.matching import repeats_among
from lantern_core.models.hawkes.network import TESTS, HawkesFit, edge_arrays
from lantern_core.models.hawkes.observation import Observation, long_duration
from lantern_core.models.hawkes.pairs import Batch, Pairs, find_pairs, fit_in_batches
from lantern_core.models.hawkes.ranking import losses
from lantern_core.models.hawkes.timers import Timers

_BINS, _BINS_FOR_CHATTER, _BINS_OF_CASES, _BINS_OF_STEPS = 14, 4, 28, 36
_EVENTS_FOR_FINE_BINS = 500  # of each marker
_CLEAR_ROUNDS, _ROUNDS = 15, 20
_LIKELY_GAIN = 5.0  # from which an edge is likely to pass as a link
_HELD_IF_PERIODIC = 7.0  # events; see `_tests`
_LENT = 0.6  # the share of its rate that an edge seen once gives to the background
_UNCAUSED = ("steady", "by_activity")  # [targets] the events of each that the background explains


class Prior(NamedTuple):
    """What the parts of a log can take from the whole: a few dozen numbers, and no single edge."""

    look_back: LookBack
    bounds: np.ndarray
    shared: Shared

    @classmethod
    def of(cls, log: EventLog, look_back: int) -> "Prior":
        observation = _observe(log, look_back)
        return cls(
            observation.look_back, observation.bounds, fit_shared(Background.of(observation))
        )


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
    observation = (
        Observation.of(log, prior.look_back, prior.bounds) if prior else _observe(log, look_back)
    )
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
        observation,
        parts,
        (1 + (steady + by_activity).sum()) / lasting,
        spontaneous,
        background.timers,
    )
    return fit if log.is_stream else replace(fit, bounds=_usual_bounds(fit.bounds, log))


def _observe(log: EventLog, events: int) -> Observation:
    """Chatter widens the range of the delays. Cases with many events of each marker get fine
    bins, or else the background by age would fit their slow steps better than any edge."""
    look_back = LookBack.of(log, events)
    bins = _BINS + _BINS_FOR_CHATTER * (look_back.lane_count - 1)
    if look_back.stepwise:
        bins = _BINS_OF_STEPS
    elif not log.is_stream and len(log.times) >= _EVENTS_FOR_FINE_BINS * log.marker_count:
        bins = _BINS_OF_CASES
    return Observation.of(log, look_back, bins)


def _usual_bounds(bounds: np.ndarray, log: EventLog) -> np.ndarray:
    """The last bin's rates were learned from cascades of usual length. Stretched to the end of one
    that lasts far longer, they would put a late next event into every forecast."""
    end = max(long_duration(log), 1.5 * bounds[-2]) or bounds[-1]
    return np.r_[bounds[:-1], min(end, bounds[-1])]


def _fit_batch(batch: Batch, background: Background, shared: Shared, tested: bool) -> Arrays:
    features = background.features(batch)
    pairs = find_pairs(batch, BackgroundRates.alone(batch, features, shared), background.timers)
    is_clear = pairs.marginal_gain >= shared.clear_gain
    rest = BackgroundRates(batch, features, shared)
    edges = EdgeRates(batch, pairs, np.flatnonzero(is_clear), shared)
    for _ in range(_CLEAR_ROUNDS):
        rest.step(edges.step(rest.rates))
    rest_rates = rest.rates
    # An edge with so many pairs that some were screened out, and still not clear, is none.
    is_candidate = is_clear | ~pairs.is_screened
    if tested:
        tests, groups = _tests_with_groups(edges, is_clear, rest, shared, background.timers)
        is_candidate &= ~groups.is_partner  # Each group's leader stands for it from here on.

    edges = _settled(batch, pairs, is_candidate, rest_rates, shared)
    hazards, rates = edges.hazards(), edges.rates(rest_rates)
    credited = rates
    if batch.observation.look_back.stepwise:  # A step is put down to the one before it, in full.
        is_step = background.is_step[batch.targets[batch.groups]]
        credited = edges.rates(np.where(is_step, 1e-9, 1) * rest_rates)
    arrays = edge_arrays(batch, pairs, hazards, credited) | _for_process(edges, rest, rates)
    if not tested:
        return arrays | {"score": arrays["support"].copy()}

    loss = losses(edges, np.flatnonzero(is_candidate), rest_rates, shared)
    arrays |= tests | {"score": _scores(loss, tests).astype(np.float32)}
    if len(matched := _matched_edges(edges, tests["gain"])):
        repeats = repeats_among(batch, pairs, matched, hazards, rates, rest.miscounted(rates))
        arrays["weighted_support"][matched] -= repeats
    return _shared_out(arrays, groups, batch.observation.log)


def _tests_with_groups(
    edges: EdgeRates, is_clear: np.ndarray, rest: BackgroundRates, shared: Shared, timers: Timers
) -> tuple[Arrays, Groups]:
    """The tests of the clear edges. The leader of a group is tested without its partners."""
    tests = _tests(edges, rest.rates, rest.features.earlier, timers)
    groups = find_groups(edges, is_clear, tests["gain"], tests["asymmetry"])
    if groups.kinds.any():
        edges = _settled(
            edges.batch, edges.pairs, is_clear & ~groups.is_partner, rest.rates, shared
        )
        as_one = _tests(edges, rest.rates, rest.features.earlier, timers)
        tests = {name: np.where(groups.kinds, as_one[name], tests[name]) for name in TESTS}
    return tests, groups


def _for_process(edges: EdgeRates, rest: BackgroundRates, rates: np.ndarray) -> Arrays:
    """The live edges' curves, and each target's events that are left to the background.

    An edge that was seen once or twice stands for others that were not, as in Good and Turing's
    estimate. Part of its rate goes to the background, where new sequences will need it.
    """
    batch, pairs, support = edges.batch, edges.pairs, edges.curves.support[edges.live]
    lent = _LENT * np.exp(1 - np.maximum(support, 1))
    targets = np.searchsorted(pairs.edge_offsets, edges.live, side="right") - 1
    unseen = np.bincount(targets, lent * support, len(batch.targets))
    curves = edges.whole_curves(edges.live) * (1 - lent[:, None])
    if len(pairs.phase_ratios):  # The edges of a fitted process have no phases, only curves.
        curves *= pairs.phase_ratios[edges.live]
    return {
        "is_live": np.bincount(edges.live, minlength=len(pairs.source)) > 0,
        "curves": curves.astype(np.float32),
        "steady": batch.sum_by_target(batch.weights * rest.steady / rates) + unseen,
        "by_activity": batch.sum_by_target(batch.weights * rest.by_activity / rates),
    }


def _settled(
    batch: Batch, pairs: Pairs, is_live: np.ndarray, rest_rates: np.ndarray, shared: Shared
) -> EdgeRates:
    """These edges, fitted beside a background that stays as it is."""
    edges = EdgeRates(batch, pairs, np.flatnonzero(is_live), shared)
    for _ in range(_ROUNDS):
        edges.step(rest_rates)
    return edges


def _scores(loss: np.ndarray, tests: Arrays) -> np.ndarray:
    """Each edge's loss, times the confidence that it runs its way: one half where nothing is known.
    Influence may run both ways, so a link keeps up to a quarter however strong its reverse is: the
    more, the less other rates can stand in for it."""
    own = np.minimum(tests["gain"] / np.maximum(loss, 1e-9), 0.5)
    least = loss * own**2 * (tests["gain"] > _LIKELY_GAIN)
    return np.maximum(loss * ndtr(tests["asymmetry"]), least)


def _matched_edges(edges: EdgeRates, gain: np.ndarray) -> np.ndarray:
    """The likely links, and the echoes, into targets that can come again after the same cause."""
    batch, live = edges.batch, edges.live
    targets = np.repeat(batch.targets, np.diff(edges.pairs.edge_offsets))[live]
    repeats = batch.observation.log.recurrence[targets] == 1
    is_link = (gain[live] > _LIKELY_GAIN) & repeats & (not batch.observation.look_back.stepwise)
    is_linked = np.isin(targets, targets[is_link & ~edges.is_echo[live]])
    if not batch.observation.log.is_stream:  # Only flapping would bias these.
        is_linked &= np.isin(targets, targets[is_link & edges.is_echo[live]])
    return live[is_linked & (is_link | edges.is_echo[live])]


def _shared_out(arrays: Arrays, groups: Groups, log: EventLog) -> Arrays:
    """Each member of a group gets its leader's tests, and an equal part of what that explains."""
    leaders, source = groups.leaders, arrays["source"] % log.marker_count
    arrays = arrays | {
        "group": np.where(groups.kinds, source[leaders], -1),
        "group_kind": groups.kinds,
    }
    if not groups.kinds.any():
        return arrays
    part = 1 / np.bincount(leaders)[leaders].astype(np.float32)
    factors = {"support": part, "weighted_support": part, "variance": part**2}
    for name in (*factors, *TESTS, "score", "median_delay", "within"):
        arrays[name] = arrays[name][leaders] * factors.get(name, 1)
    places, is_live = np.cumsum(arrays["is_live"])[leaders] - 1, arrays["is_live"][leaders]
    for_each_event = (part * log.counts[source[leaders]] / log.counts[source]).astype(np.float32)
    curves = arrays["curves"][places[is_live]] * for_each_event[is_live, None]
    return arrays | {"is_live": is_live, "curves": curves}


def _tests(edges: EdgeRates, rest_rates: np.ndarray, earlier: np.ndarray, timers: Timers) -> Arrays:
    """Each edge's gain in log-likelihood, the degrees of freedom that bought it, and its
    asymmetry. An edge that is not clear has no gain."""
    batch, pairs, live = edges.batch, edges.pairs, edges.live
    gain, freedom, z = (np.zeros(len(pairs.source), np.float32) for _ in TESTS)
    shares = significance.shares_by_row(pairs, live, edges.hazards(), edges.rates(rest_rates))
    # Copies of an event at one moment came together, so they are one piece of evidence.
    copies = shares.total(shares.share * batch.copies[shares.row]) / shares.total(shares.share)
    # The effect of a job is hardly likelier by its edge than by its phase. Without the whole
    # weight of its prior, the background would take it over for nothing.
    priors = _HELD_IF_PERIODIC * (timers.periods[batch.targets] > 0)
    gain[live] = significance.gains(batch, pairs, live, shares, priors) / copies
    # A free curve has half as many degrees of freedom as bins, since no rate can be negative.
    own = edges.curves.support / (edges.curves.support + edges.concentrations)
    freedom[:] = 1 + own * max(pairs.exposure.shape[1] / 2 - 1, 0)
    # An edge with much support and no gain may have a partner that hides it.
    may_lead = (pairs.marginal_gain > _LIKELY_GAIN) & (edges.curves.support >= LEAST_SUPPORT)
    linked = live[(((gain > 1) | may_lead) & ~edges.is_echo)[live]]
    z[linked] = significance.asymmetry(
        batch, pairs, linked, edges.whole_curves(linked), earlier, timers
    )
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
    # The activity is cut to what it explains beside all edges, so that nothing counts twice. What
    # it explains of a job is the job's own regularity.
    expected = max(shared.activity @ observation.kind_exposure.ravel(), 1e-12)
    is_job, lanes, levels = background.timers.is_job, observation.look_back.lanes, None
    steady, by_activity = steady + by_activity * is_job, by_activity * ~is_job
    if lanes.any() or is_job.any():
        by_lane = np.bincount(lanes, by_activity) / max(min(by_activity.sum(), expected), 1e-12)
        events = counts * ~is_job
        levels = by_lane[lanes] * events / np.bincount(lanes, events).clip(1e-9)[lanes]
    # Cascades that were silent by the usual end stay so, at ages that only the longest reached.
    silent = observation.weights @ (observation.ends >= long_duration(log))
    at_risk = np.maximum(background.at_risk[0], silent * np.diff(background.ages))
    by_age = background.by_age / at_risk * lasting / background.by_age.sum()
    return Spontaneous(
        (steady + 0.5 * (steady.sum() + 1) / counts.sum()) / counts,
        counts / lasting,
        shared.activity * min(by_activity.sum() / expected, 1.0),
        background.rhythm.day,
        background.rhythm.factors,
        background.ages,
        np.r_[0.0, np.cumsum(by_age * np.diff(background.ages))],
        levels,
    )
