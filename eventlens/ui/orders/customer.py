"""One customer: their history, their base, and their next basket."""

import pandas as pd
import streamlit as st

from eventlens.charts import baskets
from eventlens.runs import Run
from eventlens.ui import loaded, state
from eventlens.ui.chooser import choose_name
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import number, show_table

_TOP = 10
_PATHS = {"What they bought": "observed", "Their base": "base", "The prediction": "prediction"}


def show_customer(run: Run) -> None:
    model, orders = loaded.baskets(run), loaded.data(run)
    left, right = st.columns([1, 2])
    with left:
        customer = choose_name(
            "Customer", loaded.customers(run), "customer", "Whose orders to show."
        )
    if customer is None:
        return
    lines = orders[orders["customer_id"] == customer]
    history = _history(lines)
    usual = round(history["gap"].median()) if len(history) > 1 else 7
    gap = right.slider(
        "Days until the next order",
        help="It starts at this customer’s median gap. The longer the wait, the less their recent "
        "orders count, and the more their base does.",
        **state.between("days", 0, max(90, 2 * usual), usual, of="customer"),
    )

    left, right = st.columns(2)
    with left:
        st.write(f"**Next basket**, {gap} days after the last order")
        show_chart(
            baskets.next_basket(model.next_baskets(lines, gap_days=gap, top=_TOP)), "next-basket"
        )
    with right:
        st.write("**Their base against their recent orders**")
        show_chart(
            baskets.base_against_sequence(model.explain(lines, gap_days=gap), top=6),
            "base-against-recent",
        )
        st.caption("The base alone is what the model would expect after an endless gap.")

    measure = st.segmented_control(
        "Order by order",
        required=True,
        help="The base is the customer’s lasting taste, as known before each order.",
        **state.one_of("path", list(_PATHS)),
    )
    show_chart(baskets.path(model.path(lines), _PATHS[measure]), "order-by-order")
    columns = {
        "order_id": "Order",
        "time": "When",
        "gap": number("Days since the last", "%.0f"),
        "items": st.column_config.TextColumn("Items", width="large"),
    }
    show_table(history[::-1], columns)


def _history(lines: pd.DataFrame) -> pd.DataFrame:
    """A row for each order, oldest first."""
    ordered = lines.sort_values([name for name in ("time", "order_number") if name in lines])
    history = ordered.astype({"order_id": str, "item": str}).groupby("order_id", sort=False)
    table = history.agg(time=("time", "first"), items=("item", lambda i: ", ".join(i.unique())))
    gaps = table["time"].diff()
    days = gaps / pd.Timedelta(days=1) if pd.api.types.is_timedelta64_dtype(gaps) else gaps
    return table.assign(gap=days).reset_index()
