"""Input past a limit is refused with the limit. Sizes are lowered so that the files stay small."""

import bz2
import gzip
import json
import lzma

import openpyxl
import pytest

from eventlens.intake import IntakeError, limits, read
from tests.eventlens.intake.packing import tarred, zipped

HEADER = "sequence,time,marker\n"

pytestmark = pytest.mark.slow


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(limits.FILE.most + 1)
    with pytest.raises(IntakeError, match="limit of 4,000,000,000 bytes"):
        read(path, "events")


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped, tarred])
def test_the_unpacked_size_counts(imports, monkeypatch, pack):
    monkeypatch.setattr(limits, "UNPACKED", limits.UNPACKED._replace(most=10_000))
    with pytest.raises(IntakeError, match="10,000 bytes when unpacked"):
        imports(pack((HEADER + "1,2,3\n" * 5000).encode()))


@pytest.mark.parametrize("pack", [gzip.compress, zipped, lambda it: zipped(gzip.compress(it))])
def test_a_small_file_that_swells_is_refused_before_it_is_parsed(imports, monkeypatch, pack):
    content = pack(b"[" + b'{"time": 1},' * 100_000)
    monkeypatch.setattr(limits, "HARMLESS_SIZE", 1_000_000)
    with pytest.raises(IntakeError, match="200 times its packed size"):
        imports(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: HEADER.strip() + ",x" * 2000 + "\n", "2,000 columns"),
        (lambda: HEADER + "1,2," + "x" * 100_001, "100,000 characters in a cell"),
        (lambda: HEADER + "1,2," + "x" * 200_000, "100,000 characters in a cell"),
        (lambda: "x" * 18_000_000, "bytes in a line"),
        (lambda: zipped(zipped(zipped(zipped(HEADER)))), "3 archives"),
    ],
)
def test_shapes(imports, content, message):
    with pytest.raises(IntakeError, match=message):
        imports(content())


def test_json_on_one_line_has_the_limit_of_a_document_and_not_of_a_line(imports, monkeypatch):
    monkeypatch.setattr(limits, "LINE", limits.LINE._replace(most=100))
    content = json.dumps([{"time": 1, "event": "x" * 60_000}] * 20)
    assert len(imports(content).table) == 20
    monkeypatch.setattr(limits, "DOCUMENT", limits.DOCUMENT._replace(most=1_000_000))
    with pytest.raises(IntakeError, match="1,000,000 bytes for a workbook"):
        imports(content)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("<log><trace>" + '<event><int key="time" value="1"/></event>' * 11 + "</trace></log>", {}),
        (json.dumps({"time": [1] * 11, "event": ["a"] * 11}), {}),
        ("a,1 " * 11, {}),
        ("case" + ",t" * 11 + "\nx" + ",1" * 11, {"wide_rows": "sequences"}),
    ],
    ids=["XES", "arrays", "cascade lines", "wide"],
)
def test_rows_count_however_they_are_packed(imports, monkeypatch, content, options):
    monkeypatch.setattr(limits, "ROWS", limits.ROWS._replace(most=10))
    with pytest.raises(IntakeError, match="10 rows"):
        imports(content, **options)


def test_an_endless_xml_attribute(imports, monkeypatch):
    monkeypatch.setattr(limits, "LINE", limits.LINE._replace(most=1000))
    with pytest.raises(IntakeError, match="bytes in a line"):
        imports('<log><string value="' + "x" * 2000)


def test_a_stray_cell_in_a_workbooks_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(IntakeError, match="reaches to cell XFD1000000"):
        read(path, "events")
