"""A sheet -> an order history."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake import sheet as coded
from eventlens.intake.columns.combining import Combined
from eventlens.intake.columns.names import key
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import counted, quoted
from eventlens.intake.options import Options
from eventlens.intake.sheet import Coded, Sheet
from eventlens.intake.tables import guesses
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.tables.row_kinds import drop_unsold, is_of_whole_order, keep_purchases
from eventlens.intake.values import ids
from eventlens.intake.values.numbers import read_numbers
from eventlens.intake.values.times import Times, read_times

UNREADABLE_GAP = "unreadable gap, here or in an earlier order"

# MERGED gaps
# Day numbers for order histories that have only the days since each customer's previous order.


def day_numbers(combined: Combined, ledger: Ledger, roles: Roles, options: Options) -> np.ndarray:
    """Each line's day, counted from its customer's first order. `ledger.sheet` has the lines."""
    sheet = ledger.sheet
    needed = {roles[role] for role in ("customer", "order_number", "days_since_prior")}
    # Time passes over orders without lines too, and only a table of orders has those.
    for orders, rows in combined.joined:
        if needed <= set(orders.columns):
            days = np.append(_days_gaps(orders, ledger, roles, options), np.nan)[rows]
            break
    else:
        days = _days_gaps(sheet, ledger, roles, options)
    number = sheet.field(roles["order_number"])
    unnumbered = np.isnan(read_numbers(number, options.decimal_mark))
    ledger.drop(coded.spread(number.cells, unnumbered, True), "unreadable order number", number)
    gap = sheet.field(roles["days_since_prior"])
    ledger.drop(np.isnan(days), UNREADABLE_GAP, gap)
    ledger.note("Times are day numbers, counted from each customer's first order.")
    return days


def _days_gaps(sheet: Sheet, ledger: Ledger, roles: Roles, options: Options) -> np.ndarray:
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
        ledger.warn(
            f"Order numbers skip for {counted(holes, 'customer')}. The days before the missing "
            "orders are unknown, so the gaps there are too short."
        )
    return np.where(keys >= 0, days, np.nan)[order_of_row]


# MERGED order_fields
# Shops' exports write what concerns a whole order on its first line only.

_OF_ORDER = ("customer", "time", "time_of_day", "order_number")
_OF_LINE = ("item", "item_code", "item_name", "category", "quantity")
_NAMED_FOR_A_LINE = re.compile("(order)?(line|item|product)|return|sku")


def fill_down(sheet: Sheet, roles: Roles, customers: Coded) -> Sheet:
    """The sheet with each order's fields on all its lines."""
    gappy = {name: cells for name, cells in sheet.columns.items() if cells.isna().any()}
    if "order" not in roles or not gappy:
        return sheet
    orders = ids.as_ids(sheet.columns[roles["order"]])
    of_line = {roles[role] for role in _OF_LINE if role in roles}
    once = [
        name
        for name, cells in gappy.items()
        if name not in of_line
        and not _NAMED_FOR_A_LINE.match(key(name))
        and _stands_once(cells, orders, sheet.files)
    ]
    # A rare remark is about the order only where it stands beside the order's usual fields.
    usual = [name for name in once if 2 * gappy[name].notna().sum() > len(orders.categories)]
    heads = np.any([gappy[name].notna() for name in usual] or [[False]], axis=0)
    once = [name for name in once if (heads | gappy[name].isna()).all()]
    once += [name for name in gappy if is_of_whole_order(name)]
    of_order = [roles[role] for role in _OF_ORDER if role in roles and roles[role] in gappy]
    # Ids that start again for each customer do not say whose line it is.
    if not once + of_order or coded.one_per_group(orders, customers)[1].any():
        return sheet
    filled = {name: _filled(gappy[name], orders) for name in {*once, *of_order}}
    return replace(sheet, columns=sheet.columns | filled)


def _stands_once(cells: Coded, orders: Coded, files: Coded) -> bool:
    """Whether no order has the column filled on two lines of one file."""
    rows = (cells.codes >= 0) & (orders.codes >= 0)
    if not 0 < rows.sum() <= len(orders.categories) * len(files.categories):
        return False
    places = orders.codes[rows].astype(np.int64) * len(files.categories) + files.codes[rows]
    return len(np.unique(places)) == len(places)


def _filled(cells: Coded, orders: Coded) -> Coded:
    codes, mixed = coded.one_per_group(orders, cells)
    shared = coded.spread(orders, np.where(mixed, -1, codes), -1)
    return Coded.from_codes(np.where(cells.codes < 0, shared, cells.codes), dtype=cells.dtype)


