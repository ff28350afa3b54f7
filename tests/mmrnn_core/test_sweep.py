import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from pandas.testing import assert_frame_equal

from eventlens_base.storage import Checkpoint
from mmrnn_core import Config, fit, simulate_orders
from mmrnn_core.evaluation.errors import HeldOut, Score
from mmrnn_core.models.predictor import HasKappa, offered
from mmrnn_core.models.recurrent.training import train
from mmrnn_core.sweep import Outcome, Trial, _one_thread, plan, prepare, run_trials, summarise


def outcome(trial, validation_error, error):
    errors = error + np.random.default_rng([*trial.key.encode()]).normal(0, 0.01, 200)
    held_out = HeldOut(np.arange(200), np.arange(200) % 9, None)
    return Outcome(trial, Score(validation_error, errors), held_out, [])


@pytest.mark.slow
@pytest.mark.parametrize("planted", [0, 0.5])
def test_a_sweep_finds_the_planted_kappa(planted):
    prepared = prepare(simulate_orders(customers=500, kappa=planted), Config(epochs=6))
    # No recommendation depends on the exchangeable model.
    trials = [trial for trial in plan([0.5, 2], [1], seeds=1) if trial.model != "exchangeable"]
    summary = summarise(run_trials(prepared, trials))
    best = summary.recommendation
    assert best["kappa"] == planted
    assert best["gap_statement"].startswith("The gap matters") == (planted > 0)
    assert (best["against_lstm"]["high"] < 0) == (planted > 0)


@pytest.mark.slow
def test_a_learned_kappa_moves_towards_the_planted_one_and_is_reported(shop):
    def learned(orders, config):
        [(network, _)] = train(prepare(orders, config), [config], "cpu", Checkpoint(None, config))
        return offered(network, HasKappa).kappa

    config = Config(kappa=0.1, learn_kappa=True, epochs=6)
    lasting, fading = (learned(simulate_orders(kappa=planted), config) for planted in (0, 1))
    assert lasting < 0.1 < fading
    config = Config(learn_kappa=True, epochs=1, level="category")
    assert fit(shop, config).metrics["kappa"] == learned(shop, config) != 0.1


def test_kappa_is_chosen_on_validation_orders_even_where_test_orders_disagree():
    outcomes = [
        outcome(Trial("mm-rnn", 0, 1), 0.30, 0.30),
        outcome(Trial("mm-rnn", 0.1, 1), 0.20, 0.30),
        outcome(Trial("mm-rnn", 0.5, 1), 0.25, 0.10),
        outcome(Trial("decayed-mean"), 0.40, 0.20),
    ]
    best = summarise(outcomes).recommendation
    assert best["kappa"] == 0.1
    assert "cannot be told apart from the plain LSTM" in best["statement"]
    assert "A simple average wins" in best["statement"]


def test_the_interval_resamples_customers_and_not_orders():
    differences = np.repeat(np.random.default_rng(0).normal(size=100), 25)
    held_out = HeldOut(np.repeat(np.arange(100), 25), np.zeros(2500, int), None)
    interval = held_out.compare(differences, np.zeros(2500))
    assert interval.high - interval.low == pytest.approx(2 * 1.96 / 10, rel=0.15)


@pytest.mark.slow
def test_stored_outcomes_in_any_order_give_the_same_summary(shop, tmp_path):
    prepared = prepare(shop, Config(epochs=1))
    outcomes = run_trials(prepared, plan([0.5], [1, 5], seeds=2))
    for each in outcomes:
        each.save(tmp_path / each.trial.key)
    stored = summarise(Outcome.load(path) for path in sorted(tmp_path.iterdir(), reverse=True))
    assert len(stored.trials) == 4 + 2 * 5
    assert_frame_equal(stored.trials, summarise(outcomes).trials)
    assert stored.recommendation == summarise(outcomes).recommendation


def test_only_a_method_with_several_seeds_has_a_spread():
    trials = [Trial("mm-rnn", 0, 1, seed=0), Trial("mm-rnn", 0, 1, seed=1), Trial("last-order")]
    outcomes = [outcome(trial, 0.3, 0.3 + 0.1 * trial.seed) for trial in trials]
    spreads = summarise(outcomes).methods["std"].tolist()
    assert spreads == pytest.approx([0.1 / 2**0.5, np.nan], abs=0.002, nan_ok=True)


@pytest.mark.slow
def test_planning_and_reading_a_sweep_load_no_torch(tmp_path):
    outcome(Trial("last-order"), 0.3, 0.3).save(tmp_path / "trial")
    program = """
import sys
from mmrnn_core import Config, sweep
sweep.estimate_seconds(1000, 20, Config(), sweep.plan([0.5], [1], seeds=2))
summary = sweep.summarise([sweep.Outcome.load(sys.argv[1])])
type(summary.results).from_json(summary.results.to_json())
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "trial"], check=True)


def in_a_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_other_threads_keep_their_number_during_a_trial_and_after_overlapping_ones():
    def overlapping_trial():
        with _one_thread():
            return torch.get_num_threads()

    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with _one_thread():
            assert in_a_new_thread(torch.get_num_threads) == 2
            assert in_a_new_thread(overlapping_trial) == torch.get_num_threads() == 1
        assert in_a_new_thread(torch.get_num_threads) == torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(usual)
