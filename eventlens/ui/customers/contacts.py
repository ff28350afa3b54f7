"""Who is due, overdue or gone, with each one's likeliest items."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.findings.customers import outlook_summary
from eventlens.intake import csv_bytes
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import has_baskets
from eventlens.runs.jobs.shop import Shop
from eventlens.ui import state
from eventlens.ui.customers import loaded
from eventlens.ui.customers.filters import attribute_columns, choose_customers, item_labels
from eventlens.ui.tables import MOST_ROWS, choose_rows, download, number, show_table
from eventlens.ui.text import plain
from eventlens.wording import counted, percent

_HEIGHT = 400  # of a table of ten rows or more
_ORDERS = {
    "probability": "Likeliest to order",
    "expected_orders": "Most orders expected",
    "days_since": "Longest silent",
    "lateness": "Latest for their usual gap",
}
_OUTLOOK_COLUMNS = {
    "status": "Status",
    "probability": number("Chance", "percent", "Of at least one order within the horizon."),
    "expected_orders": number("Orders expected", "%.1f", "Within the horizon."),
    "days_since": number("Days since", "localized", "Since their last order."),
    "usual_gap": number("Usual gap", "localized", "The median days between their orders."),
}


def show_contacts(run: Run) -> None:
    shop = loaded.shop(run)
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
            top, goods_only = _choose_items(shop)
        download(
            "Mailing list",
            lambda: csv_bytes(shop.mailing(customers, top, goods_only)),
            run.name,
            name,
            "A row for each customer of this list, with all attributes and their likeliest items.",
        )
    with st.spinner("Forecasting baskets"):
        shown = shop.mailing(customers.head(MOST_ROWS), top, goods_only)
    with st.container(horizontal=True):
        with st.container():
            ticked = _show_list(shop, shown, top)
        if len(chosen := customers[customers["customer_id"].isin(ticked)].head(1)):
            _show_reasons(shop, chosen, goods_only)
    if len(customers) > len(shown):
        st.caption(f"The first {len(shown):,} of {len(customers):,}. The download has them all.")
    if has_baskets(run):
        is_coarse = shop.model.metrics["data"]["level"] == "category"
        advice = " This run predicts categories: for single items, train one on “Items”."
        st.caption(
            f"Tick a customer to see all their likeliest items, and why.{advice * is_coarse}"
        )


def _sorted(customers: pd.DataFrame) -> pd.DataFrame:
    meaning = "Sorts the whole list and the download. A click on a heading sorts what is on screen."
    order = st.selectbox("Sort", help=meaning, **state.one_of("sort", _ORDERS))
    keys = customers.assign(lateness=customers["days_since"] / customers["usual_gap"])[order]
    return customers.loc[keys.sort_values(ascending=False, kind="stable").index]


def _choose_items(shop: Shop) -> tuple[int, bool]:
    if not has_baskets(shop.run):
        return 1, False
    meaning = "How many the list and the download name for each customer."
    top = st.number_input("Items each", help=meaning, **state.between("top", 1, 10, 3))
    others = shop.items.loc[~shop.items["is_goods"], "item_name"]
    meaning = plain(f"These do not look like goods: {', '.join(others.head(20))}.")
    return top, others.empty or st.toggle("Goods only", help=meaning, **state.linked("goods", True))


def _show_list(shop: Shop, shown: pd.DataFrame, top: int) -> list[str]:
    """Returns the ticked customer's id, if any."""
    columns: dict[str, Any] = {"customer_id": st.column_config.TextColumn("Customer", pinned=True)}
    if "probability" in shown:
        columns |= _OUTLOOK_COLUMNS
    for item in (f"item_{place + 1}" for place in range(top)):
        if item in shown:
            shown[item] = shown[f"{item}_name"] + " (" + shown[f"{item}_reason"] + ")"
            columns[item] = item.replace("_", " ").capitalize()
    columns |= attribute_columns(shop, shown)
    if has_baskets(shop.run):
        return choose_rows(shown, columns, list(shown["customer_id"]), "customer")
    show_table(shown, columns)
    return []


def _show_reasons(shop: Shop, customer: pd.DataFrame, goods_only: bool) -> None:
    if (items := shop.suggestions(customer, goods_only)) is None:
        return
    with st.container(border=True, width=340, height=_HEIGHT, gap="xsmall"):
        st.write(f"**If {plain(customer['customer_id'].iloc[0])} orders**")
        for label, item in zip(item_labels(items), items.to_dict("records"), strict=True):
            badge = "" if item["repeat"] else " :blue-badge[new]"
            st.write(
                f"**{percent(item['probability'])}** {plain(label)}{badge}  \n"
                f":gray[{plain(item['reason'])}]"
            )
