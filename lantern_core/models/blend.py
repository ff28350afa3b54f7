"""The generator's forecast mixed with the network's and with the baselines'.

The network knows each edge's delays, the rhythm and a sequence's own rates, and the generator knows
what the order of the recent events implies. A baseline gets a share only where validation shows
that it knows more, so the blend is not left behind by one that it is shown beside.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from eventlens_base.arrays import Arrays, nest, unnest
from lantern_core.data.log import EventLog
from lantern_core.data.split import HeldOut
from lantern_core.models.baselines import Baseline, baseline_arrays, baseline_from
from lantern_core.models.forecast import Forecast, Forecaster, TopMarkers

_STEPS = np.linspace(0, 1, 11)  # by which a part may grow at the cost of all the others
_TUNING_EVENTS = 4000
_ROUNDS = 3
_RESAMPLES = 10
_LEAST_GAIN = 0.001  # of the loss, for a part to grow
_PRIOR_EVENTS = 30  # the worth of an even split of the markers between generator and network
_LONG = 0.95  # the quantile of the generator's mean gaps, above which they have shares of their own
_PROOF = 2.0  # standard errors, by which a blend must beat the best baseline on those


@dataclass(frozen=True)
class Shares:
    """What the generator, the network and each of the `baselines` count for, in that order."""

    of_markers: np.ndarray  # [parts]
    of_gaps: np.ndarray  # [3, parts] in the mean gap, in the median, and in a long mean gap
    long_gap: float  # a mean gap is long if the generator's is above this
    baselines: Sequence[Baseline] = ()

    def to_arrays(self) -> Arrays:
        """The shares and their baselines as they are stored."""
        arrays = {"of_markers": self.of_markers, "of_gaps": self.of_gaps}
        arrays["long_gap"] = np.asarray(self.long_gap)
        for number, baseline in enumerate(self.baselines):
            arrays |= nest(str(number), baseline_arrays(baseline))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Shares":
        """What `to_arrays` stored."""
        numbers = range(len(arrays["of_markers"]) - 2)
        baselines = [baseline_from(unnest(str(number), arrays)) for number in numbers]
        return cls(arrays["of_markers"], arrays["of_gaps"], float(arrays["long_gap"]), baselines)


@dataclass(frozen=True)
class Blend:
    """A `Forecaster` that mixes its parts by these `shares`."""

    generator: Forecaster
    network: Forecaster
    top_markers: TopMarkers
    shares: Shares

    @classmethod
    def tuned(
        cls,
        generator: Forecaster,
        network: Forecaster,
        baselines: Sequence[Baseline],
        top_markers: TopMarkers,
        validation: HeldOut,
    ) -> "Blend":
        """With the shares that do best on `validation`: by likelihood, and by each error of time.
        The baselines that get none are left out."""
        tuning, parts = validation.thinned(_TUNING_EVENTS), [generator, network, *baselines]
        log, events = tuning.log, tuning.events
        chances, gaps = np.zeros((len(parts), len(events))), np.zeros((2, len(parts), len(events)))
        for number, part in enumerate(parts):
            for forecast in part.forecast(log, events):
                rows = np.searchsorted(events, forecast.events)
                chances[number, rows] = top_markers.rank(log, forecast, 1).actual
                gaps[:, number, rows] = np.nan if forecast.gaps is None else forecast.gaps
        of_means, of_medians = gaps - log.gaps[events + 1]
        long_gap = float(np.quantile(gaps[0, 0], _LONG))
        is_long = gaps[0, 0] > long_gap
        of_mean = steady_shares(of_means[:, ~is_long], squared_error)
        of_long = _proven_shares(of_means[:, is_long]) if is_long.any() else of_mean
        of_median = steady_shares(of_medians, lambda it: np.abs(it).mean(axis=-1))
        shares = np.stack([_marker_shares(chances), of_mean, of_median, of_long])
        used = shares.any(axis=0) | (np.arange(len(parts)) < 2)
        kept = [it for it, is_used in zip(baselines, used[2:], strict=True) if is_used]
        tuned = Shares(shares[0, used], shares[1:, used], long_gap, kept)
        return cls(generator, network, top_markers, tuned)

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        """As `Forecaster.forecast`. The chance of ending is the generator's."""
        shares, others = self.shares, [self.network, *self.shares.baselines]
        for own in self.generator.forecast(log, events):
            weights, background = csr_array(own.weights.shape), np.zeros(len(own.events))
            gaps = np.zeros((3, len(own.events)))
            for part, share, of_gaps in zip(
                [None, *others], shares.of_markers, shares.of_gaps.T, strict=True
            ):
                if not (share or of_gaps.any()):
                    continue
                forecast = own if part is None else _in_one_piece(part, log, own.events)
                if share:  # Each forecast is scaled so that its chances sum to its share.
                    totals = self.top_markers.rank(log, forecast, 1).totals
                    scales = share / np.maximum(totals, 1e-30)
                    weights = weights + _scaled(forecast.weights, scales)
                    background += forecast.background * scales
                if forecast.gaps is not None:
                    gaps += of_gaps[:, None] * forecast.gaps[[0, 1, 0]]
            assert own.gaps is not None
            np.copyto(gaps[0], gaps[2], where=own.gaps[0] > shares.long_gap)
            yield Forecast(own.events, weights, background, gaps[:2], own.ends)


