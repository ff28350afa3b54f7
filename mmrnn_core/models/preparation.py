"""What precedes training: checking a table, the work that all its models share, and their costs.

The costs are rough, for progress bars, estimates and refusing what cannot fit. Their constants
were measured on one core of a server CPU. Nothing here imports torch.
"""

import math
from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np
import pandas as pd
from scipy import sparse

from eventlens_base import progress
from eventlens_base.randomness import stream
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import BASIC_LIMIT, Catalogue, Encoded
from mmrnn_core.data.fees import products
from mmrnn_core.data.history import (
    check_table,
    choose_level,
    read_until,
    require_enough,
)
from mmrnn_core.data.orders import Orders, Split
from mmrnn_core.data.table import DataError, until
from mmrnn_core.models import LSTM, MODEL_TABLE
from mmrnn_core.models.predictor import Predictor

_MOST_CLUSTERED_ORDERS = 100_000
_CLUSTER_DIMENSIONS = 32
_LDA_BATCH = 256
_MOST_LDA_ORDERS = 30_000
_DEFAULT_EPOCHS = 20
# By default, a large file gets only the epochs that add up to so many orders. The paper's models
# need more, since their topics and their fitted base move only once in an epoch.
_ORDERS_SEEN, _ORDERS_SEEN_BY_THE_PAPERS = 3_000_000, 20_000_000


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
        """Which network this table gets: "own items", or the paper's "basic" or "topic"."""
        paper = "basic" if self.topics is None else "topic"
        return "own items" if self.catalogue.is_grouped else paper

    @property
    def components(self) -> int:
        """How many columns, topics or groups of items the network reads in an order."""
        if self.catalogue.is_grouped:
            return int(self.catalogue.columns["group"].max()) + 1
        return (self.orders.baskets if self.topics is None else self.topics).shape[1]

    def build(self, config: Config) -> Predictor:
        """One model, before any training."""
        return resolve_name(config.spec.build)(config, self.catalogue, self.topics)


def encode_table(
    table: pd.DataFrame, config: Config, *, curve_orders: bool = True
) -> tuple[Prepared, Encoded]:
    """Read a table, split its orders, and choose its columns and starting topics.

    `curve_orders` is as for `Split.of`.

    Returns what all models train on, and the orders item by item, which only the ranker needs.
    """
    level = choose_level(table, config.level)
    with progress.part(0, 0.3):
        history = read_until(products(table, config.set_aside, config.keep), level, config.as_of)
    require_enough(history.orders.lengths, len(history.items), level)
    own = config.keeps_own_items
    split = Split.of(history.orders, config.held_out, curve_orders=curve_orders)
    catalogue = Catalogue.of(history, split.training(history.orders), level, pooled=not own)
    progress.report(0.35)
    encoded = catalogue.encode(history)
    orders = encoded.pooled(encoded.orders)
    topics = None
    if own:
        catalogue = _grouped(catalogue, split.training(orders), level, config)
    elif uses_topics(config, level, len(catalogue.items)):
        with progress.part(0.5, 1, "Finding topics"):
            topics = _lda_topics(split.training(orders).baskets, config)
    return Prepared(config, level, catalogue, orders, split, topics), encoded


def check(table: pd.DataFrame, config: Config) -> None:
    """Tell whether `fit` has enough to work with, without training.

    Args:
        table: Order lines, as for `fit`.
        config: The settings of the fit.

    Raises:
        DataError: Where `fit` would, saying why.
    """
    if config.as_of is not None:
        known = until(table, config.as_of)
        if len(known) == len(table):
            raise DataError(
                f"Nobody ordered after {config.as_of}, so there is nothing to score against. "
                "Choose an earlier date."
            )
        table = known
    check_table(products(table, config.set_aside, config.keep), config.level or "item")


def uses_topics(config: Config, level: str, items: int) -> bool:
    """Whether these settings, for this many items or categories, give a model with topics."""
    architecture = config.spec.architecture
    return architecture == "topic" or (architecture != "basic" and items > BASIC_LIMIT[level])


def epoch_count(orders: int, config: Config) -> int:
    """The epochs that the settings ask for, or by default those for this many orders."""
    seen, fewest = (_ORDERS_SEEN, 2) if config.keeps_own_items else (_ORDERS_SEEN_BY_THE_PAPERS, 3)
    return config.epochs or min(_DEFAULT_EPOCHS, max(fewest, math.ceil(seen / orders)))


