"""The whole way from files to an import."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from eventlens.intake.columns.combining import Combined, combine
from eventlens.intake.columns.kind import likely_kind
from eventlens.intake.columns.names import COMMON
from eventlens.intake.columns.roles import assign, require
from eventlens.intake.columns.unnesting import unnest
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats import open_sheets
from eventlens.intake.imported import Imported, described
from eventlens.intake.options import Kind, Options, said
from eventlens.intake.refining import refine
from eventlens.intake.report import Report
from eventlens.intake.tables.events import event_table
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.tables.orders import order_table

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
    imported.report.notes.insert(0, f"{told} --as says otherwise.")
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
    layout = [f"The layout is that of {roles.layout.title}."] if roles.layout else []
    columns = {role: names if names[1:] else names[0] for role, names in roles.columns.items()}
    told = Report(
        counts={},
        files=sheet.forms,
        columns=roles.columns,
        notes=layout + combined.notes + ledger.notes,
        warnings=ledger.warnings + combined.warnings,
        end_time=ledger.end,
        settings=ledger.settled | said(options) | columns,
    )
    return described(kind, table, ledger.dropped(), told, ledger.origins())
