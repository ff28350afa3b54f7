"""The Customers page: the tabs that a run's data allows."""

import streamlit as st

from eventlens.findings.orders import NO_ITEMS
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import (
    has_baskets,
)
from eventlens.ui.customers.backtest import show_backtest
from eventlens.ui.customers.budget import show_budget
from eventlens.ui.customers.buyers import show_buyers
from eventlens.ui.customers.contacts import show_contacts
from eventlens.ui.customers.new_items import show_new_items
from eventlens.ui.customers.refresh import show_refresh
from eventlens.ui.customers.shop import open_shop
from eventlens.ui.customers.win_back import show_win_back
from eventlens.ui.result import show_tabs
from eventlens.ui.text import plain


def show_customers(run: Run) -> None:
    """The tabs that a finished run's data allows. The budget comes first."""
    shop = open_shop(run)
    views = {"Whom to contact": show_contacts}
    if shop.why_no_outlook:
        st.info(plain(shop.why_no_outlook), icon=":material/event_busy:")
    else:
        views = {"Budget": show_budget, **views, "Win back": show_win_back}
    if has_baskets(run):
        views |= {"Who will buy an item": show_buyers, "New items": show_new_items}
    if not shop.why_no_outlook:
        views |= {"Add later orders": show_refresh, "Backtest": show_backtest}
    if not has_baskets(run):
        st.caption(NO_ITEMS)
    if shop.is_backtest:
        st.caption(f"This run is a backtest, so its lists are as they stood on {shop.today}.")
    show_tabs(run, views)
