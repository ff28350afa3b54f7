"""The calendar, the windows of observation and the attributes that a history keeps."""

import pandas as pd

from eventlens_base.progress import SILENT
from mmrnn_core.data.history import read_history

LINES = pd.DataFrame(
    [
        ("ann", "1", 10, "tea", "Leeds"),
        ("bob", "2", 40, "tea", "York"),
        ("ann", "3", 30, "jam", "Hull"),
    ],
    columns=["customer_id", "order_id", "time", "item", "town"],
)
DATED = LINES.assign(time=pd.to_datetime(LINES["time"], unit="D"))


def test_a_dated_table_observes_everyone_until_its_end():
    history = read_history(DATED, "item", SILENT)
    assert list(history.orders.days) == [10, 30, 40]
    assert list(history.ends) == [40, 40]
    assert history.attributes.to_dict() == {"town": {"ann": "Hull", "bob": "York"}}


def test_without_dates_nothing_is_known_after_a_customers_last_order():
    assert list(read_history(LINES, "item", SILENT).ends) == [30, 40]


def test_a_cut_at_a_date_drops_later_orders_and_customers():
    known = read_history(DATED, "item", SILENT).until(30)
    assert (list(known.customers), list(known.orders.days), list(known.ends)) == (
        ["ann"],
        [10],
        [30],
    )
