"""A return takes back the purchase that it undoes.

A return is a line with a negative quantity, on its own date. A table that has purchases as they
were made, and their returns, can be cut at any date and says what was known then.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmrnn_core.data.table import has_amounts, has_items, is_dated, local_times

_LOOK_BACK = 100  # purchases of the item by the customer, among which a return is sought
_NOTHING = 1e-9  # of a quantity, which is all that rounding leaves
_PENNY = 0.005


@dataclass(frozen=True)
class Takebacks:
    """What returns take from purchases. Rows are places in the table."""

    returns: np.ndarray
    purchases: np.ndarray
    shares: np.ndarray  # of the purchase's quantity and amount


def net_of_returns(table: pd.DataFrame, cut: int | None = None) -> pd.DataFrame:
    """The purchases of a table, less what its returns take back.

    Args:
        table: Order lines. Those with a negative quantity are returns.
        cut: For a backtest, a day. No return after it touches a purchase up to it.

    Returns:
        The lines of which anything is left, with the quantity and the amount that are left.
    """
    if not (returns := is_return(table)).any():
        return table
    left = shares_left(table, cut)
    return scaled(table, left)[(left > 0) & ~returns]


def is_return(table: pd.DataFrame) -> np.ndarray:
    """Which lines are returns."""
    if "quantity" not in table or not pd.api.types.is_numeric_dtype(table["quantity"]):
        return np.zeros(len(table), bool)
    return table["quantity"].to_numpy(float, na_value=1) < 0


def shares_left(table: pd.DataFrame, cut: int | None = None) -> np.ndarray:
    """The share of each line that no return takes back. `cut` is that of `net_of_returns`."""
    found = _match(table)
    shares = found.shares
    if cut is not None and is_dated(table):
        is_known = local_times(table) < np.datetime64(cut + 1, "D")
        shares = shares * (is_known[found.returns] | ~is_known[found.purchases])
    left = 1 - np.bincount(found.purchases, shares, len(table))
    return np.where(left > _NOTHING, left, 0.0)


def scaled(table: pd.DataFrame, shares: np.ndarray) -> pd.DataFrame:
    """The table with these shares of its quantities and amounts."""
    partial = np.flatnonzero((shares > 0) & (shares < 1))
    columns = {}
    for name in ["quantity", "amount"] if has_amounts(table) else ["quantity"]:
        values = columns[name] = table[name].to_numpy(float, copy=True, na_value=np.nan)
        values[partial] = (values[partial] * shares[partial]).round(6)
    return table.assign(**columns)


def _match(table: pd.DataFrame) -> Takebacks:
    """Returns of an item undo purchases of it. Without items, a refund undoes an order's amount."""
    returns = is_return(table)
    by_money = not has_items(table) and has_amounts(table)
    sizes = np.abs(table["amount" if by_money else "quantity"].to_numpy(float, na_value=np.nan))
    owners = _codes(table["customer_id"]) << 32
    if has_items(table):
        owners |= _codes(table["item"]) + 1
    rows = np.flatnonzero(pd.Series(owners).isin(owners[returns]) & (owners >= 0) & (sizes > 0))
    lines = table.iloc[rows]
    # A return comes after the purchases of its own moment, which a date without a clock needs.
    order = np.lexsort((returns[rows], lines["time"].to_numpy(), owners[rows]))
    rows, lines = rows[order], lines.iloc[order]
    prices = np.zeros(len(rows))
    if has_amounts(table) and not by_money:
        prices = np.abs(lines["amount"].to_numpy(float, na_value=np.nan)) / sizes[rows]
    taken = _take(owners[rows], returns[rows], _codes(lines["order_id"]), sizes[rows], prices)
    which, purchases, amounts = np.array(taken).reshape(-1, 3).T
    purchases = rows[purchases.astype(int)]
    return Takebacks(rows[which.astype(int)], purchases, amounts / sizes[purchases])


def _take(
    owners: np.ndarray,
    returns: np.ndarray,
    orders: np.ndarray,
    sizes: np.ndarray,
    prices: np.ndarray,
) -> list[tuple[int, int, float]]:
    """A return, a purchase and how much of it is taken back, for lines by owner and then by time.

    A return prefers the order that it names, then its own price, then its own quantity, and then
    the latest purchase. What that purchase cannot give comes from the next.
    """
    starts = np.searchsorted(owners, owners).tolist()
    left = np.where(returns, 0, sizes).tolist()
    order_of, price_of = orders.tolist(), prices.tolist()
    taken = []
    for line in np.flatnonzero(returns).tolist():
        wanted = float(sizes[line])
        candidates = [
            (
                order_of[it] == order_of[line],
                abs(price_of[it] - price_of[line]) < _PENNY,
                abs(left[it] - wanted) < _NOTHING,
                it,
            )
            for it in range(max(starts[line], line - _LOOK_BACK), line)
            if left[it] > _NOTHING
        ]
        for *_, purchase in sorted(candidates, reverse=True):
            part = min(wanted, left[purchase])
            taken.append((line, purchase, part))
            left[purchase] -= part
            if (wanted := wanted - part) < _NOTHING:
                break
    return taken


def _codes(column: pd.Series) -> np.ndarray:
    return column.astype("category").cat.codes.to_numpy(np.int64)
