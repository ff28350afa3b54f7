import pandas as pd
import pytest

from lantern_core import DataError, simulate_events


def test_every_event_follows_one_of_its_true_causes(log, truth):
    pairs = log.merge(log, on="sequence_id").query("time_x < time_y")
    linked = pairs.merge(truth, left_on=["marker_x", "marker_y"], right_on=["source", "target"])
    assert len(linked.drop_duplicates(["sequence_id", "marker_y"])) == (log["time"] > 0).sum()


def test_the_sizes_are_those_asked_for():
    log, truth = simulate_events(markers=2000, sequences=50, degree=4, length=9)
    assert log["sequence_id"].nunique() == 50
    assert log.groupby("sequence_id").size().max() == 9
    assert len(truth) == pytest.approx(8000, rel=0.05)
    assert not pd.concat([truth, truth.query("source == target")]).duplicated().any()


def test_an_impossible_degree_is_refused():
    with pytest.raises(DataError, match="at most 2"):
        simulate_events(markers=3, degree=5)


def test_edges_that_pass_by_chance_give_cascades_of_differing_sizes():
    log, truth = simulate_events(markers=50, sequences=2000, chance=0.3, length=20)
    first = log[log["time"] == 0]["marker"].map(truth["source"].value_counts())
    sizes = log.groupby("sequence_id").size()
    assert (sizes == 1).mean() == pytest.approx((0.7**first).mean(), abs=0.03)
    assert sizes.nunique() > 10
