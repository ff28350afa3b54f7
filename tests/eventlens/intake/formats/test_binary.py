"""Workbooks and Parquet."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eventlens.intake import Options, read
from eventlens.intake.errors import Question

RECORDS = [{"case": "0", "time": 1, "event": "a"}, {"case": "0", "time": 2, "event": "b"}]
ROWS = [["0", 1, "a"], ["0", 2, "b"]]


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for sheet in ("March", "April", "May"):
            table = pd.DataFrame({"case": [1], "time": [2], "activity": [sheet]})
            table.to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(Question, match="--sheet March or --sheet April"):
        read(path, "events")
    assert list(read(path, "events", Options(sheet="April")).table["marker"]) == ["April"]
    assert len(read(path, "events", Options(sheet="*")).table) == 3
    two = read(path, "events", Options(sheet=["may", "March"]))
    assert list(two.table["marker"]) == ["March", "May"]


def test_no_unused_column_refuses_a_parquet_file(tmp_path):
    odd = {
        "bytes": [b"\xff\x00", b"\xfe"],
        "half": np.ones(2, np.float16),
        "long": ["x" * 200_000, ""],
        "map": pa.array([[("k", b"\xff")], []], pa.map_(pa.string(), pa.binary())),
        "never": pa.array([2**62, 0], pa.timestamp("ms")),
        "zone": pa.array([1, 2], pa.timestamp("s", "Nowhere/Land")),
        "far": pa.array([[2**62], []], pa.list_(pa.timestamp("ms"))),
        "nothing": pa.nulls(2),
    }
    columns = pa.Table.from_pylist(RECORDS).to_pydict()
    pq.write_table(pa.table(columns | odd), path := tmp_path / "log.parquet")
    imported = read(path, "events")
    assert imported.table[imported.main_columns].to_numpy().tolist() == ROWS
    assert "not read: “zone”, “far”" in imported.report.text()


def test_an_overlong_cell_costs_a_parquet_file_only_its_row(tmp_path):
    table = {"time": [1, 2, 3], "activity": ["a", "x" * 200_000, "b"], "user": ["u", "v", "w"]}
    pq.write_table(pa.table(table), path := tmp_path / "log.parquet")
    imported = read(path, "events")
    assert list(imported.table["marker"]) == ["a", "b"]
    assert "100,000 characters in “activity”" in imported.report.text()
