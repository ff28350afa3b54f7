"""Formats made of records, each with the fields that it happens to have: JSON and XES.

JSON may have a record on each line, or be a document from an API or pandas that holds them
somewhere. Nested objects become columns like `user.id`. XES, the XML standard of process mining,
is streamed, and its entities are refused.
"""

import json
import re
import shlex
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from typing import Any
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from eventlens.intake import limits
from eventlens.intake.columns.recognition import is_named_like_a_time
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats.exports import NoEvent, exported_events, nagios_events
from eventlens.intake.formats.sources import Source, TextFile
from eventlens.intake.formats.tabulating import EMPTY, NO_EVENT, assemble, to_column
from eventlens.intake.options import Options
from eventlens.intake.raw_table import RawTable, Sheets, Skipped, TextColumn

_LIST = "list"  # The column that says which of several lists a record came from.

_NOT_JSON = "not a JSON object"
# Numbers stay as they are written, since they may be ids.
DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
)
_ENVELOPES = ("_source",)  # Elasticsearch puts each record in one.

_NOT_SPACE = re.compile(r"\S")
_BATCH_ROWS = 10_000

Record = tuple[int, dict[str, str]]

_BLOCK = 1 << 20
_DEEPEST = 100
_CASE, _ACTIVITY = "case:concept:name", "concept:name"


def is_json(file: TextFile) -> bool:
    """Whether the file starts as JSON does."""
    return bool(re.match(r'\s*((\[\s*){0,2}\{\s*["}]|\[\s*\[|\[\s*\]\s*$)', file.start(1000)))


def read_json(file: TextFile, options: Options) -> RawTable:
    """The records of JSON Lines, or of a JSON document, where a record's place is its line."""
    form, sheets = f"JSON, {file.encoding_title}", Sheets()
    with file.open() as lines:
        values: Iterable[Any] = map(_line, lines)
        if _is_one_document(file):
            limits.DOCUMENT.check(file.source.size, quoted(file.name))
            first, *others = _documents(lines.read(), file.name)
            if others:
                values = [it for each in (first, *others) for it in _unwrapped(each)[0]]
            elif export := exported_events(first, file.name, options):
                form, values, sheets = export
            else:
                values, lists = _unwrapped(first)
                form += f", from {listed(lists, 5)}" if lists else ""
        raw = _gather(file.name, enumerate(values, start=1), form)
    if not raw.columns:
        raise IntakeError(
            f"{quoted(file.name)} holds no records. JSON must have an object on each line, or a "
            "list of objects."
        )
    return replace(raw, encoding=file.encoding, sheets=sheets)


def read_nagios(file: TextFile) -> RawTable:
    """The alerts in the log of Nagios, Icinga or Naemon."""
    with file.open() as lines:
        raw = _gather(file.name, enumerate(nagios_events(lines), start=1), "the log of Nagios")
    if not len(raw):
        raise IntakeError(f"{quoted(file.name)} is a log of Nagios, but has no HARD alert.")
    return raw


def is_xes(source: Source) -> bool:
    """Whether the file starts as an XES log does."""
    start = source.start(20_000).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return start.startswith(b"<") and bool(re.search(rb"<(\w+:|!DOCTYPE )?log[\s>\[]", start))


def read_xes(source: Source, id_prefix: str) -> RawTable:
    """A row for each event, with its trace's attributes under names that start with `case:`.

    Traces without a name are numbered from 0, behind `id_prefix`, which keeps files apart.
    """
    log = _XesLog(source, id_prefix)
    raw = _gather(source.name, log.events(), "XES")
    if not len(raw):
        raise IntakeError(f"{quoted(source.name)} is XML, but has no events of XES.")
    keys = next((keys for keys in log.classifiers if set(keys) <= set(raw.columns)), [_ACTIVITY])
    if keys == [_ACTIVITY]:
        return raw
    marker = reduce(partial(TextColumn.join, between=" · "), (raw.columns[key] for key in keys))
    form = f"XES, whose classifier makes “marker” of {listed(keys)}"
    return replace(raw.with_columns({"marker": marker}), forms={source.name: form})


def flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """A record's values as text, each under its path, such as `user.id`, behind `prefix`."""
    cells = {}
    for name, value in record.items():
        if isinstance(value, str):
            cells[prefix + name] = value
        elif isinstance(value, dict):
            cells |= flat(value, prefix if name in _ENVELOPES else f"{prefix}{name}.")
        else:
            cells[prefix + name] = "" if value is None else json.dumps(value, ensure_ascii=False)
    return cells


def _gather(name: str, values: Iterable[tuple[int, object]], form: str) -> RawTable:
    """The table of the records among these values, each of which comes with its line."""
    skipped: list[Skipped] = []

    def flat_records() -> Iterator[Record]:
        for line, value in values:
            if isinstance(value, dict):
                yield line, flat(value)
            elif isinstance(value, NoEvent):
                skipped.append(Skipped(name, line, NO_EVENT, value.text))
            else:
                skipped.append(Skipped(name, line, EMPTY if value == "" else _NOT_JSON, str(value)))
                limits.BROKEN_ROWS.check(len(skipped), quoted(name))

    chunks: dict[str, list[pa.Array]] = {}
    lines, records = array("i"), flat_records()
    while batch := list(islice(records, _BATCH_ROWS)):
        fields = dict.fromkeys([*chunks, *(field for _, record in batch for field in record)])
        limits.check_shape(len(lines) + len(batch), len(fields), quoted(name))
        for field in fields:
            if field not in chunks:
                chunks[field] = [pa.nulls(len(lines), pa.large_string()).dictionary_encode()]
            cells = pa.array([record.get(field) for _, record in batch], pa.large_string())
            chunks[field].append(cells.dictionary_encode())
        lines.extend(line for line, _ in batch)
    columns = [to_column(pa.chunked_array(column)) for column in chunks.values()]
    raw = assemble(name, [field.strip() for field in chunks], columns, np.asarray(lines), skipped)
    return replace(raw, forms={name: form})


