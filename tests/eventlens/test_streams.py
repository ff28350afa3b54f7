"""A stream of alarms on the command line: its topology, next week's file and its future."""

import io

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
