"""Each order line's revenue, from whichever columns of money the file has."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.options import Options
from eventlens.intake.raw_table import Field, RawTable, TextColumn
from eventlens.intake.report import Message, Report, warning
from eventlens.intake.tables.builder import TableBuilder
from eventlens.intake.values.money import (
    NO_MONEY,
    exchange_rates,
    is_in_cents,
    read_money,
    same_currency,
)
from eventlens.wording import counted

_SOURCES = ("amount", "price", "total")  # the most exact first
MONEY_ROLES = (*_SOURCES, "discount", "refunded", "currency")
_PERCENT = re.compile("(?i)%|percent|pct|prozent")
_NEARLY_ALL = 0.95
_RULES = {
    "amount": "each line’s {}",
    "price": "each line’s {} times the quantity",
    "total": "each order’s {}, shared among its lines",
}
_IN_UNIT = {"percent": " in percent", "share": " as a share"}


@dataclass(frozen=True)
class Lines:
    """What is known of each row before its money is read."""

    counts: np.ndarray  # whether its money matters
    orders: np.ndarray  # a number for its order in its file; a return is an order of its own
    quantities: np.ndarray
    is_unit: bool  # whether nothing shows that a row is only a part of its order

    def refunds(self, amounts: np.ndarray, times: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The rows that are returns by a negative amount alone.

        Beside a sale it is a discount, unless it is for a product that only other orders have.
        """
        negative, sold = self.counts & (amounts < 0) & (self.quantities > 0), amounts > 0
        near = np.isin(self.orders, self.orders[negative])
        by_order, by_item = (
            pd.Series(sold[near]).groupby([self.orders[near], it[near]]).transform("any").to_numpy()
            for it in (times, items)
        )
        is_exchange = ~by_item & np.isin(items[near], items[sold & negative.any()])
        negative[near] &= self.is_unit | ~by_order | is_exchange
        return negative

    def has_totals(self, values: np.ndarray, if_unclear: bool) -> bool:
        """Whether each order has one value, on one line or on all, as its total would."""
        rows = np.flatnonzero(self.counts)[:200_000]
        by_order = pd.Series(values[rows]).groupby(self.orders[rows])
        distinct = by_order.nunique()[by_order.size() > 1]
        if self.is_unit or (distinct > 1).sum() > (1 - _NEARLY_ALL) * (distinct > 0).sum():
            return False
        # Where everything costs the same, so does an order of one line.
        is_flat = pd.Series(values[rows]).nunique() == 1 and not np.isnan(values[rows]).any()
        return if_unclear or (not is_flat and (distinct > 0).sum() >= 2)

    def spread(self, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each order's total, shared among its lines by their weights."""
        weights = np.where(self.counts, np.fmax(weights, 1e-12), 0)
        totals = pd.Series(totals).groupby(self.orders).transform("first")
        return (totals * weights / np.bincount(self.orders, weights)[self.orders]).to_numpy()


def read_revenue(
    raw: RawTable, builder: TableBuilder, roles: Roles, options: Options, lines: Lines
) -> np.ndarray | None:
    """Each row's revenue, from the cells as they are written, or None if the file has no money.

    Columns that are not used lose their role, and `builder` gets the currency.
    """
    currencies = raw.columns[roles["currency"]] if "currency" in roles else None
    given = MONEY_ROLES[:-1] if options.revenue_in != NO_MONEY else ()
    fields = {role: raw.field(roles[role]) for role in given if role in roles}
    found = {role: read_money(field, currencies, options) for role, field in fields.items()}
    values = {role: amounts for role, (amounts, _) in found.items()}
    unused = {role: roles.columns.pop(role) for role in MONEY_ROLES if role in roles}
    if not (source := _source(fields, values, options, lines)):
        return None
    role = _true_role(source, values[source], builder.raw, roles, options, lines)
    amounts = _gross(role, values[source], values.get("price"), lines)
    # A later file is read in the same way.
    roles.columns[source if getattr(options, source) else role] = unused[source]
    rule = _RULES[role].format(quoted(name := fields[source].name))
    rule += ", in cents" if is_in_cents(fields[source], currencies, options) else ""
    if "discount" in values and _is_before_discount(role, name, values, amounts, lines):
        amounts -= _discounts(
            fields["discount"], values["discount"], amounts, builder, options, lines
        )
        roles.columns["discount"] = unused["discount"]
        unit = builder.settings.get("discount_unit", options.discount_unit)
        rule += f", less {quoted(roles['discount'])}{_IN_UNIT.get(unit, '')}"
    has_returns = (lines.counts & ((lines.quantities < 0) | (amounts < 0))).any()
    if "refunded" in values and not has_returns and not options.keep_cancelled:
        refunded = _on_each_line(values["refunded"], amounts, lines)
        builder.drop(lines.counts & (refunded > 0.999 * np.fmax(amounts, 1e-12)), "a return")
        amounts -= np.fmin(refunded, amounts)
        roles.columns["refunded"] = unused["refunded"]
        rule += f", less {quoted(roles['refunded'])}"
    if currencies is not None:
        roles.columns["currency"] = unused["currency"]
    builder.note(f"Revenue is {rule}.")
    return _in_one_currency(amounts, found[source][1], builder, options, lines).round(6)


def money_like(report: Report, options: Options) -> Options:
    """The options for a later file, whose money is ignored if the earlier `report` has none."""
    return options if {*_SOURCES} & {*report.columns} else replace(options, revenue_in=NO_MONEY)


def require_same_money(old: Report, new: Report) -> list[Message]:
    """Refuse a later file in another currency, and warn of one without money."""
    if not same_currency(old.currency, new.currency):
        raise Question(
            f"The run’s revenue is in {old.currency}, and this file’s in {new.currency}.",
            "revenue_in",
            {old.currency: f"Count only the revenue in {old.currency}"},
            f"To convert it, add its rate, as in --exchange-rate {new.currency}=1.1.",
        )
    if {*_SOURCES} & {*old.columns} and not {*_SOURCES} & {*new.columns}:
        return [warning("The run has revenue, but this file has no price or amount to add to it.")]
    return []


def _source(
    fields: dict[str, Field], values: dict[str, np.ndarray], options: Options, lines: Lines
) -> str:
    """The role that gives the revenue: one that the user names, or else the most exact."""
    orders = {
        role: np.count_nonzero(np.bincount(lines.orders[lines.counts & (np.abs(values[role]) > 0)]))
        for role in _SOURCES
        if role in values
    }
    named = [role for role in orders if getattr(options, role)]
    if named and not any(orders[role] for role in named) and lines.counts.sum() > 10:
        raise IntakeError(f"{quoted(fields[named[0]].name)} holds no amounts of money.")
    filled = [role for role in orders if 2 * orders[role] > max(orders.values())]
    if {"amount", "price"} <= {*filled} and lines.has_totals(values["amount"], if_unclear=False):
        filled.append(filled.pop(0))
    return next(iter([role for role in filled if role in named] or filled), "")


def _true_role(
    role: str, values: np.ndarray, raw: RawTable, roles: Roles, options: Options, lines: Lines
) -> str:
    """The contents decide between a line's money and its order's, unless the role was named."""
    if role == "total":
        return role if lines.is_unit or lines.has_totals(values, if_unclear=True) else "amount"
    has_blanks = bool(np.isnan(values[lines.counts]).any())
    if role == "price":  # It may stand beside a basket in one cell.
        is_doubtful = "quantity" not in roles and bool((np.diff(raw.lines) == 0).any())
    else:
        is_doubtful = not options.amount or has_blanks
    return "total" if is_doubtful and lines.has_totals(values, if_unclear=has_blanks) else role


def _gross(role: str, values: np.ndarray, prices: np.ndarray | None, lines: Lines) -> np.ndarray:
    """Each line's amount, with the sign of a negative quantity."""
    counts = np.abs(lines.quantities)
    amounts = values * counts if role == "price" else values
    if role == "total" and not lines.is_unit:
        amounts = lines.spread(values, counts if prices is None else np.abs(prices) * counts)
    return np.where(lines.quantities < 0, -np.abs(amounts), amounts)


def _is_before_discount(
    role: str, name: str, values: dict[str, np.ndarray], amounts: np.ndarray, lines: Lines
) -> bool:
    """A price is, and an amount if it is called gross, or is just the price times the quantity."""
    if role == "price" or "price" not in values:
        return role == "price" or bool(re.search("(?i)gross|item.?price", name))
    rows = lines.counts & (np.abs(values["discount"]) > 0)
    listed_price = (values["price"] * lines.quantities)[rows]
    return bool(rows.any() and np.isclose(amounts[rows], listed_price, atol=0.011).mean() > 0.9)


def _discounts(
    field: Field,
    values: np.ndarray,
    gross: np.ndarray,
    builder: TableBuilder,
    options: Options,
    lines: Lines,
) -> np.ndarray:
    """A bare number is money, unless all are below 1, or some could not be taken off.

    A coupon's code such as "SAVE10" takes nothing off, and nor does a column of 0 and 1.
    """
    cells, unit = field.cells, options.discount_unit
    values = np.where(cells.rows_matching(r"\pL{3,}\d+|\d+\pL{3,}"), 0, np.abs(values))
    is_percent, is_bare = cells.rows_matching(".*%.*"), cells.rows_matching(r"[-\d.,]+")
    money = _on_each_line(np.where(is_percent, 0, values), gross, lines)
    bare = values[lines.counts & (values > 0) & is_bare]
    if unit == "auto" and len(bare) and not re.search("(?i)amount|betrag|[$€£]", field.name):
        is_too_much = (money > np.abs(gross) + 0.01)[lines.counts].any() and bare.max() <= 100
        if _PERCENT.search(field.name) or (is_too_much and bare.max() > 1):
            unit = "percent"
        elif cells.categories.isin(["0", "1"]).all():
            return np.zeros(len(gross))
        else:
            unit = "share" if bare.min() < 1 and bare.max() <= 1 else "money"
        builder.settings["discount_unit"] = unit  # A week's few discounts would not show it.
    shares = np.nan_to_num(values) / np.where(is_percent | (unit == "percent"), 100, 1)
    is_share = is_percent | (is_bare & (unit in _IN_UNIT))
    return np.where(is_share, shares * gross, money * np.sign(gross))


def _on_each_line(values: np.ndarray, amounts: np.ndarray, lines: Lines) -> np.ndarray:
    """A discount or a refund, which may be that of the whole order, as a positive amount.

    It is the line's own if the order's other lines say 0, and the line can bear it.
    """
    beside_zero = np.isin(lines.orders[np.abs(values) > 0], lines.orders[values == 0]).any()
    values = np.where(values == 0, np.nan, np.abs(values))
    is_own = beside_zero and not (values > np.abs(amounts) + 0.01).any()
    if not is_own and lines.has_totals(values, if_unclear=True):
        values = lines.spread(values, np.abs(amounts))
    return np.nan_to_num(values)


def _in_one_currency(
    amounts: np.ndarray, units: TextColumn, builder: TableBuilder, options: Options, lines: Lines
) -> np.ndarray:
    if units.isna().any() and len(units.categories) > 1:  # It may stand on one line of an order.
        codes = pd.Series(units.codes).where(units.notna()).groupby(lines.orders).transform("first")
        units = units.with_codes(np.where(units.isna(), codes.fillna(-1), units.codes))
    units = units.with_codes(np.where(lines.counts, units.codes, -1))
    builder.currency, rates = exchange_rates(units, options)
    if (foreign := np.isnan(rates)).any():
        builder.warn(
            f"{counted(foreign.sum(), 'line')} in {listed(units[foreign].compact().categories)} "
            f"will count as bought, but add nothing to the revenue in {builder.currency}.",
            flags="To convert them, give their rates (--exchange-rate).",
            controls="To convert them, give an “Exchange rate” on Upload.",
        )
    if (unknown := builder.kept & np.isnan(amounts)).any():
        builder.warn(f"No revenue comes of {counted(unknown.sum(), 'line')} without an amount.")
    return amounts * rates
