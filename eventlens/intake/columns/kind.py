"""Whether files hold an event log or an order history."""

import re
from collections.abc import Sequence

from eventlens.intake.columns.contents import holds
from eventlens.intake.columns.names import key, known_as
from eventlens.intake.columns.roles import assign
from eventlens.intake.columns.unnesting import openings
from eventlens.intake.options import Kind, Options
from eventlens.intake.sheet import Sheet

_OF_EVENTS = "sequenceid sessionid cascadeid caseid case marker event eventtype activity alarm"
_OF_SALES = re.compile(r"price|amount|revenue|sales|total|preis|betrag|prix|montant|precio|importe")
_MONEY = r"[$€£¥] ?[\d.,]+|[\d.,]+ ?[$€£]|\d+[.,]\d\d"


def likely_kind(sheets: Sequence[Sheet]) -> Kind:
    """Orders where items are bought or money is paid, and nothing is there that only logs have."""
    sheets = [*sheets, *(opened for sheet in sheets for opened in openings(sheet).values())]
    orders, logs = (
        [assign(sheet, kind, Options()) for sheet in sheets] for kind in ("orders", "events")
    )
    found = {role for roles in orders for role in roles.columns}
    if found >= {"item", "quantity"}:
        return "orders"
    if any(roles.layout for roles in logs):
        return "events"
    if any(roles.layout for roles in orders):
        return "orders"
    if known_as(_OF_EVENTS, (name for sheet in sheets for name in sheet.columns)):
        return "events"
    paid = any(
        _OF_SALES.search(key(name)) or holds(cells, _MONEY, 0.9)
        for sheet, roles in zip(sheets, orders, strict=True)
        for name, cells in sheet.columns.items()
        if name not in roles.used()
    )
    bought = bool(found & {"item", "order"})
    is_log = any("sequence" in roles and not roles.missing() for roles in logs)
    return "orders" if (paid or bought) and ("customer" in found or not is_log) else "events"
