"""From transactions to purchases: a return takes back the purchase that it undoes.

Transactions have each purchase as it was made and each return on its own date, so they can be cut
at any date and say what was known then.
"""

import numpy as np
import pandas as pd

from mmrnn_core.data.fees import fee_lines
from mmrnn_core.data.table import (
    REQUIRED_COLUMNS,
    append_lines,
    codes_of,
    has_amounts,
    has_items,
    is_dated,
    is_purchase,
    is_return,
    local_times,
    quantities,
)

_LOOK_BACK = 100  # lines, among which the purchase of a return is sought
_PLACE = "_place"  # of a line that is set aside: how many that are not come before it
_NOTHING = 1e-9  # all that rounding leaves
_HALF_A_PENNY = 0.005


def net_of_returns(transactions: pd.DataFrame, cut: int | None = None) -> pd.DataFrame:
    """Take the returns off the purchases that they undo.

    Args:
        transactions: Order lines, of which those with a negative quantity are returns.
        cut: For a backtest, a day since 1970. No return after it touches a purchase up to it.

    Returns:
        The purchases of known customers of which anything is left, each with the quantity and the
        amount that are left.
    """
    if (purchases := is_purchase(transactions)).all():
        return transactions
    left = shares_left(transactions)
    if cut is not None and is_dated(transactions):
        known = local_times(transactions) < np.datetime64(cut + 1, "D")
        left[known] = shares_left(transactions[known])
    return scaled(transactions, left)[purchases & (left[:, 0] > 0)]


def shares_left(transactions: pd.DataFrame) -> np.ndarray:
    """[lines, 2] the share of each line's quantity, and of its amount, that no return takes."""
    left = np.ones((len(transactions), 2))
    returns = is_return(transactions)
    if not returns.any():
        return left
    is_counted = not np.isin(pd.unique(quantities(transactions)), (-1, 0, 1)).all()
    rows = _within_reach(transactions, returns, is_counted) & (returns | is_purchase(transactions))
    lines = _lines(
        transactions.filter([*REQUIRED_COLUMNS, "item_name", "quantity", "amount"])[rows]
    )
    kept, credits = _by_item(lines, is_counted)
    shares = kept[:, None] * _by_money(lines.assign(amount=lines["amount"] * kept), credits)
    left[rows] = np.where(shares > _NOTHING, shares, 0)
    return left


def scaled(transactions: pd.DataFrame, left: np.ndarray) -> pd.DataFrame:
    """The lines with these `shares_left` of their quantities and amounts."""
    columns = {}
    names = ["quantity", "amount"] if has_amounts(transactions) else ["quantity"]
    for name, shares in zip(names, left.T, strict=False):
        if (partial := shares < 1).any():
            values = columns[name] = transactions[name].to_numpy(float, True, np.nan)
            values[partial] = (values[partial] * shares[partial]).round(6)
    return transactions.assign(**columns)


def set_aside(transactions: pd.DataFrame, left: np.ndarray) -> pd.DataFrame:
    """The lines that `with_set_aside` needs beside the net purchases, given the `shares_left`.

    They are those that are no purchases, and an order's lines of an item that a return touches.
    """
    purchases = is_purchase(transactions)
    apart = ~purchases | _alike(
        _pairs(transactions, "order_id"), (left < 1).any(axis=1) & purchases
    )
    return transactions[apart].assign(**{_PLACE: np.cumsum(~apart)[apart]})


def with_set_aside(purchases: pd.DataFrame, aside: pd.DataFrame) -> pd.DataFrame:
    """The transactions of which these net purchases are left, in their order."""
    both = append_lines(purchases, aside.drop(columns=_PLACE, errors="ignore"))
    ours, theirs = np.split(_pairs(both, "order_id"), [len(purchases)])
    untouched = np.flatnonzero(~pd.Series(ours).isin(theirs[is_purchase(aside)]))
    places = np.fmin(aside.reindex(columns=[_PLACE])[_PLACE], len(untouched)).to_numpy(int)
    rows = np.insert(untouched, places, np.arange(len(purchases), len(both)))
    return both.take(rows).reset_index(drop=True)


def is_foreign_return(transactions: pd.DataFrame) -> np.ndarray:
    """Which lines are returns by a customer, or of a product, that no earlier purchase has."""
    returns = is_return(transactions)
    if not returns.any():
        return returns
    times = transactions["time"]
    bought = times.where(is_purchase(transactions))
    has_ordered, is_sold = (
        (bought.groupby(codes_of(transactions[name])).transform("min") <= times).to_numpy()
        for name in ("customer_id", "item")
    )
    return returns & ~(has_ordered & (is_sold | is_credit(transactions)))


def is_credit(transactions: pd.DataFrame) -> np.ndarray:
    """Which lines give money back for no product: for nothing named, postage or a discount."""
    returns = quantities(transactions) < 0
    if not has_items(transactions):
        return returns
    names = transactions.filter(["item", "item_name"])
    named = np.any([fee_lines(column) for _, column in names.items()], axis=0)
    return returns & (named | transactions["item"].isna().to_numpy())


