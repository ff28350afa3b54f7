"""Changes, comparisons and leaders, on planted logs with the traps of real ones."""

import numpy as np
import pandas as pd
import pytest

from lantern_core import Config, DataError, compare_networks, fit, simulate_events, simulate_stream
from lantern_core.analysis import change
from lantern_core.analysis.change import time_slices
from lantern_core.data.log import read_log

COLUMNS = ["sequence_id", "time", "marker"]
DAY = 86_400
TRAPS = {"markers": 12, "sequences": 6, "events": 9000, "flapping": 0.4, "storms": 15}

pytestmark = pytest.mark.slow


def fitted(log, **settings):
    return fit(log[COLUMNS], Config(model="structure", **settings))


@pytest.fixture(scope="module")
def changing():
    log, truth = simulate_stream(changes=4, seed=2, **TRAPS)
    truth["moment"] = truth["start"].where(truth["start"] > 0, truth["end"]).replace(np.inf, np.nan)
    return fitted(log), log[COLUMNS], truth


@pytest.fixture(scope="module")
def steady():
    log, truth = simulate_stream(seed=3, **TRAPS)
    return fitted(log), log, truth


def test_changes_are_found_within_a_day_and_named(changing):
    model, log, truth = changing
    edges = truth.merge(model.edges, on=["source", "target"])
    assert (edges["change_time"].notna() == edges["moment"].notna()).all()
    assert (edges["change_time"] - edges["moment"]).abs().max() < DAY
    assert ((model.edges["change_q_value"] <= 0.05) == model.edges["change_time"].notna()).all()
    named = truth.merge(model.strengths(log).changes())
    assert named["change"].tolist()[:5] == ["appeared", "vanished", "appeared", "vanished", ""]


def test_in_a_process_a_step_that_slows_is_steady_and_one_that_dwindles_has_not_vanished():
    rng, rows = np.random.default_rng(0), []
    for case in range(1200):
        is_late, opened = case >= 600, case * DAY / 4
        checked = opened + rng.lognormal(np.log(DAY * (15 if is_late else 3)), 0.5)
        last = "refused" if rng.random() < (0.11 if is_late else 0.5) else "paid"
        rows += [(case, opened, "opened"), (case, checked, "checked")]
        rows.append((case, checked + rng.lognormal(np.log(2 * DAY), 0.3), last))
    log = pd.DataFrame(rows, columns=COLUMNS).query(f"time < {300 * DAY}")  # Some are still open.
    changes = fitted(log).strengths(log).changes().set_index("target")
    assert changes["change"].to_dict() == {"checked": "", "refused": "weaker", "paid": "stronger"}
    sides = changes.loc["refused", ["before", "after"]]
    assert list(sides) == pytest.approx([0.5, 0.11], abs=0.05)


def test_a_change_is_given_on_the_logs_own_clock(changing):
    model, log, _ = changing
    start = pd.Timestamp("2025-03-01")
    dated = fitted(log.assign(time=start + pd.to_timedelta(log["time"], unit="s")))
    seconds = (dated.edges["change_time"].dropna() - start).dt.total_seconds()
    assert sorted(seconds) == pytest.approx(sorted(model.edges["change_time"].dropna()), abs=DAY)


def test_strength_over_time_and_within_a_period(changing):
    model, log, truth = changing
    strengths, edge = model.strengths(log), truth.head(1)
    (moment,), (planted,) = edge["moment"], edge["probability"]
    course = strengths.over_time(10).merge(edge[["source", "target"]])
    before, after = course[course["end"] < moment], course[course["start"] > moment]
    assert before["strength"].max() < 0.3 * planted
    assert ((after["low"] < planted) & (planted < after["high"])).mean() > 0.6
    late = strengths.within(log["time"] > moment).merge(edge[["source", "target"]])
    assert late["strength"].item() == pytest.approx(planted, rel=0.25)


def test_a_long_log_is_thinned_with_the_same_answer(changing, monkeypatch):
    model, log, _ = changing
    whole = model.strengths(log)
    changes, leaders = whole.changes(), whole.leaders()
    monkeypatch.setattr(change, "_MOST_ROWS", 1000)
    thinned = model.strengths(log)
    assert not thinned.changes()["after"].equals(changes["after"])
    assert thinned.changes()["change"].tolist() == changes["change"].tolist()
    pd.testing.assert_frame_equal(thinned.leaders(), leaders)


def busier(log, truth):
    """From the middle on, three times the incidents."""
    early = log.groupby("incident")["time"].transform("min") < 15 * DAY
    return log[~early | (log["incident"] % 3 == 0)]


