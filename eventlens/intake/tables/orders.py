"""From a raw table to an order history."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake.columns.combining import Combined
from eventlens.intake.columns.hints import hint
from eventlens.intake.columns.recognition import NUMBER, holds, key
from eventlens.intake.columns.roles import Roles, suggesting
from eventlens.intake.errors import quoted
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.options import Options
from eventlens.intake.raw_table import RawTable, TextColumn
from eventlens.intake.report import Message
from eventlens.intake.tables.builder import TableBuilder
from eventlens.intake.tables.revenue import MONEY_ROLES, Lines, read_revenue
from eventlens.intake.tables.row_kinds import (
    YES,
    drop_unsold,
    is_of_whole_order,
    keep_purchases,
    refused_returns,
)
from eventlens.intake.values.ids import as_customers, as_ids, case_twins
from eventlens.intake.values.numbers import read_numbers
from eventlens.intake.values.times import Times, read_times
from eventlens.wording import counted
from mmrnn_core.data.item_names import named_by_code
from mmrnn_core.data.table import GUEST

UNREADABLE_GAP = "unreadable gap, here or in an earlier order"

_OF_ORDER = ("customer", "time", "time_of_day", "order_number")
_OF_LINE = ("item", "item_code", "item_name", "category", "quantity")
_NAMED_FOR_A_LINE = re.compile("(order)?(line|item|product)|return|sku")

_WITH_UNIT = r"(?i)^(-?[\d.,]+) ?(x|×|nos|pcs?|pieces?|ea(ch)?|units?|stk|stück|uds?|kgs?)\.?$"
_NO_CODE = r"(?i)^(0+|-+|\?|n/?a|none|null|nan|unknown|misc|custom)$"
_OF_DOCUMENT = re.compile("type|belegart|^is(return|refund)$")
_CREDIT_NOTE = (
    r"(refund|return|credit[ _]?(note|memo)|cancell?ation|reversal)([ _](receipt|order|invoice))?"
    f"|gutschrift|retoure|storno(rechnung)?|{YES}"
)
_CREDIT_NUMBER = r"(CN?|CM|R|RMA|RET|REF)[-_ ]?\d+|\d+[-_]?R\d*"
_RETURNED_UNITS = "(qty|quantity|units)(refunded|returned)|(refunded|returned)(qty|quantity|units)"

_COLUMNS = ("customer_id", "order_id", "time", "item", "category", "quantity")


def order_table(
    combined: Combined, builder: TableBuilder, roles: Roles, options: Options
) -> pd.DataFrame:
    """The transactions: the columns that the models use, and the files' others."""
    unfilled = builder.raw
    written = as_customers(builder.raw.columns[roles["customer"]], options.guest)
    raw = builder.raw = _fill_down(builder.raw, roles, written)

    def names(role: str, noun: str | None) -> TextColumn:
        if role not in roles:
            return TextColumn.constant("", len(raw))
        return builder.names(roles[role], as_ids(raw.columns[roles[role]]), noun)

    keep_purchases(builder, roles, options)
    are_lines = builder.kept
    if not options.keep_cancelled:
        drop_unsold(builder, roles, options)
    unsold = are_lines & ~builder.kept
    customers = builder.customers(roles["customer"], options)
    # Guests are no fault, unless they are so many that the column may be the wrong one.
    if customers.isna().sum() <= (0.95 if options.customer else 0.5) * len(raw):
        builder.drop(customers.isna(), "no customer")
    customers = builder.names(roles["customer"], customers, "customer")
    if (guests := customers.isna()).any():
        customers = customers.where(~guests, TextColumn.constant(GUEST, len(raw)))
    orders = names("order", "order id")
    parsed = read_times(raw, roles, options) if "time" in roles else None
    if parsed:
        times = builder.times(parsed)
        if "order" not in roles:
            orders = customers.join(_calendar_days(parsed), "/")
            builder.note("There is no order id, so a customer's day is one order.")
    else:
        times = _day_numbers(combined, builder, roles, options)
        if "order" not in roles:
            orders = as_ids(raw.columns[roles["order_number"]])
    if "item" in roles and "item_code" in roles and not options.item_code:
        _doubt_the_codes(raw, roles, orders)
    items, labels = _items(builder, roles, names)
    quantities = _quantities(builder, roles, options)
    are_lines &= orders.notna() & pd.notna(times) & ~np.isnan(quantities)
    _sign_the_unsold(quantities, unsold, orders, items, times, builder, roles)
    amounts, was_kept = None, builder.kept
    if any(role in roles for role in MONEY_ROLES):
        versions = _versions(raw, roles, orders, customers, times, quantities)
        is_unit = "order" not in roles and "item" not in roles
        lines = Lines(are_lines & (quantities != 0), versions, quantities, is_unit)
        amounts = read_revenue(unfilled, builder, roles, options, lines)
    if not options.keep_cancelled:
        _take_off_returned_units(
            quantities, None if "refunded" in roles else amounts, builder, options
        )
        quantities[was_kept & ~builder.kept] = 0
        if amounts is not None:
            builder.drop(refunds := lines.refunds(amounts, times, items.codes), "a return")
            quantities[refunds] *= -1
        if (returns := quantities < 0).any():
            quantities[returns & refused_returns(raw, roles)] = 0
        builder.aside = are_lines & (quantities <= 0)
    if (of_guests := are_lines & guests & (quantities > 0)).any():
        builder.aside |= of_guests
        builder.note("Lines without a customer are guests’, and count only in the shop’s totals.")
    builder.check(options.if_most_fail)
    kept = builder.kept if not builder.kept.all() else slice(None)
    doubts = [*_doubts_about_columns(raw, roles, customers[kept], orders[kept], options)]

    main = (customers, orders, times, items, names("category", None), quantities)
    columns: dict[str, Any] = dict(zip(_COLUMNS, main, strict=True))
    table = builder.table(columns | _order_numbers(builder, roles, options), roles, parsed)
    rows = builder.rows
    added: dict[str, Any] = {role: it[rows].compact().to_pandas() for role, it in labels.items()}
    if amounts is not None:
        added["amount"] = amounts[rows]
    # A file's own column of such a name gives way, unless it is something else.
    table = table.drop(columns=[it for it in added if roles.get(it, "") == it], errors="ignore")
    table.columns = column_names([*added, *table.columns])[len(added) :]
    builder.messages += doubts if builder.kept.any() else []
    return named_by_code(pd.concat([table, pd.DataFrame(added, copy=False)], axis=1))


