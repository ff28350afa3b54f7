"""The stream simulator plants what it says it plants."""

import pandas as pd
import pytest

from lantern_core import DataError, ring_topology, simulate_stream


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
