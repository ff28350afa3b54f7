"""The default model's sparse sums, against plainer versions."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from mmrnn_core import Config
from mmrnn_core.models.own_items.network import Corrections
from mmrnn_core.sweep import prepare


@pytest.fixture(scope="module")
def prepared(shop):
    return prepare(shop, Config(level="item"))


def shaken(prepared, has_topics):
    network, generator = prepared.build(Config(kappa=0.5)), torch.Generator().manual_seed(0)
    network.has_topics = has_topics
    for weight in network.parameters():
        weight.detach().add_(0.2 * torch.randn(weight.shape, generator=generator))
    return network


@pytest.mark.parametrize("has_topics", [False, True])
def test_the_loops_of_a_cpu_give_the_sums_and_gradients_of_a_gpu(prepared, has_topics):
    network, results = shaken(prepared, has_topics), []
    (batch,) = network.loader(prepared.orders).batches(prepared.split.train_lengths, 10**6)
    for sums in (network(batch).sums, network(batch).unrolled_sums()):
        loss = sum((it + 1).log().mean() for it in sums)
        results.append((tuple(sums), torch.autograd.grad(loss, list(network.parameters()))))
    assert_close(*results, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("has_topics", [False, True])
def test_the_sparse_error_is_that_of_a_forecast_from_earlier_orders(prepared, has_topics):
    network, orders, tests = shaken(prepared, has_topics), prepared.orders, prepared.split.test
    forecasts = network.predict_last(orders.before(tests).with_next(orders.gaps[tests]))
    np.testing.assert_allclose(forecasts.sum(axis=1), 1, atol=1e-4)
    errors = np.square(forecasts - orders.histograms()[tests].toarray()).sum(axis=1)
    np.testing.assert_allclose(network.errors(orders, tests), errors, atol=1e-5)


def test_corrections_in_blocks_equal_plain_layers():
    layers, generator = Corrections(5, 3, seed=0), torch.Generator().manual_seed(0)
    torch.nn.init.normal_(layers[2].weight, generator=generator)
    rows, weights = torch.randn(600, 5, generator=generator), list(layers.parameters())
    blocked, plain = (
        (it, torch.autograd.grad(it.square().mean(), weights))
        for it in (layers(rows), torch.nn.Sequential(*layers)(rows).T)
    )
    assert_close(blocked, plain)
