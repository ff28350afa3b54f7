"""Times in every spelling, whole or in pieces."""

import pandas as pd
import pytest

from eventlens.intake import IntakeError


def log(header, *times):
    return f"case\t{header}\tevent\n" + "".join(f"s\t{time}\tm\n" for time in times)


def said(imported):
    return " ".join(imported.report.warnings)


def log_at(*times):
    return "sequence\ttime\tmarker\n" + "".join(f"s\t{time}\tm\n" for time in times)


@pytest.mark.parametrize(
    ("header", "written", "meant"),
    [
        ("date|time", "2024-03-13|1405", "14:05"),
        ("date|time", "2024-03-13|140509", "14:05:09"),
        ("date|time", "2024-03-13|905", "09:05"),
        ("date|time", "2024-03-13|14.05", "14:05"),
        ("date|time", "2024-03-13|14.05.09", "14:05:09"),
        ("date|time", "2024-03-13|14h05", "14:05"),
        ("date|time", "2024-03-13|2:05 PM", "14:05"),
        ("date|time", "2024-03-13|14:05:09,250", "14:05:09.25"),
        ("date|time", "2024-03-13|140509.250", "14:05:09.25"),
        ("date|time", "2024-03-13 00:00:00|14:05", "14:05"),
        ("time|date", "1405|13/03/2024", "14:05"),
        ("date|time", "20240313|140509", "14:05:09"),
        ("date|time", "45364|1405", "14:05"),
        ("yr|mnth|day", "2024|3|13", "00:00"),
        ("date|hhmm", "2024-03-13|1405", "14:05"),
        ("day|time", "2024-03-13|1405", "14:05"),
        ("date|hour", "2024-03-13|14", "14:00"),
        ("date|hour", "2024-03-13|14:05", "14:05"),
        ("date|hour|minute", "2024-03-13|14|5", "14:05"),
        ("date|time|millis", "2024-03-13|14:05:09|25", "14:05:09.025"),
        ("date|time|am/pm", "2024-03-13|2:05|PM", "14:05"),
        ("date|time", "2024-03-13|0.586806", "14:05"),
        ("date|time", "2024-03-13|140509250", "14:05:09.25"),
        ("end date|end time|start date|start time", "2024-03-14|15:00|2024-03-13|14:05", "14:05"),
        ("timestamp|millis", "2024-03-13 14:05:09|250", "14:05:09.25"),
        ("EVENT_DATE|EVENT_TIME", "13-MAR-24|1405", "14:05"),
        ("start date|start time", "2024-03-13|14:05", "14:05"),
        ("alarm_date|alarm_time", "2024-03-13|14:05", "14:05"),
        ("Datum|Uhrzeit", "13.03.2024|14:05", "14:05"),
        ("Fecha|Hora", "13/03/2024|1405", "14:05"),
        ("year|month|day", "2024|3|13", "00:00"),
        ("day|month|year", "13|March|2024", "00:00"),
        ("yy|mm|dd", "24|3|13", "00:00"),
        ("year|month|day|hour|minute|second", "2024|3|13|14|5|9", "14:05:09"),
        ("year|month|day|time", "2024|03|13|1405", "14:05"),
        ("Jahr|Monat|Tag|Stunde", "2024|3|13|14", "14:00"),
        ("iyear|imonth|iday", "2024|3|13", "00:00"),
        ("year|date|time", "2024|Mar 13|14:05", "14:05"),
        ("year|timestamp", "2024|Mar 13 14:05:09", "14:05:09"),
        ("timestamp|time", "2024-03-13 14:05:09|14:05", "14:05:09"),
        ("date|time|timestamp", "2024-03-13|1405|1710338709", "14:05:09"),
        ("time|timestamp", "14|2024-03-13 14:05:09", "14:05:09"),
        ("date|datetime", "2024-03-13|2024-03-13 14:05:09", "14:05:09"),
        ("date|created_at", "2024-03-13|2024-03-13 14:05:09", "14:05:09"),
        ("time", "Mar 13, 2024 @ 14:05:09.250", "14:05:09.25"),
        ("time", "2024-03-13 14:05:09:250", "14:05:09.25"),
        ("time", "2024-03-13 14:05:09,250", "14:05:09.25"),
        ("time", "2024/03/13/14:05:09", "14:05:09"),
        ("time", "2024-03-13-14.05.09.250000", "14:05:09.25"),
        ("time", "2024-03-13_14-05-09", "14:05:09"),
        ("time", "2024:03:13 14:05:09", "14:05:09"),
        ("time", "20240313-14:05:09:250", "14:05:09.25"),
        ("time", "20240313T140509Z", "14:05:09"),
        ("time", "20240313140509250", "14:05:09.25"),
        ("time", "13/Mar/2024:15:05:09 +0100", "14:05:09"),
        ("time", "[13/Mar/2024:15:05:09 +0100]", "14:05:09"),
        ("time", "13MAR2024:14:05:09", "14:05:09"),
        ("time", "13-MAR-24 02.05.09.250000 PM", "14:05:09.25"),
        ("time", "Wed Mar 13 14:05:09 UTC 2024", "14:05:09"),
        ("time", "14:05:09 13/03/2024", "14:05:09"),
        ("time", "3/13/2024 2:05:09\u202fPM", "14:05:09"),
        ("time", "2024-03-13 15:05:09 CET", "14:05:09"),
        ("time", "2024-03-13 19:35:09 Asia/Kolkata", "14:05:09"),
        ("time", "/Date(1710338709000)/", "14:05:09"),
    ],
)
def test_pieces_and_marks(imports, header, written, meant):
    table = imports(log(header.replace("|", "\t"), written.replace("|", "\t"))).table
    assert table["time"][0] == pd.Timestamp(f"2024-03-13 {meant}")