def _unwrapped(document: Any) -> tuple[list[Any], list[str]]:
    """The records, and the names of the lists that held them."""
    if isinstance(document, list):
        return _from_lists(document), []
    if not isinstance(document, dict):
        return [document], []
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
                yield path + name, _from_lists(value, f"{name}/" if len(lists) > 1 else "")


def _has_time(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    inner = any(map(_has_time, record.values()))
    return inner or any(is_named_like_a_time(name) for name in record)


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
    """Inner lists are sequences of records, a record's fields, or rows below a header."""
    if not values or not all(isinstance(value, list) for value in values):
        return values
    if not _is_grid(values):
        if all(set(it) == {"field", "value"} for value in values for it in value):
            return [{it["field"]: it["value"] for it in value} for value in values]
        return [
            {"sequence_id": f"{id_prefix}{place}"} | it
            for place, value in enumerate(values)
            for it in value
        ]
    names = list(map(str, values[0]))
    return [
        dict(zip(names, row, strict=True)) if len(row) == len(names) else row for row in values[1:]
    ]


def _documents(text: str, name: str) -> Iterator[object]:
    """Several may follow one another, as the pages of an API or the output of jq do."""
    end = 0
    try:
        while start := _NOT_SPACE.search(text, end):
            document, end = DECODER.raw_decode(text, start.start())
            yield document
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
        DECODER.raw_decode(file.start(len(first) + 100_000).lstrip())
    except json.JSONDecodeError as error:
        return error.pos > len(first) + len(others[0])
    return True


def _line(text: str) -> object:
    with suppress(json.JSONDecodeError):
        return DECODER.decode(text.strip().removesuffix(","))
    return text.strip()


class _XesLog:
    def __init__(self, source: Source, id_prefix: str) -> None:
        self.source, self.id_prefix = source, id_prefix
        self.path: list[str] = []
        self.traces = 0
        self.names: Counter[str] = Counter()  # Of the traces so far.
        self.classifiers: list[list[str]] = []  # The keys of each, the activity's first.
        self.trace: dict[str, str] = {}
        self.waiting: list[Record] = []  # A trace's attributes may come after its events.
        self.done: list[Record] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._refuse_entities

    def events(self) -> Iterator[Record]:
        fed = 0
        with self.source.open() as file:
            while block := file.read(_BLOCK):
                self.parser.Parse(block)
                fed += len(block)
                limits.LINE.check(fed - self.parser.CurrentByteIndex, quoted(self.source.name))
                limits.ROWS.check(len(self.waiting), quoted(self.source.name))
                yield from self.done
                self.done.clear()
        self.parser.Parse(b"", True)
        yield from self.done

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self.path[-1] if self.path else ""
        self.path.append(tag := tag.rpartition(":")[2])
        if len(self.path) > _DEEPEST:
            raise IntakeError(f"{quoted(self.source.name)} is nested too deeply for an XES log.")
        if tag == "trace":
            self.trace = {_CASE: f"{self.id_prefix}{self.traces}"}
            self.traces += 1
        elif tag == "event":
            self.waiting.append((self.parser.CurrentLineNumber, {}))
        elif tag == "classifier" and attributes.get("scope", "event") == "event":
            # A stage says which rows count, and a resource who did it: neither is the activity.
            keys = [
                it
                for it in shlex.split(attributes.get("keys", ""))
                if not it.startswith("lifecycle:")
            ]
            if not all(key.lower().startswith(("org:", "resource")) for key in keys):
                named = "activity" in attributes.get("name", "").lower()
                self.classifiers.insert(0 if named else len(self.classifiers), keys)
        elif parent == "log" and tag in ("events", "objects", "object-types"):
            raise IntakeError(
                f"{quoted(self.source.name)} is OCEL in XML, which is not read. Save it as OCEL in "
                "JSON, or flatten it to XES by one type of object."
            )
        elif "key" in attributes and "value" in attributes:
            if parent == "event":
                self.waiting[-1][1][attributes["key"]] = attributes["value"]
            elif parent == "trace":
                self.trace[f"case:{attributes['key']}"] = attributes["value"]

    def _end(self, _: str) -> None:
        if self.path.pop() in ("trace", "event") and "trace" not in self.path:
            if name := self.trace.get(_CASE):
                self.names[name] += 1
                if self.names[name] > 1:
                    self.trace[_CASE] = f"{name} ({self.names[name]})"
            self.done += [(line, self.trace | event) for line, event in self.waiting]
            self.trace, self.waiting = {}, []

    def _refuse_entities(self, *_: object) -> None:
        raise IntakeError(
            f"{quoted(self.source.name)} declares XML entities, which are never expanded. Export "
            "it without them."
        )
