import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from eventlens.charts.network import selection
from eventlens.charts.network.export import to_graphml
from eventlens.charts.network.scene import lay_out

NAMES = pd.Index(["<a & b>", "bell\a", "c", "d", "e"])


@pytest.fixture
def edges():
    ends = [(0, 1), (3, 4), (0, 2), (2, 3)]
    table = pd.DataFrame([NAMES[list(pair)] for pair in ends], columns=["source", "target"])
    figures = dict.fromkeys(["score", "support", "probability", "median_delay"], (4.0, 3, 2, 1))
    table = table.assign(
        significant=True, standing="triggers", **{name: list(it) for name, it in figures.items()}
    )
    return selection.ranked(selection.numbered(table, NAMES), "score", ("triggers",))


def test_top_k_keeps_each_markers_strongest(edges):
    assert list(selection.strongest(edges, 4, per_marker=1)["head"]) == [1, 4, 3]


def test_a_neighbourhood_grows_either_way_by_depth(edges):
    found = [sorted(selection.neighbourhood(edges, 2, depth, most=9)) for depth in (1, 2)]
    assert found == [[0, 2, 3], [0, 1, 2, 3, 4]]


def test_the_readable_part_stays_connected(edges):
    assert list(selection.readable_part(edges, 3)) == [0, 1, 2]


def test_the_readable_part_has_the_edges_that_passed_before_any_candidate(edges):
    edges["standing"] = ["together", "together", "candidate", "candidate"]
    assert list(selection.readable_part(edges, 4)) == [0, 1, 3, 4]


def test_the_layout_is_the_same_each_time_and_keeps_markers_apart(edges):
    first, second = (lay_out(np.arange(5), list(NAMES), edges).points for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert np.sort(np.linalg.norm(first[:, None] - first, axis=-1))[:, 1].min() > 40


def test_graphml_holds_any_name(edges):
    markers = pd.DataFrame({"marker": NAMES, "events": 1, "influence": 1.0})
    graph = nx.read_graphml(io.BytesIO(to_graphml(edges, markers)))
    assert graph["<a & b>"]["bell\\x07"]["weight"] == 4
    assert graph.number_of_edges() == 4