@pytest.mark.parametrize(
    ("header", "written"),
    [
        ("time", "Mar 13 14:05:09"),
        ("time", "13 Mar 14:05:09"),
        ("time", "03-13 14:05:09.000"),
        ("time", "Wed Mar 13 14:05:09"),
        ("time", "0313 14:05:09"),
        ("date\ttime", "Mar 13\t14:05:09"),
        ("Date\tDay\tTime", "Mar\t13\t14:05:09"),
        ("Month\tDate\tTime", "Mar\t13\t14:05:09"),
    ],
)
def test_a_missing_year_is_named_and_can_be_set(imports, header, written):
    guessed = imports(log(header, written))
    assert f"in {guessed.table['time'][0].year}. --year" in said(guessed)
    table = imports(log(header, written), year=2019).table
    assert table["time"][0] == pd.Timestamp("2019-03-13 14:05:09")


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_december_rolls_into_january(imports, order):
    days = ["Dec 30 10:00:00", "Dec 31 23:59:59", "Jan  1 00:00:01", "Feb 29 08:00:00"][::order]
    assert list(imports(log("time", *days), year=2023).table["time"].dt.year)[::order] == [
        *(2023, 2023, 2024, 2024)
    ]


@pytest.mark.parametrize(
    ("header", "written", "piece"),
    [
        ("date\ttime", "2024-03-13\t50799", "date"),
        ("date\tresponse_time", "2024-03-13\t120", "response_time"),
        ("time\tms", "2024-03-13 14:05:09\t250", "ms"),
        ("time\ttimezone", "2024-03-13 14:05:09\t+02:00", "timezone"),
        ("date\tlogged", "2024-03-13\t02:05", "logged"),
        ("day\thour", "17\t14", "hour"),
        ("year\tweek", "2024\t11", "week"),
        ("year\tquarter", "2024\tQ1", "quarter"),
    ],
)
def test_a_piece_that_is_not_used_is_named(imports, header, written, piece):
    imported = imports(log(header, written))
    assert f"though “{piece}” may hold part of it" in said(imported)


def test_a_date_and_a_clock_that_lost_their_leading_zeros(imports):
    text = log("Date\tTime", "81109\t203615", "81110\t5")
    with pytest.raises(IntakeError, match="--date-order year-first"):
        imports(text)
    assert imports(text, date_order="year-first").report.last_time == "2008-11-10 00:00:05"


