"""Two narrow layers over very many rows."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from eventlens_base.compiling import compiled
from mmrnn_core.models.layers import materialise

_HIDDEN = 32
_BLOCK = 256  # rows, whose hidden units stay in a CPU's cache
_ZERO = np.float32(0)


class Corrections(nn.Sequential):
    """[rows, inputs] -> [outputs, rows]. They start by correcting nothing."""

    def __init__(self, inputs: int, outputs: int, seed: int) -> None:
        first = nn.Linear(inputs, _HIDDEN, device="meta")
        last = nn.Linear(_HIDDEN, outputs, device="meta")
        materialise(first, inputs**-0.5, seed)
        materialise(last, 0, seed)
        super().__init__(first, nn.ReLU(), last)

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu:
            return super().forward(input).T
        first, _, last = cast(list[nn.Linear], self)
        return _Blocked.apply(input, first.weight, first.bias, last.weight).T + last.bias[:, None]


class _Blocked(torch.autograd.Function):
    """On a CPU, matrix products this narrow spend most of their time on memory."""

    @staticmethod
    def forward(context: Any, *tensors: Tensor) -> Tensor:
        context.arrays = [it.detach().contiguous().numpy() for it in tensors]
        return torch.from_numpy(_forward(*context.arrays))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        passed = _backward(*context.arrays, gradient.contiguous().numpy())
        return None, *map(torch.from_numpy, passed)


@compiled()
def _forward(rows: np.ndarray, first: np.ndarray, bias: np.ndarray, last: np.ndarray) -> np.ndarray:
    outputs, first, last = (
        np.empty((len(rows), len(last)), np.float32),
        first.T.copy(),
        last.T.copy(),
    )
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        np.dot(_hidden(rows[block], first, bias), last, outputs[block])
    return outputs


@compiled()
def _backward(
    rows: np.ndarray, first: np.ndarray, bias: np.ndarray, last: np.ndarray, d_outputs: np.ndarray
) -> tuple[np.ndarray, ...]:
    first = first.T.copy()
    d_first, d_bias, d_last = np.zeros_like(first), np.zeros_like(bias), np.zeros_like(last)
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        hidden, d_hidden = _hidden(rows[block], first, bias), d_outputs[block] @ last
        for row in range(len(hidden)):
            for unit in range(len(bias)):
                d_hidden[row, unit] *= np.float32(hidden[row, unit] > 0)
                d_bias[unit] += d_hidden[row, unit]
        d_last += d_outputs[block].T @ hidden
        d_first += rows[block].T @ d_hidden
    return d_first.T.copy(), d_bias, d_last


@compiled()
def _hidden(rows: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    hidden = rows @ weights
    for row in range(len(rows)):
        for unit in range(len(bias)):
            hidden[row, unit] = max(hidden[row, unit] + bias[unit], _ZERO)
    return hidden
