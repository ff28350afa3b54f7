"""Streams, and sequences that start after a pause."""

import pandas as pd
import pytest


def test_a_marker_of_several_columns_in_a_log_split_at_pauses(imports):
    text = """time,host,alarm
        2024-03-13 09:00,db,slow
        2024-03-13 11:00,db,down
        2024-03-13 09:20,web,slow"""
    table = imports(text, marker=["host", "alarm"], idle_gap="30min").table
    assert list(table["marker"]) == ["db · slow", "db · down", "web · slow"]
    assert list(table["sequence_id"]) == ["1", "2", "1"]


def test_a_log_without_sequences_is_one_stream(imports):
    imported = imports("time,host\n1,a\n2,b\n")
    assert imported.table.to_numpy().tolist() == [["stream", 1, "a"], ["stream", 2, "b"]]
    assert "read as one stream" in imported.report.text()


@pytest.mark.parametrize(
    ("header", "raised", "cleared", "unset"),
    [
        ("time_off", "13/02/2025 10:00", "01/03/2025 10:00", ""),
        ("cleared", "2025-02-13 11:00+01:00", "2025-03-01 11:00+01:00", "still active"),
        ("end_timestamp", "1739440800", "1740823200", "0"),
        ("Resolved at", "2025-02-13 10:00", "2025-03-01 10:00", "1900-01-01 00:00"),
        ("ends_at", "2025-02-13 10:00", "2025-03-01 10:00", "9999-12-31 00:00"),
    ],
)
def test_clear_times_are_on_the_clock_of_the_times(imports, header, raised, cleared, unset):
    rows = f"{raised},a,{cleared}\n{raised},b,{unset}\n{raised},c,{cleared}\n"
    table = imports(f"time,alarm,{header}\n{rows}").table
    assert list(table["time"]) == [pd.Timestamp("2025-02-13 10:00")] * 3
    assert table.columns[-1] == "cleared"
    assert list(table["cleared"].fillna(table["time"]).dt.day) == [1, 13, 1]
    assert table["cleared"][0] == pd.Timestamp("2025-03-01 10:00")


def test_a_duration_is_no_clear_time_and_a_column_can_be_named_or_refused(imports):
    log = "time,alarm,end,Weg\n100,a,5,105\n200,b,7,207\n"
    assert "cleared" not in imports(log).table
    assert list(imports(log, cleared="Weg").table["cleared"]) == [105, 207]
    assert "cleared" not in imports(log.replace("Weg", "time_off"), cleared="").table
