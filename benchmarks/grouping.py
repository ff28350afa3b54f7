"""How well events were grouped into incidents, and the baseline for that."""

import numpy as np
import pandas as pd


def pair_f1(found: pd.Series | np.ndarray, true: pd.Series) -> float:
    """F1 of the claim that two events belong to one incident, over all pairs of events."""

    def pairs(*labels: pd.Series | np.ndarray) -> float:
        sizes = pd.DataFrame(np.column_stack(labels)).value_counts()
        return float((sizes * (sizes - 1)).sum())

    return 2 * pairs(found, true) / (pairs(found) + pairs(true))


def best_pause_f1(log: pd.DataFrame, true: pd.Series, scored: np.ndarray | None = None) -> float:
    """The baseline: cut each sequence at every pause longer than one chosen with hindsight. The
    log is in time order within each sequence. With a mask `scored`, only its rows count."""
    gaps = log.groupby("sequence_id")["time"].diff()
    gaps = (gaps.dt.total_seconds() if gaps.dtype.kind == "m" else gaps).fillna(np.inf).to_numpy()
    order = np.argsort(pd.factorize(log["sequence_id"])[0], kind="stable")
    rows = slice(None) if scored is None else scored[order]
    cuts = ((gaps[order] > pause).cumsum() for pause in np.geomspace(1, 10_000, 81))
    return max(pair_f1(found[rows], true.iloc[order][rows]) for found in cuts)
