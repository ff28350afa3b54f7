"""Large CSV files with one whole row on each line, which Arrow reads several times as fast.

Anything irregular needs its line number or the `csv` module's rules, and is left to that module.
"""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from eventlens.intake import limits
from eventlens.intake.formats.text import TextFile

FEWEST_LINES = 10_000
_BLOCK = 1 << 25
_TEXT = pa.dictionary(pa.int32(), pa.string())
_IRREGULAR = r'^ +"|[\r\n]'


def columns(file: TextFile, separator: str, line: int, width: int) -> list[pa.ChunkedArray] | None:
    """The cells from this line on, or None if the file is small or irregular."""
    if file.line_count < FEWEST_LINES or file.encoding != "utf-8" or separator not in ",;\t|":
        return None
    names, tables = list(map(str, range(width))), []
    with file.source.open() as content:
        if any(b"\r" in content.readline(limits.LINE.most)[:-2] for _ in range(line - 1)):
            return None
        while block := content.read(_BLOCK) + content.readline(limits.LINE.most):
            try:
                table = csv.read_csv(
                    pa.BufferReader(block),
                    csv.ReadOptions(
                        use_threads=False, block_size=len(block) + 1, column_names=names
                    ),
                    csv.ParseOptions(
                        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
                    ),
                    csv.ConvertOptions(column_types=dict.fromkeys(names, _TEXT)),
                )
            except pa.ArrowInvalid:
                return None
            texts = (chunk.dictionary for column in table.columns for chunk in column.chunks)
            if any(pc.match_substring_regex(each, _IRREGULAR).true_count for each in texts):
                return None
            tables.append(table)
    large = pa.dictionary(pa.int32(), pa.large_string())
    return [column.cast(large) for column in pa.concat_tables(tables).columns] if tables else None
