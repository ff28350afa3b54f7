"""An import is what happened: overlaps once, returns taken back, an item by its code."""

import pandas as pd
import pytest

from eventlens.intake import Options, Refinement, read, refine
from mmrnn_core import DataError
from mmrnn_core.data.item_names import find_item

HEAD = "customer,order,date,item,quantity\n"
SHOP = """customer,order,date,item,quantity,price,type,country
ann,1,2024-03-01,Tea,3,2,Sale,UK
ann,1,2024-03-01,Mug,1,5,Sale,UK
bob,2,2024-03-02,Mug,1,5,Sale,FR
,3,2024-03-02,Pot,2,9,Sale,FR
,4,2024-03-02,Jam,1,1,Sale,UK
ann,5,2024-03-05,Tea,1,2,Credit note,
ann,5,2024-03-05,Mug,1,5,Credit note,
eve,6,2024-03-06,Kite,-1,7,Credit note,UK
,7,2024-03-07,Pot,-1,9,Credit note,FR
bob,8,2024-03-09,Tea,1,2,Sale,FR"""


def bought(imported):
    return [f"{row.quantity:g} {row.item}" for row in imported.table.itertuples()]


@pytest.fixture
def shop(imports):
    return imports(SHOP, "orders")


def test_a_credit_note_takes_back_its_purchase_and_every_row_is_accounted_for(shop, imports):
    assert bought(shop) == ["2 Tea", "1 Mug", "1 Tea"]
    assert shop.dropped.query("reason == 'taken back by a return'")["line"].tolist() == [3]
    assert (shop.report.rows, shop.origins["line"].tolist()) == (10, [2, 4, 11])
    assert bought(imports(SHOP, "orders", keep_cancelled=True))[:2] == ["3 Tea", "1 Mug"]


@pytest.mark.parametrize(
    ("column", "sale", "row", "left"),
    [
        ("status", "paid", "1,2024-03-08,Tea,1,2,returned", "1 Tea"),
        ("status", "paid", "R-7,2024-03-08,Tea,1,2,returned", "1 Tea"),
        ("status", "paid", "7,2024-03-08,Tea,1,2,returned", "2 Tea"),  # That order came back.
        ("status", "paid", "1,2024-03-01,Tea,1,2,cancelled", "2 Tea"),
        ("is_return", "false", "7,2024-03-08,Tea,1,2,true", "1 Tea"),
        ("type", "Invoice", "7,2024-03-08,Tea,1,2,Cancellation", "1 Tea"),
        ("note", "", "2,2024-03-02,Tea,1,-2,", "1 Tea"),  # in exchange for the mug
    ],
)
def test_a_return_needs_no_negative_quantity(imports, column, sale, row, left):
    text = f"""customer,order,date,item,quantity,price,{column}
        a,1,2024-03-01,Tea,2,2,{sale}
        a,2,2024-03-02,Mug,1,5,{sale}
        a,{row}"""
    assert bought(imports(text, "orders")) == [left, "1 Mug"]


@pytest.mark.parametrize(
    ("column", "sale", "row", "left"),
    [
        ("status", "paid", "-1,2,rejected", "2 Tea"),
        ("status", "paid", "-1,2,Return declined", "2 Tea"),
        ("status", "paid", "1,-2,refund_denied", "2 Tea"),
        ("return_status", "rejected", "-1,2,cancelled", "2 Tea"),
        ("Refund Status", "", "-1,2,failed", "2 Tea"),
        ("status", "Return rejected", "-1,2,cancelled", "1 Tea"),  # That undoes a sale.
    ],
)
def test_a_return_that_was_refused_takes_nothing_back(imports, column, sale, row, left):
    text = f"""customer,order,date,item,quantity,price,{column}
        a,1,2024-03-01,Tea,2,2,{sale}
        a,2,2024-03-02,Mug,1,5,{sale}
        a,7,2024-03-08,Tea,{row}"""
    assert bought(imports(text, "orders")) == [left, "1 Mug"]


def test_guests_are_no_fault_of_the_file(shop):
    assert "cannot be used" not in " ".join(shop.report.warnings)


def test_a_slice_knows_the_returns_up_to_its_end_whatever_their_other_cells(shop):
    for whole in (shop, shop.kept_only()):
        early = refine(whole, Refinement(until="2024-03-04"))
        assert (bought(early), early.report.rows) == (["3 Tea", "1 Mug", "1 Mug"], 10)
    british = refine(shop, Refinement(where={"country": ["UK"]}))
    assert (bought(british), british.report.rows) == (["2 Tea"], 10)
    assert british.guests["revenue"].tolist() == [1]


def test_guests_have_daily_totals_and_a_run_keeps_nothing_else_of_them(shop):
    kept = shop.kept_only()
    for guests in (shop.guests, kept.guests):
        assert guests.astype(str).to_numpy().tolist() == [
            ["2024-03-02", "2", "19.0"],
            ["2024-03-07", "0", "-9.0"],
        ]
    texts = {
        text for _, it in kept.aside.select_dtypes("category").items() for text in it.cat.categories
    }
    assert not texts & {"Pot", "Jam", "FR", "eve", "Kite", "3", "4", "6", "7"}


def test_shared_rows_count_once_but_one_files_twins_stay(file):
    early = file(HEAD + "a,1,2024-03-01,Tea,1\n" + "a,2,2024-03-02,Mug,1\n" * 2, "early.csv")
    late = file(HEAD + "a,2,2024-03-02,Mug,1\n" * 2 + "a,3,2024-03-03,Tea,1\n", "late.csv")
    for files in ([early, late], [late, early]):
        imported = read(files, "orders")
        assert sorted(imported.table["order_id"]) == ["1", "2", "2", "3"]
        assert imported.dropped["file"].tolist() == ["late.csv"] * 2


