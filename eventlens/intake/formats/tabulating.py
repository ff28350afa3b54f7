"""From rows of cells to a `RawTable`: finding the header, and tidying cells."""

import csv
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from statistics import median_low

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake import limits
from eventlens.intake.columns.hints import is_known
from eventlens.intake.columns.layouts import layout_of
from eventlens.intake.columns.recognition import CLOCK
from eventlens.intake.csv_output import unguard
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.raw_table import RawTable, Skipped, TextColumn, matches

SEARCHED_ROWS = 100
_MONTH = r"(?:jan|fe[bv]|m[aä][ry]|a[pvb]r|mai|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_NUMBER_OR_DATE = re.compile(
    rf"(?i)[-+]?\d[\d.,:/ TZ+-]*|(.*\W)?{CLOCK}( \d+)?|\d\d?\W+{_MONTH}\W+\d+|{_MONTH} +\d\d?,? \d+"
)

# What a database's console prints around a table.
_RULE = r"[-+=: ]{2,}|\(?\d+ rows?\b.*"
_PADDING = " \t\r\n\v\f\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"

Row = tuple[int, Sequence[str]]  # The line on which it starts, and its cells.
# From a line and a width to the blocks that a faster reader takes from there, and the rows left.
InBulk = Callable[[int, int], tuple[list[pa.Table], Iterable[Row]]]

TITLE, EMPTY, TOTALS, HEADER = "above the header", "empty row", "totals row", "repeated header"
HEADING, RULE, NO_EVENT = "heading row", "rule or count of rows", "another kind of row"
LAYOUT_REASONS = (TITLE, EMPTY, TOTALS, HEADER, HEADING, RULE, NO_EVENT)
RAGGED = "ragged"

_CODED = pa.dictionary(pa.int32(), pa.large_string())
_BATCH_CELLS = 1 << 19


def tabulate(
    name: str,
    rows: Iterable[Row],
    header_line: int | None,
    most_rows: int = 0,
    in_bulk: InBulk | None = None,
) -> RawTable:
    """The table in rows that people may have laid out by hand, with titles and empty rows.

    `header_line` is that of `Options`. `most_rows` lets the limits refuse early, and `in_bulk` is a
    faster reader for the rows below the header.
    """
    rows = iter(rows)
    top = _top(rows, header_line or 0, name)
    if sign := _separator_inside(top):
        rows = ((line, _cut(cells, sign)) for line, cells in chain(top, rows))
        top, in_bulk = _top(rows, header_line or 0, name), None
    first, has_header = _first_row(top, header_line, name)
    titles = [_skip(name, row, TITLE) for row in top[:first]]
    cells = list(top[first][1]) if has_header else [""] * len(top[first][1])
    if has_header:
        cells = _completed(cells, [row for _, row in top[first + 1 :] if len(row) > 1])
    limits.check_shape(most_rows, len(cells), quoted(name))
    cells = unguard(tidy(pa.array(cells, pa.string()))).to_pylist()
    body = top[first + has_header :]
    line = body[0][0] if body else 0
    blocks, rest = in_bulk(line, len(cells)) if body and in_bulk else ([], chain(body, rows))
    raw = _collect(name, cells, rest, guarded=True, blocks=blocks, first_line=line)
    raw = replace(raw, skipped=titles + raw.skipped, has_header=has_header)
    return set_aside(raw, {HEADER: _repeated_headers(raw), RULE: _rule_below_header(raw)})


def collect_lines(
    name: str,
    names: list[str],
    lines: Iterable[tuple[int, str]],
    split: Callable[[int, str], list[list[str]]],
) -> RawTable:
    """Gather lines that each hold several rows. `split` gets a line's place and its text."""
    skipped: list[Skipped] = []

    def rows() -> Iterator[Row]:
        for place, (line, text) in enumerate(lines):
            if not (found := split(place, text)):
                skipped.append(Skipped(name, line, RAGGED, text))
                limits.BROKEN_ROWS.check(len(skipped), quoted(name))
            yield from ((line, cells) for cells in found)

    raw = _collect(name, names, rows())
    return replace(raw, skipped=skipped + raw.skipped)


