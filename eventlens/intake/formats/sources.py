"""From paths to bytes and text: out of compression and archives, and in the right encoding.

Formats that are known but not read are refused by name, each with the way out.
"""

import bz2
import codecs
import gzip
import io
import lzma
import mmap
import re
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any, TextIO

import pyarrow as pa

from eventlens.intake import limits
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.options import Options, several
from eventlens.intake.raw_table import Sheets

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_TAR = re.compile(rb".{257}ustar[\0 ]", re.DOTALL)
_HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX/|~\$)")
_NOT_A_TABLE = re.compile(r"(^|/)(readme|licen[cs]e)[^/]*$|\.(md|pdf|docx?|html?|png|jpe?g)$", re.I)

EVERY_PART = "*"
_BLOCK = 1 << 20
_JSON = re.compile(rb'[\xef\xbb\xbf\xff\xfe\s]*(\[\s*[\[{]|\{\s*")')
# Those that are found without being named, and what people call them.
_ENCODINGS = {
    **dict.fromkeys(["utf-8", "utf-8-sig"], "UTF-8"),
    **dict.fromkeys(["utf-16", "utf-16-le", "utf-16-be"], "UTF-16"),
    **{f"cp{page}": f"Windows-{page}" for page in (874, *range(1250, 1257), 949)},
    "cp932": "Shift JIS",
    "euc_jis_2004": "EUC-JP",
    "gb18030": "GB 18030",
    "big5hkscs": "Big5",
}

