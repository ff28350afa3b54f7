"""When the next event comes, if it does. This replaces the paper's one softplus gap."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lantern_core.models.generator.layers import draw

COMPONENTS = 4
PARAMETERS = 2 + 3 * COMPONENTS
DELAY_FEATURES = 4
_LARGEST_IN_BAND = np.r_[1:8, 8 * (4 / 3) ** np.arange(20)]
SIZE_BANDS = len(_LARGEST_IN_BAND) + 1
_BISECTIONS = 10
_NARROWEST = 0.05  # times that were rounded would otherwise give a component of no width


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


@dataclass(frozen=True)
class Timing:
    """The cascade ends; or the next gap is zero; or it comes from a mixture of log-normals."""

    end_logit: Tensor  # [...]
    tie_logit: Tensor  # [...]
    logits: Tensor  # [..., COMPONENTS]
    means: Tensor  # of the gap's logarithm
    scales: Tensor

    @classmethod
    def of(cls, outputs: Tensor, ties: bool) -> "Timing":
        """From a layer's outputs [..., PARAMETERS]. A log without ties gets none generated."""
        logits, means, scales = outputs[..., 2:].chunk(3, -1)
        spread = torch.linspace(-1, 1, COMPONENTS, device=outputs.device)
        tie_logit = outputs[..., 1] - (1 if ties else 30)
        scales = F.softplus(scales) + _NARROWEST
        return cls(3 * outputs[..., 0] - 1, tie_logit, logits, means + spread, scales)

    def end_log_prob(self, ended: Tensor) -> Tensor:
        return F.logsigmoid(self.end_logit.where(ended, -self.end_logit))

    def gap_log_prob(self, gaps: Tensor) -> Tensor:
        """The log density of the gap's logarithm, which is the same in any time unit."""
        positive = gaps > 0
        z = (gaps.where(positive, 1.0).log().unsqueeze(-1) - self.means) / self.scales
        parts = self.logits.log_softmax(-1) - z.square() / 2 - self.scales.log()
        density = parts.logsumexp(-1) - math.log(2 * math.pi) / 2
        return torch.where(
            positive, F.logsigmoid(-self.tie_logit) + density, F.logsigmoid(self.tie_logit)
        )

    def mean_gap(self, longest: Tensor) -> Tensor:
        """The mean of min(gap, longest): a log-normal's own mean is ruled by its far tail."""
        z = (longest.log() - self.means) / self.scales
        below = self.means + self.scales.square() / 2 + torch.special.log_ndtr(z - self.scales)
        means = below.exp() + longest * torch.special.ndtr(-z)
        return (-self.tie_logit).sigmoid() * (self.logits.softmax(-1) * means).sum(-1)

    def median_gap(self, longest: Tensor) -> Tensor:
        """By bisection on the gap's logarithm."""
        tie, weights = self.tie_logit.sigmoid(), self.logits.softmax(-1)
        low, high = (self.means - 4 * self.scales).amin(-1), self.means.amax(-1)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            below = weights * torch.special.ndtr((middle.unsqueeze(-1) - self.means) / self.scales)
            is_low = tie + (1 - tie) * below.sum(-1) < 0.5
            low, high = middle.where(is_low, low), high.where(is_low, middle)
        return high.exp().minimum(longest) * (tie < 0.5)

    def noise(self, generator: torch.Generator) -> tuple[Tensor, ...]:
        """A step's random numbers, [cascades, 1] each: one for `ends`, and three for `gaps`."""
        shape, device = self.end_logit.shape, self.end_logit.device
        end, tie = torch.rand(2, *shape, generator=generator, device=device)
        normal = torch.randn(shape, generator=generator, device=device)
        return end, tie, normal, torch.rand(shape, generator=generator, device=device)

    def ends(self, uniform: Tensor, offset: Tensor) -> Tensor:
        return (uniform < (self.end_logit + offset).sigmoid())[:, 0]

    def gaps(self, longest: Tensor, tie: Tensor, normal: Tensor, uniform: Tensor) -> Tensor:
        chosen = draw(self.logits[:, 0].clamp(-30, 30).exp(), uniform).view(-1, 1, 1)
        gaps = (
            (self.means + self.scales * normal.unsqueeze(-1)).gather(-1, chosen).squeeze(-1).exp()
        )
        return (gaps.minimum(longest) * (tie >= self.tie_logit.sigmoid()))[:, 0]
