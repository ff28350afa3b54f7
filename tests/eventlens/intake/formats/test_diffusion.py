"""Cascades as research data sets write them."""

import pytest


@pytest.mark.parametrize(("prefix", "sequence"), [("", "0"), ("12;", "12")])
def test_snap_cascades(imports, prefix, sequence):
    table = imports(f"4,a.com\n7,b.com\n\n{prefix}4,0.0,7,1.5\n").table
    assert table.to_numpy().tolist() == [[sequence, 0, "a.com"], [sequence, 1.5, "b.com"]]


def test_a_cascades_root_shares_the_first_time(imports):
    assert list(imports("r a 1,b 2\n").table["time"]) == [1, 1, 2]