_EXPORT, _UNPACK = "Export its table as CSV or Parquet.", "Unpack it, and give the files inside."
_FROM_SOURCE = "Export the data as CSV from where it was made."
_SAVE_EVENTS = "In Event Viewer, choose “Save All Events As” and CSV."
_FREE_TEXT = (  # As syslog, log4j or Python's logging, and logfmt write it.
    rb"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d [\w.-]+ [\w/.()-]+(\[\d+\])?: "
    rb"|\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:[\d.,:+Z-]+\]? +(- \S+ - |- )?\[?"
    rb"(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL)\]?:? +\S+ [^\s|]"
    rb"|(time|ts|t|level|date)=[^\s,;]+( [\d:.]+\")? \w+="
)
# How a file starts -> what it is, and what to do.
_FORMATS = {
    rb"\x80[\x02-\x05]": ("a Python pickle, which could run code", "Save it as JSON or CSV."),
    rb"SQLite format 3": ("an SQLite database", _EXPORT),
    rb".{8}DUCK": ("a DuckDB database", _EXPORT),
    rb".{4}Standard (Jet|ACE) DB": ("an Access database", _EXPORT),
    rb"ElfFile\0": ("a Windows event log (.evtx)", _SAVE_EVENTS),
    rb"%PDF-": ("a PDF document", _FROM_SOURCE),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("a picture", _FROM_SOURCE),
    rb"7z\xbc\xaf": ("a 7-Zip archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", _UNPACK),
    rb"\x04\x22\x4d\x18": ("compressed with LZ4", _UNPACK),
    rb"ARROW1\0|FEA1\0": ("an Arrow or Feather file", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"ORC[\0-\x08\x0e-\x1f]": ("an ORC file", _EXPORT),
    rb"\x89HDF": ("an HDF5 file", _EXPORT),
    rb"MATLAB \d": ("a MATLAB file", _EXPORT),
    rb"RD[AX]\d\n|X\n\0\0\0": ("an R data file", _EXPORT),
    rb"\$FL[23]": ("an SPSS file", _EXPORT),
    rb"<stata_dta>": ("a Stata file", _EXPORT),
    rb"\x93NUMPY": ("a NumPy array, which can only be a network", "Save the table as CSV."),
    rb"\xd4\xc3\xb2\xa1|\n\r\r\n.{4}M<": ("a packet capture", "Export its packets as CSV."),
    rb"--\s+(MySQL|MariaDB|PostgreSQL database|phpMyAdmin SQL) [dD]ump|--\n-- PostgreSQL": (
        "an SQL dump",
        "Load it into its database, and export the table as CSV.",
    ),
    _FREE_TEXT: (
        "a log of free text",
        "Make a table of its times, hosts and kinds of message, with a log parser such as Drain.",
    ),
    rb"\s*(```|//|/\*)[^\n]*\n\s*[\[{]": ("JSON below a comment", "Remove what is not JSON."),
    rb"(?i)\W*<(!doctype html|html|table)": (
        "a web page",
        "Open it in a spreadsheet, and save it as CSV.",
    ),
    rb".*<Event xmlns=": ("Event Viewer's XML", _SAVE_EVENTS),
    rb"\W*<(\?xml|\w+[^>,;]*>(\r?\n\s*)?<)": ("XML other than XES", "Convert it to XES or CSV."),
}


@dataclass(frozen=True)
class Source:
    """A file on disk or in an archive, which can be opened any number of times."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]

    def start(self, count: int) -> bytes:
        """The first `count` bytes."""
        with self.open() as file:
            return file.read(count)


@dataclass(frozen=True)
class TextFile:
    """A source whose encoding is known, and whose size is within the limits."""

    source: Source
    encoding: str
    line_count: int

    @classmethod
    def survey(cls, source: Source, encoding: str | None) -> "TextFile":
        """One fast pass that enforces the limits, and finds bytes that show the encoding."""
        subject, sample, damage = quoted(source.name), b"", None
        is_json = _JSON.match(source.start(1000).replace(b"\0", b""))
        longest = limits.DOCUMENT if is_json else limits.LINE  # A whole document may be one line.
        line_count = line_length = 0
        with source.open() as file:
            while block := file.read(_BLOCK):
                last_end = max(block.rfind(b"\n"), block.rfind(b"\r"))
                line_length = len(block) - last_end - 1 + (line_length if last_end < 0 else 0)
                longest.check(line_length, subject)
                if not damage and b"\0" in block:
                    damage = _nul_byte(subject, block, line_count)
                line_count += block.count(b"\n") or block.count(b"\r")
                limits.ROWS.check(line_count, subject)
                if not sample and (damage or not block.isascii()):
                    sample = block
        encoding = codecs.lookup(encoding or _encoding(sample)).name
        if damage and not encoding.startswith(("utf-16", "utf-32")):
            raise damage
        return cls(source, encoding.removesuffix("-sig"), line_count)

    @property
    def name(self) -> str:
        """The source's."""
        return self.source.name

    @property
    def encoding_title(self) -> str:
        """The encoding as people call it."""
        return _ENCODINGS.get(self.encoding, self.encoding)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Yield the text, with its line ends as they are. Bytes that do not fit are refused."""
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
        """The first so many characters."""
        with self.open() as file:
            return file.read(characters)


@contextmanager
def unpacked(paths: Sequence[Path]) -> Iterator[list[Source]]:
    """Yield the files that the paths hold, each under a name of its own."""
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


def chosen_sheets(
    file: str, noun: str, titles: list[str], likely: list[str], options: Options
) -> Sheets:
    """The sheets of a file, or their like, that `options` name, or else the only `likely` one."""
    wishes = [wish.strip().casefold() for wish in several(options.sheet)]
    named = [it for it in titles if it.strip().casefold() in wishes or EVERY_PART in wishes]
    if named or (len(likely) == 1 and not wishes):
        return Sheets(file, tuple(titles), tuple(named or likely))
    cause = f"{quoted(file)} has more than one {noun}. Which should be read?"
    if wishes:
        lacking = listed(several(options.sheet))
        cause = f"{quoted(file)} has no {noun} {lacking} with anything in it."
    answers = {title: title for title in titles} | {EVERY_PART: "All of them, as one data set"}
    raise Question(cause, "sheet", answers, "Repeat it for several.")


def refuse_if_known(source: Source) -> None:
    """Raise `IntakeError` if the file is in a format that is known, but not read."""
    start = source.start(300)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "ignore").encode()
    for pattern, (title, advice) in _FORMATS.items():
        if re.match(pattern, start, re.DOTALL) and (b"<" not in pattern or b"<" in start[:12]):
            raise IntakeError(f"{quoted(source.name)} is {title}, and is not read. {advice}")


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
        self.size = self.packed_size = 0

    def check(self, source: Source, more: int) -> None:
        """Refuse `source` if so many more bytes are too many."""
        size = self.size + more
        limits.UNPACKED.check(size, quoted(source.name))
        if size > limits.HARMLESS_SIZE:
            limits.EXPANSION.check(size // self.packed_size, f"{quoted(source.name)}, unpacked,")

    def add(self, source: Source, depth: int) -> None:
        subject, start = quoted(source.name), source.start(512)
        limits.NESTING.check(depth, subject)
        self.packed_size += 0 if depth else source.size
        self.check(source, source.size)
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
                self.check(source, size := size + len(block))
        return Source(source.name, size, reopen)

    def _untar(self, source: Source) -> list[Source]:
        """A compressed tar cannot be read out of order, so its tables are copied out.

        The copies are in one file without a name, so a killed process leaves nothing.
        """
        copies, size = self.enter_context(TemporaryFile()), 0  # noqa: SIM115
        members: list[Source] = []
        with source.open() as file, tarfile.open(fileobj=file, mode="r|") as archive:
            for place, member in enumerate(archive):
                limits.BROKEN_ROWS.check(place, quoted(source.name))
                if (
                    member.isfile()
                    and _is_table(member.name)
                    and (content := archive.extractfile(member))
                ):
                    self.check(source, size := size + member.size)
                    limits.FILES.check(len(members) + 1, quoted(source.name))
                    reopen = partial(_open_part, copies, copies.tell(), member.size)
                    shutil.copyfileobj(content, copies)
                    members.append(Source(member.name, member.size, reopen))
        copies.flush()
        return _named(members, source)

    def _unzip(self, source: Source) -> list[Source] | None:
        """The members, or None for a workbook, which is a zip file too."""
        archive = zipfile.ZipFile(self.enter_context(source.open()))
        size = sum(member.file_size for member in archive.infolist())
        self.check(source, size)
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            limits.DOCUMENT.check(size, quoted(source.name))
            return None
        members = [
            Source(member.filename, member.file_size, partial(archive.open, member))
            for member in archive.infolist()
            if not member.is_dir() and _is_table(member.filename)
        ]
        return _named(members, source)


def _open_part(file: IO[bytes], start: int, size: int) -> IO[bytes]:
    """A part of a file as a file of its own. It is mapped into memory, not read."""
    if not size:
        return io.BytesIO()
    content = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return io.BufferedReader(pa.BufferReader(content.slice(start, size)))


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


def _nul_byte(subject: str, block: bytes, lines_before: int) -> IntakeError:
    place = block.index(b"\0")
    line = lines_before + 1 + (block.count(b"\n", 0, place) or block.count(b"\r", 0, place))
    return IntakeError(
        f"Line {line:,} of {subject} has a NUL byte, so the file is damaged there, or is not a "
        "table. Remove the byte, or export the file again."
    )


def _encoding(block: bytes) -> str:
    """Judged by the first cells and those beyond ASCII, since digits would drown the words."""
    if not block:
        return "utf-8"
    import chardet  # which takes a tenth of a second

    if b"\0" not in block:
        cells = list(dict.fromkeys(re.split(rb'[,;\t\r\n"]', block)))
        block = b"\n".join([b",".join(cells[:3]), *(it for it in cells[3:] if not it.isascii())])
    found = chardet.detect(block, include_encodings=_ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"