def test_overlapping_logs_count_each_event_once_but_one_files_twins_stay(file):
    files = [
        file("case,time,event\na,1,x\na,2,y\na,2,y\n", "1.csv"),
        file("case,time,event\na,2,y\na,2,y\na,2,y\na,3,x\n", "2.csv"),
    ]
    once = read(files, "events")
    assert list(once.table["time"]) == [1, 2, 2, 2, 3]
    assert once.dropped[["file", "line"]].to_numpy().tolist() == [["2.csv", 2], ["2.csv", 3]]
    assert len(read(files, "events", Options(count_once=False)).table) == 7


def test_two_machines_logs_keep_the_line_that_they_share_by_chance(file):
    logs = [
        file("time,event\n1,login\n4,sync\n5,save\n6,load\n9,logout\n", "a.csv"),
        file("time,event\n2,login\n3,save\n4,sync\n8,logout\n", "b.csv"),
    ]
    assert len(read(logs, "events").table) == 9
    assert len(read([logs[0], file(logs[0].read_text(), "copy.csv")], "events").table) == 5


def test_an_alarm_that_the_later_export_has_cleared_has_cleared(file):
    head, raised = "device,raised,alarm,cleared\n", "a,2024-03-01 10:00,Link down,"
    early = file(f"{head}a,2024-03-01 09:00,Fan,2024-03-01 09:05\n{raised}\n", "1.csv")
    late = file(f"{head}{raised}2024-03-02 08:00\n", "2.csv")
    options = Options(time="raised", cleared="cleared")
    assert read([early, late], "events", options).table["cleared"].dt.day.tolist() == [1, 2]


def test_coded_states_still_come_in_turns_where_exports_overlap(file):
    rows = [f"a,{100 * n + 1 - on},Fan,{on}\n" for n in range(30) for on in (1, 0)]
    parts = enumerate([rows[:50], rows[10:]])
    files = [file("".join(["device,time,alarm,state\n", *it]), f"{n}.csv") for n, it in parts]
    assert len(read(files, "events").table) == 30


def test_an_export_without_order_ids_finds_its_overlap_with_one_that_has_them(file):
    early = file(HEAD + "a,1,2024-03-01,Tea,1\nb,2,2024-03-02,Mug,1\n", "early.csv")
    late = file("customer,date,item,quantity\nb,2024-03-02,Mug,1\na,2024-03-03,Jam,1", "late.csv")
    assert bought(read([early, late], "orders")) == ["1 Tea", "1 Mug", "1 Jam"]


def test_a_file_of_corrections_is_the_later_one_though_it_ends_earlier(file):
    orders = ["a,1,2024-03-01,Tea,1\n", "b,2,2024-03-02,Tea,1\n", "a,3,2024-03-03,Mug,1\n"]
    files = [
        file(HEAD + "".join(orders), "all.csv"),
        file(HEAD + "b,2,2024-03-02,Tea,5", "fix.csv"),
    ]
    assert bought(read(files, "orders")) == ["1 Tea", "1 Mug", "5 Tea"]


def test_files_with_different_lines_of_the_same_orders_are_parts_of_one_export(file):
    drinks = file(HEAD + "a,1,2024-03-01,Tea,1\nb,2,2024-03-02,Tea,1\n", "drinks.csv")
    cups = file(HEAD + "a,1,2024-03-01,Mug,1\nb,2,2024-03-02,Cup,1\n", "cups.csv")
    assert (
        read([drinks, cups], "orders").report.headline()
        == "4 lines, 2 customers, 2 orders, 3 items"
    )


def test_an_item_is_its_code_under_its_latest_name(imports):
    text = """customer,date,sku,product name
        a,2024-03-09,1,Popcorn holder
        a,2024-03-01,1,Small popcorn holder
        b,2024-03-02,,Small popcorn holder
        b,2024-03-03,1,
        a,2024-03-04,2,Mug
        b,2024-03-05,3,Mug
        b,2024-03-06,N/A,Tea
        ,2024-03-20,1,damaged"""
    table = imports(text, "orders").table
    assert table["item"].tolist() == [*["Popcorn holder"] * 4, "Mug (2)", "Mug (3)", "Tea"]
    for wish in ("1", "Popcorn holder", "Small popcorn holder"):
        assert find_item(table, wish) == "Popcorn holder"
    with pytest.raises(DataError, match=r"Mug \(2\)"):
        find_item(table, "Mug")
    assert imports(text, "orders", item_code="").table["item"].nunique() == 4


def test_a_code_that_stands_for_a_whole_range_is_no_item(imports):
    rows = [f"a,1,2024-03-01,X,{name}" for name in ("Tea", "Mug", "Jam")]
    table = imports("\n".join(["customer,order,date,sku,product name", *rows]), "orders").table
    assert table["item"].nunique() == 3


def test_a_mistyped_year_is_kept_but_does_not_end_the_history(file):
    days = [*pd.date_range("2024-03-01", "2024-03-31").astype(str), "2025-03-15"]
    path = file(HEAD + "".join(f"c{n % 9},{n},{day},Tea,1\n" for n, day in enumerate(days)))
    for refinement in (Refinement(), Refinement(since="2024-03-05")):
        report = read(path, "orders", Options(refinement=refinement)).report
        assert (report.end, report.last_time) == (pd.Timestamp("2024-03-31"), "2025-03-15")
        assert "A stray time: 2025-03-15, of the order “31”" in " ".join(report.warnings)
