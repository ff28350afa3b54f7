"""Random numbers that depend on a seed and a purpose, and on nothing that ran before."""

import numpy as np


def stream(seed: int, *purpose: int | str) -> np.random.Generator:
    """A stream for each purpose, so that work skipped on resuming shifts no other."""
    words = [part.encode() if isinstance(part, str) else [part] for part in purpose]
    return np.random.default_rng([seed, *(number for word in words for number in word)])
