"""Training steps replayed as CUDA graphs.

A step of these small models is hundreds of tiny kernels, and launching them one by one takes
several times as long as running them.
"""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

_MOST_GRAPHS = 256  # each holds a few megabytes of the driver's memory


class Replayed:
    """`step(indices, *settings)`, which a GPU records when a shape and settings come again.

    The step must leave its results in tensors that outlive it, never wait for the device, and
    depend on no Python value that changes, other than its `settings`. Its optimiser must be
    `capturable`, with the learning rate in a tensor if that varies. On a CPU it is simply called.
    """

    def __init__(self, step: Callable[..., None], device: torch.device) -> None:
        self._step = step
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._pool = torch.cuda.graph_pool_handle() if self._stream else None
        self._seen: set[Hashable] = set()
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor]] = {}

    def __call__(self, indices: Tensor, *settings: Hashable) -> None:
        if self._stream is None:
            self._step(indices, *settings)
            return
        # Recording needs a stream of its own, on which the step has already run.
        outer = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(outer)
        with torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
            self._run(indices, settings)
        outer.wait_stream(self._stream)

    def _run(self, indices: Tensor, settings: tuple[Hashable, ...]) -> None:
        key = (indices.shape, settings)
        if key in self._seen and key not in self._graphs and len(self._graphs) < _MOST_GRAPHS:
            self._graphs[key] = self._record(indices.clone(), settings)
        if key in self._graphs:
            graph, recorded = self._graphs[key]
            recorded.copy_(indices)
            graph.replay()
        else:
            self._seen.add(key)
            self._step(indices, *settings)

    def _record(
        self, indices: Tensor, settings: tuple[Hashable, ...]
    ) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph = torch.cuda.CUDAGraph()
        # Other threads, such as the pages', may go on using the device meanwhile.
        graph.capture_begin(self._pool, capture_error_mode="thread_local")
        try:
            self._step(indices, *settings)
        finally:
            graph.capture_end()
        return graph, indices
