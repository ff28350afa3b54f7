"""The items that a list of customers suggests to each, and the reasons."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.runs.jobs.baskets import Shop, basket_results, has_baskets
from eventlens.ui import state
from eventlens.ui.items import show_fees
from eventlens.ui.orders import item_labels
from eventlens.ui.text import plain
from eventlens.wording import percent

_HEIGHT = 400  # of a table of ten rows or more


def choose_items(shop: Shop) -> int:
    """How many items to list for each customer."""
    if not has_baskets(shop.run):
        return 1
    meaning = "How many the list and the download name for each customer."
    return st.number_input("Items each", help=meaning, width=150, **state.between("top", 1, 10, 3))


def show_reasons(shop: Shop, customer: pd.DataFrame) -> None:
    """A card with one customer's likeliest items, and the likeliest that are new to them."""
    if (items := shop.suggestions(customer)) is None:
        return
    with st.container(border=True, width=340, height=_HEIGHT, gap="xsmall"):
        st.write(f"**If {plain(customer['customer_id'].iloc[0])} orders**")
        if (new_items := shop.new_suggestions(customer)) is None:
            _show_items(items)
            return
        for tab, listed in zip(
            st.tabs(["Likeliest", "New to them"]), (items, new_items), strict=True
        ):
            with tab:
                _show_items(listed)


def _show_items(items: pd.DataFrame) -> None:
    if items.empty:
        st.caption("There is nothing to suggest.")
    for label, item in zip(item_labels(items), items.to_dict("records"), strict=True):
        badge = "" if item.get("repeat", True) else " :blue-badge[new]"
        st.write(
            f"**{percent(item['probability'])}** {plain(label)}{badge}  \n"
            f":gray[{plain(item['reason'])}]"
        )


def item_columns(shown: pd.DataFrame, top: int) -> dict[str, Any]:
    """Head the columns of a mailing list's `top` items and first new one, and add their reasons."""
    headings = {f"item_{place}": f"Item {place}" for place in range(1, top + 1)}
    headings["new_item_1"] = "New to them"
    columns = {item: heading for item, heading in headings.items() if f"{item}_reason" in shown}
    for item in columns:
        shown[item] = shown[f"{item}_name"] + " (" + shown[f"{item}_reason"] + ")"
    return columns


def show_advice(shop: Shop) -> None:
    """How to see more of a customer's items, and which are never among them."""
    advice = "Tick a customer to see all their likeliest items, and why."
    if basket_results(shop.run).data.level == "category":
        advice += " This run predicts categories: for single items, train one on “Items”."
    st.caption(advice)
    fees = shop.named(pd.DataFrame({"item": shop.fees}, dtype="str"))
    show_fees(shop.run, list(item_labels(fees)))
