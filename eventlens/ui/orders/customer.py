"""One customer: their history, their base, and their next basket."""

import pandas as pd
import streamlit as st

from eventlens.charts import baskets
from eventlens.intake.clock import local_times
from eventlens.runs import Run
from eventlens.runs.jobs.refresh import refreshes
from eventlens.runs.jobs.shop import Shop
from eventlens.ui import loaded, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.customers.filters import item_labels
from eventlens.ui.customers.loaded import as_trained
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import download_table, number, show_table
from eventlens.wording import counted

_PATHS = {"What they bought": "observed", "Their base": "base", "The prediction": "prediction"}


def show_customer(run: Run) -> None:
    shop = as_trained(run)
    left, right = st.columns([1, 2])
    with left:
        customer = choose_name("Customer", _ids(run), "customer", "The most regular come first.")
    if customer is None:
        return
    lines = shop.known[shop.known["customer_id"] == customer]
    with right:
        basket = _choose_basket(shop, lines)
    gap = float(basket["gap_days"].iloc[0])
    if refreshes(run):
        st.caption(f"As trained, on {shop.today}. The Customers page has the later orders too.")

    left, right = st.columns(2)
    with left:
        st.write(f"**Next basket**, {_days(gap)} after the last order")
        show_chart(baskets.next_basket(basket.assign(item=item_labels(basket))), "next-basket")
        download_table("This basket", basket, customer, "next-basket.csv")
    with right:
        st.write("**Their base against their recent orders**")
        explanation = shop.model.explain(lines, gap_days=gap)
        show_chart(baskets.base_against_sequence(explanation, top=6), "base-against-recent")
        st.caption("The base alone is what the model would expect after an endless gap.")
    reasons = {
        "label": "Item",
        "probability": number("Chance", "percent"),
        "new": "New to them",
        "reason": "Why",
    }
    with st.expander("Why these"):
        show_table(basket.assign(label=item_labels(basket), new=~basket["repeat"]), reasons)

    measure = st.segmented_control(
        "Order by order",
        required=True,
        help="The base is the customer’s lasting taste, as known before each order.",
        **state.one_of("path", list(_PATHS)),
    )
    show_chart(baskets.path(shop.model.path(lines), _PATHS[measure]), "order-by-order")
    columns = {
        "order_id": "Order",
        "time": "When",
        "gap": number("Days since the last", "%.0f"),
        "items": st.column_config.TextColumn("Items", width="large"),
    }
    show_table(_history(lines)[::-1], columns)


@loaded.per_run
def _ids(run: Run) -> pd.Index:
    orders = as_trained(run).known.groupby("customer_id", observed=True)["order_id"].nunique()
    return orders.sort_values(ascending=False, kind="stable").index.astype("str")


def _choose_basket(shop: Shop, lines: pd.DataFrame) -> pd.DataFrame:
    """Until the slider is moved, it is the customer's part of everyone's download."""
    basket = shop.model.next_baskets(lines, as_of=shop.today)
    expected = round(basket["gap_days"].iloc[0])
    gap = st.slider(
        "Days from their last order to the next",
        help="It starts where the download does: at the gap that is expected of this customer. "
        "The longer the wait, the less their recent orders count, and the more their base does.",
        **state.between("days", 0, max(90, 2 * expected), expected, of="customer"),
    )
    if gap != expected:
        basket = shop.model.next_baskets(lines, gap_days=gap, as_of=shop.today)
    return shop.named(basket)


def _days(gap: float) -> str:
    return counted(int(gap) if gap.is_integer() else round(gap, 1), "day")


def _history(lines: pd.DataFrame) -> pd.DataFrame:
    """A row for each order, oldest first, on the shop's own clock."""
    lines = lines.assign(time=local_times(lines))
    ordered = lines.sort_values([name for name in ("time", "order_number") if name in lines])
    history = ordered.astype({"order_id": str, "item": str}).groupby("order_id", sort=False)
    table = history.agg(time=("time", "first"), items=("item", lambda i: ", ".join(i.unique())))
    gaps = table["time"].diff()
    days = gaps / pd.Timedelta(days=1) if pd.api.types.is_timedelta64_dtype(gaps) else gaps
    return table.assign(gap=days).reset_index()
