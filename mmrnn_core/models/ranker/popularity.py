"""What other customers say about an item."""

import numpy as np

from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.data.orders import Orders

FOLDS = 16
POPULARITY_FEATURES = ("popularity", "buyers", "repeat_rate", "repeat_rate_of_category")


def popularity_by_fold(training: Orders, catalogue: Catalogue) -> np.ndarray:
    """Features of each item, [FOLDS, items + 1, 4]; the last row is for items never seen.

    Customers are dealt into folds, and a fold's figures come from all the other folds. Otherwise
    they would count the very orders that the ranker learns to predict.
    """
    counts, items = training.by_sequence(), len(catalogue.items)
    folds = np.repeat(training.customers % FOLDS, np.diff(counts.indptr))
    cells = folds * (items + 1) + counts.indices

    def among_others(values: np.ndarray | None) -> np.ndarray:
        sums = np.bincount(cells, values, minlength=FOLDS * (items + 1)).reshape(FOLDS, -1)
        return sums.sum(axis=0) - sums

    orders, buyers = among_others(counts.data), among_others(None)
    repeat_rate = (orders - buyers + 1) / (orders + 3)
    categories = catalogue.categories(items + 1)
    in_category = (
        np.array([np.bincount(categories, fold) for fold in it])
        for it in (orders - buyers + 1e-3, orders + 3e-3)
    )
    features = (
        np.log1p(orders),
        np.log1p(buyers),
        repeat_rate,
        np.divide(*in_category)[:, categories],
    )
    return np.stack(features, axis=-1, dtype=np.float32)
