"""Networks that a user brings: a true one to score against, or a topology of sequences."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from eventlens.intake.columns.recognition import EDGE_ENDS, key, known_as
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats import open_tables
from eventlens.intake.formats.diffusion import matrix_edges
from eventlens.intake.formats.tabulating import LAYOUT_REASONS, unnamed
from eventlens.intake.options import Options
from eventlens.intake.raw_table import RawTable, TextColumn
from eventlens.intake.values.ids import as_ids


def read_edges(path: str | PathLike[str]) -> pd.DataFrame:
    """Read a true network, to score a run against.

    A row is no edge where a weight or a 0/1 column beside its ends says 0.

    Args:
        path: A table with the columns source and target, a square matrix, or SNAP's format.

    Returns:
        The distinct edges, as the text columns `source` and `target`.

    Raises:
        IntakeError: If the file is none of these, has no edge, or has a row that lacks an end.
    """
    return _read(Path(path), directed=True)


def read_topology(path: str | PathLike[str]) -> pd.DataFrame:
    """Read the links between sequences, such as the cables between devices.

    Args:
        path: A file as for `read_edges`. Any two columns will do, since links have no direction.

    Returns:
        `source` and `target`, with each link once, and none from a sequence to itself.

    Raises:
        IntakeError: As `read_edges` does.
    """
    edges = _read(Path(path), directed=False)
    ends = pd.DataFrame(np.sort(edges.to_numpy(), axis=1))
    links = edges[~ends.duplicated() & (edges["source"] != edges["target"])]
    if links.empty:
        raise IntakeError(f"{quoted(Path(path).name)} links no sequence to another.")
    return links.reset_index(drop=True)


def _read(path: Path, directed: bool) -> pd.DataFrame:
    from lantern_core.truth import true_edges  # Only here, so that `--help` stays quick.

    raws = open_tables([path], Options(), network=True)
    if len(raws) > 1:
        raise IntakeError(f"{quoted(path.name)} holds several files; a network is one.")
    raw = raws[0]
    if not _named_ends(raw) or len(raw.columns) > 2:
        bare = raw
        if raw.has_header and (abs(len(raw) - len(raw.columns)) <= 2 or _header_is_an_edge(raw)):
            bare = open_tables([path], Options(header_line=0), network=True)[0]
        if abs(len(bare) - len(bare.columns)) <= 1 and (square := matrix_edges(bare)):
            raw = square
        elif not _named_ends(raw) and _header_is_an_edge(raw):
            raw = bare
    names = _named_ends(raw) or _first_columns(raw, directed)
    broken = [row.line for row in raw.skipped if row.reason not in LAYOUT_REASONS]
    ends = [raw.columns[name] for name in names]
    broken += raw.lines[ends[0].isna() | ends[1].isna()].tolist()
    if broken:
        raise IntakeError(
            f"Line {min(broken):,} of {quoted(raw.name)} is not an edge: it lacks an end, or has "
            "more or fewer cells than the header."
        )
    if not len(raw):
        raise IntakeError(f"{quoted(raw.name)} has a header, but no edges below it.")
    both = as_ids(TextColumn.stack(ends)).to_pandas()
    rows = pd.DataFrame({"source": both[: len(raw)], "target": both[len(raw) :]})
    edges = true_edges(rows.assign(**_further_columns(raw, names)))
    if edges.empty:
        raise IntakeError(f"Every row of {quoted(raw.name)} is marked with 0, as no edge.")
    return edges.reset_index(drop=True)


def _further_columns(raw: RawTable, ends: list[str]) -> dict[str, pd.Categorical]:
    """Those that may say that a row is no edge. Without a header, the third is a weight."""
    further = {}
    for place, (name, cells) in enumerate(raw.columns.items(), start=1):
        heading = "weight" if place == 3 and not raw.has_header else key(name)
        is_labelled = name != unnamed(place) or heading == "weight"
        if is_labelled and name not in ends and heading not in EDGE_ENDS:
            further[heading] = cells.respell(r"^(-?\d*),(\d+)$", r"\1.\2").to_pandas()
    return further


def _named_ends(raw: RawTable) -> list[str]:
    found = [known_as(names, raw.columns) for names in EDGE_ENDS.values()]
    return [names[0] for names in found] if all(found) else []


def _header_is_an_edge(raw: RawTable) -> bool:
    names, columns = list(raw.columns)[:2], list(raw.columns.values())[:2]
    return any(name in column.categories for name in names for column in columns)


def _first_columns(raw: RawTable, directed: bool) -> list[str]:
    """Under an unknown header, they will do only where the direction does not matter."""
    if len(raw.columns) < 2 or (raw.has_header and (directed or len(raw.columns) > 2)):
        raise IntakeError(
            f"{quoted(raw.name)} needs the columns “source” and “target”, or a square matrix. "
            f"Its first row has {listed(raw.columns)}."
        )
    return list(raw.columns)[:2]