# MERGED orders
# A sheet -> an order history.

COLUMNS = ("customer_id", "order_id", "time", "item", "category", "quantity")


def order_table(combined: Combined, ledger: Ledger, roles: Roles, options: Options) -> pd.DataFrame:
    sheet = ledger.sheet = fill_down(ledger.sheet, roles, _customers(ledger.sheet, roles))

    def names(role: str, noun: str | None) -> Coded:
        if role not in roles:
            return coded.constant("", len(sheet))
        return ledger.names(roles[role], ids.as_ids(sheet.columns[roles[role]]), noun)

    keep_purchases(ledger, roles, options)
    if not options.keep_cancelled:
        drop_unsold(ledger, roles)
    customers = ledger.names(roles["customer"], _customers(sheet, roles), "customer")
    orders = names("order", "order id")
    if parsed := read_times(sheet, roles, options) if "time" in roles else None:
        times = ledger.times(parsed)
        ledger.messages += guesses.of_time_order(sheet, roles, customers, times, options)
        if "order" not in roles:
            orders = coded.glue(customers, _days_orders(parsed), "/")
            ledger.note("There is no order id, so a customer's day is one order.")
    else:
        times = day_numbers(combined, ledger, roles, options)
        if "order" not in roles:
            orders = ids.as_ids(sheet.columns[roles["order_number"]])
    items, categories = names("item", "item"), names("category", None)
    ledger.messages += ids.case_twins(roles.get("item", ""), items, warn=False)
    quantities = _quantities(ledger, roles, options)
    lines = (customers, orders, times, items, categories, quantities)
    columns = dict(zip(COLUMNS, lines, strict=True))
    ledger.count_shared({name: columns[name] for name in COLUMNS[:4]}, options.count_once)
    ledger.check(options.if_most_fail)

    columns["order_id"] = orders = _distinct_between_customers(orders, customers, ledger)
    table = ledger.table(columns | _order_numbers(ledger, roles, options), roles, parsed)
    ledger.messages += guesses.of_orders(sheet, roles, table, orders, options)
    return table


def _customers(sheet: Sheet, roles: Roles) -> Coded:
    customers = ids.as_customers(sheet.columns[roles["customer"]])
    if roles.layout and roles.layout.guest in customers.categories:
        return customers.remove_categories(roles.layout.guest)
    return customers


def _days_orders(times: Times) -> Coded:
    dates = times.local.dtype.kind == "M"
    days = times.local.astype("M8[D]") if dates else np.floor(times.local)
    return coded.from_codes(times.field.cells.codes, pa.array(days, from_pandas=True))


def _quantities(ledger: Ledger, roles: Roles, options: Options) -> np.ndarray:
    if "quantity" not in roles:
        return np.ones(len(ledger.sheet))
    field = ledger.sheet.field(roles["quantity"])
    quantities = coded.spread(field.cells, read_numbers(field, options.decimal_mark), 1)
    ledger.drop(np.isnan(quantities), "unreadable quantity", field)
    ledger.drop(quantities < 0, "a return")
    ledger.drop(quantities == 0, "zero quantity")
    if blanks := np.count_nonzero((field.cells.codes < 0) & ledger.kept):
        ledger.warn(f"{quoted(field.name)} is blank in {counted(blanks, 'row')}, and taken as 1.")
    return quantities


def _order_numbers(ledger: Ledger, roles: Roles, options: Options) -> dict[str, np.ndarray]:
    """The column, if every kept line has a whole number there."""
    if "order_number" not in roles:
        return {}
    field = ledger.sheet.field(roles["order_number"])
    numbers = read_numbers(field, options.decimal_mark)
    whole = (numbers % 1 == 0) & (np.abs(numbers) < 2**53)
    if not coded.spread(field.cells, whole, False)[ledger.kept].all():
        ledger.note(f"{quoted(field.name)} is not all whole numbers, so it breaks no ties.")
        return {}
    return {"order_number": coded.spread(field.cells, np.where(whole, numbers, 0).astype(int), 0)}


def _distinct_between_customers(orders: Coded, customers: Coded, ledger: Ledger) -> Coded:
    shared = coded.one_per_group(orders[ledger.kept], customers[ledger.kept])[1]
    if not shared.any():
        return orders
    rule = "belong to several customers, so each has its customer's id put in front."
    ledger.note(
        f"Order ids such as {quoted(orders.categories[shared.argmax()])} {rule}",
        summary=f"Some order ids {rule}",
    )
    return coded.glue(customers, orders, "/")
