"""Paths -> the files that they hold, out of their gzip and zip wrappers."""

import gzip
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, quoted

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX/|~\$)")
_NOT_A_TABLE = re.compile(r"(^|/)(readme|licen[cs]e)[^/]*$|\.(md|pdf|docx?|html?|png|jpe?g)$", re.I)


@dataclass(frozen=True)
class Source:
    name: str
    size: int
    open: Callable[[], IO[bytes]]

    def start(self, count: int) -> bytes:
        with self.open() as file:
            return file.read(count)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Libraries fail on damaged files in more ways than they document; each becomes a refusal."""
    try:
        yield
    except (IntakeError, MemoryError):
        raise
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise IntakeError(f"{quoted(name, 200)} cannot be read: {cause}.") from error


@contextmanager
def unpacked(paths: Sequence[Path]) -> Iterator[list[Source]]:
    if not paths:
        raise IntakeError("There is no file to read.")
    limits.FILES.check(len(paths), "The input")
    with _Unpacker() as unpacker:
        for place, path in enumerate(paths):
            with blaming(str(path)):
                if any(map(path.samefile, paths[:place])):
                    raise IntakeError(f"{quoted(path.name)} is given twice.")
                unpacker.add(_on_disk(path), depth=0)
        yield unpacker.sources


def _on_disk(path: Path) -> Source:
    size = path.stat().st_size
    if not path.is_file():
        raise IntakeError(f"{quoted(path, 200)} is a folder or a pipe. Give the files themselves.")
    limits.FILE.check(size, quoted(path.name))
    name = path.name.encode(errors="replace").decode()
    return Source(name, size, lambda: path.open("rb"))


class _Unpacker(ExitStack):
    """Archives stay open until its end."""

    def __init__(self) -> None:
        super().__init__()
        self.sources: list[Source] = []
        self.size = 0

    def add(self, source: Source, depth: int) -> None:
        subject, start = quoted(source.name), source.start(4)
        limits.NESTING.check(depth, subject)
        limits.UNPACKED.check(self.size + source.size, subject)
        if not start:
            raise IntakeError(f"{subject} is empty. Export it again.")
        if start.startswith(b"\x1f\x8b"):
            self.add(self._gunzip(source), depth + 1)
        elif start in (b"PK\x03\x04", b"PK\x05\x06") and (members := self._unzip(source)):
            for member in members:
                self.add(member, depth + 1)
        else:
            self.sources.append(source)
            self.size += source.size
            limits.FILES.check(len(self.sources), "The input")

    def _gunzip(self, source: Source) -> Source:
        def reopen() -> IO[bytes]:
            return cast(IO[bytes], gzip.open(self.enter_context(source.open())))

        size = 0
        with reopen() as file:
            while block := file.read(1 << 20):
                size += len(block)
                limits.UNPACKED.check(self.size + size, quoted(source.name))
        return Source(source.name, size, reopen)

    def _unzip(self, source: Source) -> list[Source] | None:
        """The members, or None for a workbook, which is a zip file too."""
        archive = zipfile.ZipFile(self.enter_context(source.open()))
        size = sum(member.file_size for member in archive.infolist())
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            limits.DOCUMENT.check(size, quoted(source.name))
            return None
        limits.UNPACKED.check(self.size + size, quoted(source.name))
        members = [
            Source(PurePosixPath(name).name, member.file_size, partial(archive.open, member))
            for member in archive.infolist()
            if not member.is_dir()
            and not _HIDDEN.search(name := member.filename)
            and not _NOT_A_TABLE.search(name)
        ]
        if not members:
            raise IntakeError(f"{quoted(source.name)} holds no table.")
        return members
