"""JSON Lines, and documents that hold records. Nested objects become columns like `user.id`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.records import gather
from eventlens.intake.formats.tabulating import EMPTY
from eventlens.intake.formats.text import TextFile
from eventlens.intake.sheet import Sheet, Skipped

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
    sheet = gather(file.name, _records(file, skipped))
    if not sheet.columns:
        raise IntakeError(
            f"{quoted(file.name)} holds no records. JSON must have an object on each line, or a "
            "list of objects."
        )
    forms = {file.name: f"JSON, {file.encoding_title}"}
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


def _records(file: TextFile, skipped: list[Skipped]) -> Iterator[tuple[int, dict[str, str]]]:
    """In a document, a record's place stands for its line."""
    with file.open() as lines:
        values: Iterable[Any] = map(_line, lines)
        if _is_one_document(file):
            limits.DOCUMENT.check(file.source.size, quoted(file.name))
            values = _unwrapped(DECODER.decode(lines.read()))
        for line, value in enumerate(values, start=1):
            if isinstance(value, dict):
                yield line, flat(value)
            else:
                reason = EMPTY if value == "" else NOT_JSON
                skipped.append(Skipped(file.name, line, reason, str(value)))
                limits.BROKEN_ROWS.check(len(skipped), quoted(file.name))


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


def _unwrapped(document: Any) -> list[Any]:
    """The records, wherever an API or pandas has put them."""
    if isinstance(document, list):
        return _from_lists(document)
    if isinstance(names := document.get("columns"), list) and "data" in document:
        return _from_lists([names, *document["data"]])
    if found := list(_lists_of_records(document)):
        return _from_lists(max(found, key=len))
    parts = list(document.values())
    if len(parts) < 2 or not all(isinstance(part, dict) for part in parts):
        return [document]  # Any lists in it are opened once the columns' roles are known.
    if not all(name.isdigit() for name in parts[0]):
        return parts
    return [{name: part.get(row) for name, part in document.items()} for row in parts[0]]


def _lists_of_records(wrapper: dict[str, Any]) -> Iterator[list[Any]]:
    for value in wrapper.values():
        if isinstance(value, dict):
            yield from _lists_of_records(value)
        elif isinstance(value, list) and value and isinstance(value[0], dict | list):
            yield value


def _from_lists(values: list[Any]) -> list[Any]:
    """Inner lists are sequences of records, or rows of cells below a header."""
    if not values or not all(isinstance(value, list) for value in values):
        return values
    if all(isinstance(it, dict) for value in values for it in value):
        return [
            {"sequence_id": str(place)} | it for place, value in enumerate(values) for it in value
        ]
    names = list(map(str, values[0]))
    return [
        dict(zip(names, row, strict=True)) if len(row) == len(names) else row for row in values[1:]
    ]
