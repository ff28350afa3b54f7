"""A sheet -> an order history."""

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns.combining import Combined
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import counted, quoted
from eventlens.intake.options import Options
from eventlens.intake.sheet import Sheet
from eventlens.intake.tables import guesses
from eventlens.intake.tables.gaps import day_numbers
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.tables.order_fields import fill_down
from eventlens.intake.tables.row_kinds import keep_purchases
from eventlens.intake.tables.statuses import drop_unsold
from eventlens.intake.values import ids
from eventlens.intake.values.numbers import read_numbers
from eventlens.intake.values.times import Times, read_times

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
        ledger.warnings += guesses.of_time_order(sheet, roles, customers, times, options)
        if "order" not in roles:
            orders = coded.glue(customers, _days(parsed), "/")
            ledger.notes.append("There is no order id, so a customer's day is one order.")
    else:
        times = day_numbers(combined, ledger, roles, options)
        if "order" not in roles:
            orders = ids.as_ids(sheet.columns[roles["order_number"]])
    items, categories = names("item", "item"), names("category", None)
    ledger.notes += ids.case_twins(roles.get("item", ""), items)
    quantities = _quantities(ledger, roles, options)
    lines = (customers, orders, times, items, categories, quantities)
    columns = dict(zip(COLUMNS, lines, strict=True))
    ledger.count_shared({name: columns[name] for name in COLUMNS[:4]}, options.count_once)
    ledger.check(options.if_most_fail)

    columns["order_id"] = orders = _distinct_between_customers(orders, customers, ledger)
    table = ledger.table(columns | _order_numbers(ledger, roles, options), roles, parsed)
    ledger.warnings += guesses.of_orders(sheet, roles, table, orders, options)
    return table


def _customers(sheet: Sheet, roles: Roles) -> Coded:
    customers = ids.as_customers(sheet.columns[roles["customer"]])
    if roles.layout and roles.layout.guest in customers.categories:
        return customers.remove_categories(roles.layout.guest)
    return customers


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
    shared = coded.one_per_group(orders[ledger.kept], customers[ledger.kept])[1]
    if not shared.any():
        return orders
    ledger.notes.append(
        f"Order ids such as {quoted(orders.categories[shared.argmax()])} belong to several "
        "customers, so each has its customer's id put in front."
    )
    return coded.glue(customers, orders, "/")
