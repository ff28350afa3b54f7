"""Early warnings in the dashboard and on the command line."""

import io
import shutil

import pandas as pd
import pytest

from benchmarks.precursors import hidden_rule
from eventlens.runs import Run
from tests.visiting import charts, control, said, visit

pytestmark = pytest.mark.slow
TAB = "incidents?tab=Early warnings"


def _failing():
    """Its clock is five hours behind UTC. `*m0` and `*m1` together warn of `*fail`."""
    log = hidden_rule(0, 2, 40, events=400, markers=4, hosts=3)
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(log["time"], "s")
    times = times.dt.strftime("%Y-%m-%dT%H:%M:%S-05:00")
    return {"events": log.assign(time=times, marker="*" + log["marker"])}


@pytest.fixture
def failing(templates, home):
    return Run(shutil.copytree(templates(_failing), home.new_run_folder()))


def test_the_command_and_the_tab_give_the_same_rules(failing, eventlens, downloaded):
    printed = eventlens("precursors", failing.folder, "--target", "*fail", "--within", "1d")
    assert printed.out.startswith("markers,window,precision,recall,median_lead,false_warnings,")
    rules = pd.read_csv(io.StringIO(printed.out))
    assert list(rules["markers"]) == ["*m0 & *m1"]

    app = visit(f"{TAB}&within=1d")
    assert "Choose a marker" in said(app)
    control(app, "Warn of").set_value("*fail").run()
    assert all(line in said(app) for line in printed.err.splitlines())
    pd.testing.assert_frame_equal(downloaded("The rules"), rules)
    marks = downloaded("This time line")
    later = marks[marks["is_later"]]["kind"].value_counts()
    assert later.get("False warning", 0) == rules["false_warnings"][0]
    assert later.filter(like="Failure").sum() == rules["failures"][0]
    drawn = pd.to_datetime([time for trace in charts(app)["warnings"] for time in trace["x"]])
    assert sorted(drawn) == sorted(pd.to_datetime(marks["local_time"]))


def test_both_say_when_nothing_beats_chance_or_the_horizon_is_bad(failing, eventlens):
    command = ["precursors", failing.folder, "--target", "*m3", "--within"]
    printed = eventlens(*command, "2d")
    assert len(printed.out.splitlines()) == 1
    assert "Nothing beats chance" in printed.err
    assert "Nothing beats chance" in said(visit(f"{TAB}&target=*m3&within=2d"))
    assert "needs a unit" in eventlens(*command, "2", status=2).err
    assert "too long" in said(visit(f"{TAB}&target=*m3&within=300d"))
