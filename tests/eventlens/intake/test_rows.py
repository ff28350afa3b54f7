"""Rows that are not what they seem, cells that are not one thing, and guesses that give way."""

import re

import pytest

from eventlens.intake import Refinement, refine
from eventlens.intake.errors import Question
from eventlens.intake.imported import catalogue


def shop(column, *values):
    lines = (f"c,{n},2024-03-0{n},item {n},{value}\n" for n, value in enumerate(values, start=1))
    return f"customer,order,date,item,{column}\n" + "".join(lines)


def items(imported):
    return list(imported.table["item"])


def said(imported):
    return " ".join(imported.report.warnings)


@pytest.mark.parametrize(
    ("column", "sold", "unsold"),
    [
        ("event_type", "purchase", "view"),
        ("event_name", "purchase", "add_to_cart"),
        ("event", "transaction", "addtocart"),
        ("behavior", "buy", "pv"),
        ("action", "Order Completed", "Product Viewed"),
        ("whatever", "purchase", "click"),
        ("type", "Sale", "Refund"),
        ("Order Status", "wc-completed", "wc-checkout-draft"),
        ("Order Status", "Processing", "Pending payment"),
        ("status", "paid", "pending"),
        ("Financial Status", "partially_refunded", "pending"),
        ("payment_status", "succeeded", "unpaid"),
        ("state", "sale", "cancel"),
        ("item-status", "Shipped", "Cancelled"),
        ("Bestellstatus", "Abgeschlossen", "Storniert"),
        ("Statut de la commande", "Livrée", "Annulée"),
        ("Estado", "Entregado", "Cancelado"),
        ("is_cancelled", "0", "1"),
        ("Returned", "No", "Yes"),
        ("is_paid", "1", "0"),
        ("cancelled_at", "", "2024-03-09"),
    ],
)
def test_only_purchases_count_and_the_report_says_by_what(imports, column, sold, unsold):
    text = shop(column, sold, unsold, sold)
    imported = imports(text, "orders")
    assert items(imported) == ["item 1", "item 3"]
    assert f"“{column}”" in " ".join(imported.report.notes)
    assert len(imports(text, "orders", keep_cancelled=True, row_kind="*").table) == 3


@pytest.mark.parametrize(
    "column", ["Lineitem fulfillment status", "customer_status", "status", "colour"]
)
def test_pending_is_unpaid_only_where_it_is_about_payment(imports, column):
    imported = imports(shop(column, "fulfilled", "pending"), "orders")
    assert len(imported.table) == 2
    assert ("“pending” count as sold" in said(imported)) == (column == "status")


def test_a_products_type_is_no_status(imports):
    assert len(imports(shop("type", "bottle", "draft"), "orders").table) == 2


def test_kinds_of_unknown_meaning_are_a_question(imports):
    text = shop("behavior_type", 1, 4, 2)
    with pytest.raises(Question, match="--row-kind 4"):
        imports(text, "orders")
    assert items(imports(text, "orders", row_kind="4")) == ["item 2"]


def test_fields_on_an_orders_first_line_hold_for_all_its_lines(imports):
    text = """Name,Email,Financial Status,Created at,Lineitem name,Country,Lineitem discount
        #1,a,paid,2024-03-01,Tea,FR,2
        #1,a,,2024-03-01,Mug,,
        #2,a,voided,2024-03-02,Tea,FR,
        #2,a,,2024-03-02,Pot,,
        #3,b,paid,2024-03-03,Jam,DE,"""
    french = imports(text, "orders", refinement=Refinement(where={"Country": ["FR"]}))
    assert items(french) == ["Tea", "Mug"]
    assert list(french.table["Lineitem discount"].isna()) == [False, True]


def test_a_remark_on_a_later_line_is_not_the_orders(imports):
    text = "customer,order,date,item,status\nc,1,1,Tea,\n,1,,Mug,returned\nd,2,2,Jam,"
    assert items(imports(text, "orders")) == ["Tea", "Jam"]


def test_a_status_on_each_line_stays_on_its_line(imports):
    text = "customer,order,date,item,status\nc,1,1,Tea,returned\nc,1,1,Mug,\nc,2,2,Jam,\nc,3,3,Jam,"
    assert items(imports(text, "orders")) == ["Mug", "Jam", "Jam"]


@pytest.mark.parametrize(
    ("column", "first", "second", "times"),
    [
        ("lifecycle:transition", "start", "complete", [2, 4]),
        ("Lifecycle", "SCHEDULE", "COMPLETE", [2, 4]),
        ("status", "started", "finished", [2, 4]),
        ("event_type", "begin", "end", [2, 4]),
        ("status", "firing", "resolved", [1, 3]),
    ],
)
def test_an_activity_counts_once(imports, column, first, second, times):
    text = f"case,time,task,{column}\n" + "".join(
        f"c,{time},{task},{stage}\n"
        for time, task, stage in zip("1234", "aabb", [first, second] * 2, strict=True)
    )
    assert list(imports(text).table["time"]) == times
    assert list(imports(text, row_kind=first).table["time"]) == [1, 3]
    assert len(imports(text, row_kind="*").table) == 4
    assert len(imports(text, marker=["task", column]).table) == 4


def test_stages_of_unknown_meaning_are_named(imports):
    assert "--row-kind" in said(imports("case,time,event,lifecycle\n1,1,a,S\n1,2,a,C\n"))


def test_the_status_of_separate_events_is_no_stage(imports):
    assert len(imports("case,time,event,status\n1,1,a,open\n1,2,b,open\n2,1,a,closed\n").table) == 3


