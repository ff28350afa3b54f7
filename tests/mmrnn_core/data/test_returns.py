"""Which purchase a return takes back, and what a backtest may know of it."""

import pandas as pd
import pytest

from mmrnn_core import net_of_returns
from mmrnn_core.data.history import read_visits
from mmrnn_core.data.returns import set_aside, shares_left, with_set_aside


def lines(*rows):
    """Each row is an order, its day, an item, a quantity and an amount, all of one customer."""
    columns = ["order_id", "time", "item", "quantity", "amount"]
    table = pd.DataFrame([row.split() for row in rows], columns=columns)
    table = table.astype({"time": int, "quantity": float, "amount": float})
    return table.assign(customer_id="ann", time=pd.to_datetime(table["time"], unit="D"))


BOUGHT = ["1 1 mug 12 24", "2 5 mug 6 18", "2 5 tea 1 2", "3 9 mug 4 12"]
CASES = {
    "the latest, in part": ("R 10 mug -1 -3", [12, 6, 1, 3], 53),
    "the same quantity": ("R 10 mug -6 -18", [12, 1, 4], 38),
    "the same price": ("R 10 mug -1 -2", [11, 6, 1, 4], 54),
    "the order that it names": ("2 10 mug -1 -3", [12, 5, 1, 4], 53),
    "several": ("R 10 mug -7 -21", [12, 3, 1], 35),
    "only what came before": ("R 1 mug -20 -60", [6, 1, 4], 32),
    "nothing, if it was bought before the history": ("R 10 pot -1 -9", [12, 6, 1, 4], 56),
    "money alone, for a discount": ("R 10 Discount -1 -5", [12, 6, 1, 4], 51),
    "the order that a credit equals": ("R 10 Manual -1 -20", [12, 4], 36),
}


@pytest.mark.parametrize("case", CASES)
def test_a_return_takes_back(case):
    line, quantities, revenue = CASES[case]
    net = net_of_returns(transactions := lines(*BOUGHT, line))
    assert (net["quantity"].tolist(), net["amount"].sum()) == (quantities, revenue)
    aside = set_aside(transactions, shares_left(transactions))
    pd.testing.assert_frame_equal(with_set_aside(net, aside), transactions)


def test_a_return_is_its_own_customers():
    transactions = lines("1 1 mug 1 2", "R 2 mug -1 -2").assign(customer_id=["ann", "bob"])
    assert net_of_returns(transactions)["customer_id"].tolist() == ["ann"]


def test_without_quantities_a_smaller_refund_takes_back_only_money():
    transactions = lines("1 1 mug 1 30", "2 2 tea 1 5", "1 3 mug -1 -10", "R 4 tea -1 -5")
    for table in (transactions, transactions.drop(columns="item")):
        assert net_of_returns(table)[["quantity", "amount"]].to_numpy().tolist() == [[1, 20]]


def test_a_backtest_knows_no_return_after_its_cut():
    transactions = lines("1 1 mug 1 5", "2 8 tea 2 4", "R 9 mug -1 -5", "S 9 tea -1 -2")
    assert read_visits(transactions).amounts.tolist() == [2]
    assert read_visits(transactions, cut=7).amounts.tolist() == [5, 2]
    assert read_visits(transactions, cut=9).amounts.tolist() == [2]
