"""The Cascades page: its figures mean what they seem to, on screen and in downloads."""

import shutil

import numpy as np
import pandas as pd
import pytest

from eventlens.charts.clock import Clock
from eventlens.runs import Run
from eventlens.runs.jobs.network import load_network
from eventlens.ui.cascades.sequence import parse_events
from tests.visiting import charts, control, said, visit

slow = pytest.mark.slow
NAMES = pd.Index(["a", "b, c"])
HOURS = Clock("hours", 3600)
LOG = pd.DataFrame({"time": [pd.Timestamp("2025-03-02 03:00")], "utc_offset": -300})


def _tickets():
    """One is opened each day, and closed about ten days later."""
    rng = np.random.default_rng(0)
    days = np.arange(200).repeat(2) + np.tile([0, 9.5], 200) + rng.uniform(0, 0.3, 400)
    log = {"sequence_id": np.arange(400) // 2, "marker": ["opened", "closed"] * 200}
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D").round("s")
    return {"events": pd.DataFrame(log).assign(time=times)[days < 199.4]}


@slow
def test_a_cascade_has_one_number_and_unit_on_screen_and_in_the_download(cascades, downloaded):
    page = visit("cascades", run=cascades.id, count="40", cascade="40", source="a")
    file = downloaded("All these cascades")
    assert list(file["sequence_id"].unique()) == list(range(1, 41))
    _, dots = charts(page)["cascade"]
    assert list(dots["x"]) == pytest.approx(list(file.query("sequence_id == 40")["time_hours"]))


@slow
def test_reach_keeps_its_bars_when_a_marker_is_removed(cascades):
    page = visit("cascades", run=cascades.id, tab="Reach")
    (before,) = charts(page)["reach"]
    assert list(before["x"]) == sorted(before["x"], reverse=True)
    first, second = before["hovertext"][:2]
    assert f"{first} reaches {before['x'][0]:.2f} other markers (95% interval" in said(page)
    control(page, "Remove markers").select(first).run()
    same, without = charts(page)["reach"]
    assert (list(same["x"]), same["hovertext"]) == (list(before["x"]), before["hovertext"])
    assert without["x"][0] == 0
    assert "clearly first" not in said(page)
    assert f"from {np.mean(same['x'][1:]):.2f} to {np.mean(without['x'][1:]):.2f}" in said(page)
    control(page, "Sources").select(first).run()
    assert "no source is left" in said(page)
    control(page, "Sources").select(second).run()
    assert f"{second} reaches {without['x'][1]:.2f} other markers" in said(page)


@slow
def test_without_an_edge_there_is_no_reach(noise):
    page = visit("cascades", run=noise.id, tab="Reach")
    assert "no reach to simulate" in said(page)
    assert not charts(page)


@slow
def test_open_sequences_stand_beside_their_backtest(templates, home, downloaded):
    run = Run(shutil.copytree(templates(_tickets), home.new_run_folder()))
    page = visit("cascades", run=run.id, tab="Open sequences")
    listed, errors = (it.value for it in page.dataframe)
    file = downloaded("These sequences")
    assert list(file["sequence_id"].astype(str)) == list(listed["sequence_id"])
    assert (listed["end_low"] >= run.dataset.table()["time"].max()).all()
    assert "10 of 200 sequences are likelier open" in said(page)
    assert "Median remaining time by last step" in set(errors["method"])


@slow
def test_the_chance_of_ending_stands_apart_from_that_of_each_marker(cascades):
    log = cascades.dataset.table().sort_values("time", kind="stable")
    events = log[log["sequence_id"] == log["sequence_id"].value_counts().index[100]]
    address = {"run": cascades.id, "sequence": events["sequence_id"].iloc[0]}
    page = visit("cascades", **address, tab="A real sequence", cut=str(len(events)))
    ends = load_network(cascades).next(events)["ends"].iloc[0]
    assert f"**ends here** is **{ends:.1%}**. If it goes on:" in said(page)
    assert "Nothing more, up to the end of the log" in said(page)


@slow
def test_each_prediction_has_its_own_wait(cascades, older):
    table = visit("cascades", run=cascades.id, tab="Your own sequence", events="a").dataframe[0]
    assert table.value["wait"].nunique() > 1
    page = visit("cascades", run=older.id, tab="Your own sequence", events="2")
    assert "wait" not in page.dataframe[0].value
    assert "whichever comes" in said(page)


@slow
def test_tied_events_are_not_parted_or_put_in_order(cascades):
    log = cascades.dataset.table().sort_values("time", kind="stable")
    log["place"] = log.groupby("sequence_id", observed=True).cumcount()
    log["size"] = log.groupby("sequence_id", observed=True)["place"].transform("size")
    twin = log.query("marker == 'twin' and 1 < place < size - 2").iloc[0]
    address = {"run": cascades.id, "tab": "A real sequence", "sequence": twin["sequence_id"]}
    page = visit("cascades", **address, cut=str(twin["place"] - 1))
    assert "2 events came next, at one time and in no order" in said(page)
    assert said(page).partition("**What happened**\n")[2].splitlines()[0].endswith(": c, twin")
    page.slider[0].set_value(int(twin["place"])).run()
    assert f"so the model sees {twin['place'] + 1}." in said(page)


@slow
def test_held_out_charts_are_those_of_the_held_out_model(cascades, older):
    real, generated = charts(visit("cascades", run=cascades.id, tab="Real against generated"))[
        "sizes"
    ]
    assert real["name"] == "Real, held out"
    assert list(generated["x"]) == cascades.metrics()["realism"]["sizes"]["generated"]
    page = visit("cascades", run=older.id, tab="Real against generated")
    assert not [line for chart in charts(page).values() for line in chart if "held" in line["name"]]


@slow
def test_a_stream_goes_on_for_the_stated_span(stream, downloaded):
    visit("cascades", run=stream.id, span="2 days")
    end, times = stream.dataset.table()["time"].max(), downloaded("This continuation")["time"]
    days = (pd.to_datetime(times) - end) / pd.Timedelta(days=1)
    assert 0 < days.min() < 1.5 < days.max() <= 2
    assert "the limit here is" in said(visit("cascades", run=stream.id, span="9999d"))


@slow
def test_every_tab_works_on_a_stream(stream):
    tabs = [tab.label for tab in visit("cascades", run=stream.id, draw="cascades").tabs]
    for tab in tabs:
        marker = stream.dataset.table()["marker"].iloc[0]
        page = visit("cascades", run=stream.id, tab=tab, cut="500", events=marker)
        assert not page.error
        if tab == "Open sequences":
            assert "streams, which do not end" in said(page)
        else:
            assert page.dataframe or charts(page)
        if tab == "A real sequence":
            assert "These are events 471 to 530" in said(page)
    assert "blocks of time" in said(page)


@slow
@pytest.mark.parametrize("address", [{"tab": "A real sequence", "sequence": "x"}, {"source": "x"}])
def test_an_unknown_name_opens_nothing_else(cascades, address):
    page = visit("cascades", run=cascades.id, **address)
    assert "There is no “x” here." in said(page)
    assert not charts(page)


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("a, 2025-06-01 10:00\nb, c, 1,5\na", ["06-01 15:00", "06-01 16:30", "06-01 18:30"]),
        ("a; 2025-06-01T10:00Z\nnew, one, 2025-06-02", ["06-01 10:00", "06-02 05:00"]),
        ("a\nb, c\t3", ["03-01 05:00", "03-01 08:00"]),
    ],
)
def test_typed_dates_are_on_the_logs_own_clock(text, times):
    events = parse_events(text, NAMES, HOURS, 2.0, LOG)
    assert list(events["time"].dt.strftime("%m-%d %H:%M")) == times


@pytest.mark.parametrize(
    ("text", "clock", "message"),
    [
        ("a, soon", HOURS, "a date such as"),
        ("a, 2025-06-01", Clock(), "a number"),
        ("a, 1e30", HOURS, "more than a century"),
    ],
)
def test_a_typed_time_that_cannot_be_read_is_explained(text, clock, message):
    with pytest.raises(ValueError, match=message):
        parse_events(text, NAMES, clock, 2.0, LOG)