def _pairs(table: pd.DataFrame, owner: str) -> np.ndarray:
    """A number for each line's item and its `owner`, which is a column."""
    return (codes_of(table[owner]) << 32) + (codes_of(table["item"]) if "item" in table else 0)


def _alike(keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which lines have the key of one of these rows."""
    return pd.Index(keys, copy=False).isin(keys[rows])


def _within_reach(transactions: pd.DataFrame, returns: np.ndarray, is_counted: bool) -> np.ndarray:
    """The lines that a return may touch: its customer's of its item, and all for a credit."""
    credits = returns.copy()
    if is_counted:
        credits[returns] = is_credit(transactions[returns])
    owed = _alike(codes_of(transactions["customer_id"]), credits)
    return owed | _alike(_pairs(transactions, "customer_id"), returns)


def _lines(table: pd.DataFrame) -> pd.DataFrame:
    """What matching needs, as numbers."""
    items = codes_of(table["item"]) if "item" in table else 0
    columns = {
        "customer": codes_of(table["customer_id"]),
        "order": codes_of(table["order_id"]),
        "time": table["time"].to_numpy(),
        "item": items,
        "quantity": quantities(table),
        "amount": table["amount"].to_numpy(float, na_value=np.nan)
        if has_amounts(table)
        else np.nan,
        "is_credit": is_credit(table),
    }
    return pd.DataFrame(columns, copy=False)


def _by_item(lines: pd.DataFrame, is_counted: bool) -> tuple[np.ndarray, np.ndarray]:
    """The share of each line that returns of its item leave, and the money that is still owed.

    Where the quantity says nothing, it has to be the same price too, or else it is a part refund.
    That of a credit says nothing, and nor does any unless some line `is_counted`.
    """
    owners = lines["customer"] * (lines["item"].max() + 2) + lines["item"]
    returns, sizes = (lines["quantity"] < 0).to_numpy(), lines["quantity"].abs().to_numpy()
    prices = lines["amount"].abs().to_numpy() / sizes
    rows = np.flatnonzero(owners.isin(owners[returns]))
    by_price = lines["is_credit"].to_numpy(copy=True)
    if not is_counted:
        by_price |= returns & (prices > 0) & owners.isin(owners[~returns]).to_numpy()
    by_price &= ~np.isnan(prices)
    entries = lines.assign(owner=owners, is_return=returns, size=sizes, price=prices)
    left = sizes.copy()
    left[rows], _ = _take_back(entries.assign(needs_price=by_price).iloc[rows])
    return left / sizes, np.where(by_price, left * prices, 0)


def _by_money(lines: pd.DataFrame, credits: np.ndarray) -> np.ndarray:
    """As `shares_left`. A credit comes off an order's amount, and undoes one that it equals."""
    left = np.ones((len(lines), 2))
    owed = lines[credits > 0].assign(size=credits[credits > 0], is_return=True)
    bought = lines[(lines["quantity"] > 0) & lines["customer"].isin(owed["customer"])]
    if bought.empty:
        return left
    by_order = bought.groupby(["customer", "order"])
    orders = by_order.agg(time=("time", "min"), size=("amount", "sum")).reset_index()
    entries = pd.concat([orders.assign(is_return=False), owed], ignore_index=True)
    entries = entries.assign(owner=entries["customer"], price=0.0, needs_price=False)
    sizes, is_undone = (each[: len(orders)] for each in _take_back(entries))
    shares = (sizes / orders["size"]).fillna(1).to_numpy()
    left[bought.index] = np.column_stack([~is_undone, shares])[by_order.ngroup()]
    return left


def _take_back(entries: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """What is left of each entry's `size` once returns have met their owner's earlier purchases,
    and which purchases a return has met exactly.

    A return prefers the order that it names, then its own price, then its own size, and then the
    latest purchase. What one purchase cannot give comes from the next.
    """
    # A return comes after the purchases of its own moment, which dates without a clock need.
    ranked = np.lexsort([entries[key] for key in ("is_return", "time", "owner")])
    entries = entries.iloc[ranked]
    starts = np.searchsorted(entries["owner"], entries["owner"])
    orders, prices, left, returns, needs_price = (
        entries[key].tolist() for key in ("order", "price", "size", "is_return", "needs_price")
    )
    is_met = np.zeros(len(entries), bool)
    for line in np.flatnonzero(returns).tolist():
        candidates = [
            (
                orders[it] == orders[line],
                abs(prices[it] - prices[line]) < _HALF_A_PENNY,
                abs(left[it] - left[line]) < _HALF_A_PENNY,
                it,
            )
            for it in range(max(starts[line], line - _LOOK_BACK), line)
            if left[it] > _NOTHING and not returns[it]
        ]
        for _, has_price, is_equal, purchase in sorted(candidates, reverse=True):
            if left[line] > _NOTHING and (has_price or not needs_price[line]):
                is_met[purchase] = is_equal
                taken = min(left[line], left[purchase])
                left[line] -= taken
                left[purchase] -= taken
    back = np.argsort(ranked)
    return np.array(left, float)[back], is_met[back]
