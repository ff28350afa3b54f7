"""How well events were grouped into incidents, and the baseline for that."""

import numpy as np
import pandas as pd


def pair_f1(found: pd.Series, true: pd.Series) -> float:
    """F1 of the claim that two events belong to one incident, over all pairs of events."""

    def pairs(*labels: pd.Series) -> float:
        sizes = pd.DataFrame(np.column_stack(labels)).value_counts()
        return float((sizes * (sizes - 1)).sum())

    return 2 * pairs(found, true) / (pairs(found) + pairs(true))


def best_pause_f1(log: pd.DataFrame, true: pd.Series) -> float:
    """The baseline: cut each sequence at every pause longer than one chosen with hindsight. The
    log is in order of sequence and time."""
    gaps = log.groupby("sequence_id")["time"].diff().fillna(np.inf)
    return max(pair_f1((gaps > pause).cumsum(), true) for pause in np.geomspace(1, 10_000, 81))
