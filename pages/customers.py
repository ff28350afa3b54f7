"""Who will order, who is overdue and who has left, and what to offer each."""

from functools import partial

import streamlit as st

from eventlens.findings.orders import NO_ITEMS, outlook_finding
from eventlens.runs.jobs.baskets import has_baskets
from eventlens.ui import shop as loaded
from eventlens.ui.customers import show_backtest, show_buyers, show_contacts, show_refresh
from eventlens.ui.result import result_page, show_finding, show_tabs
from eventlens.ui.text import plain
from eventlens.ui.training import show_unfinished

if run := result_page("Customers", "baskets"):
    if run.is_finished():
        shop = loaded.shop_loaded(run)
        outlook = shop.outlook
        views = {"Whom to contact": show_contacts}
        if has_baskets(run):
            views["Who will buy an item"] = show_buyers
        if isinstance(outlook, str):
            st.info(plain(outlook), icon=":material/event_busy:")
        else:
            show_finding(outlook_finding(outlook.metrics))
            views["Add later orders"] = show_refresh
            views["Backtest"] = partial(show_backtest, stored=outlook.metrics["backtest"])
        if not has_baskets(run):
            st.caption(NO_ITEMS)
        if shop.is_backtest:
            st.caption(f"This run is a backtest, so its lists are as they stood on {shop.today}.")
        show_tabs(run, views)
    else:
        show_unfinished(run)
