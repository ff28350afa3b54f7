"""JSON Lines, and a JSON array of objects. Nested objects become columns such as `user.id`."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.text import TextFile
from eventlens.intake.sheet import Sheet, Skipped
from eventlens.intake.tabulating import EMPTY, collect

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
    for line, value, text in _values(file):
        if isinstance(value, dict):
            yield line, _flat(value)
        else:
            skipped.append(Skipped(file.name, line, NOT_JSON if text else EMPTY, text))
            limits.BROKEN_ROWS.check(len(skipped), quoted(file.name))


def _values(file: TextFile) -> Iterator[tuple[int, object, str]]:
    """Each line's value and text. In an array, an element's place stands for its line."""
    with file.open() as lines:
        if file.start(1000).lstrip().startswith("["):
            limits.DOCUMENT.check(file.source.size, quoted(file.name))
            for place, value in enumerate(_DECODER.decode(lines.read()), start=1):
                yield place, value, "" if isinstance(value, dict) else str(value)
            return
        for line, text in enumerate(map(str.strip, lines), start=1):
            try:
                value = _DECODER.decode(text.removesuffix(","))
            except json.JSONDecodeError:
                value = None
            yield line, value, text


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
