"""The work that every model on one table shares."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from eventlens_base.progress import Span
from mmrnn_core.config import Config
from mmrnn_core.data.calendar import read_until, until
from mmrnn_core.data.catalogue import BASIC_LIMIT, Catalogue, Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.data.reading import DataError, check_table, choose_level, require_enough
from mmrnn_core.data.split import Split
from mmrnn_core.models.own_items.clusters import cluster_items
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

    @property
    def architecture(self) -> str:
        paper = "basic" if self.topics is None else "topic"
        return "own items" if self.catalogue.is_grouped else paper

    def build(self, config: Config) -> Predictor:
        """One model, before any training."""
        return resolve_name(config.spec.build)(config, self.catalogue, self.topics)


def check(table: pd.DataFrame, config: Config) -> None:
    """Raise DataError unless `fit` has enough to work with."""
    if config.as_of is not None:
        known = until(table, config.as_of)
        if len(known) == len(table):
            raise DataError(
                f"Nobody ordered after {config.as_of}, so there is nothing to score against. "
                "Choose an earlier date."
            )
        table = known
    check_table(table, choose_level(table, config.level))


def encode_table(table: pd.DataFrame, config: Config, span: Span) -> tuple[Prepared, Encoded]:
    """Prepare a table. Its orders by item come too, since only the ranker needs them."""
    level = choose_level(table, config.level)
    history = read_until(table, level, config.as_of, span.part(0, 0.3))
    require_enough(history.orders.lengths, len(history.items), level)
    own = keeps_own_items(config)
    split = Split.of(history.orders, config.held_out)
    catalogue = Catalogue.of(history, split.training(history.orders), level, pooled=not own)
    span.report(0.35)
    encoded = catalogue.encode(history)
    orders = encoded.pooled(encoded.orders)
    topics = None
    if own:
        catalogue = _grouped(catalogue, split.training(orders), level, config)
    elif uses_topics(config, level, len(catalogue.items)):
        finding = span.part(0.5, 1, "Finding topics")
        topics = lda_topics(split.training(orders).baskets, config, finding)
    return Prepared(config, level, catalogue, orders, split, topics), encoded


def _grouped(catalogue: Catalogue, training: Orders, level: str, config: Config) -> Catalogue:
    """Add each column's buyers, and its group: itself or, in a large catalogue, its topic."""
    sold = catalogue.population > 0
    columns = catalogue.columns.assign(
        buyers=np.bincount(training.by_sequence().indices, minlength=len(sold))
    )
    if sold.sum() > BASIC_LIMIT[level]:
        columns["group"] = columns["topic"] = cluster_items(
            training.baskets, config.topics, config.seed
        )
    else:
        columns["group"] = np.where(sold, sold.cumsum() - 1, sold.sum())
    return replace(catalogue, columns=columns)


def keeps_own_items(config: Config) -> bool:
    """The paper's models do not, and nor does one that is given the paper's fitted base."""
    return config.spec.architecture == "own items" and config.base != "fitted"


def uses_topics(config: Config, level: str, items: int) -> bool:
    architecture = config.spec.architecture
    return architecture == "topic" or (architecture != "basic" and items > BASIC_LIMIT[level])
