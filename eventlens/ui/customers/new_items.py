"""The tab “New items”: for each customer, the likeliest items that they have never bought."""

from typing import Any

import streamlit as st

from eventlens.findings.items import NO_NEW_ITEMS
from eventlens.intake import csv_bytes
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import basket_results
from eventlens.ui.customers.filters import choose_customers
from eventlens.ui.customers.shop import open_shop
from eventlens.ui.customers.suggestions import choose_items
from eventlens.ui.display import MOST_ROWS, download, number, show_table
from eventlens.ui.items import show_new_items_test
from eventlens.wording import counted


def show_new_items(run: Run) -> None:
    """The test against best sellers, and a row for each offer to the chosen customers."""
    shop = open_shop(run)
    with st.spinner("Forecasting new items"):
        if shop.new_items is None:
            st.info(NO_NEW_ITEMS)
            return
    show_new_items_test(basket_results(run).new_items, in_full=False)
    customers, _ = choose_customers(run)
    if customers.empty:
        st.info("No customer passes these filters.")
        return

    columns: dict[str, Any] = {"customer_id": st.column_config.TextColumn("Customer", pinned=True)}
    if "probability" in customers:
        columns["ordering"] = number("Orders at all", "percent", "The chance, within the horizon.")
    columns |= {
        "item_name": "New item",
        "probability": number("If they order", "percent", "The chance that the order holds it."),
        "reason": "Why",
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        top = choose_items(shop)
        download(
            "Mailing list",
            lambda: csv_bytes(shop.mailing(customers, top)),
            run.name,
            "customers.csv",
            "A row for each customer of this list, with their likeliest items and their new ones.",
        )
    shown = customers.head(MOST_ROWS // top).filter(["customer_id", "probability"])
    offers = shop.new_suggestions(shown)
    assert offers is not None
    shown = shown.rename(columns={"probability": "ordering"})
    show_table(shown.merge(offers[offers["rank"] <= top], on="customer_id"), columns)
    if len(customers) > len(shown):
        everyone = counted(len(customers), "customer")
        st.caption(f"The first {len(shown):,} of {everyone}. The download has them all.")
