"""Named arrays, the form in which weights and checkpoints are stored."""

import errno
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from eventlens_base.files import atomically

Arrays = dict[str, np.ndarray]


def nest(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def with_scalars(arrays: Arrays) -> dict[str, Any]:
    """Arrays without axes become Python's own numbers again."""
    return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def write_arrays(path: Path, arrays: Arrays) -> None:
    """Straight to the disk: as bytes, they would be in memory twice more."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomically(path) as scratch:
        try:
            save_file({name: np.asarray(it, order="C") for name, it in arrays.items()}, scratch)
        except SafetensorError as error:
            raise OSError(errno.EIO, str(error)) from error
        scratch.chmod(path.parent.stat().st_mode & 0o666)  # It was made for its owner alone.