def stormier(log, truth):
    """In the last days, dense storms of all markers."""
    rng = np.random.default_rng(0)
    times = np.repeat(rng.uniform(24 * DAY, 30 * DAY, 12), 150) + rng.exponential(900, 1800)
    hosts = np.repeat(rng.choice(log["sequence_id"], 12), 150)
    storms = {"sequence_id": hosts, "time": times, "marker": rng.choice(log["marker"], 1800)}
    return pd.concat([log, pd.DataFrame(storms)])


def flappier(log, truth):
    """From the middle on, a marker that causes nothing comes in threes."""
    leaves = truth.loc[~truth["target"].isin(truth["source"]), "target"]
    late = log[log["marker"].isin(leaves) & (log["time"] > 15 * DAY)]
    rng = np.random.default_rng(0)
    repeats = [late.assign(time=late["time"] + rng.exponential(10, len(late))) for _ in range(2)]
    return pd.concat([log, *repeats])


@pytest.mark.parametrize("trap", [lambda log, truth: log, busier, stormier, flappier])
def test_steady_edges_do_not_change(steady, trap):
    edges = fitted(trap(*steady[1:])).edges
    assert edges["change_q_value"].count() >= 10
    assert edges["change_time"].count() == 0


def test_neither_a_storm_nor_a_stray_date_takes_up_the_stretches_of_time():
    calm, storm = np.linspace(0, 30 * DAY, 6000), DAY + np.linspace(0, 1, 50_000)
    table = pd.DataFrame({"time": np.r_[-365 * DAY, calm, storm], "marker": "a"})
    log = read_log(table, seed=0).log
    slices = time_slices(log)
    assert len(set(slices[(log.clock >= DAY) & (log.clock <= DAY + 1)])) <= 2
    assert len(set(slices)) >= 55


def test_cascades_that_all_start_at_zero_have_no_change(log):
    assert fitted(log).edges[["change_time", "change_q_value"]].isna().all(axis=None)


def test_periods_and_runs_differ_in_the_changed_edges_alone(changing):
    model, log, truth = changing
    early, late = log["time"] < truth["moment"].min(), log["time"] > truth["moment"].max()
    changed = sorted(truth.dropna()[["source", "target"]].to_numpy().tolist())
    of_runs = compare_networks(fitted(log[early]), log[early], fitted(log[late]), log[late])
    for compared in (model.strengths(log).compare(early, late), of_runs):
        assert (
            sorted(compared.query("differs")[["source", "target"]].to_numpy().tolist()) == changed
        )


def test_random_halves_differ_in_their_lists_but_not_beyond_noise():
    log, _ = simulate_events(markers=40, sequences=240, chance=0.5, seed=1)
    half = log["sequence_id"].astype(int) % 2 == 0
    first, second = fitted(log[half]), fitted(log[~half])
    lists = [it.edges.query("significant")[["source", "target"]] for it in (first, second)]
    assert len(lists[0].merge(lists[1])) < 0.8 * len(lists[0])
    assert not compare_networks(first, log[half], second, log[~half])["differs"].any()
    assert not fitted(log).strengths(log).compare(half)["differs"].any()


def test_what_cannot_be_compared_is_refused(steady):
    model, log, _ = steady
    strengths = model.strengths(log)
    with pytest.raises(DataError, match="share events"):
        strengths.compare(log["time"] < 9 * DAY, log["time"] > 8 * DAY)
    with pytest.raises(DataError, match="true or false for each"):
        strengths.leaders([True, False])


def test_leaders_cover_what_was_planted(steady):
    model, log, truth = steady
    markers = model.markers.set_index("marker")
    planted = (truth.groupby("source")["probability"].sum() * markers["events"]).fillna(0)
    planted = planted[markers.index]
    assert planted.between(0.9 * markers["set_off_low"], 1.1 * markers["set_off_high"]).all()
    assert markers.loc[planted.idxmax(), "rank"] == 1
    assert markers.loc[planted == 0, "rank"].nunique() == 1
    late = model.strengths(log).leaders(log["time"] > 15 * DAY)
    assert late["set_off"].sum() == pytest.approx(markers["set_off"].sum() / 2, rel=0.1)


def test_a_tie_for_first_is_shared_whatever_the_seed():
    rows = [
        (case, time, marker)
        for case in range(40)
        for time, marker in zip([0, 0, 1], "abc", strict=True)
    ]
    for seed in (0, 1):
        markers = fitted(pd.DataFrame(rows, columns=COLUMNS), seed=seed).markers
        assert markers["starts"].tolist() == [20, 20, 0]
        assert markers["rank"][0] == markers["rank"][1]
