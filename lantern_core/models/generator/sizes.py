"""Imitating the sizes of real cascades.

Likelihood teaches the chance of ending after real histories. Generated histories differ a little,
and over many steps the sizes drift. So the generator's own cascades are held against real ones.
"""

import numpy as np
import torch

from eventlens_base.progress import Span
from lantern_core.data.cascades import lone_sources
from lantern_core.data.log import EventLog
from lantern_core.models.generator.generator import Generator
from lantern_core.models.generator.timing import SIZE_BANDS, size_band

_ROUNDS = 3
_EVENTS, _MOST_CASCADES = 20_000, 2000  # generated in a round
_PRIOR_VARIANCE = 0.5  # of a correction


def imitate_sizes(
    generator: Generator, log: EventLog, rng: np.random.Generator, span: Span
) -> None:
    """In each band of sizes, add to the odds of ending what the best discriminator of real from
    generated endings would: the difference of their log odds, shrunk where cascades are few."""
    count = int(np.clip(_EVENTS / log.sizes.mean(), 20, _MOST_CASCADES))
    real, real_variance = _endings(log)
    for _ in span.each(range(_ROUNDS)):
        sources = log.markers[rng.choice(log.offsets[:-1], count)]
        own, variance = _endings(
            generator.sample(lone_sources(sources, log.marker_count), 1, rng).log
        )
        variance += real_variance
        if ((real - own) ** 2 < 4 * variance).all():  # no band is off by two standard errors
            break
        step = (real - own) * _PRIOR_VARIANCE / (_PRIOR_VARIANCE + variance)
        generator.policy.end_offsets += torch.as_tensor(step, device=generator.device)


def _endings(log: EventLog) -> tuple[np.ndarray, np.ndarray]:
    """[bands] the log odds that an event is its cascade's last, and their variance. A sequence
    that was cut off has not been seen to end."""
    ended = np.bincount(size_band(log.sizes[log.ends == log.durations]), minlength=SIZE_BANDS) + 0.5
    went_on = np.bincount(size_band(log.positions[log.positions > 0]), minlength=SIZE_BANDS) + 0.5
    return np.log(ended / went_on), 1 / ended + 1 / went_on
