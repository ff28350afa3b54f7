"""Sweeps over kappa, t0 and seeds: prepare once, run trials anywhere, summarise at any time."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock

import pandas as pd
import torch

from eventlens_base.progress import OnProgress, Span
from eventlens_base.storage import Checkpoint
from mmrnn_core.analysis.sweep import Outcome, Summary, Trial, plan, summarise
from mmrnn_core.config import Config
from mmrnn_core.evaluation.errors import HeldOut
from mmrnn_core.evaluation.scoring import fit_and_score, stage_name
from mmrnn_core.models import costs
from mmrnn_core.models.preparation import Prepared, encode_table, uses_topics

# MERGED running
# Preparing a sweep's data and running its trials.

_SETTING_THREADS = Lock()


def prepare(
    table: pd.DataFrame, config: Config, *, on_progress: OnProgress | None = None
) -> Prepared:
    """The split, the vocabulary and the starting topics, which all trials share."""
    return encode_table(table, config, Span.whole(on_progress, "Preparing the orders"))[0]


def run_trial(
    prepared: Prepared,
    trial: Trial,
    *,
    device: str | torch.device = "cpu",
    on_progress: OnProgress | None = None,
) -> Outcome:
    """Train and score one model. On the CPU, any process gives the same figures."""
    config = trial.settings(prepared.config)
    span, unkept = Span.whole(on_progress, stage_name(config)), Checkpoint(None, config)
    prepared = replace(prepared, config=config)
    with _one_thread():
        _, score, epochs = fit_and_score(prepared, config, torch.device(device), span, unkept)
    span.report(1)
    return Outcome(trial, score, HeldOut.of(prepared.orders, prepared.split.test), epochs)


def estimate_seconds(n_orders: int, n_items: int, config: Config, trials: Iterable[Trial]) -> float:
    """Roughly how long the trials take on one CPU core; `n_items` counts at the config's level."""
    level, n_orders = config.level or "item", max(1, n_orders)
    components = config.topics if uses_topics(config, level, n_items) else n_items
    training = (costs.training_seconds(n_orders, components, it.settings(config)) for it in trials)
    return costs.preparation_seconds(n_orders, n_items, level, config) + sum(training)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The number of threads changes the order of sums, and so the last digits of every result."""
    with _SETTING_THREADS, ThreadPoolExecutor(1) as other:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        # That also set the number with which new threads begin. Another thread can put this back
        # without changing ours.
        other.submit(torch.set_num_threads, threads).result()
    try:
        yield
    finally:
        torch.set_num_threads(threads)


# MERGED sweep
# Sweeps over kappa, t0 and seeds: prepare once, run trials anywhere, summarise at any time.

__all__ = [
    "Outcome",
    "Prepared",
    "Summary",
    "Trial",
    "estimate_seconds",
    "plan",
    "prepare",
    "run_trial",
    "summarise",
]