def test_the_report_shows_the_first_and_last_time_beside_their_text(imports):
    text = imports(log("date\ttime", "14.03.2024\t915", "13.03.2024\t2330")).report.text()
    assert "“13.03.2024 2330” is 2024-03-13 23:30:00, and “14.03.2024 915” is 2024-03-14" in text


def test_a_zone_with_several_meanings_is_never_guessed_in_silence(imports):
    for zone in ("IST", "CST"):
        with pytest.raises(IntakeError, match=r"several meanings.*--time-zone A"):
            imports(log("time", f"2024-03-13 19:35 {zone}"))
    both = imports(log("time", "2024-03-09 12:00 CST", "2024-03-13 12:00 CDT")).table
    assert list(both["time"].dt.hour) == [18, 17]
    with pytest.raises(IntakeError, match="--time-zone"):
        imports(log("time", "2024-03-13 19:35 IST", "2024-03-13 19:35 UTC"))
    table = imports(log("time", "2024-03-13 19:35 IST"), time_zone="Asia/Kolkata").table
    assert (table["time"][0], table["utc_offset"][0]) == (pd.Timestamp("2024-03-13 14:05"), 330)


@pytest.mark.parametrize("stray", ["1900-01-01", "1970-01-01", "2204-03-13"])
def test_a_stray_time_is_kept_with_a_warning_and_does_not_end_the_observation(imports, stray):
    days = ["2024-03-13", "2024-03-14", "2024-05-01"]
    assert "stray" not in said(imports(log("time", *days)))
    imported = imports(log("time", *days, stray))
    assert f"A stray time: “{stray}” (column “time”, line 5" in said(imported)
    assert (len(imported.table), imported.report.end) == (4, pd.Timestamp("2024-05-01"))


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


@pytest.mark.parametrize(
    ("header", "cells", "time"),
    [
        ("Date;Heure", "13/03/2024;14h", "2024-03-13 14:00"),
        ("Fecha;Hora", "13/03/2024;2:05:00 p. m.", "2024-03-13 14:05"),
        ("date;time", "3/13/2024;2 PM", "2024-03-13 14:00"),
        ("date;time", "2024-03-13;09:00-10:00", "2024-03-13 09:00"),
        ("date;time", "2024-03-13;09:00-05:00", "2024-03-13 14:00"),
        ("case:concept:name;concept:name;time;time:timestamp", "1;a;40;2024-03-13", "2024-03-13"),
        ("UDATE;UTIME", "20240313;091500", "2024-03-13 09:15"),
        ("year;month;day;hours;minutes", "2024;3;13;9;5", "2024-03-13 09:05"),
        ("YEAR;BEGIN_TIME;BEGIN_DATE_TIME", "2024;1405;13-MAR-24 14:05:00", "2024-03-13 14:05"),
        ("time", "20240313_140509", "2024-03-13 14:05:09"),
        ("time", "2024年3月13日 14時05分09秒", "2024-03-13 14:05:09"),
        ("time", "2024-03-13 14:05:09 120", "2024-03-13 14:05:09.12"),
        ("time", "*Mar 13 14:05:09.120", "2024-03-13 14:05:09.12"),
    ],
)
def test_a_time_is_whole(imports, header, cells, time):
    assert imports(f"case;{header};event\nc;{cells};x", year=2024).table["time"].eq(time).all()


@pytest.mark.parametrize(
    ("column", "value"),
    [("hours", 8), ("Hour Ending", 24), ("seconds_since_midnight", 34200), ("ERZET", "091500")],
)
def test_what_may_be_a_clock_is_named_and_not_used(imports, column, value):
    imported = imports(f"case,date,event,{column}\nc,2024-03-13,x,{value}")
    assert imported.table["time"].eq("2024-03-13").all()
    assert f"“{column}” may hold part of it" in said(imported)


def test_a_birthday_is_not_the_time(imports):
    text = "patient,day,event,birth_year,birth_month\na,3,x,1970,3\na,10,y,1970,3"
    assert list(imports(text).table["time"]) == [3, 10]
    text = "user,order_number,days_since_prior,item,signup_date\n1,1,,A,2020-01-13\n1,2,7,B,"
    assert list(imports(text, "orders").table["time"]) == [0, 7]
