import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.periods import Periods

NUMBERS = st.floats(-1e12, 1e12).map(lambda it: round(it, 6))
DATES = st.datetimes(pd.Timestamp("1700"), pd.Timestamp("2200"))


@given(st.lists(NUMBERS, min_size=1, max_size=4) | st.lists(DATES, min_size=1, max_size=4))
def test_the_parts_of_any_log_hold_each_event_once(times):
    periods = Periods.of(pd.DataFrame({"time": times}))
    assert 2 <= len(periods.marks) <= 123
    assert periods.rows(periods.whole).all()
    assert (sum(periods.rows(part) for part in periods.split(8)) == 1).all()


@pytest.mark.parametrize(("offset", "day"), [(0, "2025-02-01"), (-300, "2025-01-31")])
def test_a_day_is_the_files_own(offset, day):
    times = pd.to_datetime(["2025-01-10 12:00", "2025-02-01 02:00", "2025-02-09 12:00"])
    periods = Periods.of(pd.DataFrame({"time": times, "utc_offset": offset}))
    after = str((pd.Timestamp(day) + pd.Timedelta("1D")).date())
    assert periods.rows((day, after)).tolist() == [False, True, False]


def test_a_moment_is_given_with_the_offset_of_its_season():
    times = pd.Series(pd.to_datetime(["2025-07-01", "2025-01-10", "2025-02-01", "2025-12-01"]))
    periods = Periods.of(pd.DataFrame({"time": times, "utc_offset": [120, 60, 60, 60]}))
    moments = pd.concat([times, pd.Series(pd.to_datetime(["2024-01-01", None]))])
    assert periods.local(moments).dt.hour.fillna(-1).tolist() == [2, 1, 1, 1, 1, -1]
