"""Several networks as one, so that each operation of a training step serves them all.

A stack is a network whose weights have one more axis, the first, with an entry for each member.
The networks' code serves both: its shapes begin with `...`, which is that axis or nothing. The
members share their batches and nothing else, so each learns what it would have learned alone.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import TypeVar

import torch
from torch import Tensor, nn

_Module = TypeVar("_Module", bound=nn.Module)
# The buffers that differ between members. The others come from the data.
_OWN_BUFFERS = ("gate.exponent", "gate.offset", "head.topics")
_JOINED_ON_A_CPU = 3  # LSTMs. With more, multiplying by the zeros costs more than the calls save


def stacked(members: Sequence[_Module]) -> _Module:
    """One network that holds a copy of each member's weights. They must have the same parts."""
    stack, weights = deepcopy(members[0]), [own_weights(member) for member in members]
    for name, first in weights[0].items():
        joined = torch.stack([it[name].detach() for it in weights])
        owner, _, attribute = name.rpartition(".")
        is_learned = isinstance(first, nn.Parameter)
        setattr(
            stack.get_submodule(owner), attribute, nn.Parameter(joined) if is_learned else joined
        )
    return stack


@torch.no_grad()
def copy_member(stack: nn.Module, index: int, member: nn.Module) -> None:
    """Give a single network the weights that the stack has at this index."""
    weights = own_weights(stack)
    for name, weight in own_weights(member).items():
        weight.copy_(weights[name][index])


def own_weights(network: nn.Module) -> dict[str, Tensor]:
    """All that has the axis of members in a stack, by name."""
    buffers = {name: it for name, it in network.named_buffers() if name in _OWN_BUFFERS}
    return dict(network.named_parameters()) | buffers


def run_lstms(inputs: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """The states of an LSTM, or of a stack of them: [C, T, K] -> [..., C, T, hidden].

    `weights` are those of `nn.LSTM`, in its order. Torch has no kernel for a stack, so members are
    joined in one wide LSTM, in which no member's units are connected to another's.
    """
    *stack, _, hidden = weights[1].shape
    members = stack[0] if stack else 1
    by_gate = [it.reshape(members, 4, hidden, -1).transpose(0, 1) for it in weights]
    together = _JOINED_ON_A_CPU if inputs.is_cpu else members
    groups = zip(*(it.split(together, dim=1) for it in by_gate), strict=True)
    states = torch.cat([_joined_lstm(inputs, *group) for group in groups])
    return states.view(*stack, *states.shape[1:])


def _joined_lstm(inputs: Tensor, of_input: Tensor, of_state: Tensor, *biases: Tensor) -> Tensor:
    """Weights are [4 gates, members, hidden, inputs]. Returns [members, C, T, hidden]."""
    _, members, hidden, _ = of_state.shape
    width = members * hidden
    own = torch.eye(members, device=inputs.device)[:, None, :, None]
    parts = [it.flatten() for it in (of_input, of_state[:, :, :, None] * own, *biases)]
    # cuDNN wants the weights side by side in one piece of memory.
    of_input, of_state, *rest = torch.cat(parts).split([len(it) for it in parts])
    weights = [of_input.view(4 * width, -1), of_state.view(4 * width, width), *rest]
    start = inputs.new_zeros(1, len(inputs), width)
    states, _, _ = torch.lstm(
        inputs,
        (start, start),
        weights,
        has_biases=True,
        num_layers=1,
        dropout=0.0,
        train=torch.is_grad_enabled(),
        bidirectional=False,
        batch_first=True,
    )
    return states.unflatten(-1, (members, hidden)).movedim(2, 0)
