"""The default model's sparse sums, against plainer versions."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from mmrnn_core import Config
from mmrnn_core.models.recurrent.stacking import stacked
from mmrnn_core.sweep import prepare


@pytest.fixture(scope="module")
def prepared(shop):
    return prepare(shop, Config(level="item"))


def shaken(prepared, has_topics, seed=0):
    network, generator = prepared.build(Config(kappa=0.5)), torch.Generator().manual_seed(seed)
    network.has_topics = has_topics
    for weight in network.parameters():
        weight.detach().add_(0.2 * torch.randn(weight.shape, generator=generator))
    return network


@pytest.mark.parametrize("has_topics", [False, True])
def test_the_loops_of_a_cpu_give_the_sums_and_gradients_of_a_gpu(prepared, has_topics):
    network, results = stacked([shaken(prepared, has_topics, seed) for seed in (0, 1)]), []
    targets = np.flatnonzero(np.arange(len(prepared.orders)) % 5)  # with holes among them
    batch = next(network.batches(prepared.orders, targets).each())
    for sums in (network(batch).own.sums, network(batch).own.unrolled_sums()):
        loss = sum((it + 1).log().mean() for it in sums)
        results.append((tuple(sums), torch.autograd.grad(loss, list(network.parameters()))))
    assert_close(*results, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("has_topics", [False, True])
def test_the_sparse_error_is_that_of_a_forecast_from_earlier_orders(prepared, has_topics):
    network, orders, tests = shaken(prepared, has_topics), prepared.orders, prepared.split.test
    forecasts = network.predict_last(orders.before(tests).with_next(orders.gaps[tests])).dense()
    np.testing.assert_allclose(forecasts.sum(axis=1), 1, atol=1e-4)
    errors = np.square(forecasts - orders.histograms()[tests].toarray()).sum(axis=1)
    np.testing.assert_allclose(network.errors(orders, tests), errors, atol=1e-5)


def test_an_error_does_not_depend_on_which_other_orders_are_predicted(prepared):
    network, orders = shaken(prepared, has_topics=False), prepared.orders
    some = np.random.default_rng(0).integers(len(orders), size=100)
    all_errors = network.errors(orders, np.arange(len(orders)))
    np.testing.assert_allclose(network.errors(orders, some), all_errors[some], atol=1e-6)
