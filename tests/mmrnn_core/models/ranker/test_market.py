"""What the ranker knows of the shop on the day of a forecast."""

import numpy as np
import pandas as pd
import pytest

from mmrnn_core import Config, fit
from mmrnn_core.data.history import read_history
from mmrnn_core.models.ranker.candidates import directions_by_fold
from mmrnn_core.models.ranker.market import Market


@pytest.fixture(scope="module")
def orders(shop):
    return read_history(shop, "item").orders


def test_each_of_many_days_is_as_if_the_file_ended_before_it(orders):
    days = orders.days.min() // 1 + np.array([150, 10, 80, 81])
    together = Market.of(orders, np.ones(len(orders), bool), orders.days.max()).before(days)
    for day, row in zip(days, together.days, strict=True):
        alone = Market.of(orders, orders.days < day, day).before(np.array([day]))
        np.testing.assert_array_equal(together.on_sale[row], alone.on_sale[0])
        for name, values in alone.features.items():
            np.testing.assert_allclose(together.features[name][row], values[0], atol=1e-4)


def test_a_customers_own_purchases_do_not_shape_the_directions_used_for_them(orders):
    swapped = orders.baskets.tolil()
    swapped[orders.customers[orders.sequences] == 0, :20] = 1
    changed = type(orders)(orders.customers, orders.starts, orders.days, swapped.tocsr())
    before, after = (directions_by_fold(it, seed=0) for it in (orders, changed))
    assert [np.array_equal(*fold) for fold in zip(before, after, strict=True)] == [1, 0, 0, 0]


@pytest.mark.slow
def test_an_item_that_stopped_selling_is_not_offered_and_the_gap_allows_for_the_wait(shop):
    early = shop[shop["time"] < "2024-03-01"].drop_duplicates("order_id")
    table = pd.concat([shop, early.assign(item="Sledge")])
    model = fit(table, Config(level="item", model="decayed-mean", epochs=2))
    assert "Sledge" in set(model.next_baskets(table, as_of="2024-02-29")["item"])
    baskets = model.next_baskets(table)
    assert "Sledge" not in set(baskets["item"])
    waited = (table["time"].max() - table.groupby("customer_id")["time"].max()).dt.days
    assert (baskets["gap_days"] >= waited[baskets["customer_id"]].to_numpy()).all()
