"""Floods: one marker over and over in one sequence, in numbers that dwarf the rest of the log.

A fit learns nothing more from a flood's millionth copy than from its tenth, so it reads a few.
"""

import numpy as np
import pandas as pd

from lantern_core.data.log import number_sequences, read_clock

_FLOOD = 50  # events of one marker in one sequence, within the log's mean pause
_KEPT = 10  # of those
_FEWEST_COPIES = 50_000  # in the whole log. With fewer, all are read


def thin_floods(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The `table` without its `flood_copies`, and how many of those each marker had, by name."""
    is_copy = flood_copies(table)
    copies = table["marker"][is_copy].value_counts()
    copies = copies.groupby(copies.index.astype("str")).sum()
    return table[~is_copy] if is_copy.any() else table, copies


def flood_copies(table: pd.DataFrame) -> np.ndarray:
    """[rows] whether a fit leaves a row out. Those that it keeps are spread evenly over a flood."""
    clock, is_copy = read_clock(table), np.zeros(len(table), bool)
    if len(table) < _FEWEST_COPIES:
        return is_copy
    sequences, markers = number_sequences(table)[0], pd.factorize(table["marker"])[0]
    times = (clock - clock.min()).astype(np.float64)
    ends = pd.Series(times).groupby(sequences).agg(["min", "max"])
    times -= ends["min"].to_numpy()[sequences]
    watched = (ends["max"] - ends["min"]).sum()
    pairs = pd.factorize(sequences * (markers.max() + 1) + markers)[0]
    for _ in range(2):  # The floods themselves shorten the mean pause, until they are thinned.
        rows = np.flatnonzero(~is_copy)
        stretches = (times[rows] * (len(rows) / (watched or 1))).astype(np.int64)
        cells = pd.factorize(pairs[rows] * (stretches.max() + 1) + stretches)[0]
        sizes = np.bincount(cells)
        flooded = np.flatnonzero(sizes[cells] > _FLOOD)
        flooded = flooded[np.lexsort((times[rows[flooded]], cells[flooded]))]
        cells = cells[flooded]
        places = np.arange(len(cells)) - np.searchsorted(cells, cells)
        is_copy[rows[flooded]] = places % (sizes[cells] // _KEPT) > 0
    return is_copy if is_copy.sum() >= _FEWEST_COPIES else np.zeros(len(table), bool)
