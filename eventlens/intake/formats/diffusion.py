"""The formats of research on diffusion networks.

- SNAP's NetInf, NetRate and InfoPath have `id,name` lines, then a blank line, and then one cascade
  or one edge on each line.
- FOREST and MS-HGAT have a cascade on each line, as `user,time user,time` or
  `user time,user time`, which may start with the cascade's id.
- A network may be a square matrix, whose rows are the sources and whose columns are the targets.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.sources import Source, TextFile
from eventlens.intake.formats.tabulating import collect_lines
from eventlens.intake.raw_table import RawTable, TextColumn

_NODE = re.compile(r"(\d+)\s*,(.*)")
_NO_RATE = re.compile(r"\d+\s*,\s*\d+\s*[,;]\s*0(\.0*)?")
_NUMBERS = re.compile(r"([^;]*;)?\s*\d+\s*,[-+\d.,;eE\s]+")

NPY = b"\x93NUMPY"
_WORDS = {"": "0", "false": "0", "true": "1"}

_SAMPLED_LINES = 50
_CLOCKS = re.compile(r"\b\d\d:\d\d\W+\d\d:\d\d$")
_NAME, _TIME = r"[^\s,;]+", r"\d+(?:\.\d+)?(?:e\+?\d+)?"
# What stands between a marker and its time, and between two events.
_SPELLINGS = ((",", r"[ \t]+"), (" ", r" ?, ?"), (":", r"[ \t,]+"))


def snap_nodes(file: TextFile) -> dict[str, str]:
    """The names by id of a file in SNAP's format, or nothing if it is in another."""
    names: dict[str, str] = {}
    with file.open() as text:
        lines = dropwhile(lambda line: not line, map(str.strip, text))
        for line in iter(lambda: next(lines, ""), ""):
            node = _NODE.fullmatch(line)
            if not node or node[1] in names:
                return {}
            names[node[1]] = node[2].strip() or node[1]
        return names if _NUMBERS.fullmatch(next(filter(None, lines), "")) else {}


def read_snap_cascades(file: TextFile, nodes: dict[str, str], id_prefix: str) -> RawTable:
    """Cascades without an id are numbered from 0, behind a prefix that keeps files apart."""

    def events(number: int, line: str) -> list[list[str]]:
        cascade, _, pairs = line.rstrip(",;").rpartition(";")
        cells = [cell.strip() for cell in pairs.split(",")]
        if len(cells) % 2:
            return []
        return [
            [cascade or f"{id_prefix}{number}", time, nodes.get(node, node)]
            for node, time in zip(cells[::2], cells[1::2], strict=True)
        ]

    return _read_snap(file, ["sequence_id", "time", "marker"], _body(file), events)


def read_snap_edges(file: TextFile, nodes: dict[str, str]) -> RawTable:
    """NetRate and InfoPath put rates after the two ends. A pair whose one rate is 0 is no edge."""

    def edge(_: int, line: str) -> list[list[str]]:
        ends = [end.strip() for end in re.split("[,;]", line)[:2]]
        return [[nodes.get(end, end) for end in ends]]

    lines = (line for line in _body(file) if not _NO_RATE.fullmatch(line[1]))
    return _read_snap(file, ["source", "target"], lines, edge)


def _read_snap(
    file: TextFile,
    names: list[str],
    lines: Iterator[tuple[int, str]],
    split: Callable[[int, str], list[list[str]]],
) -> RawTable:
    raw = collect_lines(file.name, names, lines, split)
    return replace(raw, forms={file.name: f"SNAP text, {file.encoding_title}"})


def _body(file: TextFile) -> Iterator[tuple[int, str]]:
    with file.open() as text:
        lines = dropwhile(lambda line: not line[1], enumerate(map(str.strip, text), start=1))
        yield from (line for line in dropwhile(lambda line: line[1], lines) if line[1])


def read_npy(source: Source) -> RawTable:
    """The edges of a matrix that NumPy saved.

    The header is checked before any memory is spent, and nothing is ever unpickled.
    """
    subject, npy = quoted(source.name), np.lib.format
    limits.DOCUMENT.check(source.size, subject)
    with source.open() as file:
        content = io.BytesIO(file.read())
    if npy.read_magic(content) == (1, 0):
        shape, _, dtype = npy.read_array_header_1_0(content)
    else:
        shape, _, dtype = npy.read_array_header_2_0(content)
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


def matrix_edges(raw: RawTable) -> RawTable | None:
    """The edges, if a table read without a header is a matrix. Without names, they count from 0."""
    cells = raw.head(len(raw)).fillna("").to_numpy()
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
    return _edges(raw.name, weights, sources, targets)


def _is_number(text: str) -> bool:
    return bool(pd.notna(pd.to_numeric(text, errors="coerce")))


def _edges(
    name: str, weights: np.ndarray, sources: Sequence[str], targets: Sequence[str]
) -> RawTable:
    linked = (weights != 0) & ~np.isnan(weights)
    if not linked.any():
        raise IntakeError(f"{quoted(name)} is a matrix of zeros, so it has no edges.")
    limits.ROWS.check(int(linked.sum()), quoted(name))
    rows, places = np.nonzero(linked)
    columns = {
        "source": TextColumn.from_codes(rows, pa.array(sources)),
        "target": TextColumn.from_codes(places, pa.array(targets)),
    }
    return RawTable(name, columns, TextColumn.constant(name, len(rows)), rows + 1)


def cascade_spelling(file: TextFile) -> tuple[str, str] | None:
    """What stands between a marker and its time, and between two events, in a file of cascades.

    None unless the first line and most after it are events in order of time.
    """
    with file.open() as text:
        lines = list(islice(filter(None, map(str.strip, text)), _SAMPLED_LINES))
    for each in _SPELLINGS:
        if lines and _events(lines[0], each)[1] and not _CLOCKS.search(lines[0]):
            cascades = [[float(time) for _, time in _events(line, each)[1]] for line in lines]
            fitting = [times for times in cascades if times and times == sorted(times)]
            if len(fitting) >= 0.6 * len(lines) and any(times[1:] for times in fitting):
                return each
    return None


def read_cascade_lines(file: TextFile, spelt: tuple[str, str], id_prefix: str) -> RawTable:
    """Cascades without an id are numbered from 0, behind a prefix that keeps files apart."""

    def rows(number: int, line: str) -> list[list[str]]:
        cascade, events = _events(line, spelt)
        return [[cascade or f"{id_prefix}{number}", time, marker] for marker, time in events]

    with file.open() as text:
        lines = (line for line in enumerate(map(str.strip, text), start=1) if line[1])
        raw = collect_lines(file.name, ["sequence_id", "time", "marker"], lines, rows)
    return replace(raw, forms={file.name: f"a cascade on each line, {file.encoding_title}"})


def _events(line: str, spelt: tuple[str, str]) -> tuple[str, list[tuple[str, str]]]:
    """The cascade's id if it has one, and its markers with their times; none if any is broken."""
    inner, outer = spelt
    if inner == " " and "," in line:  # "root user time" has both at that time.
        line = re.sub(rf"^({_NAME}) ({_NAME}) ({_TIME})(?=,|$)", r"\1 \3,\2 \3", line)
    entries = re.split(outer, line.rstrip(", "))
    cascade = entries.pop(0) if re.fullmatch(_NAME, entries[0]) and inner not in entries[0] else ""
    found = [re.fullmatch(f"({_NAME}){inner}({_TIME})", entry) for entry in entries]
    events = [(each[1], each[2]) for each in found if each]
    return cascade, events if len(events) == len(entries) else []
