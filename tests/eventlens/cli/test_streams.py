"""A stream of alarms on the command line: its topology, next week's file and its future."""

import io
import shutil

import pandas as pd
import pytest

from eventlens.cli import app
from eventlens.intake import write_csv
from eventlens.runs import Run
from lantern_core import ring_topology, simulate_stream

START = pd.Timestamp("2025-03-03")
FLAGS = ["--sequence", "Box", "--marker", "Trouble", "--date-order", "day-first"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An export that needs flags, the next week's, and a run on the first."""
    folder = tmp_path_factory.mktemp("alarms")
    log, _ = simulate_stream(
        markers=6, sequences=5, days=10, events=2000, crossing=0.5, flapping=0.3
    )
    times = START + pd.to_timedelta(log["time"], unit="s")
    columns = {"Trouble": "T" + log["marker"], "Box": log["sequence_id"]}
    export = pd.DataFrame({"time": times.dt.strftime("%d/%m/%Y %H:%M:%S"), **columns})
    write_csv(export[log["time"] < 8 * 86_400], folder / "first.csv")
    write_csv(export[log["time"].between(7 * 86_400, 9.9 * 86_400)][::-1], folder / "next.csv")
    write_csv(ring_topology(5), folder / "ring.csv")
    files = [folder / "first.csv", "--topology", folder / "ring.csv", "--out", folder / "run"]
    app(["network", *map(str, files), "--model", "structure", *FLAGS], standalone_mode=False)
    return folder


def table(printed):
    return pd.read_csv(io.StringIO(printed.out))


def test_a_topology_is_used_and_its_unknown_names_are_reported(eventlens, folder, file):
    metrics = Run(folder / "run").metrics()
    assert (metrics["topology"]["links"], metrics["split"]["by"]) == (5, "time")
    command = ["network", folder / "first.csv", *FLAGS, "--model", "structure", "--topology"]
    of_markers = file("source,target\nT1,T2\n")
    assert "must name sequences" in eventlens(*command, of_markers, status=2).err
    misspelt = file("source,target\nhost-1,host-2\nhost-2,host3\n")
    printed = eventlens(*command, misspelt, "--split", "sequence")
    assert "1 of the topology’s names: host3" in printed.err
    assert "On held-out sequences" in printed.err


def test_next_weeks_file_needs_no_flag_and_unknown_names_are_reported(eventlens, folder, file):
    printed = eventlens("next", folder / "run", folder / "next.csv")
    assert table(printed)["expected_time"].str.startswith("2025-03-1").all()
    assert "unknown" not in printed.err
    other = file("time,Trouble,Box\n11/03/2025 10:00:00,X,host-1\n")
    assert "knows none" in eventlens("next", folder / "run", other).err


def test_a_stream_goes_on_for_a_span(eventlens, folder):
    future = table(eventlens("generate", folder / "run", "--span", "1d", "--count", 2))
    end = Run(folder / "run").dataset.table()["time"].max()
    assert pd.to_datetime(future["time"]).between(end, end + pd.Timedelta("1D")).all()
    assert future["future"].unique().tolist() == [0, 1]
    assert "needs a unit" in eventlens("generate", folder / "run", "--span", 5, status=2).err
    assert "--count" in eventlens("generate", folder / "run", status=2).err


def test_incidents_of_next_weeks_file_come_in_the_order_of_read(eventlens, folder):
    printed = eventlens("incidents", folder / "run", folder / "next.csv", "--alone")
    assert printed.out.startswith(
        "sequence_id,time,marker,incident,is_root,parent_event,confidence"
    )
    events, read = (
        table(printed),
        table(eventlens("read", folder / "next.csv", "--as", "events", *FLAGS)),
    )
    pd.testing.assert_frame_equal(events[read.columns], read)
    assert f"{len(events):,} events are {events['is_root'].sum():,} incidents" in printed.err
    children = events.dropna()
    parents = events.take(children["parent_event"].astype(int)).set_axis(children.index)
    assert (parents["incident"] == children["incident"]).all()
    assert (parents["sequence_id"] != children["sequence_id"]).any()


def test_next_weeks_file_keeps_the_numbers_and_is_stored_once(eventlens, folder, tmp_path, file):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    first = table(eventlens("incidents", run, folder / "first.csv"))
    later = table(eventlens("incidents", run, folder / "next.csv"))
    shared = first.merge(later, on=["sequence_id", "time", "marker"])
    assert len(shared) > 100
    assert shared["incident_x"].equals(shared["incident_y"])
    assert later["incident"].max() > first["incident"].max()

    assert "continues the run’s stream" in eventlens("refresh", run, folder / "next.csv").err
    assert "already has all" in eventlens("refresh", run, folder / "next.csv").err
    assert table(eventlens("incidents", run, folder / "next.csv")).equals(later)
    whole = table(eventlens("incidents", run))
    assert whole.head(len(first)).equals(first)
    assert len(whole) == len(first) + (later["time"] > first["time"].max()).sum()

    other = file("time,Trouble,Box\n04/03/2025 10:00:00,T1,host-1\n")
    assert table(eventlens("incidents", run, other))["incident"].tolist() == [1]
    assert "nothing was added" in eventlens("refresh", run, other, status=2).err
    after_gap = file("time,Trouble,Box\n04/04/2025 10:00:00,T1,host-1\n")
    assert "missing in between" in eventlens("incidents", run, after_gap).err


def test_overlapping_exports_and_new_markers(eventlens, folder, file):
    files = [
        folder / "first.csv",
        folder / "next.csv",
        file("time,Trouble,Box\n11/03/2025 10:00:00,X,b\n"),
    ]
    printed = eventlens("incidents", folder / "run", *files, "--count-once")
    events, (first, later) = table(printed), (pd.read_csv(it) for it in files[:2])
    assert len(events) == len(first) + (later["time"] >= "11/03").sum() + 1
    assert events.loc[events["is_new"], "marker"].tolist() == ["X"]
    assert "never saw the marker of 1 event" in printed.err


def test_a_file_without_the_runs_hosts_is_warned_of(eventlens, folder, file):
    lacking = file("time,Trouble\n11/03/2025 10:00:00,T1\n")
    assert "“Box”, which this file lacks" in eventlens("incidents", folder / "run", lacking).err
    assert "lacks" not in eventlens("incidents", folder / "run", folder / "next.csv").err


def test_a_run_has_its_leaders_and_changes(folder):
    markers = pd.read_csv(folder / "run" / "markers.csv")
    assert list(markers.columns[:5]) == ["marker", "rank", "set_off", "set_off_low", "set_off_high"]
    assert markers["set_off"].is_monotonic_decreasing
    edges = pd.read_csv(folder / "run" / "edges.csv")
    assert (edges["change_q_value"].notna() == edges["relation"].notna()).all()
    assert edges.loc[edges["significant"], "crossing"].mean() == pytest.approx(0.5, abs=0.1)