def assemble(
    name: str,
    names: list[str],
    columns: list[TextColumn],
    lines: np.ndarray,
    skipped: list[Skipped],
) -> RawTable:
    """The table of these columns, without empty rows, or empty columns without a name."""
    if any(map(overlong, columns)):
        raise limits.CELL.refusal(quoted(name))
    named = {
        column_name: column
        for column_name, cell, column in zip(column_names(names), names, columns, strict=True)
        if cell or len(column.categories)
    }
    empty = np.ones(len(lines), bool)
    for column in columns:
        empty &= column.codes < 0
    raw = RawTable(name, named, TextColumn.constant(name, len(lines)), lines, skipped)
    return set_aside(raw, {EMPTY: np.flatnonzero(empty)})


def to_column(chunks: pa.ChunkedArray, guarded: bool = False) -> TextColumn:
    """Tidy dictionary-encoded text. `guarded` says that `write_csv` may have written it."""
    whole = chunks.combine_chunks()
    texts = unguard(tidy(whole.dictionary)) if guarded else tidy(whole.dictionary)
    codes = whole.indices.fill_null(-1).to_numpy()
    if texts.equals(whole.dictionary) and pc.all(pc.not_equal(texts, ""), skip_nulls=False).as_py():
        return TextColumn(codes, pd.Index(texts, dtype="str"))
    return TextColumn.from_codes(codes, texts)


def overlong(column: TextColumn) -> list[str]:
    """The texts that are too long for a cell. A list, such as a whole sequence, is many cells."""
    long = column.texts.filter(pc.greater(pc.utf8_length(column.texts), limits.CELL.most))
    return long.filter(~matches(long, r"\[.*\]")).to_pylist()


def tidy(texts: pa.Array) -> pa.Array:
    """Without the differences that nobody can see: padding, line ends and composed accents."""
    texts = pc.replace_substring(pc.utf8_trim(texts, _PADDING), "\r\n", "\n")
    foreign = pc.invert(pc.string_is_ascii(texts))
    composed = [unicodedata.normalize("NFC", text) for text in texts.filter(foreign).to_pylist()]
    return pc.replace_with_mask(texts, foreign, pa.array(composed, texts.type))


