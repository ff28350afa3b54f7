"""Failures in the words that a user sees, in the dashboard and on the command line alike."""

import errno

# The intake, the store and both cores raise kinds of ValueError that are worded for users.
EXPECTED = (ValueError, OSError, MemoryError, FloatingPointError)


def describe(error: BaseException) -> str:
    # Torch and safetensors wrap the system's errors in their own, so the text is what tells.
    text = str(error)
    if getattr(error, "errno", None) == errno.ENOSPC or "No space left on device" in text:
        return "The disk is full. Free some space and try again."
    if "CUDA out of memory" in text:
        return "The GPU ran out of memory. Use the CPU, or train on a slice of the data."
    if isinstance(error, MemoryError) or "can't allocate memory" in text:
        return "The machine ran out of memory. Train on a slice of the data."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return text if isinstance(error, EXPECTED) else f"{type(error).__name__}: {text}"
