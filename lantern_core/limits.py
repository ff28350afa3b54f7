"""Quick answers before a fit: is there enough data, and how much memory will it take?"""

import numpy as np
import pandas as pd
import psutil

from lantern_core.config import Config
from lantern_core.data.log import DataError, EventLog, number_sequences, read_clock
from lantern_core.data.split import FEWEST_MOMENTS, FEWEST_SEQUENCES

# Peak bytes, from the scalability benchmark.
_FIXED = 400_000_000
_PER_EVENT = 250
_PER_PAIR = 8  # of the commonest marker: pairs are held for a few targets at a time
_SPARE = 500_000_000  # for each core, that further fits beside the first may take


def check(table: pd.DataFrame, config: Config = Config()) -> None:
    """Tell whether a model can be fitted, without fitting it.

    Args:
        table: The events, as for `fit`.
        config: The settings of the fit.

    Raises:
        DataError: If it cannot. The message says what to do.
    """
    clock = pd.Series(read_clock(table))
    if table["marker"].nunique() < 2:
        raise DataError(
            "Every event has the same marker, so there is no network to find. "
            "Choose a marker column with at least two different values."
        )
    sequences, _ = number_sequences(table)
    if config.repeats is False:
        firsts = clock.groupby([sequences, pd.factorize(table["marker"])[0]]).min()
        clock, sequences = firsts, firsts.index.get_level_values(0)
    later = (clock > clock.groupby(sequences).transform("min")).to_numpy()
    usable = len(pd.unique(np.asarray(sequences)[later]))
    if usable >= FEWEST_SEQUENCES and config.split != "time":
        return
    if config.split == "sequence":
        raise DataError(
            f"To hold out whole sequences, at least {FEWEST_SEQUENCES} must have events at two or "
            f"more different times, and this log has {usable}. Split it by time instead."
        )
    if (moments := clock[later].nunique()) < FEWEST_MOMENTS:
        if config.split == "time":
            raise DataError(
                f"To hold out a stretch of time, events must follow others at {FEWEST_MOMENTS} or "
                f"more different times, and this log has {moments}. Split it by sequence instead."
            )
        raise DataError(
            f"At least {FEWEST_SEQUENCES} sequences must have events at two or more different "
            f"times, and this log has {usable}; or, in a stream, events must follow others at "
            f"{FEWEST_MOMENTS} different times, and it has {moments}. Check that the sequence "
            "column groups related events, or add more data."
        )


def memory_needed(table: pd.DataFrame, config: Config = Config()) -> int:
    """Estimate a fit's peak memory.

    Args:
        table: The events, as for `fit`.
        config: The settings of the fit. A smaller `look_back` lowers the estimate.

    Returns:
        A number of bytes.
    """
    sizes, counts = np.bincount(number_sequences(table)[0]), table["marker"].value_counts()
    return _FIXED + _bytes_of_fit(sizes, counts.to_numpy(), config)


def fits_at_once(log: EventLog, config: Config, cores: int) -> int:
    """How many networks of the size of `log`'s may be fitted side by side, on so many `cores`."""
    spare = min(cores * _SPARE, psutil.virtual_memory().available // 4)
    return 1 + spare // _bytes_of_fit(log.sizes, log.counts, config)


def _bytes_of_fit(sizes: np.ndarray, marker_counts: np.ndarray, config: Config) -> int:
    pairs, shares = count_pairs(sizes, config.look_back), marker_counts[marker_counts > 0]
    shares = shares / shares.sum()
    # Pairs of markers drawn by popularity: the distinct ones level off at the square of this.
    possible = np.exp(-2 * (shares * np.log(shares)).sum())
    of_candidates = config.spec.bytes_per_candidate * possible * -np.expm1(-pairs / possible)
    return int(_PER_EVENT * sizes.sum() + _PER_PAIR * pairs * shares.max() + of_candidates)


def count_pairs(sizes: np.ndarray, look_back: int) -> int:
    """How many pairs of an earlier and a later event lie within the `look_back`, in sequences of
    these `sizes`, if no events are tied."""
    near = np.minimum(sizes, look_back)
    return int((near * (near - 1) // 2 + (sizes - near) * look_back).sum())
