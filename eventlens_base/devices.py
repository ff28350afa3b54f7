"""Which GPUs work, how much room they have, and what to do when it runs out.

Torch takes seconds to import, and some models never need it, so each function imports it itself.
"""

import gc
import shutil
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


def gpus() -> list[str]:
    """The GPUs that torch counts, whether or not they work. Counting takes no memory on them."""
    import torch

    return [f"cuda:{index}" for index in range(torch.cuda.device_count())]


@cache
def gpu_fault(device: str) -> str:
    """Why a GPU cannot be used, or blank if it can.

    This starts CUDA on it, which holds some of its memory until the process ends. So ask only
    about one that is about to be used.
    """
    import torch

    if not torch.cuda.is_available():
        return "CUDA cannot start, which usually means that the driver is too old"
    try:
        (torch.ones(1, device=device) + 1).item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return "" if is_out_of_memory(error) else str(error).partition("\n")[0].rstrip(".")
    return ""


def has_driver_but_no_cuda() -> bool:
    """Whether NVIDIA's driver is installed beside a torch that was built for the CPU alone."""
    import torch

    return not torch.backends.cuda.is_built() and shutil.which("nvidia-smi") is not None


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
