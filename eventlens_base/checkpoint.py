"""Work that a fit has finished, kept so that an interrupted fit need not do it again."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from eventlens_base.arrays import Arrays, write_arrays

LAYOUT = 2  # raise it when what a fit keeps changes, so that older files are not read


class Checkpoint:
    """Named sets of arrays in a folder. With no folder, nothing is kept.

    File names carry a digest of the settings and the data, so another fit's files are never read.
    """

    def __init__(self, folder: str | Path | None, settings: object, *data: np.ndarray) -> None:
        self._folder = Path(folder) if folder else None
        digest = hashlib.sha256(repr(settings).encode())
        for array in data if folder else ():
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
        self._suffix = f"-{digest.hexdigest()[:16]}.v{LAYOUT}.safetensors"

    def read(self, name: str) -> Arrays | None:
        if self._folder is None:
            return None
        try:
            return load_file(self._folder / (name + self._suffix))
        except (FileNotFoundError, SafetensorError):
            return None  # absent or damaged: the work is done again

    def write(self, name: str, arrays: Arrays) -> None:
        if self._folder is not None:
            write_arrays(self._folder / (name + self._suffix), arrays)

    def once(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """The arrays kept under this name, computed and kept now if there are none."""
        arrays = self.read(name)
        if arrays is None:
            arrays = compute()
            self.write(name, arrays)
        return arrays


def is_outdated(folder: Path) -> bool:
    """Whether the folder holds only work that was kept in another release's layout."""
    kept = [path.name for path in folder.glob("*.safetensors")]
    return bool(kept) and not any(name.endswith(f".v{LAYOUT}.safetensors") for name in kept)
