"""Error by days since the last order, next baskets and topics."""

import streamlit as st

from eventlens.findings import finding
from eventlens.findings.orders import NO_ITEMS
from eventlens.runs.jobs.baskets import has_baskets
from eventlens.ui import session
from eventlens.ui.orders import show_baskets, show_customer, show_errors, show_topics
from eventlens.ui.result import result_page, show_finding, show_tabs
from eventlens.ui.training import show_training, show_unfinished

if run := result_page("Orders", "baskets"):
    if run.is_finished() and not has_baskets(run):
        st.info(f"{NO_ITEMS} The Customers page says who will order.")
        st.page_link("pages/customers.py", label="Customers", query_params={"run": run.id})
    elif run.is_finished():
        show_finding(finding(run))
        views = {
            "Error by gap": show_errors,
            "One customer": show_customer,
            "Next baskets": show_baskets,
        }
        if session.baskets(run).has_topics:
            views["Topics"] = show_topics
        show_tabs(run, views | {"Training": show_training})
    else:
        show_unfinished(run)
