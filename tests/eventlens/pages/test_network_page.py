"""The Network page: its figures mean what they seem to, on screen and in downloads."""

import html
import json
import re
import shutil
from xml.etree import ElementTree

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from streamlit.dataframe_util import convert_arrow_bytes_to_pandas_df

from eventlens.intake import write_csv
from eventlens.reports import html_report
from eventlens.runs import Run
from eventlens.runs.jobs.network import stored_truth
from eventlens.samples import CLAIMS
from eventlens.ui.text import plain
from tests.visiting import charts, control, headings, said, visit

pytestmark = pytest.mark.slow


def _claims():
    return {"events": pd.read_csv(CLAIMS.file)}


def _traps():
    """Two jobs on timers, two causes that are both needed, an edge that ends, and a stray time."""
    rng, month = np.random.default_rng(0), 30 * 86_400
    both, early, late = rng.uniform(0, month, 120), *rng.uniform(0, month / 2, (2, 120))
    hours = np.arange(0, month, 6 * 3600)
    times = {
        "*backup*": hours + rng.uniform(0, 9, len(hours)),
        "rotate": hours + rng.uniform(60, 69, len(hours)),
        "fuel": np.r_[both + rng.uniform(0, 20, 120), rng.uniform(0, month, 120)],
        "spark": np.r_[both + rng.uniform(0, 20, 120), rng.uniform(0, month, 120)],
        "fire": both + rng.uniform(50, 90, 120),
        "leak": np.r_[early, late + month / 2],
        "flood": np.r_[early + rng.uniform(20, 40, 120), -1.7e9],
    }
    seconds = pd.concat({name: pd.Series(it) for name, it in times.items()}).droplevel(1)
    dates = pd.Timestamp("2025-01-01") + pd.to_timedelta(seconds, "s")
    log = dates.dt.strftime("%Y-%m-%dT%H:%M:%S+02:00").rename_axis("marker")
    return {"events": log.reset_index(name="time")}


@pytest.fixture
def claims(templates, home):
    return Run(shutil.copytree(templates(_claims), home.new_run_folder()))


@pytest.fixture
def traps(templates, home):
    return Run(shutil.copytree(templates(_traps), home.new_run_folder()))


def spelt(table):
    """The cells of one of `page.dataframe`, where its columns put numbers into words."""
    return convert_arrow_bytes_to_pandas_df(table.proto.arrow_data.styler.display_values)


def edges_of(run):
    return pd.read_csv(run.folder / "edges.csv", dtype={"source": str, "target": str})


def score_against(page, text):
    assert control(page, "Score against it").disabled
    page.file_uploader[0].set_value(("truth.csv", text.encode(), "text/csv")).run()
    return control(page, "Score against it").click().run()


def test_the_table_and_its_download_agree_in_unit_and_rounding(cascades, downloaded):
    table = visit("network", run=cascades.id, tab="Edges").dataframe[0].value
    file = downloaded("Chosen edges")
    assert set(file["median_delay_unit"]) == {"seconds"}
    assert list(file["median_delay_hours"]) == pytest.approx(list(table["delay"]))
    assert list(file["median_delay"]) == pytest.approx(list(3600 * table["delay"]))
    for column in ("probability", "probability_low", "probability_high"):
        assert [f"{it:.1%}" for it in file[column]] == [f"{it}%" for it in table[column]]
    assert list(table["q_value"]) == pytest.approx(list(file["q_value"]))


def test_igraph_reads_the_graphml(stream, downloaded, tmp_path):
    visit("network", run=stream.id)
    (path := tmp_path / "network.graphml").write_bytes(downloaded("GraphML"))
    graph, chosen = igraph.Graph.Read_GraphML(str(path)), downloaded("Chosen edges")
    read = {
        (edge.source_vertex["label"], edge.target_vertex["label"]): edge.attributes()
        for edge in graph.es
    }
    assert graph.is_directed()
    assert len(read) == len(chosen) > 0
    for edge in chosen.itertuples():
        found = read[str(edge.source), str(edge.target)]
        assert (found["relation"], found["significant"]) == (edge.relation, edge.significant)
        assert found["weight"] == pytest.approx(edge.score)
        assert found["crossing"] == pytest.approx(edge.crossing)


