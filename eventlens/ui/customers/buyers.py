"""The other way round: from an item to the customers likeliest to buy it."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.findings.customers import buyers_summary
from eventlens.intake.clock import local_times
from eventlens.runs import Run
from eventlens.runs.jobs.shop import Shop
from eventlens.ui import state
from eventlens.ui.chooser import choose_name
from eventlens.ui.customers import loaded
from eventlens.ui.customers.filters import attribute_columns, choose_customers, item_labels
from eventlens.ui.tables import download_table, number, show_table
from eventlens.wording import counted
from mmrnn_core.evaluation.outlook import score_buyers

_CONTACTED = 100
_HISTORIES = {"all": "Everyone", "before": "Bought it before", "new": "New to it"}


def show_buyers(run: Run) -> None:
    shop = loaded.shop(run)
    level = shop.model.metrics["data"]["level"]
    items = shop.items["item"].set_axis(item_labels(shop.items))
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        label = choose_name(level.capitalize(), items.index, "item", "Best sellers come first.")
    who = right.segmented_control("Who", required=True, **state.one_of("who", _HISTORIES))
    customers, days = choose_customers(run)
    if label is None:
        return
    buyers = shop.buyers(customers, loaded.item_chances(run, items[label]))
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
        st.caption(_test(shop, buyers, shop.orders[level] == items[label], days))


def _test(shop: Shop, buyers: pd.DataFrame, is_item: pd.Series, days: int) -> str:
    if not (shop.is_backtest and shop.today):
        return "To see how such a list does beside the item’s usual buyers, train a backtest."
    covered = min(days, (local_times(shop.orders).max() - pd.Timestamp(shop.today)).days)
    scores = score_buyers(buyers, shop.orders[is_item], shop.today, covered, _CONTACTED)
    expected = f", where {scores['stated']:.0f} were expected" if covered == days else ""
    return (
        f"On the calendar, {scores['bought']} of the first {scores['contacted']} bought it within "
        f"{counted(covered, 'day')}{expected}. Of as many who had bought it most often, "
        f"{scores['usual_buyers_bought']} did."
    )
