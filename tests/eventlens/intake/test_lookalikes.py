"""Each rule of the reader beside what only looks as if the rule applied."""

import json

import pytest

from eventlens.intake import IntakeError
from eventlens.intake.errors import Question


def shop(column, *values):
    lines = (f'c,2024-03-0{n},item {n},"{value}"\n' for n, value in enumerate(values, start=1))
    return f"customer,date,item,{column}\n" + "".join(lines)


def said(imported):
    return " ".join(imported.report.warnings)


@pytest.mark.parametrize(
    ("header", "cells", "time"),
    [
        ("Date;Heure", "13/03/2024;14h", "2024-03-13 14:00"),
        ("Fecha;Hora", "13/03/2024;2:05:00 p. m.", "2024-03-13 14:05"),
        ("date;time", "3/13/2024;2 PM", "2024-03-13 14:00"),
        ("date;time", "2024-03-13;09:00-10:00", "2024-03-13 09:00"),
        ("date;time", "2024-03-13;09:00-05:00", "2024-03-13 14:00"),
        ("case:concept:name;concept:name;time;time:timestamp", "1;a;40;2024-03-13", "2024-03-13"),
        ("UDATE;UTIME", "20240313;091500", "2024-03-13 09:15"),
        ("year;month;day;hours;minutes", "2024;3;13;9;5", "2024-03-13 09:05"),
        ("YEAR;BEGIN_TIME;BEGIN_DATE_TIME", "2024;1405;13-MAR-24 14:05:00", "2024-03-13 14:05"),
        ("time", "20240313_140509", "2024-03-13 14:05:09"),
        ("time", "2024年3月13日 14時05分09秒", "2024-03-13 14:05:09"),
        ("time", "2024-03-13 14:05:09 120", "2024-03-13 14:05:09.12"),
        ("time", "*Mar 13 14:05:09.120", "2024-03-13 14:05:09.12"),
    ],
)
def test_a_time_is_whole(imports, header, cells, time):
    assert imports(f"case;{header};event\nc;{cells};x", year=2024).table["time"].eq(time).all()


@pytest.mark.parametrize(
    ("column", "value"),
    [("hours", 8), ("Hour Ending", 24), ("seconds_since_midnight", 34200), ("ERZET", "091500")],
)
def test_what_may_be_a_clock_is_named_and_not_used(imports, column, value):
    imported = imports(f"case,date,event,{column}\nc,2024-03-13,x,{value}")
    assert imported.table["time"].eq("2024-03-13").all()
    assert f"“{column}” may hold part of it" in said(imported)


def test_a_birthday_is_not_the_time(imports):
    text = "patient,day,event,birth_year,birth_month\na,3,x,1970,3\na,10,y,1970,3"
    assert list(imports(text).table["time"]) == [3, 10]
    text = "user,order_number,days_since_prior,item,signup_date\n1,1,,A,2020-01-13\n1,2,7,B,"
    assert list(imports(text, "orders").table["time"]) == [0, 7]


def test_two_dates_without_a_year_reach_over_new_year(imports):
    times = imports("case,month,day,event\na,12,30,x\na,1,2,y").table["time"]
    assert (times[1] - times[0]).days == 3


@pytest.mark.parametrize(
    ("column", "sold", "unsold"),
    [
        ("Order Status", "Shipped", "Shipped - Returned to Seller"),
        ("Order Status", "Partially refunded", "Order cancelled"),
        ("order_status_name", "Complete", "Cancelled (out of stock)"),
        ("displayFinancialStatus", "PAID", "EXPIRED"),
        ("attributes.status", "paid", "cancelled"),
        ("Result", "Delivered", "Cancelled"),
        ("Zahlungsstatus", "Bezahlt", "Nicht bezahlt"),
        ("Estado del pago", "Pagado", "Pendiente"),
        ("État", "Livré", "En attente du paiement par chèque"),
        ("Transaction Type", "Sales Receipt", "Estimate"),
        ("Event Type", "Payment", "Refund"),
        ("Aktion", "gekauft", "in den Warenkorb"),
        ("type", "achat", "vue"),
        ("Metric", "Ordered Product", "Viewed Product"),
        ("kind", "Order Completed", "Product Added"),
        ("purchased", "1", "0"),
    ],
)
def test_what_was_not_sold_is_dropped(imports, column, sold, unsold):
    assert list(imports(shop(column, sold, unsold), "orders").table["item"]) == ["item 1"]


