"""Preparing a sweep's data and running its trials."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pandas as pd
import torch

from mmrnn_core import costs
from mmrnn_core.comparison import HeldOut
from mmrnn_core.config import Config
from mmrnn_core.fitting import fit_one, stage_name
from mmrnn_core.preparation import Prepared, encode_table, uses_topics
from mmrnn_core.progress import OnProgress, Span
from mmrnn_core.sweep.outcome import Outcome
from mmrnn_core.sweep.trials import Trial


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
    span = Span.whole(on_progress, stage_name(trial.model))
    with _one_thread():
        config = trial.settings(prepared.config)
        _, score, epochs = fit_one(prepared, config, torch.device(device), span)
    span.report(1)
    return Outcome(trial, score, HeldOut.of(prepared.orders, prepared.split.test), epochs)


def estimate_seconds(n_orders: int, n_items: int, config: Config, trials: Iterable[Trial]) -> float:
    """Roughly how long the trials take on one CPU core; `n_items` counts at the config's level."""
    level, n_orders = config.level or "item", max(1, n_orders)
    components = config.topics if uses_topics(config.model, level, n_items) else n_items
    training = (costs.training_seconds(n_orders, components, it.settings(config)) for it in trials)
    return costs.preparation_seconds(n_orders, n_items, level, config) + sum(training)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The number of threads changes the order of sums, and so the last digits of every result."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
