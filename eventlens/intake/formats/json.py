"""JSON Lines, and documents that hold records. Nested objects become columns like `user.id`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from eventlens.intake import options
from eventlens.intake.columns.contents import is_named_like_a_time
from eventlens.intake.columns.names import key
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats.sources import TextFile
from eventlens.intake.formats.tabulating import EMPTY, gather
from eventlens.intake.sheet import Sheet, Skipped

# MERGED wrappers
# The records of a JSON document, wherever an API or pandas has put them.

_LIST = "list"  # The column that says which of several lists a record came from.


def unwrapped(document: Any) -> tuple[list[Any], list[str]]:
    """The records, and the names of the lists that held them."""
    if isinstance(document, list):
        return _from_lists(document), []
    if found := dict(_lists_of_records(document)):
        records, names = _largest(found)
        # One order has a date, and the lines in it have none.
        if not _has_time(document) or any(map(_has_time, records[:1])):
            return records, names
        return [document], []
    parts = list(document.values())
    if len(parts) < 2 or not all(isinstance(part, dict) for part in parts):
        return [document], []  # Any lists in it are opened once the columns' roles are known.
    if not all(name.isdigit() for name in parts[0]):
        return parts, []
    return [{name: part.get(row) for name, part in document.items()} for row in parts[0]], []


def _lists_of_records(wrapper: dict[str, Any], path: str = "") -> Iterator[tuple[str, list[Any]]]:
    lists = {name: it for name, it in wrapper.items() if isinstance(it, list) and it}
    grids = {name: it for name, it in lists.items() if _is_grid(it)}
    header = lists.get("columns") or lists.get("fields")
    if header and len(grids) == 1:
        [(name, rows)] = grids.items()
        names = [it.get("name", it.get("text")) if isinstance(it, dict) else it for it in header]
        yield path + name, _from_lists([names, *rows])
    elif len(grids) > 1 and len(set(map(len, grids.values()))) == 1:  # A sequence in each row.
        sequences = zip(*grids.values(), strict=True)
        yield path + ", ".join(grids), [dict(zip(grids, it, strict=True)) for it in sequences]
    else:
        for name, value in wrapper.items():
            if isinstance(value, dict):
                yield from _lists_of_records(value, f"{path}{name}.")
            elif name in lists and len(value) == 1 and _is_table(value[0]):
                yield from _lists_of_records(value[0], f"{path}{name}.")
            elif name in lists and isinstance(value[0], dict | list):
                yield path + name, _from_lists(value, f"{name}/" * (len(lists) > 1))


def _has_time(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    inner = any(map(_has_time, record.values()))
    return inner or any(is_named_like_a_time(key(name)) for name in record)


def _is_table(value: Any) -> bool:
    """As Azure Monitor and InfluxDB answer a query."""
    return isinstance(value, dict) and any(
        isinstance(value.get(name), list) for name in ("columns", "series")
    )


def _is_grid(values: list[Any]) -> bool:
    rows = all(isinstance(row, list) for row in values)
    return rows and not all(isinstance(cell, dict) for row in values for cell in row)


def _largest(lists: dict[str, list[Any]]) -> tuple[list[Any], list[str]]:
    """The list with the most cells, and all with like records, such as `train` and `test`."""
    fields = {
        name: set(records[0] if records and isinstance(records[0], dict) else ())
        for name, records in lists.items()
    }
    main = max(lists, key=lambda name: len(lists[name]) * len(fields[name]))
    alike = [
        name
        for name, own in fields.items()
        if 4 * len(own & fields[main]) >= 3 * len(own | fields[main])
    ]
    if len(alike) == 1:
        return lists[main], alike
    return [
        {_LIST: name} | it if isinstance(it, dict) else it for name in alike for it in lists[name]
    ], alike


def _from_lists(values: list[Any], id_prefix: str = "") -> list[Any]:
    """Inner lists are sequences of records, or rows of cells below a header."""
    if not values or not all(isinstance(value, list) for value in values):
        return values
    if not _is_grid(values):
        return [
            {"sequence_id": f"{id_prefix}{place}"} | it
            for place, value in enumerate(values)
            for it in value
        ]
    names = list(map(str, values[0]))
    return [
        dict(zip(names, row, strict=True)) if len(row) == len(names) else row for row in values[1:]
    ]


# MERGED json_lines
# JSON Lines, and documents that hold records. Nested objects become columns like `user.id`.

NOT_JSON = "not a JSON object"
# Numbers stay as they are written, since they may be ids.
DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
)
_ENVELOPES = ("_source",)  # Elasticsearch puts each record in one.


def recognises(file: TextFile) -> bool:
    return bool(re.match(r'\s*((\[\s*){0,2}\{\s*["}]|\[\s*\[|\[\s*\]\s*$)', file.start(1000)))


def read(file: TextFile) -> Sheet:
    skipped: list[Skipped] = []
    lists: list[str] = []
    sheet = gather(file.name, _records(file, skipped, lists))
    if not sheet.columns:
        raise IntakeError(
            f"{quoted(file.name)} holds no records. JSON must have an object on each line, or a "
            "list of objects."
        )
    forms = {file.name: f"JSON, {file.encoding_title}" + f", from {listed(lists, 5)}" * bool(lists)}
    return replace(sheet, skipped=skipped + sheet.skipped, forms=forms)


def flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells = {}
    for name, value in record.items():
        if isinstance(value, str):
            cells[prefix + name] = value
        elif isinstance(value, dict):
            cells |= flat(value, prefix if name in _ENVELOPES else f"{prefix}{name}.")
        else:
            cells[prefix + name] = "" if value is None else json.dumps(value, ensure_ascii=False)
    return cells


def _records(
    file: TextFile, skipped: list[Skipped], lists: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """In a document, a record's place stands for its line. `lists` gets the names of those read."""
    with file.open() as lines:
        values: Iterable[Any] = map(_line, lines)
        if _is_one_document(file):
            options.DOCUMENT.check(file.source.size, quoted(file.name))
            values, names = unwrapped(_document(lines.read(), file.name))
            lists += names
        for line, value in enumerate(values, start=1):
            if isinstance(value, dict):
                yield line, flat(value)
            else:
                reason = EMPTY if value == "" else NOT_JSON
                skipped.append(Skipped(file.name, line, reason, str(value)))
                options.BROKEN_ROWS.check(len(skipped), quoted(file.name))


def _document(text: str, name: str) -> object:
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise IntakeError(
            f"{quoted(name)} is not valid JSON at line {error.lineno:,}, column {error.colno:,}: "
            f"{error.msg}."
        ) from error


def _is_one_document(file: TextFile) -> bool:
    if file.start(1000).lstrip().startswith("["):
        return True
    with file.open() as lines:
        first, *others = islice(filter(str.strip, lines), 2)
    if not others or isinstance(_line(first), dict):
        return not others
    # The first line is broken, or else it opens a document that ends further down.
    try:
        DECODER.decode(file.start(len(first) + 100_000))
    except json.JSONDecodeError as error:
        return error.pos > len(first) + len(others[0])
    return True


def _line(text: str) -> object:
    with suppress(json.JSONDecodeError):
        return DECODER.decode(text.strip().removesuffix(","))
    return text.strip()
