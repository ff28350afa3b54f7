"""The ranker's compiled loops, against naive versions."""

import numpy as np
import pandas as pd
import pytest

from mmrnn_core.data.history import read_history
from mmrnn_core.models.ranker.candidates import Candidates
from mmrnn_core.models.ranker.habits import find_habits


def test_habits_are_those_of_each_customers_own_orders(shop):
    orders = read_history(shop.head(600), "item").orders
    gaps = np.ones(len(orders.lengths))
    habits = find_habits(orders, gaps, gaps)
    assert len(habits.items) == orders.by_sequence().nnz
    baskets = np.split(orders.baskets.toarray(), orders.starts[1:-1])
    for place, (sequence, item) in enumerate(zip(habits.sequences, habits.items, strict=True)):
        held = baskets[sequence][::-1, item]
        expected = {
            "count": np.log1p(held.sum()),
            "share_decayed_fast": np.average(held, weights=0.6 ** np.arange(len(held))),
            "orders_since_last": np.log1p(held.argmax()),
            "orders_since_first": np.log1p(np.flatnonzero(held)[-1]),
            "in_last_order": held[0],
        }
        found = {name: habits.of_item[name][place] for name in expected}
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("top", [1, 5, 100])
def test_the_best_candidates_are_those_of_a_full_sort(top):
    sequences, scores, popularity = np.random.default_rng(0).integers(4, size=(3, 60))
    features = pd.DataFrame({"popularity": popularity}, dtype=np.float32)
    rows, ranks = Candidates(sequences, sequences, scores, features).best(scores, top)
    order = pd.Series(np.lexsort([-popularity, -scores, sequences]))
    places = order.groupby(sequences[order]).cumcount()
    assert (list(rows), list(ranks)) == (list(order[places < top]), list(places[places < top]))
