"""Stage 1's fast paths against naive versions, on small logs with ties and neighbours."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from lantern_core.analysis.edges import describe_edges
from lantern_core.data.log import COLUMNS, read_log, with_recurrence
from lantern_core.models.competitors import fit_kernel_cascade, fit_netrate
from lantern_core.models.hawkes.fit import fit_hawkes
from lantern_core.models.hawkes.look_back import LookBack
from lantern_core.models.hawkes.network import weighted_median
from lantern_core.models.hawkes.observation import Observation
from lantern_core.models.hawkes.pairs import Batch, find_pairs
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.models.hawkes.significance import q_values

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6), st.integers(0, 5)), min_size=1)
CHAIN = pd.DataFrame({"source": ["0", "1"], "target": ["1", "2"]})
FEW = settings(max_examples=30, deadline=None, derandomize=True)


def as_log(rows, linked=False, repeats=True):
    named = read_log(pd.DataFrame(rows, columns=COLUMNS), seed=0)
    return with_recurrence(named.with_topology(CHAIN if linked else None).log, repeats)


def all_pairs(log, look_back):
    observation = Observation.of(log, LookBack.plain(log, look_back), bins=4)
    pairs = find_pairs(Batch.of(observation, np.arange(log.marker_count)))
    return observation, pairs, np.repeat(np.arange(log.marker_count), np.diff(pairs.edge_offsets))


def possible_parents(log, event, look_back):
    """(parent, whether it is in a neighbour) for the latest strictly earlier events."""
    own = log.sequences[event]
    around = [] if log.neighbours is None else log.neighbours[[own]].indices
    for sequence in (own, *around):
        earlier = np.flatnonzero((log.sequences == sequence) & (log.clock < log.clock[event]))
        yield from ((parent, sequence != own) for parent in earlier[-look_back:])


@FEW
@given(ROWS, st.integers(1, 8), st.booleans())
def test_pairs_are_the_latest_strictly_earlier_events(rows, look_back, linked):
    log, counts, delays = as_log(rows, linked), Counter(), Counter()
    for event, marker in enumerate(log.markers):
        for parent, crosses in possible_parents(log, event, look_back):
            edge = log.markers[parent] + crosses * log.marker_count, marker
            counts[edge] += 1
            delays[edge] += log.clock[event] - log.clock[parent]
    _, pairs, targets = all_pairs(log, look_back)
    edges = list(zip(pairs.source, targets, strict=True))
    assert dict(zip(edges, pairs.occurrences, strict=True)) == counts
    totals = np.add.reduceat(
        pairs.parents * pairs.delay, pairs.pair_offsets[pairs.cell_offsets[:-1]]
    )
    np.testing.assert_allclose(totals, [delays[edge] for edge in edges], rtol=1e-5)


@FEW
@given(ROWS, st.sampled_from([0.0, 0.3, 1.0]))
def test_exposure_is_the_time_in_which_the_target_could_have_come(rows, recurrence):
    log = as_log(rows)
    log = replace(log, recurrence=recurrence * log.recurrence)
    observation, pairs, targets = all_pairs(log, 256)
    naive = defaultdict(float)
    for time, source, sequence in zip(log.times, log.markers, log.sequences, strict=True):
        end = observation.ends[sequence]
        for target in range(log.marker_count):
            came = log.times[(log.sequences == sequence) & (log.markers == target)].min(initial=end)
            fresh, whole = (
                np.diff(observation.bounds.clip(0, max(it - time, 0))) for it in (came, end)
            )
            naive[source, target] += fresh + recurrence * (whole - fresh)
    for source, target, exposure in zip(pairs.source, targets, pairs.exposure, strict=True):
        np.testing.assert_allclose(exposure, naive[source, target], atol=1e-4)


@pytest.mark.slow
@FEW
@given(ROWS, st.booleans(), st.booleans())
def test_rates_add_up_the_curves_of_the_earlier_events(rows, linked, is_stream):
    log = replace(as_log(rows, linked), is_stream=is_stream)
    process = HawkesProcess.of(fit_hawkes(log, 8), log)
    everything, nothing = (
        process.rates(log, np.full(len(process.targets), it)) for it in (True, False)
    )
    activity = process.spontaneous.activity.reshape(-1, len(process.bounds) - 1)
    for event, rate in enumerate(process.spontaneous.steady(log)):
        marker = log.markers[event]
        for parent, crosses in possible_parents(log, event, 8):
            at = np.searchsorted(process.bounds[1:-1], log.clock[event] - log.clock[parent])
            rate += process.popularity[marker] * activity[int(crosses), at]
            if (edge := process.find(log.markers[parent], marker)) >= 0:
                rate += (process.crossing if crosses else process.hazard)[edge, at]
        listed = everything.rates[everything.offsets[event] : everything.offsets[event + 1]]
        assert everything.rest[event] + listed.sum() == pytest.approx(rate, rel=1e-4)
        assert nothing.rest[event] == pytest.approx(rate, rel=1e-4)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fit", [fit_hawkes, fit_netrate, fit_kernel_cascade])
@FEW
@given(ROWS, st.booleans(), st.sampled_from([True, False, None]))
def test_any_small_log_gives_finite_figures(fit, rows, linked, repeats):
    log = as_log(rows, linked, repeats)
    fitted = fit(log, 4, tested=True)
    edges = describe_edges(fitted, log)
    del edges["direction_q_value"]
    for name, array in (edges | HawkesProcess.of(fitted, log).to_arrays()).items():
        assert np.isfinite(array).all(), name
    assert (edges["probability_low"] <= edges["probability"]).all()
    assert (edges["probability"] <= edges["probability_high"]).all()


@given(st.lists(st.integers(0, 9), min_size=1))
def test_the_median_of_equal_weights_is_the_usual_one(values):
    found = weighted_median(np.float32(values), np.ones(len(values)), 0, len(values))
    assert found == np.median(values)


@given(st.lists(st.floats(0, 1), min_size=1), st.integers(0, 20))
def test_q_values_are_scipys_with_ones_for_the_pairs_never_seen(p_values, unseen):
    expected = false_discovery_control(np.r_[p_values, np.ones(unseen)])[: len(p_values)]
    np.testing.assert_allclose(q_values(np.array(p_values), len(p_values) + unseen), expected)
