"""How long a history's customers are observed."""

import numpy as np
import pandas as pd

from mmrnn_core.data.history import read_history, read_until, read_visits

LINES = pd.DataFrame(
    [
        ("ann", "1", 10, "tea", "Leeds"),
        ("bob", "2", 40, "tea", "York"),
        ("ann", "3", 30, "jam", "Hull"),
    ],
    columns=["customer_id", "order_id", "time", "item", "town"],
)
DATED = LINES.assign(time=pd.to_datetime(LINES["time"], unit="D"))


def test_a_dated_table_is_observed_until_its_end():
    history = read_history(DATED, "item")
    assert (list(history.orders.days), history.end) == ([10, 30, 40], 40)


def test_without_dates_there_is_no_common_end():
    assert read_history(LINES, "item").end is None


def test_a_cut_at_a_date_drops_later_orders_and_customers():
    known = read_until(DATED, "item", "1970-01-30")
    assert (list(known.customers), list(known.orders.days)) == (["ann"], [10])
    assert 29.999 < known.end < 30


def test_a_visit_has_the_amounts_of_its_orders_as_far_as_they_are_known():
    table = pd.concat([DATED, DATED.head(1).assign(order_id="4")]).assign(amount=[2, None, 4, 8])
    visits = read_visits(table)
    np.testing.assert_array_equal(visits.amounts, [10, 4, np.nan])
    assert visits.until(10).amounts.tolist() == [10]
    assert read_visits(DATED.assign(amount="12")).amounts is None
