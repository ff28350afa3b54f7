"""When the next event comes, and whether any does."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lantern_core.models.generator.layers import WIDTH, Linear, constant, draw

_COMPONENTS = 4  # log-normals in the mixture of gaps
_PARAMETERS = 2 + 3 * _COMPONENTS  # of a `Timing`
DELAY_FEATURES = 4
_LARGEST_IN_BAND = np.r_[1:8, 8 * (4 / 3) ** np.arange(20)]
SIZE_BANDS = len(_LARGEST_IN_BAND) + 1
_BISECTIONS = 10
_NARROWEST = 0.05  # times that were rounded would otherwise give a component of no width


@dataclass(frozen=True)
class Timing:
    """When the next event comes, in place of the paper's one softplus gap. The cascade ends; or the
    next gap is zero; or it comes from a mixture of log-normals."""

    outputs: Tensor  # [..., _PARAMETERS] of a clock
    ties: bool  # A log without ties gets none generated.

    @cached_property
    def end_logit(self) -> Tensor:
        """[...] the log odds that the cascade ends."""
        return 3 * self.outputs[..., 0] - 1

    @cached_property
    def _mixture(self) -> _Mixture:
        shifted = self.outputs + _shifts(self.ties, self.outputs.device)
        tie, logits, means, scales = shifted[..., 1:].split([1, *3 * [_COMPONENTS]], -1)
        return _Mixture(tie.squeeze(-1), logits, means, F.softplus(scales) + _NARROWEST)

    def end_log_prob(self, is_last: Tensor, log_lasting: Tensor) -> Tensor:
        """The log-probability that the cascade goes on or, where an event `is_last`, that the log
        shows no more of it: it has ended, or its next gap outlasts the log, by `log_lasting`."""
        goes_on = F.logsigmoid(-self.end_logit)
        return torch.addcmul(goes_on, is_last, self.end_logit.logaddexp(log_lasting))

    def gap_log_prob(self, gaps: Tensor) -> Tensor:
        """The log density of the gap's logarithm, which is the same in any time unit."""
        (tie_logit, logits, means, scales), positive = self._mixture, gaps > 0
        z = (gaps.where(positive, 1.0).log().unsqueeze(-1) - means) / scales
        parts = torch.addcmul(logits.log_softmax(-1) - scales.log(), z, z, value=-0.5)
        density = parts.logsumexp(-1) - math.log(2 * math.pi) / 2
        return F.logsigmoid(-tie_logit) + density.where(positive, tie_logit)

    def mean_gap(self, longest: Tensor) -> Tensor:
        """The mean of min(gap, longest): a log-normal's own mean is ruled by its far tail."""
        tie_logit, logits, means, scales = self._mixture
        z = (longest.log() - means) / scales
        below = means + scales.square() / 2 + torch.special.log_ndtr(z - scales)
        capped = below.exp() + longest * torch.special.ndtr(-z)
        return (-tie_logit).sigmoid() * (logits.softmax(-1) * capped).sum(-1)

    def median_gap(self, longest: Tensor) -> Tensor:
        """The median of min(gap, longest), by bisection on the gap's logarithm."""
        tie_logit, logits, means, scales = self._mixture
        tie, weights = tie_logit.sigmoid(), logits.softmax(-1)
        low, high = (means - 4 * scales).amin(-1), means.amax(-1)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            below = weights * torch.special.ndtr((middle.unsqueeze(-1) - means) / scales)
            is_low = tie + (1 - tie) * below.sum(-1) < 0.5
            low, high = middle.where(is_low, low), high.where(is_low, middle)
        return high.exp().minimum(longest) * (tie < 0.5)

    def noise(self, generator: torch.Generator) -> Noise:
        """The random numbers of one step, from this `generator`."""
        shape, device = self.outputs.shape[:-1], self.outputs.device
        end, tie = torch.rand(2, *shape, generator=generator, device=device)
        normal = torch.randn(shape, generator=generator, device=device)
        return Noise(end, tie, normal, torch.rand(shape, generator=generator, device=device))

    def ends(self, noise: Noise, offset: Tensor) -> Tensor:
        """[cascades] draw whether each ends, with an `offset` added to the log odds."""
        return (noise.end < (self.end_logit + offset).sigmoid())[:, 0]

    def gaps(self, noise: Noise, longest: Tensor) -> Tensor:
        """[cascades] draw each one's next gap, up to the `longest`."""
        tie_logit, logits, means, scales = self._mixture
        chosen = draw(logits[:, 0].clamp(-30, 30).exp(), noise.component).view(-1, 1, 1)
        log_gaps = means + scales * noise.normal.unsqueeze(-1)
        gaps = log_gaps.gather(-1, chosen).squeeze(-1).exp()
        return (gaps.minimum(longest) * (noise.tie >= tie_logit.sigmoid()))[:, 0]


class Noise(NamedTuple):
    """The random numbers [cascades, 1] from which a `Timing` draws. Three are uniform."""

    end: Tensor
    tie: Tensor
    normal: Tensor
    component: Tensor


class _Mixture(NamedTuple):
    tie_logit: Tensor  # [...]
    logits: Tensor  # [..., _COMPONENTS]
    means: Tensor  # of the gap's logarithm
    scales: Tensor


@constant
def _shifts(ties: bool, device: torch.device) -> Tensor:
    """[_PARAMETERS] what is added to a clock's outputs. The components start apart."""
    none, means = np.zeros(_COMPONENTS), np.linspace(-1, 1, _COMPONENTS)
    shifts = np.r_[0, -1 if ties else -30, none, means, none]
    return torch.tensor(shifts, dtype=torch.float32, device=device)


def clock(inputs: int) -> nn.Sequential:
    """The layers that give the outputs of a `Timing`, from so many `inputs`."""
    return nn.Sequential(Linear(inputs, WIDTH), nn.ReLU(), Linear(WIDTH, _PARAMETERS))


def delay_features(delays: Tensor, lags: Tensor, caused: Tensor) -> Tensor:
    """[..., DELAY_FEATURES] of an edge's usual delay and the time since its parent, in typical
    gaps. They are zero for an event that nothing caused."""
    delays, lags = delays.clamp(min=1e-6), lags.float()
    left = (delays - lags).maximum(0.1 * delays)
    features = torch.ones_like(lags), delays.log() / 2, left.log() / 2, (lags / delays).tanh()
    return torch.stack(features, -1) * caused.unsqueeze(-1)


def size_band(sizes: Any) -> Any:
    """Each of the first sizes has a band of its own, and later bands grow by a third."""
    return np.searchsorted(_LARGEST_IN_BAND, sizes)
