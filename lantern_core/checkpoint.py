"""Work that a fit has finished, kept so that an interrupted fit need not do it again."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from lantern_core.config import Config
from lantern_core.log import EventLog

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
    """Replace the file in one step, so that a reader finds the old one or the new one."""
    partial = path.with_suffix(".partial")
    partial.write_bytes(save({name: np.asarray(a, order="C") for name, a in arrays.items()}))
    partial.replace(path)


class Checkpoint:
    """Named sets of arrays in a folder. With no folder, nothing is kept.

    File names carry a digest of the log and the settings, so another fit's files are never read.
    """

    def __init__(self, folder: Path | None, log: EventLog, config: Config) -> None:
        self._folder = folder
        digest = hashlib.sha256(repr(config).encode())
        for array in (log.offsets, log.times, log.markers):
            digest.update(array.data)
        self._suffix = f"-{digest.hexdigest()[:16]}.safetensors"

    def read(self, name: str) -> Arrays | None:
        if self._folder is None:
            return None
        try:
            return load_file(self._folder / (name + self._suffix))
        except (FileNotFoundError, SafetensorError):
            return None  # absent or damaged: the work is done again

    def write(self, name: str, arrays: Arrays) -> None:
        if self._folder is not None:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_arrays(self._folder / (name + self._suffix), arrays)

    def once(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """The arrays kept under this name, computed and kept now if there are none."""
        arrays = self.read(name)
        if arrays is None:
            arrays = compute()
            self.write(name, arrays)
        return arrays
