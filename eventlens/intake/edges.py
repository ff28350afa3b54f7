"""Networks that a user brings: a true one to score against, or a topology of sequences."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from eventlens.intake.columns.names import EDGE_ENDS, key
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats import diffusion, open_sheets
from eventlens.intake.formats.tabulating import LAYOUT_REASONS
from eventlens.intake.options import Options
from eventlens.intake.sheet import Sheet
from eventlens.intake.values.ids import as_ids


def read_edges(path: str | PathLike[str]) -> pd.DataFrame:
    """The distinct edges in a file, as the text columns `source` and `target`.

    There is no report to tell of a dropped edge, so a row that is not an edge is an error.
    """
    return _read(Path(path), directed=True)


def read_topology(path: str | PathLike[str]) -> pd.DataFrame:
    """The links between sequences, each once whatever its direction, and none to itself."""
    edges = _read(Path(path), directed=False)
    ends = pd.DataFrame(np.sort(edges.to_numpy(), axis=1))
    links = edges[~ends.duplicated() & (edges["source"] != edges["target"])]
    if links.empty:
        raise IntakeError(f"{quoted(Path(path).name)} links no sequence to another.")
    return links.reset_index(drop=True)


def _read(path: Path, directed: bool) -> pd.DataFrame:
    sheets = open_sheets([path], Options(), network=True)
    if len(sheets) > 1:
        raise IntakeError(f"{quoted(path.name)} holds several files; a network is one.")
    sheet = sheets[0]
    if not _named_ends(sheet) or len(sheet.columns) > 2:
        bare = sheet
        if sheet.has_header and (
            abs(len(sheet) - len(sheet.columns)) <= 2 or _header_is_an_edge(sheet)
        ):
            bare = open_sheets([path], Options(header_line=0), network=True)[0]
        if abs(len(bare) - len(bare.columns)) <= 1 and (square := diffusion.from_cells(bare)):
            sheet = square
        elif not _named_ends(sheet) and _header_is_an_edge(sheet):
            sheet = bare
    names = _named_ends(sheet) or _first_columns(sheet, directed)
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


def _first_columns(sheet: Sheet, directed: bool) -> list[str]:
    """Under an unknown header, they will do only where the direction does not matter."""
    if len(sheet.columns) < 2 or (sheet.has_header and (directed or len(sheet.columns) > 2)):
        raise IntakeError(
            f"{quoted(sheet.name)} needs the columns “source” and “target”, or a square matrix. "
            f"Its first row has {listed(sheet.columns)}."
        )
    return list(sheet.columns)[:2]
