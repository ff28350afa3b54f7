"""Failures in the words that a user sees, in the dashboard and on the command line alike."""

import errno

from eventlens_base.devices import is_out_of_memory

# The intake, the store and both cores raise kinds of ValueError that are worded for users.
EXPECTED = (ValueError, OSError, MemoryError, FloatingPointError)


def describe(error: BaseException, *, with_flags: bool = False) -> str:
    """What went wrong, in a sentence or two. `with_flags` adds the flags that would help."""
    if not with_flags and hasattr(error, "cause"):  # The intake's, whose class would load pandas.
        return error.cause
    # Torch and safetensors wrap the system's errors in their own, so the text is what tells.
    text, file = str(error), getattr(error, "filename", None)
    detail = f" ({text.splitlines()[0].rstrip('.')})" if text else ""
    if getattr(error, "errno", None) == errno.ENOSPC or "No space left on device" in text:
        lost = f" {file} could not be written." if file else ""
        return f"The disk is full.{lost} Free some space and try again."
    if is_out_of_memory(error):
        return f"The GPU ran out of memory{detail}. Use the CPU, or train on a slice of the data."
    if isinstance(error, MemoryError) and "ran out of memory" in text:
        return text  # A core's own, which names the device and what to reduce.
    if isinstance(error, MemoryError) or "can't allocate memory" in text:
        return f"The machine ran out of memory{detail}. Train on a slice of the data."
    if isinstance(error, OSError) and file:
        return f"{file}: {error.strerror or ', '.join(map(str, error.args))}."
    return text if isinstance(error, EXPECTED) else f"{type(error).__name__}: {text}"
