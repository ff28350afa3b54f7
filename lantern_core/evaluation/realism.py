"""Whether generated cascades have the sizes and the gaps of real ones."""

import numpy as np

from lantern_core.data.cascades import lone_sources
from lantern_core.data.log import EventLog
from lantern_core.models.forecast import Process

_MOST_EVENTS = 30_000
_MOST_CASCADES = 2000


def cascades_to_generate(log: EventLog) -> int:
    return int(np.clip(_MOST_EVENTS / log.sizes.mean(), 20, min(_MOST_CASCADES, 10 * len(log))))


def realism(
    process: Process, train: EventLog, test: EventLog, rng: np.random.Generator
) -> dict[str, float | None]:
    """Kolmogorov-Smirnov distances from the test sequences, of cascades from the same sources.

    The baseline has no memory: geometric sizes and exponential gaps, with the training means.
    """
    count = cascades_to_generate(train)
    sources = np.resize(rng.permutation(test.markers[test.offsets[:-1]]), count)
    generated = process.sample(lone_sources(sources, test.marker_count), 1, rng).log
    sizes = rng.geometric(1 / train.sizes.mean(), count)
    gaps = rng.exponential(_gaps(train).mean(), _MOST_EVENTS)
    return {
        "size_ks": ks_distance(generated.sizes, test.sizes),
        "gap_ks": ks_distance(_gaps(generated), _gaps(test)),
        "baseline_size_ks": ks_distance(sizes, test.sizes),
        "baseline_gap_ks": ks_distance(gaps, _gaps(test)),
    }


def ks_distance(first: np.ndarray, second: np.ndarray) -> float | None:
    """The statistic of `scipy.stats.ks_2samp`, whose import alone takes 0.6 CPU seconds."""
    if not (len(first) and len(second)):
        return None
    points = np.concatenate([first, second])
    below = [np.searchsorted(np.sort(s), points, side="right") / len(s) for s in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def _gaps(log: EventLog) -> np.ndarray:
    return log.gaps[log.positions > 0]
