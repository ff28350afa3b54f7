"""What was not sold is dropped."""

import pytest

from eventlens.intake import Refinement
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
        ("status", "paid", "chargeback"),
        ("test", "false", "true"),
        ("livemode", "true", "false"),
        ("Payment Method", "Card", "(for testing) Bogus Gateway"),
        ("Tags", "contest", "test"),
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


def test_what_is_handed_over_counts_before_it_is_paid(imports):
    states = ["pending,fulfilled", "pending,unfulfilled", "refunded,fulfilled", "paid,unfulfilled"]
    imported = imports(shop("Financial Status,Fulfillment Status", *states), "orders")
    assert items(imported) == ["item 1", "item 4"]


def test_an_unknown_status_is_a_question(imports):
    text = shop("status", "Shipped", "Ready for pickup", "Lost", "Cancellation requested")
    with pytest.raises(Question, match="“Lost”, “Cancellation requested” as their “status”"):
        imports(text, "orders")
    kept = {it: len(imports(text, "orders", unsold=it).table) for it in ("none", "lost", "*")}
    assert kept == {"none": 4, "lost": 3, "*": 2}
    sliced = Refinement(where={"status": ["Shipped"]})
    assert items(imports(text, "orders", refinement=sliced)) == ["item 1"]


def test_a_customers_own_status_is_no_question(imports):
    assert (
        len(imports("customer,day,item,status\na,1,Tea,gold\nb,1,Tea,expired", "orders").table) == 2
    )


def test_a_products_type_is_no_status(imports):
    assert len(imports(shop("type", "bottle", "draft"), "orders").table) == 2


def test_kinds_of_unknown_meaning_are_a_question(imports):
    text = shop("behavior_type", 1, 4, 2)
    with pytest.raises(Question, match="--row-kind 4"):
        imports(text, "orders")
    assert items(imports(text, "orders", row_kind="4")) == ["item 2"]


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
        ("Line Type", "Sale Line", "Payment"),
    ],
)
def test_what_was_not_sold_is_dropped(imports, column, sold, unsold):
    assert list(imports(shop_of(column, sold, unsold), "orders").table["item"]) == ["item 1"]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("Order Status", ["Completed", "Awaiting Shipment", "On hold", "New", "Backordered"]),
        ("event_type", ["Wedding", "Birthday"]),
        ("review_status", ["approved", "rejected"]),
        ("source", ["search", "repeat purchase", "email click"]),
        ("channel", ["click and collect", "order"]),
        ("room", ["sea view", "golf cart"]),
        ("refund", ["0", "1", "2.50"]),
        ("test", ["0", "1"]),
    ],
)
def test_other_meanings_drop_nothing(imports, column, values):
    imported = imports(shop_of(column, *values), "orders")
    assert len(imported.table) == len(values)
    assert f"“{column}”" not in said(imported)


def test_unknown_steps_towards_one_purchase_are_a_question(imports):
    with pytest.raises(Question, match="--row-kind checkout"):
        imports(shop_of("step", "view", "add_to_cart", "checkout"), "orders")
    with pytest.raises(Question, match="--row-kind sale"):
        imports(shop_of("action", "sale", "none"), "orders")
    with pytest.raises(Question, match="--row-kind conv"):
        imports("user,day,item,event_type\nu,1,Tea,impr\nu,2,Tea,conv", "orders")
