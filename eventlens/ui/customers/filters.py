"""The controls that every list of customers shares: the horizon, attributes and statuses."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.findings.orders import (
    horizon_warning,
)
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import (
    Shop,
)
from eventlens.ui import state
from eventlens.ui.chooser import choose_names
from eventlens.ui.customers.shop import customer_outlook, open_shop
from eventlens.ui.text import plain
from mmrnn_core.contacts import CLASH_SUFFIX
from mmrnn_core.forecasts import HORIZON, LONGEST_HORIZON
from mmrnn_core.statuses import STATUSES

STATUS_MEANING = """
- **new**: has ordered on one day only, not long ago
- **on schedule**: under three quarters of their usual gap has passed
- **due**: about their usual gap has passed
- **overdue**: over a quarter more than their usual gap has passed
- **probably gone**: overdue, with under one chance in four of coming back
- **bought once**: has ordered on one day only, and a second order is overdue
"""
_MOST_ATTRIBUTES = 3  # in a table on screen; downloads have all


def choose_days() -> int:
    """A control for the horizon."""
    meaning = "The chances are for this many days after the history’s last."
    control = state.between("days", 1, LONGEST_HORIZON, HORIZON)
    return st.number_input("Horizon, in days", help=meaning, width=150, **control)


def choose_customers(run: Run) -> tuple[pd.DataFrame, int]:
    """The outlook of those who pass the filters, and its horizon."""
    shop, days, statuses = open_shop(run), HORIZON, []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not shop.why_no_outlook:
            days = choose_days()
        customers = filter_customers(shop, customer_outlook(run, days))
    if not shop.why_no_outlook:
        counts = customers["status"].value_counts()
        labels = {status: f"{status.capitalize()} ({counts[status]:,})" for status in STATUSES}
        statuses = st.pills(
            "Status",
            selection_mode="multi",
            help=STATUS_MEANING,
            **state.some_of("status", labels),
        )
        if warning := horizon_warning(shop.outlook.results, days):
            st.warning(warning)
    return shop.select(customers, statuses, {}), days


def filter_customers(shop: Shop, customers: pd.DataFrame) -> pd.DataFrame:
    """Controls for attributes and a search, and the `customers` who pass them."""
    customers = shop.select(customers, (), _choose_attributes(shop))
    sought = st.text_input(
        "Search", placeholder="An id or an attribute", width=200, **state.linked("search", "")
    ).strip()
    if not sought:
        return customers
    cells = shop.attributes.reset_index()
    found = cells.apply(lambda it: it.str.contains(sought, case=False, regex=False)).any(axis=1)
    return customers[customers["customer_id"].isin(cells.loc[found, "customer_id"])]


def _choose_attributes(shop: Shop) -> dict[str, list[str]]:
    """A choice of values for each attribute that is asked for."""
    if not (names := _varying_attributes(shop)):
        return {}
    asked = st.multiselect(
        "Filter by",
        placeholder="An attribute",
        help="The file’s columns that stay the same from order to order of a customer.",
        width=240,
        **state.some_of("by", names),
    )
    where = {}
    for name in asked:
        values = shop.attributes[name].value_counts().index
        with st.container(width=240):
            where[name] = choose_names(
                plain(name), values, f"where.{name}", "Keep those with any of these.", blank="Any"
            )
    return {name: values for name, values in where.items() if values}


def attribute_columns(shop: Shop, table: pd.DataFrame) -> dict[str, Any]:
    """The first attributes that tell customers apart, under the names that they have in `table`."""
    names = _varying_attributes(shop)[:_MOST_ATTRIBUTES]
    return {it + CLASH_SUFFIX if it + CLASH_SUFFIX in table else it: it for it in names}


def _varying_attributes(shop: Shop) -> list[str]:
    return [name for name, values in shop.attributes.items() if values.nunique(dropna=False) > 1]
