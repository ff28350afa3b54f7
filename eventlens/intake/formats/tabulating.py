"""Rows of cells -> a `Sheet`, less the rows that are only layout: titles, blanks and totals."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from eventlens.intake import coded, limits
from eventlens.intake.coded import Coded
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats import header
from eventlens.intake.formats.cells import PADDING, tidy, to_column
from eventlens.intake.guard import unguard
from eventlens.intake.sheet import Sheet, Skipped

Row = tuple[int, Sequence[str]]  # The line on which it starts, and its cells.
# From a line and a width to the blocks that a faster reader takes from there, and the rows left.
InBulk = Callable[[int, int], tuple[list[pa.Table], Iterable[Row]]]

TITLE, EMPTY, TOTALS, HEADER = "above the header", "empty row", "totals row", "repeated header"
LAYOUT_REASONS = (TITLE, EMPTY, TOTALS, HEADER)
RAGGED = "ragged"

_CODED = pa.dictionary(pa.int32(), pa.large_string())
_BATCH_CELLS = 1 << 19
_TOTAL = r"(grand |sub-? ?)?totals?( general| général)?:?|sum:?|summe:?|gesamt(summe)?:?|totaa?le?"
_FIGURE = re.compile(r"[-+\d\s.,$€£%]*")


def tabulate(
    name: str,
    rows: Iterable[Row],
    header_line: int | None,
    most_rows: int = 0,
    in_bulk: InBulk | None = None,
) -> Sheet:
    """Read rows that people may have laid out by hand. `most_rows` lets limits refuse early."""
    rows = iter(rows)
    top = _top(rows, header_line or 0, name)
    first, has_header = _first_row(top, header_line, name)
    titles = [_skip(name, row, TITLE) for row in top[:first]]
    cells = list(top[first][1]) if has_header else [""] * len(top[first][1])
    if has_header:
        cells = header.completed(cells, [row for _, row in top[first + 1 :] if len(row) > 1])
    limits.check_shape(most_rows, len(cells), quoted(name))
    cells = unguard(tidy(pa.array(cells, pa.string()))).to_pylist()
    body = top[first + has_header :]
    line = body[0][0] if body else 0
    blocks, rest = in_bulk(line, len(cells)) if body and in_bulk else ([], chain(body, rows))
    sheet = collect(name, cells, rest, guarded=True, blocks=blocks, first_line=line)
    sheet = replace(sheet, skipped=titles + sheet.skipped, has_header=has_header)
    return _without(sheet, {HEADER: _repeated_headers(sheet), TOTALS: _totals(sheet)})


def collect(
    name: str,
    names: list[str],
    rows: Iterable[Row],
    guarded: bool = False,
    blocks: Sequence[pa.Table] = (),
    first_line: int = 0,
) -> Sheet:
    """Gather rows under known column names, below any `blocks` that start on `first_line`."""
    width = len(names)
    needed = max((place for place, cell in enumerate(names, start=1) if cell), default=width)
    chunks = [
        [chunk.cast(_CODED) for block in blocks for chunk in block.column(place).chunks]
        for place in range(width)
    ]
    batch: list[str] = []
    taken = np.arange(sum(map(len, blocks)), dtype=np.int32) + np.int32(first_line)
    lines, skipped = array("i", taken.tobytes()), []

    def store() -> None:
        limits.check_shape(len(lines), width, quoted(name))
        cells = pa.array(batch, pa.large_string())
        for place, column in enumerate(chunks):
            column.append(cells.take(np.arange(place, len(cells), width)).dictionary_encode())
        batch.clear()

    for line, row in rows:
        if len(row) != width:
            # A separator more or less at the end of a line moves no cell out of its column.
            if len(row) < needed or "".join(row[width:]).strip():
                skipped.append(_skip(name, (line, row), RAGGED))
                limits.BROKEN_ROWS.check(len(skipped), quoted(name))
                continue
            row = [*row, *[""] * width][:width]
        batch += row
        lines.append(line)
        if len(batch) >= _BATCH_CELLS:
            store()
    store()
    columns = [to_column(pa.chunked_array(chunks.pop(0)), name, guarded) for _ in names]
    return assemble(name, names, columns, np.asarray(lines), skipped)


def collect_lines(
    name: str,
    names: list[str],
    lines: Iterable[tuple[int, str]],
    split: Callable[[int, str], list[list[str]]],
) -> Sheet:
    """Gather lines that each hold several rows. `split` gets a line's place and its text."""
    skipped: list[Skipped] = []

    def rows() -> Iterator[Row]:
        for place, (line, text) in enumerate(lines):
            if not (found := split(place, text)):
                skipped.append(Skipped(name, line, RAGGED, text))
                limits.BROKEN_ROWS.check(len(skipped), quoted(name))
            yield from ((line, cells) for cells in found)

    sheet = collect(name, names, rows())
    return replace(sheet, skipped=skipped + sheet.skipped)


