"""The work that every model on one table shares."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base.progress import Span
from eventlens_base.randomness import stream
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import BASIC_LIMIT, Catalogue, Encoded
from mmrnn_core.data.history import (
    DataError,
    check_table,
    choose_level,
    read_until,
    require_enough,
    until,
)
from mmrnn_core.data.orders import Orders, Split
from mmrnn_core.models.predictor import Predictor

# MERGED clusters
# Topics that share no items: clusters of the items that are bought together.

_MOST_ORDERS_CLUSTERS = 100_000
_DIMENSIONS = 32


def cluster_items(baskets: sparse.csr_array, topics: int, seed: int) -> np.ndarray:
    """Each item's topic, by k-means on its direction in a truncated SVD of the orders."""
    from sklearn.cluster import KMeans  # slow to import, so only here
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    rng = stream(seed, "topics")
    baskets = baskets[np.sort(rng.permutation(baskets.shape[0])[:_MOST_ORDERS_CLUSTERS])]
    sales, state = baskets.sum(axis=0), int(rng.integers(2**32))
    sold = np.flatnonzero(sales)
    scaled = normalize(baskets[:, sold] @ sparse.diags_array(sales[sold] ** -0.25))
    directions = normalize(randomized_svd(scaled, _DIMENSIONS, n_iter=3, random_state=state)[2].T)
    clusters = KMeans(min(topics, len(sold)), max_iter=20, random_state=state)
    labels = np.full(len(sales), topics)
    labels[sold] = clusters.fit_predict(directions, sample_weight=sales[sold])
    return labels


# MERGED lda
# Where the topics start: online LDA with orders as documents.

_BATCH = 256
_MOST_ORDERS_LDA = 30_000


def lda_orders(orders: int, config: Config) -> int:
    """How many orders LDA reads: two passes over a small file, a sample of a large one."""
    return min(orders * min(2, config.epochs or 2), _MOST_ORDERS_LDA)


def lda_topics(baskets: sparse.csr_array, config: Config, span: Span) -> np.ndarray:
    """The expected count of each column under each topic, [columns, topics]."""
    from sklearn.decomposition import LatentDirichletAllocation  # slow to import, so only here

    orders = baskets.shape[0]
    rng = stream(config.seed)
    lda = LatentDirichletAllocation(
        config.topics,
        total_samples=orders,
        batch_size=_BATCH,
        max_doc_update_iter=20,
        random_state=rng.integers(2**32),
    )
    sample = np.resize(rng.permutation(orders), lda_orders(orders, config))
    for start in span.each(range(0, len(sample), _BATCH)):
        lda.partial_fit(baskets[sample[start : start + _BATCH]])
    return np.ascontiguousarray(lda.components_.T, dtype=np.float32)


# MERGED preparation
# The work that every model on one table shares.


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
