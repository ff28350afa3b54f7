"""JSON, wherever it keeps its records, and XES."""

import bz2
import gzip
import json
import lzma

import pandas as pd
import pytest

from eventlens.intake import IntakeError
from tests.eventlens.intake.packing import CSV, ROWS, XES, tarred

RECORDS = [{"case": "0", "time": 1, "event": "a"}, {"case": "0", "time": 2, "event": "b"}]
FORMS = {
    "wrapped": json.dumps({"errors": [], "links": [{"rel": "self"}], "data": RECORDS}),
    "wrapped twice": json.dumps({"result": {"rows": RECORDS}}, indent=1),
    "wrapped, unindented": json.dumps({"data": RECORDS}, indent=0),
    "wrapped, a record a line": json.dumps({"data": RECORDS}).replace("}, ", "},\n"),
    "pages": "\n".join(json.dumps({"page": 1, "results": [it]}) for it in RECORDS),
    "jq's output": "\n".join(json.dumps(it, indent=1) for it in RECORDS),
    "arrays in a row": "".join(json.dumps([it]) for it in RECORDS),
    "fields and values": json.dumps(
        [[{"field": name, "value": value} for name, value in it.items()] for it in RECORDS]
    ),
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
NAMES, DOCUMENT_ROWS = ["case", "time", "event"], [["a", 1, "x"], ["a", 2, "y"]]
DOCUMENT_RECORDS = [dict(zip(NAMES, row, strict=True)) for row in DOCUMENT_ROWS]


@pytest.mark.parametrize("form", FORMS)
def test_forms(imports, form):
    imported = imports(FORMS[form])
    assert imported.table[imported.main_columns].to_numpy().tolist() == ROWS


def test_xes_keeps_attributes_and_lines_and_expands_no_entity(imports):
    imported = imports(gzip.compress(XES.format("").encode()))
    assert list(imported.table["case:region"]) == ["north"] * 2
    assert list(imported.origins["line"]) == [3, 5]
    with pytest.raises(IntakeError, match="never expanded"):
        imports(XES.format('<!DOCTYPE log [<!ENTITY a "aaaa">]>'))


def test_xes_traces_of_one_name_are_apart_and_the_classifier_names_the_marker(imports):
    keys = {"concept:name": "Work", "step name": "Call", "time:timestamp": 1, "org:resource": "Ann"}
    event = "".join(f'<string key="{key}" value="{value}"/>' for key, value in keys.items())
    trace = f'<trace><string key="concept:name" value="7"/><event>{event}</event></trace>'
    classifiers = ("org:resource", "concept:name 'step name' lifecycle:transition")
    head = "".join(f'<classifier name="x" keys="{keys}"/>' for keys in classifiers)
    table = imports(f"<log>{head}{trace * 2}</log>").table
    assert list(table["sequence_id"]) == ["7", "7 (2)"]
    assert list(table["marker"]) == ["Work · Call"] * 2


@pytest.mark.parametrize(
    "document",
    [
        {"train": DOCUMENT_RECORDS[:1], "test": DOCUMENT_RECORDS[1:]},
        {"fields": [{"id": name} for name in NAMES], "records": DOCUMENT_RECORDS},
        {"fields": NAMES, "rows": DOCUMENT_ROWS},
        {"tables": [{"columns": [{"name": name} for name in NAMES], "rows": DOCUMENT_ROWS}]},
        {"results": [{"series": [{"columns": NAMES, "values": DOCUMENT_ROWS}]}]},
        {"timestamps": [[1, 2]], "types": [["x", "y"]]},
        {"timestamp": 9, "events": DOCUMENT_RECORDS},
    ],
)
def test_no_record_of_a_document_is_lost(imports, document):
    table = imports(json.dumps(document)).table
    assert table[["time", "marker"]].to_numpy().tolist() == [[1, "x"], [2, "y"]]


def test_a_document_may_be_one_order(imports):
    order = {"customer": "a", "date": "2024-03-13", "items": [{"name": "Tea"}, {"name": "Mug"}]}
    assert list(imports(json.dumps(order), "orders").table["item"]) == ["Tea", "Mug"]
