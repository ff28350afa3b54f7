"""Which dates are strays."""

import pandas as pd
import pytest

from mmrnn_core.data.history import read_until
from mmrnn_core.data.table import stray_lines


def orders(days, customers=10):
    table = pd.DataFrame({"time": pd.to_datetime(days, unit="D"), "item": "tea"})
    return table.assign(order_id=table.index, customer_id=table.index % customers)


@pytest.mark.parametrize(
    ("late", "strays"),
    [([455], 1), ([140], 1), ([200, 460], 2), ([120], 1), ([112], 0), ([150] * 9, 0)],
)
def test_a_few_orders_long_after_the_others_do_not_end_the_history(late, strays):
    table = orders([*range(100), *late])
    assert stray_lines(table).sum() == strays
    assert read_until(table, "item", None).end == (99 if strays else late[-1])


def test_a_mistyped_year_is_a_stray_in_a_small_shop_and_on_several_orders():
    assert stray_lines(orders([*range(0, 60, 5), 420], customers=3)).sum() == 1
    assert stray_lines(orders([*sorted([*range(300)] * 2), *[660] * 6])).sum() == 6


def test_a_long_silence_is_no_stray_where_it_could_be_chance():
    assert not stray_lines(orders([*range(100), 200], customers=1)).any()
    assert not stray_lines(orders([*range(0, 300, 20), 400])).any()
    assert not stray_lines(orders([*sorted([*range(0, 900, 90)] * 30), 900])).any()
