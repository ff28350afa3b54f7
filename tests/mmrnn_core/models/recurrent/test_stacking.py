"""A stack of networks, against its members trained apart; and training that suits any device."""

from dataclasses import astuple

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from mmrnn_core import Config, simulate_orders
from mmrnn_core.models.own_items import pairs
from mmrnn_core.models.preparation import epoch_count
from mmrnn_core.models.recurrent import training
from mmrnn_core.models.recurrent.network import TopicHead
from mmrnn_core.sweep import Trial, plan, prepare, run_trial, run_trials, stacks

FADING = [Trial("mm-rnn", 0.1, 1), Trial("mm-rnn", 1, 5, seed=1)]
PAPER = {"model": "topic", "base": "fitted", "loss": "squared", "topics": 3}


def seeds(model):
    return [Trial(model, seed=seed) for seed in range(2)]


KINDS = {
    "default": ({}, [*FADING, Trial("mm-rnn", 0.5, 1), Trial("mm-rnn", 0.5, 1, seed=1)]),
    "constant": ({}, seeds("constant-rho")),
    "exchangeable": ({}, seeds("exchangeable")),
    "basic": ({"model": "basic"}, FADING),
    "paper": (PAPER, FADING),
    "impute": (PAPER | {"loss": "poisson"}, seeds("impute-mean")),
    "gru-d": ({}, seeds("gru-d")),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(training, "STEPS_PER_EPOCH", 2)
    monkeypatch.setattr(training, "SMALLEST_BATCH", 1)


@pytest.fixture(scope="module")
def table():
    return simulate_orders(customers=15, orders=6, items=30, categories=6)


def assert_alike(outcomes, others, rtol=1e-4):
    for outcome, other in zip(outcomes, others, strict=True):
        assert outcome.trial == other.trial
        np.testing.assert_allclose(outcome.score.errors, other.score.errors, rtol=rtol)
        epochs = ([astuple(epoch) for epoch in it.epochs] for it in (outcome, other))
        np.testing.assert_allclose(*epochs, rtol=rtol)


@pytest.mark.parametrize("kind", KINDS)
def test_each_member_of_a_stack_learns_what_it_would_alone(table, kind):
    settings, trials = KINDS[kind]
    prepared = prepare(table, Config(epochs=3, **settings))
    assert stacks(prepared, trials) == [trials]
    together = run_trials(prepared, trials)
    assert len({outcome.score.error for outcome in together}) == len(trials)
    assert_alike(together, [run_trial(prepared, trial) for trial in trials])


def test_each_member_keeps_its_own_best_epoch(table, monkeypatch):
    def spoiled(trainer, done):
        figures = advance(trainer, done)
        figures[:, -1] += torch.arange(3) != done  # Member i does best in epoch i.
        return figures

    advance = training.Trainer.advance
    monkeypatch.setattr(training.Trainer, "advance", spoiled)
    trials = [Trial("lstm", seed=seed) for seed in range(3)]
    for best, outcome in enumerate(run_trials(prepare(table, Config(epochs=3)), trials)):
        expected = outcome.epochs[best].validation_error
        assert outcome.score.validation_error == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", ["default", "paper"])
def test_a_full_device_takes_the_same_steps_in_pieces(table, kind, monkeypatch):
    settings, trials = KINDS[kind]
    prepared = prepare(table, Config(epochs=2, **settings))
    whole = run_trials(prepared, trials)
    monkeypatch.setattr(training, "within_memory", lambda work, *_: work(4))
    assert_alike(run_trials(prepared, trials), whole)


def test_a_large_file_gets_fewer_epochs_and_the_papers_models_more_of_them():
    sizes = 15_000, 350_000, 3_500_000
    assert [epoch_count(it, Config()) for it in sizes] == [20, 9, 2]
    assert [epoch_count(it, Config(model="paper")) for it in sizes] == [20, 20, 6]
    assert epoch_count(sizes[-1], Config(epochs=5)) == 5


def test_stacks_hold_every_trial_once_and_fit_the_memory_and_the_workers(table, monkeypatch):
    def sizes(**options):
        groups = stacks(prepared, trials, **options)
        assert sorted(trials.index(it) for group in groups for it in group) == list(range(19))
        return [len(group) for group in groups[4:]]  # after the simple averages

    prepared, trials = prepare(table, Config()), plan([0.1, 0.5], [1], seeds=3)
    assert sizes() == [3, 6, 3, 3]
    assert len(sizes(at_least=8)) == 8
    assert sizes(at_least=100) == [1] * 15
    monkeypatch.setattr(training, "_STACK_BYTES", 1)
    assert sizes() == [1] * 15


def test_the_way_of_a_gpu_trains_the_same_models(table, monkeypatch):
    prepared, (_, trials) = prepare(table, Config(epochs=2)), KINDS["default"]
    usual = run_trials(prepared, trials)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    monkeypatch.setattr(pairs, "_Looped", None)
    assert_alike(run_trials(prepared, trials), usual)


@pytest.mark.parametrize("kind", KINDS)
def test_an_epoch_never_waits_for_the_device(table, kind, monkeypatch):
    """The meta device holds no numbers, so reading one raises. It takes a GPU's way otherwise."""
    settings, trials = KINDS[kind]
    prepared = prepare(table, Config(epochs=1, **settings))
    # Its LSTM is a slow loop over the steps, and its Adam is not fused.
    monkeypatch.setattr(training, "Adam", lambda groups, **_: torch.optim.SGD(groups))
    monkeypatch.setattr(training, "STEPS_PER_EPOCH", 1)
    monkeypatch.setattr(torch, "lstm", lambda x, start, weights, **_: [lstm_like(x, weights)] * 3)
    monkeypatch.setattr(TopicHead, "components", prepared.topics)
    configs = [trial.settings(prepared.config) for trial in trials]
    trainer = training.Trainer(prepared, configs, torch.device("meta"))
    with OnOneDevice():
        figures = trainer.advance(0)
    assert (figures.device.type, figures.shape) == ("meta", (len(trials), 4))


class OnOneDevice(TorchFunctionMode):
    """Refuses operands on two devices, as CUDA does. The meta device lets many such pass."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        given = [*args, *(kwargs or {}).values()]
        given += [each for it in given if isinstance(it, list | tuple) for each in it]
        devices = {it.device for it in given if isinstance(it, torch.Tensor) and it.ndim}
        assert len(devices) <= 1, function
        return function(*args, **kwargs or {})


def lstm_like(inputs, weights):
    return inputs @ weights[0].T @ weights[1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_stack_on_cuda_agrees_with_the_cpu(cuda, table, kind):
    settings, trials = KINDS[kind]
    prepared = prepare(table, Config(epochs=2, **settings))
    assert_alike(run_trials(prepared, trials, device=cuda), run_trials(prepared, trials), rtol=0.02)
