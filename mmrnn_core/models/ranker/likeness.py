"""How like a customer's other items an item is, judged by who else buys them."""

import numpy as np
from scipy import sparse

from eventlens_base.seeds import stream
from mmrnn_core.data.orders import Orders

_FOLDS = 4
_DIMENSIONS = 32
_MOST_CUSTOMERS = 20_000


def directions_by_fold(orders: Orders, seed: int) -> np.ndarray:
    """Each item's direction in a truncated SVD of who buys what, [folds, items + 1, dimensions].

    As with popularity, a customer's fold is left out of the directions that are used for them.
    Items that nobody else bought, and the last row, which is for unknown items, are zero.
    """
    from sklearn.preprocessing import normalize  # slow to import, so only here
    from sklearn.utils.extmath import randomized_svd

    rng, items = stream(seed, "likeness"), orders.baskets.shape[1]
    chosen = np.sort(rng.permutation(len(orders.lengths))[:_MOST_CUSTOMERS])
    bought = orders.take(chosen, orders.lengths[chosen]).by_sequence().sign()
    dimensions = int(np.clip(min(bought.shape) // 4, 1, _DIMENSIONS))
    directions = np.zeros((_FOLDS, items + 1, dimensions), np.float16)
    for fold in range(_FOLDS):
        others = bought[orders.customers[chosen] % _FOLDS != fold]
        buyers = others.sum(axis=0)
        sold = np.flatnonzero(buyers)
        scaled = normalize(others[:, sold] @ sparse.diags_array((buyers[sold] + 3) ** -0.25))
        state = int(rng.integers(2**32))
        _, strengths, axes = randomized_svd(scaled, dimensions, n_iter=2, random_state=state)
        directions[fold, sold, : len(axes)] = normalize(axes.T * strengths**0.5)
    return directions


def likeness(
    directions: np.ndarray,
    customers: np.ndarray,
    owned: tuple[np.ndarray, np.ndarray, np.ndarray],
    candidates: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> np.ndarray:
    """The cosine between each candidate and the customer's taste, less its own part in that.

    `owned` and `candidates` are sequences, items, and the weight of each in that taste.
    """
    width, folds = directions.shape[1], customers % _FOLDS
    rows = [folds[it] * width + items.clip(max=width - 1) for it, items, _ in (owned, candidates)]
    used, places = np.unique(np.concatenate(rows), return_inverse=True)
    vectors = directions.reshape(_FOLDS * width, -1)[used].astype(np.float32)
    theirs, places = np.split(places, [len(rows[0])])
    weights = owned[2].astype(np.float32), (owned[0], theirs)
    tastes = sparse.csr_array(weights, (len(customers), len(used))) @ vectors
    sequences, _, own = candidates
    products = np.einsum("ij,ij->i", tastes[sequences], vectors[places])
    products -= own * np.square(vectors).sum(axis=1)[places]
    return products / np.linalg.norm(tastes, axis=1).clip(1e-3)[sequences]
