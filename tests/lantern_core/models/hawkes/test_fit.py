"""The traps of real logs, each planted with a known answer."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from lantern_core import Config, fit, ring_topology, simulate_stream
from lantern_core.analysis.edges import describe_edges, edge_frame
from lantern_core.data.log import COLUMNS, read_log, with_recurrence
from lantern_core.data.split import is_stream
from lantern_core.models.hawkes.background import find_rhythm
from lantern_core.models.hawkes.fit import fit_hawkes

DAY = 86_400
STRUCTURE = Config(model="structure")


def stream(**settings):
    log, edges = simulate_stream(**({"markers": 8, "sequences": 6, "events": 3000} | settings))
    return log[list(COLUMNS)], edges


def edges_of(table, topology=None, threads=1):
    """The edges that `fit` gives, without its held-out fit."""
    named = read_log(table, seed=0).with_topology(topology)
    log = with_recurrence(named.as_stream(is_stream(named.log)).log, None)
    edges = describe_edges(fit_hawkes(log, 256, tested=True, threads=threads), log)
    return edge_frame(edges, edges["support"], named.marker_names)


def pairs(edges, relation=None):
    chosen = edges if relation is None else edges[edges["relation"] == relation]
    return set(zip(chosen["source"], chosen["target"], strict=True))


def own_times(rng, chances):
    """After a common start, each marker may come at its own typical time."""
    case, marker = np.nonzero(rng.random((600, 8)) < chances)
    later = {"sequence_id": case, "time": rng.gamma(4, 1.4**marker), "marker": marker.astype(str)}
    starts = {"sequence_id": range(600), "time": 0.0, "marker": "start"}
    return pd.concat(map(pd.DataFrame, (starts, later)))


def own_hours(rng):
    """Each marker has its hour of the day, just after that of the one before."""
    log, _ = stream(degree=0, seed=rng.integers(100))
    hours = rng.normal(2 + log["marker"].astype(int), 0.7)
    return log.assign(time=log["time"] // DAY * DAY + 3600 * hours)


def copied(rng):
    """Each row stands several times, as when a device reports one alarm for each of its ports."""
    log, _ = stream(degree=0, events=600, seed=rng.integers(100))
    return log.loc[log.index.repeat(rng.integers(1, 12, len(log)))]


NULLS = {
    "rhythm and unequal hosts": lambda rng: stream(degree=0, seed=rng.integers(100))[0],
    "flapping": lambda rng: stream(degree=0, flapping=0.5, seed=rng.integers(100))[0],
    "storms": lambda rng: stream(degree=0, storms=60, seed=rng.integers(100))[0],
    "own hours": own_hours,
    "copies": copied,
    "own times": lambda rng: own_times(rng, 0.6),
    "unequally catching": lambda rng: own_times(rng, rng.uniform(0.3, 0.9, (600, 1))),
}


@pytest.mark.slow
@pytest.mark.parametrize("trap", NULLS)
def test_a_trap_alone_triggers_nothing(trap):
    """The tests promise no more than 5%, so one log of four may have a false edge."""
    found = [edges_of(NULLS[trap](np.random.default_rng(seed))) for seed in range(4)]
    false = [edges.query("significant and source != 'start'") for edges in found]
    assert sum(map(len, false)) <= 1


@pytest.fixture(scope="module")
def trapped():
    log, truth = stream(events=6000, degree=1.25, flapping=0.4, storms=20, seed=1)
    return log, truth, fit(log, STRUCTURE)


@pytest.mark.slow
def test_edges_of_every_speed_are_found_under_all_traps(trapped):
    _, truth, model = trapped
    assert pairs(model.edges, "triggers") == pairs(truth)
    assert model.edges["significant"].equals(model.edges["relation"] == "triggers")
    assert (model.edges["q_value"] <= 0.05).equals(model.edges["relation"] != "")
    found = truth.merge(model.edges, on=["source", "target"], suffixes=("_true", ""))
    assert truth["delay"].max() > 10 * truth["delay"].min()
    np.testing.assert_allclose(found["median_delay"], 0.9 * found["delay"], rtol=0.3)


def test_intervals_cover_the_planted_probabilities():
    log, truth = stream(markers=20, events=8000)
    found = truth.merge(edges_of(log), on=["source", "target"], suffixes=("_true", ""))
    low, high = found["probability_low"], found["probability_high"]
    assert found["probability_true"].between(low, high).mean() >= 0.85
    assert (high - low).max() < 0.25


def test_the_number_of_threads_changes_no_edge(trapped):
    table = trapped[0].head(2500)
    assert_frame_equal(edges_of(table), edges_of(table, threads=3), check_exact=True)


@pytest.mark.slow
def test_the_seed_changes_no_edge_even_with_ties(trapped):
    log = trapped[0].head(2500).assign(time=lambda log: log["time"] // 20)
    first, second = (fit(log, Config(model="structure", seed=seed)).edges for seed in (0, 1))
    assert_frame_equal(first, second)


def test_the_unit_of_time_changes_no_verdict(trapped):
    log, _, model = trapped
    other = edges_of(log.assign(time=log["time"] / 777.7))
    assert pairs(other, "triggers") == pairs(model.edges, "triggers")
    np.testing.assert_allclose(other["score"][:10], model.edges["score"][:10], rtol=0.01)


def test_the_chart_shows_an_excess_only_after_the_source(trapped):
    log, truth, model = trapped
    edge = truth.loc[truth["delay"].idxmin()]
    counts = model.evidence(log, edge["source"], edge["target"])
    before, after = counts[counts["end"] <= 0], counts[counts["start"] >= 0]
    sources = (log["marker"] == edge["source"]).sum()
    assert (
        after["observed"].sum() > 0.8 * edge["probability"] * sources > 10 * after["expected"].sum()
    )
    assert before["observed"].sum() < 0.3 * after["observed"].sum()


def test_the_chart_of_no_edge_counts_every_pair_and_meets_its_background():
    log, _ = stream(degree=0)
    log = log.assign(time=log["time"] // 600)
    counts = fit(log, STRUCTURE).evidence(log, "0", "1")
    both = log.query("marker == '0'").merge(log.query("marker == '1'"), on="sequence_id")
    delays = both["time_y"] - both["time_x"]
    for start, end, observed, _ in counts.itertuples(index=False):
        sides = "both" if start == end else "left" if start < 0 else "right"
        assert observed == delays.between(start, end, sides).sum()
    assert counts["expected"].sum() == pytest.approx(counts["observed"].sum(), rel=0.15)


def test_a_hub_that_triggers_every_other_marker_is_found():
    log, _ = stream(markers=12, degree=0)
    rng, hub = np.random.default_rng(0), log[log["marker"] == "0"]
    effects = [
        (hit := hub.sample(frac=0.4, random_state=rng)).assign(
            marker=str(target), time=hit["time"] + rng.gamma(3, 3 * target, len(hit))
        )
        for target in range(1, 12)
    ]
    found = edges_of(pd.concat([log, *effects]))
    assert pairs(found, "triggers") == {("0", str(target)) for target in range(1, 12)}


def test_markers_with_a_hidden_common_cause_are_together():
    log, _ = stream(degree=0)
    rng, hidden = np.random.default_rng(0), log[log["marker"] == "0"]
    effects = [
        hidden.assign(marker=marker, time=hidden["time"] + rng.exponential(30, len(hidden)))
        for marker in "12"
    ]
    found = edges_of(pd.concat([log[log["marker"] != "0"], *effects]))
    assert pairs(found, "together") == {("1", "2"), ("2", "1")}
    assert not found["significant"].any()


def test_edges_cross_a_topology_and_say_how_much():
    log, truth = stream(sequences=8, crossing=0.7, degree=0.6)
    found = edges_of(log, ring_topology(8))
    assert pairs(found, "triggers") == pairs(truth)
    np.testing.assert_allclose(found.loc[found["significant"], "crossing"], 0.7, atol=0.12)
    assert "crossing" not in edges_of(log)


def test_hosts_merged_into_one_stream_keep_their_edges():
    log, truth = stream(degree=0.6)
    assert pairs(edges_of(log.assign(sequence_id="all")), "triggers") == pairs(truth)


@pytest.mark.slow
def test_a_storm_within_a_second_leaves_the_edges():
    log, truth = stream(degree=0.6)
    rng = np.random.default_rng(0)
    storm = log.sample(20_000, replace=True, random_state=rng)
    storm = storm.assign(sequence_id="host-1", time=9.5 * DAY + rng.random(len(storm)))
    found = edges_of(pd.concat([log, storm]))
    assert pairs(found, "triggers") == pairs(truth)
    found = truth.merge(found, on=["source", "target"], suffixes=("_true", ""))
    np.testing.assert_allclose(found["median_delay"], 0.9 * found["delay"], rtol=0.3)
    np.testing.assert_allclose(found["probability"], found["probability_true"], atol=0.12)


def test_one_lasting_sequence_does_not_delay_the_forecasts_of_the_others(log):
    times = np.arange(60) * log["time"].max() / 10
    logins = pd.DataFrame({"sequence_id": "logins", "time": times, "marker": "login"})
    begun = log.groupby("sequence_id").head(3)
    plain, found = (
        fit(it, STRUCTURE).next(begun, top=1)["next_event_time"]
        for it in (log, pd.concat([log, logins]))
    )
    assert found.mean() == pytest.approx(plain.mean(), rel=0.1)


@pytest.mark.parametrize("markers", [["login"], ["0", "1"]], ids=["new", "known"])
def test_one_long_sequence_does_not_dominate_the_cascades(log, truth, markers):
    long = {"sequence_id": "long", "time": np.arange(3000) / 3, "marker": np.resize(markers, 3000)}
    plain, found = edges_of(log), edges_of(pd.concat([log, pd.DataFrame(long)]))
    lost = pairs(plain, "triggers") - pairs(found, "triggers")
    assert len(lost) <= 0.05 * len(truth)
    assert pairs(found, "triggers") <= pairs(truth) | {("0", "1"), ("1", "0")}


@pytest.mark.parametrize("unit", [1, 60, 777.7])
def test_the_day_and_the_weekend_are_found_in_any_unit(unit):
    table, _ = stream(degree=0, days=56)
    table = table[(table["time"] // DAY % 7 < 5) | (table.index % 4 == 0)]
    log = read_log(table.assign(time=table["time"] / unit), seed=0).log
    rhythm = find_rhythm(log, np.ones(len(table)))
    assert rhythm.day * unit == pytest.approx(DAY, rel=0.002)
    noon, night, sunday = (
        rhythm.at((np.arange(8) * 7 + it) * DAY / unit).mean() for it in (2.5, 2, 6.5)
    )
    assert noon > 8 * night
    assert 2 < noon / sunday < 8


def test_a_coarse_clock_is_no_rhythm():
    table, _ = stream(degree=0, rhythm=False)
    log = read_log(table.assign(time=table["time"] // 3600), seed=0).log
    assert find_rhythm(log, np.ones(len(table))).factors.size == 1
