"""Shops' exports write what concerns a whole order on its first line only."""

import re
from dataclasses import replace

import numpy as np

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns.names import key
from eventlens.intake.columns.roles import Roles
from eventlens.intake.sheet import Sheet
from eventlens.intake.tables.statuses import is_of_whole_order
from eventlens.intake.values import ids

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
