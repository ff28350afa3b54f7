"""Bytes -> text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

import charset_normalizer

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.sources import Source

_BLOCK = 1 << 20
_STRICTEST_FIRST = ["utf_8", "utf_16", "cp1252"]
_TITLES = {"utf-8": "UTF-8", "utf-16": "UTF-16", "cp1252": "Windows-1252"}


@dataclass(frozen=True)
class TextFile:
    source: Source
    encoding: str
    line_count: int

    @classmethod
    def survey(cls, source: Source, encoding: str | None) -> "TextFile":
        """One fast pass that enforces the limits, and finds bytes that show the encoding."""
        subject, sample, line_count = quoted(source.name), b"", 0
        with source.open() as file:
            while block := file.read(_BLOCK) + (rest := file.readline(limits.LINE.most + 1)):
                if b"\r" not in rest:
                    limits.LINE.check(len(rest), subject)
                line_count += block.count(b"\n") or block.count(b"\r")
                limits.ROWS.check(line_count, subject)
                if not sample and not block.isascii():
                    # An even length keeps the last character of UTF-16 whole.
                    sample = block.removesuffix(b"\n") if len(block) % 2 else block
        return cls(source, codecs.lookup(encoding or _encoding(sample)).name, line_count)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def encoding_title(self) -> str:
        return _TITLES.get(self.encoding, self.encoding)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with io.TextIOWrapper(self.source.open(), encoding, newline="") as file:
                yield file
        except UnicodeError as error:
            raise IntakeError(
                f"{quoted(self.name)} is not {self.encoding_title} text throughout: it has "
                "another encoding, mixes two, or is not a table that Eventlens reads.",
                "Name its encoding with --encoding.",
            ) from error

    def start(self, characters: int) -> str:
        with self.open() as file:
            return file.read(characters)


def _encoding(sample: bytes) -> str:
    # The library's own ranking takes names and ids for noise, so the strictest fit wins instead.
    fits = charset_normalizer.from_bytes(
        sample, cp_isolation=_STRICTEST_FIRST, threshold=1e9, preemptive_behaviour=False
    )
    return min((fit.encoding for fit in fits), key=_STRICTEST_FIRST.index, default="utf_8")
