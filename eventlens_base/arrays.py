"""Named arrays, the form in which weights and checkpoints are stored."""

from typing import Any

import numpy as np
import safetensors.numpy

Arrays = dict[str, np.ndarray]


def nest(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def with_scalars(arrays: Arrays) -> dict[str, Any]:
    """Arrays without axes become Python's own numbers again."""
    return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def to_bytes(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({name: np.asarray(it, order="C") for name, it in arrays.items()})
