"""An order's fields reach all its lines."""

import pandas as pd
import pytest

from eventlens.intake import Refinement


def items(imported):
    return list(imported.table["item"])


def test_an_orders_later_lines_take_its_customer_and_time(imports):
    table = imports(
        "Name,Email,Created at,Lineitem name\n"
        "#1,A@example.com,2024-03-13,Tea\n#1,,,Mug\n#2,a@example.com,2024-03-20,Tea\n",
        "orders",
    ).table
    assert list(table["customer_id"]) == ["a@example.com"] * 3
    assert list(table["time"].dt.day) == [13, 13, 20]


def test_without_an_order_id_a_customers_day_is_an_order(imports):
    text = "member,date,item\n1,2024-03-13 09:00,a\n1,2024-03-13 18:00,b\n2,2024-03-13 09:00,a\n"
    assert list(pd.factorize(imports(text, "orders").table["order_id"])[0]) == [0, 0, 1]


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


def with_quantities(header, cells):
    lines = (
        f"c{n // 2 % 3},{n // 2},2024-03-{n // 2 + 1:02},item {n % 4},{cells[n % 3]}\n"
        for n in range(24)
    )
    return f"customer,order,date,item,{header}\n" + "".join(lines)


@pytest.mark.parametrize("header", ["quantity", "sales_qty", "count"])
@pytest.mark.parametrize("cells", ["4e0 1e0 2e0", "4.000E+00 1.000E+00 2.000E+00"])
def test_a_quantity_may_have_an_exponent(imports, header, cells):
    imported = imports(with_quantities(header, cells.split()), "orders")
    assert list(imported.table["quantity"][:3]) == [4, 1, 2]


@pytest.mark.parametrize(("header", "cell"), [("quantity", "four"), ("sales_qty", "4 boxes")])
def test_quantities_that_cannot_be_read_are_named(imports, header, cell):
    imported = imports(with_quantities(header, [cell] * 3), "orders")
    assert f"Each line counts as 1, since “{cell}”" in " ".join(imported.report.warnings)
