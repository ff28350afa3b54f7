"""Files as people save and type them give the clean file's table, or one clear question."""

import pandas as pd
import pytest

from eventlens.intake import IntakeError, Options, read, read_edges
from eventlens.intake.errors import Question

CLEAN = "sequence,time,marker\n007,1.5,Café\n007,2.25,NA\n1E3,3,Zoë\n"
ROWS = [["007", 1.5, "Café"], ["007", 2.25, "NA"], ["1E3", 3, "Zoë"]]
FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title rows": "Alerts, by incident\nExported 2025-03-02\n\n" + CLEAN,
    "padded title rows": "Alerts,,\n,,\n" + CLEAN,
    "empty and totals rows": CLEAN.replace("NA\n", "NA\n\n,,\n") + "Total,6.75,\n",
    "header spelling": CLEAN.replace("sequence,time,marker", " Sequence ID ,TIME (s),Marker"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "pasted together": CLEAN.replace("NA\n", "NA\nsequence,time,marker\n"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
}


def log_at(*times):
    return "sequence\ttime\tmarker\n" + "".join(f"s\t{time}\tm\n" for time in times)


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_clean_table(imports, form):
    assert imports(FORMS[form]).table.to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2024-03-13T14:05:00+02:00", "2024-03-13 12:05"),
        ("2024-03-13 14:05:00 -0500", "2024-03-13 19:05"),
        ("2024-03-13T14:05:00.25Z", "2024-03-13 14:05:00.25"),
        ("13/03/2024 14:05", "2024-03-13 14:05"),
        ("3/13/2024 2:05 PM", "2024-03-13 14:05"),
        ("3/13/2024 12:05 AM", "2024-03-13 00:05"),
        ("13.03.2024", "2024-03-13"),
        ("13-Mar-24", "2024-03-13"),
        ("March 13th, 2024", "2024-03-13"),
        ("13. März 2024", "2024-03-13"),
        ("Wed, 13 Mar 2024 14:05:00 GMT", "2024-03-13 14:05"),
        ("20240313", "2024-03-13"),
        ("1710338700", "2024-03-13 14:05"),
        ("1710338700000", "2024-03-13 14:05"),
    ],
)
def test_times(imports, written, meant):
    assert imports(log_at(written)).table["time"][0] == pd.Timestamp(meant)


def test_excel_dates_need_a_hint_and_years_stay_numbers(imports):
    assert imports(log_at(45364.5).replace("time", "date")).table["time"][0] == pd.Timestamp(
        "2024-03-13 12:00"
    )
    assert list(imports(log_at(45364.5)).table["time"]) == [45364.5]
    assert list(imports(log_at(1846, 1999)).table["time"]) == [1846, 1999]


def test_one_date_settles_the_order_for_the_whole_column(imports):
    assert list(imports(log_at("01/02/2024", "13/02/2024")).table["time"].dt.month) == [2, 2]
    assert list(imports(log_at("01/02/2024", "01/13/2024")).table["time"].dt.month) == [1, 1]


def test_ambiguous_dates_are_a_question_that_names_the_flag(imports):
    with pytest.raises(
        Question, match=r"1 February 2024 or 2 January 2024.*--date-order day-first"
    ):
        imports(log_at("01/02/2024"))
    assert imports(log_at("01/02/2024"), date_order="month-first").table["time"][0].month == 1
    with pytest.raises(Question, match="disagree"):
        imports(log_at("13/02/2024", "02/13/2024"))


def test_an_ambiguous_number_is_a_question(imports):
    with pytest.raises(Question, match="--decimal-mark"):
        imports(log_at("1,234"))
    assert list(imports(log_at("1,234", "2,5")).table["time"]) == [1.234, 2.5]
    assert list(imports(log_at("1,234"), decimal_mark="point").table["time"]) == [1234]


def test_whole_number_ids_lose_their_point_but_versions_keep_it(imports):
    table = imports("case,time,activity\n17850.0,1,2.0\n17850,2,2.1\n").table
    assert table[["sequence_id", "marker"]].to_numpy().tolist() == [
        ["17850", "2.0"],
        ["17850", "2.1"],
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_name_that_looks_like_noise_keeps_its_encoding(imports, encoding):
    assert imports("sequence,time,marker\n1,1,aXé\n".encode(encoding)).table["marker"][0] == "aXé"


def test_another_encoding_can_be_named(imports):
    content = "sequence,time,marker\n1,1,Москва\n".encode("cp1251")
    assert imports(content, encoding="cp1251").table["marker"][0] == "Москва"


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for sheet in ("March", "April"):
            table = pd.DataFrame({"case": [1], "time": [2], "activity": [sheet]})
            table.to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(Question, match="--sheet March or --sheet April"):
        read(path, "events")
    assert list(read(path, "events", Options(sheet="April")).table["marker"]) == ["April"]
    assert len(read(path, "events", Options(sheet="*")).table) == 2


def test_several_files_are_one_data_set(file):
    other = file("Marker;Time;Sequence\nlate;9;007\n", "more.csv")
    assert read([file(CLEAN), other], "events").table.to_numpy().tolist() == [
        *ROWS,
        ["007", 9, "late"],
    ]


@pytest.mark.parametrize(("prefix", "sequence"), [("", "0"), ("12;", "12")])
def test_snap_cascades(imports, prefix, sequence):
    table = imports(f"4,a.com\n7,b.com\n\n{prefix}4,0.0,7,1.5\n").table
    assert table.to_numpy().tolist() == [[sequence, 0, "a.com"], [sequence, 1.5, "b.com"]]


@pytest.mark.parametrize(
    "content",
    [
        "source,target\na,b\nb,c\n",
        "To;From\nb;a\nc;b\n",
        "a,b\nb,c\n",
        "0,a\n1,b\n2,c\n\n0,1\n1,2\n",
    ],
)
def test_true_networks(file, content):
    assert read_edges(file(content)).to_numpy().tolist() == [["a", "b"], ["b", "c"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("sequence,time,marker\n", "no rows"),
        ("sequence,time,colour\n1,2,red\n", "marker.*“colour”.*--marker"),
        ("sequence,time,time,marker\n1,2,3,a\n", "two columns called “time”"),
        ('sequence,time,marker\n1,2,"a\n1,3,b\n1,4,c\n', "quotation mark on line 2"),
        (log_at("soon", "later", "2024-01-01"), "2 of 3 rows.*unreadable time.*“soon”"),
        (b"\x1f\x8b\x08 cut short", "cannot be read"),
    ],
)
def test_refusals_name_their_cause(imports, content, message):
    with pytest.raises(IntakeError, match=message):
        imports(content)