def _marker_shares(chances: np.ndarray) -> np.ndarray:
    """[parts] by the `chances` [parts, events] that each gave to the real markers. A few dozen
    events cannot tell the generator from the network, so those two start level."""
    tuned = steady_shares(chances, lambda it: np.exp(-np.log(it + 1e-12).mean(axis=-1)))
    level = (np.arange(len(chances)) < 2) / 2
    return np.average([tuned, level], axis=0, weights=[chances.shape[1], _PRIOR_EVENTS])


def _proven_shares(errors: np.ndarray) -> np.ndarray:
    """[parts] of least squared error, shrunk towards the best baseline as far as their gain over it
    may be chance. Such a gain often rests on a few of the `errors` [parts, events]."""
    tuned, best = steady_shares(errors, squared_error), 2 + np.nanargmin(squared_error(errors[2:]))
    gains = np.square(errors[best]) - np.square(tuned @ np.nan_to_num(errors))
    doubt = _PROOF**2 * np.square(gains).sum() / gains.sum() ** 2 if gains.sum() > 0 else 1.0
    return tuned + min(doubt, 1.0) * (np.eye(len(errors))[best] - tuned)


def squared_error(errors: np.ndarray) -> np.ndarray:
    """The mean square of the `errors` [..., events]."""
    return np.square(errors).mean(axis=-1)


def _best_shares(values: np.ndarray, loss: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """[parts] the shares of the `values` [parts, events] whose mixture has a low `loss`. The first
    part has all at first, and each in turn takes what helps. One with NaN values takes none."""
    shares, mixed = np.eye(len(values))[0], values[0]
    for part in np.tile(np.flatnonzero(~np.isnan(values).any(axis=1)), _ROUNDS):
        trials = mixed + _STEPS[:, None] * (values[part] - mixed)
        losses = loss(trials)
        if losses[best := losses.argmin()] < (1 - _LEAST_GAIN) * losses[0]:
            shares, mixed = shares * (1 - _STEPS[best]), trials[best]
            shares[part] += _STEPS[best]
    return shares


def steady_shares(errors: np.ndarray, loss: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The mean of `_best_shares` over resamples of the events. A few long gaps make most of an
    error of time, and would otherwise hand everything to whichever part they happen to favour."""
    count = errors.shape[1]
    resamples = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
    return np.mean([_best_shares(errors[:, events], loss) for events in resamples], axis=0)


def _scaled(rows: csr_array, scales: np.ndarray) -> csr_array:
    data = rows.data * scales.repeat(np.diff(rows.indptr))
    return csr_array((data, rows.indices, rows.indptr), rows.shape)


def _in_one_piece(part: Forecaster, log: EventLog, events: np.ndarray) -> Forecast:
    pieces = list(part.forecast(log, events))
    gaps = [piece.gaps for piece in pieces if piece.gaps is not None]
    return Forecast(
        events,
        vstack([piece.weights for piece in pieces], format="csr"),
        np.concatenate([piece.background for piece in pieces]),
        np.hstack(gaps) if gaps else None,
    )
