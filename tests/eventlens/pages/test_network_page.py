"""The Network page: its figures mean what they seem to, on screen and in downloads."""

import json
import re
from xml.etree import ElementTree

import igraph
import networkx as nx
import pandas as pd
import pytest

from eventlens.runs.jobs.network import stored_truth
from eventlens.ui.text import plain
from tests.visiting import charts, control, headings, said, visit

pytestmark = pytest.mark.slow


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
    assert len(page.dataframe[-1].value) == 8  # Examples, though there are only four sequences.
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
