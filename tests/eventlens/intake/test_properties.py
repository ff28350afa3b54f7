"""Any table reads back the same from any supported form, and no bytes cause a crash."""

import csv
import gzip
import io
import unicodedata
from contextlib import suppress
from datetime import datetime

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from eventlens.intake import IntakeError, Options, csv_bytes, read
from tests.eventlens.intake.packing import zipped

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


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("forms")


def rows_in(path):
    table = read(path, "events", Options(date_order="day-first")).table
    return list(table.itertuples(index=False, name=None))


@settings(max_examples=150)
@given(TABLES, TEXT_FORMS)
def test_text_forms_read_back_the_same(folder, rows, form):
    pd.DataFrame(rows, columns=COLUMNS).to_csv(folder / "table", index=False, **form)
    assert rows_in(folder / "table") == rows


@pytest.mark.parametrize("ending", WRITERS)
@settings(max_examples=25)
@given(rows=TABLES)
def test_other_formats_read_back_the_same(folder, ending, rows):
    WRITERS[ending](pd.DataFrame(rows, columns=COLUMNS), path := folder / f"table.{ending}")
    assert rows_in(path) == rows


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
]
BODIES = st.binary(max_size=80) | st.lists(st.sampled_from(PIECES), max_size=60).map(b"".join)


@settings(max_examples=500)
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
