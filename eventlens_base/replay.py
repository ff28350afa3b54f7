"""Training steps replayed as CUDA graphs.

A step of these small models is hundreds of tiny kernels, and launching them one by one takes
several times as long as running them.
"""

from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor

_MOST_GRAPHS = 256  # each holds a few megabytes of the driver's memory


class Replayed:
    """`step(*arguments)`, which a GPU records when it comes again with tensors of the same shapes
    and with the other arguments equal. On a CPU it is simply called.

    The step must leave its results in tensors that outlive it, never wait for the device, and
    depend on no Python value that changes, other than its arguments. Its optimiser must be
    `capturable`, with the learning rate in a tensor if that varies.
    """

    def __init__(self, step: Callable[..., None], device: torch.device) -> None:
        self._step = step
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._pool = torch.cuda.graph_pool_handle() if self._stream else None
        self._seen: set[Hashable] = set()
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Any]]] = {}

    def __call__(self, *arguments: Tensor | int) -> None:
        if self._stream is None:
            self._step(*arguments)
            return
        # Recording needs a stream of its own, on which the step has already run.
        outer = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(outer)
        with torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
            self._run(arguments)
        outer.wait_stream(self._stream)

    def _run(self, arguments: tuple[Tensor | int, ...]) -> None:
        key = tuple(it.shape if isinstance(it, Tensor) else it for it in arguments)
        if key in self._seen and key not in self._graphs and len(self._graphs) < _MOST_GRAPHS:
            inputs = [it.clone() if isinstance(it, Tensor) else it for it in arguments]
            self._graphs[key] = self._record(inputs), inputs
        if key not in self._graphs:
            self._seen.add(key)
            self._step(*arguments)
            return
        graph, inputs = self._graphs[key]
        for recorded, given in zip(inputs, arguments, strict=True):
            if isinstance(recorded, Tensor):
                recorded.copy_(given)
        graph.replay()

    def _record(self, inputs: list[Any]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        # Other threads, such as the pages', may go on using the device meanwhile.
        graph.capture_begin(self._pool, capture_error_mode="thread_local")
        try:
            self._step(*inputs)
        finally:
            graph.capture_end()
        return graph
