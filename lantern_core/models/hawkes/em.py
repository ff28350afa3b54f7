"""Expectation-maximisation for the rates of one batch's targets.

    rate of j at t = mixture[j] · components(t)              the background
                   + level[j] · Σ activity(t - time(e))      what any event brings, as in a storm
                   + Σ curve[marker(e), j](t - time(e))      the edges, over earlier events e

The E step shares each event among these in proportion to their rates. An edge's `support` is the
sum of its shares. The M step makes each rate its support over its exposure, under a prior. The
compiled loops at the end update their arrays in place.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from eventlens_base import progress
from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.background import (
    COMPONENTS,
    OWN_RATE,
    Background,
    Features,
    others_in_cell,
)
from lantern_core.models.hawkes.network import DEAD
from lantern_core.models.hawkes.pairs import Batch, Pairs, activity_exposure, cells_of, find_pairs

_SPARSITY = 0.3  # the shape of each strength's gamma prior; below 1, it favours zero
OWN_MIXTURE = 10.0  # the support at which a marker's own mixture counts as much as the shared
_COMPONENT_COUNT = len(COMPONENTS)  # a constant, so that loops over them are unrolled
_ECHO_CONCENTRATION = 4.0  # a marker's echo of itself has little in common with other edges
_PLAIN_ROUNDS = 5  # of maximum likelihood, before the sparsity prior starts to act
_ROUNDS_ALONE = 8
_FAINT = 0.03 * DEAD  # the events left to an edge that dropped out, so that it still has a rank
_SAMPLED_EDGES, _SAMPLED_EVENTS = 40_000, 100_000
_SHARED_ROUNDS = 20
_SCREENS = 3  # the first sees a background that is swollen with what the edges do
_CHANCE_AMONG_CLEAR = 0.3
_LEAST_CLEAR_GAIN = 2.5
_CONCENTRATIONS = 2.0 ** np.arange(1, 7)
_USUAL_CONCENTRATION = 16.0
_CONCENTRATION_ROUNDS = (7, 19)
_EDGES_FOR_CONCENTRATION = 2000
_EDGES_FOR_EACH_CLEAR = 5


class Shared(NamedTuple):
    """What all targets have in common."""

    mixture: np.ndarray  # [components]
    activity: np.ndarray  # [kinds * bins] the rate of all markers after an event of any
    kernel: np.ndarray  # [bins] the shape of an edge's curve, until it has support for its own
    concentration: float  # the support at which an edge's own delays count as much as the kernel
    clear_gain: float  # the marginal gain from which an edge is unlikely to be chance
    strengths: np.ndarray  # a low, a typical and a high one among the clear edges
    density: float  # the share of all pairs of markers that are edges


class Curves(NamedTuple):
    """An edge's rate in a bin is `pooled * kernel`, plus `own` if it has a cell there."""

    pooled: np.ndarray  # [edges]
    own: np.ndarray  # [cells]
    support: np.ndarray  # [edges]
    cell_support: np.ndarray  # [cells]