def _doubt_the_codes(raw: RawTable, roles: Roles, orders: TextColumn) -> None:
    """Codes lose their role if they stand for whole ranges: one order has several names of one."""
    codes, names = (raw.columns[roles[role]] for role in ("item_code", "item"))
    coded = codes.notna()
    has_many_names = len(pd.unique(names.codes[coded])) > 1.5 * len(codes.categories)
    if has_many_names and orders.join(codes, "/")[coded].one_per_group(names[coded]).mixed.any():
        del roles.columns["item_code"]


def _items(
    builder: TableBuilder, roles: Roles, names: Callable[[str, str | None], TextColumn]
) -> tuple[TextColumn, dict[str, TextColumn]]:
    """Each row's item, and its `item_code` and `item_name` as far as the file has both."""
    if "item" not in roles or "item_code" not in roles:
        items = names("item", "item")
        builder.messages += case_twins(roles.get("item", ""), items, warn=False)
        labels = {"item_name": names("item_name", None)} if "item_name" in roles else {}
    else:
        written, codes = names("item", None), names("item_code", None).respell(_NO_CODE, "")
        items = written.where(written.notna(), codes) if written.isna().any() else written
        builder.drop(items.isna(), "no item", builder.raw.field(roles["item"]))
        labels = {"item_code": codes, "item_name": written}
    return items, labels


def _sign_the_unsold(
    quantities: np.ndarray,
    unsold: np.ndarray,
    orders: TextColumn,
    items: TextColumn,
    times: np.ndarray,
    builder: TableBuilder,
    roles: Roles,
) -> None:
    """A return, which undoes an earlier purchase, becomes negative, and what was never sold 0."""
    if not unsold.any():
        return
    raw, credits = builder.raw, quantities < 0
    if "order" in roles:
        lettered = raw.columns[roles["order"]].rows_matching(_CREDIT_NUMBER)
        credits |= lettered & unsold[lettered].all()  # Elsewhere every order's id may begin so.
        near = orders.spread(orders[unsold].uses() > 0, False)
        sales = pd.Series(times[near]).mask(unsold[near])
        by_item = sales.groupby([column.codes[near] for column in (orders, items, raw.files)])
        credits[near] |= times[near] > by_item.transform("min")
    for name, cells in raw.columns.items():
        if _OF_DOCUMENT.search(key(name)):
            credits |= cells.rows_matching(_CREDIT_NOTE)
    credits &= builder.dropped_as("cancelled", "a return")
    quantities[unsold] = -np.abs(quantities[unsold]) * credits[unsold]