@pytest.mark.parametrize(
    ("column", "values", "warned"),
    [
        ("Order Status", ["Completed", "Not completed"], True),
        ("Order Status", ["Delivered", "Cancellation requested"], True),
        ("status", ["gold", "expired"], True),
        ("event_type", ["Wedding", "Birthday"], True),
        ("action", ["sale", "none"], True),
        ("review_status", ["approved", "rejected"], False),
        ("source", ["search", "repeat purchase", "email click"], False),
        ("channel", ["click and collect", "order"], False),
        ("room", ["sea view", "golf cart"], False),
        ("refund", ["0", "1", "2.50"], False),
        ("quantity_returned", ["0", "1"], True),
    ],
)
def test_other_meanings_drop_nothing(imports, column, values, warned):
    imported = imports(shop(column, *values), "orders")
    assert len(imported.table) == len(values)
    assert (f"“{column}”" in said(imported)) == warned


def test_unknown_steps_towards_one_purchase_are_a_question(imports):
    with pytest.raises(Question, match="--row-kind checkout"):
        imports(shop("step", "view", "add_to_cart", "checkout"), "orders")
    with pytest.raises(Question, match="--row-kind conv"):
        imports("user,day,item,event_type\nu,1,Tea,impr\nu,2,Tea,conv", "orders")


@pytest.mark.parametrize(
    ("states", "times", "warned"),
    [
        ("gestartet abgeschlossen gestartet abgeschlossen", [2, 4], False),
        ("running success running success", [2, 4], False),
        ("Major Cleared Critical Cleared", [1, 3], False),
        ("start complete start complete start", [2, 4], False),
        ("ON OFF ON OFF", [1, 2, 3, 4], True),
        # Each row is an alarm, with the state that it had at the export.
        ("RESOLVED RESOLVED PROBLEM PROBLEM", [1, 2, 3, 4], False),
        ("cleared active cleared active", [1, 2, 3, 4], True),
    ],
)
def test_stages_come_in_turn(imports, states, times, warned):
    rows = (f"h,disk,{time},{state}\n" for time, state in enumerate(states.split(), start=1))
    imported = imports("host,alarm,time,status\n" + "".join(rows))
    assert list(imported.table["time"]) == times
    assert ("--row-kind" in said(imported)) == warned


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
        ("Products", ["Heat (1995)"], "1 Heat (1995)"),
        ("item", ["Eat, Pray, Love", "Love, Actually"], "1 Eat, Pray, Love|1 Love, Actually"),
    ],
)
def test_baskets_and_names(imports, column, cells, lines):
    rows = "".join(f'c,{day},"{cell}"\n' for day, cell in enumerate(cells))
    table = imports(f"customer,day,{column}\n{rows}", "orders").table
    assert "|".join(f"{row.quantity:g} {row.item}" for row in table.itertuples()) == lines


NAMES, ROWS = ["case", "time", "event"], [["a", 1, "x"], ["a", 2, "y"]]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


@pytest.mark.parametrize(
    "document",
    [
        {"train": RECORDS[:1], "test": RECORDS[1:]},
        {"fields": [{"id": name} for name in NAMES], "records": RECORDS},
        {"fields": NAMES, "rows": ROWS},
        {"tables": [{"columns": [{"name": name} for name in NAMES], "rows": ROWS}]},
        {"results": [{"series": [{"columns": NAMES, "values": ROWS}]}]},
        {"timestamps": [[1, 2]], "types": [["x", "y"]]},
        {"timestamp": 9, "events": RECORDS},
    ],
)
def test_no_record_of_a_document_is_lost(imports, document):
    table = imports(json.dumps(document)).table
    assert table[["time", "marker"]].to_numpy().tolist() == [[1, "x"], [2, "y"]]


def test_a_document_may_be_one_order(imports):
    order = {"customer": "a", "date": "2024-03-13", "items": [{"name": "Tea"}, {"name": "Mug"}]}
    assert list(imports(json.dumps(order), "orders").table["item"]) == ["Tea", "Mug"]


def test_a_number_beside_the_dates_of_a_wide_table_is_no_time(imports):
    imported = imports("Patient,Age,In,Out\np,40,2024-03-13,2024-03-14", wide_rows="sequences")
    assert imported.table[["marker", "Age"]].to_numpy().tolist() == [["In", "40"], ["Out", "40"]]


def test_a_web_servers_log(imports):
    text = "#Version: 1.0\n#Fields: date time url user\n2024-03-13 14:05:09 /a u"
    assert imports(text).table["time"].eq("2024-03-13 14:05:09").all()


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("-- MySQL dump 10.13\n", "an SQL dump"),
        ("Mar  3 14:05:09 h sshd[1]: hi\n", "free text"),
        ("// saved\n[{}]", "JSON below a comment"),
        ('[{"time": 1,\n}]', "not valid JSON at line"),
    ],
)
def test_text_that_is_no_table_is_named(imports, text, title):
    with pytest.raises(IntakeError, match=title):
        imports(text)