def test_every_export_of_the_graph_has_the_markers_on_screen_without_an_edge(cascades, downloaded):
    page = visit("network", run=cascades.id, edges="1")
    assert "Showing 9 markers and 1 edge." in said(page)
    markers = {*"abcdefgh", "twin"}
    graph = nx.parse_graphml(downloaded("GraphML"))
    assert (set(graph), graph.number_of_edges()) == (markers, 1)
    picture = ElementTree.fromstring(downloaded("SVG"))
    assert {it.findtext("{*}title") for it in picture if it.get("class") == "node"} == markers
    (nodes,) = re.findall(r"^  nodes: (.*),$", downloaded("HTML"), re.MULTILINE)
    assert {node["name"] for node in json.loads(nodes)} == markers


def test_each_delay_has_its_own_unit_and_no_q_value_reads_as_zero(claims):
    table = visit("network", run=claims.id, tab="Edges").dataframe[0]
    cells = spelt(table).set_index(["source", "target"])
    assert cells.loc[("Submitted", "Approved"), "delay"].endswith(" seconds")
    assert cells.loc[("Approved", "Paid"), "delay"].endswith(" days")
    assert set(cells["q_value"]) == {"< 0.001"}
    assert table.value["delay"].dtype == float  # so that the column sorts by size


def test_the_counts_beside_an_edge_are_what_a_user_would_count(claims):
    page = visit("network", run=claims.id, tab="Edges", edge="Approved → Paid")
    followed, events, days = re.search(
        r"“Paid” followed (\d+) of the (\d+) events of “Approved” within (\d+) days", said(page)
    ).groups()
    times = claims.dataset.table().groupby(["marker", "sequence_id"])["time"].first()
    waits = times["Paid"] - times["Approved"]
    assert int(followed) == (waits <= pd.Timedelta(days=int(days))).sum()
    assert int(events) == len(times["Approved"])
    row = page.dataframe[0].value.set_index(["source", "target"]).loc["Approved", "Paid"]
    assert (row["followed"], row["source_events"]) == (int(followed), int(events))


def test_a_process_is_drawn_as_one_in_every_download_and_in_the_report(claims, downloaded):
    assert "and the median wait" in said(visit("network", run=claims.id))
    for file in (downloaded("SVG"), downloaded("HTML"), html_report(claims)):
        assert "100% start" in file
        assert re.search(r"\b[89](\.\d)? days", file)
    steps = nx.parse_graphml(downloaded("GraphML")).nodes
    assert steps["Submitted"]["x"] < steps["Checked"]["x"] < steps["Paid"]["x"]
    assert steps["Submitted"]["starts"] == 900
    visit("network", run=claims.id, process="false")
    assert "100% start" not in downloaded("SVG")


@pytest.mark.parametrize("run", ["cascades", "stream"])
def test_cascades_and_alarms_are_no_process(run, request):
    page = visit("network", run=request.getfixturevalue(run).id)
    assert "Draw as a process" not in [toggle.label for toggle in page.toggle]


