"""The whole way from files to an import."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from eventlens.intake.columns.combining import Combined, combine
from eventlens.intake.columns.contents import holds
from eventlens.intake.columns.names import COMMON, key, known_as
from eventlens.intake.columns.roles import assign, require
from eventlens.intake.columns.unnesting import openings, unnest
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats import open_sheets
from eventlens.intake.imported import Imported, count_drops, described
from eventlens.intake.options import Kind, Options, said
from eventlens.intake.report import Message, Report
from eventlens.intake.sheet import Sheet
from eventlens.intake.slices import refine
from eventlens.intake.tables.events import event_table
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.tables.orders import order_table

# MERGED kind
# Whether files hold an event log or an order history.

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


# MERGED reading
# The whole way from files to an import.

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


def read(paths: Paths, kind: Kind, options: Options = Options()) -> Imported:
    """Read one file, or several as one data set. Raises `IntakeError` rather than guess wrongly."""
    if kind not in COMMON:
        raise IntakeError(f"The kind is {quoted(kind)}; it may be “events” or “orders”.")
    imported = interpret(
        combine(open_sheets(as_paths(paths), options), kind, options), kind, options
    )
    return refine(imported, options.refinement)


def read_as_likely(paths: Paths, options: Options) -> Imported:
    """`read`, with the kind guessed from the content."""
    sheets = open_sheets(as_paths(paths), options)
    kind = likely_kind(sheets)
    told = f"It seems to be {'an event log' if kind == 'events' else 'an order history'}."
    try:
        imported = interpret(combine(sheets, kind, options), kind, options)
    except IntakeError as error:
        raise IntakeError(str(error), f"{told} --as says otherwise.") from error
    imported.report.messages.insert(0, Message(told, flags="--as says otherwise."))
    return refine(imported, options.refinement)


def as_paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def interpret(combined: Combined, kind: Kind, options: Options) -> Imported:
    """The part of `read` that a correction of the columns repeats."""
    combined = unnest(combined, kind, options)
    sheet = combined.sheet
    roles = assign(sheet, kind, replace(options, item=combined.basket or options.item))
    require(sheet, roles, options)
    ledger = Ledger(sheet)
    if kind == "events":
        table = event_table(ledger, roles, options)
    else:
        table = order_table(combined, ledger, roles, options)
    layout = roles.layout.title if roles.layout else ""
    messages = [Message(f"The layout is that of {layout}.")] if layout else []
    messages += [each for each in combined.messages if not each.is_warning]
    messages += ledger.messages + [each for each in combined.messages if each.is_warning]
    columns = {role: names if names[1:] else names[0] for role, names in roles.columns.items()}
    dropped = ledger.dropped()
    told = Report(
        counts={},
        files=sheet.forms,
        columns=roles.columns,
        messages=messages,
        layout=layout,
        drops=count_drops(dropped),
        end_time=ledger.end,
        settings=ledger.settled | said(options) | columns,
    )
    return described(kind, table, dropped, told, ledger.origins())
