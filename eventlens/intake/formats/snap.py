"""The text format of SNAP's NetInf, NetRate and InfoPath.

First come `id,name` lines, then a blank line, then one cascade or one edge on each line.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import dropwhile

from eventlens.intake.formats.tabulating import collect_lines
from eventlens.intake.formats.text import TextFile
from eventlens.intake.sheet import Sheet

_NODE = re.compile(r"(\d+)\s*,(.*)")
_NUMBERS = re.compile(r"([^;]*;)?\s*\d+\s*,[-+\d.,;eE\s]+")


def node_names(file: TextFile) -> dict[str, str]:
    """Names by id, or nothing if the file is in another format."""
    names: dict[str, str] = {}
    with file.open() as text:
        lines = dropwhile(lambda line: not line, map(str.strip, text))
        for line in iter(lambda: next(lines, ""), ""):
            node = _NODE.fullmatch(line)
            if not node or node[1] in names:
                return {}
            names[node[1]] = node[2].strip() or node[1]
        return names if _NUMBERS.fullmatch(next(filter(None, lines), "")) else {}


def cascades(file: TextFile, nodes: dict[str, str], id_prefix: str) -> Sheet:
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

    return _read(file, ["sequence_id", "time", "marker"], events)


def edges(file: TextFile, nodes: dict[str, str]) -> Sheet:
    """NetRate and InfoPath put rates after the two ends; they are not needed."""

    def edge(_: int, line: str) -> list[list[str]]:
        ends = [end.strip() for end in re.split("[,;]", line)[:2]]
        return [[nodes.get(end, end) for end in ends]]

    return _read(file, ["source", "target"], edge)


def _read(file: TextFile, names: list[str], split: Callable[[int, str], list[list[str]]]) -> Sheet:
    sheet = collect_lines(file.name, names, _body(file), split)
    return replace(sheet, forms={file.name: f"SNAP text, {file.encoding_title}"})


def _body(file: TextFile) -> Iterator[tuple[int, str]]:
    with file.open() as text:
        lines = dropwhile(lambda line: not line[1], enumerate(map(str.strip, text), start=1))
        yield from (line for line in dropwhile(lambda line: line[1], lines) if line[1])
