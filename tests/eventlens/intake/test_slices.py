"""A slice keeps what it says, by the file's own clock."""

import pandas as pd
import pytest

from eventlens.intake import IntakeError, Refinement, refine

LOG = """case,time,event,topic,year,signed
a,2026-01-30 23:00:00 -0500,x,Health,980,13/01/2020
a,2026-01-31 22:00:00 -0500,y,Health,980,13/01/2020
b,2026-01-31 01:00:00 -0500,x,Tax,1980,01/02/2020
b,2026-02-01 09:00:00 -0500,y,Tax,1980,01/02/2020
c,2026-02-02 09:00:00 -0500,x,,,
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "lines"),
    [
        ("--where topic!=Health", "456"),
        ("--where topic<>Health --where topic!=Tax", "6"),
        ("--where topic==Tax", "45"),
        ("--where year>=1980", "45"),
        ("--where year>980", "45"),
        ("--where year<1980", "23"),
        ("--where year<=1980 --where event=y", "35"),
        ("--where signed>2020-01", "45"),
        ("--where time<2026-01-31", "2"),
        ("--until 2026-01-31", "234"),
        ("--since 2026-01-31", "3456"),
        ("--since 2026-02-01T03:00Z", "356"),
        ("--since 2026-01-31 --by-start", "456"),
        ("--until 2026-01-31 --by-start", "2345"),
    ],
)
def test_flags(eventlens, file, tmp_path, flags, lines):
    dropped = tmp_path / "dropped.csv"
    eventlens("read", file(LOG), "--as", "events", "--dropped", dropped, *flags.split())
    gone = pd.read_csv(dropped)
    assert set(gone["file"]) == {"input.csv"}
    assert set(map(str, gone["line"])) == set("23456") - set(lines)


@pytest.mark.parametrize(
    ("refinement", "message"),
    [
        (Refinement(conditions=[("topic", "!=", "health")]), "Similar: “Health”"),
        (Refinement(conditions=[("topic", ">", "A")]), "= and != only"),
        (Refinement(conditions=[("year", ">", "soon")]), "holds numbers"),
        (Refinement(where={"year>": ["1980"]}), "no column"),
        (Refinement(since="31.01.2026"), "2024-03-31"),
        (Refinement(by_start=True), "--since"),
    ],
)
def test_what_cannot_be_meant_is_refused(imports, refinement, message):
    with pytest.raises(IntakeError, match=message):
        imports(LOG, refinement=refinement)


def test_the_reports_own_times_keep_every_row(imports):
    whole = imports(LOG)
    period = Refinement(since=whole.report.first_time, until=whole.report.last_time)
    assert len(refine(whole, period).table) == 5


def test_cut_sequences_are_counted(imports):
    report = imports(LOG, refinement=Refinement(since="2026-01-31", until="2026-01-31")).report
    assert "cuts 2 of its 2 sequences in the middle: 1 lost their start" in report.text()


def test_observation_ends_with_the_file_or_the_period_but_not_with_a_column(imports):
    whole = imports(LOG)
    assert refine(whole, Refinement(where={"case": ["a"]})).report.end == whole.report.end
    assert whole.report.end == pd.Timestamp("2026-02-02 14:00")
    january = refine(whole, Refinement(until="2026-01")).report
    assert january.end == pd.Timestamp("2026-02-01 04:59:59.999999")


def test_a_blank_id_in_a_table_of_names_names_nothing(imports, file):
    names = file("id,name\nx,Open\n,Nothing\n,Else\ny,\n", "names.csv")
    assert set(imports(LOG, refinement=Refinement(names=names)).table["marker"]) == {"Open", "y"}


def test_dropped_rows_overwrite_no_file_unasked(eventlens, file):
    log, thesis = file(LOG), file("Years of work", "thesis.txt")
    command = ("read", log, "--as", "events", "--dropped")
    assert "--replace" in eventlens(*command, thesis, status=2).err
    assert "input file" in eventlens(*command, log, "--replace", status=2).err
    assert (thesis.read_text(), log.read_text()) == ("Years of work", LOG)
    eventlens(*command, thesis, "--replace")
    assert thesis.read_text().startswith("\ufefffile,line,reason")


def test_no_message_passes_a_names_escape_codes_to_the_terminal(imports):
    report = imports("case,time,event,\x1b[2J\n1,\x1b[31m,a,\n1,1,\x1b[1mb,\n1,2,b,").report
    with pytest.raises(IntakeError) as refusal:
        imports("\x1b[2J,b\nx,y\n")
    assert "\x1b" not in report.text() + str(refusal.value)


def test_what_only_a_cases_first_row_says_selects_the_whole_case(imports):
    text = "case,time,event,region,error\n1,2,b,,E1\n1,1,a,north,\n2,1,a,south,\n2,2,b,,\n"
    assert len(imports(text, refinement=Refinement(where={"region": ["north"]})).table) == 2
    assert len(imports(text, refinement=Refinement(where={"error": ["E1"]})).table) == 1