class BackgroundRates:
    """The part of the rows' rates that owes nothing to any one marker."""

    def __init__(self, batch: Batch, features: Features, shared: Shared) -> None:
        self.batch, self.features = batch, features
        self.mixture = np.tile(shared.mixture, (len(batch.targets), 1))
        self.support = np.zeros_like(self.mixture)
        self.steady = features.components @ shared.mixture
        self._exposure = batch.sum_by_target(batch.weights) + OWN_MIXTURE
        self.adopt(shared)

    @classmethod
    def alone(cls, batch: Batch, features: Features, shared: Shared) -> np.ndarray:
        """The rows' rates if there were no edges at all."""
        background = cls(batch, features, shared)
        for _ in range(_ROUNDS_ALONE):
            background.step(batch.weights / background.rates)
        return background.rates

    @property
    def rates(self) -> np.ndarray:
        return self.steady + self.by_activity

    def adopt(self, shared: Shared) -> None:
        """Take up new values of what the targets share."""
        self._prior = OWN_MIXTURE * shared.mixture
        by_any = self.features.earlier @ shared.activity.astype(np.float32)
        never_zero = 1e-12 / self.batch.observation.bounds[-1]
        self.by_activity = self.features.levels[self.batch.groups] * by_any + never_zero
        if self.features.exposure is not None:
            self._unscaled = self.by_activity
            self._due = self.features.levels * (self.features.exposure @ shared.activity)

    def miscounted(self, rates: np.ndarray) -> np.ndarray:
        """[rows] by how much the rates are too high because a sequence's own rate of a marker
        counts the events that edges caused, given the whole `rates`. That makes the tests cautious,
        but would bias a `probability`."""
        batch, features = self.batch, self.features
        mixture = self.mixture[batch.groups, OWN_RATE]
        weights = batch.observation.weights[batch.sequences]
        excess = np.zeros(len(rates))
        for _ in range(_ROUNDS_ALONE if batch.observation.log.is_stream else 0):
            shares = batch.weights * (self.steady - excess) / (rates - excess)
            scales = batch.sum_by_target(batch.weights) / (batch.sum_by_target(shares) + 1e-9)
            own = features.density * others_in_cell(features.runs, shares / weights)
            excess = mixture * (features.components[:, OWN_RATE] - own * scales[batch.groups])
            excess = np.minimum(excess, 0.99 * self.steady)
        return excess

    def step(self, inverse_rates: np.ndarray) -> None:
        """One round, given each row's weight over its whole rate."""
        rows = self.batch.offsets, self.features.components, inverse_rates, self.steady
        _mix(*rows, self._prior, self._exposure, self.mixture, self.support)
        if self.features.exposure is not None:  # The activity was learned on other kinds of target.
            support = self.batch.sum_by_target(self.by_activity * inverse_rates)
            scales = np.minimum((support + 1) / (self._due + 1), 1)
            self.by_activity = self._unscaled * scales[self.batch.groups]


class EdgeRates:
    """The part that the `live` edges give. Those that come to explain nothing drop out."""

    def __init__(self, batch: Batch, pairs: Pairs, live: np.ndarray, shared: Shared) -> None:
        self.batch, self.pairs, self.live, self._rounds = batch, pairs, live, 0
        self.is_echo = pairs.source == np.repeat(batch.targets, np.diff(pairs.edge_offsets))
        edges, cells = len(pairs.source), len(pairs.bin)
        self.curves = Curves(
            np.zeros(edges), np.zeros(cells), np.zeros(edges), pairs.excess.astype(np.float64)
        )
        self.adopt(shared)
        self._maximise()

    @property
    def between_markers(self) -> np.ndarray:
        """The live edges, without each marker's echo of itself."""
        return self.live[~self.is_echo[self.live]]

    def adopt(self, shared: Shared) -> None:
        """Take up new values of what the targets share."""
        self.kernel = shared.kernel
        self.costs = self.pairs.exposure @ shared.kernel.astype(np.float32)  # of a unit of strength
        self.concentrations = np.where(self.is_echo, _ECHO_CONCENTRATION, shared.concentration)

    def step(self, other_rates: np.ndarray) -> np.ndarray:
        """One round, beside the rows' other rates. Returns their weights over their whole rates."""
        inverse_rates = self.batch.weights / self.rates(other_rates)
        _expect(self.pairs, self.live, self.curves, self.kernel, inverse_rates)
        self._rounds += 1
        if self._rounds > _PLAIN_ROUNDS:
            self.live = self.live[self.curves.support[self.live] > DEAD]
        self._maximise()
        return inverse_rates

    def rates(self, other_rates: np.ndarray) -> np.ndarray:
        """[rows] the whole rates."""
        rates = other_rates.copy()
        _add_rates(self.pairs, self.live, self.curves, self.kernel, rates)
        return rates

    def strengths(self) -> np.ndarray:
        """[edges] the factor on the kernel that would cause as many events as each one's curve."""
        strengths, live = _FAINT / self.costs.astype(np.float64), self.live
        own = self.curves.support[live] / self.concentrations[live]
        strengths[live] = self.curves.pooled[live] * (1 + own)
        return strengths

    def hazards(self) -> np.ndarray:
        """[cells] the rate that one event adds."""
        strengths = _FAINT / self.costs.astype(np.float64)
        strengths[self.live] = self.curves.pooled[self.live]
        hazards = np.repeat(strengths, np.diff(self.pairs.cell_offsets))
        hazards *= self.kernel[self.pairs.bin]
        cells = cells_of(self.pairs, self.live)[1]
        hazards[cells] += self.curves.own[cells]
        return hazards

    def whole_curves(self, edges: np.ndarray) -> np.ndarray:
        """[edges, bins] for some live ones."""
        curves = self.curves.pooled[edges, None] * self.kernel * (self.pairs.exposure[edges] > 0)
        index, cells = cells_of(self.pairs, edges)
        curves[index, self.pairs.bin[cells]] += self.curves.own[cells]
        return curves

    def _maximise(self) -> None:
        is_sparse = self._rounds > _PLAIN_ROUNDS
        _maximise(self.pairs, self.live, self.curves, self.costs, self.concentrations, is_sparse)


