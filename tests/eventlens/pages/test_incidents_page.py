"""The Incidents page, and the Network page's periods, changes, comparisons and leaders."""

import re
import shutil

import pandas as pd
import pytest

from eventlens.intake import csv_bytes
from eventlens.reports import network as reports
from eventlens.runs import Run
from eventlens.runs.jobs.network import (
    attach_truth,
    load_network,
    results,
    stored_truth,
    truth_warning,
)
from lantern_core import simulate_stream
from tests.visiting import charts, control, said, visit

pytestmark = pytest.mark.slow


def _changing():
    """Its clock is five hours behind UTC. The first edge appears, and the second vanishes."""
    log, truth = simulate_stream(markers=6, sequences=4, events=4000, changes=2, flapping=0.3)
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(log["time"], "s")
    columns = {
        "time": times.dt.strftime("%Y-%m-%dT%H:%M:%S-05:00"),
        "host": log["sequence_id"],
        "alarm": "*A" + log["marker"],
        "site": log["sequence_id"].isin(["host-1", "host-2"]).map({True: "East", False: "West"}),
    }
    return {"events": pd.DataFrame(columns), "truth": "*A" + truth[["source", "target"]]}


@pytest.fixture
def alarms(templates, home):
    return Run(shutil.copytree(templates(_changing), home.new_run_folder()))


def test_the_page_agrees_with_its_downloads(alarms, downloaded):
    app = visit("incidents")
    events, listed = downloaded("Every event with its incident"), downloaded("These incidents")
    assert f"{len(events):,} alarms are {len(listed):,} incidents" in said(app)
    assert csv_bytes(events[["incident"]]) == csv_bytes(
        load_network(alarms).incidents(alarms.dataset.table())[["incident"]]
    )
    largest = downloaded("This incident’s events")
    assert len(largest) == events["incident"].value_counts().max() == listed["events"][0]
    (traces,) = charts(app).values()
    assert sum(len(trace["x"]) for trace in traces[2:]) == len(largest)
    tree = [line.split("*A")[1].split("  × ") for line in app.code[0].value.splitlines()]
    counts = {f"*A{name}": int(count[0]) if count else 1 for name, *count in tree}
    assert counts == largest["marker"].value_counts().to_dict()
    start = app.dataframe[0].value["start"].iloc[0]
    assert pd.Timestamp(largest["local_time"].min()) == start
    assert pd.Timestamp(largest["time"].min()) == start.tz_localize("-05:00")

    visit("incidents?tab=Root markers")
    assert downloaded("Root markers")["events"].sum() == len(events)
    visit("incidents?tab=Flapping")
    assert (downloaded("Flapping markers")["share"] > 0.3).sum() == 2


def test_incidents_are_found_by_marker_size_date_and_number(alarms, downloaded):
    visit("incidents?search=*a4&period=2025-01-05&period=2025-01-08&order=Oldest")
    events, listed = downloaded("Every event with its incident"), downloaded("These incidents")
    assert listed["incident"].isin(events.loc[events["marker"] == "*A4", "incident"]).all()
    assert listed["start"].is_monotonic_increasing
    assert set(listed["start"].str[8:10]) == {"05", "06", "07"}
    visit("incidents?least=3")
    assert downloaded("These incidents")["events"].min() == 3
    for address in ("search=%2317", "incident=17"):
        assert visit(f"incidents?{address}").subheader[0].value.startswith("Incident 17")
    assert "No incident fits" in said(visit("incidents?search=nothing"))


def test_an_upload_is_grouped_kept_and_flagged_where_new(alarms, home):
    later = _changing()["events"].head(200).replace("*A0", "Smoke")
    app = visit("incidents?incident=17")
    for _ in range(2):
        app.file_uploader[0].set_value([("week.csv", csv_bytes(later), "text/csv")]).run()
        assert "200 alarms are" in said(app)
    assert "“Smoke”" in said(app)
    assert "Read 200 events" in said(app)
    (stored,) = home.datasets()
    assert app.query_params.keys() == {"run", "file"}
    assert "200 alarms are" in said(visit(f"incidents?run={alarms.id}&file={stored.id}"))


def test_filters_are_exact_and_use_clearing_and_severity(alarms, home, downloaded):
    rows = [
        ("01 00:00", "1", "*A0", "01 05:00", "Minor"),
        ("02 00:00", "11", "*A0", "02 00:01", "Critical"),
        ("02 00:00", "11", "*A00", "02 00:01", "Minor"),
        ("03 00:00", "21", "*A00", "03 01:00", "Major"),
    ]
    later = pd.DataFrame(rows, columns=["time", "host", "alarm", "cleared", "Severity"])
    later[["time", "cleared"]] = "2025-03-" + later[["time", "cleared"]] + ":00-05:00"
    app = visit("incidents")
    app.file_uploader[0].set_value([("week.csv", csv_bytes(later), "text/csv")]).run()

    def hosts(query):
        visit(f"incidents?file={home.datasets()[0].id}&{query}")
        return downloaded("These incidents")["sequence_id"].astype(int).tolist()

    assert hosts("sequence=1") == hosts("search=1") == hosts("lasted=2h") == [1]
    assert hosts("marker=*A0&order=Longest active") == [1, 11]
    assert hosts("severity=Major&order=Worst") == [11, 21]


