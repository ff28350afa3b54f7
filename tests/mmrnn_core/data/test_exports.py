"""Joining a later export to a history."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmrnn_core import DataError, join_orders, net_of_returns

NAMES = ["customer_id", "order_id", "item"]


def lines(*rows, **more):
    table = pd.DataFrame([row.split() for row in rows], columns=[*NAMES, "time"]).assign(**more)
    return table.astype(dict.fromkeys(NAMES, "category") | {"time": "datetime64[s]"})


def rows(table):
    return [" ".join(row) for row in table[NAMES].astype(str).to_numpy()]


@pytest.mark.slow
@settings(max_examples=10)
@given(st.integers(1, 300), st.integers(0, 300))
def test_overlapping_exports_give_the_whole_however_they_are_cut(shop, end, overlap):
    whole = shop.sort_values("time", kind="stable").head(400).reset_index(drop=True)
    later = whole[max(0, end - overlap) :]
    joined = join_orders(whole[:end], later)
    pd.testing.assert_frame_equal(joined, whole)
    pd.testing.assert_frame_equal(join_orders(joined, later), whole)


def test_an_order_is_known_with_or_without_its_customer_in_front():
    history = lines("a a/1 tea 2024-01-01", "b b/1 tea 2024-01-01")
    joined = join_orders(history, lines("a 1 tea 2024-01-01", "a 1 jam 2024-01-01"))
    assert rows(joined) == ["b b/1 tea", "a a/1 tea", "a a/1 jam"]


@pytest.mark.parametrize(
    "newer",
    ["a 1 jam 2024-01-01", "a 1 tea 2024-01-05", "z 1 tea 2024-01-01", "a 1 tea 2023-01-01"],
)
def test_a_changed_line_date_or_customer_replaces_the_order(newer):
    history = lines("a 1 tea 2024-01-01", "b 2 tea 2024-01-02")
    expected = lines("b 2 tea 2024-01-02", newer)
    joined = join_orders(history, lines(newer))
    assert (rows(joined), list(joined["time"])) == (rows(expected), list(expected["time"]))


@pytest.mark.parametrize(
    "newer",
    ["z 2 jam 2024-01-02", "b 2 jam 2024-01-05", "b 2 tea 2024-03-02", "b #02 jam 2024-01-02"],
)
def test_an_order_is_known_after_several_changes(newer):
    history = lines("a 1 tea 2024-01-01", "b 2 tea 2024-01-02")
    joined = join_orders(history, lines(newer, "c 3 tea 2024-03-09"))
    assert rows(joined) == ["a 1 tea", rows(lines(newer))[0].replace("#0", ""), "c 3 tea"]


def test_a_line_goes_that_was_removed_from_an_exports_first_order():
    history = lines("a 1 tea 2024-01-01", "a 1 jam 2024-01-01")
    assert rows(join_orders(history, lines("a 1 jam 2024-01-01"))) == ["a 1 jam"]


def test_ids_that_start_again_after_the_overlap_replace_nothing():
    history = [f"c{n} {n} item{n} 2024-01-{n + 10}" for n in range(1, 12)]
    february = [f"d{n} {n} jam 2024-02-0{n}" for n in range(1, 4)]
    assert len(join_orders(lines(*history), lines(*history[4:], *february))) == 14


def by_day(*days):
    return lines(*(f"{who} {who}/{day} tea {day}" for who, day in map(str.split, days)))


def test_without_order_numbers_a_changed_customer_is_found_on_the_first_day_too():
    history = by_day("a 2024-01-01", "b 2024-01-02", "c 2024-01-03")
    joined = join_orders(history, by_day("z 2024-01-02", "c 2024-01-03", "d 2024-01-04"))
    assert sorted(joined["customer_id"]) == list("acdz")


def test_without_order_numbers_one_old_order_does_not_cover_the_time_since():
    days = [f"c{n} 2024-01-{n}" for n in range(10, 20)]
    joined = join_orders(by_day(*days), by_day("x 2023-01-15", *days[3:]))
    assert len(joined) == 11


def test_a_cancelled_order_goes_and_a_refund_with_its_id_leaves_the_rest():
    history = lines("a 1 tea 2024-01-01", "a 1 jam 2024-01-01", "b 2 tea 2024-01-02", quantity=2)
    later = lines("b 2 tea 2024-01-02", "a 1 tea 2024-01-04", quantity=[0, -1])
    joined = join_orders(join_orders(history, later), later)
    assert net_of_returns(joined)["quantity"].tolist() == [1, 2]
    second_refund = lines("a 1 tea 2024-01-05", quantity=-1)
    assert rows(net_of_returns(join_orders(joined, second_refund))) == ["a 1 jam"]


def test_another_branchs_orders_with_the_same_numbers_replace_nothing():
    history = lines("a 1 tea 2024-01-01", "b 2 tea 2024-01-02", "c 3 jam 2024-01-03")
    branch = lines("x 1 jam 2024-01-01", "y 2 tea 2024-01-03", "z 3 tea 2024-01-04")
    assert rows(join_orders(history, branch)) == rows(history) + rows(branch)


def test_an_export_without_order_numbers_finds_the_numbered_orders():
    history = lines("a 1 tea 2024-01-01", "a 2 jam 2024-01-01", "b 3 tea 2024-01-02")
    days = ["a a/2024-01-01 tea", "a a/2024-01-01 jam", "b b/2024-01-02 jam"]
    later = lines(*(f"{line} {line[4:14]}" for line in days))
    assert rows(join_orders(history, later)) == ["a 1 tea", "a 2 jam", days[2]]


def test_an_export_that_numbers_from_one_again_loses_no_order():
    week = lines("a 1 tea 2024-02-01")
    joined = join_orders(lines("a 1 tea 2024-01-01"), week)
    assert joined["order_id"].nunique() == 2
    assert rows(join_orders(joined, week)) == rows(joined)


def test_columns_that_one_table_lacks_survive():
    history = lines("a 1 tea 2024-01-01", town=pd.Categorical(["Oslo"]))
    joined = join_orders(history, lines("b 2 jam 2024-01-09", mail="b@example.org"))
    assert joined[["town", "mail"]].notna().to_numpy().tolist() == [[True, False], [False, True]]
    assert joined["item"].dtype == "category"


def test_later_orders_are_itemised_as_the_history_is():
    history, week = lines("a 1 tea 2024-01-01", category="drinks"), lines("a 2 tea 2024-01-09")
    assert join_orders(history, week)["category"].tolist() == ["drinks", "drinks"]
    assert "item" not in join_orders(history.drop(columns="item"), week)
    with pytest.raises(DataError, match="name none"):
        join_orders(history, week.drop(columns="item"))


def test_gaps_alone_cannot_be_joined(shop):
    with pytest.raises(DataError, match="without dates"):
        join_orders(shop, shop.assign(time=1.0))
