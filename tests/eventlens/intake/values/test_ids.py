"""Ids are text, and names that look alike are one."""

import pytest


def test_whole_number_ids_lose_their_point_but_versions_keep_it(imports):
    table = imports("case,time,activity\n17850.0,1,2.0\n17850,2,2.1\n").table
    assert table[["sequence_id", "marker"]].to_numpy().tolist() == [
        ["17850", "2.0"],
        ["17850", "2.1"],
    ]


@pytest.mark.parametrize(
    "twin", ["Pay\u00a0now", "Pay\u202fnow", "Pay \u200bnow", "\uff30ay now", "\u200ePay now"]
)
def test_names_that_look_alike_are_one(imports, twin):
    table = imports(f"case,time,event\n{twin},1,{twin}\n{twin},2,{twin}\nPay now,3,Pay now\n").table
    assert set(table["marker"]) == set(table["sequence_id"]) == {"Pay now"}
