"""XES, the XML standard of process mining. It is streamed, and entities are refused."""

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.parsers import expat

from eventlens.intake import options
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.sources import Source
from eventlens.intake.formats.tabulating import gather
from eventlens.intake.sheet import Sheet

Record = tuple[int, dict[str, str]]

_BLOCK = 1 << 20
_DEEPEST = 100
_CASE = "case:concept:name"


def recognises(source: Source) -> bool:
    start = source.start(20_000).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return start.startswith(b"<") and bool(re.search(rb"<(\w+:|!DOCTYPE )?log[\s>\[]", start))


def read(source: Source, id_prefix: str) -> Sheet:
    """A trace's attributes get `case:` in front. Traces without a name are numbered from 0."""
    sheet = gather(source.name, _Log(source, id_prefix).events())
    if not len(sheet):
        raise IntakeError(f"{quoted(source.name)} is XML, but has no events of XES.")
    return replace(sheet, forms={source.name: "XES"})


class _Log:
    def __init__(self, source: Source, id_prefix: str) -> None:
        self.source, self.id_prefix = source, id_prefix
        self.path: list[str] = []
        self.traces = 0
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
                options.LINE.check(fed - self.parser.CurrentByteIndex, quoted(self.source.name))
                options.ROWS.check(len(self.waiting), quoted(self.source.name))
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
        elif "key" in attributes and "value" in attributes:
            if parent == "event":
                self.waiting[-1][1][attributes["key"]] = attributes["value"]
            elif parent == "trace":
                self.trace[f"case:{attributes['key']}"] = attributes["value"]

    def _end(self, _: str) -> None:
        if self.path.pop() in ("trace", "event") and "trace" not in self.path:
            self.done += [(line, self.trace | event) for line, event in self.waiting]
            self.trace, self.waiting = {}, []

    def _refuse_entities(self, *_: object) -> None:
        raise IntakeError(
            f"{quoted(self.source.name)} declares XML entities, which are never expanded. Export "
            "it without them."
        )
