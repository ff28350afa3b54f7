"""A true network, against which a recovered one is scored."""

from os import PathLike
from pathlib import Path

import pandas as pd
from pandas.api.types import union_categoricals

from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats import open_sheets
from eventlens.intake.formats.tabulating import LAYOUT_REASONS
from eventlens.intake.layouts import EDGE_ENDS, key
from eventlens.intake.options import Options
from eventlens.intake.sheet import Sheet
from eventlens.intake.values.ids import as_ids


def read_edges(path: str | PathLike[str]) -> pd.DataFrame:
    """The distinct edges in a file, as the text columns `source` and `target`.

    There is no report to tell of a dropped edge, so a row that is not an edge is an error.
    """
    sheets = open_sheets([Path(path)], Options(), network=True)
    if len(sheets) > 1:
        raise IntakeError(f"{quoted(Path(path).name)} holds several files; a network is one.")
    sheet = sheets[0]
    if not (names := _named_ends(sheet)):
        if sheet.has_header and _header_is_an_edge(sheet):
            sheet = open_sheets([Path(path)], Options(header_line=0), network=True)[0]
        names = _first_columns(sheet)
    broken = [row.line for row in sheet.skipped if row.reason not in LAYOUT_REASONS]
    ends = [sheet.columns[name] for name in names]
    broken += sheet.lines[(ends[0].codes < 0) | (ends[1].codes < 0)].tolist()
    if broken:
        raise IntakeError(
            f"Line {min(broken):,} of {quoted(sheet.name)} is not an edge: it lacks an end, or has "
            "more or fewer cells than the header."
        )
    if not len(sheet):
        raise IntakeError(f"{quoted(sheet.name)} has a header, but no edges below it.")
    both = as_ids(union_categoricals(ends))
    edges = pd.DataFrame({"source": both[: len(sheet)], "target": both[len(sheet) :]})
    return edges.drop_duplicates(ignore_index=True).astype("str")


def _named_ends(sheet: Sheet) -> list[str]:
    by_key = {key(name): name for name in sheet.columns}
    found = [[by_key[each] for each in end.split() if each in by_key] for end in EDGE_ENDS.values()]
    return [names[0] for names in found] if all(found) else []


def _header_is_an_edge(sheet: Sheet) -> bool:
    names, columns = list(sheet.columns)[:2], list(sheet.columns.values())[:2]
    return any(name in column.categories for name in names for column in columns)


def _first_columns(sheet: Sheet) -> list[str]:
    if sheet.has_header or len(sheet.columns) < 2:
        raise IntakeError(
            f"{quoted(sheet.name)} needs the columns “source” and “target”. Its first row has "
            f"{listed(sheet.columns)}."
        )
    return list(sheet.columns)[:2]
