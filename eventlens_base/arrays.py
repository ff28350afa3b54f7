"""Arrays as both cores keep them: by name on disk, and as runs of unequal length in memory.

Weights and checkpoints are stored as named arrays. Sequences of events, and customers' orders, are
runs laid end to end in one array.
"""

import errno
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from eventlens_base.files import atomically

Arrays = dict[str, np.ndarray]


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays under the names `prefix.name`, so that several sets fit in one file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that `nest` put under this prefix, by their own names."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def with_scalars(arrays: Arrays) -> dict[str, Any]:
    """The same arrays, but those without axes as Python's own numbers."""
    return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def write_arrays(path: Path, arrays: Arrays) -> None:
    """Store the arrays as one safetensors file, whole or not at all, without copying them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomically(path) as scratch:
        try:
            save_file({name: np.asarray(it, order="C") for name, it in arrays.items()}, scratch)
        except SafetensorError as error:
            raise OSError(errno.EIO, str(error)) from error
        scratch.chmod(path.parent.stat().st_mode & 0o666)  # It was made for its owner alone.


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
    """For each count, the number of its run: consecutive counts that sum to `fewest` or more.

    What is left at the end, if it is too little for a run, joins the last one.
    """
    runs = []
    run = held = 0  # the current run's number, and its count so far
    left = sum(counts)
    for count in counts:
        if min(held, left) >= fewest:
            run, held = run + 1, 0
        runs.append(run)
        held, left = held + count, left - count
    return np.array(runs, dtype=int)
