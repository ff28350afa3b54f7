"""Bytes -> text."""

import codecs
import io
import re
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
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_JSON = re.compile(rb'[\xef\xbb\xbf\xff\xfe\s]*(\[\s*[\[{]|\{\s*")')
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
        start = source.start(1000)
        is_json = _JSON.match(start.replace(b"\0", b""))
        longest = limits.DOCUMENT if is_json else limits.LINE  # A whole document may be one line.
        wide = start.startswith(_MARKS) or b"\0" in "a".encode(encoding or "ascii")
        with source.open() as file:
            while block := file.read(_BLOCK) + (rest := file.readline(longest.most + 1)):
                if b"\r" not in rest:
                    longest.check(len(rest), subject)
                if not wide and b"\0" in block:
                    raise _nul_byte(subject, block, line_count)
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


def _nul_byte(subject: str, block: bytes, lines_before: int) -> IntakeError:
    place = block.index(b"\0")
    line = lines_before + 1 + (block.count(b"\n", 0, place) or block.count(b"\r", 0, place))
    if line > 1:
        return IntakeError(
            f"Line {line:,} of {subject} has a NUL byte, so the file is damaged there. Remove it, "
            "or export the file again."
        )
    return IntakeError(
        f"Line 1 of {subject} has a NUL byte. The file is damaged, is not a table that Eventlens "
        "reads, or is UTF-16 without a byte-order mark.",
        "If it is UTF-16, pass --encoding utf-16-le.",
    )


def _encoding(sample: bytes) -> str:
    # The library's own ranking takes names and ids for noise, so the strictest fit wins instead.
    fits = charset_normalizer.from_bytes(
        sample, cp_isolation=_STRICTEST_FIRST, threshold=1e9, preemptive_behaviour=False
    )
    return min((fit.encoding for fit in fits), key=_STRICTEST_FIRST.index, default="utf_8")
