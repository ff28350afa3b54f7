"""Whom to contact about what: the outlook's "when" joined to the baskets' "what"."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmrnn_core.config import require_count
from mmrnn_core.data.table import OPTIONAL_COLUMNS, REQUIRED_COLUMNS, local_times, parse_day

CLASH_SUFFIX = "_in_file"  # for an attribute that is called like one of our columns
_ITEM_SUFFIXES = {
    "item": "",
    "item_code": "_code",
    "item_name": "_name",
    "probability": "_probability",
    "new": "_new",
    "reason": "_reason",
}
# A column describes the customer if this share of returning customers have a single value in it.
_STEADY_SHARE = 0.75  # less than all, since some move house
_MOST_SAMPLED = 2000  # returning customers by whom a column is judged


def contact_list(
    outlook: pd.DataFrame,
    baskets: pd.DataFrame | None = None,
    *,
    new_items: pd.DataFrame | None = None,
    attributes: pd.DataFrame | None = None,
    top: int = 3,
) -> pd.DataFrame:
    """Make a mailing list: a row for each customer, with their likeliest items.

    Args:
        outlook: Rows of `Outlook.predict`, or any table with a customer_id.
        baskets: The table of `Model.next_baskets`.
        new_items: The table of `Model.new_items`.
        attributes: Further columns, such as an address, by customer_id.
        top: How many items of each table to give each customer.

    Returns:
        The outlook's rows with the attributes, and the columns item_1, item_1_probability,
        item_1_new and item_1_reason, and so on for each further item. Then come new_item_1,
        new_item_1_probability and new_item_1_reason, and so on.
    """
    require_count("top", top, least=1)
    contacts = outlook
    if attributes is not None:
        contacts = contacts.merge(attributes, "left", "customer_id", suffixes=("", CLASH_SUFFIX))
    if baskets is not None:
        baskets = baskets.assign(new=(~baskets["repeat"]).astype("boolean"))
        contacts = _with_items(contacts, baskets, "item", top)
    if new_items is not None:
        contacts = _with_items(contacts, new_items, "new_item", top)
    return contacts


def _with_items(contacts: pd.DataFrame, items: pd.DataFrame, name: str, top: int) -> pd.DataFrame:
    """Each customer's first `top` items, side by side."""
    items = items.set_index("customer_id").filter(list(_ITEM_SUFFIXES))
    places = items.groupby("customer_id", observed=True).cumcount()
    for place in range(min(top, places.max() + 1 if len(places) else 0)):
        names = {column: f"{name}_{place + 1}{ending}" for column, ending in _ITEM_SUFFIXES.items()}
        chosen = items[places.to_numpy() == place].rename(columns=names)
        contacts = contacts.merge(chosen, "left", "customer_id", suffixes=(CLASH_SUFFIX, ""))
    return contacts


def likely_buyers(outlook: pd.DataFrame, chances: pd.DataFrame) -> pd.DataFrame:
    """Rank customers by their chance of buying one item within the outlook's horizon.

    An order must come, and it or one of those that follow, a Poisson number, must hold the item.

    Args:
        outlook: Rows of `Outlook.predict`.
        chances: The table of `Model.item_chances`.

    Returns:
        The outlook's rows, the likeliest buyer first, with the columns item, in_next_order (the
        chance given an order), reason, new and buy_probability.
    """
    item = chances.rename(columns={"probability": "in_next_order"}).assign(new=~chances["repeat"])
    item = item.drop(columns=["repeat", "gap_days"])
    buyers = outlook.merge(item, on="customer_id", suffixes=(CLASH_SUFFIX, ""))
    if "probability" not in outlook:
        return buyers.sort_values("in_next_order", ascending=False, ignore_index=True)
    ordering, each = buyers["probability"], buyers["in_next_order"]
    further = (buyers["expected_orders"] / ordering - 1).fillna(0)
    buyers["buy_probability"] = ordering * (1 - (1 - each) * np.exp(-further * each))
    return buyers.sort_values("buy_probability", ascending=False, kind="stable", ignore_index=True)


def customer_attributes(orders: pd.DataFrame) -> pd.DataFrame:
    """The table's further columns that describe the customer, such as an address.

    Returns each customer's latest values as text, indexed by `customer_id`.
    """
    names = list(orders.columns.difference(REQUIRED_COLUMNS + OPTIONAL_COLUMNS, sort=False))
    firsts = orders.drop_duplicates(["customer_id", "order_id"]).sort_values("time", kind="stable")
    by_customer = firsts.groupby("customer_id", observed=True)[names]
    is_repeated = by_customer.count() > 1  # [customers, columns]: filled in on two orders or more
    sampled = is_repeated.index[is_repeated.any(axis=1)][:_MOST_SAMPLED]
    lines = orders[orders["customer_id"].isin(sampled)]
    values = lines.groupby("customer_id", observed=True)[names].nunique().where(is_repeated)
    steady = [name for name in names if (values[name].dropna() == 1).mean() >= _STEADY_SHARE]
    latest = by_customer.last()[steady].astype("str")
    return latest.set_axis(latest.index.astype("str"))


@dataclass(frozen=True)
class BuyersScore:
    """How a list of an item's likeliest buyers did, beside a list of its usual buyers."""

    contacted: int  # the length of both lists
    stated: float  # the buyers that the first expected
    bought: int
    usual_buyers_bought: int


def score_buyers(
    buyers: pd.DataFrame, lines: pd.DataFrame, as_of: str, days: int, top: int
) -> BuyersScore:
    """How many of the `top` of `likely_buyers` bought the item in the `days` after `as_of`.

    `lines` are all those of the item. The baseline takes the customers who had bought it in the
    most orders, and the latest among equals.
    """
    after = local_times(lines).astype("datetime64[D]").astype(int) - parse_day(as_of)
    ids = buyers["customer_id"]
    bought = ids.isin(lines.loc[(after > 0) & (after <= days), "customer_id"].astype("str"))
    earlier = lines[after <= 0].astype({"customer_id": "str"}).groupby("customer_id")
    habits = earlier.agg(orders=("order_id", "nunique"), last=("time", "max"))
    # Where too few ever bought it, the baseline goes on with those likeliest to order at all.
    rivals = buyers[["customer_id", "probability"]].join(habits, "customer_id")
    usual = rivals.sort_values(["orders", "last", "probability"], ascending=False).index[:top]
    return BuyersScore(
        contacted=len(usual),
        stated=float(buyers["buy_probability"].head(top).sum()),
        bought=int(bought.head(top).sum()),
        usual_buyers_bought=int(bought[usual].sum()),
    )
