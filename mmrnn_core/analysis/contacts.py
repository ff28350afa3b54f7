"""Whom to contact about what: the outlook's "when" joined to the baskets' "what"."""

import numpy as np
import pandas as pd

from mmrnn_core.config import require_count

_CLASH = "_in_file"  # ends the name of an attribute that is called like one of our columns
_OF_AN_ITEM = {
    "item": "",
    "item_code": "_code",
    "item_name": "_name",
    "probability": "_probability",
    "new": "_new",
    "reason": "_reason",
}


def contact_list(
    outlook: pd.DataFrame,
    baskets: pd.DataFrame | None = None,
    *,
    attributes: pd.DataFrame | None = None,
    top: int = 3,
) -> pd.DataFrame:
    """The outlook's rows, with each customer's `attributes` and the `top` items of their basket.

    An item's columns are item_1, item_1_probability, item_1_new and item_1_reason, and so on.
    """
    require_count("top", top, least=1)
    contacts = outlook
    if attributes is not None:
        contacts = contacts.merge(attributes, "left", "customer_id", suffixes=("", _CLASH))
    if baskets is None:
        return contacts
    items = baskets.assign(new=(~baskets["repeat"]).astype("boolean")).set_index("customer_id")
    places = items.groupby("customer_id", observed=True).cumcount()
    items = items.filter(list(_OF_AN_ITEM))
    for place in range(min(top, places.max() + 1 if len(places) else 0)):
        names = {column: f"item_{place + 1}{ending}" for column, ending in _OF_AN_ITEM.items()}
        chosen = items[places.to_numpy() == place].rename(columns=names)
        contacts = contacts.merge(chosen, "left", "customer_id", suffixes=(_CLASH, ""))
    return contacts


def likely_buyers(outlook: pd.DataFrame, chances: pd.DataFrame) -> pd.DataFrame:
    """The outlook's rows with `Model.item_chances`, those likeliest to buy the item first.

    `buy_probability` is for the whole horizon: an order must come, and it or one of those that
    follow, a Poisson number, must hold the item. `in_next_order` is the chance given an order.
    """
    item = chances.rename(columns={"probability": "in_next_order"}).assign(new=~chances["repeat"])
    item = item.drop(columns=["repeat", "gap_days"])
    buyers = outlook.merge(item, on="customer_id", suffixes=(_CLASH, ""))
    if "probability" not in outlook:
        return buyers.sort_values("in_next_order", ascending=False, ignore_index=True)
    ordering, each = buyers["probability"], buyers["in_next_order"]
    further = (buyers["expected_orders"] / ordering - 1).fillna(0)
    buyers["buy_probability"] = ordering * (1 - (1 - each) * np.exp(-further * each))
    return buyers.sort_values("buy_probability", ascending=False, kind="stable", ignore_index=True)
