"""Recent activity, against a naive version."""

import numpy as np
import pandas as pd

from lantern_core.data.log import read_log
from lantern_core.models.generator.counts import ChoiceCounts


def test_activity_counts_each_strictly_earlier_event_once():
    rng = np.random.default_rng(0)
    columns = {"sequence_id": 40, "time": 60, "marker": 4}
    table = pd.DataFrame({name: rng.integers(most, size=300) for name, most in columns.items()})
    log, columns_of = read_log(table, seed=0).log, np.array([0, 1, 2, 3, 4, 4])
    counts = ChoiceCounts.of(log.before(30), columns_of)
    activity = counts.activity(log, columns_of, np.array([10.0, 45.0]))  # The two logs overlap.

    sizes, spans = counts._spans()
    for moment, lifts in zip(activity.moments, activity.lifts, strict=True):
        earlier = table[table["time"] < moment].drop_duplicates(["time", "marker"])
        for size, span, lift in zip(sizes, spans, lifts, strict=True):
            recent = np.bincount(earlier["marker"], np.exp((earlier["time"] - moment) / span))
            shares = (recent + 0.05 * size * counts.popularity) / (recent.sum() + 0.05 * size)
            np.testing.assert_allclose(lift, np.log(shares / counts.popularity), atol=1e-5)