def test_timers_strays_groups_and_unproven_pairs_are_told_on_the_page_and_in_the_report(traps):
    page = visit("network", run=traps.id, tab="Edges")
    for text in (said(page), html.unescape(html_report(traps))):
        assert "1 event was left out of the fit" in text
        assert "On a timer: “*backup*” every 6 hours, “rotate” every 6 hours." in text
        assert re.search(r"“(fuel|spark)” and “(fuel|spark)” set off “fire” together", text)
        assert "Would follow anyway: " in text
    edges, pairs = (it.value.set_index(["source", "target"]) for it in page.dataframe)
    assert edges.loc[("fuel", "fire"), "note"] == "fuel & spark: needed together"
    assert pairs.loc[("*backup*", "rotate"), "note"] == "would follow anyway"
    page = visit("network", run=traps.id, edge="*backup* → rotate")
    assert "It would follow about as often anyway" in said(page)
    markers = visit("network", run=traps.id, tab="Markers").dataframe[0].value.set_index("marker")
    assert markers["timing"].dropna().to_dict() == dict.fromkeys(
        ["*backup*", "rotate"], "on a timer, every 6 hours"
    )


def test_the_command_names_timers_and_stray_times(eventlens, traps, tmp_path):
    write_csv(_traps()["events"], file := tmp_path / "events.csv")
    printed = eventlens("network", file, "--out", traps.folder, "--model", "structure").err
    assert "1 event was left out of the fit" in printed
    assert "“rotate” every 6 hours" in printed


def test_downloads_of_changes_give_utc_and_the_files_clock(traps, downloaded):
    shown = visit("network", run=traps.id, tab="Change").dataframe[0].value["change_time"].dropna()
    changes, strengths = downloaded("Changes").dropna(), downloaded("Strengths over time")
    assert list(pd.to_datetime(changes["local_change_time"])) == list(shown) != []
    for file, name in ((changes, "change_time"), (strengths, "start"), (strengths, "end")):
        in_utc = pd.to_datetime(file[name]).dt.tz_convert(None)
        assert set(pd.to_datetime(file[f"local_{name}"]) - in_utc) == {pd.Timedelta(hours=2)}
    assert strengths["local_start"].min().startswith("2025-01-01")  # The stray time is in 1971.


def test_a_run_without_counts_shows_no_empty_column_and_says_why(format_2):
    for tab in ("Graph", "Markers", "Edges"):
        page = visit("network", run=format_2["stream"].id, tab=tab)
        assert "Its edges have no counts" in said(page)
        assert all(it.value.notna().any().all() for it in page.dataframe)
    assert "Followed" not in html_report(format_2["stream"])


@pytest.mark.parametrize(
    ("tab", "file"), [("Edges", "Chosen edges"), ("Change", "Changes"), ("Compare", "Differences")]
)
def test_no_table_gives_a_link_with_no_direction_a_cause(stream, downloaded, tab, file):
    table = visit("network", run=stream.id, tab=tab).dataframe[0]
    assert headings(table)[:3] == ["Marker", "Relation", "Other marker"]
    relations = edges_of(stream).set_index(["source", "target"])["relation"]
    for rows in (table.value, downloaded(file)):
        pairs = list(zip(rows["source"].astype(str), rows["target"].astype(str), strict=True))
        assert list(rows["relation"]) == list(relations[pairs])
        assert set(rows["relation"]) == {"triggers", "together"}


def test_a_followed_link_with_no_direction_has_no_arrow(stream):
    edges = edges_of(stream)
    for relation, sign in (("together", "↔"), ("triggers", "→")):
        edge = next(edges[edges["relation"] == relation].itertuples())
        page = visit("network", run=stream.id, tab="Change", followed=str(edge.Index))
        assert page.subheader[0].value == plain(f"{edge.source} {sign} {edge.target}")


def test_the_differences_download_names_its_two_sides(stream, downloaded):
    page = visit("network", run=stream.id, tab="Compare", compare="column sequence_id")
    file, shown = downloaded("Differences"), page.dataframe[0].value
    sides = {"first": control(page, "Value").value, "second": "All the rest"}
    for side, name in sides.items():
        assert side not in file
        assert list(file[f"strength ({name})"]) == pytest.approx(list(shown[side]), nan_ok=True)


