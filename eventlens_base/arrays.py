"""Named arrays, the form in which weights and checkpoints are stored."""

import errno
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from eventlens_base.files import atomically

# MERGED arrays
# Named arrays, the form in which weights and checkpoints are stored.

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


# MERGED ragged
# Runs of unequal length laid end to end, as sequences of events and of orders are.


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of these runs starts when they are laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`start, start + 1, ...` for each start and length, joined end to end."""
    return np.repeat(starts - offsets_of(lengths)[:-1], lengths) + np.arange(lengths.sum())


def chunks(costs: np.ndarray, budget: float) -> list[np.ndarray]:
    """Consecutive runs of indices, each costing about `budget`."""
    chunk = offsets_of(costs)[:-1] // budget
    return np.split(np.arange(len(costs)), np.flatnonzero(np.diff(chunk)) + 1)


def pooled(counts: Collection[int], fewest: float) -> np.ndarray:
    """Number consecutive runs that each count `fewest` or more. A thin rest joins the last."""
    runs, run, held, left = [], 0, 0, sum(counts)
    for count in counts:
        if min(held, left) >= fewest:
            run, held = run + 1, 0
        runs.append(run)
        held, left = held + count, left - count
    return np.array(runs, dtype=int)
