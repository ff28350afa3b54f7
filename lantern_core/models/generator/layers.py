"""Layers that leave torch's global random state alone: `initialise` fills them from a seed."""

import numpy as np
import torch
from torch import Tensor, nn

NEVER = -1e9  # the logit of what cannot happen; unlike -inf, it keeps an empty softmax finite
TINY = 1e-20


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """Left to `initialise`."""


class GRU(nn.GRU):
    def reset_parameters(self) -> None:
        """Left to `initialise`."""


class Embedding(nn.Embedding):
    def reset_parameters(self) -> None:
        """Left to `initialise`."""


def initialise(module: nn.Module, rng: np.random.Generator) -> None:
    for layer in module.modules():
        if isinstance(layer, Linear | GRU | Embedding):
            for parameter in layer.parameters():
                wide = parameter.dim() > 1 and not isinstance(layer, Embedding)
                bound = parameter.shape[-1] ** -0.5 if wide else 0.05
                values = rng.uniform(-bound, bound, parameter.shape)
                parameter.detach().copy_(torch.from_numpy(values))


def pick(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, but faster, and with a gradient that is reproducible on many threads."""
    return values.index_select(0, indices.flatten()).unflatten(0, indices.shape)


def draw(weights: Tensor, uniform: Tensor) -> Tensor:
    """One index along the last axis, in proportion to the weights [n, choices], for each of the
    random numbers [n, 1]."""
    totals = weights.cumsum(-1)
    return (totals < (1 - uniform) * totals[:, -1:]).sum(-1)
