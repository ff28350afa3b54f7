"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from eventlens.intake import options as limits
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.formats import tabulating
from eventlens.intake.formats.sources import Source
from eventlens.intake.formats.tabulating import Row, tabulate
from eventlens.intake.options import Options
from eventlens.intake.sheet import Sheet

EVERY_SHEET = "*"
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')


def read(source: Source, options: Options) -> list[Sheet]:
    _check_size(source)
    with source.open() as file, CalamineWorkbook.from_filelike(file) as workbook:
        pages = {
            each.name: page
            for each in workbook.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet
            and (page := workbook.get_sheet_by_name(each.name)).height
        }
    if not pages:
        raise IntakeError(f"{quoted(source.name)} is empty. Export it again.")
    sheets = []
    for title in (chosen := _choose(pages, options.sheet, source.name)):
        name = f"{source.name} [{title}]" if len(chosen) > 1 else source.name
        form = f"workbook, sheet {quoted(title)}"
        if unread := [other for other in pages if other not in chosen]:
            form += f" (not read: {listed(unread)})"
        sheet = tabulate(name, _rows(pages[title]), options.header_line)
        sheets.append(replace(sheet, forms={name: form}))
    return sheets


def _check_size(source: Source) -> None:
    """One stray cell in a far corner makes the reader fill the whole rectangle."""
    limits.DOCUMENT.check(source.size, quoted(source.name))
    if source.start(2) != b"PK":
        return
    with source.open() as file, zipfile.ZipFile(file) as archive:
        for part in archive.namelist():
            with archive.open(part) as xml:
                if corner := _LAST_CELL.search(xml.read(4096)):
                    columns = sum((c - 64) * 26**n for n, c in enumerate(reversed(corner[1])))
                    cell = (corner[1] + corner[2]).decode()
                    subject = f"{quoted(source.name)}, which reaches to cell {cell},"
                    limits.SHEET_CELLS.check(columns * int(corner[2]), subject)


def _choose(pages: dict[str, CalamineSheet], wish: str | None, file: str) -> list[str]:
    """The sheets asked for, or the only one that looks most like a table."""
    if wish == EVERY_SHEET:
        return list(pages)
    if wish is None:
        scores = {
            title: max(
                tabulating.score(row) for _, row in islice(_rows(page), tabulating.SEARCHED_ROWS)
            )
            for title, page in pages.items()
        }
        # A log has three columns or more, so two sheets with as many known names both may be one.
        chosen = [title for title in pages if scores[title] >= min(3, max(scores.values()))]
        cause = f"{quoted(file)} has several sheets with a table. Which should be read?"
    else:
        chosen = [title for title in pages if title.strip().casefold() == wish.strip().casefold()]
        cause = f"{quoted(file)} has no sheet {quoted(wish)} with anything on it."
    if len(chosen) != 1:
        answers = {title: title for title in pages} | {EVERY_SHEET: "All of them, as one data set"}
        raise Question(cause, "sheet", answers)
    return chosen


def _rows(page: CalamineSheet) -> Iterator[Row]:
    for line, row in enumerate(page.iter_rows(), start=1):
        yield line, [cell if isinstance(cell, str) else _text(cell) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
