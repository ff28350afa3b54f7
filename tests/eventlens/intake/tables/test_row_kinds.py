"""What was not sold is dropped."""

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
