"""The tab “Who will buy an item”."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.findings.orders import buyers_summary
from eventlens.intake.clock import local_times
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import Shop, basket_results
from eventlens.ui import state
from eventlens.ui.chooser import choose_name
from eventlens.ui.customers.filters import attribute_columns, choose_customers
from eventlens.ui.customers.shop import history_version, open_shop
from eventlens.ui.display import download_table, number, show_table
from eventlens.ui.orders import item_labels
from eventlens.wording import counted
from mmrnn_core.contacts import score_buyers

_CONTACTED = 100  # an item's likeliest buyers, by whom a backtest scores the list
_HISTORIES = {"all": "Everyone", "before": "Bought it before", "new": "New to it"}


def show_buyers(run: Run) -> None:
    """From an item to the customers who are likeliest to buy it."""
    shop = open_shop(run)
    level = basket_results(run).data.level
    goods = shop.items[shop.items["is_goods"]]
    items = goods["item"].set_axis(item_labels(goods))
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        label = choose_name(level.capitalize(), items.index, "item", "Best sellers come first.")
    who = right.segmented_control("Who", required=True, **state.one_of("who", _HISTORIES))
    customers, days = choose_customers(run)
    if label is None:
        return
    buyers = shop.buyers(customers, _item_chances(run, items[label]))
    buyers = buyers if who == "all" else buyers[buyers["new"] == (who == "new")]
    if buyers.empty:
        st.info("No customer passes these filters.")
        return

    columns: dict[str, Any] = {"customer_id": st.column_config.TextColumn("Customer", pinned=True)}
    summary = "By the chance that their next order holds it, whenever that comes."
    if has_outlook := "buy_probability" in buyers:
        summary = buyers_summary(buyers, shop.today, days)
        columns |= {
            "buy_probability": number("Buys it", "percent", "The chance, within the horizon."),
            "status": "Status",
            "probability": number("Orders at all", "percent", "The chance, within the horizon."),
        }
    columns |= {
        "in_next_order": number("If they order", "percent", "The chance that the order holds it."),
        "new": "New to them",
        "reason": "Why",
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        st.write(summary)
        download_table("Mailing list", buyers, label, "buyers.csv")
    show_table(buyers, columns | attribute_columns(shop, buyers))
    if has_outlook:
        st.caption(_buyers_test(shop, buyers, shop.orders[level] == items[label], days))


def _buyers_test(shop: Shop, buyers: pd.DataFrame, is_item: pd.Series, days: int) -> str:
    if not (shop.is_backtest and shop.today):
        return "To see how such a list does beside the item’s usual buyers, train a backtest."
    covered = min(days, (local_times(shop.orders).max() - pd.Timestamp(shop.today)).days)
    scores = score_buyers(buyers, shop.orders[is_item], shop.today, covered, _CONTACTED)
    expected = f", where {scores.stated:.0f} were expected" if covered == days else ""
    return (
        f"On the calendar, {scores.bought} of the first {scores.contacted} bought it within "
        f"{counted(covered, 'day')}{expected}. Of as many who had bought it most often, "
        f"{scores.usual_buyers_bought} did."
    )


@st.cache_resource(max_entries=8, show_spinner="Forecasting", hash_funcs={Run: history_version})
def _item_chances(run: Run, item: str) -> pd.DataFrame:
    return open_shop(run).item_chances(item)