def test_an_upload_continues_the_stream_until_it_is_removed(alarms, downloaded):
    visit("incidents")
    before, own = downloaded("Every event with its incident"), _changing()["events"]
    flapping = pd.date_range("2025-02-01", "2025-02-04", freq="min", tz="-05:00")
    flapping = pd.DataFrame({"time": flapping.astype("str"), "host": "host-1", "alarm": "*A1"})
    later = csv_bytes(pd.concat([own.sort_values("time").tail(50), flapping]))
    app = visit("incidents?tab=Standing")
    app.file_uploader[0].set_value([("week.csv", later, "text/csv")]).run()
    assert "1 standing alarm, with 4,321 events" in said(app)

    app = visit("incidents?tab=Later files")
    after = downloaded("Every event with its incident")
    assert "4,321 new events, and 50 that it had count once" in said(app)
    assert after["incident"].head(len(before)).equals(before["incident"])
    assert after["incident"][len(before) :].min() == before["incident"].max() + 1
    text = "".join(reports.results(alarms))
    assert "standing alarm" in text
    assert "host-" not in text
    control(app, "Yes, remove them").click().run()
    assert f"{len(before):,} alarms are" in said(app)


def test_a_fixed_pause_stands_beside_the_grouping(alarms):
    app = visit("incidents?tab=Fixed pause")
    log = alarms.dataset.table().sort_values("time")
    gaps = log.groupby("sequence_id")["time"].diff()
    count = (~(gaps <= pd.Timedelta("10min"))).sum()
    assert f"pause of over 10 minutes would give {count:,}." in said(app)
    assert app.dataframe[0].value["incidents"][2] == count
    assert "A pause of 10 minutes" in "".join(reports.results(alarms))


def test_an_upload_that_the_model_refuses_is_not_stored(alarms, home):
    numbered = _changing()["events"].head(200).assign(time=range(200))
    app = visit("incidents")
    app.file_uploader[0].set_value([("week.csv", csv_bytes(numbered), "text/csv")]).run()
    assert "plain numbers" in app.error[0].value
    assert not home.datasets()


def test_every_time_that_is_shown_or_stored_is_on_the_files_clock(alarms, downloaded):
    shown = visit("cascades", span="2 days").dataframe[0].value["time"]
    assert list(pd.to_datetime(downloaded("This continuation")["local_time"])) == list(shown)
    start = pd.Timestamp(results(alarms).split.test_from) - pd.Timedelta(hours=5)
    assert f"from {start:%Y-%m-%d %H:%M} on" in said(visit("cascades?tab=Prediction quality"))
    edges = pd.read_csv(alarms.folder / "edges.csv").dropna(subset="change_time")
    local = pd.to_datetime(edges["local_change_time"]).dt.tz_localize("-05:00")
    assert len(edges) == 2
    assert list(local) == list(pd.to_datetime(edges["change_time"]))


def test_the_report_names_no_sequence_and_no_value_of_a_further_column(alarms):
    attach_truth(alarms, pd.DataFrame({"source": ["*A0", "host-1"], "target": ["*A1", "East"]}))
    text = "".join(reports.results(alarms))
    assert "largest incidents" in text
    assert "The log lacks 2 of the true network’s names." in text
    assert not re.search("host-|East|West", text)


def test_rows_marked_with_zero_are_neither_stored_nor_scored_as_true(alarms):
    truth = pd.DataFrame({"source": "*A0", "target": ["*A1", "*A2", "X"], "weight": [1, 0, 0]})
    assert truth_warning(truth, alarms.dataset.table()) == ""
    attach_truth(alarms, truth)
    assert results(alarms).truth.true_edges == len(stored_truth(alarms)) == 1


def test_changes_are_listed_and_a_period_hides_what_was_not_at_work(alarms):
    appearing, vanishing = _changing()["truth"].head(2).to_numpy().tolist()
    app = visit("network?tab=Change")
    assert "2 changed by more than noise" in said(app)
    kinds = app.dataframe[0].value.head(2).set_index("change")[["source", "target"]]
    assert kinds.loc[["appeared", "vanished"]].to_numpy().tolist() == [appearing, vanishing]

    app = visit("network?tab=Edges")
    control(app, "Period").set_range("2025-01-01", "2025-01-07").run()
    early = app.dataframe[0].value[["source", "target"]].to_numpy().tolist()
    assert (appearing in early, vanishing in early) == (False, True)
    assert app.query_params["period"] == ["2025-01-01", "2025-01-07"]


def test_comparisons_say_what_exceeds_noise(alarms, templates, home):
    assert "2 differ by more" in said(visit("network?tab=Compare"))
    assert "none differs" in said(visit("network?tab=Compare&compare=column site"))
    again = Run(shutil.copytree(templates(_changing), home.new_run_folder()))
    assert "none differs" in said(visit(f"runs?runs={alarms.id}&runs={again.id}"))


def test_a_link_to_an_unknown_row_says_that_another_is_shown(alarms):
    for address in ("incidents?incident=999999", "network?tab=Change&followed=x"):
        assert "so the first is shown" in said(visit(address, run=alarms.id))


def test_leaders_of_each_value_add_up(alarms, downloaded):
    totals = {}
    for group in ("East", "West", ""):
        app = visit(f"network?tab=Leaders&within=column site&group={group}")
        totals[group] = downloaded("Leaders").set_index("marker")["set_off"]
    assert sorted(app.dataframe[0].value["part"]) == ["East", "West"]
    stored = pd.read_csv(alarms.folder / "markers.csv", index_col="marker")["set_off"]
    for total in (totals["East"] + totals["West"], totals[""]):
        assert total[stored.index].tolist() == pytest.approx(stored.tolist())


@pytest.mark.parametrize("run", ["older", "noise"])
def test_old_and_empty_runs_open_everywhere(run, request):
    found = request.getfixturevalue(run)
    tabs = ["network?tab=Change", "network?tab=Compare", "network?tab=Leaders", "incidents?"]
    pages = [visit(f"{address}&run={found.id}") for address in tabs]
    assert not any(app.error for app in pages)
    assert ("An earlier release" if run == "older" else "Hardly any") in said(pages[-1])
