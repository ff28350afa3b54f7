"""JSON Lines, and documents that hold records. Nested objects become columns like `user.id`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats.records import gather
from eventlens.intake.formats.tabulating import EMPTY
from eventlens.intake.formats.text import TextFile
from eventlens.intake.formats.wrappers import unwrapped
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
            limits.DOCUMENT.check(file.source.size, quoted(file.name))
            values, names = unwrapped(_document(lines.read(), file.name))
            lists += names
        for line, value in enumerate(values, start=1):
            if isinstance(value, dict):
                yield line, flat(value)
            else:
                reason = EMPTY if value == "" else NOT_JSON
                skipped.append(Skipped(file.name, line, reason, str(value)))
                limits.BROKEN_ROWS.check(len(skipped), quoted(file.name))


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
