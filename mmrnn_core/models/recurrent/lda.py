"""Where the topics start: online LDA with orders as documents."""

import numpy as np
from scipy import sparse

from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from mmrnn_core.config import Config

_BATCH = 256
_MOST_ORDERS = 30_000


def lda_orders(orders: int, config: Config) -> int:
    """How many orders LDA reads: two passes over a small file, a sample of a large one."""
    return min(orders * min(2, config.epochs or 2), _MOST_ORDERS)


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
