"""The formats of the field, and a way out of those that are not read."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eventlens.intake import IntakeError, read, read_edges, read_topology
from eventlens.intake.formats.sources import unpacked
from tests.eventlens.intake.packing import tarred

RECORDS = [{"case": "0", "time": 1, "event": "a"}, {"case": "0", "time": 2, "event": "b"}]
ROWS = [["0", 1, "a"], ["0", 2, "b"]]
CSV = b"case,time,event\n0,1,a\n0,2,b\n"
XES = """<?xml version="1.0"?>{}<log xmlns="http://www.xes-standard.org/">
<global scope="event"><string key="concept:name" value="none"/></global>
<trace><event><string key="concept:name" value="a"><string key="concept:name" value="x"/></string>
<int key="time:timestamp" value="1"/></event>
<event><string key="concept:name" value="b"/><int key="time:timestamp" value="2"/></event>
<string key="region" value="north"/></trace></log>"""
FORMS = {
    "wrapped": json.dumps({"errors": [], "links": [{"rel": "self"}], "data": RECORDS}),
    "wrapped twice": json.dumps({"result": {"rows": RECORDS}}, indent=1),
    "wrapped, unindented": json.dumps({"data": RECORDS}, indent=0),
    "wrapped, a record a line": json.dumps({"data": RECORDS}).replace("}, ", "},\n"),
    "pages": "\n".join(json.dumps({"page": 1, "results": [it]}) for it in RECORDS),
    "Elasticsearch": json.dumps({"hits": {"hits": [{"_source": it} for it in RECORDS]}}),
    "pandas' columns": pd.DataFrame(RECORDS).to_json(),
    "columns": json.dumps({"case": ["0", "0"], "time": [1, 2], "event": ["a", "b"]}),
    "by index": json.dumps(dict(enumerate(RECORDS))),
    "split": json.dumps({"columns": ["case", "time", "event"], "data": ROWS}),
    "nested": json.dumps([{"case": 0, "events": [{"time": t, "event": e} for _, t, e in ROWS]}]),
    "EasyTPP": json.dumps({"time_since_start": [1, 2], "type_event": ["a", "b"], "seq_idx": 0}),
    "EasyTPP, no ids": json.dumps({"time_since_start": [1, 2], "type_event": ["a", "b"]}),
    "FOREST": "a,1 b,2 \n",
    "MS-HGAT": "a 1,b 2,\n",
    "cascades with ids": "0\ta:1 b:2\n",
    "XES": XES.format(""),
    "XES in UTF-16": XES.format("").encode("utf-16"),
    "R's row names": '"case" "time" "event"\n"1" 0 1 "a"\n"2" 0 2 "b"\n',
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "tar": tarred(CSV),
}


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("form", FORMS)
def test_forms(imports, form):
    imported = imports(FORMS[form])
    assert imported.table[imported.main_columns].to_numpy().tolist() == ROWS


def test_a_cascades_root_shares_the_first_time(imports):
    assert list(imports("r a 1,b 2\n").table["time"]) == [1, 1, 2]


def test_a_header_in_angle_brackets_is_no_xml(imports):
    assert len(imports("<TIME>\t<EVENT>\n1\ta\n").table) == 1


def test_xes_keeps_attributes_and_lines_and_expands_no_entity(imports):
    imported = imports(gzip.compress(XES.format("").encode()))
    assert list(imported.table["case:region"]) == ["north"] * 2
    assert list(imported.origins["line"]) == [3, 5]
    with pytest.raises(IntakeError, match="never expanded"):
        imports(XES.format('<!DOCTYPE log [<!ENTITY a "aaaa">]>'))


def test_easytpps_files_number_their_sequences_from_0_again(file):
    files = [file(FORMS["EasyTPP"], name) for name in ("train.json", "test.json")]
    assert set(read(files, "events").table["sequence_id"]) == {"train.json/0", "test.json/0"}


def test_orders_with_their_lines_inside(imports):
    lines = [{"id": 7, "name": "Tea", "quantity": 2}, {"id": 8, "name": "Mug", "quantity": 1}]
    order = {"id": 1, "name": "#1", "customer": {"id": 5}, "created_at": "2024-03-01T09:00:00Z"}
    imported = imports(json.dumps({"orders": [order | {"line_items": lines}]}), "orders")
    columns = ["customer_id", "item", "quantity"]
    assert imported.table[columns].to_numpy().tolist() == [["5", "Tea", 2], ["5", "Mug", 1]]


def test_lists_that_are_not_needed_stay_text(imports):
    records = [it | {"tags": [{"event": "x"}, {"event": "y"}], "ids": [1, 2]} for it in RECORDS]
    assert len(imports(json.dumps(records)).table) == 2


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
    assert "not read: “long”" in imported.report.text()


@pytest.mark.parametrize(
    "header",
    ["Level,Date and Time,Source,Event ID,Task", "Ebene,Datum und Uhrzeit,Quelle,Ereignis-ID,A"],
)
def test_event_viewer_writes_no_header_for_the_message(imports, header):
    table = imports(f'{header}\nError,3/14/2025 9:15:07 AM,Disk,7,None,"Bad\nblock"\n').table
    assert table[["marker", "Message"]].to_numpy().tolist() == [["Disk · 7", "Bad\nblock"]]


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
        (CSV.decode().encode("utf-16-le"), "--encoding utf-16-le"),
        (XES.format("")[:-20], "cannot be read.*line 6"),
        ('{"time": [1, 2], "event": ["a"], "case": 1}', "not as long as “time”"),
    ],
)
def test_what_is_not_read_is_named(imports, content, message):
    with pytest.raises(IntakeError, match=message):
        imports(content)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (npy(np.eye(3, k=1)), "012"),
        (npy(np.eye(3, k=1, dtype=bool)), "012"),
        ("0,1,0\n0,0,1\n0,0,0\n", "012"),
        ("0.0e+00 5.0e-01 0\n0 0 2\n0 0 0\n", "012"),
        (",0,1,2\n0,0,1,0\n1,0,0,1\n2,0,0,0\n", "012"),
        ("0,1,2\n0,1,0\n0,0,1\n0,0,0\n", "012"),
        ("node;c;a;b\na;;;0,5\nb;1;;\nc;;;\n", "abc"),
        ("a,b,c\nFalse,True,False\nFalse,False,True\nFalse,False,False\n", "abc"),
        (",u,v,w\nu,0,1,0\nv,0,0,1\nw,0,0,0\n", "uvw"),
        ("0,1,0.5\n1,2,0.1\n1,2,0.3\n", "012"),
    ],
)
def test_square_matrices(file, content, names):
    assert read_edges(file(content)).to_numpy().tolist() == [[*names[:2]], [*names[1:]]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[{}]]), "never unpickled"),
        (np.ones((2, 3)), "square"),
        (np.zeros((2, 2)), "zeros"),
    ],
)
def test_arrays_that_are_no_network(file, array, message):
    with pytest.raises(IntakeError, match=message):
        read_edges(file(npy(array)))


@pytest.mark.parametrize("content", ["one,other\n0,1\n1,0\n1,1\n", npy(np.ones((2, 2)))])
def test_a_topology_has_each_link_once(file, content):
    assert read_topology(file(content)).to_numpy().tolist() == [["0", "1"]]


@pytest.mark.parametrize(
    ("content", "targets"),
    [
        ("source,target,weight\na,b,0.5\na,c,0.0\na,d,-2\n", "bd"),
        ("source;target;Weight\na;b;0,5\na;c;0,00\n", "b"),
        ("is_edge,source,target\n1,a,b\n0,a,c\n", "b"),
        ("source,target,true\na,b,FALSE\na,c,TRUE\n", "c"),
        ("source,target,lag\na,b,0\na,c,1\n", "bc"),
        (",source,target\n0,a,b\n1,a,c\n", "bc"),
        ("a\tb\t2\na\tc\t0\na\td\t1\na\te\t0\n", "bd"),
        ("1,a\n2,b\n3,c\n\n1,2,0.4\n1,3,0.0\n", "b"),
    ],
)
def test_a_row_marked_with_0_is_no_edge(file, content, targets):
    for reader in (read_edges, read_topology):
        assert reader(file(content)).to_numpy().tolist() == [["a", it] for it in targets]


def test_a_list_of_absent_edges_is_refused(file):
    with pytest.raises(IntakeError, match="marked with 0"):
        read_edges(file("source,target,weight\na,b,0\n"))


def test_a_tar_is_unpacked_to_no_file_that_a_kill_could_leave(file, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with unpacked([file(tarred(CSV))]) as [source]:
        assert (source.start(99), list(scratch.iterdir())) == (CSV, [])
