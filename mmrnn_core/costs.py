"""Rough costs in time and memory, for progress bars, estimates and refusing what cannot fit.

The constants were measured on one core of a server CPU.
"""

import math

import pandas as pd

from mmrnn_core.config import AVERAGES, Config
from mmrnn_core.network.lda import lda_orders
from mmrnn_core.preparation import uses_topics
from mmrnn_core.table import choose_level

_EPOCHS = 20
_ORDERS_SEEN = 20_000_000  # by default, a large file gets only the epochs that add up to this
_RELATIVE_COST = {"exchangeable": 0.6, "lstm": 0.8, "gru-d": 2.5, "impute": 5.0}


def epoch_count(orders: int, config: Config) -> int:
    return config.epochs or min(_EPOCHS, max(3, math.ceil(_ORDERS_SEEN / orders)))


def preparation_seconds(orders: int, items: int, level: str, config: Config) -> float:
    lda = lda_orders(orders, config) * 3e-4 if uses_topics(config.model, level, items) else 0
    return 0.05 + orders * 6e-6 + lda


def training_seconds(orders: int, components: int, config: Config) -> float:
    """Training and scoring one model whose network mixes this many columns or topics."""
    if config.model in AVERAGES:
        return 0.01 + orders * 4e-7
    kind = "impute" if config.model.startswith("impute-") else config.model
    steps = max(min(orders / 256, 32), orders / 4096)
    epoch = steps * 3e-3 + orders * (8e-6 + components * 3e-8)
    return epoch_count(orders, config) * epoch * _RELATIVE_COST.get(kind, 1.0)


def ranker_seconds(lines: int) -> float:
    return 0.2 + min(lines * 1e-4, 30) + lines * 1e-7


def memory_needed(table: pd.DataFrame, config: Config) -> int:
    """About how many bytes a fit needs at its peak, beyond the table itself."""
    level = choose_level(table, config)
    lines, items = len(table), table[level].nunique() if level in table else 0
    components = config.topics if uses_topics(config.model, level, items) else items
    weights = (5 * components + 4 * config.hidden) * config.hidden + items * config.topics
    if config.base == "fitted":
        weights += table["customer_id"].nunique() * components
    batch = min(lines, 4096) * (min(components, 4096) + 4 * config.hidden) * 60
    ranker = min(lines * 3000, 1_000_000_000)
    return int(200_000_000 + lines * 80 + weights * 32 + batch + ranker)
