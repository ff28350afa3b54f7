"""A small network that corrects a baseline's log rate as far as the data bears it out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from eventlens_base.progress import Span

# From log rates to the negative log-likelihood of all rows, and its slope in each.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]

_BLOCK = 2048  # rows at a time, which stay in the cache
_HIDDEN = 12
_ITERATIONS = 60
_WEIGHT_SPREAD = 0.16  # the prior does not grow with the data, so a small shop keeps its baseline
_DRIFT_SPREAD = 0.1  # of the whole shop's log rate, from one period to the next
_PERIOD = 14  # days
_MOST_LOG_RATE = 12.0  # keeps a wild step of the line search finite


@dataclass(frozen=True)
class Correction:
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
        loss: Loss,
        rng: np.random.Generator,
        span: Span,
    ) -> "Correction":
        """The whole shop's pace may drift, as a random walk back from the latest period.

        So a busy season is not put down to the customers, and forecasts have today's pace.
        """
        seen = np.nan_to_num(features)
        scaling = np.stack([seen.min(0), seen.max(0), seen.mean(0, float), seen.std(0, float)])
        blocks = np.array_split(_standardised(features, scaling), 1 + len(features) // _BLOCK)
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

        steps = span.each(range(_ITERATIONS))
        options = {"maxiter": _ITERATIONS, "maxcor": 20}
        best = minimize(
            objective,
            start,
            jac=True,
            method="L-BFGS-B",
            options=options,
            callback=lambda _: next(steps, None),
        )
        return cls(scaling, *unpack(best.x)[:2])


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
