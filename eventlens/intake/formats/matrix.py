"""A network as a square matrix, whose rows are the sources and whose columns are the targets."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake import coded, limits
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.sources import Source
from eventlens.intake.sheet import Sheet

NPY = b"\x93NUMPY"
_WORDS = {"": "0", "false": "0", "true": "1"}


def read_npy(source: Source) -> Sheet:
    """The header is checked before any memory is spent, and nothing is ever unpickled."""
    subject, npy = quoted(source.name), np.lib.format
    limits.DOCUMENT.check(source.size, subject)
    with source.open() as file:
        content = io.BytesIO(file.read())
    is_first = npy.read_magic(content) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(
        content
    )
    if dtype.kind not in "biuf" or len(shape) != 2 or shape[0] != shape[1]:
        what = (
            "Python objects, which are never unpickled"
            if dtype.hasobject
            else f"{dtype} in the shape {shape}"
        )
        raise IntakeError(f"{subject} holds {what}. A network is a square matrix of numbers.")
    limits.CELLS.check(shape[0] ** 2, subject)
    content.seek(0)
    names = list(map(str, range(shape[0] if shape[0] ** 2 <= source.size else 0)))
    return _edges(source.name, np.load(content, allow_pickle=False), names, names)


def from_cells(sheet: Sheet) -> Sheet | None:
    """The edges, if a sheet read without a header is a matrix. Without names, they count from 0."""
    cells = pd.DataFrame(sheet.columns).astype("str").fillna("").to_numpy()
    height, width = cells.shape
    top, side = list(cells[0]), list(cells[:, 0])
    if height == width and sorted(top[1:]) == sorted(side[1:]) and not _is_number(top[0]):
        sources, targets, cells = side[1:], top[1:], cells[1:, 1:]
    elif height == width + 1 and width > 2:
        sources, targets, cells = top, top, cells[1:]
    elif height == width:
        sources = targets = list(map(str, range(width)))
    else:
        return None
    texts = pd.Series(cells.ravel(), dtype="str").str.lower().replace(_WORDS).str.replace(",", ".")
    weights = pd.to_numeric(texts, errors="coerce").to_numpy(float).reshape(cells.shape)
    if np.isnan(weights).any() or len(set(sources)) < max(len(sources), 2) or "" in sources:
        return None
    # A few weighted edges between numbered nodes make a square too.
    ends = weights[:, :2]
    if width < 6 and (ends % 1 == 0).all() and ends.max() > 1 and weights.diagonal().any():
        return None
    return _edges(sheet.name, weights, sources, targets)


def _is_number(text: str) -> bool:
    return bool(pd.notna(pd.to_numeric(text, errors="coerce")))


def _edges(name: str, weights: np.ndarray, sources: Sequence[str], targets: Sequence[str]) -> Sheet:
    linked = (weights != 0) & ~np.isnan(weights)
    if not linked.any():
        raise IntakeError(f"{quoted(name)} is a matrix of zeros, so it has no edges.")
    limits.ROWS.check(int(linked.sum()), quoted(name))
    rows, places = np.nonzero(linked)
    columns = {
        "source": coded.from_codes(rows, pa.array(sources)),
        "target": coded.from_codes(places, pa.array(targets)),
    }
    return Sheet(name, columns, coded.constant(name, len(rows)), rows + 1)