def test_only_edges_that_trigger_have_arrows(stream, downloaded):
    visit("network", run=stream.id)
    relations = downloaded("Chosen edges")["relation"]
    picture = ElementTree.fromstring(downloaded("SVG"))
    arrows = [it.find("{*}polygon") is not None for it in picture if it.get("class") == "edge"]
    assert set(relations) == {"triggers", "together"}
    assert arrows == list(relations == "triggers")
    visit("network", run=stream.id, together="false")
    assert set(downloaded("Chosen edges")["relation"]) == {"triggers"}


@pytest.mark.parametrize("tab", ["Graph", "Edges"])
def test_an_edge_shows_its_counts_beside_the_background(stream, tab):
    edge = edges_of(stream).query("significant").iloc[0]
    page = visit("network", run=stream.id, tab=tab, edge=f"{edge['source']} → {edge['target']}")
    before, after, background = charts(page)["edge-evidence"]
    assert sum(after["y"]) > 2 * sum(before["y"])
    assert max(after["y"]) > 3 * max(background["y"])
    assert "**Triggers.** The link is beyond chance (q < 0.001)" in said(page)
    assert f"{edge['crossing']:.1%} of it crosses" in said(page)
    (examples,) = (it.value for it in page.dataframe if "excerpt" in it.value)
    assert len(examples) == 8  # though there are only four sequences.
    assert "The log lacks 1 name of the topology: stranger." in said(page)


def test_an_unknown_edge_is_named_and_no_other_is_shown(cascades):
    page = visit("network", run=cascades.id, edge="a → nobody")
    assert "There is no edge “a → nobody” here." in said(page)
    assert not charts(page)


def test_another_run_drops_the_edge_count(cascades, stream):
    page = visit("network", run=cascades.id, edges="1")
    control(page, "Run").select(stream.id).run()
    assert page.select_slider[0].value >= edges_of(stream)["significant"].sum() > 1


def test_where_nothing_passes_it_says_what_would_help(noise):
    for name in ("cascades", "network"):
        text = said(visit(name, run=noise.id))
        assert "Finer times" in text
        assert "Fewer, broader markers" in text
        assert "A topology" not in text
    assert "These are the best candidates, and none is shown to trigger" in text
    assert "Hidden: 130 markers" in text


def test_only_an_older_run_is_said_to_have_the_older_check(older, cascades):
    page = visit("network", run=older.id, edge="2 → 7")
    assert "An older check made this run’s flags" in said(page)
    assert "edge-evidence" in charts(page)
    assert "older check" not in said(visit("network", run=cascades.id))


def test_a_true_network_is_counted_listed_and_removed(cascades, downloaded):
    passed = edges_of(cascades).query("significant")
    truth = passed[["source", "target"]].iloc[1:].to_csv(index=False) + "a,nobody\ntwin,c\n"
    page = score_against(visit("network", run=cascades.id, tab="True network"), truth)
    assert "The log lacks 1 of the true network’s names: “nobody”" in said(page)
    right = len(passed) - 1
    assert control(page, "Edges").options == [f"Right ({right})", "Wrong (1)", "Missed (2)"]
    file = downloaded("Right, wrong and missed edges").set_index(["source", "target"])
    assert file.loc[tuple(passed.iloc[0][["source", "target"]]), "outcome"] == "wrong"
    assert file.loc[("a", "nobody"), "reason"] == "A name that the log lacks"

    control(page, "Yes, delete it").click().run()
    assert stored_truth(cascades) is None
    assert "truth" not in cascades.metrics()
    assert "If you know the true network" in said(page)


def test_a_refused_true_network_leaves_the_stored_one_and_is_not_kept(cascades, home):
    before = stored_truth(cascades)
    page = visit("network", run=cascades.id, tab="True network")
    files = set(home.folder.rglob("*"))
    assert score_against(page, "source,target\na,a\nb,b\n").error
    assert {it for it in home.folder.rglob("*") if it.is_file()} <= files
    pd.testing.assert_frame_equal(stored_truth(cascades), before)
