"""The orders of guests, who are nobody to forecast but still part of the shop's revenue."""

import numpy as np
import pandas as pd

from mmrnn_core.data.returns import is_credit
from mmrnn_core.data.table import (
    OPTIONAL_COLUMNS,
    REQUIRED_COLUMNS,
    append_lines,
    has_amounts,
    is_dated,
    is_day,
    is_guest,
    local_times,
    quantities,
)

HASHED = "guest-"  # before the hash that stands for the id of a guest's order


def guest_totals(transactions: pd.DataFrame) -> pd.DataFrame | None:
    """Sum up the orders of guests by day.

    Args:
        transactions: Order lines, of which those of the customer "(guest)" are counted.

    Returns:
        The columns day, orders and, if there are amounts, revenue, for each day that has any. A
        return counts on the day that it came. None if there are no guests, or no dates.
    """
    orders = _guest_orders(transactions)
    if orders.empty or not is_dated(orders):
        return None
    totals = pd.DataFrame({"orders": orders["quantity"] > 0})
    if has_amounts(transactions):
        totals["revenue"] = orders["amount"]
    days = local_times(orders).astype("datetime64[D]").astype("datetime64[s]")
    return totals.groupby(days).sum().round(6).rename_axis("day").reset_index()


def without_personal_data(transactions: pd.DataFrame) -> pd.DataFrame:
    """The transactions with nothing more of returns and guests than a history needs.

    A return loses the file's further columns. A guest's order becomes one line, with its time, its
    amount and a hash of its id, by which a later export can replace it.
    """
    texts = transactions.select_dtypes(["category", "str"]).columns
    further = texts.difference([*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS])
    if (returns := quantities(transactions) < 0).any():
        transactions = transactions.assign(**{it: transactions[it].mask(returns) for it in further})
    if not (guests := is_guest(transactions)).any():
        return transactions
    orders = _guest_orders(transactions, with_cancelled=True)
    ids = orders["order_id"].astype("str").str.removeprefix(orders["customer_id"].iloc[0] + "/")
    hashed = HASHED + pd.Series(hash_ids(ids), ids.index).astype("str")
    orders["order_id"] = ids.where(ids.str.fullmatch(r"\d{4}-\d\d-\d\d"), hashed)
    return append_lines(transactions[~guests], orders)


def hash_ids(ids: pd.Series) -> np.ndarray:
    """A number for each id of an order, which is the same for the text that stands for it.

    It is the same for "#0012" and "12" too, as a spreadsheet may turn the one into the other.
    """
    hashes = pd.util.hash_array(ids.str.lstrip("#0").to_numpy(object), categorize=False)
    is_hashed = ids.str.fullmatch(rf"{HASHED}\d{{1,19}}").to_numpy(bool)
    hashes = (hashes >> np.uint64(2)).astype(np.int64)
    hashes[is_hashed] = ids[is_hashed].str.removeprefix(HASHED).astype(np.int64)
    return hashes


def _guest_orders(transactions: pd.DataFrame, with_cancelled: bool = False) -> pd.DataFrame:
    """A line for each order, with the quantity 1, and for each return, with -1.

    A credit for no product is a cost rather than a return, such as a marketplace's fee, and an
    order for no money is a correction of the stock. They have the quantity 0, as if cancelled.
    """
    lines = transactions[is_guest(transactions)]
    columns = ["customer_id", "order_id", "time", "utc_offset", "quantity", "amount"]
    signs = np.sign(lines.get("quantity", pd.Series(1.0, lines.index)))
    if "item" in lines:
        signs = signs.mask(is_credit(lines) & lines["item"].notna(), 0)
    lines = lines.filter(columns).assign(quantity=signs)
    if is_priced := has_amounts(transactions):
        lines["quantity"] = signs.mask(lines["amount"] == 0, 0)
    # Without ids of their own, the guests of one day are told apart by the time.
    ids = lines["order_id"].astype("category")
    by_day = np.append(is_day(ids.cat.categories), False)[ids.cat.codes]
    moments = lines["time"].where(by_day | (signs < 0))
    groups = lines.groupby([ids, moments, lines["quantity"]], dropna=False, sort=False)
    orders = groups.head(1).reset_index(drop=True)
    if is_priced:
        orders["amount"] = groups["amount"].sum(min_count=1).round(6).to_numpy()
    return orders if with_cancelled else orders[orders["quantity"] != 0]
