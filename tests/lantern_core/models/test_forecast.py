"""Ranking markers, against a naive version."""

import numpy as np
import pytest
from scipy.sparse import random_array

from lantern_core.data.log import read_log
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