@pytest.mark.parametrize(
    ("column", "cells", "counts"),
    [
        ("Product(s)", ['"2× Tea, 1× Mug, large"', "1× Tea"], [2, 1, 1]),
        ("item", ['"2 x Tea; 1 x Mug, large"', "1 x Tea"], [2, 1, 1]),
        ("items", ['"Tea x 2, Mug, large x 1"', "Tea x 1"], [2, 1, 1]),
        ("items", ['"Tea (2), Mug, large (1)"', "Tea (1)"], [2, 1, 1]),
        ("items", ['"Tea|Mug, large"', "Tea"], [1, 1, 1]),
        ("item", ["\"['Tea', 'Mug, large']\"", "['Tea']"], [1, 1, 1]),
        ("items", ['"[""Tea"", ""Mug, large""]"', '"[""Tea""]"'], [1, 1, 1]),
        ("basket", ['"{Tea|Mug, large}"', "{Tea}"], [1, 1, 1]),
        ("items,quantity", ['"Tea|Mug, large",2|1', "Tea,3"], [2, 1, 3]),
        ("items,quantity", ['"Tea|Mug, large",5', "Tea,3"], [1, 1, 3]),
    ],
)
def test_a_basket_in_one_cell(imports, column, cells, counts):
    text = f"customer,order,date,{column}\nc,1,2024-03-01,{cells[0]}\nc,2,2024-03-02,{cells[1]}\n"
    imported = imports(text, "orders")
    assert items(imported) == ["Tea", "Mug, large", "Tea"]
    assert list(imported.table["quantity"]) == counts
    assert list(imported.origins["line"]) == [2, 2, 3]


def test_under_a_singular_header_a_basket_is_split_on_evidence_and_else_named(imports):
    text = "customer,date,product\nc,1,Tea;Mug\nc,2,{}\n"
    assert items(imports(text.format("Mug;Jam"), "orders")) == ["Tea", "Mug", "Mug", "Jam"]
    assert "“Tea;Mug” is kept as one item" in said(imports(text.format("Jam"), "orders"))
    assert len(imports(text.format("Jam"), "orders", item_separator=";").table) == 3
    assert len(imports(text.format("Mug;Jam"), "orders", item_separator="").table) == 2


@pytest.mark.parametrize(
    "names",
    [
        ["Chair, black", "Desk, black", "Chair, white", "Chair"],
        ["12 x 330ml Cola", "6 x 1l Water"],
        ["Heat (1995)", "Up (2009)"],
        ["[NEW] Mug [red]", "[SALE] Pot [blue]"],
    ],
)
def test_a_name_that_only_looks_like_a_basket_stays_whole(imports, names):
    text = "customer,date,item,quantity\n" + "".join(f'c,1,"{name}",1\n' for name in names)
    assert items(imports(text, "orders")) == names


@pytest.mark.parametrize(
    "twin", ["Pay\u00a0now", "Pay\u202fnow", "Pay \u200bnow", "\uff30ay now", "\u200ePay now"]
)
def test_names_that_look_alike_are_one(imports, twin):
    table = imports(f"case,time,event\n{twin},1,{twin}\n{twin},2,{twin}\nPay now,3,Pay now\n").table
    assert set(table["marker"]) == set(table["sequence_id"]) == {"Pay now"}


@pytest.mark.parametrize(
    ("kind", "text", "warning"),
    [
        (
            "orders",
            "order,customer_id,date,item,city,phone\n1,a,1,x,P,55\n2,b,2,x,P,55\n3,c,3,y,P,77",
            "Nobody orders twice.*If “phone”",
        ),
        ("orders", "customer,date,item,n_pcs\na,1,x,3\na,2,x,-1", "Every quantity is 1.*“n_pcs”"),
        ("orders", "customer,date,amount,Ware\na,1,1.5,Tea\na,2,2.5,Mug", "No item.*If “Ware” is"),
        (
            "events",
            "case,time,event,logged\na,9,x,2024-03-01\na,2,y,2024-03-02\na,5,z,2024-03-03",
            "“time” runs backwards in 1 of 1.*“logged”",
        ),
        ("events", "case,time,event\na,9,x\na,2,y\na,5,z\nb,7,x\nb,1,y", "backwards in 2 of 2"),
        ("events", "time,event,Job\n1,x,j1\n2,y,j1\n3,x,j2", "one stream. If “Job” is the seq"),
        ("events", "case,time,event,user\n1,1,x,u\n2,2,y,u\n3,3,x,v", "own “case”.*If “user”"),
    ],
)
def test_a_wrong_guess_is_given_away(imports, kind, text, warning):
    assert any(re.search(warning, it) for it in imports(text, kind).report.warnings)


def test_a_log_with_the_newest_first_is_no_wrong_guess(imports):
    assert "backwards" not in said(imports("case,time,event\na,9,x\na,8,y\nb,5,x\nb,1,y"))


@pytest.mark.parametrize("item", ["Description", "StockCode"])
def test_items_have_a_code_and_its_commonest_name_and_postage_is_no_goods(imports, item):
    lines = ["A,Mug", "A,Mug", "A,Cup", "P,POSTAGE", "S,Postage stamp album"]
    text = "customer,date,StockCode,Description\n" + "".join(f"c,1,{line}\n" for line in lines)
    imported = imports(text, "orders", item=item)
    found = catalogue(imported.table, imported.report).drop(columns="item").drop_duplicates()
    assert found.to_numpy().tolist() == [
        ["A", "Mug", True],
        ["P", "POSTAGE", False],
        ["S", "Postage stamp album", True],
    ]
    postage = items(imported)[3]
    assert f"Not goods: “{postage}” would" in said(imported)
    assert "Not goods" not in said(refine(imported, Refinement(leave_out=[postage])))
