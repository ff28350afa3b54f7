"""A GPU's faults, raised by stand-ins in the words of torch, the driver and cuBLAS."""

import pytest
import torch

from eventlens_base.devices import gpu_fault, within_memory

FULL = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    torch.AcceleratorError("CUDA error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
]


def raising(error):
    def fail(*arguments, **keywords):
        raise error

    return fail


@pytest.mark.slow
@pytest.mark.parametrize("error", FULL, ids=lambda error: type(error).__name__)
def test_a_full_device_is_emptied_and_tried_with_smaller_batches(error, monkeypatch):
    steps = []
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: steps.append("emptied"))

    def work(shrink):
        steps.append(shrink)
        if shrink == 1:
            raise error
        return "done"

    assert within_memory(work, "cuda", "") == "done"
    assert steps == [1, "emptied", 4]


@pytest.mark.slow
def test_a_device_that_stays_full_gives_the_advice():
    with pytest.raises(MemoryError, match=r"cuda:1 ran out of memory.*Use fewer\."):
        within_memory(raising(FULL[0]), "cuda:1", "Use fewer.")


def test_other_faults_are_not_retried():
    with pytest.raises(RuntimeError, match="illegal"):
        within_memory(raising(RuntimeError("CUDA error: an illegal memory access")), "cuda", "")


@pytest.mark.parametrize("error", [torch.AcceleratorError, torch.cuda.DeferredCudaCallError])
@pytest.mark.parametrize(("starts", "fault"), [(False, "driver"), (True, "no kernel image")])
def test_a_gpu_that_is_counted_but_cannot_work_says_why(starts, fault, error, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: starts)
    old = error("CUDA error: no kernel image is available\nFor debugging…")
    monkeypatch.setattr(torch, "ones", raising(old))
    assert fault in gpu_fault.__wrapped__("cuda:0")
