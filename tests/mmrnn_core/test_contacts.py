import pandas as pd
import pytest

from mmrnn_core.contacts import contact_list, customer_attributes, likely_buyers
from tests.mmrnn_core.regulars import purchases


def test_a_contact_has_its_latest_attributes_and_its_own_items():
    orders = purchases({name: [0, 5, 9] for name in "abcdefghijkl"})
    orders = orders.assign(status="gold", price=orders.index, town=orders["customer_id"] + "-town")
    orders.loc[2, "town"] = "moved"
    orders = pd.concat([orders.assign(line=1), orders.assign(line=2)], ignore_index=True)
    outlook = pd.DataFrame({"customer_id": ["b", "a"], "status": "due"})
    baskets = pd.DataFrame(
        {"customer_id": list("aab"), "item": ["tea", "jam", "oil"], "repeat": [True, False, True]}
    )
    contacts = contact_list(outlook, baskets, attributes=customer_attributes(orders))
    contacts = contacts.astype(object).fillna("")
    assert contacts.to_dict("list") == {
        "customer_id": ["b", "a"],
        "status": ["due", "due"],
        "status_in_file": ["gold", "gold"],
        "town": ["b-town", "moved"],
        "item_1": ["oil", "tea"],
        "item_1_new": [False, False],
        "item_2": ["", "jam"],
        "item_2_new": ["", True],
    }


def test_a_fan_who_has_left_is_no_likely_buyer():
    ids = {"customer_id": ["gone", "once", "often"]}
    outlook = pd.DataFrame(
        ids | {"probability": [0.02, 0.8, 0.8], "expected_orders": [0.02, 0.8, 3]}
    )
    chances = pd.DataFrame(ids | {"probability": [0.9, 0.3, 0.3], "repeat": True, "gap_days": 1})
    buyers = likely_buyers(outlook, chances)
    assert buyers["customer_id"].tolist() == ["often", "once", "gone"]
    assert buyers["buy_probability"].tolist() == pytest.approx([0.555, 0.24, 0.018], abs=0.001)
