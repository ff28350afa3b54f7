"""A sheet -> an order history."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.combining import Combined
from eventlens.intake.errors import counted, quoted
from eventlens.intake.layouts import UNSOLD, key
from eventlens.intake.options import Options
from eventlens.intake.roles import Roles
from eventlens.intake.sheet import Sheet
from eventlens.intake.tables.gaps import day_numbers
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.values import ids
from eventlens.intake.values.numbers import read_numbers
from eventlens.intake.values.times import Times, read_times

COLUMNS = ("customer_id", "order_id", "time", "item", "category", "quantity")


def order_table(combined: Combined, ledger: Ledger, roles: Roles, options: Options) -> pd.DataFrame:
    sheet = ledger.sheet = _with_order_fields_filled(ledger.sheet, roles)

    def names(role: str, noun: str | None) -> Coded:
        if role not in roles:
            return coded.constant("", len(sheet))
        return ledger.names(roles[role], ids.as_ids(sheet.columns[roles[role]]), noun)

    if not options.keep_cancelled:
        _drop_unsold(ledger, roles)
    customers = ledger.names(roles["customer"], _customers(sheet, roles), "customer")
    orders = names("order", "order id")
    if "time" in roles:
        parsed = read_times(sheet, roles, options)
        times = ledger.times(parsed)
        if "order" not in roles:
            orders = coded.glue(customers, _days(parsed), "/")
            ledger.notes.append("There is no order id, so a customer's day is one order.")
    else:
        times = day_numbers(combined, ledger, roles, options)
        if "order" not in roles:
            orders = ids.as_ids(sheet.columns[roles["order_number"]])
    items, categories = names("item", "item"), names("category", None)
    quantities = _quantities(ledger, roles, options)
    ledger.check(options.if_most_fail)

    orders = _distinct_between_customers(orders, customers, ledger)
    _warn_of_overlap(orders, ledger)
    cells = (customers, orders, times, items, categories, quantities)
    columns = dict(zip(COLUMNS, cells, strict=True)) | _order_numbers(ledger, roles, options)
    return ledger.table(columns, roles)


def _customers(sheet: Sheet, roles: Roles) -> Coded:
    customers = ids.as_customers(sheet.columns[roles["customer"]])
    if roles.layout and roles.layout.guest in customers.categories:
        return customers.remove_categories(roles.layout.guest)
    return customers


def _one_per_order(orders: Coded, cells: Coded) -> tuple[np.ndarray, np.ndarray]:
    """For each order, a code that its lines hold (or -1), and whether they hold others too."""
    known = (orders.codes >= 0) & (cells.codes >= 0)
    order_codes, cell_codes = orders.codes[known], cells.codes[known]
    codes = np.full(len(orders.categories), -1, cells.codes.dtype)
    codes[order_codes] = cell_codes
    mixed = np.zeros(len(codes), bool)
    mixed[order_codes[codes[order_codes] != cell_codes]] = True
    return codes, mixed


def _with_order_fields_filled(sheet: Sheet, roles: Roles) -> Sheet:
    """Shops' exports write what concerns a whole order on its first line only."""
    if "order" not in roles:
        return sheet
    orders = ids.as_ids(sheet.columns[roles["order"]])
    if _one_per_order(orders, _customers(sheet, roles))[1].any():
        return sheet  # The ids start again for each customer, so they do not say whose line it is.
    statuses = " ".join(names for signs in UNSOLD.values() for names in signs).split()
    of_order = [roles[role] for role in ("customer", "time", "order_number") if role in roles]
    customers = sheet.columns[roles["customer"]]
    later = (customers.codes < 0) & ~coded.spread(
        orders, _one_per_order(orders, customers)[0] < 0, True
    )
    of_line = {roles[role] for role in ("item", "category", "quantity") if role in roles}
    filled = {}
    for name, cells in sheet.columns.items():
        blank = cells.codes < 0
        # Any column that is blank on all later lines is about the order, such as its country.
        follows = later.any() and blank[later].all() and name not in of_line
        if blank.any() and (follows or name in of_order or key(name) in statuses):
            codes, mixed = _one_per_order(orders, cells)
            shared = coded.spread(orders, np.where(mixed, -1, codes), -1)
            if key(name) not in statuses or follows:
                filled[name] = Coded.from_codes(
                    np.where(blank, shared, cells.codes), dtype=cells.dtype
                )
    return replace(sheet, columns=sheet.columns | filled)


def _drop_unsold(ledger: Ledger, roles: Roles) -> None:
    columns = ledger.sheet.columns
    if roles.layout and roles.layout.cancelled_order and "order" in roles:
        cancelled = coded.rows_matching(columns[roles["order"]], roles.layout.cancelled_order)
        ledger.drop(cancelled, "cancelled")
    for reason, signs in UNSOLD.items():
        for names, pattern in signs.items():
            for name, cells in columns.items():
                if key(name) in names.split():
                    ledger.drop(coded.rows_matching(cells, pattern), reason)


def _days(times: Times) -> Coded:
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
        ledger.warnings.append(
            f"{quoted(field.name)} is blank in {counted(blanks, 'row')}, and taken as 1."
        )
    return quantities


def _order_numbers(ledger: Ledger, roles: Roles, options: Options) -> dict[str, np.ndarray]:
    """The column, if every kept line has a whole number there."""
    if "order_number" not in roles:
        return {}
    field = ledger.sheet.field(roles["order_number"])
    numbers = read_numbers(field, options.decimal_mark)
    whole = (numbers % 1 == 0) & (np.abs(numbers) < 2**53)
    if not coded.spread(field.cells, whole, False)[ledger.kept].all():
        ledger.notes.append(f"{quoted(field.name)} is not all whole numbers, so it breaks no ties.")
        return {}
    return {"order_number": coded.spread(field.cells, np.where(whole, numbers, 0).astype(int), 0)}


def _distinct_between_customers(orders: Coded, customers: Coded, ledger: Ledger) -> Coded:
    shared = _one_per_order(orders[ledger.kept], customers[ledger.kept])[1]
    if not shared.any():
        return orders
    ledger.notes.append(
        f"Order ids such as {quoted(orders.categories[shared.argmax()])} belong to several "
        "customers, so each has its customer's id put in front."
    )
    return coded.glue(customers, orders, "/")


def _warn_of_overlap(orders: Coded, ledger: Ledger) -> None:
    shared = _one_per_order(orders[ledger.kept], ledger.sheet.files[ledger.kept])[1]
    if shared.any():
        ledger.warnings.append(
            f"The files share {counted(int(shared.sum()), 'order')}, such as "
            f"{quoted(orders.categories[shared.argmax()])}. If the exports overlap, those lines "
            "count twice."
        )
