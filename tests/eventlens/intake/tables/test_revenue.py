"""Money, as shops write it."""

import numpy as np
import pytest

from eventlens.intake import IntakeError, Options, read, read_like
from eventlens.intake.errors import Question

HEAD = "customer,order,date,item,quantity"
LINES = [
    "a,1,2024-03-01,Tea,2",
    "a,1,2024-03-01,Mug,1",
    "b,2,2024-03-02,Tea,1",
    "b,2,2024-03-02,Jam,3",
]


def export(header, *cells):
    rows = (f"{line},{cell}" for line, cell in zip(LINES, cells, strict=True))
    return "\n".join([f"{HEAD},{header}", *rows])


@pytest.mark.parametrize(
    ("written", "value", "currency"),
    [
        ("£1,234.50", 1234.5, "GBP"),
        ("1.234,50 €", 1234.5, "EUR"),
        ("1 234,5", 1234.5, ""),
        ("CHF 1'200.50", 1200.5, "CHF"),
        ("$1,234", 1234, "$"),
        ("1.500 kr.", 1500, "kr"),
        ("R$ 12,-", 12, "BRL"),
        ("Rs. 1,20,000.00", 120000, "RS"),
        ("5 usd", 5, "USD"),
        ("$3.50 CAD", 3.5, "CAD"),
        ("AUD$3.50", 3.5, "AUD"),
        ("£3.50/kg", 3.5, "GBP"),
        ("99p", 0.99, "GBP"),
        ("$ -", 0, "$"),
        ("Free", 0, ""),
        ("'3.50", 3.5, ""),
        ("($3.50)", -3.5, "$"),
        ("-€3", -3, "EUR"),
        ("€-3", -3, "EUR"),
        ("3.50-", -3.5, ""),
        ("3.50 CR", -3.5, ""),
    ],
)
def test_an_amount_is_read_with_its_currency(imports, written, value, currency):
    imported = imports(export("amount", "7", f'"{written}"', "8", "9"), "orders")
    assert (imported.table["amount"][1], imported.report.currency) == (value, currency)


FORMS = {
    "unit prices": (("price", 3, 4, 3, 1), [6, 4, 3, 3]),
    "lines' amounts": (("price,amount", "3,5", "4,4", "3,3", "1,2"), [5, 4, 3, 2]),
    "a total given once": (("total", 9, "", 8, ""), [6, 3, 2, 6]),
    "a total on each line": (("amount", 9, 9, 8, 8), [6, 3, 2, 6]),
    "a total that is the line's": (("total", 6, 4, 3, 3), [6, 4, 3, 3]),
    "one price for all": (("amount", 5, 5, 5, 5), [5, 5, 5, 5]),
    "prices beside totals": (("price,amount", "3,15", "4,15", "3,9", "1,9"), [6, 4, 3, 3]),
    "cents": (("price_cents", 300, 400, 300, 100), [6, 4, 3, 3]),
    "a program's cents": (
        ("amount,currency", "600,usd", "450,usd", "300,usd", "1,usd"),
        [6, 4.5, 3, 0.01],
    ),
    "a line's discount": (("price,discount", "3,1.5", "4,2", "3,0", "1,1"), [4.5, 2, 3, 2]),
    "an order's discount": (("price,discount", "3,5", "4,", "3,0", "1,"), [3, 2, 3, 3]),
    "a share": (("price,discount", "3,0.5", "4,0", "3,0", "1,0.1"), [3, 4, 3, 2.7]),
    "percent": (("price,discount", "3,50%", "4,", "3,", "1,10%"), [3, 4, 3, 2.7]),
    "one line's discount": (("price,discount", "3,2", "4,0", "3,0", "1,0"), [4, 4, 3, 3]),
    "percent and money": (("price,discount", "3,50%", "4,£1", "3,", "1,"), [3, 3, 3, 3]),
    "a coupon's code": (("price,discount", "3,SAVE2", "4,SAVE2", "3,", "1,"), [6, 4, 3, 3]),
    "a discount's flag": (("price,discount", "3,1", "4,0", "3,0", "1,1"), [6, 4, 3, 3]),
    "a share beside a currency": (
        ("price,discount,currency", "3,0.5,EUR", "4,0,EUR", "3,0,EUR", "1,0,EUR"),
        [3, 4, 3, 3],
    ),
    "whole euros": (("amount,currency", "6,eur", "4,eur", "3,eur", "2,eur"), [6, 4, 3, 2]),
    "a whole refund": (("price,refunded amount", "3,10", "4,", "3,0", "1,"), [3, 3]),
    "refunded units": (("amount,qty refunded", "6,1", "4,1", "3,0", "9,2"), [3, 3, 3]),
    "gross sales": (("Gross sales,Discounts", "6,-2", "4,0", "3,0", "2,0"), [4, 4, 3, 2]),
    "both kinds of discount": (
        ("price,Discount Amount,Lineitem discount", "3,5,0", "4,,0", "3,2,2", "1,,0"),
        [3, 2, 2, 2],
    ),
    "a net amount": (("price,amount,discount", "3,5,1", "4,4,0", "3,3,0", "1,2,1"), [5, 4, 3, 2]),
    "a gross amount": (("price,amount,discount", "3,6,2", "4,4,1", "3,3,0", "1,3,0"), [4, 3, 3, 3]),
    "a refunded part": (("price,refunded amount", "3,5", "4,", "3,0", "1,"), [3, 2, 3, 3]),
}


