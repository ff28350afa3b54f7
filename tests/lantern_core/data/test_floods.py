"""A flood is thinned for the fit, and the rest of the log is not."""

import numpy as np
import pandas as pd
import pytest

from lantern_core import Config, fit, simulate_stream
from lantern_core.data.floods import flood_copies


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [0, 600])
def test_a_flood_is_counted_whole_and_hides_no_edge(seconds):
    calm, truth = simulate_stream(markers=6, sequences=4, events=1500)
    calm = calm[["sequence_id", "time", "marker"]]
    times = 86_400 + np.linspace(0, seconds, 100_000)
    log = pd.concat([calm, pd.DataFrame({"sequence_id": "host-1", "time": times, "marker": "0"})])
    copies = flood_copies(log)
    assert copies[: len(calm)].sum() <= 1
    assert copies.sum() > 99_000

    model = fit(log, Config(model="structure"))
    assert (model.results.log.events, model.results.log.thinned) == (len(log), copies.sum())
    assert model.markers["events"].sum() == len(log)
    assert len(model.edges.query("significant").merge(truth, on=["source", "target"])) == len(truth)
    assert model.incidents(log)["incident"][len(calm) :].nunique() == 1


def test_a_large_log_without_a_flood_is_read_whole():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"time": rng.random(60_000), "marker": rng.random(60_000) < 0.01})
    assert not flood_copies(log).any()
