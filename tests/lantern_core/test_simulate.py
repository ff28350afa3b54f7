"""The simulators plant what they say they plant."""

import pandas as pd
import pytest

from lantern_core import DataError, ring_topology, simulate_events, simulate_stream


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


def caused(log, edges):
    """For the one edge of a network: each effect, beside its cause."""
    causes, effects = (log[log["marker"] == edges[end].item()] for end in ("source", "target"))
    return causes, causes.merge(effects, on="incident", suffixes=("", "_effect"))


def test_an_edge_fires_with_its_probability_after_its_delay():
    log, edges = simulate_stream(markers=2, degree=0.5, events=8000)
    causes, pairs = caused(log, edges)
    assert log["incident"].nunique() == 8000
    assert len(pairs) / len(causes) == pytest.approx(edges["probability"].item(), abs=0.03)
    delays = pairs["time_effect"] - pairs["time"]
    assert delays.mean() == pytest.approx(edges["delay"].item(), rel=0.05)
    assert (pairs["sequence_id"] == pairs["sequence_id_effect"]).all()


def test_a_changed_edge_fires_only_in_its_period():
    log, edges = simulate_stream(markers=2, degree=0.5, events=2000, changes=1)
    causes, pairs = caused(log, edges)
    assert causes["time"].min() < edges["start"].item() <= pairs["time"].min()


def test_effects_cross_only_to_neighbours():
    _, pairs = caused(*simulate_stream(markers=2, degree=0.5, events=500, crossing=1))
    ring = ring_topology(10).to_numpy()
    steps = pd.MultiIndex.from_frame(pairs[["sequence_id", "sequence_id_effect"]])
    assert steps.isin([*map(tuple, ring), *map(tuple, ring[:, ::-1])]).all()


@pytest.mark.parametrize(
    "settings",
    [{"markers": 1}, {"degree": 8}, {"flapping": 2}, {"markers": 60, "degree": 29, "events": 5}],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(DataError):
        simulate_stream(**settings)
