"""Scoring against a true network, and which of its rows count as edges."""

import pandas as pd
import pytest

from lantern_core import DataError, score_network

PAIRS = pd.DataFrame({"source": list("abc"), "target": list("bca")})
EDGES = PAIRS.assign(score=[3, 2, 1])


@pytest.mark.parametrize(
    "marks",
    [
        {"weight": [1, 0, 1]},
        {"weight": [0.3, 0.0, -2.5]},
        {"is_edge": [True, False, True]},
        {"Causal?": ["yes", "No", "yes"]},
        {"label": ["1", "0", "1"], "lag": [0, 1, 1]},
    ],
)
def test_a_row_marked_with_zero_is_no_edge(marks):
    assert score_network(EDGES, PAIRS.assign(**marks)) == score_network(EDGES, PAIRS.iloc[[0, 2]])


@pytest.mark.parametrize(
    "further", [{"lag": [0, 1, 0]}, {"delay": [0, 2.5, 7]}, {"n": [0, 1, 2]}, {"loop": [0, 0, 0]}]
)
def test_a_zero_in_another_kind_of_column_says_nothing(further):
    assert score_network(EDGES, PAIRS.assign(**further))["true_edges"] == 3


def test_a_network_of_zeros_alone_is_refused():
    with pytest.raises(DataError, match="no edge"):
        score_network(EDGES, PAIRS.assign(weight=0))


def test_a_true_edge_that_is_no_candidate_counts_as_a_miss():
    edges = pd.DataFrame({"source": list("aab"), "target": list("bcc"), "score": [3, 2, 1]})
    truth = pd.DataFrame({"source": list("abcc"), "target": list("bcac")})
    scores = score_network(edges, truth)
    assert scores["true_edges"] == 3
    assert scores["true_share_of_best"] == pytest.approx(2 / 3)
    assert scores["average_precision"] == pytest.approx((1 + 2 / 3) / 3)
    assert scores["top_k"][0] == pytest.approx({"k": 1, "precision": 1, "recall": 2 / 3, "f1": 0.8})
