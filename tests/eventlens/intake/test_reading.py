"""Next week's file reads like the first."""

import pandas as pd
import pytest

from eventlens.intake import IntakeError, Options, Refinement, Report, read, read_like

HEADER = "Ref,When,What,Site\n"
FIRST = HEADER + "a,13/02/2025,1,north\na,14/02/2025,2,north\nb,15/02/2025,9,south\n"
LATER = HEADER + "c,01/03/2025,1,north\nc,02/03/2025,9,north\nd,02/03/2025,2,south\n"
COLUMNS = {"sequence": "Ref", "time": "When", "marker": "What"}


def stored(imported):
    return Report.from_dict(imported.report.to_dict())


def test_columns_date_order_names_and_what_was_left_out_are_reused(imports, file):
    names = file("id,name\n1,Open\n2,Close\n9,Ping\n", "names.csv")
    refinement = Refinement(names=names, leave_out=["Ping"], until="2025-02-20")
    report = stored(imports(FIRST, **COLUMNS, refinement=refinement))
    names.unlink()
    later = read_like(file(LATER), report)
    assert later.table[later.main_columns].to_numpy().tolist() == [
        ["c", pd.Timestamp("2025-03-01"), "Open"],
        ["d", pd.Timestamp("2025-03-02"), "Close"],
    ]
    assert "its columns; --date-order “day-first”" in later.report.notes[0]


def test_a_flag_wins(imports, file):
    options = Options(marker="Ref", sequence="Site", date_order="month-first")
    report = stored(imports(FIRST, **COLUMNS))
    table = read_like(file(LATER), report, options).table
    assert table.iloc[0].tolist()[:3] == ["north", pd.Timestamp("2025-01-03"), "c"]


@pytest.mark.parametrize(
    "content",
    [
        "sequence_id,time,marker\ns,2025-03-13,é\n",
        HEADER + "s,03/13/2025,é,north\n",
        "Exported today\n" + HEADER.replace(",", ";") + "s;13.03.2025;é;north\n",
    ],
)
def test_settings_that_do_not_fit_give_way(imports, file, content):
    first = imports(FIRST, **COLUMNS, separator=",", header_line=1, encoding="cp1251")
    table = read_like(file(content), stored(first)).table
    assert table.iloc[0].tolist()[:3] == ["s", pd.Timestamp("2025-03-13"), "é"]


def test_one_setting_that_does_not_fit_leaves_the_others(imports, file):
    first = imports("time,event,lifecycle\n1,a,start\n2,a,complete\n", row_kind="start", idle_gap=3)
    later = read_like(file("time,event\n1,a\n9,a\n"), stored(first))
    assert list(later.table["sequence_id"]) == ["1", "2"]


def test_a_slice_by_columns_is_reused_only_on_request(imports, file):
    where = Refinement(where={"Site": ["north"]}, conditions=[("What", "!=", "2")])
    report = stored(imports(FIRST, **COLUMNS, refinement=where))
    assert len(read_like(file(LATER), report).table) == 3
    assert list(read_like(file(LATER), report, same_slice=True).table["marker"]) == ["1", "9"]


def test_the_idle_gap_is_reused_but_cuts_no_sequences_that_a_file_brings(imports, file):
    stream = "time,Code\n1,a\n2,b\n9,a\n"
    report = stored(imports(stream, marker="Code", idle_gap=3))
    assert list(read_like(file(stream), report).table["sequence_id"]) == ["1", "1", "2"]
    own = read_like(file("sequence_id,time,marker\nx,1,a\nx,9,b\n"), report)
    assert list(own.table["sequence_id"]) == ["x", "x"]


def test_january_follows_december_where_dates_have_no_year(imports, file):
    report = stored(imports("time,event\nDec 30 10:00:00,a\n", year=2021))
    later = read_like(file("time,event\nJan  2 10:00:00,a\n"), report)
    assert later.report.first_time == "2022-01-02 10:00:00"


def test_a_short_later_file_casts_no_doubt_on_the_runs_own_columns(imports, file):
    week = "customer,date,item\n1,2024-04-01,Tea\n2,2024-04-02,Tea\n"
    first = imports(week, "orders")
    assert "Nobody orders twice" in first.report.text()
    assert "Nobody orders twice" not in read_like(file(week), stored(first)).report.text()


def test_a_file_that_lacks_the_column_of_the_slice_joins_only_on_the_users_word(imports, file):
    report = stored(imports(FIRST, **COLUMNS, refinement=Refinement(where={"Site": ["north"]})))
    later = file("Ref,When,What\nc,01/03/2025,1\n")
    with pytest.raises(IntakeError, match=r"“Site”, which this file lacks.*--if-filter-missing"):
        read_like(later, report, same_slice=True)
    told = Options(if_filter_missing="continue")
    assert len(read_like(later, report, told, same_slice=True).table) == 1
    assert len(read_like(later, report).table) == 1


def test_a_header_that_the_runs_file_contradicted_stays_unused_in_a_short_later_file(imports, file):
    rows = ["time,alarm,incident_id", *(f"{it},{'ab'[it % 2]},{700 + it}" for it in range(12))]
    later = read_like(file("\n".join(rows[:4]), "later.csv"), stored(imports("\n".join(rows))))
    assert set(later.table["sequence_id"]) == {"stream"}


def test_a_role_that_the_run_did_without_is_not_found_in_a_later_file(imports, file):
    """The run's file may have been too short to tell by, or been read by an earlier release."""
    header = "time,alarm,Unit\n"
    report = stored(imports(header + "1,a,u1\n2,b,u2\n"))
    later = file(header + "".join(f"{it},{'abc'[it % 3]},u{it % 4}\n" for it in range(24)))
    assert read(later, "events").table["sequence_id"].nunique() == 4
    assert read_like(later, report).table["sequence_id"].nunique() == 1

    header = "customer,date,item,Rechnungsnr.\n"
    report = stored(imports("customer,date,item\na,2025-03-13,Tea\n", "orders"))
    later = read_like(file(header + "a,2025-03-13,Tea,1\n"), report)
    assert list(later.table["order_id"]) == ["a/2025-03-13"]
