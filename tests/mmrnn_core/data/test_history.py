"""How long a history's customers are observed."""

import pandas as pd

from mmrnn_core.data.history import read_history, read_until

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
