"""The one way in which Eventlens writes CSV.

Arrow's own writer quotes every text, and `DataFrame.to_csv` takes five times as long.

Text that could start a formula in a spreadsheet gets an apostrophe in front. So does such text
behind apostrophes of its own, which is why taking one off restores every name exactly.
"""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.raw_table import text_array

_FORMULA = r"'*(?:[\s\p{Z}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r])"
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"

_BATCH_ROWS, _BATCHES_HELD, _THREADS = 10_000, 16, 2


def write_csv(table: pd.DataFrame, target: str | Path | TextIO) -> None:
    """Write a table as CSV that a spreadsheet can open without running any of its text.

    Text that could start a formula gets an apostrophe in front, which `read` takes off again.
    Times are ISO, booleans `true` and `false`, and missing values blank.

    Args:
        table: What to write. Its index is left out.
        target: A path, which is written as UTF-8, or a file that is open for text.
    """
    if isinstance(target, str | Path):
        with Path(target).open("w", encoding="utf-8", newline="") as file:
            write_csv(table, file)
        return
    target.write(",".join(_cells(table.columns.map(str).to_series()).to_pylist()) + "\n")
    columns = [_cells(column) for _, column in table.items()]
    # A line with nothing on it would not count as a row.
    blank = '""' if len(columns) == 1 else ""

    def lines(start: int) -> str:
        cells = (
            each[start : start + _BATCH_ROWS].cast("string").fill_null(blank) for each in columns
        )
        rows = pc.binary_join_element_wise(*cells, ",")
        batch = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")[0]
        return f"{batch}\n"

    starts = range(0, len(table) if columns else 0, _BATCH_ROWS)
    with ThreadPoolExecutor(_THREADS) as pool:
        for at in range(0, len(starts), _BATCHES_HELD):
            target.writelines(pool.map(lines, starts[at : at + _BATCHES_HELD]))


def csv_bytes(table: pd.DataFrame) -> bytes:
    """What `write_csv` would write, for a download."""
    write_csv(table, text := io.StringIO())
    return text.getvalue().encode()


def unguard(texts: pa.Array) -> pa.Array:
    """The texts without the apostrophes that `write_csv` put before formulas."""
    if pc.starts_with(texts, '="').true_count:  # As in ="007", which keeps the zeros in Excel.
        texts = pc.replace_substring_regex(texts, r'^="([\w .+-]*)"$', r"\1")
    guarded = pc.match_substring_regex(texts, f"^'{_FORMULA}")
    return pc.if_else(guarded, pc.utf8_slice_codeunits(texts, 1), texts)


def _guard(texts: pa.Array) -> pa.Array:
    risky = pc.and_not(
        pc.match_substring_regex(texts, f"^{_FORMULA}"),
        pc.match_substring_regex(texts, _NEGATIVE_NUMBER),
    )
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def _cells(column: pd.Series) -> pa.Array:
    """An array whose cast to text gives the cells. Names and times are spelt once for all rows."""
    column = column.convert_dtypes() if column.dtype == object else column
    if column.dtype.kind in "biuf":
        return pa.array(column, from_pandas=True)
    codes, values = pd.factorize(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        texts = _cells(pd.Series(values.astype(column.cat.categories.dtype)))
    else:
        texts = _times(values) if values.dtype.kind == "M" else _names(values)
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), texts, mask=codes < 0)


def _times(values: pd.DatetimeIndex) -> pa.Array:
    """The whole column takes the coarsest form that loses nothing."""
    times, zone = values.to_numpy(f"M8[{values.unit}]"), "Z" if values.tz else ""
    units = ["s", "ms", "us", "ns"] if zone else ["D", "s", "ms", "us", "ns"]
    forms = (times.astype(f"M8[{unit}]") for unit in units)
    texts = pa.array(next(form for form in forms if (form == times).all())).cast("large_string")
    return pc.utf8_replace_slice(pc.replace_substring(texts, " ", "T"), 99, 99, zone)


def _names(values: pd.Index) -> pa.Array:
    texts = _guard(text_array(values.astype("str")))
    doubled = pc.replace_substring(texts, '"', '""')
    # Semicolons and tabs are quoted too, for spreadsheets that split at them.
    return pc.replace_substring_regex(doubled, r'(?s)^.*[",;\t\r\n].*$', r'"\0"')
