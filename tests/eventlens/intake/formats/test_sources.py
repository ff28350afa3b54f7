"""Archives, and formats that are named and not read."""

import io
import pickle
import tempfile

import numpy as np
import pytest

from eventlens.intake import IntakeError
from eventlens.intake.formats.sources import unpacked
from tests.eventlens.intake.packing import CSV, ROWS, XES, tarred


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(ROWS), "a Python pickle.*Save it as JSON"),
        (b"SQLite format 3\0", "SQLite.*Export"),
        (b"ElfFile\0\0", "evtx.*Save All Events"),
        (b"7z\xbc\xaf\x27\x1c", "7-Zip.*Unpack"),
        (b"\x28\xb5\x2f\xfd\0", "Zstandard"),
        (b"<?xml version='1.0'?><rows/>", "XML other than XES"),
        (b"<!DOCTYPE html><table>", "web page"),
        (npy(np.eye(2)), "NumPy"),
        (CSV + b"0,3,\0c\n", "Line 4 of “input.csv” has a NUL byte"),
        (XES.format("")[:-20], "cannot be read.*line 6"),
        ('{"time": [1, 2], "event": ["a"], "case": 1}', "not as long as “time”"),
    ],
)
def test_what_is_not_read_is_named(imports, content, message):
    with pytest.raises(IntakeError, match=message):
        imports(content)


def test_a_tar_is_unpacked_to_no_file_that_a_kill_could_leave(file, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with unpacked([file(tarred(CSV))]) as [source]:
        assert (source.start(99), list(scratch.iterdir())) == (CSV, [])


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("-- MySQL dump 10.13\n", "an SQL dump"),
        ("Mar  3 14:05:09 h sshd[1]: hi\n", "free text"),
        ("2024-03-03 14:05:09,120 WARN [main] disk is full\n", "free text"),
        ("time=2024-03-03T14:05:09Z level=warn msg=full\n", "free text"),
        ("// saved\n[{}]", "JSON below a comment"),
        ('[{"time": 1,\n}]', "not valid JSON at line"),
    ],
)
def test_text_that_is_no_table_is_named(imports, text, title):
    with pytest.raises(IntakeError, match=title):
        imports(text)
