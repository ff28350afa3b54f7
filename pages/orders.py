"""Error by days since the last order, next baskets and topics."""

import streamlit as st

from eventlens.findings import finding
from eventlens.findings.customers import NO_ITEMS
from eventlens.runs.jobs.baskets import has_baskets
from eventlens.ui.orders.baskets import show_baskets
from eventlens.ui.orders.customer import show_customer
from eventlens.ui.orders.errors import show_errors
from eventlens.ui.orders.topics import show_topics
from eventlens.ui.progress import show_training, show_unfinished
from eventlens.ui.result import result_page, show_finding, show_tabs

if run := result_page("Orders", "baskets"):
    if run.is_finished() and not has_baskets(run):
        st.info(f"{NO_ITEMS} The Customers page says who will order.")
        st.page_link("pages/customers.py", label="Customers", query_params={"run": run.id})
    elif run.is_finished():
        show_finding(finding(run.kind, run.metrics()))
        views = {
            "Error by gap": show_errors,
            "One customer": show_customer,
            "Next baskets": show_baskets,
            "Topics": show_topics,
            "Training": show_training,
        }
        show_tabs(run, views)
    else:
        show_unfinished(run)
