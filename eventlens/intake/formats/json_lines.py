"""JSON Lines, and a JSON array of objects. Nested objects become columns such as `user.id`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.tabulating import EMPTY, collect
from eventlens.intake.formats.text import TextFile
from eventlens.intake.sheet import Sheet, Skipped

NOT_JSON = "not a JSON object"
# Numbers stay as they are written, since they may be ids.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
)


def recognises(file: TextFile) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*["}]', file.start(1000)))


def read(file: TextFile) -> Sheet:
    skipped: list[Skipped] = []
    names: dict[str, str] = {}
    for _, record in _records(file, skipped):
        names |= record
        limits.check_shape(file.line_count, len(names), quoted(file.name))
    if not names:
        raise IntakeError(f"{quoted(file.name)} is not JSON Lines, with one object on each line.")
    rows = ((line, [record.get(name, "") for name in names]) for line, record in _records(file, []))
    sheet = collect(file.name, [name.strip() for name in names], rows)
    forms = {file.name: f"JSON, {file.encoding_title}"}
    return replace(sheet, skipped=skipped + sheet.skipped, forms=forms)


def _records(file: TextFile, skipped: list[Skipped]) -> Iterator[tuple[int, dict[str, str]]]:
    """In an array, an element's place stands for its line."""
    with file.open() as lines:
        values: Iterable[Any] = map(_line, lines)
        if file.start(1000).lstrip().startswith("["):
            limits.DOCUMENT.check(file.source.size, quoted(file.name))
            values = _DECODER.decode(lines.read())
        for line, value in enumerate(values, start=1):
            if isinstance(value, dict):
                yield line, _flat(value)
            else:
                skipped.append(
                    Skipped(file.name, line, EMPTY if value == "" else NOT_JSON, str(value))
                )
                limits.BROKEN_ROWS.check(len(skipped), quoted(file.name))


def _line(text: str) -> object:
    with suppress(json.JSONDecodeError):
        return _DECODER.decode(text.strip().removesuffix(","))
    return text.strip()


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells = {}
    for name, value in record.items():
        if isinstance(value, str):
            cells[prefix + name] = value
        elif isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{name}.")
        else:
            cells[prefix + name] = "" if value is None else json.dumps(value, ensure_ascii=False)
    return cells
