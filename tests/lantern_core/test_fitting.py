"""Whole fits: what must not change the result, awkward logs, and stopping part of the way."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal

from lantern_core import Config, DataError, fit, fitting, load, score_network, simulate_events
from lantern_core.evaluation import ks_distance
from lantern_core.models.generator import training

QUICK = Config(epochs=2, adversarial_steps=2)
STRUCTURE = Config(model="structure")
STAGES = [value for name, value in vars(fitting).items() if name.isupper() and type(value) is str]


class Stop(Exception):
    pass


@pytest.fixture(scope="module")
def small(log):
    return log.head(600)


@pytest.fixture(scope="module")
def model(small):
    return fit(small, QUICK)


@pytest.mark.slow
def test_an_arbitrary_order_of_rows_changes_nothing(small):
    tied = small.assign(time=small["time"].round())
    orders = (
        tied.sort_values(["sequence_id", "time", "marker"]),
        tied.sample(frac=1, random_state=0),
    )
    first, second = (fit(table, QUICK) for table in orders)
    assert_frame_equal(first.edges, second.edges)
    assert first.metrics == second.metrics


@pytest.mark.parametrize("name", ["structure", "netrate", "kernel-cascade"])
def test_the_unit_of_time_changes_only_the_delays(log, name):
    plain, scaled = (
        fit(log.assign(time=log["time"] * factor), Config(model=name))
        .edges.query("significant")
        .set_index(["source", "target"])
        .sort_index()
        for factor in (1, 1000)
    )
    assert list(plain.index) == list(scaled.index)
    np.testing.assert_allclose(scaled["score"], plain["score"], rtol=1e-3)
    np.testing.assert_allclose(scaled["median_delay"], 1000 * plain["median_delay"], rtol=1e-3)


@pytest.mark.slow
def test_dates_give_delays_in_seconds_and_predictions_as_dates(small, model):
    start = pd.Timestamp("2025-01-01")
    dated = small.assign(time=start + pd.to_timedelta(small["time"], unit="h"))
    by_date = fit(dated, STRUCTURE)
    delay = 3600 * model.edges["median_delay"][0]
    assert by_date.edges["median_delay"][0] == pytest.approx(delay, rel=1e-3)
    assert start < by_date.next(dated.head(1))["expected_time"][0] < start + pd.Timedelta(hours=3)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_markers_give_no_edges(log, seed):
    noise = log.assign(marker=np.random.default_rng(seed).permutation(log["marker"]))
    assert not fit(noise, STRUCTURE).edges["significant"].any()


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["attention", "walk"])
def test_sequences_of_thousands_of_events_are_used_whole(rule):
    rng = np.random.default_rng(0)
    causes = rng.integers(5, size=(5, 1000))
    markers = np.stack([causes, causes + 5], axis=-1).reshape(5, -1)
    times = rng.exponential(np.tile([5, 0.1], (5, 1000))).cumsum(axis=1)
    table = pd.DataFrame(
        {"sequence_id": np.repeat(range(5), 2000), "time": times.ravel(), "marker": markers.ravel()}
    )
    config = Config(parent_rule=rule, epochs=1, adversarial_steps=1, look_back=16, context=8)
    long = fit(table, config)
    best = long.edges.head(5)
    assert list(best["target"].astype(int) - best["source"].astype(int)) == [5] * 5
    assert best["support"].sum() > 0.9 * causes.size
    assert len(long.causes(table)) == len(table)


def test_single_events_and_a_stray_repeat_leave_the_network(log, truth):
    singles = log.head(300).assign(sequence_id=[f"single-{n}" for n in range(300)])
    stray = log.head(1).assign(time=9.0)
    found = fit(pd.concat([log, singles, stray]), STRUCTURE)
    assert not found.metrics["log"]["repeats"]
    assert score_network(found.edges, truth)["true_share_of_best"] > 0.9


def test_padding_in_a_tiny_log_of_uneven_sequences_keeps_the_loss_finite():
    table, _ = simulate_events(markers=12, sequences=30, degree=3, length=12, seed=1)
    table = table[table.groupby("sequence_id").cumcount() <= table["sequence_id"].astype(int) % 12]
    assert fit(table, QUICK).metrics["next_event"][0]["log_likelihood"] > -5


@pytest.mark.slow
def test_imitation_stops_once_validation_shows_no_gain(small):
    reports = []
    fit(small, Config(epochs=4, adversarial_steps=1000), on_progress=reports.append)
    rounds = [it for it in reports if it.stage == fitting.IMITATION and it.validation_loss]
    assert 1 <= len(rounds) <= 5


@pytest.mark.slow
def test_imitation_brings_generated_sizes_to_the_real_ones(log):
    def distance(steps):
        cascades = fit(log, Config(epochs=1, adversarial_steps=steps)).generate(2000)
        sizes = (table["sequence_id"].value_counts() for table in (cascades, log))
        return ks_distance(*sizes)

    assert distance(1) < 0.08 < distance(0)


@pytest.mark.slow
def test_the_papers_recipe_is_imitation_alone(small):
    reports = []
    model = fit(small, Config(epochs=0, adversarial_steps=20), on_progress=reports.append)
    assert [it.step for it in reports if it.validation_loss] == [10, 20]
    assert 3 < len(model.generate(300)) / 300 < 6
    with pytest.raises(ValueError, match="would learn nothing"):
        Config(epochs=0, adversarial_steps=0)


@pytest.mark.parametrize("stage", STAGES)
def test_it_can_be_cancelled_in_every_stage(small, stage):
    def cancel(progress):
        if progress.stage == stage:
            raise Stop

    with pytest.raises(Stop):
        fit(small, replace(QUICK, epochs=1), on_progress=cancel)


@pytest.mark.slow
def test_a_resumed_fit_skips_finished_epochs_and_ends_alike(small, model, tmp_path):
    def stop(progress):
        if progress.train_loss is not None:
            raise Stop

    with pytest.raises(Stop):
        fit(small, QUICK, on_progress=stop, checkpoint=tmp_path)
    reports = []
    resumed = fit(small, QUICK, on_progress=reports.append, checkpoint=tmp_path)
    assert sum(report.train_loss is not None for report in reports) == QUICK.epochs - 1
    assert resumed.metrics == model.metrics
    assert_frame_equal(resumed.edges, model.edges)


@pytest.mark.slow
def test_the_global_random_state_is_left_alone(small):
    before = torch.get_rng_state()
    fit(small, replace(QUICK, model="lantern-rnn", epochs=1)).generate(5)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_loss_that_is_not_finite_is_reported(small, monkeypatch):
    monkeypatch.setattr(training, "LEARNING_RATE", float("inf"))
    with pytest.raises(FloatingPointError, match="no longer a finite number"):
        fit(small, QUICK)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda log: log.drop(columns="time"), "no column time"),
        (lambda log: log.head(0), "no events"),
        (lambda log: log.head(12), "At least 5 sequences"),
        (lambda log: log.assign(marker="x"), "same marker"),
        (lambda log: log.assign(time=np.inf), "finite numbers"),
    ],
)
def test_unusable_tables_are_explained(log, spoil, message):
    with pytest.raises(DataError, match=message):
        fit(spoil(log))


def test_a_changed_file_is_not_loaded(model, tmp_path):
    model.save(tmp_path)
    with (tmp_path / "weights.safetensors").open("ab") as file:
        file.write(b" ")
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path)
