"""Where an order has no customer's id, an e-mail address or a phone number stands in for it."""

import re
from collections.abc import Sequence

import numpy as np

from eventlens.intake.columns.choosing import Chooser
from eventlens.intake.columns.contents import contents_of
from eventlens.intake.columns.hints import names_something_else
from eventlens.intake.columns.recognition import holds, key
from eventlens.intake.raw_table import RawTable, TextColumn
from eventlens.intake.values.ids import as_customers, as_ids

_PHONE = r"'?\+?[\d ()./-]{7,20}"
_NAMED_LIKE_A_PHONE = re.compile("phone|mobil|^tel|celular|handy")

Guests = str | Sequence[str] | None


def stand_ins(chooser: Chooser, guests: Guests) -> list[str]:
    """The columns that name somebody where the customer's names nobody, addresses first."""
    if not chooser.columns["customer"]:
        return []
    found = [name for name in chooser.free()[:200] if chooser[name].form == "email"]
    found += [
        name
        for name in chooser.free()
        if _NAMED_LIKE_A_PHONE.search(key(name)) and holds(chooser[name].cells, _PHONE)
    ]
    found = [
        name for name in found if not names_something_else(name) and not chooser[name].is_constant
    ]
    if not found:
        return []
    raw, useful = chooser.raw, []
    order = next(iter(chooser.columns["order"]), "")
    customers = _without_guests(raw, [*chooser.columns["customer"], *found], guests)
    lacking, known = _lacking(raw, customers, order), contents_of(customers)
    for name in found:
        # A clerk's or a shop's address comes with many customers.
        if (filling := lacking & raw.columns[name].notna()).any() and chooser[name].fixes(
            known
        ) is not False:
            useful.append(name)
            lacking = lacking & ~filling
    return useful


def with_stand_ins(raw: RawTable, names: Sequence[str], order: str, guests: Guests) -> RawTable:
    """With the first of the columns `names` filled from the others where an order has nobody.

    An address or a number that comes with one customer elsewhere stands for that customer.
    """
    customers = _without_guests(raw, names, guests)
    for name in names[1:]:
        contacts = as_customers(raw.columns[name])
        if holds(contacts, _PHONE):
            contacts = contacts.respell(r"[^\d+]", "")
        codes, mixed = contacts.one_per_group(customers)
        known = customers.with_codes(contacts.spread(np.where(mixed, -1, codes), -1))
        contacts = known.where(known.notna(), contacts)
        customers = contacts.where(_lacking(raw, customers, order), customers)
    written = raw.columns[names[0]]
    still_guests = customers.isna() & as_customers(written, guests).isna()
    return raw.with_columns({names[0]: written.where(still_guests, customers)})


def _without_guests(raw: RawTable, names: Sequence[str], guests: Guests) -> TextColumn:
    """Even where ids count from 0, a customer 0 with several addresses is nobody."""
    customers = as_customers(raw.columns[names[0]], guests)
    zero = customers.isin(["0"])
    shared = len(raw.columns[names[1]][zero].compact().categories) > 1
    return customers.without(["0"]) if shared and guests is None else customers


def _lacking(raw: RawTable, customers: TextColumn, order: str) -> np.ndarray:
    """The rows that have no customer, and whose order has none on another line."""
    if not order or not customers.isna().any():
        return customers.isna()
    orders = as_ids(raw.columns[order])
    codes, mixed = orders.one_per_group(customers)
    return customers.isna() & (orders.spread(codes < 0, True) | mixed.any())