def _versions(
    raw: RawTable,
    roles: Roles,
    orders: TextColumn,
    customers: TextColumn,
    times: np.ndarray,
    quantities: np.ndarray,
) -> np.ndarray:
    """`Lines.orders`. Without ids, an order's total stands beside the lines of one moment."""
    versions = orders.codes.astype(np.int64) if "order" in roles else pd.factorize(times)[0]
    versions = versions * 2 + (quantities < 0)
    for other in (raw.files, customers):
        versions = pd.factorize(versions * len(other.categories) + other.codes)[0]
    return versions


def _take_off_returned_units(
    quantities: np.ndarray, amounts: np.ndarray | None, builder: TableBuilder, options: Options
) -> None:
    """By a column of them, unless the file also has its returns as lines."""
    names = [name for name in builder.raw.columns if re.fullmatch(_RETURNED_UNITS, key(name))]
    if not names or (quantities < 0).any():
        return
    field = builder.raw.field(names[0])
    returned = np.abs(field.cells.spread(read_numbers(field, options.decimal_mark), 0))
    rows = (returned > 0) & (quantities > 0)
    left = np.fmax(quantities - returned, 0)[rows]
    if amounts is not None:
        amounts[rows] *= left / quantities[rows]
    quantities[rows] = left
    builder.drop(quantities == 0, "a return")


def _calendar_days(times: Times) -> TextColumn:
    dates = times.local.dtype.kind == "M"
    days = times.local.astype("M8[D]") if dates else np.floor(times.local)
    return TextColumn.from_codes(times.field.cells.codes, pa.array(days, from_pandas=True))


def _quantities(builder: TableBuilder, roles: Roles, options: Options) -> np.ndarray:
    if "quantity" not in roles:
        for name, cells in builder.raw.columns.items() if options.quantity is None else ():
            is_named = hint(name, "quantity") and name not in roles.used()
            if is_named and cells.notna().any() and not holds(cells, NUMBER):
                cell = builder.raw.field(name).cite_row(int(cells.notna().argmax()))
                builder.warn(
                    f"Each line counts as 1, since {cell} cannot be read as a quantity.",
                    summary=f"Each line counts as 1, since {quoted(name)} holds no numbers.",
                )
        return np.ones(len(builder.raw))
    field = builder.raw.field(roles["quantity"])
    field = replace(field, cells=field.cells.respell(_WITH_UNIT, r"\1"), pieces=(field.name,))
    quantities = field.cells.spread(read_numbers(field, options.decimal_mark), 1)
    builder.drop(np.isnan(quantities), "unreadable quantity", field)
    builder.drop(quantities < 0, "a return")
    builder.drop(quantities == 0, "zero quantity")
    if blanks := np.count_nonzero((field.cells.codes < 0) & builder.kept):
        builder.warn(f"{quoted(field.name)} is blank in {counted(blanks, 'row')}, and taken as 1.")
    return quantities


def _order_numbers(builder: TableBuilder, roles: Roles, options: Options) -> dict[str, np.ndarray]:
    """The column, if every kept line has a whole number there."""
    if "order_number" not in roles:
        return {}
    field = builder.raw.field(roles["order_number"])
    numbers = read_numbers(field, options.decimal_mark)
    whole = (numbers % 1 == 0) & (np.abs(numbers) < 2**53)
    if not field.cells.spread(whole, False)[builder.kept].all():
        builder.note(f"{quoted(field.name)} is not all whole numbers, so it breaks no ties.")
        return {}
    return {"order_number": field.cells.spread(np.where(whole, numbers, 0).astype(int), 0)}


def _day_numbers(
    combined: Combined, builder: TableBuilder, roles: Roles, options: Options
) -> np.ndarray:
    """For histories without dates: each line's day, counted from its customer's first order."""
    raw = builder.raw
    needed = {roles[role] for role in ("customer", "order_number", "days_since_prior")}
    # Time passes over orders without lines too, and only a table of orders has those.
    for orders, rows in combined.joined:
        if needed <= set(orders.columns):
            days = np.append(_summed_gaps(orders, builder, roles, options), np.nan)[rows]
            break
    else:
        days = _summed_gaps(raw, builder, roles, options)
    number = raw.field(roles["order_number"])
    unnumbered = np.isnan(read_numbers(number, options.decimal_mark))
    builder.drop(number.cells.spread(unnumbered, True), "unreadable order number", number)
    gap = raw.field(roles["days_since_prior"])
    builder.drop(np.isnan(days), UNREADABLE_GAP, gap)
    builder.note("Times are day numbers, counted from each customer's first order.")
    return days


