"""The items that a list of customers suggests to each, and the reasons."""

from typing import Any

import pandas as pd
import streamlit as st

from eventlens.runs.jobs.baskets import (
    Shop,
    has_baskets,
)
from eventlens.ui import state
from eventlens.ui.orders import item_labels
from eventlens.ui.text import plain
from eventlens.wording import percent

_HEIGHT = 400  # of a table of ten rows or more


def choose_items(shop: Shop) -> tuple[int, bool]:
    """How many items to list for each customer, and whether only goods."""
    if not has_baskets(shop.run):
        return 1, False
    meaning = "How many the list and the download name for each customer."
    top = st.number_input("Items each", help=meaning, **state.between("top", 1, 10, 3))
    others = shop.items.loc[~shop.items["is_goods"], "item_name"]
    meaning = plain(f"These do not look like goods: {', '.join(others.head(20))}.")
    return top, others.empty or st.toggle("Goods only", help=meaning, **state.linked("goods", True))


def show_reasons(shop: Shop, customer: pd.DataFrame, goods_only: bool) -> None:
    """A card with one customer's likeliest items."""
    if (items := shop.suggestions(customer, goods_only)) is None:
        return
    with st.container(border=True, width=340, height=_HEIGHT, gap="xsmall"):
        st.write(f"**If {plain(customer['customer_id'].iloc[0])} orders**")
        for label, item in zip(item_labels(items), items.to_dict("records"), strict=True):
            badge = "" if item["repeat"] else " :blue-badge[new]"
            st.write(
                f"**{percent(item['probability'])}** {plain(label)}{badge}  \n"
                f":gray[{plain(item['reason'])}]"
            )


def item_columns(shown: pd.DataFrame, top: int) -> dict[str, Any]:
    """Write the reason beside each of the `top` items of a mailing list, and head their columns."""
    columns = {}
    for item in (f"item_{place + 1}" for place in range(top)):
        if item in shown:
            shown[item] = shown[f"{item}_name"] + " (" + shown[f"{item}_reason"] + ")"
            columns[item] = item.replace("_", " ").capitalize()
    return columns


def advice_on_items(shop: Shop) -> str:
    """How to see more of a customer's items."""
    advice = "Tick a customer to see all their likeliest items, and why."
    if shop.model.results.data.level == "category":
        advice += " This run predicts categories: for single items, train one on “Items”."
    return advice
