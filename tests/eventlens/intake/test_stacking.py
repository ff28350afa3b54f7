"""Files from different systems, each read in its own way, make one data set."""

import shlex

import pandas as pd
import pytest

from eventlens.intake import IntakeError, Options, Refinement, read, read_like

ALARMS = """host,time,alarm
db,2024-03-01 09:00:00,Disk full
web,2024-03-01 09:05:00,Timeout
db,2024-03-14 10:00:00,Disk full
"""
DEPLOYS = """device;timestamp;activity;team
db;13.03.2024 08:00;Deploy;red
web;14.03.2024 08:30;Rollback;blue
"""
WEB = """order id,customer,date,item,quantity,price
1001,Anna Smith,2024-03-01,Tea,2,3.50
1002,Bob Lee,2024-03-02,Mug,1,8.00
"""
TILL = """Bestellnummer;Kunde;Datum;Artikel;Menge;Preis
1001;BOB LEE;15.03.2024;Tea;1;3,50
1002;Cy Young;16.03.2024;Pot;1;20,00
"""


def rows(imported, *columns):
    return imported.table[list(columns)].astype("str").to_numpy().tolist()


@pytest.fixture
def logs(file):
    return [file(ALARMS, "alarms.csv"), file(DEPLOYS, "deploys.csv")]


@pytest.fixture
def shops(file):
    return [file(WEB, "web.csv"), file(TILL, "till.csv")]


def test_logs_with_different_columns_are_one_log(logs):
    log = read(logs, "events")
    assert rows(log, "sequence_id", "time", "marker", "file")[2:4] == [
        ["db", "2024-03-14 10:00:00", "Disk full", "alarms.csv"],
        ["db", "2024-03-13 08:00:00", "Deploy", "deploys.csv"],
    ]
    assert (log.report.rows, log.report.end_time) == (5, "2024-03-14 10:00:00")
    only = Options(refinement=Refinement(where={"file": ["deploys.csv"]}))
    assert list(read(logs, "events", only).table["team"]) == ["red", "blue"]


def test_a_column_that_is_named_applies_to_the_files_that_have_it(logs):
    markers = read(logs, "events", Options(marker="team")).table["marker"]
    assert list(markers) == ["Disk full", "Timeout", "Disk full", "red", "blue"]
    with pytest.raises(IntakeError, match="no column “crew”"):
        read(logs, "events", Options(marker="crew"))


def test_a_question_names_its_file_and_its_flag_answers_it(eventlens, logs):
    logs[1].write_text(DEPLOYS.replace("13.03.", "01/03/").replace("14.03.", "02/03/"))
    asked = eventlens("read", *logs, status=2).err
    answer = "--per-file deploys.csv:date-order=day-first"
    assert answer in " ".join(asked.split())
    assert "web,2024-03-02T08:30:00,Rollback" in eventlens("read", *logs, *shlex.split(answer)).out
    for wrong in ("deploys.csv", "deploys.csv:colour=red", "other.csv:year=2024", "*:year=soon"):
        eventlens("read", *logs, *shlex.split(answer), "--per-file", wrong, status=2)


def test_like_files_may_differ_in_their_clock_and_so_do_later_ones(file):
    files = [file(ALARMS, "london-03.csv"), file(ALARMS, "delhi-03.csv")]
    zones = {str(files[1]): Options(time_zone="+05:30"), "london*": Options(time_zone="UTC")}
    log = read(files, "events", Options(per_file=zones))
    assert rows(log, "time")[::3] == [["2024-03-01 09:00:00"], ["2024-03-01 03:30:00"]]
    later = read_like(file(ALARMS, "delhi-04.csv"), log.kept_only().report)
    assert rows(later, "time")[0] == ["2024-03-01 03:30:00"]


def test_later_files_are_each_read_like_their_own_system(logs, file):
    run = read(logs, "events", Options(marker="team")).kept_only().report
    ambiguous = file(DEPLOYS.replace("13.03", "01.04").replace("14.03", "02.04"), "b.csv")
    later = read_like([ambiguous, file(ALARMS, "a.csv")], run)
    assert sorted(rows(later, "time", "marker"))[-2:] == [
        ["2024-04-01 08:00:00", "red"],
        ["2024-04-02 08:30:00", "blue"],
    ]
    assert list(read_like(ambiguous, run).table["marker"]) == ["red", "blue"]


def test_systems_that_share_no_sequence_or_clock_say_so(logs):
    logs[1].write_text(DEPLOYS.replace("db", "x").replace("web", "y"))
    assert any("no link between" in it for it in read(logs, "events").report.warnings)
    logs[1].write_text("device,time,activity\ndb,1.5,Deploy\n")
    with pytest.raises(IntakeError, match="share no clock"):
        read(logs, "events")


def test_two_shops_share_customers_and_items_but_not_order_numbers(shops):
    history = read(shops, "orders")
    assert rows(history, "customer_id", "order_id", "item", "amount") == [
        ["Anna Smith", "1001", "Tea", "7.0"],
        ["Bob Lee", "1002", "Mug", "8.0"],
        ["Bob Lee", "till.csv/1001", "Tea", "3.5"],
        ["Cy Young", "till.csv/1002", "Pot", "20.0"],
    ]
    later = read_like(shops[1], history.kept_only().report)
    assert list(later.table["order_id"]) == ["till.csv/1001", "till.csv/1002"]


def test_a_regular_customer_may_have_one_order_number_in_both_shops(shops):
    shops[1].write_text(TILL.replace("BOB LEE", "Anna Smith").replace("Cy Young", "Bob Lee"))
    assert read(shops, "orders").report.counts["orders"] == 4


def test_revenue_is_of_all_shops_or_of_none(shops):
    shops[1].write_text("Kunde;Datum;Artikel\nBob Lee;15.03.2024;Tea\n")
    with pytest.raises(IntakeError, match="--revenue-in none"):
        read(shops, "orders")
    assert "amount" not in read(shops, "orders", Options(revenue_in="none")).main_columns


def test_an_order_that_two_systems_have_counts_once(shops):
    shops[1].write_text(
        TILL.replace(
            "1001;BOB LEE;15.03.2024;Tea;1;3,50", "1002;BOB LEE;02.03.2024;Mug;1;8,00"
        ).replace("1002;Cy", "1003;Cy")
    )
    assert sorted(read(shops, "orders").table["order_id"]) == ["1001", "1002", "1003"]


def test_a_workbooks_sheets_are_picked_one_by_one(tmp_path, logs):
    tables = {"Alarms": logs[0], "Deploys": logs[1], "Copy": logs[0]}
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for title, log in tables.items():
            pd.read_csv(log, sep="[,;]", engine="python").to_excel(
                book, sheet_name=title, index=False
            )
    log = read(path, "events", Options(sheet=["Alarms", "deploys"]))
    assert log.table["file"].value_counts().to_dict() == {
        "book.xlsx [Alarms]": 3,
        "book.xlsx [Deploys]": 2,
    }
    with pytest.raises(IntakeError, match="sheet “Deplys”"):
        read(path, "events", Options(sheet=["Alarms", "Deplys"]))