def memory_needed(table: pd.DataFrame, config: Config) -> int:
    """Estimate a fit's memory.

    Args:
        table: Order lines, as for `fit`.
        config: The settings of the fit.

    Returns:
        About how many bytes it needs at its peak, beyond the table itself.
    """
    level = config.level or "item"
    lines, items = len(table), table[level].nunique() if level in table else 0
    components = config.topics if uses_topics(config, level, items) else items
    weights = (5 * components + 4 * config.hidden) * config.hidden + items * config.topics
    if config.base == "fitted":
        weights += table["customer_id"].nunique() * components
    batch = min(lines, 4096) * (min(components, 4096) + 4 * config.hidden) * 60
    ranker = min(lines * 3000, 1_000_000_000)
    return int(200_000_000 + lines * 80 + weights * 32 + batch + ranker)


def preparation_seconds(orders: int, items: int, level: str, config: Config) -> float:
    """About how long `encode_table` takes for this many orders and items."""
    needs_lda = uses_topics(config, level, items) and not config.keeps_own_items
    lda = _lda_orders(orders, config) * 3e-4 if needs_lda else 0
    return 0.05 + orders * 6e-6 + lda


def training_seconds(orders: int, components: int, config: Config) -> float:
    """About how long training and scoring take, for this many columns or topics."""
    if not config.spec.train:
        return 0.01 + orders * 4e-7
    steps = max(min(orders / 256, 14), orders / 8192)
    epoch = steps * 1.5e-3 + orders * (3.5e-6 + components * 2e-8)
    spec = MODEL_TABLE[LSTM] if config.is_plain_lstm else config.spec
    return epoch_count(orders, config) * epoch * spec.slowness


def _grouped(catalogue: Catalogue, training: Orders, level: str, config: Config) -> Catalogue:
    """Add each column's buyers, and its group: itself or, in a large catalogue, its topic."""
    sold = catalogue.population > 0
    columns = catalogue.columns.assign(
        buyers=np.bincount(training.by_sequence().indices, minlength=len(sold))
    )
    if sold.sum() > BASIC_LIMIT[level]:
        topics = _cluster_items(training.baskets, config.topics, config.seed)
        columns["group"] = columns["topic"] = topics
    else:
        columns["group"] = np.where(sold, sold.cumsum() - 1, sold.sum())
    return replace(catalogue, columns=columns)


def _cluster_items(baskets: sparse.csr_array, topics: int, seed: int) -> np.ndarray:
    """Each item's topic, by k-means on its direction in a truncated SVD of the orders.

    These are the default model's topics, which share no items.
    """
    from sklearn.cluster import KMeans  # slow to import, so only here
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    rng = stream(seed, "topics")
    baskets = baskets[np.sort(rng.permutation(baskets.shape[0])[:_MOST_CLUSTERED_ORDERS])]
    sales, state = baskets.sum(axis=0), int(rng.integers(2**32))
    sold = np.flatnonzero(sales)
    scaled = normalize(baskets[:, sold] @ sparse.diags_array(sales[sold] ** -0.25))
    directions = normalize(
        randomized_svd(scaled, _CLUSTER_DIMENSIONS, n_iter=3, random_state=state)[2].T
    )
    clusters = KMeans(min(topics, len(sold)), max_iter=20, random_state=state)
    labels = np.full(len(sales), topics)
    labels[sold] = clusters.fit_predict(directions, sample_weight=sales[sold])
    return labels


def _lda_orders(orders: int, config: Config) -> int:
    """How many orders LDA reads: two passes over a small file, a sample of a large one."""
    return min(orders * min(2, config.epochs or 2), _MOST_LDA_ORDERS)


def _lda_topics(baskets: sparse.csr_array, config: Config) -> np.ndarray:
    """Where the paper's B starts: online LDA with orders as documents.

    Returns the expected count of each column under each topic, [columns, topics].
    """
    from sklearn.decomposition import LatentDirichletAllocation  # slow to import, so only here

    orders = baskets.shape[0]
    rng = stream(config.seed)
    lda = LatentDirichletAllocation(
        config.topics,
        total_samples=orders,
        batch_size=_LDA_BATCH,
        max_doc_update_iter=20,
        random_state=rng.integers(2**32),
    )
    sample = np.resize(rng.permutation(orders), _lda_orders(orders, config))
    for start in progress.each(range(0, len(sample), _LDA_BATCH)):
        lda.partial_fit(baskets[sample[start : start + _LDA_BATCH]])
    return np.ascontiguousarray(lda.components_.T, dtype=np.float32)