def fit_shared(background: Background) -> Shared:
    """What all targets have in common, learned on a sample of them and with clear edges only.

    With every candidate let in, the edges of a sparse log would memorise it and leave the
    background nothing. Chance edges would then be tested against a rate that is far too low.
    """
    observation = background.observation
    batch = Batch.of(observation, observation.sample(_SAMPLED_EDGES, _SAMPLED_EVENTS))
    features = background.features(batch)._replace(exposure=None)
    exposure = (
        features.levels @ activity_exposure(batch, background.timers)
        + 1e-9 * observation.bounds[-1]
    )
    flat = 1 / (observation.mean_exposure + 0.1 * np.diff(observation.bounds))
    flat /= flat @ observation.mean_exposure
    shared = Shared(
        np.full(len(COMPONENTS), 0.7 / len(COMPONENTS)),
        0.3 * batch.weights.sum() / len(exposure) / exposure,
        flat,
        _USUAL_CONCENTRATION,
        np.inf,
        np.ones(1),
        0.5,
    )
    rates, edges = BackgroundRates(batch, features, shared), None
    possible = len(batch.targets) * len(observation.exposure)
    for screen in progress.each(range(_SCREENS + 1)):
        if screen:
            pairs = find_pairs(
                batch, BackgroundRates.alone(batch, features, shared), background.timers
            )
            gain = _clear_gain(pairs.marginal_gain, possible)
            shared = shared._replace(clear_gain=gain)
            edges = EdgeRates(batch, pairs, np.flatnonzero(pairs.marginal_gain >= gain), shared)
        for round_ in range(_SHARED_ROUNDS):
            inverse_rates = edges.step(rates.rates) if edges else batch.weights / rates.rates
            rates.step(inverse_rates)
            gradient = (inverse_rates * features.levels[batch.groups]).astype(np.float32)
            shared = shared._replace(
                mixture=(rates.support.sum(axis=0) + 0.1) / (batch.weights.sum() + 1),
                activity=shared.activity * (gradient @ features.earlier) / exposure,
            )
            rates.adopt(shared)
            if edges and round_ % 3 == 1:
                shared = shared._replace(kernel=_kernel(edges, flat))
                if round_ in _CONCENTRATION_ROUNDS:
                    shared = shared._replace(concentration=_concentration(edges, shared.kernel))
                edges.adopt(shared)
    assert edges
    return _with_strengths(shared, edges, possible)


def _clear_gain(gains: np.ndarray, possible: int) -> float:
    """A lenient Benjamini-Hochberg cut. Chance gives a gain above g about once in exp(g)."""
    gains = -np.sort(-gains[gains > _LEAST_CLEAR_GAIN])
    cuts = np.log(possible / _CHANCE_AMONG_CLEAR / np.arange(1, len(gains) + 2))
    return max(float(cuts[np.flatnonzero(gains >= cuts[:-1]).max(initial=0)]), _LEAST_CLEAR_GAIN)


def _kernel(edges: EdgeRates, prior: np.ndarray) -> np.ndarray:
    """The support in each bin over the exposure in it."""
    live, one_event = edges.between_markers, 1 / len(prior)
    (edge, cells), support = cells_of(edges.pairs, live), edges.curves.support[live]
    # An edge with much support counts as no more than one that has just earned its own curve.
    votes = edges.concentrations[live] / (support + edges.concentrations[live])
    by_cell = edges.curves.cell_support[cells] * votes[edge]
    seen = np.bincount(edges.pairs.bin[cells], by_cell, len(prior)) + one_event
    watched = (votes * support / edges.costs[live]) @ edges.pairs.exposure[live]
    kernel = seen / (watched + one_event / prior)
    return kernel / (kernel @ edges.batch.observation.mean_exposure)


