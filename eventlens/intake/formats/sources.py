"""Paths -> the files that they hold, out of their compression and archives."""

import bz2
import gzip
import lzma
import re
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.header import column_names

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_TAR = re.compile(rb".{257}ustar[\0 ]", re.DOTALL)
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
        # Exports often share a name, and a row must still say which file it came from.
        names = column_names([source.name for source in unpacker.sources])
        yield [replace(it, name=name) for it, name in zip(unpacker.sources, names, strict=True)]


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
        subject, start = quoted(source.name), source.start(512)
        limits.NESTING.check(depth, subject)
        limits.UNPACKED.check(self.size + source.size, subject)
        if not start:
            raise IntakeError(f"{subject} is empty. Export it again.")
        if openers := [it for mark, it in _COMPRESSIONS.items() if re.match(mark, start)]:
            self.add(self._decompress(source, openers[0]), depth + 1)
        elif _TAR.match(start):
            for member in self._untar(source):
                self.add(member, depth + 1)
        elif start[:4] in (b"PK\x03\x04", b"PK\x05\x06") and (members := self._unzip(source)):
            for member in members:
                self.add(member, depth + 1)
        else:
            self.sources.append(source)
            self.size += source.size
            limits.FILES.check(len(self.sources), "The input")

    def _decompress(self, source: Source, opener: Callable[[IO[bytes]], Any]) -> Source:
        def reopen() -> IO[bytes]:
            return opener(self.enter_context(source.open()))

        size = 0
        with reopen() as file:
            while block := file.read(1 << 20):
                size += len(block)
                limits.UNPACKED.check(self.size + size, quoted(source.name))
        return Source(source.name, size, reopen)

    def _untar(self, source: Source) -> list[Source]:
        """A compressed tar cannot be read out of order, so its tables are copied out, by number."""
        folder, size = Path(self.enter_context(TemporaryDirectory())), self.size
        members: list[Source] = []
        with source.open() as file, tarfile.open(fileobj=file, mode="r|") as archive:
            for place, member in enumerate(archive):
                limits.BROKEN_ROWS.check(place, quoted(source.name))
                if (
                    member.isfile()
                    and _is_table(member.name)
                    and (content := archive.extractfile(member))
                ):
                    limits.UNPACKED.check(size := size + member.size, quoted(source.name))
                    limits.FILES.check(len(members) + 1, quoted(source.name))
                    with (path := folder / str(place)).open("wb") as copy:
                        shutil.copyfileobj(content, copy)
                    members.append(replace(_on_disk(path), name=member.name))
        return _named(members, source)

    def _unzip(self, source: Source) -> list[Source] | None:
        """The members, or None for a workbook, which is a zip file too."""
        archive = zipfile.ZipFile(self.enter_context(source.open()))
        size = sum(member.file_size for member in archive.infolist())
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            limits.DOCUMENT.check(size, quoted(source.name))
            return None
        limits.UNPACKED.check(self.size + size, quoted(source.name))
        members = [
            Source(member.filename, member.file_size, partial(archive.open, member))
            for member in archive.infolist()
            if not member.is_dir() and _is_table(member.filename)
        ]
        return _named(members, source)


def _is_table(path: str) -> bool:
    return not _HIDDEN.search(path) and not _NOT_A_TABLE.search(path)


def _named(members: list[Source], archive: Source) -> list[Source]:
    """Without their folders."""
    if not members:
        raise IntakeError(f"{quoted(archive.name)} holds no table.")
    names = (
        PurePosixPath(member.name).name.encode(errors="replace").decode() for member in members
    )
    return [replace(member, name=name) for member, name in zip(members, names, strict=True)]
