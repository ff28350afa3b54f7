"""EM for the rates of one batch's targets.

    rate of j at t = mixture[j] · guesses(t)                   the background
                   + level[j] · Σ activity(t - time(e))        what any event brings, as in a storm
                   + Σ curve[marker(e), j](t - time(e))        the edges, over earlier events e

The E step shares each event among these in proportion to their rates. An edge's `support` is the
sum of its shares. The M step makes each rate its support over its exposure, under a prior.
"""

from typing import NamedTuple

import numpy as np

from lantern_core.models.hawkes import updates
from lantern_core.models.hawkes.background import Features
from lantern_core.models.hawkes.batch import Batch
from lantern_core.models.hawkes.network import DEAD
from lantern_core.models.hawkes.pairs import Pairs, cells_of

OWN_MIXTURE = 10.0  # the support at which a marker's own mixture counts as much as the shared
_ECHO_CONCENTRATION = 4.0  # a marker's echo of itself has little in common with other edges
_PLAIN_ROUNDS = 5  # of maximum likelihood, before the sparsity prior starts to act
_ROUNDS_ALONE = 8
_FAINT = 0.03 * DEAD  # the events left to an edge that dropped out, so that it still has a rank


class Shared(NamedTuple):
    """What all targets have in common."""

    mixture: np.ndarray  # [guesses]
    activity: np.ndarray  # [channels * bins] the rate of all markers after an event of any
    kernel: np.ndarray  # [bins] the shape of an edge's curve, until it has support for its own
    concentration: float  # the support at which an edge's own delays count as much as the kernel
    clear_gain: float  # the marginal gain from which an edge is unlikely to be chance
    strengths: np.ndarray  # a low, a typical and a high one among the clear edges
    density: float  # the share of all pairs of markers that are edges


class BackgroundRates:
    """The part of the rows' rates that owes nothing to any one marker."""

    def __init__(self, batch: Batch, features: Features, shared: Shared) -> None:
        self.batch, self.features = batch, features
        self.mixture = np.tile(shared.mixture, (len(batch.targets), 1))
        self.support = np.zeros_like(self.mixture)
        self.steady = features.guesses @ shared.mixture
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
        return self.steady + self.stirred

    def adopt(self, shared: Shared) -> None:
        self._prior = OWN_MIXTURE * shared.mixture
        by_any = self.features.earlier @ shared.activity.astype(np.float32)
        never_zero = 1e-12 / self.batch.observation.bounds[-1]
        self.stirred = self.features.levels[self.batch.groups] * by_any + never_zero

    def step(self, inverse_rates: np.ndarray) -> None:
        """One round, given each row's weight over its whole rate."""
        rows = self.batch.offsets, self.features.guesses, inverse_rates, self.steady
        updates.mix(*rows, self._prior, self._exposure, self.mixture, self.support)


class EdgeRates:
    """The part that the `live` edges give. Those that come to explain nothing drop out."""

    def __init__(self, batch: Batch, pairs: Pairs, live: np.ndarray, shared: Shared) -> None:
        self.batch, self.pairs, self.live, self._rounds = batch, pairs, live, 0
        self.is_echo = pairs.source == np.repeat(batch.targets, np.diff(pairs.edge_offsets))
        edges, cells = len(pairs.source), len(pairs.bin)
        self.curves = updates.Curves(
            np.zeros(edges), np.zeros(cells), np.zeros(edges), pairs.excess.astype(np.float64)
        )
        self.adopt(shared)
        self._maximise()

    @property
    def between_markers(self) -> np.ndarray:
        """The live edges, without each marker's echo of itself."""
        return self.live[~self.is_echo[self.live]]

    def adopt(self, shared: Shared) -> None:
        self.kernel = shared.kernel
        self.costs = self.pairs.exposure @ shared.kernel.astype(np.float32)  # of a unit of strength
        self.concentrations = np.where(self.is_echo, _ECHO_CONCENTRATION, shared.concentration)

    def step(self, other_rates: np.ndarray) -> np.ndarray:
        """One round, beside the rows' other rates. Returns their weights over their whole rates."""
        inverse_rates = self.batch.weights / self.rates(other_rates)
        updates.expect(self.pairs, self.live, self.curves, self.kernel, inverse_rates)
        self._rounds += 1
        if self._rounds > _PLAIN_ROUNDS:
            self.live = self.live[self.curves.support[self.live] > DEAD]
        self._maximise()
        return inverse_rates

    def rates(self, other_rates: np.ndarray) -> np.ndarray:
        """[rows] the whole rates."""
        rates = other_rates.copy()
        updates.add_rates(self.pairs, self.live, self.curves, self.kernel, rates)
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
        priors = self.concentrations, self._rounds > _PLAIN_ROUNDS
        updates.maximise(self.pairs, self.live, self.curves, self.costs, *priors)
