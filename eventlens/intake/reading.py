"""The whole way from files to an import."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from eventlens.intake.combining import Combined, combine
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats import open_sheets
from eventlens.intake.imported import Imported, described
from eventlens.intake.layouts import COMMON
from eventlens.intake.options import Kind, Options
from eventlens.intake.refining import refine
from eventlens.intake.report import Report
from eventlens.intake.roles import assign, require
from eventlens.intake.tables.events import event_table
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.tables.orders import order_table

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


def read(paths: Paths, kind: Kind, options: Options = Options()) -> Imported:
    """Read one file, or several as one data set. Raises `IntakeError` rather than guess wrongly."""
    if kind not in COMMON:
        raise IntakeError(f"The kind is {quoted(kind)}; it may be “events” or “orders”.")
    files: Sequence[Path] = [
        Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)
    ]
    imported = interpret(combine(open_sheets(files, options), kind, options), kind, options)
    return refine(imported, options.refinement)


def interpret(combined: Combined, kind: Kind, options: Options) -> Imported:
    """The part of `read` that a correction of the columns repeats."""
    sheet = combined.sheet
    roles = assign(sheet, kind, options)
    require(sheet, roles, options)
    ledger = Ledger(sheet)
    if kind == "events":
        table = event_table(ledger, roles, options)
    else:
        table = order_table(combined, ledger, roles, options)
    layout = [f"The layout is that of {roles.layout.title}."] if roles.layout else []
    told = Report(
        counts={},
        files=sheet.forms,
        columns=roles.columns,
        notes=layout + combined.notes + ledger.notes,
        warnings=ledger.warnings + combined.warnings,
    )
    return described(kind, table, ledger.dropped(), told)
