"""Any table reads back the same from any supported form, and no bytes cause a crash."""

import csv
import gzip
import io
import json
import unicodedata
from contextlib import suppress
from datetime import datetime
from xml.sax.saxutils import quoteattr

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from eventlens.intake import IntakeError, Options, csv_bytes, read
from eventlens.intake.formats import delimited, open_tables
from tests.eventlens.intake.packing import tarred, zipped

COLUMNS = ["sequence_id", "time", "marker"]
AWKWARD = ["007", "1E3", "NA", "null", "a,b", "a;b", 'say "hi"', "two\nlines", "Zoë", "€5", "<b>"]
NAMES = st.sampled_from(AWKWARD) | st.text("abcXYZ19_é", min_size=1, max_size=6)
DATES = st.datetimes(datetime(1995, 1, 1), datetime(2060, 1, 1)).map(
    lambda time: time.replace(microsecond=0)
)
NUMBERS = st.integers(0, 10**5).map(lambda count: count / 4)
TABLES = st.sampled_from([DATES, NUMBERS]).flatmap(
    lambda times: st.lists(st.tuples(NAMES, times, NAMES), min_size=1, max_size=12)
)
TEXT_FORMS = st.fixed_dictionaries(
    {
        "sep": st.sampled_from(",;\t|"),
        "decimal": st.sampled_from(".,"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "date_format": st.sampled_from(
            ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"]
        ),
        "compression": st.sampled_from([None, "gzip", "zip"]),
    }
)
WRITERS = {
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonl": lambda table, path: table.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}
CLOCKS = {
    "date,time": "%Y-%m-%d,%H%M%S",
    "Datum,Uhrzeit": "%d.%m.%Y,%H.%M.%S",
    "year,month,day,hour,minute,second": "%Y,%m,%d,%H,%M,%S",
    "day,month,year,time": "%d,%b,%Y,%I:%M:%S %p",
    "year,date,time": "%Y,%b %d,%H:%M:%S",
    "timestamp": '"%b %d, %Y @ %H:%M:%S.000"',
    "datetime": "%Y/%m/%d/%H:%M:%S:000",
}

pytestmark = pytest.mark.slow


def as_xes(table):
    name = '<string key="concept:name" value={}/>'.format
    event = '<event>{}<date key="time:timestamp" value="{}"/></event>'.format

    def trace(sequence, rows):
        events = (event(name(quoteattr(row.marker)), row.time) for row in rows.itertuples())
        return f"<trace>{name(quoteattr(sequence))}{''.join(events)}</trace>"

    traces = (trace(*each) for each in table.groupby("sequence_id"))
    return gzip.compress(f"<log>{''.join(traces)}</log>".encode())


def as_arrays(table):
    records = [
        {"seq_idx": sequence, "time_since_start": [*rows["time"]], "type_event": [*rows["marker"]]}
        for sequence, rows in table.groupby("sequence_id")
    ]
    return json.dumps(records, default=str).encode()


def as_wrapped(table):
    return json.dumps({"n": 1, "data": {"rows": table.to_dict("records")}}, default=str).encode()


def as_wide(table):
    return table.pivot(index="sequence_id", columns="marker", values="time").to_csv().encode()


NEW_FORMS = {
    as_xes: {},
    as_arrays: {},
    as_wrapped: {},
    as_wide: {"wide_rows": "sequences"},
    lambda table: tarred(table.to_csv(index=False).encode()): {},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("forms")


def rows_in(path):
    table = read(path, "events", Options(date_order="day-first")).table
    return list(table.itertuples(index=False, name=None))


@settings(max_examples=30)
@given(TABLES, TEXT_FORMS)
def test_text_forms_read_back_the_same(folder, rows, form):
    pd.DataFrame(rows, columns=COLUMNS).to_csv(folder / "table", index=False, **form)
    assert rows_in(folder / "table") == rows


@pytest.mark.parametrize("ending", WRITERS)
@settings(max_examples=10)
@given(rows=TABLES)
def test_other_formats_read_back_the_same(folder, ending, rows):
    WRITERS[ending](pd.DataFrame(rows, columns=COLUMNS), path := folder / f"table.{ending}")
    assert rows_in(path) == rows


@pytest.mark.parametrize("write", NEW_FORMS)
@settings(max_examples=10)
@given(rows=TABLES)
def test_the_formats_of_the_field_read_back_the_same(folder, write, rows):
    table = pd.DataFrame(rows, columns=COLUMNS).drop_duplicates(["sequence_id", "marker"])
    (folder / "table").write_bytes(write(table))
    found = read(folder / "table", "events", Options(**NEW_FORMS[write])).table[COLUMNS]
    assert sorted(found.to_numpy().tolist()) == sorted(table.to_numpy().tolist())


@settings(max_examples=15)
@given(
    st.lists(st.dictionaries(NUMBERS, st.text("u19_", min_size=1), min_size=2), min_size=1),
    st.sampled_from([(",", " "), (" ", ",")]),
)
def test_cascades_on_lines_read_back_the_same(folder, cascades, marks):
    lines = (marks[1].join(f"{it[time]}{marks[0]}{time}" for time in sorted(it)) for it in cascades)
    (folder / "table").write_text("\n".join(lines))
    meant = [(str(n), time, it[time]) for n, it in enumerate(cascades) for time in sorted(it)]
    assert rows_in(folder / "table") == meant


@settings(max_examples=25)
@given(st.lists(DATES, max_size=6), st.sampled_from(list(CLOCKS)))
def test_a_time_in_pieces_reads_back_the_same(folder, times, header):
    times = [*times, datetime(2024, 3, 13, 14, 5, 9)]
    lines = [f"case,{header},event", *(f"s,{time:{CLOCKS[header]}},m" for time in times)]
    (folder / "table").write_text("\n".join(lines))
    assert [time for _, time, _ in rows_in(folder / "table")] == times


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["a,1\n", '"b,",\r\n', "c,2\n", ",", '"', ' "d"', "\n", "\r", "e"]))
)
def test_arrow_reads_a_large_file_as_the_csv_module_does(folder, pieces):
    (folder / "table").write_bytes(("Title\nevent,time\n" + "".join(pieces)).encode())

    def reading(fewest_lines):
        with pytest.MonkeyPatch.context() as patch, suppress(IntakeError):
            patch.setattr(delimited, "FEWEST_LINES", fewest_lines)
            patch.setattr(delimited, "BLOCK", 6)
            [sheet] = open_tables([folder / "table"], Options(separator=",", header_line=2))
            return sheet.head(99).to_csv(), sorted(sheet.skipped)

    assert reading(0) == reading(999)


