"""Topics that share no items: clusters of the items that are bought together."""

import numpy as np
from scipy import sparse

from eventlens_base.seeds import stream

_MOST_ORDERS = 100_000
_DIMENSIONS = 32


def cluster_items(baskets: sparse.csr_array, topics: int, seed: int) -> np.ndarray:
    """Each item's topic, by k-means on its direction in a truncated SVD of the orders."""
    from sklearn.cluster import KMeans  # slow to import, so only here
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    rng = stream(seed, "topics")
    baskets = baskets[np.sort(rng.permutation(baskets.shape[0])[:_MOST_ORDERS])]
    sales, state = baskets.sum(axis=0), int(rng.integers(2**32))
    sold = np.flatnonzero(sales)
    scaled = normalize(baskets[:, sold] @ sparse.diags_array(sales[sold] ** -0.25))
    directions = normalize(randomized_svd(scaled, _DIMENSIONS, n_iter=3, random_state=state)[2].T)
    clusters = KMeans(min(topics, len(sold)), max_iter=20, random_state=state)
    labels = np.full(len(sales), topics)
    labels[sold] = clusters.fit_predict(directions, sample_weight=sales[sold])
    return labels
