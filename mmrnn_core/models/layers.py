"""Starting values for layers, drawn without touching torch's global random state."""

import torch
from torch import nn


def materialise(layers: nn.Module, bound: float, seed: int) -> None:
    """Move layers from the meta device to the CPU, with weights uniform within ±bound."""
    generator = torch.Generator().manual_seed(seed)
    layers.to_empty(device="cpu")
    for parameter in layers.parameters():
        nn.init.uniform_(parameter, -bound, bound, generator=generator)
