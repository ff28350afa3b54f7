"""Wide tables: a name in the first column, and a time in each cell beside it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pandas.api.types import union_categoricals

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns.contents import DATE, holds, holds_times
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.header import column_names
from eventlens.intake.options import WideRows
from eventlens.intake.sheet import Sheet

_NEVER = r"(?i)^(na|n/a|nan|null|none|never|[-–.]|inf)$"


def _without_nevers(column: Coded) -> Coded:
    return coded.respell(column, _NEVER, "")


def time_columns(sheet: Sheet) -> list[str]:
    return [
        name
        for name, column in list(sheet.columns.items())[1:]
        if holds_times(_without_nevers(column))
    ]


def is_likely(sheet: Sheet, share: float = 0.5) -> bool:
    """Whether over this share of the columns hold times, all dates or all numbers."""
    names = time_columns(sheet)
    dated = {holds(sheet.columns[name], DATE) for name in names}
    return len(names) > max(1, share * len(sheet.columns)) and len(dated) == 1


def lengthen(sheet: Sheet, rows_are: WideRows) -> Sheet:
    """A row for each cell with a time. Other columns stay, to slice by."""
    if not sheet.has_header and len(sheet):  # The columns are named by numbers.
        headers = column_names(sheet.head(1).fillna("").iloc[0].tolist())
        named = dict(zip(headers, sheet.columns.values(), strict=True))
        sheet = replace(sheet, columns=named, has_header=True).take(np.arange(1, len(sheet)))
    if not (names := time_columns(sheet)):
        raise IntakeError(f"{quoted(sheet.name)} is no wide table: no column holds times.")
    names = [name for name in names if holds(_without_nevers(sheet.columns[name]), DATE)] or names
    columns = [_without_nevers(sheet.columns[name]) for name in names]
    filled = np.column_stack([column.codes >= 0 for column in columns])
    rows, places = np.nonzero(filled)
    times = coded.compact(union_categoricals(columns)[places * len(sheet) + rows])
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
