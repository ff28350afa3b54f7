"""The one way in which Eventlens writes CSV."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.guard import guard

_BATCH_ROWS = 250_000
_TEXT = pa.large_string()


def write_csv(table: pd.DataFrame, target: Path | TextIO) -> None:
    """UTF-8 with formulas guarded, ISO times, `true` and `false`, and blanks for missing values."""
    if isinstance(target, str | Path):
        with Path(target).open("w", encoding="utf-8", newline="") as file:
            return write_csv(table, file)
    target.write(",".join(_text(pd.Series(table.columns.map(str))).to_pylist()) + "\n")
    columns = [_formatter(column) for _, column in table.items()]
    # A line with nothing on it would not count as a row.
    blank = '""' if len(columns) == 1 else ""
    for start in range(0, len(table) if columns else 0, _BATCH_ROWS):
        cells = [column(slice(start, start + _BATCH_ROWS)).fill_null(blank) for column in columns]
        lines = pc.binary_join_element_wise(*cells, pa.scalar(",", _TEXT))
        target.write("\n".join(lines.to_pylist()) + "\n")
    return None


def csv_bytes(table: pd.DataFrame) -> bytes:
    """What `write_csv` would write, for a download."""
    with io.TextIOWrapper(buffer := io.BytesIO(), encoding="utf-8", newline="") as file:
        write_csv(table, file)
        file.flush()
        return buffer.getvalue()


def _formatter(column: pd.Series) -> Callable[[slice], pa.Array]:
    """A function from a range of rows to their cells."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        texts = _formatter(pd.Series(column.cat.categories))(slice(None))
        codes = column.array.codes
        return lambda rows: texts.take(pa.array(codes[rows], mask=codes[rows] < 0))
    if column.dtype == object:
        column = column.convert_dtypes()
    if column.dtype.kind == "M":
        return _time_formatter(column)
    if column.dtype.kind in "biuf":
        return lambda rows: pa.array(column.iloc[rows], from_pandas=True).cast(_TEXT)
    return lambda rows: _text(column.iloc[rows])


def _time_formatter(column: pd.Series) -> Callable[[slice], pa.Array]:
    """The whole column takes the coarsest form that loses nothing."""
    zone = "Z" if column.dt.tz else ""
    times = (column.dt.tz_convert(None) if zone else column).to_numpy()
    known = times[~np.isnat(times)]
    units = ["s", "ms", "us", "ns"] if zone else ["D", "s", "ms", "us", "ns"]
    unit = next(unit for unit in units if (known.astype(f"M8[{unit}]") == known).all())

    def cells(rows: slice) -> pa.Array:
        texts = pa.array(times[rows].astype(f"M8[{unit}]"), from_pandas=True).cast(_TEXT)
        return pc.utf8_replace_slice(pc.replace_substring(texts, " ", "T"), 99, 99, zone)

    return cells


def _text(column: pd.Series) -> pa.Array:
    texts = guard(pa.array(column.astype("str"), _TEXT, from_pandas=True))
    # Semicolons and tabs are quoted too, for spreadsheets that split at them.
    needs_quotes = pc.match_substring_regex(texts, r'[",;\t\r\n]')
    quote, nothing = pa.scalar('"', _TEXT), pa.scalar("", _TEXT)
    doubled = pc.replace_substring(texts, '"', '""')
    return pc.if_else(
        needs_quotes, pc.binary_join_element_wise(quote, doubled, quote, nothing), texts
    )
