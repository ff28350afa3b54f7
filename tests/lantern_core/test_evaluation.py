"""Held-out figures: that nothing leaks into them, and that the baselines get their due."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import ks_2samp

from lantern_core import Config, fit, simulate_events
from lantern_core.data.log import read_log, with_recurrence
from lantern_core.data.split import HeldOut, Split
from lantern_core.evaluation import Evaluator, end_verdict, ks_distance
from lantern_core.models.baselines import gap_baselines, marker_baselines
from lantern_core.models.blend import Blend, Shares
from lantern_core.models.ends import EndBlend, EndCounts
from lantern_core.models.forecast import Forecast, TopMarkers
from lantern_core.results import Loss

STRUCTURE = Config(model="structure")


def as_log(markers, gaps=1.0):
    """From [sequences, length] markers, and the gap before each."""
    times = np.broadcast_to(gaps, markers.shape).cumsum(axis=1)
    ids = np.repeat(np.arange(len(markers)), markers.shape[1])
    table = pd.DataFrame({"sequence_id": ids, "time": times.ravel(), "marker": markers.ravel()})
    return with_recurrence(read_log(table, seed=0).log, True)


def split_and_baselines(log):
    split = Split.by_sequence(log, np.random.default_rng(0))
    top_markers = TopMarkers(log.popularity, log.recurrence)
    baselines = dict(marker_baselines(split.train, split.validation, top_markers))
    return Evaluator(split.train, split.test, top_markers), baselines


def notices_held_out_events(table, config, monkeypatch):
    """Whether any method that is tested answers differently once the held-out markers change."""
    probe, evaluate, answers = read_log(table, seed=0).log, Evaluator.evaluate, []

    def spy(evaluator, method, role, forecaster):
        forecast = next(forecaster.forecast(probe, np.arange(200)))
        answers.extend([forecast.weights.toarray(), forecast.background, forecast.gaps])
        evaluate(evaluator, method, role, forecaster)

    monkeypatch.setattr(Evaluator, "evaluate", spy)
    model = fit(table, config)
    held_out = table["sequence_id"].isin(model.test_sequences)
    if config.split == "time":
        held_out = table["time"] >= model.metrics["split"]["test_from"]
    changed = table.copy()
    changed.loc[held_out, "marker"] = table.loc[held_out, "marker"].iloc[0]
    assert fit(changed, config).metrics["next_event"] != model.metrics["next_event"]
    half = len(answers) // 2
    return not all(map(np.array_equal, answers[:half], answers[half:]))


@pytest.fixture(scope="module")
def staggered():
    table, _ = simulate_events(markers=10, sequences=100, seed=1)
    return table.assign(time=table["time"] + table["sequence_id"].astype(int))


@pytest.mark.slow
@pytest.mark.parametrize("split", ["sequence", "time"])
def test_held_out_events_shape_no_table_weight_or_baseline(staggered, split, monkeypatch):
    config = Config(epochs=1, adversarial_steps=1, split=split)
    assert not notices_held_out_events(staggered, config, monkeypatch)


def test_that_check_fails_if_the_table_sees_the_test_sequences(staggered, monkeypatch):
    honest = Split.of
    monkeypatch.setattr(Split, "of", lambda log, *more: replace(honest(log, *more), train=log))
    assert notices_held_out_events(staggered, STRUCTURE, monkeypatch)


def test_each_error_of_time_meets_the_baseline_that_suits_it():
    rng = np.random.default_rng(0)
    gaps = rng.exponential([1, 1, 10, 1, 10], (3000, 5))
    evaluator, baselines = split_and_baselines(as_log(rng.integers(5, size=gaps.shape), gaps))
    evaluator.evaluate("Popularity", "baseline", baselines["Popularity"])
    evaluator.evaluate("Model", "model", baselines["Popularity"])
    times = evaluator.time_verdicts(rng)
    assert times["squared"].baseline == "the mean gap by position"
    assert times["absolute"].baseline == "the median gap by position"
    assert times["absolute"].best == pytest.approx(5.5 * np.log(2), rel=0.1)


def test_the_marker_baselines_are_tuned_to_the_log():
    rng = np.random.default_rng(0)
    steps = (rng.integers(30, size=(200, 1)) + np.arange(12)) % 30  # The latest marker tells all,
    favourites = (rng.integers(6, size=(200, 1)) * 5) + rng.integers(5, size=(200, 12))
    noise = rng.integers(30, size=(200, 12))  # or nothing does.
    mixed = np.where(rng.random(noise.shape) < 0.6, favourites, noise)  # The whole history helps.
    tuned = [split_and_baselines(as_log(it))[1]["Decayed counts"] for it in (steps, mixed, noise)]
    assert tuned[0].fading < 0.7 < tuned[1].fading
    assert tuned[0].background < 0.05 < tuned[2].background


def test_a_longer_chain_sees_further_back_and_the_blend_takes_it_up():
    markers = np.random.default_rng(0).integers(4, size=(300, 8))
    markers[:, 3:] = np.tile(markers[:, :3], 2)[:, :5]  # Each repeats the one three steps before.
    log = as_log(markers)
    evaluator, baselines = split_and_baselines(log)
    evaluator.evaluate_baselines(baselines.items())
    poor, top_markers = evaluator.baselines[0], TopMarkers(log.popularity, log.recurrence)
    blend = Blend.tuned(poor, poor, evaluator.baselines, top_markers, HeldOut.whole(log))
    stored = replace(blend, shares=Shares.from_arrays(blend.shares.to_arrays()))
    evaluator.evaluate("Model", "model", stored)
    hits = {row.method: row.hits_at_1 for row in evaluator.method_scores()}
    assert hits["Second-order Markov"] < 0.5
    assert hits["Third-order Markov"] == pytest.approx(5 / 7 + 2 / 7 / 4, abs=0.05)
    assert not evaluator.verdict(np.random.default_rng(0)).lost_to


class Guessing(NamedTuple):
    """A forecaster of times alone, with these `gaps` for the events of one log."""

    gaps: np.ndarray

    def forecast(self, log, events):
        nothing = csr_array((len(events), log.marker_count))
        yield Forecast(events, nothing, np.ones(len(events)), np.tile(self.gaps[events], (2, 1)))


@pytest.mark.parametrize(("foreseen", "trusted"), [(3, False), (60, True)])
def test_a_few_lucky_guesses_at_long_gaps_do_not_win_the_blend(foreseen, trusted):
    """Of 60 long gaps the generator foresees some, and it foresees every short one."""
    rng, markers = np.random.default_rng(0), np.zeros((100, 21), int)
    markers[:60, 10] = 1
    usual = np.where(np.roll(markers, 1, axis=1), 1000.0, 1.0)
    log = as_log(markers, usual * rng.exponential(size=markers.shape))
    long = np.flatnonzero(log.markers == 1)
    guesses = np.roll(log.gaps, -1)
    guesses[long[np.argsort(-guesses[long])[foreseen:]]] = 1000
    baselines, generator = [it for _, it in gap_baselines(log)], Guessing(guesses)
    top_markers = TopMarkers(log.popularity, log.recurrence)
    blend = Blend.tuned(generator, baselines[0], baselines, top_markers, HeldOut.whole(log))
    short, _, of_long = blend.shares.of_gaps[:, 0]
    assert short == 1
    assert (of_long > 0.5) == trusted


def test_a_baseline_that_wins_is_named():
    markers = (np.arange(200)[:, None] + np.arange(6)) % 20
    evaluator, baselines = split_and_baselines(as_log(markers))
    evaluator.evaluate("Model", "model", baselines["Popularity"])
    for name in ("Popularity", "First-order Markov"):
        evaluator.evaluate(name, "baseline", baselines[name])
    verdict = evaluator.verdict(np.random.default_rng(0))
    assert verdict.baseline == "First-order Markov"
    assert verdict.high < 0
    assert Loss("First-order Markov", "log_likelihood") in verdict.lost_to


@pytest.mark.parametrize(("sequences", "units"), [(25, 6), (45, 10)])
def test_too_few_test_sequences_give_no_interval(sequences, units):
    metrics = fit(simulate_events(markers=10, sequences=sequences)[0], STRUCTURE).metrics
    assert metrics["split"] == {"by": "sequence", "units": units, "test_from": None}
    assert (metrics["verdict"]["low"] is None) == (units < 10)


def test_the_units_of_a_stream_are_stretches_of_time_across_its_sequences():
    log = as_log(np.zeros((3, 2000), int), np.random.default_rng(0).exponential(size=(3, 2000)))
    held_out = HeldOut.after(log, 1500)
    clock = log.clock[held_out.events + 1]
    assert clock.min() >= 1500
    assert np.array_equal(np.unique(held_out.units), np.arange(30))
    assert (np.diff(held_out.units[np.argsort(clock)]) >= 0).all()


def test_realism_is_drawn_from_the_held_out_sequences(staggered):
    model = fit(staggered, STRUCTURE)
    held_out = staggered[staggered["sequence_id"].isin(model.test_sequences)]
    gaps = held_out.groupby("sequence_id")["time"].diff().dropna()
    real = model.metrics["realism"]["gaps"]["real"]
    assert (real[0], real[-1]) == pytest.approx((gaps.min(), gaps.max()))


@pytest.mark.parametrize(("markers", "guesses"), [(20, 1), (200, 10)])
def test_few_markers_are_judged_by_the_first_guess(markers, guesses):
    table, _ = simulate_events(markers=markers, sequences=100)
    assert fit(table, STRUCTURE).metrics["verdict"]["guesses"] == guesses


def test_the_network_expects_no_gap_longer_than_the_log_has():
    """Sequences cut at an idle gap last far longer than any gap in them."""
    rng = np.random.default_rng(0)
    gaps = rng.lognormal(0, 2.5, 6000)
    columns = {"time": gaps.cumsum(), "marker": rng.integers(5, size=len(gaps))}
    table = pd.DataFrame({"sequence_id": (gaps > 20).cumsum(), **columns})
    model = fit(table, STRUCTURE)
    last = table.groupby(table["sequence_id"].astype(str))["time"].max()
    expected = model.next(table, top=1).set_index("sequence_id")["next_event_time"]
    assert (expected - last).max() < 20
    assert model.metrics["time"]["squared"]["ratio"] < 1.3


@given(*[st.lists(st.integers(0, 9), min_size=3)] * 2)
def test_the_distance_between_samples_is_scipys(first, second):
    expected = ks_2samp(first, second, method="asymp").statistic
    assert ks_distance(np.array(first), np.array(second)) == pytest.approx(expected)


def test_ends_are_scored_only_where_the_log_would_have_shown_a_next_event():
    """Tickets have three steps, a day apart. The log stops while the last ones are open."""
    days = np.arange(600)[:, None] / 10 + np.arange(3)
    columns = {"time": days.ravel(), "marker": np.tile(["open", "work", "close"], 600)}
    table = pd.DataFrame({"sequence_id": np.arange(600).repeat(3), **columns}).query("time < 60")
    log = with_recurrence(read_log(table, seed=0).log, None)
    counts, held_out = EndCounts(log), HeldOut.whole(log)

    def hasty(log, events):
        return (log.positions[events] == 1).astype(float)

    def verdict(blend):
        return end_verdict("Hasty", hasty, blend, counts, held_out, np.random.default_rng(0))

    alone = verdict(EndBlend(np.ones(1), []))
    assert 560 < alone.ends < 580  # of the 580 that closed; the 20 that were open are none
    assert [it.foreseen for it in alone.methods] == [0, *3 * [alone.ends]]
    assert alone.low > 0.6
    blended = verdict(EndBlend.from_arrays(EndBlend.tuned(hasty, counts, held_out).to_arrays()))
    assert (blended.methods[0].foreseen, blended.methods[0].false_ends) == (alone.ends, 0)
