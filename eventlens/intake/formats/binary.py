"""Formats whose cells have types, which become text here: Excel, OpenDocument and Parquet."""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats.sources import Source, chosen_sheets
from eventlens.intake.formats.tabulating import (
    SEARCHED_ROWS,
    Row,
    assemble,
    header_score,
    overlong,
    tabulate,
    to_column,
)
from eventlens.intake.options import Options, options_for
from eventlens.intake.raw_table import RawTable

_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')


def read_workbook(source: Source, options: Options) -> list[RawTable]:
    """The sheets that `options` ask for, or the only one that looks like a table."""
    _check_workbook_size(source)
    with source.open() as file, CalamineWorkbook.from_filelike(file) as workbook:
        pages = {
            each.name: page
            for each in workbook.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet
            and (page := workbook.get_sheet_by_name(each.name)).height
        }
    if not pages:
        raise IntakeError(f"{quoted(source.name)} is empty. Export it again.")
    raws = []
    sheets = chosen_sheets(source.name, "sheet", list(pages), _likely_sheets(pages), options)
    for title in sheets.chosen:
        name = f"{source.name} [{title}]" if len(sheets.chosen) > 1 else source.name
        form = f"workbook, sheet {quoted(title)}"
        if unread := [other for other in pages if other not in sheets.chosen]:
            form += f" (not read: {listed(unread)})"
        raw = tabulate(name, _rows(pages[title]), options_for([name], options).header_line)
        raws.append(replace(raw, forms={name: form}, sheets=sheets))
    return raws


def read_parquet(source: Source) -> RawTable:
    """All columns that have a form as text. Nested ones become JSON."""
    with source.open() as file:
        layout = pq.read_metadata(file)
        limits.check_shape(layout.num_rows, layout.num_columns, quoted(source.name))
        size = sum(layout.row_group(n).total_byte_size for n in range(layout.num_row_groups))
        limits.UNPACKED.check(size, quoted(source.name))
        reader = pq.ParquetFile(file, read_dictionary=range(layout.num_columns))
        names, columns, unread = [], [], dict.fromkeys(reader.schema_arrow.names)
        blanked = []
        for field in list(unread):
            # A column that has no form as text is left out, since it may well not be needed.
            with suppress(pa.ArrowException, ValueError, OverflowError):
                table = reader.read([field], use_threads=False).flatten()
                found = [to_column(_encoded(column)) for column in table.columns]
                if any(map(overlong, found)):
                    blanked.append(field)
                columns += [column.without(overlong(column)) for column in found]
                names += [name.strip() for name in table.column_names]
                del unread[field]
    lines = np.arange(1, layout.num_rows + 1, dtype=np.int32)
    form = f"Parquet (not read: {listed(unread)})" if unread else "Parquet"
    if blanked:
        form += f", without cells of over {limits.CELL.most:,} characters in {listed(blanked)}"
    return replace(assemble(source.name, names, columns, lines, []), forms={source.name: form})


def _check_workbook_size(source: Source) -> None:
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


def _likely_sheets(pages: dict[str, CalamineSheet]) -> list[str]:
    scores = {
        title: max(header_score(row) for _, row in islice(_rows(page), SEARCHED_ROWS))
        for title, page in pages.items()
    }
    # A log has three columns or more, so two sheets with as many known names both may be one.
    return [title for title in pages if scores[title] >= min(3, max(scores.values()))]


def _rows(page: CalamineSheet) -> Iterator[Row]:
    for line, row in enumerate(page.iter_rows(), start=1):
        yield line, [cell if isinstance(cell, str) else _workbook_text(cell) for cell in row]


def _workbook_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _encoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        cells = [None if cell is None else _nested_text(cell) for cell in column.to_pylist()]
        column = pa.chunked_array([cells], pa.large_string())
    elif pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    whole = column.dictionary_encode().combine_chunks()
    texts = _texts(whole.dictionary).fill_null("")
    return pa.chunked_array([pa.DictionaryArray.from_arrays(whole.indices, texts)])


def _nested_text(cell: object) -> str:
    is_nested = isinstance(cell, list | dict)
    return json.dumps(cell, default=str, ensure_ascii=False) if is_nested else str(cell)


def _texts(values: pa.Array) -> pa.Array:
    if "binary" in str(values.type):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.large_string())
        return pa.array([cell.hex() for cell in values.to_pylist()], pa.large_string())
    if pa.types.is_duration(values.type):
        values = pa.array(values.to_pandas().dt.total_seconds())
    if not pa.types.is_floating(values.type):
        return values.cast(pa.large_string())
    # Ids turn into floats when a column has blanks, and must not come back as 1.2e+11.
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**62))
    as_integer = pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.large_string())
    as_float = pc.if_else(pc.is_nan(values), None, values).cast(pa.large_string())
    return pc.coalesce(as_integer, as_float)
