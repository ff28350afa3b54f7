"""What was not sold is dropped, and an activity counts once."""

import pytest

from eventlens.intake.errors import Question


def shop(column, *values):
    lines = (f"c,{n},2024-03-0{n},item {n},{value}\n" for n, value in enumerate(values, start=1))
    return f"customer,order,date,item,{column}\n" + "".join(lines)


def items(imported):
    return list(imported.table["item"])


def said(imported):
    return " ".join(imported.report.warnings)


def shop_of(column, *values):
    lines = (f'c,2024-03-0{n},item {n},"{value}"\n' for n, value in enumerate(values, start=1))
    return f"customer,date,item,{column}\n" + "".join(lines)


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
    assert list(imports(shop_of(column, sold, unsold), "orders").table["item"]) == ["item 1"]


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
    imported = imports(shop_of(column, *values), "orders")
    assert len(imported.table) == len(values)
    assert (f"“{column}”" in said(imported)) == warned


def test_unknown_steps_towards_one_purchase_are_a_question(imports):
    with pytest.raises(Question, match="--row-kind checkout"):
        imports(shop_of("step", "view", "add_to_cart", "checkout"), "orders")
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
