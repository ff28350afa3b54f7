"""The same measurement over several seeds, one process for each core."""

from collections.abc import Callable, Container, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import pandas as pd
from numba import config as numba_config

SEEDS = 5


def over_seeds(
    measures: Mapping[Any, Callable[[int], dict]], once: Container = ()
) -> dict[Any, pd.DataFrame]:
    """For each measure, a row of figures for each seed. Those named in `once` get the first."""
    with ProcessPoolExecutor(
        numba_config.NUMBA_NUM_THREADS, get_context("spawn"), one_thread
    ) as pool:
        pending = {
            name: [pool.submit(measure, seed) for seed in range(1 if name in once else SEEDS)]
            for name, measure in measures.items()
        }
        return {name: pd.DataFrame([it.result() for it in rows]) for name, rows in pending.items()}


def spread(values: pd.Series) -> str:
    """The mean and the standard deviation."""
    if values.isna().all():
        return ""
    return f"{values.mean():.3f}" + (f" ± {values.std():.3f}" if len(values) > 1 else "")


def one_thread() -> None:
    import torch

    torch.set_num_threads(1)
    numba_config.NUMBA_NUM_THREADS = 1
