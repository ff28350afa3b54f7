"""Which GPUs work, how much room they have, and what to do when it runs out.

Torch takes seconds to import, and some models never need it, so each function imports it itself.
"""

import gc
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeAlias, TypeVar

if TYPE_CHECKING:
    import torch

Device: TypeAlias = "str | torch.device"
T = TypeVar("T")

_SHRINKS = (1, 4, 16, 64)
# Beside its own allocator's error, torch passes on those of the driver, cuBLAS and cuDNN.
_OUT_OF_MEMORY = ("out of memory", "STATUS_ALLOC_FAILED", "ALLOCATION_FAILED")


@cache
def gpus() -> dict[str, str]:
    """Each GPU that torch counts, and why it cannot be used, which is blank if it can."""
    import torch

    def fault(device: str) -> str:
        if not torch.cuda.is_available():
            return "CUDA cannot start, which usually means that the driver is too old"
        try:
            (torch.ones(1, device=device) + 1).item()
        except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
            return "" if is_out_of_memory(error) else str(error).partition("\n")[0]
        return ""

    names = (f"cuda:{index}" for index in range(torch.cuda.device_count()))
    return {name: fault(name) for name in names}


def free_memory(device: Device) -> int:
    """The bytes that a GPU can still give, counting those that torch holds and does not use."""
    import torch

    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + idle


def is_out_of_memory(error: BaseException) -> bool:
    """Whether a GPU ran out of memory."""
    return isinstance(error, RuntimeError) and (
        type(error).__name__ == "OutOfMemoryError"
        or any(sign in str(error) for sign in _OUT_OF_MEMORY)
    )


def within_memory(work: Callable[[int], T], device: Device, advice: str) -> T:
    """Call `work(shrink)`, which divides its batches by `shrink`, until the device has room."""
    for shrink in _SHRINKS:
        try:
            return work(shrink)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        import torch

        gc.collect()  # only now has the traceback let go of the failed attempt's tensors
        torch.cuda.empty_cache()
    raise MemoryError(f"The device {device} ran out of memory, even with small batches. {advice}")
