"""Cells that hold several things become rows."""

import json
from itertools import chain

import pytest

from eventlens.intake import read_like
from eventlens.intake.errors import Question

RECORDS = [{"case": "0", "time": 1, "event": "a"}, {"case": "0", "time": 2, "event": "b"}]


def items(imported):
    return list(imported.table["item"])


def test_orders_with_their_lines_inside(imports):
    lines = [{"id": 7, "name": "Tea", "quantity": 2}, {"id": 8, "name": "Mug", "quantity": 1}]
    order = {"id": 1, "name": "#1", "customer": {"id": 5}, "created_at": "2024-03-01T09:00:00Z"}
    imported = imports(json.dumps({"orders": [order | {"line_items": lines}]}), "orders")
    columns = ["customer_id", "item", "quantity"]
    assert imported.table[columns].to_numpy().tolist() == [["5", "Tea", 2], ["5", "Mug", 1]]


def test_lists_that_are_not_needed_stay_text(imports):
    records = [it | {"tags": [{"event": "x"}, {"event": "y"}], "ids": [1, 2]} for it in RECORDS]
    assert len(imports(json.dumps(records)).table) == 2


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


def test_under_a_singular_header_a_basket_is_split_on_evidence_and_else_asked_about(imports):
    text = "customer,date,product\nc,1,Tea;Mug\nc,2,{}\n"
    assert items(imports(text.format("Mug;Jam"), "orders")) == ["Tea", "Mug", "Mug", "Jam"]
    with pytest.raises(Question, match=r"“Tea;Mug”.*--item-separator none or"):
        imports(text.format("Jam"), "orders")
    assert len(imports(text.format("Jam"), "orders", item_separator=";").table) == 3
    assert len(imports(text.format("Mug;Jam"), "orders", item_separator="none").table) == 2


def test_under_a_plural_header_commas_that_could_be_either_are_a_question(imports):
    with pytest.raises(Question, match="“Chair, Black”"):
        imports('customer,day,products\nc,1,"Chair, Black"\nc,2,"Desk, Oak"\n', "orders")


@pytest.mark.parametrize(
    "line",
    ["Product Qty: {}, Product Name: {}, Product Price: 1.50|", "name:{1}|id:7{0}|quantity:{0};"],
)
def test_lines_packed_in_one_cell_with_their_labels(imports, line):
    orders = [[(2, "Tea, green: large"), (1, "Mug")], [(3, "Jam")], [(1, "Mug")]]
    cells = ["".join(line.format(*it) for it in order)[:-1] for order in orders]
    rows = "".join(f'c,{day},"{cell}"\n' for day, cell in enumerate(cells))
    table = imports(f"customer,day,Details\n{rows}", "orders").table
    assert list(zip(table["quantity"], table["item"], strict=True)) == [*chain(*orders)]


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
    ("column", "cells", "lines"),
    [
        ("Items", ["2 Tea, 1 Mug"], "2 Tea|1 Mug"),
        ("Items", ["Tea:2|Mug:1"], "2 Tea|1 Mug"),
        ("Items", ['{""Tea"": 2, ""Mug"": 1}'], "2 Tea|1 Mug"),
        ("Description", ["2 x Tea, Mug", "Mug, Tea"], "2 Tea|1 Mug|1 Mug|1 Tea"),
        ("Items", ["12,55", "7,12"], "1 12|1 55|1 7|1 12"),
        ("Items", ["[12, 55]"], "1 12|1 55"),
        ("product_ids", ["12 55"], "1 12|1 55"),
        ("Items", [*"ABCDE", "A + B"], "1 A|1 B|1 C|1 D|1 E|1 A|1 B"),
        ("Items", ["7 Up", "7 Up, Cola"], "1 7 Up|1 7 Up|1 Cola"),
        ("Products", ["Chair, black", "Desk, oak"], "1 Chair, black|1 Desk, oak"),
        ("Products", ["Tea, Mug", "Mug"], "1 Tea|1 Mug|1 Mug"),
        ("Products", ["Heat (1995)"], "1 Heat (1995)"),
        ("item", ["Eat, Pray, Love", "Love, Actually"], "1 Eat, Pray, Love|1 Love, Actually"),
    ],
)
def test_baskets_and_names(imports, column, cells, lines):
    rows = "".join(f'c,{day},"{cell}"\n' for day, cell in enumerate(cells))
    table = imports(f"customer,day,{column}\n{rows}", "orders").table
    assert "|".join(f"{row.quantity:g} {row.item}" for row in table.itertuples()) == lines


def test_an_order_forms_numbered_items_are_its_lines(imports, file):
    form = (
        "customer,date,Product 1,Product 1 Quantity,Product 2,Product 2 Quantity,Address 1\n"
        "Ann,2024-03-13,Tea,2 pcs,Mug,1 pcs,Road\nBob,2024-03-14,Mug,3 pcs,,,Lane\n"
    )
    imported = imports(form, "orders")
    lines = [["Ann", "Tea", 2], ["Ann", "Mug", 1], ["Bob", "Mug", 3]]
    for each in (imported, read_like(file(form), imported.report)):
        assert each.table[["customer_id", "item", "quantity"]].to_numpy().tolist() == lines
    assert items(imports(form, "orders", item="Product 1")) == ["Tea", "Mug"]
