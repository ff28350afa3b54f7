"""Incidents, on streams whose true ones are known."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.grouping import best_pause_f1, pair_f1
from lantern_core import Config, IncidentSummary, fit, load, ring_topology, simulate_stream

COLUMNS = ["sequence_id", "time", "marker"]
DAY = 86_400
STRUCTURE = Config(model="structure")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stream():
    traps = {"flapping": 0.3, "storms": 5}
    return simulate_stream(markers=10, sequences=5, days=20, events=6000, seed=1, **traps)


@pytest.fixture(scope="module")
def weeks(stream):
    """A model of the first fortnight, and the rest of the log."""
    early = stream[0]["time"] < 14 * 86_400
    return fit(stream[0].loc[early, COLUMNS], STRUCTURE), stream[0][~early].reset_index(drop=True)


def test_a_later_week_is_grouped_better_than_by_any_fixed_pause(weeks):
    model, later = weeks
    found = pair_f1(model.incidents(later[COLUMNS])["incident"], later["incident"])
    assert found > max(0.8, best_pause_f1(later, later["incident"]) + 0.05)


def test_rows_keep_their_order_and_form_trees(weeks):
    model, later = weeks
    shuffled = later[COLUMNS].sample(frac=1, random_state=0)
    table = model.incidents(shuffled)
    assert table[COLUMNS].to_numpy().tolist() == shuffled.to_numpy().tolist()
    assert (table.groupby("incident")["is_root"].sum() == 1).all()
    assert (table["is_root"] == table["parent_event"].isna()).all()
    assert table[table["is_root"]].sort_values("incident")["time"].is_monotonic_increasing
    children = table[~table["is_root"]]
    parents = table.take(children["parent_event"])
    assert (parents["incident"].to_numpy() == children["incident"]).all()
    assert (parents["time"].to_numpy() <= children["time"]).all()
    in_order = model.incidents(later[COLUMNS])["incident"]
    assert table["incident"].tolist() == in_order[shuffled.index].tolist()


def test_confidence_tells_right_roots_from_wrong(weeks):
    model, later = weeks
    table = model.incidents(later[COLUMNS])
    right = table["is_root"] != later["incident"].duplicated()
    sure = table["confidence"] > 0.9
    assert right[sure].mean() > 0.93 > right[~sure].mean()


def test_new_markers_and_hosts_are_kept(weeks):
    model, later = weeks
    renamed = later[COLUMNS].replace({"marker": {"3": "unheard of"}})
    table = model.incidents(renamed.assign(sequence_id="new " + later["sequence_id"]))
    assert (table["is_new"] == (later["marker"] == "3")).all()
    assert not table.loc[table["is_new"], "link"].isin(["edge", "repeat"]).any()
    assert table["is_root"].mean() < 0.8
    new = IncidentSummary(table).new_markers
    assert new.to_numpy().tolist() == [["unheard of", table["is_new"].sum()]]


def test_a_cause_and_its_effect_at_one_time_are_one_incident(weeks, stream):
    model, later = weeks
    source, target = stream[1].nsmallest(1, "delay").iloc[0][["source", "target"]]
    tied = pd.DataFrame(
        {"sequence_id": "host-1", "time": 15 * 86_400.0, "marker": [target, source]}
    )
    table = model.incidents(pd.concat([tied, later[COLUMNS]]))
    assert table["parent_event"][0] == 1


@pytest.mark.parametrize("width", [0, 1])
def test_a_storm_is_grouped_and_leaves_other_hosts_alone(weeks, width):
    rng = np.random.default_rng(0)
    markers = rng.choice(weeks[0].markers["marker"], 20_000)
    storm = {"sequence_id": "host-1", "time": 2e6 + width * rng.random(20_000), "marker": markers}
    model, later = weeks[0], weeks[1][COLUMNS]
    table = model.incidents(pd.concat([later, pd.DataFrame(storm)]))
    assert table["confidence"].between(0, 1).all()
    assert table["incident"].tail(20_000).nunique() == 1
    others = later.index[later["sequence_id"] != "host-1"]
    assert (table["is_root"][others] == model.incidents(later)["is_root"][others]).mean() > 0.99


def alarms(times, markers, host="host-1", **columns):
    return pd.DataFrame({"sequence_id": host, "time": times, "marker": markers, **columns})


def test_storms_of_every_speed_are_whole_and_apart(weeks):
    model, later = weeks
    rng = np.random.default_rng(0)
    starts = 15.5 * DAY + np.array([0, 4 * 3600, DAY, 2 * DAY])
    times = starts[:, None] + rng.uniform(0, [[0.1], [5], [100], [900]], (4, 60))
    storms = alarms(times.ravel(), rng.choice(model.markers["marker"], times.size))
    table = model.incidents(pd.concat([storms, later[COLUMNS]])).head(len(storms))
    assert pair_f1(table["incident"], pd.Series(np.arange(len(storms)) // 60)) > 0.95


def test_a_file_of_one_storm_is_one_incident(weeks):
    storm = alarms(np.linspace(0, 8, 22), np.resize(weeks[0].markers["marker"], 22))
    assert set(weeks[0].incidents(storm)["incident"]) == {1}


def test_copies_and_ties_join_and_equal_roots_are_named(weeks):
    table = weeks[0].incidents(alarms([5.0, 5, 5, 9e5], ["x", "y", "x", "z"]))
    assert table["incident"].tolist() == [1, 1, 1, 2]
    assert table["link"].tolist() == ["root", "tie", "copy", "root"]
    assert table["root_chance"].tolist() == [0.5, 0.5, 0, 1]
    assert IncidentSummary(table).incidents["likely_roots"].tolist() == [2, 1]


def test_of_tied_markers_the_root_is_the_one_that_only_ever_opens(weeks):
    times = np.arange(20)[:, None] * DAY + [0, 0, 10, 20]
    table = weeks[0].incidents(alarms(times.ravel(), ["alarm", "fault", "alarm", "alarm"] * 20))
    incidents = IncidentSummary(table).incidents
    assert incidents[["root", "likely_roots"]].to_numpy().tolist() == [["fault", 1]] * 20


@pytest.mark.parametrize(("marker", "every"), [("0", 120), ("fan", 30)])
def test_an_alarm_that_flaps_for_days_is_standing_and_holds_nothing_open(weeks, marker, every):
    model, later = weeks
    flapping = alarms(np.arange(14 * DAY, 20 * DAY, every), marker)
    summary = IncidentSummary(model.incidents(pd.concat([later[COLUMNS], flapping])))
    assert summary.standing[["marker", "sequence_id"]].to_numpy().tolist() == [[marker, "host-1"]]
    assert (summary.incidents["end"] - summary.incidents["start"]).max() < DAY
    assert pair_f1(summary.events["incident"].head(len(later)), later["incident"]) > 0.75
    assert IncidentSummary(model.incidents(later[COLUMNS])).standing.empty


def test_times_of_clearing_join_only_where_they_say_something(weeks):
    model, later = weeks
    rng = np.random.default_rng(0)
    stops = np.arange(20) * 2.0 * DAY
    ends = stops + rng.uniform(2, 4, 20) * 3600
    log = alarms(np.r_[stops, ends], np.repeat(["stop", "go"], 20), cleared=np.r_[ends, ends])
    assert model.incidents(log)["incident"].tolist() == [*range(1, 21)] * 2
    assert model.incidents(log[COLUMNS])["incident"].nunique() > 30

    at_random = later[COLUMNS].assign(cleared=later["time"] + rng.exponential(1800, len(later)))
    assert not (model.incidents(at_random)["link"] == "active").any()


def test_a_later_file_continues_the_stream_wherever_it_is_cut(weeks):
    model, log = weeks[0], weeks[1].sort_values("time", ignore_index=True)
    whole = model.incidents(log[COLUMNS])
    cut = whole[whole["incident"] == whole["incident"].mode()[0]].index[-1]
    log = log[COLUMNS].assign(cleared=log["time"] + 1)
    earlier = model.incidents(log[:cut].assign(cleared=log["cleared"][: cut - 5]))
    stream = model.incidents(log[cut - 50 :], after=earlier)
    assert stream[[*COLUMNS, "cleared"]].to_numpy().tolist() == log.to_numpy().tolist()
    assert stream["incident"][:cut].equals(earlier["incident"])
    assert stream["incident"][cut] in set(earlier["incident"])
    assert pair_f1(stream["incident"][cut:], whole["incident"][cut:]) > 0.99
    assert stream.loc[stream["is_root"], "incident"].tolist() == [
        *range(1, stream["incident"].max() + 1)
    ]
    pd.testing.assert_frame_equal(model.incidents(log, after=stream), stream)


def test_a_further_copy_and_a_late_cause_join_the_incident_that_is_there(weeks):
    earlier = weeks[0].incidents(alarms(100.0 + np.arange(10), [*"abcdefghij"]))
    stream = weeks[0].incidents(alarms([100.0, 100, 99], [*"aak"]), after=earlier)
    assert stream["link"].tolist()[10:] == ["copy", "late"]
    assert (set(stream["incident"]), stream["is_root"].sum()) == ({1}, 1)


@pytest.mark.parametrize(
    ("severities", "mildest_first"),
    [
        (["Major", "CRITICAL", "Minor", "Warning"], ["Warning", "Minor", "Major", "CRITICAL"]),
        (["Highest", "High", "Low"], ["Low", "High", "Highest"]),
        (["P1", "P1", "P1", "P3"], ["P3", "P1"]),
        ([1, 3, 3, 3, 2], ["3", "2", "1"]),
        ([3, 3, 3, 12], ["3", "12"]),
    ],
)
def test_an_incident_has_its_worst_severity(weeks, severities, mildest_first):
    log = alarms(0.0, [f"x{it}" for it in range(len(severities))], Priority=severities)
    summary = IncidentSummary(weeks[0].incidents(log))
    assert summary.severities == mildest_first
    assert summary.incidents["severity"].tolist() == mildest_first[-1:]


def test_a_bad_week_is_not_one_incident(stream):
    """A marker flaps a few times a day, but only in one week of each host."""
    rng = np.random.default_rng(0)
    hosts = np.repeat(np.arange(5), 25)
    starts = (3 * hosts + rng.uniform(0, 7, len(hosts))) * 86_400
    bursts = {
        "sequence_id": np.repeat(stream[0]["sequence_id"].unique()[hosts], 4),
        "time": (starts[:, None] + rng.exponential(20, (len(hosts), 4)).cumsum(axis=1)).ravel(),
        "marker": "fan",
    }
    log = pd.concat([stream[0][COLUMNS], pd.DataFrame(bursts)])
    fans = fit(log, STRUCTURE).incidents(log).query("marker == 'fan'")
    assert pair_f1(fans["incident"], pd.Series(np.arange(len(fans)) // 4)) > 0.9


def test_incidents_cross_a_saved_topology(tmp_path):
    log, _ = simulate_stream(markers=6, sequences=8, days=40, events=1500, crossing=0.7)
    fit(log[COLUMNS], STRUCTURE, topology=ring_topology(8)).save(tmp_path)
    table = load(tmp_path).incidents(log[COLUMNS])
    assert pair_f1(table["incident"], log["incident"]) > 0.8
    assert IncidentSummary(table).incidents["sequences"].max() > 2


def test_the_summary_of_a_small_table():
    rows = [
        ("b", 9.0, "fan", 2, None),
        ("a", 1.0, "power", 1, None),
        ("a", 2.0, "link", 1, 1),
        ("b", 4.0, "link", 1, 2),
        ("b", 5.0, "link", 1, 3),
        ("a", 20.0, "power", 3, None),
    ]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "incident", "parent_event"])
    is_root = table["parent_event"].isna()
    flags = {
        "is_root": is_root,
        "root_chance": 1.0 * is_root,
        "is_new": False,
        "is_standing": False,
    }
    summary = IncidentSummary(table.assign(**flags, cleared=[10, 3, None, 8, 6, 21]))
    assert summary.counts == {
        "events": 6, "incidents": 3, "repeats": 2, "triggered": 1, "alone": 2, "new": 0,
    }  # fmt: skip
    assert summary.incidents.iloc[0].tolist()[:-1] == [1, "power", "a", 1, 5, 4, 2, 2, 1, False]
    assert summary.incidents["cleared"].fillna(-1).tolist() == [-1, 10, 21]
    assert summary.fixed_pauses([0.5, 4]).to_numpy().tolist() == [
        [0.5, 6, 1, 0, 1, 0],
        [4, 3, 3, 5, 1, 1],
    ]
    assert summary.roots.to_numpy().tolist() == [
        ["power", 2, 5, 5 / 6, 3, 4],
        ["fan", 1, 1, 1 / 6, 0, 1],
    ]
    assert summary.flapping.to_numpy().tolist() == [["link", 3, 2, 2 / 3]]
