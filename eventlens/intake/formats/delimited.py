"""CSV, with any usual separator."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.sources import TextFile
from eventlens.intake.formats.tabulating import SEARCHED_ROWS, Row, locate_header, tabulate
from eventlens.intake.options import Options
from eventlens.intake.raw_table import RawTable

FEWEST_LINES = 10_000
BLOCK = 1 << 24
_TEXT = pa.dictionary(pa.int32(), pa.string())
_IRREGULAR = r'^ +"|[\r\n]'

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
_USUAL = ",;\t|^~\x01"
_SAMPLE = 20_000


def read_delimited(file: TextFile, options: Options) -> RawTable:
    """The table in a text file, with the separator and header of `options` or those found."""
    start = file.start(_SAMPLE)
    separator = _chosen(options.separator) if options.separator else _separator(start)

    def in_bulk(line: int, width: int) -> tuple[list[pa.Table], Iterable[Row]]:
        blocks = list(_regular_blocks(file, separator, line, width))
        return blocks, _rows(file, separator, line - 1 + sum(map(len, blocks)))

    raw = tabulate(file.name, _rows(file, separator), options.header_line, file.line_count, in_bulk)
    form = f"{SEPARATORS.get(separator, quoted(separator))}-separated, {file.encoding_title}"
    semicolons = separator == ";"
    return replace(raw, forms={file.name: form}, encoding=file.encoding, semicolons=semicolons)


def _chosen(separator: str) -> str:
    by_name = {name: sign for sign, name in SEPARATORS.items()} | {"\\t": "\t"}
    sign = by_name.get(separator, separator)
    if len(sign) != 1 or sign in '"\r\n':
        raise IntakeError(f"The separator must be one character or “tab”, not {quoted(sign)}.")
    return sign


def _separator(start: str) -> str:
    """Judged from the header down, since titles follow no rule."""
    lines = [line for line in start.splitlines() if line.strip()][:SEARCHED_ROWS] or [""]
    first, _ = locate_header([re.split(f"[{_USUAL}]", line) for line in lines])
    possible = [sign for sign in _USUAL if sign in lines[first]] or [" "]
    if len(possible) == 1:
        return possible[0]
    import clevercsv  # which takes a fifth of a second

    dialect = clevercsv.Sniffer().sniff("\n".join(lines[first:]), delimiters=possible)
    return dialect.delimiter if dialect and dialect.delimiter else possible[0]


def _regular_blocks(file: TextFile, separator: str, line: int, width: int) -> Iterator[pa.Table]:
    """The rows from this line on, up to the first block that is irregular.

    Arrow reads a large file with one whole row on each line several times as fast. Anything else
    needs its line number or the `csv` module's rules, and is left to that module.
    """
    if file.line_count < FEWEST_LINES or file.encoding != "utf-8" or separator not in ",;\t|":
        return
    names = list(map(str, range(width)))
    with file.source.open() as content:
        if any(b"\r" in content.readline(limits.LINE.most)[:-2] for _ in range(line - 1)):
            return
        while block := content.read(BLOCK) + (rest := content.readline(limits.LINE.most)):
            try:
                table = arrow_csv.read_csv(
                    pa.BufferReader(block),
                    arrow_csv.ReadOptions(
                        use_threads=False, block_size=len(block) + 1, column_names=names
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
                    ),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, _TEXT)),
                )
            except pa.ArrowInvalid:
                return
            texts = (chunk.dictionary for column in table.columns for chunk in column.chunks)
            irregular = any(pc.match_substring_regex(each, _IRREGULAR).true_count for each in texts)
            if irregular or len(rest) == limits.LINE.most:
                return
            yield table


def _rows(file: TextFile, separator: str, skipped: int = 0) -> Iterator[Row]:
    done = records = skipped
    with file.open() as text:
        reader = csv.reader(islice(text, skipped, None), delimiter=separator, skipinitialspace=True)
        try:
            for row in reader:
                yield done + 1, row
                done, records = skipped + reader.line_num, records + 1
        except csv.Error as error:
            _check_quotes(file, separator, done + 1)
            raise limits.CELL.refusal(f"Line {done + 1:,} of {quoted(file.name)}") from error
    if records < done:
        _check_quotes(file, separator, done)


def _check_quotes(file: TextFile, separator: str, last_line: int) -> None:
    """A cell may span lines, but a stray quote would swallow the rows below it unnoticed."""
    with file.open() as text:
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
        while (done := reader.line_num) < last_line:
            try:
                next(reader)
            except csv.Error as error:
                if reader.line_num > done + 1:
                    raise IntakeError(
                        f"A quotation mark on line {done + 1:,} of {quoted(file.name)} opens a "
                        "cell that is not closed, and would swallow the rows below. Close it."
                    ) from error
