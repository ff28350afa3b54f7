"""The work that every model on one table shares."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmrnn_core.catalogue import BASIC_LIMIT, Catalogue, Encoded
from mmrnn_core.config import Config
from mmrnn_core.network.lda import lda_topics
from mmrnn_core.orders import Orders
from mmrnn_core.progress import Span
from mmrnn_core.split import Split
from mmrnn_core.table import choose_level, read_history, require_enough


@dataclass(frozen=True)
class Prepared:
    """A table made ready for training. It can be pickled."""

    config: Config
    level: str
    catalogue: Catalogue
    orders: Orders  # over the catalogue's columns
    split: Split
    topics: np.ndarray | None  # [columns, topics] where B starts; None for the basic model


def encode_table(table: pd.DataFrame, config: Config, span: Span) -> tuple[Prepared, Encoded]:
    """Prepare a table. Its orders by item come too, since only the ranker needs them."""
    level = choose_level(table, config)
    history = read_history(table, level, span.part(0, 0.3))
    require_enough(history.orders.lengths, len(history.items), level)
    split = Split.of(history.orders, config.held_out)
    span.report(0.3)
    catalogue = Catalogue.of(history, split.training(history.orders), level)
    span.report(0.35)
    encoded = catalogue.encode(history)
    span.report(0.4)
    orders = encoded.pooled(encoded.orders)
    span.report(0.45)
    topics = None
    if uses_topics(config.model, level, len(catalogue.items)):
        finding = span.part(0.5, 1, "Finding topics")
        topics = lda_topics(split.training(orders).baskets, config, finding)
    return Prepared(config, level, catalogue, orders, split, topics), encoded


def uses_topics(model: str, level: str, items: int) -> bool:
    return model == "topic" or (model != "basic" and items > BASIC_LIMIT[level])
