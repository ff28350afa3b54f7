"""A run's history and its forecasts in memory, until an upload changes the history."""

from typing import Any

import pandas as pd
import streamlit as st

import mmrnn_core
from eventlens.findings.orders import horizon_warning
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import Shop, refreshes
from eventlens.ui import state
from eventlens.ui.chooser import choose_names
from eventlens.ui.session import identity, per_run
from eventlens.ui.text import plain
from mmrnn_core.analysis.customers import STATUSES
from mmrnn_core.outlook import HORIZON, LONGEST_HORIZON

# MERGED loaded
# A run's history and its forecasts in memory, until an upload changes the history.


def _version(run: Run) -> str:
    return " ".join([identity(run), *(each.id for each in refreshes(run))])


@st.cache_resource(max_entries=3, show_spinner="Opening the run", hash_funcs={Run: _version})
def shop_loaded(run: Run) -> Shop:
    return Shop.of(run) if refreshes(run) else as_trained(run)


@per_run
def as_trained(run: Run) -> Shop:
    return Shop.as_trained(run)


@st.cache_resource(max_entries=8, show_spinner="Forecasting", hash_funcs={Run: _version})
def customers_loaded(run: Run, days: int) -> pd.DataFrame:
    return shop_loaded(run).customers(days)


@st.cache_resource(max_entries=8, show_spinner="Forecasting", hash_funcs={Run: _version})
def item_chances(run: Run, item: str) -> pd.DataFrame:
    return shop_loaded(run).item_chances(item)


@st.cache_resource(max_entries=8, show_spinner="Testing this horizon", hash_funcs={Run: identity})
def backtest(run: Run, days: int) -> dict[str, Any] | None:
    """For another horizon than the one that training tested."""
    as_of, seed = run.config.get("as_of"), run.config["seed"]
    return mmrnn_core.fit_outlook(
        as_trained(run).orders, days=days, as_of=as_of, seed=seed
    ).metrics["backtest"]


# MERGED filters
# The controls that both lists share: the horizon, statuses and attributes.

STATUS_MEANING = """
- **new**: has ordered on one day only, not long ago
- **on schedule**: under three quarters of their usual gap has passed
- **due**: about their usual gap has passed
- **overdue**: over a quarter more than their usual gap has passed
- **probably gone**: overdue, and under half as likely to come back as this shop’s customers are
"""
_MOST_ATTRIBUTES = 3  # in a table on screen; downloads have all


def choose_days() -> int:
    meaning = "The chances are for this many days after the history’s last."
    control = state.between("days", 1, LONGEST_HORIZON, HORIZON)
    return st.number_input("Horizon, in days", help=meaning, width=150, **control)


def choose_customers(run: Run) -> tuple[pd.DataFrame, int]:
    """The outlook of those who pass the filters, and its horizon."""
    shop, days, statuses = shop_loaded(run), HORIZON, []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not isinstance(shop.outlook, str):
            days = choose_days()
        where = _choose_attributes(shop)
        sought = st.text_input(
            "Search", placeholder="An id or an attribute", width=200, **state.linked("search", "")
        ).strip()
    customers = shop.select(customers_loaded(run, days), (), where)
    if sought:
        cells = shop.attributes.reset_index()
        found = cells.apply(lambda it: it.str.contains(sought, case=False, regex=False)).any(axis=1)
        customers = customers[customers["customer_id"].isin(cells.loc[found, "customer_id"])]
    if not isinstance(shop.outlook, str):
        counts = customers["status"].value_counts()
        labels = {status: f"{status.capitalize()} ({counts[status]:,})" for status in STATUSES}
        statuses = st.pills(
            "Status", selection_mode="multi", help=STATUS_MEANING, **state.some_of("status", labels)
        )
        if warning := horizon_warning(shop.outlook.metrics, days):
            st.warning(warning)
    return shop.select(customers, statuses, {}), days


def attribute_columns(shop: Shop, table: pd.DataFrame) -> dict[str, Any]:
    """The first attributes that tell customers apart, under the names that they have in `table`."""
    names = _telling(shop)[:_MOST_ATTRIBUTES]
    return {f"{it}_in_file" if f"{it}_in_file" in table else it: it for it in names}


def item_labels(items: pd.DataFrame) -> pd.Series:
    """Labels that hold the name and the code, so that typing either finds an item."""
    names = items["item_name"].where(items["item"] == items["item_code"], items["item"])
    return (names + " · " + items["item_code"].where(names != items["item_code"])).fillna(names)


def _telling(shop: Shop) -> list[str]:
    return [name for name, values in shop.attributes.items() if values.nunique(dropna=False) > 1]


def _choose_attributes(shop: Shop) -> dict[str, list[str]]:
    """A choice of values for each attribute that is asked for."""
    if not (names := _telling(shop)):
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
