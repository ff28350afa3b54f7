"""Large CSV files with one whole row on each line, which Arrow reads several times as fast.

Anything irregular needs its line number or the `csv` module's rules, and is left to that module.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from eventlens.intake import limits
from eventlens.intake.formats.text import TextFile

FEWEST_LINES = 10_000
BLOCK = 1 << 24
_TEXT = pa.dictionary(pa.int32(), pa.string())
_IRREGULAR = r'^ +"|[\r\n]'


def blocks(file: TextFile, separator: str, line: int, width: int) -> Iterator[pa.Table]:
    """The rows from this line on, up to the first block that is irregular."""
    if file.line_count < FEWEST_LINES or file.encoding != "utf-8" or separator not in ",;\t|":
        return
    names = list(map(str, range(width)))
    with file.source.open() as content:
        if any(b"\r" in content.readline(limits.LINE.most)[:-2] for _ in range(line - 1)):
            return
        while block := content.read(BLOCK) + (rest := content.readline(limits.LINE.most)):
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
                return
            texts = (chunk.dictionary for column in table.columns for chunk in column.chunks)
            irregular = any(pc.match_substring_regex(each, _IRREGULAR).true_count for each in texts)
            if irregular or len(rest) == limits.LINE.most:
                return
            yield table
