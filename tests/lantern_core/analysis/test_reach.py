"""Reach on planted networks, against the answer that listing every outcome gives."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from lantern_core import Config, fit, simulate_events

# Each edge's chance and its usual delay. H has a quick route through B and a slow one through C.
ROUTES = {("A", "B"): (0.7, 1), ("A", "C"): (0.8, 4), ("B", "H"): (0.8, 1), ("C", "H"): (0.8, 1)}
LEAVES = {("H", f"leaf {number}"): (0.9, 1) for number in range(3)}
EDGES = ROUTES | LEAVES | {("weak", "effect"): (0.3, 1), ("alike", "its effect"): (0.3, 1)}


def true_reach(source, without=None):
    edges = [edge for edge in ROUTES | LEAVES if without not in edge]
    reach = 0
    for fired in product([False, True], repeat=len(edges)):
        graph = nx.DiGraph(edge for edge, fires in zip(edges, fired, strict=True) if fires)
        graph.add_node(source)
        chances = np.array([EDGES[edge][0] for edge in edges])
        reach += np.where(fired, chances, 1 - chances).prod() * len(nx.descendants(graph, source))
    return reach


def cascade(source, rng):
    graph = nx.DiGraph()
    graph.add_node(source)
    for edge, (chance, delay) in EDGES.items():
        if rng.random() < chance:
            graph.add_edge(*edge, weight=delay * rng.uniform(0.5, 1.5))
    return nx.single_source_dijkstra_path_length(graph, source)


def fitted(sequences):
    rows = [(n, time, marker) for n, it in enumerate(sequences) for marker, time in it.items()]
    table = pd.DataFrame(rows, columns=["sequence_id", "time", "marker"])
    return fit(table, Config(model="structure"))


@pytest.fixture(scope="module")
def model():
    """Besides the cascades, something unlogged sets off three siblings in any order."""
    rng = np.random.default_rng(0)
    cascades = [cascade(source, rng) for source in ["A", "B", "C", "H", "weak", "alike"] * 400]
    return fitted(cascades + [{f"sibling {n}": rng.random() for n in range(3)} for _ in range(150)])


@pytest.fixture(scope="module")
def one_opener():
    rng = np.random.default_rng(0)
    return fitted([cascade("A", rng) for _ in range(1000)])


@pytest.mark.parametrize("without", [None, "B", "C", "H"])
@pytest.mark.parametrize("log", ["model", "one_opener"])
def test_a_removed_marker_leaves_the_other_route(request, log, without):
    reach = request.getfixturevalue(log).reach(["A"], without=[without] if without else [])
    assert reach["reach"].item() == pytest.approx(true_reach("A", without), rel=0.08)


def test_the_interval_allows_for_how_little_the_log_says(model):
    rng = np.random.default_rng(0)
    small = fitted([cascade(source, rng) for source in ["B", "H", "weak", "leaf 0"] * 40])
    wide, narrow = (it.reach(["B"]).iloc[0] for it in (small, model))
    assert wide["low"] < true_reach("B") < wide["high"]
    assert wide["reach"] - wide["low"] > 1.5 * (narrow["reach"] - narrow["low"])


def test_the_interval_allows_for_real_edges_that_show_no_direction():
    recipe = {"markers": 20, "chance": 0.5, "length": 20, "degree": 2, "seed": 1}
    model = fit(simulate_events(sequences=2000, **recipe)[0], Config(model="structure"))
    cascades = simulate_events(sequences=20_000, **recipe)[0].groupby("sequence_id")["marker"]
    true = (cascades.size() - 1).groupby(cascades.first()).mean()
    (source,) = model.edges.query("relation == 'together'")["source"]
    found = model.reach([source]).iloc[0]
    margin = found["reach"] - found["low"]
    assert found["reach"] + margin < true[source] < found["high"]


def test_a_case_takes_one_of_two_branches():
    rng = np.random.default_rng(0)
    paths = rng.choice(["abz", "acdz"], 400, p=[0.7, 0.3])
    process = fitted([dict(zip(it, rng.lognormal(0, 1, 4).cumsum(), strict=False)) for it in paths])
    ranked = process.rank_reach(["a"], without=["b"])
    assert process.results.log.stepwise
    assert ranked["reach"].item() == pytest.approx(2.3, abs=0.15)
    assert ranked["reach_without"].item() > 2.5  # The cases go by c and d.


def test_a_single_source_has_a_stable_figure(model):
    figures = [model.rank_reach(["B"], seed=seed)["reach"].item() for seed in range(4)]
    assert 0 < np.ptp(figures) < 0.01 * true_reach("B")


def test_links_with_no_direction_reach_nothing(model):
    assert "together" in set(model.edges.query("source == 'sibling 0'")["relation"])
    ranked = model.rank_reach(["sibling 0", "weak"])
    assert list(ranked["marker"]) == ["weak", "sibling 0"]
    assert list(ranked["reach"]) == pytest.approx([0.3, 0], abs=0.06)


def test_the_default_sources_are_those_of_most_reach_and_equals_are_not_ranked(model):
    ranked = model.rank_reach(top=4)
    assert list(ranked["marker"].iloc[[0, 3]]) == ["A", "H"]
    assert ranked["settled"][0]
    assert not model.rank_reach(["weak", "alike"])["settled"][0]


def test_a_removal_changes_only_the_cascades_that_met_the_marker(model):
    whole, cut = (model.rank_reach(["A", "B", "C"], without=gone) for gone in ([], ["B"]))
    assert_frame_equal(whole[["marker", "reach", "low"]], cut[["marker", "reach", "low"]])
    assert whole["reach_without"].equals(whole["reach"])
    cut = cut.set_index("marker")
    assert cut["reach_without"]["B"] == 0
    assert cut["reach_without"]["C"] == cut["reach"]["C"]
    assert cut["reach_without"]["A"] == model.reach(["A"], without=["B"])["reach"].item()
