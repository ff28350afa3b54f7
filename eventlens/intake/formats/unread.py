"""Formats that are not read, each named with the way out."""

import re

from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.formats.sources import Source

_EXPORT, _UNPACK = "Export its table as CSV or Parquet.", "Unpack it, and give the files inside."
_SAVE_EVENTS = "In Event Viewer, choose “Save All Events As” and CSV."
# How a file starts -> what it is, and what to do.
_FORMATS = {
    rb"\x80[\x02-\x05]": ("a Python pickle, which could run code", "Save it as JSON or CSV."),
    rb"SQLite format 3": ("an SQLite database", _EXPORT),
    rb".{8}DUCK": ("a DuckDB database", _EXPORT),
    rb".{4}Standard (Jet|ACE) DB": ("an Access database", _EXPORT),
    rb"ElfFile\0": ("a Windows event log (.evtx)", _SAVE_EVENTS),
    rb"%PDF-": ("a PDF document", "Export the data as CSV from where it was made."),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": (
        "a picture",
        "Export the data as CSV from where it was made.",
    ),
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
    rb"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d [\w.-]+ [\w/.()-]+(\[\d+\])?: ": (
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


def refuse_if_known(source: Source) -> None:
    start = source.start(300)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "ignore").encode()
    for pattern, (title, advice) in _FORMATS.items():
        if re.match(pattern, start, re.DOTALL) and (b"<" not in pattern or b"<" in start[:12]):
            raise IntakeError(f"{quoted(source.name)} is {title}, and is not read. {advice}")