@pytest.mark.parametrize("form", FORMS)
def test_revenue_comes_from(imports, form):
    columns, amounts = FORMS[form]
    table = imports(export(*columns), "orders").table
    assert table["amount"].tolist() == pytest.approx(amounts)
    assert table.columns[-1] == "amount"


def test_an_unreadable_amount_costs_no_line(imports):
    imported = imports(export("price", 3, "ask us!", 3, 1), "orders", price="price")
    assert imported.table["amount"].isna().tolist() == [False, True, False, False]
    assert "1 line without an amount" in " ".join(imported.report.warnings)


def test_a_negative_amount_is_a_refund_unless_it_is_part_of_a_sale(imports):
    text = export("amount", 6, -1, 3, 3) + "\nb,R,2024-03-09,Jam,1,(1.00)"
    table = imports(text, "orders").table
    assert table[["quantity", "amount"]].to_numpy().tolist() == [[2, 6], [1, -1], [1, 3], [2, 2]]


def test_without_order_ids_a_total_belongs_to_the_lines_of_its_moment(imports):
    rows = ["10:00,Tea,8", "10:00,Mug,8", "12:00,Tea,6", "12:00,Jam,6", "15:00,Jam,2"]
    text = "\n".join(["customer,date,item,order total", *(f"a,2024-03-01 {it}" for it in rows)])
    assert imports(text, "orders").table["amount"].tolist() == [4, 4, 3, 3, 2]


def test_mixed_currencies_are_asked_about(imports):
    text = export("price,currency", "3,GBP", "4,", "3,EUR", "1,EUR")
    with pytest.raises(Question, match="--revenue-in GBP") as asked:
        imports(text, "orders")
    assert {*asked.value.answers} == {"GBP", "EUR", "none"}
    pounds = imports(text, "orders", revenue_in="£")
    np.testing.assert_array_equal(pounds.table["amount"], [6, 4, np.nan, np.nan])
    assert "--exchange-rate" in " ".join(pounds.report.warnings)
    converted = imports(text, "orders", exchange_rate="EUR=0.5")
    assert (converted.table["amount"].sum(), converted.report.currency) == (13, "GBP")
    assert "amount" not in imports(text, "orders", revenue_in="none").table
    with pytest.raises(IntakeError, match="is no exchange rate"):
        imports(text, "orders", exchange_rate="0.5")


@pytest.mark.parametrize(
    ("first", "later", "amounts"),
    [
        (("amount", 9, 9, 8, 8), ("amount", 6, 6, 6, 6), [4, 2, 1.5, 4.5]),
        (("amount", 6, 4, 3, 3), ("amount", 9, 9, 8, 8), [9, 9, 8, 8]),
        (
            ("price,discount", "3,10", "4,20", "3,0", "1,0"),
            ("price,discount", "50,10", *["4,0"] * 3),
            [90, 4, 4, 12],
        ),
    ],
)
def test_a_later_files_money_means_what_the_first_ones_did(imports, file, first, later, amounts):
    report = imports(export(*first), "orders").report
    assert read_like(file(export(*later), "later.csv"), report).table["amount"].tolist() == amounts


def test_files_whose_headers_name_different_currencies_are_asked_about(file):
    pounds = file(export("Price (£)", 3, 4, 3, 1), "uk.csv")
    euros = file(export("Price (€)", 3, 4, 3, 1).replace("-03-", "-06-"), "de.csv")
    with pytest.raises(Question, match="“GBP”, “EUR”"):
        read([pounds, euros], "orders")
    assert (
        read([pounds, euros], "orders", Options(exchange_rate="EUR=0.5")).table["amount"].sum()
        == 24
    )


def test_a_later_file_keeps_to_the_runs_currency(imports, file):
    report = imports(export("price", "£3", "£4", "£3", "£1"), "orders").report
    euros = file(export("price", "3 €", "4 €", "3 €", "1 €"), "later.csv")
    with pytest.raises(Question, match="in GBP, and this file’s in EUR"):
        read_like(euros, report)
    converted = read_like(euros, report, Options(exchange_rate="EUR=0.5"))
    assert converted.table["amount"].sum() == 8
    unpriced = read_like(file(export("note", *"abcd"), "unpriced.csv"), report)
    assert "no price or amount" in " ".join(unpriced.report.warnings)
