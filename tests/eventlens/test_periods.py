import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.intake import csv_bytes
from eventlens.periods import Periods, events_with_file_clock, with_file_clock

NUMBERS = st.floats(-1e12, 1e12).map(lambda it: round(it, 6))
DATES = st.datetimes(pd.Timestamp("1700"), pd.Timestamp("2200"))


@given(st.lists(NUMBERS, min_size=1, max_size=4) | st.lists(DATES, min_size=1, max_size=4))
def test_the_parts_of_any_log_hold_each_event_once(times):
    periods = Periods.of(pd.DataFrame({"marker": "a", "time": times}))
    assert 2 <= len(periods.marks) <= 123
    assert periods.rows(periods.whole).all()
    assert (sum(periods.rows(part) for part in periods.split(8)) == 1).all()


@pytest.mark.parametrize(("offset", "day"), [(0, "2025-02-01"), (-300, "2025-01-31")])
def test_a_day_is_the_files_own(offset, day):
    times = pd.to_datetime(["2025-01-10 12:00", "2025-02-01 02:00", "2025-02-09 12:00"])
    periods = Periods.of(pd.DataFrame({"marker": "a", "time": times, "utc_offset": offset}))
    after = str((pd.Timestamp(day) + pd.Timedelta("1D")).date())
    assert periods.rows((day, after)).tolist() == [False, True, False]


def test_a_moment_is_given_with_the_offset_of_its_season():
    times = pd.Series(pd.to_datetime(["2025-07-01", "2025-01-10", "2025-02-01", "2025-12-01"]))
    periods = Periods.of(
        pd.DataFrame({"marker": "a", "time": times, "utc_offset": [120, 60, 60, 60]})
    )
    moments = pd.concat([times, pd.Series(pd.to_datetime(["2024-01-01", None]))])
    assert periods.local(moments).dt.hour.fillna(-1).tolist() == [2, 1, 1, 1, 1, -1]


def test_a_download_marks_utc_and_gives_the_files_clock_too():
    times = pd.to_datetime(["2025-01-10 23:30", "2025-01-10 23:30", "2025-07-01 12:00"])
    log = pd.DataFrame({"time": times, "utc_offset": [60, -300, 120]})
    assert csv_bytes(events_with_file_clock(log[["time"]], log)).decode().split() == [
        "time,local_time",
        "2025-01-10T23:30:00Z,2025-01-11T00:30:00",
        "2025-01-10T23:30:00Z,2025-01-10T18:30:00",
        "2025-07-01T12:00:00Z,2025-07-01T14:00:00",
    ]
    later = pd.DataFrame({"when": pd.to_datetime(["2025-07-02 08:00", None]), "rank": [1, 2]})
    assert csv_bytes(with_file_clock(later, log, "when")).decode().split() == [
        "when,rank,local_when",
        "2025-07-02T08:00:00Z,1,2025-07-02T10:00:00",
        ",2,",
    ]


@pytest.mark.parametrize("times", [[1.5, 2.0], pd.to_datetime(["2025-01-10", "2025-01-11"])])
def test_a_log_with_one_clock_is_written_as_it_is(times):
    log = pd.DataFrame({"time": times})
    pd.testing.assert_frame_equal(events_with_file_clock(log, log), log)


def test_stray_times_do_not_stretch_the_marks_and_lie_in_the_outer_periods():
    march = pd.date_range("2025-03-01", "2025-03-30", freq="6h").to_series()
    strays = pd.Series(pd.to_datetime(["1970-01-01", "2099-01-01"]))
    periods = Periods.of(
        pd.DataFrame({"marker": "a", "time": pd.concat([march, strays], ignore_index=True)})
    )
    assert periods.whole == ("2025-03-01", "2025-03-31")
    assert periods.rows(periods.whole).all()