def _summed_gaps(
    raw: RawTable, builder: TableBuilder, roles: Roles, options: Options
) -> np.ndarray:
    customers = as_customers(raw.columns[roles["customer"]], guests="")
    number, gap = raw.field(roles["order_number"]), raw.field(roles["days_since_prior"])
    ranks, numbers = pd.factorize(read_numbers(number, options.decimal_mark), sort=True)
    ranks = number.cells.spread(ranks.astype(np.int32), -1)
    usable = (ranks >= 0) & (customers.codes >= 0)
    keys = np.where(usable, customers.codes.astype(np.int64) * len(numbers) + ranks, -1)
    order_of_row, keys = pd.factorize(keys, sort=True)

    # An order's gap may stand on any one of its lines.
    gaps = np.full(len(keys), np.nan)
    written = gap.cells.spread(read_numbers(gap, options.decimal_mark), np.nan)
    readable = written >= 0
    gaps[order_of_row[readable]] = written[readable]

    owners, ranks = np.divmod(keys, max(len(numbers), 1))
    first = np.diff(owners, prepend=-2) != 0
    gaps[first] = 0
    days = pd.Series(gaps).groupby(owners).cumsum(skipna=False).to_numpy()
    steps = np.diff(np.append(numbers, 0)[ranks], prepend=0)
    if holes := len(np.unique(owners[~first & (steps > 1)])):
        builder.warn(
            f"Order numbers skip for {counted(holes, 'customer')}. The days before the missing "
            "orders are unknown, so the gaps there are too short."
        )
    return np.where(keys >= 0, days, np.nan)[order_of_row]


def _fill_down(raw: RawTable, roles: Roles, customers: TextColumn) -> RawTable:
    """Shops' exports write what concerns a whole order on its first line only. Put it on all."""
    with_blanks = {name: cells for name, cells in raw.columns.items() if cells.isna().any()}
    if "order" not in roles or not with_blanks:
        return raw
    orders = as_ids(raw.columns[roles["order"]])
    if len(raw.files.categories) > 1:  # Each export has its own version of an order.
        versions = raw.files.join(orders, "/")
        orders = versions.with_codes(np.where(orders.isna(), -1, versions.codes))
    of_line = {roles[role] for role in _OF_LINE if role in roles}
    once = [
        name
        for name, cells in with_blanks.items()
        if name not in of_line
        and not _NAMED_FOR_A_LINE.match(key(name))
        and _stands_once(cells, orders)
    ]
    # A rare remark is about the order only where it stands beside the order's usual fields.
    usual = [name for name in once if 2 * with_blanks[name].notna().sum() > len(orders.categories)]
    heads = np.zeros(len(raw), bool)
    for name in usual:
        heads |= with_blanks[name].notna()
    once = [name for name in once if (heads | with_blanks[name].isna()).all()]
    once += [name for name in with_blanks if is_of_whole_order(name)]
    of_order = [roles[role] for role in _OF_ORDER if role in roles and roles[role] in with_blanks]
    # Ids that start again for each customer do not say whose line it is.
    if not once + of_order or orders.one_per_group(customers).mixed.any():
        return raw
    filled = {name: _filled(with_blanks[name], orders) for name in {*once, *of_order}}
    return replace(raw, columns=raw.columns | filled)


def _stands_once(cells: TextColumn, orders: TextColumn) -> bool:
    """Whether no order has the column filled on two lines."""
    rows = cells.notna() & orders.notna()
    return bool(0 < rows.sum() <= len(orders.categories) and orders[rows].uses().max() == 1)


def _filled(cells: TextColumn, orders: TextColumn) -> TextColumn:
    codes, mixed = orders.one_per_group(cells)
    shared = orders.spread(np.where(mixed, -1, codes), -1)
    return cells.with_codes(np.where(cells.codes < 0, shared, cells.codes))


def _doubts_about_columns(
    raw: RawTable, roles: Roles, customers: TextColumn, orders: TextColumn, options: Options
) -> Iterator[Message]:
    """The columns are those of the kept rows."""
    count = np.count_nonzero(customers.uses())
    if count > 1 and not customers.one_per_group(orders).mixed.any():
        yield suggesting(
            f"Nobody orders twice: each of the {count:,} orders has its own "
            f"{quoted(roles['customer'])}, which may be new with each.",
            raw,
            roles,
            "customer",
            topic="no repeats",
        )
    if "item" not in roles and options.item is None:
        yield suggesting(
            "No item column was found. That is enough to tell who orders when, but not what they "
            "buy.",
            raw,
            roles,
            "item",
        )
