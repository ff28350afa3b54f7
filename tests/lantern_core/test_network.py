"""Ranking against a naive version, and the scoring of a network."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import random_array
from scipy.stats import ks_2samp

from lantern_core import score_network
from lantern_core.data.log import read_log
from lantern_core.evaluation import ks_distance
from lantern_core.models.baselines import Counts
from lantern_core.models.forecast import TopMarkers


@pytest.mark.parametrize("factors", [[1.0], [0.0], [0.0, 0.3, 1.0]], ids=str)
def test_ranking_equals_sorting_every_marker(log, factors):
    events = read_log(log.head(400).replace({"marker": {"1": "2", "3": "2"}}), seed=0).log
    table = random_array((events.marker_count,) * 2, density=0.1, format="csr", rng=0)
    forecast = next(Counts(table, 24).forecast(events, events.followed))
    dense = forecast.weights.toarray() + np.outer(forecast.background, events.popularity)
    recurrence = np.resize(factors, events.marker_count)
    for row, event in enumerate(forecast.events):
        seen = np.unique(events.markers[event - events.positions[event] : event + 1])
        dense[row, seen] *= recurrence[seen]
    dense /= dense.sum(axis=1, keepdims=True)
    ranking = TopMarkers(events.popularity, recurrence).rank(events, forecast, 5)
    np.testing.assert_allclose(ranking.probabilities, -np.sort(-dense)[:, :5])
    following = events.markers[forecast.events + 1]
    np.testing.assert_allclose(ranking.actual, dense[np.arange(len(dense)), following])


@given(*[st.lists(st.integers(0, 9), min_size=3)] * 2)
def test_the_distance_between_samples_is_scipys(first, second):
    expected = ks_2samp(first, second, method="asymp").statistic
    assert ks_distance(np.array(first), np.array(second)) == pytest.approx(expected)


def test_a_true_edge_that_is_no_candidate_counts_as_a_miss():
    edges = pd.DataFrame({"source": list("aab"), "target": list("bcc"), "score": [3, 2, 1]})
    truth = pd.DataFrame({"source": list("abcc"), "target": list("bcac")})
    scores = score_network(edges, truth)
    assert scores["true_edges"] == 3
    assert scores["true_share_of_best"] == pytest.approx(2 / 3)
    assert scores["average_precision"] == pytest.approx((1 + 2 / 3) / 3)
    assert scores["top_k"][0] == pytest.approx({"k": 1, "precision": 1, "recall": 2 / 3, "f1": 0.8})
