"""Incidents, on streams whose true ones are known."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.grouping import best_pause_f1, pair_f1
from lantern_core import Config, IncidentSummary, fit, load, ring_topology, simulate_stream

COLUMNS = ["sequence_id", "time", "marker"]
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
    assert found > max(0.8, best_pause_f1(later, later["incident"]) + 0.1)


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
    assert (table.groupby("incident").size()[table.loc[table["is_new"], "incident"]] == 1).all()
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
    assert not table["is_root"].tail(20_000).all()
    others = later.index[later["sequence_id"] != "host-1"]
    assert table["is_root"][others].equals(model.incidents(later)["is_root"][others])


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
    summary = IncidentSummary(table.assign(is_root=table["parent_event"].isna(), is_new=False))
    assert summary.counts == {
        "events": 6, "incidents": 3, "repeats": 2, "triggered": 1, "alone": 2, "new": 0,
    }  # fmt: skip
    assert summary.incidents.iloc[0].tolist() == [1, "power", "a", 1, 5, 4, 2, 2]
    assert summary.roots.to_numpy().tolist() == [
        ["power", 2, 5, 5 / 6, 3, 4],
        ["fan", 1, 1, 1 / 6, 0, 1],
    ]
    assert summary.flapping.to_numpy().tolist() == [["link", 3, 2, 2 / 3]]
