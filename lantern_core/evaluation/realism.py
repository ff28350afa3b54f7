"""Whether generated cascades have the sizes and the gaps of real ones."""

from typing import Any

import numpy as np
import pandas as pd

from lantern_core.data.cascades import lone_sources
from lantern_core.data.log import EventLog
from lantern_core.data.reading import DataError
from lantern_core.data.split import HeldOut
from lantern_core.models.branching import Branching
from lantern_core.models.forecast import Simulator
from lantern_core.models.hawkes.process import HawkesProcess

_MOST_EVENTS = 30_000
_MOST_CASCADES = 2000
_STRETCH = 10  # events that a sequence has, on average, in one stretch of a stream
_QUANTILES = np.linspace(0, 1, 201)

Samples = tuple[np.ndarray, np.ndarray]  # sizes and gaps
_NOTHING = [(np.zeros(0), np.zeros(0))] * 3


def cascades_to_generate(log: EventLog) -> int:
    return int(np.clip(_MOST_EVENTS / log.sizes.mean(), 20, min(_MOST_CASCADES, 10 * len(log))))


def cascade_realism(
    simulator: Simulator, train: EventLog, test: HeldOut, rng: np.random.Generator
) -> dict[str, Any]:
    """Cascades from the sources of the held-out sequences, beside those sequences.

    The baseline has no memory: geometric sizes and exponential gaps, with the training means.
    """
    real = test.log
    if test.since is not None:
        real = real.take(np.flatnonzero(real.origins >= test.since))
    if not len(real):  # Every sequence began before the held-out time.
        return _compare(*_NOTHING)
    count = cascades_to_generate(train)
    sources = np.resize(rng.permutation(real.markers[real.offsets[:-1]]), count)
    generated = simulator.sample(lone_sources(sources, real.marker_count), 1, rng).log
    sizes = rng.geometric(1 / train.sizes.mean(), count)
    gaps = rng.exponential(_gaps(train).mean(), _MOST_EVENTS)
    return _compare((real.sizes, _gaps(real)), (generated.sizes, _gaps(generated)), (sizes, gaps))


def stream_realism(
    process: HawkesProcess, log: EventLog, since: float, rng: np.random.Generator
) -> dict[str, Any]:
    """The stream continued from a moment, beside what followed. A size is the number of a
    sequence's events in a stretch of time. In the baseline each keeps its mean rate."""
    past, later = log.before(since), log.clock >= since
    elapsed = since - past.origins.min()
    # A quiet end can be far longer than all that came before it.
    span = min(log.clock.max() - since, elapsed)
    later &= log.clock <= since + span
    stretch = min(span, span * _STRETCH * len(log) / max(later.sum(), 1))

    def samples(sequences: Any, clock: Any) -> Samples:
        events = pd.DataFrame({"sequence": sequences, "clock": clock}).sort_values("clock")
        sizes = events.groupby(["sequence", (events["clock"] - since) // stretch]).size()
        return sizes.to_numpy(), events.groupby("sequence")["clock"].diff().dropna().to_numpy()

    degree = 0 if past.neighbours is None else past.neighbours.nnz / len(past)
    try:
        future = Branching(process, degree).continue_stream(past, span, 1, rng)
    except DataError:  # It grew past all bounds, which is no reason to lose the network.
        return _compare(*_NOTHING)
    steady = np.repeat(np.arange(len(past)), rng.poisson(past.sizes * span / elapsed))
    return _compare(
        samples(log.sequences[later], log.clock[later]),
        samples(future["sequence"], future["clock"]),
        samples(steady, since + rng.uniform(0, span, len(steady))),
    )


def _compare(real: Samples, generated: Samples, baseline: Samples) -> dict[str, Any]:
    """Kolmogorov-Smirnov distances from the real samples, and the quantiles to draw."""
    figures: dict[str, Any] = {}
    for name, *samples in zip(("size", "gap"), real, generated, baseline, strict=True):
        figures[f"{name}_ks"] = ks_distance(samples[1], samples[0])
        figures[f"baseline_{name}_ks"] = ks_distance(samples[2], samples[0])
        figures[f"{name}s"] = {"real": _quantiles(samples[0]), "generated": _quantiles(samples[1])}
    return figures


def _quantiles(sample: np.ndarray) -> list[float]:
    return np.quantile(sample, _QUANTILES, method="inverted_cdf").tolist() if len(sample) else []


def ks_distance(first: np.ndarray, second: np.ndarray) -> float | None:
    """The statistic of `scipy.stats.ks_2samp`, whose import alone takes 0.6 CPU seconds."""
    if not (len(first) and len(second)):
        return None
    points = np.concatenate([first, second])
    below = [np.searchsorted(np.sort(s), points, side="right") / len(s) for s in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def _gaps(log: EventLog) -> np.ndarray:
    return log.gaps[log.positions > 0]
