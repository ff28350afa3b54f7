"""Quick answers before a fit: is there enough data, and how much memory will it take?"""

import numpy as np
import pandas as pd

from lantern_core.config import Config
from lantern_core.data.reading import DataError, read_clock

FEWEST_SEQUENCES = 5  # three to train on, one to validate and one to test

# Peak bytes, from the scalability benchmark.
_FIXED = 400_000_000
_PER_EVENT = 250
_PER_PAIR = 25


def check(table: pd.DataFrame, config: Config = Config()) -> None:
    """Raise `DataError` if no model can be fitted to this table."""
    clock = pd.Series(read_clock(table))
    if table["marker"].nunique() < 2:
        raise DataError(
            "Every event has the same marker, so there is no network to find. "
            "Choose a marker column with at least two different values."
        )
    sequences = pd.factorize(table["sequence_id"])[0]
    if config.repeats is False:
        firsts = clock.groupby([sequences, pd.factorize(table["marker"])[0]]).min()
        clock, sequences = firsts, firsts.index.get_level_values(0)
    by_sequence = clock.groupby(sequences)
    usable = int((by_sequence.max() > by_sequence.min()).sum())
    if usable < FEWEST_SEQUENCES:
        raise DataError(
            f"At least {FEWEST_SEQUENCES} sequences must have events at two or more different "
            f"times, and this log has {usable}. Check that the sequence column groups related "
            "events, split long sequences (by day or by incident, say), or add more data."
        )


def memory_needed(table: pd.DataFrame, config: Config = Config()) -> int:
    """An estimate of a fit's peak memory, in bytes. A smaller `look_back` lowers it."""
    pairs = count_pairs(table["sequence_id"].value_counts().to_numpy(), config.look_back)
    # Pairs of markers drawn by popularity: the distinct ones level off at the square of this.
    shares = table["marker"].value_counts(normalize=True).to_numpy()
    shares = shares[shares > 0]
    possible = np.exp(-2 * (shares * np.log(shares)).sum())
    candidates = possible * -np.expm1(-pairs / possible)
    per_candidate = config.spec.bytes_per_candidate
    return int(_FIXED + _PER_EVENT * len(table) + _PER_PAIR * pairs + per_candidate * candidates)


def count_pairs(sizes: np.ndarray, look_back: int) -> int:
    """How many (earlier, later) pairs of events lie within the look-back, if none are tied."""
    near = np.minimum(sizes, look_back)
    return int((near * (near - 1) // 2 + (sizes - near) * look_back).sum())