def _concentration(edges: EdgeRates, kernel: np.ndarray) -> float:
    """That under which the edges' own delays are likeliest."""
    live = edges.between_markers
    live = live[:: 1 + len(live) // _EDGES_FOR_CONCENTRATION]
    (edge, cells), exposure = cells_of(edges.pairs, live), edges.pairs.exposure[live]
    tried, bins = _CONCENTRATIONS[:, None], edges.pairs.bin[cells]
    due = tried * exposure[edge, bins] * kernel[bins] / (exposure @ kernel)[edge]
    likelihoods = (gammaln(tried) - gammaln(tried + edges.curves.support[live])).sum(axis=1)
    likelihoods += (gammaln(due + edges.curves.cell_support[cells]) - gammaln(due)).sum(axis=1)
    likelihoods -= np.log(_CONCENTRATIONS / _USUAL_CONCENTRATION) ** 2 / 4
    return float(_CONCENTRATIONS[likelihoods.argmax()])


def _with_strengths(shared: Shared, edges: EdgeRates, possible: int) -> Shared:
    """Set the strengths and the density of edges. Without clear ones: rare, of any strength."""
    live = edges.between_markers
    weights = np.r_[np.minimum(edges.curves.support[live], 4), 2, 2]
    values = np.log(np.r_[edges.strengths()[live], 0.01, 0.5])
    mean = np.average(values, weights=weights)
    deviation = max(np.average((values - mean) ** 2, weights=weights) ** 0.5, 0.5)
    return shared._replace(
        strengths=np.exp(mean + deviation * np.array([-1.5, 0, 1])),
        density=min(_EDGES_FOR_EACH_CLEAR * weights.sum() / 4 / possible, 0.5),
    )


@compiled(error_model="numpy")
def _add_rates(
    pairs: Pairs, live: np.ndarray, curves: Curves, kernel: np.ndarray, rates: np.ndarray
) -> None:
    for edge in live:
        for cell in range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1]):
            hazard = curves.pooled[edge] * kernel[pairs.bin[cell]] + curves.own[cell]
            for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                rates[pairs.row[pair]] += hazard * pairs.parents[pair]


@compiled(error_model="numpy")
def _expect(
    pairs: Pairs, live: np.ndarray, curves: Curves, kernel: np.ndarray, inverse_rates: np.ndarray
) -> None:
    """The E step: the support of each live edge, and of each of its cells."""
    for edge in live:
        support = 0.0
        for cell in range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1]):
            gradient = 0.0
            for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                gradient += pairs.parents[pair] * inverse_rates[pairs.row[pair]]
            gradient *= curves.pooled[edge] * kernel[pairs.bin[cell]] + curves.own[cell]
            curves.cell_support[cell] = gradient
            support += gradient
        curves.support[edge] = support


@compiled(error_model="numpy")
def _maximise(
    pairs: Pairs,
    live: np.ndarray,
    curves: Curves,
    costs: np.ndarray,
    concentrations: np.ndarray,
    is_sparse: bool,
) -> None:
    """The M step. An edge's delays are a Dirichlet draw around the shared kernel's, so its curve
    passes from that to its own as its support grows."""
    for edge in live:
        cells = range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1])
        support = 0.0
        for cell in cells:
            support += curves.cell_support[cell]
        events = support
        if is_sparse:  # exp(digamma(x)), the variational update under the gamma prior
            x = support + _SPARSITY
            events = (x + 0.5 + 1 / (24 * x + 12)) * np.exp(-1 / x)
        scale = events / (support + concentrations[edge])
        curves.pooled[edge] = scale * concentrations[edge] / costs[edge]
        for cell in cells:
            exposure = pairs.exposure[edge, pairs.bin[cell]]
            curves.own[cell] = scale * curves.cell_support[cell] / exposure


@compiled(error_model="numpy", fastmath=True)
def _mix(
    offsets: np.ndarray,
    components: np.ndarray,
    inverse_rates: np.ndarray,
    rates: np.ndarray,
    prior: np.ndarray,
    exposure: np.ndarray,
    mixture: np.ndarray,
    support: np.ndarray,
) -> None:
    """Both steps for each target's mixture of the background, and its rows' `rates`."""
    for target in range(len(mixture)):
        gradients = support[target]
        gradients[:] = 0
        for row in range(offsets[target], offsets[target + 1]):
            for component in range(_COMPONENT_COUNT):
                gradients[component] += components[row, component] * inverse_rates[row]
        for component in range(_COMPONENT_COUNT):
            support[target, component] = mixture[target, component] * gradients[component]
            mixture[target, component] = (support[target, component] + prior[component]) / exposure[
                target
            ]
        for row in range(offsets[target], offsets[target + 1]):
            rate = 0.0
            for component in range(_COMPONENT_COUNT):
                rate += components[row, component] * mixture[target, component]
            rates[row] = rate
