"""Wide tables: a name in the first column, and a time in each cell beside it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pandas.api.types import union_categoricals

from eventlens.intake import coded
from eventlens.intake.columns.contents import DATE, holds, holds_times
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.options import WideRows
from eventlens.intake.sheet import Sheet


def time_columns(sheet: Sheet) -> list[str]:
    return [name for name, column in list(sheet.columns.items())[1:] if holds_times(column)]


def is_likely(sheet: Sheet) -> bool:
    """Whether most columns hold times, all of them dates or all of them numbers."""
    names = time_columns(sheet)
    dated = {holds(sheet.columns[name], DATE) for name in names}
    return len(names) > max(1, len(sheet.columns) / 2) and len(dated) == 1


def lengthen(sheet: Sheet, rows_are: WideRows) -> Sheet:
    """A row for each cell with a time. Columns of text stay, to slice by."""
    if not (names := time_columns(sheet)):
        raise IntakeError(f"{quoted(sheet.name)} is no wide table: no column holds times.")
    filled = np.column_stack([sheet.columns[name].codes >= 0 for name in names])
    rows, places = np.nonzero(filled)
    times = union_categoricals([sheet.columns[name] for name in names])[places * len(sheet) + rows]
    texts = {name: column for name, column in sheet.columns.items() if name not in names}
    long = replace(sheet, columns=texts).repeat(filled.sum(axis=1))
    (_, labels), *others = long.columns.items()
    headers = coded.from_codes(places, pa.array(names))
    markers, sequences = (labels, headers) if rows_are == "markers" else (headers, labels)
    return replace(
        long,
        columns=dict(others) | {"sequence_id": sequences, "time": times, "marker": markers},
        forms={file: f"{form}, wide with {rows_are} as rows" for file, form in sheet.forms.items()},
    )
