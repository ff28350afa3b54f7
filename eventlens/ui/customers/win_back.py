"""The tab “Win back”: the customers who have lapsed, by what the shop stands to lose."""

from typing import Any

import streamlit as st

from eventlens.findings import budget as words
from eventlens.runs import Run
from eventlens.ui import state
from eventlens.ui.customers.contacts import LAST_ORDER, amount, show_list
from eventlens.ui.customers.filters import filter_customers
from eventlens.ui.customers.shop import lapsed_customers, open_shop
from eventlens.ui.display import number, show_table
from eventlens.ui.text import plain
from mmrnn_core.results import RISK_DAYS
from mmrnn_core.statuses import GROUPS

_GROUP_MEANING = """
- **lapsed regular**: has ordered on three days or more, and is silent for over twice the usual gap
- **bought twice**: has ordered on two days, and is silent for as long
- **bought once**: has ordered on one day only, and a second order is overdue
"""
_AT_RISK = f"Their usual figure for {RISK_DAYS} days, times the chance that they stay away."


def show_win_back(run: Run) -> None:
    """The lapsed customers as a list for a mailing, and how many of their kind came back before."""
    shop = open_shop(run)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        lapsed = filter_customers(shop, lapsed_customers(run))
    counts = lapsed["group"].value_counts()
    labels = {group: f"{group.capitalize()} ({counts[group]:,})" for group in GROUPS}
    control = state.some_of("group", labels)
    if groups := st.pills("Group", selection_mode="multi", help=_GROUP_MEANING, **control):
        lapsed = lapsed[lapsed["group"].isin(groups)]

    columns: dict[str, Any] = {"group": "Group"}
    if "revenue_at_risk" in lapsed:
        columns["revenue_at_risk"] = amount("At risk", shop, _AT_RISK)
        columns["past_revenue"] = amount("Spent", shop, "In the whole history, net of returns.")
    else:
        columns["orders_at_risk"] = number("Orders at risk", "%.1f", _AT_RISK)
    columns |= {
        "past_orders": number("Orders", "localized", "For the group, a day’s orders count as one."),
        "last_order": LAST_ORDER,
        "usual_gap": number("Usual gap", "localized", "The median days between their orders."),
        "return_chance": number("Comes back", "percent", f"The chance, in {RISK_DAYS} days."),
    }
    if lapsed.empty:
        st.info("No customer who passes these filters has lapsed.")
    else:
        summary = plain(words.win_back_summary(lapsed, shop.today, shop.currency))
        show_list(shop, lapsed, columns, summary, f"win-back-{shop.today}.csv")
    _show_comebacks(run)


def _show_comebacks(run: Run) -> None:
    if not (tests := open_shop(run).outlook.results.backtests):
        return
    st.write("**Who came back**")
    st.caption(words.outcome_note(longest := tests[-1]))
    left, right = st.columns(2)
    with left:
        show_table(words.outcome_table(longest.statuses), words.OUTCOME_COLUMNS)
    if longest.groups:
        with right:
            columns = words.OUTCOME_COLUMNS | {"status": "Group"}
            show_table(words.outcome_table(longest.groups), columns)
