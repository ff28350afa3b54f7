"""Day numbers for order histories that have only the days since each customer's previous order."""

import numpy as np
import pandas as pd

from eventlens.intake import coded
from eventlens.intake.columns.combining import Combined
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import counted
from eventlens.intake.options import Options
from eventlens.intake.sheet import Sheet
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.values import ids
from eventlens.intake.values.numbers import read_numbers


def day_numbers(combined: Combined, ledger: Ledger, roles: Roles, options: Options) -> np.ndarray:
    """Each line's day, counted from its customer's first order. `ledger.sheet` has the lines."""
    sheet = ledger.sheet
    needed = {roles[role] for role in ("customer", "order_number", "days_since_prior")}
    # Time passes over orders without lines too, and only a table of orders has those.
    for orders, rows in combined.joined:
        if needed <= set(orders.columns):
            days = np.append(_days(orders, ledger, roles, options), np.nan)[rows]
            break
    else:
        days = _days(sheet, ledger, roles, options)
    number = sheet.field(roles["order_number"])
    unnumbered = np.isnan(read_numbers(number, options.decimal_mark))
    ledger.drop(coded.spread(number.cells, unnumbered, True), "unreadable order number", number)
    gap = sheet.field(roles["days_since_prior"])
    ledger.drop(np.isnan(days), "unreadable gap, here or in an earlier order", gap)
    ledger.notes.append("Times are day numbers, counted from each customer's first order.")
    return days


def _days(sheet: Sheet, ledger: Ledger, roles: Roles, options: Options) -> np.ndarray:
    customers = ids.as_customers(sheet.columns[roles["customer"]])
    number, gap = sheet.field(roles["order_number"]), sheet.field(roles["days_since_prior"])
    ranks, numbers = pd.factorize(read_numbers(number, options.decimal_mark), sort=True)
    ranks = coded.spread(number.cells, ranks.astype(np.int32), -1)
    usable = (ranks >= 0) & (customers.codes >= 0)
    keys = np.where(usable, customers.codes.astype(np.int64) * len(numbers) + ranks, -1)
    order_of_row, keys = pd.factorize(keys, sort=True)

    # An order's gap may stand on any one of its lines.
    gaps = np.full(len(keys), np.nan)
    written = coded.spread(gap.cells, read_numbers(gap, options.decimal_mark), np.nan)
    readable = written >= 0
    gaps[order_of_row[readable]] = written[readable]

    owners, ranks = np.divmod(keys, max(len(numbers), 1))
    first = np.diff(owners, prepend=-2) != 0
    gaps[first] = 0
    days = pd.Series(gaps).groupby(owners).cumsum(skipna=False).to_numpy()
    steps = np.diff(np.append(numbers, 0)[ranks], prepend=0)
    if holes := len(np.unique(owners[~first & (steps > 1)])):
        ledger.warnings.append(
            f"Order numbers skip for {counted(holes, 'customer')}. The days before the missing "
            "orders are unknown, so the gaps there are too short."
        )
    return np.where(keys >= 0, days, np.nan)[order_of_row]
