"""Rough costs in time and memory, for progress bars, estimates and refusing what cannot fit.

The constants were measured on one core of a server CPU.
"""

import math

import pandas as pd

from mmrnn_core.config import Config
from mmrnn_core.data.history import choose_level
from mmrnn_core.models.preparation import keeps_own_items, lda_orders, uses_topics

_EPOCHS = 20
_ORDERS_SEEN = 20_000_000  # by default, a large file gets only the epochs that add up to this


def epoch_count(orders: int, config: Config) -> int:
    return config.epochs or min(_EPOCHS, max(3, math.ceil(_ORDERS_SEEN / orders)))


def preparation_seconds(orders: int, items: int, level: str, config: Config) -> float:
    needs_lda = uses_topics(config, level, items) and not keeps_own_items(config)
    lda = lda_orders(orders, config) * 3e-4 if needs_lda else 0
    return 0.05 + orders * 6e-6 + lda


def training_seconds(orders: int, components: int, config: Config) -> float:
    """Training and scoring one model whose network mixes this many columns or topics."""
    steps = max(min(orders / 256, 32), orders / 4096)
    epoch = steps * 3e-3 + orders * (8e-6 + components * 3e-8)
    training = epoch_count(orders, config) * epoch * config.spec.slowness
    return training or 0.01 + orders * 4e-7


def memory_needed(table: pd.DataFrame, config: Config) -> int:
    """About how many bytes a fit needs at its peak, beyond the table itself."""
    level = choose_level(table, config.level)
    lines, items = len(table), table[level].nunique() if level in table else 0
    components = config.topics if uses_topics(config, level, items) else items
    weights = (5 * components + 4 * config.hidden) * config.hidden + items * config.topics
    if config.base == "fitted":
        weights += table["customer_id"].nunique() * components
    batch = min(lines, 4096) * (min(components, 4096) + 4 * config.hidden) * 60
    ranker = min(lines * 3000, 1_000_000_000)
    return int(200_000_000 + lines * 80 + weights * 32 + batch + ranker)