def locate_header(rows: Sequence[Sequence[str]]) -> tuple[int, bool]:
    """The index of the table's first row, and whether it is a header. No row may be empty."""
    typed = _typed_places(rows)
    scores = [0 if _is_data(row, typed) else header_score(row) for row in rows]
    if max(scores) >= 2:
        return scores.index(max(scores)), True
    # Index columns have no name, so a header's first cell counts even when it is blank.
    widths = [1 + sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    usual = max(median_low(widths), min(2, max(widths)))
    first = next(index for index, width in enumerate(widths) if width >= usual)
    return first, not _values(rows[first])


def header_score(row: Sequence[str]) -> int:
    """How much a row looks like a header."""
    return sum(map(is_known, set(row))) - _values(row)


def column_names(cells: Sequence[str]) -> list[str]:
    """A distinct name for every column."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for place, cell in enumerate(cells, start=1):
        name = stem = cell or unnamed(place)
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return list(names)


def unnamed(place: int) -> str:
    """The name of a column that has none, by its place from 1."""
    return f"column {place}"


def _collect(
    name: str,
    names: list[str],
    rows: Iterable[Row],
    guarded: bool = False,
    blocks: Sequence[pa.Table] = (),
    first_line: int = 0,
) -> RawTable:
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
    columns = [to_column(pa.chunked_array(chunks.pop(0)), guarded) for _ in names]
    return assemble(name, names, columns, np.asarray(lines), skipped)


def _completed(cells: list[str], below: Sequence[Sequence[str]]) -> list[str]:
    """With the name that Event Viewer omits for its message, and R for its row numbers.

    The logs of IIS and Zeek have a cell too many instead.
    """
    if cells[0].lower() in ("#fields", "#fields:"):
        return cells[1:]
    longer = [row for row in below if len(row) == len(cells) + 1]
    layout = layout_of(cells, "events")
    if longer and layout and layout.title == "Event Viewer":
        return [*cells, "Message"]
    numbered = [row[0] for row in longer] == [str(place + 1) for place in range(len(below))]
    return ["", *cells] if longer and numbered and all(row[-1] for row in longer) else cells


def _typed_places(rows: Sequence[Sequence[str]]) -> list[int]:
    """The columns in which most of the last rows hold a number or a date."""
    last = rows[len(rows) // 2 :]
    places = Counter(place for row in last for place, cell in enumerate(row) if _is_value(cell))
    return [place for place, count in places.items() if 2 * count > len(last)]


def _is_data(row: Sequence[str], typed: list[int]) -> bool:
    """A header has words above the numbers and dates, whatever words a row of data has."""
    cells = [row[place] for place in typed if place < len(row)]
    return 2 * sum(bool(cell.strip()) and not _is_value(cell) for cell in cells) < min(
        len(cells), 2 + len(cells) // 2
    )


def _is_value(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell.strip()[:100]))


def _values(row: Sequence[str]) -> int:
    return sum(map(_is_value, row))


def _top(rows: Iterator[Row], header_line: int, name: str) -> list[Row]:
    """The rows among which the header is."""
    top: list[Row] = []
    searched = 0
    for row in rows:
        top.append(row)
        limits.COLUMNS.check(len(row[1]), quoted(name))
        limits.BROKEN_ROWS.check(len(top), quoted(name))
        searched += _filled(row) and row[0] >= header_line
        if searched == SEARCHED_ROWS:
            break
    return top


def _separator_inside(top: list[Row]) -> str:
    """A spreadsheet that expects another separator puts each line of a CSV file in one cell."""
    filled = [cells for _, cells in filter(_filled, top)]
    if len(filled) < 2 or any("".join(cells[1:]) for cells in filled):
        return ""
    fitting = (it for it in ";\t," if all(it in cells[0] for cells in filled))
    return next((it for it in fitting if len(_cut(filled[0], it)) > 2), "")


def _cut(cells: Sequence[str], sign: str) -> list[str]:
    return next(csv.reader(["".join(cells)], delimiter=sign))


def _first_row(top: list[Row], header_line: int | None, name: str) -> tuple[int, bool]:
    filled = [index for index, row in enumerate(top) if _filled(row)]
    if not filled:
        raise IntakeError(f"{quoted(name)} is empty. Export it again.")
    if header_line is None:
        first, has_header = locate_header([top[index][1] for index in filled])
        return filled[first], has_header
    for index in filled:
        if header_line in (0, top[index][0]):
            return index, header_line > 0
    raise IntakeError(f"{quoted(name)} has no header on line {header_line}.")


def _filled(row: Row) -> bool:
    return bool("".join(row[1]).strip(_PADDING))


def _skip(file: str, row: Row, reason: str) -> Skipped:
    line, cells = row
    if not _filled(row):
        return Skipped(file, line, EMPTY, "")
    if reason == RAGGED and re.fullmatch(_RULE, "".join(cells).strip()):
        reason = RULE
    return Skipped(file, line, reason, " | ".join(cells))


def _repeated_headers(raw: RawTable) -> np.ndarray:
    """Files that were pasted together keep their headers."""
    named = [
        column.spread(np.asarray(column.categories == name), False)
        for name, column in raw.columns.items()
        if not name.startswith("column ")
    ]
    return np.flatnonzero(np.all(named, axis=0) if len(named) > 1 else [])


def _rule_below_header(raw: RawTable) -> np.ndarray:
    cells = [column[0] for column in raw.columns.values()] if len(raw) else []
    return np.arange(int(len(cells) > 1 and all(re.fullmatch(":?--+:?", it) for it in cells)))


def set_aside(raw: RawTable, rows_by_reason: dict[str, np.ndarray]) -> RawTable:
    """The table with these rows among the skipped ones."""
    kept, skipped = np.ones(len(raw), bool), list(raw.skipped)
    for reason, rows in rows_by_reason.items():
        limits.BROKEN_ROWS.check(len(rows), quoted(raw.name))
        kept[rows] = False
        for row in rows:
            cells = () if reason == EMPTY else (column[row] for column in raw.columns.values())
            text = " | ".join(cells)
            skipped.append(Skipped(raw.name, int(raw.lines[row]), reason, text))
    return raw if kept.all() else replace(raw.take(kept), skipped=skipped)
