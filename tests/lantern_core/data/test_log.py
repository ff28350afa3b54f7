"""What a log remembers, and how it is cut."""

import numpy as np
import pandas as pd

from lantern_core.data.log import read_log

DAY = 86_400
TABLE = pd.DataFrame(
    {
        "sequence_id": list("ababc"),
        "time": pd.to_datetime([1, 2, 3, 6, 7], unit="D"),
        "marker": list("xxyyx"),
        "site": ["north", "south", "north", "south", "north"],
        "note": list("12345"),
    }
)


def test_a_log_keeps_its_clock_and_the_attributes_of_its_sequences():
    named = read_log(TABLE, seed=0)
    np.testing.assert_array_equal(named.log.clock / DAY, [1, 3, 2, 6, 7])
    assert named.attributes(TABLE).to_dict("list") == {"site": ["north", "south", "north"]}


def test_a_cut_at_a_date_closes_the_windows_that_were_open():
    log = read_log(TABLE, seed=0).log.before(5 * DAY)
    np.testing.assert_array_equal(log.clock / DAY, [1, 3, 2])
    np.testing.assert_array_equal(log.ends / DAY, [2, 3])
