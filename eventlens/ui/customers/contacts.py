"""The tab “Whom to contact”: every customer's outlook, as a list for a mailing."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from eventlens.findings.orders import outlook_finding, outlook_summary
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
from eventlens.ui.result import show_finding
from eventlens.ui.text import plain
from eventlens.wording import counted

LAST_ORDER = st.column_config.DateColumn("Last order", format="YYYY-MM-DD")
_SORTINGS = {
    "probability": "Likeliest to order",
    "expected_revenue": "Most revenue expected",
    "past_revenue": "Most spent so far",
    "expected_orders": "Most orders expected",
    "days_since": "Longest silent",
    "lateness": "Latest for their usual gap",
}


def show_contacts(run: Run) -> None:
    """Who is due, overdue or gone, with each one's likeliest items."""
    shop = open_shop(run)
    if not shop.why_no_outlook:
        show_finding(outlook_finding(shop.outlook.results))
    customers, days = choose_customers(run)
    if customers.empty:
        st.info("No customer passes these filters.")
    elif shop.why_no_outlook:
        show_list(shop, customers, {}, f"{counted(len(customers), 'customer')}.", "customers.csv")
    else:
        summary = plain(outlook_summary(customers, shop.today, days, shop.currency))
        file = f"customers-{shop.today}-{days}-days.csv"
        show_list(shop, customers, _outlook_columns(shop, customers), summary, file, _sorted)


def show_list(
    shop: Shop,
    customers: pd.DataFrame,
    columns: dict[str, Any],
    summary: str,
    file: str,
    choose_order: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
) -> None:
    """The `customers` in these `columns`, then their items and attributes, and their download."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.write(summary)
        top = 1
        if choose_order or has_baskets(shop.run):
            with st.popover("Options", icon=":material/tune:"):
                customers = choose_order(customers) if choose_order else customers
                top = choose_items(shop)
        download(
            "Mailing list",
            lambda: csv_bytes(shop.mailing(customers, top)),
            shop.run.name,
            file,
            "A row for each customer of this list, with all attributes and their likeliest items.",
        )
    with st.spinner("Forecasting baskets"):
        shown = shop.mailing(customers.head(MOST_ROWS), top)
    with st.container(horizontal=True):
        with st.container():
            ticked = _show_rows(shop, shown, columns, top)
        if len(chosen := customers[customers["customer_id"].isin(ticked)].head(1)):
            show_reasons(shop, chosen)
    if len(customers) > len(shown):
        st.caption(f"The first {len(shown):,} of {len(customers):,}. The download has them all.")
    if has_baskets(shop.run):
        show_advice(shop)


def amount(label: str, shop: Shop, meaning: str) -> Any:
    """The heading of a column of money, which names the shop's currency."""
    return number(f"{label} ({shop.currency})" if shop.currency else label, "%,.0f", meaning)


def _outlook_columns(shop: Shop, customers: pd.DataFrame) -> dict[str, Any]:
    columns = {
        "status": "Status",
        "probability": number("Chance", "percent", "Of at least one order within the horizon."),
        "expected_orders": number("Orders expected", "%.1f", "Within the horizon."),
        "expected_revenue": amount("Revenue expected", shop, "Within the horizon."),
        "past_revenue": amount("Spent", shop, "In the whole history, net of returns."),
        "last_order": LAST_ORDER,
        "days_since": number("Days since", "localized", "Since their last order."),
        "usual_gap": number("Usual gap", "localized", "The median days between their orders."),
    }
    return {name: heading for name, heading in columns.items() if name in customers}


def _sorted(customers: pd.DataFrame) -> pd.DataFrame:
    meaning = "Sorts the whole list and the download. A click on a heading sorts what is on screen."
    keys = customers.assign(lateness=customers["days_since"] / customers["usual_gap"])
    sortings = {name: label for name, label in _SORTINGS.items() if name in keys}
    order = st.selectbox("Sort", help=meaning, **state.one_of("sort", sortings))
    return customers.loc[keys[order].sort_values(ascending=False, kind="stable").index]


def _show_rows(shop: Shop, shown: pd.DataFrame, columns: dict[str, Any], top: int) -> list[str]:
    """Returns the ticked customer's id, if any."""
    columns = {"customer_id": st.column_config.TextColumn("Customer", pinned=True)} | columns
    columns |= item_columns(shown, top)
    columns |= attribute_columns(shop, shown)
    if has_baskets(shop.run):
        return choose_rows(shown, columns, list(shown["customer_id"]), "customer")
    show_table(shown, columns)
    return []
