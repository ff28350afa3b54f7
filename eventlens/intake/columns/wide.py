"""Wide tables, which have a name in their first column and a time in each cell beside it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from eventlens.intake.columns.recognition import DATE, holds, holds_times
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.options import WideRows
from eventlens.intake.raw_table import RawTable, TextColumn

_NEVER = r"(?i)^(na|n/a|nan|null|none|never|[-–.]|inf)$"


def _without_nevers(column: TextColumn) -> TextColumn:
    return column.respell(_NEVER, "")


def _wide_time_columns(raw: RawTable) -> list[str]:
    return [
        name
        for name, column in list(raw.columns.items())[1:]
        if holds_times(_without_nevers(column))
    ]


def may_be_wide(raw: RawTable, share: float = 0.5) -> bool:
    """Whether over this share of the columns hold times, and each row has its own name."""
    if any(len(first.categories) < 0.9 * len(raw) for first in list(raw.columns.values())[:1]):
        return False
    names = _wide_time_columns(raw)
    dated = {holds(raw.columns[name], DATE) for name in names}
    return len(names) > max(1, share * len(raw.columns)) and len(dated) == 1


def lengthen_wide(raw: RawTable, rows_are: WideRows) -> RawTable:
    """A row for each cell with a time. Other columns stay, to slice by."""
    if not raw.has_header and len(raw):  # The columns are named by numbers.
        headers = column_names(raw.head(1).fillna("").iloc[0].tolist())
        named = dict(zip(headers, raw.columns.values(), strict=True))
        raw = replace(raw, columns=named, has_header=True).take(np.arange(1, len(raw)))
    if not (names := _wide_time_columns(raw)):
        raise IntakeError(f"{quoted(raw.name)} is no wide table: no column holds times.")
    names = [name for name in names if holds(_without_nevers(raw.columns[name]), DATE)] or names
    columns = [_without_nevers(raw.columns[name]) for name in names]
    filled = np.column_stack([column.codes >= 0 for column in columns])
    rows, places = np.nonzero(filled)
    times = TextColumn.stack(columns)[places * len(raw) + rows].compact()
    texts = {name: column for name, column in raw.columns.items() if name not in names}
    long = replace(raw, columns=texts).repeat(filled.sum(axis=1))
    (_, labels), *others = long.columns.items()
    headings = TextColumn.from_codes(places, pa.array(names))
    markers, sequences = (labels, headings) if rows_are == "markers" else (headings, labels)
    return replace(
        long,
        columns=dict(others) | {"sequence_id": sequences, "time": times, "marker": markers},
        forms={file: f"{form}, wide with {rows_are} as rows" for file, form in raw.forms.items()},
    )
