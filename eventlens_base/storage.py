"""What a fit keeps on disk: the saved model, and the checkpoint that lets it resume.

A saved model is a folder of tables and arrays, with a manifest that holds their checksums.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
from safetensors import SafetensorError
from safetensors.numpy import load_file

from eventlens_base.arrays import Arrays, write_arrays
from eventlens_base.files import atomically, digest, write_atomically

LAYOUT = 3  # of checkpoints: raise it when what a fit keeps changes, so that old ones are not read
_MANIFEST = "model.json"
_ROWS_IN_GROUP = 50_000  # which the writer holds in memory several times over


@dataclass(frozen=True)
class SavedModel:
    """An opened model folder. A file that has changed since it was saved raises `ValueError`."""

    folder: Path
    manifest: dict[str, Any]

    def table(self, name: str) -> pd.DataFrame:
        """The table that was saved under this name."""
        return pd.read_parquet(BytesIO(self._checked(f"{name}.parquet")))

    def arrays(self, name: str) -> Arrays:
        """The arrays that were saved under this name."""
        return safetensors.numpy.load(self._checked(f"{name}.safetensors"))

    def _checked(self, file: str) -> bytes:
        content = (self.folder / file).read_bytes()
        if hashlib.sha256(content).hexdigest() != self.manifest["sha256"][file]:
            raise ValueError(f"{file} has changed since it was saved")
        return content


def save_model(
    folder: Path,
    manifest: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    arrays: Mapping[str, Arrays],
) -> None:
    """Write a model's tables and arrays to a folder, each under its name.

    The manifest, which must state its `format`, is written last, so half a save never loads.
    """
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for name, table in tables.items():
        files.append(folder / f"{name}.parquet")
        # Looking for repeats among the numbers would take longer than all the rest.
        words = table.select_dtypes(exclude="number").columns.tolist()
        with atomically(files[-1]) as scratch, scratch.open("wb") as file:
            table.to_parquet(file, row_group_size=_ROWS_IN_GROUP, use_dictionary=words)
    for name, named_arrays in arrays.items():
        files.append(folder / f"{name}.safetensors")
        write_arrays(files[-1], named_arrays)
    digests = {path.name: digest(path) for path in files}
    text = json.dumps({**manifest, "sha256": digests}, allow_nan=False)
    write_atomically(folder / _MANIFEST, text.encode())


@contextmanager
def open_model(folder: Path, newest_format: int) -> Iterator[SavedModel]:
    """Yield the model that is saved in a folder, unless its format is beyond `newest_format`.

    Any failure to make sense of the folder, in the block too, becomes a `ValueError`.
    """
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["format"] <= newest_format:
            yield SavedModel(folder, manifest)
            return
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise ValueError(
            f"The model in {folder} is missing or damaged ({error}). Train it again."
        ) from error
    raise ValueError(
        f"The model in {folder} has format {manifest['format']}, which is newer than this "
        f"version reads (up to {newest_format}). Upgrade Eventlens to open it."
    )


class Checkpoint:
    """Named sets of arrays in a folder. With no folder, nothing is kept.

    File names carry a digest of the settings and the data, so another fit's files are never read.
    """

    def __init__(self, folder: str | Path | None, settings: object, *data: np.ndarray) -> None:
        self._folder = Path(folder) if folder else None
        identity = hashlib.sha256(repr(settings).encode())
        for array in data if folder else ():
            identity.update(np.ascontiguousarray(array).view(np.uint8).data)
        self._suffix = f"-{identity.hexdigest()[:16]}.v{LAYOUT}.safetensors"

    @property
    def has_folder(self) -> bool:
        """Whether what is written is kept, and so is worth fetching from a device."""
        return self._folder is not None

    def read(self, name: str) -> Arrays | None:
        """The arrays kept under this name, if there are any that can be read."""
        if self._folder is None:
            return None
        try:
            return load_file(self._folder / (name + self._suffix))
        except (FileNotFoundError, SafetensorError):
            return None  # absent or damaged: the work is done again

    def write(self, name: str, arrays: Arrays) -> None:
        """Keep the arrays under this name."""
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
