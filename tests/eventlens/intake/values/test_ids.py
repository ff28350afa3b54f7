"""Ids are text, and names that look alike are one."""

import pytest

from eventlens.intake import read_like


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


def customers(imports, ids, **options):
    lines = "".join(f"{each},2024-03-{day:02},Tea\n" for day, each in enumerate(ids.split(), 1))
    imported = imports("customer,date,item\n" + lines.replace("_", " "), "orders", **options)
    return " ".join(imported.table["customer_id"].cat.categories).replace("  ", " ")


@pytest.mark.parametrize(
    ("ids", "kept"),
    [
        ("Walk-in Ann GUEST Walk_In_Customer Laufkundschaft N/A Bob", "Ann Bob"),
        ("Guestling Cash_&_Carry_Ltd NA", "Guestling Cash & Carry Ltd NA"),
        ("5 0 8 9", "5 8 9"),
        ("0 1 2 3 0", "0 1 2 3"),
        ("0 1 2 3 0 0", "1 2 3"),
        ("17 NA 18 -1 99999 40", "17 18 99999 40"),
        ("ANNA_SMITH Anna_Smith ANNA_SMITH anna__smith c17 C17 C17", "Anna Smith C17"),
        ("0015g0AbC 0015g0Abc", "0015g0AbC 0015g0Abc"),
    ],
)
def test_who_is_a_customer(imports, ids, kept):
    assert customers(imports, ids) == kept


def test_guests_can_be_named_or_kept(imports):
    assert customers(imports, "Guest HOUSE Ann", guest="HOUSE") == "Ann"
    assert customers(imports, "Guest 0 7", guest="") == "Guest 0 7"


def test_a_later_file_keeps_the_runs_customer_0(imports, file):
    first = imports("customer,day,item\n0,1,Tea\n1,1,Tea\n2,1,Tea\n", "orders")
    later = read_like(file("customer,day,item\n0,2,Tea\n2,2,Tea\n"), first.report)
    assert list(later.table["customer_id"]) == ["0", "2"]
