"""What all targets have in common, learned on a sample of them and with clear edges only.

With every candidate let in, the edges of a sparse log would memorise it and leave the background
nothing. Chance edges would then be tested against a rate that is far too low.
"""

from typing import Any

import numpy as np
from scipy.special import gammaln

from eventlens_base.progress import Span
from lantern_core.models.hawkes.background import GUESSES, Background
from lantern_core.models.hawkes.batch import Batch
from lantern_core.models.hawkes.em import BackgroundRates, EdgeRates, Shared
from lantern_core.models.hawkes.exposure import activity_exposure
from lantern_core.models.hawkes.pairs import cells_of, find_pairs

_SAMPLED_EDGES, _SAMPLED_EVENTS = 40_000, 100_000
_ROUNDS = 20
_SCREENS = 3  # the first sees a background that is swollen with what the edges do
_CHANCE_AMONG_CLEAR = 0.3
_LEAST_CLEAR_GAIN = 2.5
_CONCENTRATIONS = 2.0 ** np.arange(1, 7)
_USUAL_CONCENTRATION = 16.0
_CONCENTRATION_ROUNDS = (7, 19)
_EDGES_FOR_CONCENTRATION = 2000
_EDGES_FOR_EACH_CLEAR = 5


def fit_shared(background: Background, span: Span) -> Shared:
    observation = background.observation
    batch = Batch.of(observation, observation.sample(_SAMPLED_EDGES, _SAMPLED_EVENTS))
    features = background.features(batch)
    exposure = features.levels @ activity_exposure(batch) + 1e-9 * observation.bounds[-1]
    flat = 1 / (observation.mean_exposure + 0.1 * np.diff(observation.bounds))
    shared = Shared(
        np.full(len(GUESSES), 0.7 / len(GUESSES)),
        0.3 * batch.weights.sum() / len(exposure) / exposure,
        flat := flat / (flat @ observation.mean_exposure),
        _USUAL_CONCENTRATION,
        np.inf,
        np.ones(1),
        0.5,
    )
    rates, edges = BackgroundRates(batch, features, shared), None
    possible = len(batch.targets) * len(observation.exposure)
    for screen in span.each(range(_SCREENS + 1)):
        if screen:
            pairs = find_pairs(batch, BackgroundRates.alone(batch, features, shared))
            gain = _clear_gain(pairs.marginal_gain, possible)
            shared = shared._replace(clear_gain=gain)
            edges = EdgeRates(batch, pairs, np.flatnonzero(pairs.marginal_gain >= gain), shared)
        for round_ in range(_ROUNDS):
            inverse_rates = edges.step(rates.rates) if edges else batch.weights / rates.rates
            rates.step(inverse_rates)
            pull = (inverse_rates * features.levels[batch.groups]).astype(np.float32)
            shared = shared._replace(
                mixture=(rates.support.sum(axis=0) + 0.1) / (batch.weights.sum() + 1),
                activity=shared.activity * (pull @ features.earlier) / exposure,
            )
            rates.adopt(shared)
            if edges and round_ % 3 == 1:
                shared = shared._replace(kernel=_kernel(edges, flat))
                if round_ in _CONCENTRATION_ROUNDS:
                    shared = shared._replace(concentration=_concentration(edges, shared.kernel))
                edges.adopt(shared)
    assert edges
    return shared._replace(**_spread(edges, possible))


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


def _spread(edges: EdgeRates, possible: int) -> dict[str, Any]:
    """The strengths and the density of edges. Without clear ones: rare, and of any strength."""
    live = edges.between_markers
    weights = np.r_[np.minimum(edges.curves.support[live], 4), 2, 2]
    values = np.log(np.r_[edges.strengths()[live], 0.01, 0.5])
    mean = np.average(values, weights=weights)
    deviation = max(np.average((values - mean) ** 2, weights=weights) ** 0.5, 0.5)
    return {
        "strengths": np.exp(mean + deviation * np.array([-1.5, 0, 1])),
        "density": min(_EDGES_FOR_EACH_CLEAR * weights.sum() / 4 / possible, 0.5),
    }
