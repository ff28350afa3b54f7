"""Input past a limit is refused with the limit. Sizes are lowered so that the files stay small."""

import gzip

import openpyxl
import pytest

from eventlens.intake import IntakeError, limits, read
from tests.eventlens.intake.packing import zipped

HEADER = "sequence,time,marker\n"


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(limits.FILE.most + 1)
    with pytest.raises(IntakeError, match="limit of 4,000,000,000 bytes"):
        read(path, "events")


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_the_unpacked_size_counts(imports, monkeypatch, pack):
    monkeypatch.setattr(limits, "UNPACKED", limits.UNPACKED._replace(most=10_000))
    with pytest.raises(IntakeError, match="10,000 bytes when unpacked"):
        imports(pack((HEADER + "1,2,3\n" * 5000).encode()))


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


def test_a_stray_cell_in_a_workbooks_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(IntakeError, match="reaches to cell XFD1000000"):
        read(path, "events")
