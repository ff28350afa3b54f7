"""The state of torch's modules and optimisers as named arrays, and back."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from eventlens_base.arrays import Arrays, nest, unnest


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    """Copies of the tensors, on the CPU, as arrays."""
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def to_tensors(arrays: Arrays) -> dict[str, Tensor]:
    """Copies of the arrays as tensors."""
    return {name: torch.from_numpy(array.copy()) for name, array in arrays.items()}


def snapshot(module: nn.Module, *optimisers: Optimizer) -> Arrays:
    """All that the next step of training depends on: the weights and the optimisers' state."""
    arrays = nest("weights", to_arrays(module.state_dict()))
    for number, optimiser in enumerate(optimisers):
        for index, moments in optimiser.state_dict()["state"].items():
            arrays |= nest(f"optimiser.{number}.{index}", to_arrays(moments))
    return arrays


def restore(arrays: Arrays, module: nn.Module, *optimisers: Optimizer) -> None:
    """Put a module and its optimisers back in the state of a `snapshot`."""
    module.load_state_dict(to_tensors(unnest("weights", arrays)))
    for number, optimiser in enumerate(optimisers):
        moments = unnest(f"optimiser.{number}", arrays)
        indices = {name.partition(".")[0] for name in moments}
        state = {int(index): to_tensors(unnest(index, moments)) for index in indices}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
