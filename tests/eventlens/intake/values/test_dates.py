"""One order of day and month for a whole column, and years for dates without."""

import pytest

from eventlens.intake.errors import Question


def log_at(*times):
    return "sequence\ttime\tmarker\n" + "".join(f"s\t{time}\tm\n" for time in times)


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


def test_two_dates_without_a_year_reach_over_new_year(imports):
    times = imports("case,month,day,event\na,12,30,x\na,1,2,y").table["time"]
    assert (times[1] - times[0]).days == 3
