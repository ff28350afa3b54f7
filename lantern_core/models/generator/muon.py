"""Muon (Jordan et al. 2024), an optimiser for hidden layers: momentum, made orthogonal.

It learns as much as AdamW in half the steps. `torch.optim.Muon` takes some twenty operations for
each matrix, and this takes as many for all of them, as one stack.
"""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from lantern_core.models.generator.layers import WIDTH

_MOMENTUM = 0.9
_ROUNDS = 5
_QUINTIC = 3.4445, -4.7750, 2.0315  # takes every singular value near to 1 in those rounds
_SIZE = 0.2  # the root mean square of a step, which is then like AdamW's at the same rate


def hidden_matrices(module: nn.Module) -> dict[str, nn.Parameter]:
    """By name, the weights that Muon suits: not embeddings, and not narrow inputs or outputs."""
    return {
        name: weight
        for prefix, layer in module.named_modules()
        if not isinstance(layer, nn.Embedding)
        for name, weight in layer.named_parameters(prefix, recurse=False)
        if weight.dim() == 2 and min(weight.shape) >= WIDTH
    }


class Muon(torch.optim.SGD):
    """Each of the `matrices` is cut into blocks of `WIDTH` columns, and one of `WIDTH` rows is
    turned first. Each block's step is made orthogonal."""

    def __init__(self, matrices: Sequence[nn.Parameter], weight_decay: float) -> None:
        super().__init__(matrices, weight_decay=weight_decay, fused=True)
        self._sizes, device = [matrix.numel() for matrix in matrices], matrices[0].device
        blocks: list[Tensor] = []
        for matrix, stop in zip(matrices, accumulate(self._sizes), strict=True):
            places = torch.arange(stop - matrix.numel(), stop, device=device).view_as(matrix)
            blocks += (places.T if len(places) == WIDTH else places).split(WIDTH, 1)
        # [blocks, rows, WIDTH] where each cell is among all the weights; padding is past the end
        self._places = pad_sequence(blocks, batch_first=True, padding_value=sum(self._sizes))
        self._cells = self._places.flatten().argsort()[: sum(self._sizes)]
        rows = torch.tensor([len(block) for block in blocks], device=device)
        self._scales = _SIZE * rows.sqrt().view(-1, 1, 1)

    def step(self) -> None:  # type: ignore[override]
        """Replace the gradients by the orthogonal momentum, and descend."""
        matrices = self.param_groups[0]["params"]
        gradients = torch.cat([matrix.grad.flatten() for matrix in matrices])
        stack, state = F.pad(gradients, (0, 1)).take(self._places), self.state[matrices[0]]
        if not state:
            state["momentum"] = torch.zeros_like(stack)
        momentum = state["momentum"].lerp_(stack, 1 - _MOMENTUM)
        steps = orthogonal(stack.lerp(momentum, _MOMENTUM)) * self._scales
        for matrix, step in zip(matrices, steps.take(self._cells).split(self._sizes), strict=True):
            matrix.grad = step.view_as(matrix)
        super().step()


def orthogonal(stack: Tensor) -> Tensor:
    """Each tall matrix of a `stack` with singular values near 1, by Newton-Schulz iteration."""
    first, third, fifth = _QUINTIC
    stack = stack / (torch.linalg.matrix_norm(stack, keepdim=True) + 1e-12)
    for _ in range(_ROUNDS):
        gram = stack.mT @ stack
        stack = stack.baddbmm(stack, gram.baddbmm(gram, gram, beta=third, alpha=fifth), beta=first)
    return stack
