"""The tab “Whom to contact”: every customer's outlook, as a list for a mailing."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.findings.orders import (
    outlook_summary,
)
from eventlens.intake import csv_bytes
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import (
    Shop,
    has_baskets,
)
from eventlens.ui import state
from eventlens.ui.customers.filters import attribute_columns, choose_customers
from eventlens.ui.customers.shop import open_shop
from eventlens.ui.customers.suggestions import (
    choose_items,
    item_columns,
    show_advice,
    show_reasons,
)
from eventlens.ui.display import (
    MOST_ROWS,
    choose_rows,
    download,
    number,
    show_table,
)
from eventlens.wording import counted

_SORTINGS = {
    "probability": "Likeliest to order",
    "expected_orders": "Most orders expected",
    "days_since": "Longest silent",
    "lateness": "Latest for their usual gap",
}
_CUSTOMER_COLUMNS = {
    "status": "Status",
    "probability": number("Chance", "percent", "Of at least one order within the horizon."),
    "expected_orders": number("Orders expected", "%.1f", "Within the horizon."),
    "days_since": number("Days since", "localized", "Since their last order."),
    "usual_gap": number("Usual gap", "localized", "The median days between their orders."),
}


def show_contacts(run: Run) -> None:
    """Who is due, overdue or gone, with each one's likeliest items."""
    shop = open_shop(run)
    customers, days = choose_customers(run)
    if customers.empty:
        st.info("No customer passes these filters.")
        return
    has_outlook, name = "status" in customers, "customers.csv"
    with st.container(horizontal=True, vertical_alignment="center"):
        if has_outlook:
            st.write(outlook_summary(customers, shop.today, days))
            name = f"customers-{shop.today}-{days}-days.csv"
        else:
            st.write(f"{counted(len(customers), 'customer')}.")
        with st.popover("Options", icon=":material/tune:"):
            customers = _sorted(customers) if has_outlook else customers
            top = choose_items(shop)
        download(
            "Mailing list",
            lambda: csv_bytes(shop.mailing(customers, top)),
            run.name,
            name,
            "A row for each customer of this list, with all attributes and their likeliest items.",
        )
    with st.spinner("Forecasting baskets"):
        shown = shop.mailing(customers.head(MOST_ROWS), top)
    with st.container(horizontal=True):
        with st.container():
            ticked = _show_list(shop, shown, top)
        if len(chosen := customers[customers["customer_id"].isin(ticked)].head(1)):
            show_reasons(shop, chosen)
    if len(customers) > len(shown):
        st.caption(f"The first {len(shown):,} of {len(customers):,}. The download has them all.")
    if has_baskets(run):
        show_advice(shop)


def _sorted(customers: pd.DataFrame) -> pd.DataFrame:
    meaning = "Sorts the whole list and the download. A click on a heading sorts what is on screen."
    order = st.selectbox("Sort", help=meaning, **state.one_of("sort", _SORTINGS))
    keys = customers.assign(lateness=customers["days_since"] / customers["usual_gap"])[order]
    return customers.loc[keys.sort_values(ascending=False, kind="stable").index]


def _show_list(shop: Shop, shown: pd.DataFrame, top: int) -> list[str]:
    """Returns the ticked customer's id, if any."""
    columns: dict[str, Any] = {"customer_id": st.column_config.TextColumn("Customer", pinned=True)}
    if "probability" in shown:
        columns |= _CUSTOMER_COLUMNS
    columns |= item_columns(shown, top)
    columns |= attribute_columns(shop, shown)
    if has_baskets(shop.run):
        return choose_rows(shown, columns, list(shown["customer_id"]), "customer")
    show_table(shown, columns)
    return []
