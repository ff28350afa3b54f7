"""Which files have their tied events in a real order."""

import numpy as np
import pandas as pd
import pytest

from lantern_core.data.log import read_log

WORK = ["open", "triage", "assign", "fix", "close"]


def work_log():
    """The first three steps share a moment, and so do the last two."""
    rows = [(n, n + (at > 2), step) for n in range(40) for at, step in enumerate(WORK)]
    return pd.DataFrame(rows, columns=["sequence_id", "time", "marker"])


def adoptions():
    """Twelve markers in each sequence, at three random moments."""
    times = np.random.default_rng(0).integers(3, size=(60, 12))
    rows = [(n, time, f"Site {site}", site) for (n, site), time in np.ndenumerate(times)]
    return pd.DataFrame(rows, columns=["sequence_id", "time", "marker", "number"])


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_the_order_of_the_work_is_kept(step):
    named = read_log(work_log()[::step], seed=0)
    assert named.log.ordered_ties
    assert list(named.labels) == WORK * 40


@pytest.mark.parametrize("key", ["marker", "number", "hidden id", "chance"])
@pytest.mark.parametrize("ascending", [True, False])
def test_an_exports_sorting_is_shuffled(key, ascending):
    table, rng = adoptions(), np.random.default_rng(1)
    table["hidden id"], table["chance"] = rng.random(12)[table["number"]], rng.random(len(table))
    listed = table.sort_values(["sequence_id", "time", key], ascending=[True, True, ascending])
    log = read_log(listed, seed=0).log
    assert not log.ordered_ties
    np.testing.assert_array_equal(log.markers, read_log(table, seed=0).log.markers)


def test_a_chain_of_work_that_is_sorted_by_name_is_shuffled():
    assert not read_log(
        work_log().sort_values(["sequence_id", "time", "marker"]), 0
    ).log.ordered_ties
