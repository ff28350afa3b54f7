"""The equations, each against a plain or dense version."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from mmrnn_core import Config
from mmrnn_core.models.predictor import rho
from mmrnn_core.models.recurrent.batches import Batches
from mmrnn_core.models.recurrent.network import LOSS_FUNCTIONS, decayed_sums, update_topics
from mmrnn_core.sweep import prepare


@pytest.fixture(scope="module")
def prepared(shop):
    return prepare(shop, Config(model="topic", level="item", topics=5, epochs=1))


def everything(network, prepared):
    orders = prepared.orders
    (batch,) = Batches(network.batch, orders, np.arange(len(orders)), 10**6).each()
    return batch


@pytest.fixture(scope="module")
def batch(prepared):
    return everything(make(prepared), prepared)


@pytest.fixture(scope="module")
def dense(prepared, batch):
    """The histograms, [C, T, columns]."""
    histograms = torch.from_numpy(prepared.orders.histograms().toarray())
    padded = torch.zeros(batch.gaps.numel(), histograms.shape[1])
    padded[batch.places] = histograms[batch.orders]
    return padded.view(*batch.gaps.shape, -1)


def at(position, batch):
    return batch.places % batch.gaps.shape[1] == position


def plain_lstm(network):
    lstm = nn.LSTM(len(network.bias), 32, batch_first=True)
    lstm.load_state_dict(network.memory.lstm.state_dict())
    return lstm


def make(prepared, topics=False, **settings):
    network = (prepared if topics else replace(prepared, topics=None)).build(Config(**settings))
    nn.init.normal_(network.readout.weight, generator=torch.Generator().manual_seed(0))
    return network.requires_grad_(False)


def test_rho_is_a_power_law_of_at_most_one():
    np.testing.assert_allclose(rho(np.array([0.0, 3, 15]), kappa=0.5, t0=1), [1, 0.5, 0.25])
    np.testing.assert_allclose(rho(np.array([0, 3.9]), kappa=0.5, t0=0.1), [1, 0.5])


def test_kappa_zero_is_a_plain_lstm_after_the_first_order(prepared, batch, dense):
    network = make(prepared, kappa=0)
    lstm, later = plain_lstm(network), ~at(0, batch)
    previous = torch.cat([torch.zeros_like(dense[:, :1]), dense[:, :-1]], dim=1)
    plain = (network.bias + lstm(previous)[0] @ network.readout.weight.T).softmax(-1)
    assert_close(network(batch)[later], batch.predicted(plain)[later])


@pytest.mark.parametrize("kappa", [0.5, 1000])
def test_the_lstm_is_ignored_exactly_where_rho_is_zero(prepared, batch, kappa):
    exchangeable, network = make(prepared, model="exchangeable"), make(prepared, kappa=kappa)
    later, first = batch.row_gaps >= 1, at(0, batch)
    assert torch.equal(network(batch)[later], exchangeable(batch)[later]) == (kappa == 1000)
    assert torch.equal(network(batch)[first], exchangeable(batch)[first])


@pytest.mark.parametrize("fill", ["mean", "forward", "zero"])
def test_imputation_equals_stepping_day_by_day(prepared, batch, dense, fill):
    network = make(prepared, model=f"impute-{fill}")
    orders, days = dense[0], [torch.zeros_like(dense[0, 0])]
    for order, gap in zip(orders[:4], batch.steps[0, 1:5], strict=True):
        filler = {"mean": network.head.population, "forward": order, "zero": 0 * order}[fill]
        days += [order] + [filler] * (int(gap) - 1)
    state = plain_lstm(network)(torch.stack(days))[0][-1]
    assert_close(network(batch)[4], (network.bias + network.readout(state)).softmax(-1))


@pytest.mark.parametrize("topics", [False, True])
@pytest.mark.parametrize("loss", LOSS_FUNCTIONS)
def test_the_sparse_loss_equals_the_dense_one(prepared, batch, dense, loss, topics):
    network = make(prepared, topics)
    mixture, dense = network(everything(network, prepared)), batch.predicted(dense)
    prediction = network.head.predict(mixture)
    entropy = -(dense * (prediction + 1e-12).log()).sum(-1)
    expected = {
        "cross-entropy": entropy,
        "squared": (dense - prediction).square().sum(-1),
        "poisson": entropy + prediction.sum(-1) - 1,
    }
    assert_close(LOSS_FUNCTIONS[loss](network.head, mixture, batch), expected[loss])


@pytest.mark.parametrize("loss", LOSS_FUNCTIONS)
def test_an_update_of_the_topics_never_raises_its_loss(prepared, loss):
    network = make(prepared, topics=True)
    batch = everything(network, prepared)
    mixture, totals = network(batch), []
    for _ in range(8):
        losses = LOSS_FUNCTIONS[loss](network.head, mixture, batch)
        totals.append(float((batch.sizes.flatten()[batch.places] * losses.double()).sum()))
        update_topics(network.head, loss, [(mixture, batch)])
    assert (np.diff(totals) < 0).all()
    if loss == "cross-entropy":
        assert_close(network.head.topics.sum(0), torch.ones(5))


def test_decayed_sums_equal_a_loop_over_hundreds_of_orders():
    generator = torch.Generator().manual_seed(0)
    values, weights = (torch.rand(*shape, generator=generator) for shape in ((2, 300, 3), (2, 300)))
    sums = [torch.zeros(2, 3)]
    for step in range(299):
        sums.append(0.98 * sums[-1] + weights[:, step, None] * values[:, step])
    fast = decayed_sums(values, weights, torch.tensor(0.98))
    assert_close(fast, torch.stack(sums, 1), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "decay", "prior"),
    [("personal-mean", 1, 0), ("decayed-mean", 0.9, 1), ("last-order", 0, 0)],
)
def test_averages_equal_a_loop(prepared, name, decay, prior):
    orders, population, tests = prepared.orders, prepared.catalogue.population, prepared.split.test
    histograms, expected = orders.histograms().toarray(), []
    for target in tests:
        earlier = histograms[target - orders.positions[target] : target]
        weights = decay ** np.arange(len(earlier))[::-1]
        mean = (weights @ earlier + prior * population) / (weights.sum() + prior)
        expected.append(np.square(histograms[target] - mean).sum())
    errors = prepared.build(Config(model=name)).errors(orders, tests)
    np.testing.assert_allclose(errors, expected, atol=1e-6)


def test_gru_d_forgets_over_a_long_gap(prepared, batch):
    network = make(prepared, model="gru-d")
    network.memory.rates.weight.fill_(1)
    network.memory.rates.bias.zero_()
    soon, late = (network(replace(batch, gaps=0 * batch.gaps + gap)) for gap in (1, 900))
    assert soon[at(1, batch)].std(0).max() > 1e-3
    assert late[at(1, batch)].std(0).max() < 1e-6


def test_gru_d_without_decay_is_a_plain_gru(prepared, batch, dense):
    memory, state = make(prepared, model="gru-d").memory, None
    memory.rates.weight.zero_()
    memory.rates.bias.zero_()
    for step in range(5):
        state = memory.cell(dense[:, step], state)
    assert_close(memory(dense, dense[0, 0], batch)[:, 4], state)
