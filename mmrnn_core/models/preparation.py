"""The work that every model on one table shares."""

from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from eventlens_base.progress import Span
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import BASIC_LIMIT, Catalogue, Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.data.reading import check_table, choose_level, read_history, require_enough
from mmrnn_core.data.split import Split
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.recurrent.lda import lda_topics


@dataclass(frozen=True)
class Prepared:
    """A table made ready for training. It can be pickled."""

    config: Config
    level: str
    catalogue: Catalogue
    orders: Orders  # over the catalogue's columns
    split: Split
    topics: np.ndarray | None  # [columns, topics] where B starts; None for the basic model

    def build(self, config: Config) -> Predictor:
        """One model, before any training."""
        return resolve_name(config.spec.build)(config, self.catalogue, self.topics)


def check(table: pd.DataFrame, config: Config) -> None:
    """Raise DataError unless `fit` has enough to work with."""
    check_table(table, choose_level(table, config.level))


def encode_table(table: pd.DataFrame, config: Config, span: Span) -> tuple[Prepared, Encoded]:
    """Prepare a table. Its orders by item come too, since only the ranker needs them."""
    level = choose_level(table, config.level)
    history = read_history(table, level, span.part(0, 0.3))
    require_enough(history.orders.lengths, len(history.items), level)
    split = Split.of(history.orders, config.held_out)
    catalogue = Catalogue.of(history, split.training(history.orders), level)
    span.report(0.35)
    encoded = catalogue.encode(history)
    orders = encoded.pooled(encoded.orders)
    topics = None
    if uses_topics(config, level, len(catalogue.items)):
        finding = span.part(0.5, 1, "Finding topics")
        topics = lda_topics(split.training(orders).baskets, config, finding)
    return Prepared(config, level, catalogue, orders, split, topics), encoded


def uses_topics(config: Config, level: str, items: int) -> bool:
    return items > BASIC_LIMIT[level] if config.spec.topics is None else config.spec.topics
