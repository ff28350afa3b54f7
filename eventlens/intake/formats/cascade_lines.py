"""A cascade on each line, as in the data sets of FOREST and MS-HGAT.

A line is `user,time user,time` or `user time,user time`, and may start with the cascade's id.
"""

import re
from dataclasses import replace
from itertools import islice

from eventlens.intake.formats.tabulating import collect_lines
from eventlens.intake.formats.text import TextFile
from eventlens.intake.sheet import Sheet

_SAMPLED_LINES = 50
_CLOCKS = re.compile(r"\b\d\d:\d\d\W+\d\d:\d\d$")
_NAME, _TIME = r"[^\s,;]+", r"\d+(?:\.\d+)?(?:e\+?\d+)?"
# What stands between a marker and its time, and between two events.
_SPELLINGS = ((",", r"[ \t]+"), (" ", r" ?, ?"), (":", r"[ \t,]+"))


def spelling(file: TextFile) -> tuple[str, str] | None:
    """None unless the first line and most after it are events in order of time."""
    with file.open() as text:
        lines = list(islice(filter(None, map(str.strip, text)), _SAMPLED_LINES))
    for each in _SPELLINGS:
        if lines and _events(lines[0], each)[1] and not _CLOCKS.search(lines[0]):
            cascades = [[float(time) for _, time in _events(line, each)[1]] for line in lines]
            fitting = [times for times in cascades if times and times == sorted(times)]
            if len(fitting) >= 0.6 * len(lines) and any(times[1:] for times in fitting):
                return each
    return None


def read(file: TextFile, spelt: tuple[str, str], id_prefix: str) -> Sheet:
    """Cascades without an id are numbered from 0, behind a prefix that keeps files apart."""

    def rows(number: int, line: str) -> list[list[str]]:
        cascade, events = _events(line, spelt)
        return [[cascade or f"{id_prefix}{number}", time, marker] for marker, time in events]

    with file.open() as text:
        lines = (line for line in enumerate(map(str.strip, text), start=1) if line[1])
        sheet = collect_lines(file.name, ["sequence_id", "time", "marker"], lines, rows)
    return replace(sheet, forms={file.name: f"a cascade on each line, {file.encoding_title}"})


def _events(line: str, spelt: tuple[str, str]) -> tuple[str, list[tuple[str, str]]]:
    """The cascade's id if it has one, and its markers with their times; none if any is broken."""
    inner, outer = spelt
    if inner == " " and "," in line:  # "root user time" has both at that time.
        line = re.sub(rf"^({_NAME}) ({_NAME}) ({_TIME})(?=,|$)", r"\1 \3,\2 \3", line)
    entries = re.split(outer, line.rstrip(", "))
    cascade = entries.pop(0) if re.fullmatch(_NAME, entries[0]) and inner not in entries[0] else ""
    found = [re.fullmatch(f"({_NAME}){inner}({_TIME})", entry) for entry in entries]
    events = [(each[1], each[2]) for each in found if each]
    return cascade, events if len(events) == len(entries) else []