@settings(max_examples=30)
@given(st.text("=+-@'\" ,;\t\nA1(é😀", min_size=1).map(str.strip).filter(bool))
@example("=SUM(A1)")
@example("'=already guarded")
def test_written_formulas_are_guarded_and_read_back_exactly(folder, name):
    name = unicodedata.normalize("NFC", name)
    written = csv_bytes(pd.DataFrame([("s", 1, name)], columns=COLUMNS))
    cell = list(csv.reader(io.StringIO(written.decode(), newline="")))[1][2]
    assert cell[0] not in "=+-@" or cell[1:].isdigit()
    (folder / "written").write_bytes(written)
    assert rows_in(folder / "written") == [("s", 1, name)]


STARTS = [
    b"",
    b"sequence,time,marker\n",
    b"customer,date,item,quantity\n",
    b"customer,order_number,days_since_prior,item\n",
    b'{"sequence": 1, "time": ',
    b"1,a\n2,b\n\n",
    b"<log><trace><event>",
    b'[{"time": [1], "event": ',
    b"a,1 b,2\n",
    b"customer,date,items\n1,2,",
    b"year,month,day,time,event\n",
    b"PAR1",
    b"PK\x03\x04",
    b"\xff\xfe",
]
PIECES = [
    b",",
    b",",
    b",",
    b"\n",
    b'"',
    b";",
    b"1",
    b"-",
    b".",
    b"e99",
    b"2024-01-02",
    b"/",
    b"a",
    b"}",
    b"[",
    b"]",
]
BODIES = st.binary(max_size=80) | st.lists(st.sampled_from(PIECES), max_size=60).map(b"".join)


@settings(max_examples=150)
@given(
    st.sampled_from(STARTS),
    BODIES,
    st.sampled_from([bytes, gzip.compress, zipped]),
    st.sampled_from(["events", "orders"]),
)
def test_arbitrary_bytes_give_a_table_or_an_intake_error(folder, start, body, pack, kind):
    (folder / "bytes").write_bytes(pack(start + body))
    with suppress(IntakeError):
        imported = read(folder / "bytes", kind)
        assert len(imported.table) == imported.report.kept > 0
