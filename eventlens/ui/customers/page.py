"""The Customers page: its finding, and the tabs that a run's data allows."""

import streamlit as st

from eventlens.findings.orders import (
    NO_ITEMS,
    outlook_finding,
)
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import (
    has_baskets,
)
from eventlens.ui.customers.backtest import show_backtest
from eventlens.ui.customers.buyers import show_buyers
from eventlens.ui.customers.contacts import show_contacts
from eventlens.ui.customers.new_items import show_new_items
from eventlens.ui.customers.refresh import show_refresh
from eventlens.ui.customers.shop import open_shop
from eventlens.ui.result import show_finding, show_tabs
from eventlens.ui.text import plain


def show_customers(run: Run) -> None:
    """What a finished run's outlook found, and the tabs that its data allows."""
    shop = open_shop(run)
    views = {"Whom to contact": show_contacts}
    if has_baskets(run):
        views["Who will buy an item"] = show_buyers
        views["New items"] = show_new_items
    if shop.why_no_outlook:
        st.info(plain(shop.why_no_outlook), icon=":material/event_busy:")
    else:
        show_finding(outlook_finding(shop.outlook.results))
        views |= {"Add later orders": show_refresh, "Backtest": show_backtest}
    if not has_baskets(run):
        st.caption(NO_ITEMS)
    if shop.is_backtest:
        st.caption(f"This run is a backtest, so its lists are as they stood on {shop.today}.")
    show_tabs(run, views)
