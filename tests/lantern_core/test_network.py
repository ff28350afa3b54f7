"""Stage 1's fast paths against naive versions, and the scoring of a network."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import random_array
from scipy.stats import ks_2samp

from lantern_core import score_network
from lantern_core.analysis.significance import lowest_cut
from lantern_core.data.reading import COLUMNS, read_log
from lantern_core.data.recurrence import with_recurrence
from lantern_core.evaluation.realism import ks_distance
from lantern_core.models.baselines import Counts
from lantern_core.models.forecast import TopMarkers
from lantern_core.models.hawkes.pairs import find_pairs

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6), st.integers(0, 5)), min_size=1)
BOUNDS = np.array([0, 1.5, 3.5, 7])


def as_log(rows):
    return read_log(pd.DataFrame(rows, columns=COLUMNS), seed=0).log


def sequences_of(log):
    events = list(zip(log.times, log.markers, strict=True))
    return [events[start:stop] for start, stop in zip(log.offsets, log.offsets[1:], strict=False)]


@given(ROWS, st.integers(1, 8))
def test_pairs_are_the_latest_strictly_earlier_events(rows, look_back):
    log, naive = as_log(rows), Counter()
    for events in sequences_of(log):
        for time, marker in events:
            earlier = [event for event in events if event[0] < time][-look_back:]
            naive.update((source, marker, time - then) for then, source in earlier)
    pairs = find_pairs(log, True, look_back, BOUNDS)
    ends = (np.repeat(end, np.diff(pairs.offsets)) for end in (pairs.source, pairs.target))
    assert Counter(zip(*ends, pairs.delay, strict=True)) == naive


@given(ROWS, st.booleans())
def test_exposure_is_the_time_in_which_the_target_could_have_come(rows, repeats):
    log, naive = with_recurrence(as_log(rows), repeats), defaultdict(lambda: np.zeros(3))
    for events in sequences_of(log):
        arrivals = {} if repeats else {marker: time for time, marker in events}
        for time, source in events:
            for target in range(log.marker_count):
                watched = arrivals.get(target, events[-1][0]) - time
                naive[source, target] += np.diff(np.minimum(BOUNDS, max(watched, 0)))
    pairs = find_pairs(log, repeats, 256, BOUNDS)
    for source, target, exposure in zip(pairs.source, pairs.target, pairs.exposure, strict=True):
        np.testing.assert_allclose(exposure, naive[source, target], atol=1e-4)


@pytest.mark.parametrize("factors", [[1.0], [0.0], [0.0, 0.3, 1.0]], ids=str)
def test_ranking_equals_sorting_every_marker(log, factors):
    events = read_log(log.head(400).replace({"marker": {"1": "2", "3": "2"}}), seed=0).log
    table = random_array((events.marker_count,) * 2, density=0.1, format="csr", rng=0)
    (forecast,) = Counts(table, 24).forecast(events, events.followed)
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


def test_the_cut_keeps_the_most_edges_within_five_percent_of_chance_finds():
    observed = np.arange(1.0, 61)
    assert lowest_cut(observed, np.array([5.5, 6.5]), copies=1) == 1  # (1 + 2) / 60
    assert lowest_cut(observed, np.array([5.5, 6.5, 7.5]), copies=1) == 7  # (1 + 1) / 54
    assert lowest_cut(observed[:19], np.array([]), copies=1) == np.inf  # (1 + 0) / 19


def test_a_true_edge_that_is_no_candidate_counts_as_a_miss():
    edges = pd.DataFrame({"source": list("aab"), "target": list("bcc"), "score": [3, 2, 1]})
    truth = pd.DataFrame({"source": list("abcc"), "target": list("bcac")})
    scores = score_network(edges, truth)
    assert scores["true_edges"] == 3
    assert scores["true_share_of_best"] == pytest.approx(2 / 3)
    assert scores["average_precision"] == pytest.approx((1 + 2 / 3) / 3)
    assert scores["top_k"][0] == pytest.approx({"k": 1, "precision": 1, "recall": 2 / 3, "f1": 0.8})
