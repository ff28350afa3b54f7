"""Timers, polls, chatter, processes and joint causes, each planted with a known answer."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from benchmarks import scenarios
from benchmarks.networks import network_of
from benchmarks.scenarios import DAY, Edge, Planted, background, jobs, named, separate, spread
from lantern_core import Config, fit, load
from lantern_core.data.log import stray_times

STRUCTURE = Config(model="structure")


def pairs(edges):
    return set(zip(edges["source"], edges["target"], strict=True))


def triggers(edges):
    return pairs(edges[edges["significant"]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def timed():
    """m0 to m2 log every seven minutes or not, and m3 and m5 every 35 for sure. m0 sets off m4."""
    rng = np.random.default_rng(0)
    roots = [jobs(rng, 3, range(3), 2, (420,), 0.5), jobs(rng, 3, [3, 5], 2, (2100,), 1.0)]
    log = named(Planted(spread(rng, pd.concat(roots), [Edge(0, 4, 0.4, 20)]))).log
    return log, fit(log, STRUCTURE)


def test_jobs_trigger_only_their_effects_and_give_their_periods(timed):
    _, model = timed
    assert triggers(model.edges) == {("m0", "m4")}
    markers = model.markers.set_index("marker")
    assert list(markers["schedule"]) == ["timer"] * 4 + ["", "timer"]
    np.testing.assert_allclose(markers["period"], [420, 420, 420, 2100, np.nan, 2100], rtol=1e-3)


def test_a_job_that_always_follows_another_is_put_down_to_the_background(timed):
    edges = timed[1].edges.query("source in ('m3', 'm5') and target in ('m3', 'm5')")
    assert list(edges["unproven"]) == ["background"] * 2
    np.testing.assert_allclose(edges["expected"], edges["source_events"], rtol=0.1)


def test_jobs_are_foreseen_and_generated_in_their_slots(timed, tmp_path):
    log, model = timed
    model.save(tmp_path / "model")
    model, runs = load(tmp_path / "model"), log.query("sequence_id == 'h0' and marker == 'm3'")
    future = model.continue_stream(log, DAY).query("sequence_id == 'h0' and marker == 'm3'")
    assert len(future) == pytest.approx(DAY / 2100, rel=0.15)
    assert np.abs((future["time"] - runs["time"].iloc[0] + 1000) % 2100 - 1000).max() < 15
    own = log.query("sequence_id == 'h0'")
    pasts = [own[own["time"] < time].assign(sequence_id=time) for time in runs["time"].iloc[-20:]]
    assert (model.next(pd.concat(pasts), top=1)["marker"] == "m3").mean() > 0.7


def test_polls_give_no_direction_to_a_storm_and_keep_that_of_an_edge(rng):
    storms = scenarios.short_storms(rng).query("marker < 8 and host < 10")
    events = spread(
        rng, pd.concat([storms, background(rng, 10, 1, 30, 30)]), [Edge(0, 8, 0.6, 200)]
    )
    model = fit(named(Planted(scenarios.polled(rng, events, 45))).log, STRUCTURE)
    assert triggers(model.edges) == {("m0", "m8")}
    assert set(model.markers["schedule"]) == {"polled"}
    np.testing.assert_allclose(model.markers["period"], 45)


def test_slow_edges_are_found_and_explain_events_amid_chatter(rng):
    edges = separate(2, delay=1800)
    chatter = pd.DataFrame({"host": 0, "time": rng.uniform(0, 10 * DAY, 15_000), "marker": 4})
    quiet = chatter.head(400).assign(time=rng.uniform(0, 10 * DAY, 400), marker=np.arange(400) % 4)
    log, truth, _ = named(Planted(spread(rng, pd.concat([quiet, chatter]), edges), edges))
    model = fit(log, Config(model="structure", look_back=32))
    assert triggers(model.edges) == pairs(truth)
    assert list(model.markers["chatter"]) == [False] * 4 + [True]
    parents = model.causes(log).query("marker == 'm1'")["parent"]
    assert (parents == "m0").mean() > 0.25


def test_a_process_keeps_its_shares_and_waits_when_fitted_and_generated(rng):
    steps = [Edge(0, 1, 1, 5), Edge(1, 2, 0.3, DAY), Edge(2, 1, 1, 600), Edge(1, 3, 0.7, 40 * DAY)]
    log, truth, _ = named(scenarios.cases(rng, steps, 400))
    model = fit(log, STRUCTURE)
    assert model.results.log.stepwise
    assert triggers(model.edges) == pairs(truth)
    found = truth.merge(model.edges)
    np.testing.assert_allclose(found["probability"], found["chance"], atol=0.06)
    np.testing.assert_allclose(found["median_delay"], found["delay"], rtol=0.15)
    assert list(model.markers["ends"]) == [0, 0, 0, 400]
    cases = model.generate(300).groupby("sequence_id")["marker"]
    assert (cases.last() == "m3").mean() > 0.95
    assert cases.size().mean() == pytest.approx(len(log) / 400, rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_a_slow_last_step_is_not_put_down_to_the_age_of_the_case(seed):
    steps = [Edge(0, 1, 1, 400), Edge(1, 2, 1, 3000)]
    log, truth, _ = named(scenarios.cases(np.random.default_rng(seed), steps, 200))
    assert triggers(network_of(log)) == pairs(truth)


def test_causes_that_are_both_needed_are_one_group():
    log, truth, _ = scenarios.scenario("both-needed", 0)
    edges = network_of(log)
    assert triggers(edges) == pairs(truth)
    group = edges.query("cause_group != ''")
    assert pairs(group) == {("m0", "m8"), ("m1", "m8")}
    assert set(zip(group["cause_group"], group["group_kind"], strict=True)) == {
        ("m0 & m1", "all needed")
    }
    assert group["support"].sum() == pytest.approx(300, rel=0.05)


@pytest.fixture(scope="module")
def tangled():
    """A chain m0, m1, m2; m3 and m4 set each other off; m5 sets off m6, which flaps."""
    rng = np.random.default_rng(0)
    edges = [Edge(0, 1, 1.0, 60), Edge(1, 2, 1.0, 5), Edge(3, 4, 0.6, 30), Edge(4, 3, 0.2, 30)]
    edges.append(Edge(5, 6, 0.5, 30))
    events = spread(rng, background(rng, 10, 7, 60, 60), [*edges, Edge(6, 6, 0.6, 20)])
    log, truth, _ = named(Planted(events, edges))
    return log, truth, network_of(log)


def test_the_weaker_way_of_a_link_ranks_with_the_true_edges(tangled):
    _, truth, edges = tangled
    assert pairs(edges.head(len(truth))) == pairs(truth)


def test_a_target_that_flaps_does_not_inflate_the_probability(tangled):
    edge = tangled[2].query("source == 'm5' and target == 'm6'").squeeze()
    assert edge["probability"] == pytest.approx(0.5, abs=0.05)
    assert edge["support"] / edge["source_events"] > 0.57


def test_the_far_end_of_a_chain_is_no_group_and_says_why_it_is_no_link(tangled):
    edge = tangled[2].query("source == 'm0' and target == 'm2'").squeeze()
    assert list(edge[["relation", "cause_group", "unproven"]]) == ["", "", "other causes"]


def test_the_plain_counts_are_those_that_a_user_would_count(tangled):
    log, _, edges = tangled
    by_marker = dict(list(log.reset_index().groupby("marker")))
    for edge in edges.head(12).itertuples():
        both = by_marker[edge.source].merge(by_marker[edge.target], on="sequence_id")
        delays = (both["time_y"] - both["time_x"]).round(1)
        assert edge.followed == both["index_x"][delays.between(0, edge.within, "right")].nunique()
        assert edge.source_events == len(by_marker[edge.source])
    assert (edges.head(5)["expected"] < edges.head(5)["followed"] / 2).all()


def test_stray_times_change_no_edge_and_no_other_event(tangled):
    log = tangled[0].query("sequence_id < 'h2'").assign(time=lambda log: log["time"] + 1.7e9)
    strays = log.head(3).assign(time=[0, 12, 4e9])
    both = pd.concat([log, strays], ignore_index=True)
    clean, model = fit(log, STRUCTURE), fit(both, STRUCTURE)
    assert model.results.log.strays == 3
    assert_frame_equal(model.edges, clean.edges)
    assert len(model.continue_stream(both, 20 * DAY)) == pytest.approx(len(log) / 3, rel=0.3)


def test_a_long_tail_and_the_rest_of_a_huge_storm_are_no_strays(rng):
    storm = np.r_[rng.uniform(0, 30 * DAY, 100), 9 * DAY + rng.random(20_000)]
    for times in (rng.lognormal(0, 1.5, 2000), storm):
        assert not stray_times(pd.DataFrame({"time": times, "marker": "a"})).any()
