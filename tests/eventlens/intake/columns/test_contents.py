"""Contents decide each column's role, and a header is only a hint."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from eventlens.intake import Options, read
from eventlens.intake.columns.kind import likely_kind
from eventlens.intake.columns.roles import ROLES, assign_roles
from eventlens.intake.errors import Question
from eventlens.intake.formats import open_tables
from tests.eventlens.intake.columns.exports import (
    ALARM_LISTS,
    PROCESSES,
    SHOPS,
    alarms,
    export,
    process,
    shop,
)

WORLDS = ((shop, SHOPS), (process, PROCESSES), (alarms, ALARM_LISTS))
EXPORTS = {name: (world, columns) for world, some in WORLDS for name, columns in some.items()}
# Nothing in these says which column is the marker, or the sequence.
UNCLEAR = {"FactoryTalk": "ConditionName", "downtime": "Line", "badges": "Door"}
# A role -> the contents that would be right for it.
RIGHT = {
    "customer": {"customer", "account", "name", "email"},
    "order": {"order", "invoice", "order_key", "payment"},
    "item": {"item", "sku", "product"},
    "quantity": {"quantity"},
    "time": {"moment", "day", "dotted", "packed", "unix", "millis"},
    "time_of_day": {"clock"},
    "marker": {"marker"},
    "sequence": {"sequence", "number", "address"},
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_of_other_systems(file, name):
    world, columns = EXPORTS[name]
    contents = dict(each.strip().rsplit("=", 1) for each in columns.split(","))
    [raw] = open_tables([file(export(world(), columns).to_csv(index=False))], Options())
    kind = likely_kind([raw])
    assert kind == ("orders" if world is shop else "events")
    roles = assign_roles(raw, kind, Options())
    if name in UNCLEAR:
        assert any(UNCLEAR[name] in names for names in roles.doubts.values())
        return
    assert not roles.doubts
    for role, right in RIGHT.items():
        if role in ROLES[kind] and right & set(contents.values()):
            assert contents[roles[role]] in right, role
    money = [contents[roles[role]] for role in ("amount", "price") if role in roles]
    if kind == "orders" and {"price", "amount", "cents"} & set(contents.values()):
        assert money[0] in ({"amount", "cents"} if "amount" in roles else {"price"})


CLEAN = [
    (shop, "customer=account, order=invoice, date=day, item=item, quantity=quantity"),
    (
        shop,
        "customer=customer, order=order, time=moment, item=product, amount=amount, qty=quantity",
    ),
    (shop, "email=email, date=dotted, item=item, category=category, quantity=quantity"),
    (process, "case=sequence, time=moment, activity=marker, resource=clerk"),
    (process, "case=number, time=unix, activity=code"),
    (alarms, "device=sequence, time=moment, alarm=marker, cleared=later"),
]


@pytest.mark.parametrize(("seed", "clean"), list(enumerate(CLEAN * 2)))
def test_under_unknown_headers_in_any_order_a_file_reads_the_same_or_is_asked_about(
    file, seed, clean
):
    """A question must offer the right answer. The first files keep some of their headers."""
    (world, columns), rng = clean, np.random.default_rng(seed)
    table, kind = export(world(seed), columns), "orders" if world is shop else "events"
    known = read(file(table.to_csv(index=False)), kind)
    words = {
        name: "".join(rng.choice([*"bcdfgjklmqvwz"], 6))
        for name in table
        if seed >= len(CLEAN) or rng.random() < 0.5
    }
    path = file(table[rng.permutation(table.columns)].rename(columns=words).to_csv(index=False))
    options, found = Options(), None
    while found is None:
        try:
            found = read(path, kind, options)
        except Question as question:
            right = known.report.columns.get(question.option, [""])[0]
            assert words.get(right, right) in question.answers
            options = replace(options, **{question.option: words.get(right, right)})
    # Among known headers, an unknown one is not taken for a category or a time of clearing.
    shared = {*known.main_columns, "amount", "cleared"}.intersection(known.table)
    shared = sorted(shared if words.keys() == {*table} else shared - {"category", "cleared"})
    pd.testing.assert_frame_equal(found.table[shared], known.table[shared])


def roles_of(imports, rows, columns, kind, **options):
    return imports(export(rows, columns).to_csv(index=False), kind, **options).report.columns


def test_an_id_of_each_line_is_neither_the_order_nor_the_item_nor_its_code(imports):
    columns = "transaction_id=line, item_id=line_key, sales_order=invoice, customer=name, date=day"
    roles = roles_of(imports, shop(), f"{columns}, name=item, sku=sku", "orders")
    assert [roles[it] for it in ("order", "item", "item_code")] == [
        ["sales_order"],
        ["name"],
        ["sku"],
    ]


@pytest.mark.parametrize("states", [("ACTIVE", "CLEARED"), (0, 1)])
def test_states_and_the_ids_of_occurrences_are_no_markers(imports, states):
    rows = alarms(count=20)
    both = [rows.assign(state=states[0]), rows.assign(state=states[1], moment=rows["later"])]
    columns = "eventid=key, eventtype=state, source=marker, time=moment"
    text = export(pd.concat(both).sort_values("moment"), columns).to_csv(index=False)
    assert list(imports(text).table["marker"]) == list(rows["marker"])


def test_a_code_that_is_mostly_null_loses_to_the_text_and_the_report_says_so(imports):
    rows = alarms().assign(code=lambda it: it["code"].where(it["code"] == 4100, "NULL"))
    imported = imports(export(rows, "time=moment, alarm code=code, Status=marker").to_csv())
    assert imported.report.columns["marker"] == ["Status"]
    assert "“alarm code” is named like the marker" in imported.report.text()


def test_the_day_of_a_move_to_another_shop_is_not_the_day_of_the_order(imports):
    columns = "id=order, email=email, created_at=exported, processed_at=moment, sku=sku"
    assert roles_of(imports, shop(), columns, "orders")["time"] == ["processed_at"]


def test_a_time_of_clearing_is_not_taken_for_a_piece_of_the_time(imports):
    imported = imports("alarm_id,start_timestamp,end_timestamp\n3,600,640\n8,615,700")
    assert "may hold part" not in imported.report.text()


def test_invoices_of_one_day_stay_apart_under_an_unknown_header(imports):
    invoices = shop().drop_duplicates("order")
    twice = pd.concat([invoices, invoices[:3].assign(order=[6001, 6002, 6003])])
    text = export(twice, "Xq=order, customer=name, date=day, total=total").to_csv(index=False)
    assert imports(text, "orders").table["order_id"].nunique() == len(twice)


def test_a_plain_order_id_holds_where_customers_order_several_times_a_day(imports):
    roles = roles_of(imports, shop(), "order_id=line, customer=name, date=day", "orders")
    assert roles["order"] == ["order_id"]


@pytest.mark.parametrize(
    ("role", "wrong", "right"),
    [
        ("item", "Item=position", "Material=sku, Client=name"),
        ("customer", "User=clerk", "Client=name, sku=sku"),
        ("customer", "customer_id=null", "Account=name, sku=sku"),
        ("quantity", "Units=method", "Menge=quantity, Client=name"),
    ],
)
def test_a_known_header_over_the_wrong_contents_loses(imports, role, wrong, right):
    roles = roles_of(imports, shop(), f"order=order, date=day, {wrong}, {right}", "orders")
    assert roles[role] == [right.split("=")[0]]


def test_a_customers_town_is_neither_an_item_nor_a_category(imports):
    rows = shop(orders=400).assign(town=lambda it: np.where(it["customer"] < 330, "Oslo", "Bergen"))
    columns = "Who=name, Ref=order, When=day, Town=town"
    roles = roles_of(imports, rows.sort_values("customer"), f"{columns}, What=item", "orders")
    assert (roles["item"], "category" in roles) == (["What"], False)
    orders = rows.drop_duplicates("order")
    assert "item" not in roles_of(imports, orders, columns, "orders", customer="Who")


def test_a_wholesalers_quantity_is_what_its_amount_grows_with(imports):
    rows = shop().assign(quantity=lambda it: 12 * it["quantity"])
    columns = "customer=name, date=day, sku=sku, Xq=quantity, Xr=item, amount=amount"
    roles = roles_of(imports, rows, columns, "orders")
    assert (roles["quantity"], roles["item"]) == (["Xq"], ["Xr"])


def test_a_blank_item_column_is_no_item(imports):
    assert "item" not in roles_of(imports, shop(), "customer=name, date=day, item=blank", "orders")


def test_an_address_or_a_phone_number_stands_in_for_a_guest(imports):
    text = """order,customer_id,date,email,phone,item
        1,7,2025-03-01,ann@example.com,,Tea
        2,0,2025-03-02,ann@example.com,,Tea
        3,0,2025-03-03,bo@example.com,,Tea
        4,,2025-03-04,,+1 202 555 0141,Tea
        5,,2025-03-05,,+12025550141,Tea
        6,0,2025-03-06,,,Tea"""
    customers = list(imports(text, "orders").table["customer_id"])
    assert customers == ["7", "7", "bo@example.com", "+12025550141", "+12025550141"]


def test_a_flag_of_a_log_makes_the_file_one(eventlens, file):
    path = file(export(shop(), "user=name, date=day, item=item, qty=quantity").to_csv(index=False))
    assert eventlens("read", path, "--marker", "item").out.startswith("sequence_id")


def test_a_question_shows_both_readings_and_is_not_about_a_wide_table(eventlens, file):
    path = file(
        export(alarms(), "Wo=sequence, Von=moment, Bis=later, Was=marker").to_csv(index=False)
    )
    said = eventlens("read", path, status=2).err
    assert "--marker Was (“Was” is the marker, and “Wo” is the sequence)" in said
    assert "--marker Wo (“Wo” is the marker, and “Was” is the sequence)" in said
    assert "wide" not in said


def test_a_large_file_in_no_order_is_judged_by_a_sample(imports, monkeypatch):
    monkeypatch.setattr("eventlens.intake.columns.contents._RUN", 20)
    rows = shop(orders=400).sample(frac=1, random_state=0)
    roles = roles_of(imports, rows, "order=order, customer=name, date=day, sku=sku", "orders")
    assert roles == {
        "order": ["order"],
        "customer": ["customer"],
        "time": ["date"],
        "item": ["sku"],
    }
