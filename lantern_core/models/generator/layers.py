"""What the generator's networks are built from: layers that a seed fills, and a few look-ups."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

WIDTH = 32  # the paper's D
TINY = 1e-20

# For a tensor that depends on a shape and a device alone. Each operation is a launch on a GPU, so
# such a tensor is made once. Nothing may write to it.
constant = lru_cache(maxsize=256)


class Linear(nn.Linear):
    """A linear layer that leaves the global random state alone."""

    def reset_parameters(self) -> None:
        """Left to `initialise`."""


class GRU(nn.GRU):
    """A GRU that leaves the global random state alone."""

    def reset_parameters(self) -> None:
        """Left to `initialise`."""


class Embedding(nn.Embedding):
    """An embedding that leaves the global random state alone."""

    def reset_parameters(self) -> None:
        """Left to `initialise`."""


def initialise(module: nn.Module, rng: np.random.Generator) -> None:
    """Fill the layers of a `module` from `rng`. Torch's own generator is shared between threads, so
    a page that samples would change a run in progress."""
    for layer in module.modules():
        if isinstance(layer, Linear | GRU | Embedding):
            for parameter in layer.parameters():
                wide = parameter.dim() > 1 and not isinstance(layer, Embedding)
                bound = parameter.shape[-1] ** -0.5 if wide else 0.05
                values = rng.uniform(-bound, bound, parameter.shape)
                parameter.detach().copy_(torch.from_numpy(values))


@constant
def distances(queries: int, keys: int, device: torch.device) -> Tensor:
    """[queries, keys] by how many events each key precedes each query. The queries are the last of
    the keys."""
    steps = torch.arange(keys, device=device)
    return steps[keys - queries :, None] - steps


@constant
def fadings(factors: tuple[float, ...], queries: int, keys: int, device: torch.device) -> Tensor:
    """[factors, queries, keys] each factor to the power of the `distances`, and zero ahead."""
    back = distances(queries, keys, device)
    powers = torch.stack([factor ** back.clamp(min=0) * (back >= 0) for factor in factors])
    return powers.where(powers > 1e-12, 0.0)  # Products of smaller ones are denormal, and slow.


def pick(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, but faster, and with a gradient that is reproducible on many threads."""
    return values.index_select(0, indices.flatten()).unflatten(0, indices.shape)


def draw(weights: Tensor, uniform: Tensor) -> Tensor:
    """One index along the last axis, in proportion to the weights [n, choices], for each of the
    random numbers [n, 1]."""
    totals = weights.cumsum(-1)
    return (totals < (1 - uniform) * totals[:, -1:]).sum(-1)
