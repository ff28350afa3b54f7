"""Streams, and sequences that start after a pause."""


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