def assemble(
    name: str, names: list[str], columns: list[Coded], lines: np.ndarray, skipped: list[Skipped]
) -> Sheet:
    named = {
        column_name: column
        for column_name, cell, column in zip(
            header.column_names(names), names, columns, strict=True
        )
        if cell or len(column.categories)
    }
    empty = np.ones(len(lines), bool)
    for column in columns:
        empty &= column.codes < 0
    sheet = Sheet(name, named, coded.constant(name, len(lines)), lines, skipped)
    return _without(sheet, {EMPTY: np.flatnonzero(empty)})


def _top(rows: Iterator[Row], header_line: int, name: str) -> list[Row]:
    """The rows among which the header is."""
    top: list[Row] = []
    searched = 0
    for row in rows:
        top.append(row)
        limits.COLUMNS.check(len(row[1]), quoted(name))
        limits.BROKEN_ROWS.check(len(top), quoted(name))
        searched += _filled(row) and row[0] >= header_line
        if searched == header.SEARCHED_ROWS:
            break
    return top


def _first_row(top: list[Row], header_line: int | None, name: str) -> tuple[int, bool]:
    filled = [index for index, row in enumerate(top) if _filled(row)]
    if not filled:
        raise IntakeError(f"{quoted(name)} is empty. Export it again.")
    if header_line is None:
        first, has_header = header.locate([top[index][1] for index in filled])
        return filled[first], has_header
    for index in filled:
        if header_line in (0, top[index][0]):
            return index, header_line > 0
    raise IntakeError(f"{quoted(name)} has no header on line {header_line}.")


def _filled(row: Row) -> bool:
    return bool("".join(row[1]).strip(PADDING))


def _skip(file: str, row: Row, reason: str) -> Skipped:
    line, cells = row
    if not _filled(row):
        return Skipped(file, line, EMPTY, "")
    if reason == RAGGED and re.fullmatch(_TOTAL, cells[0].strip(), re.I):
        reason = TOTALS
    return Skipped(file, line, reason, " | ".join(cells))


def _repeated_headers(sheet: Sheet) -> np.ndarray:
    """Files that were pasted together keep their headers."""
    named = [
        coded.spread(column, np.asarray(column.categories == name), False)
        for name, column in sheet.columns.items()
        if not name.startswith("column ")
    ]
    return np.flatnonzero(np.all(named, axis=0) if len(named) > 1 else [])


def _totals(sheet: Sheet) -> np.ndarray:
    """Last rows that start with a word for a total, used nowhere above, and hold only figures."""
    start = len(sheet)
    while start > max(1, len(sheet) - 5):
        filled = [column for column in sheet.columns.values() if column.codes[start - 1] >= 0]
        label, *figures = (column[start - 1] for column in filled)
        if not (
            re.fullmatch(_TOTAL, label, re.I)
            and all(_FIGURE.fullmatch(figure) for figure in figures)
            and (filled[0] == label).sum() == 1
        ):
            break
        start -= 1
    return np.arange(start, len(sheet))


def _without(sheet: Sheet, rows_by_reason: dict[str, np.ndarray]) -> Sheet:
    kept, skipped = np.ones(len(sheet), bool), list(sheet.skipped)
    for reason, rows in rows_by_reason.items():
        limits.BROKEN_ROWS.check(len(rows), quoted(sheet.name))
        kept[rows] = False
        for row in rows:
            cells = () if reason == EMPTY else (column[row] for column in sheet.columns.values())
            text = " | ".join(cell if isinstance(cell, str) else "" for cell in cells)
            skipped.append(Skipped(sheet.name, int(sheet.lines[row]), reason, text))
    return sheet if kept.all() else replace(sheet.take(kept), skipped=skipped)
