"""The optimiser against exact algebra, and the steps against the device's memory."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from lantern_core import Config
from lantern_core.data.log import read_log, with_recurrence
from lantern_core.models.generator.features import descendant_arrays
from lantern_core.models.generator.muon import Muon
from lantern_core.models.generator.sampler import Generator
from lantern_core.models.generator.training import likelihood_stage
from lantern_core.models.hawkes.fit import fit_hawkes

WAITS = {"item", "tolist", "numpy", "nonzero", "unique", "__bool__", "__int__", "__float__"}


def test_each_matrix_steps_along_its_own_orthogonal_gradient():
    rng = np.random.default_rng(0)
    gradients = [rng.normal(size=shape) for shape in [(96, 32), (32, 70), (64, 32)]]
    matrices = [nn.Parameter(torch.zeros(it.shape)) for it in gradients]
    for matrix, gradient, scale in zip(matrices, gradients, [1, 1e-4, 100], strict=True):
        matrix.grad = torch.tensor(scale * gradient, dtype=torch.float32)
    optimiser = Muon(matrices, weight_decay=0)
    optimiser.param_groups[0]["lr"] = 1
    optimiser.step()
    for matrix, gradient in zip(matrices, gradients, strict=True):
        left, _, right = np.linalg.svd(gradient, full_matrices=False)
        in_its_basis = -left.T @ matrix.detach().numpy() @ right.T / max(gradient.shape) ** 0.5
        np.testing.assert_allclose(in_its_basis, 0.2 * np.eye(32), atol=0.07)


@pytest.fixture(scope="module")
def untrained(log):
    """Makes the stage of likelihood afresh, given its `shrink`."""
    events, config = with_recurrence(read_log(log.head(300), seed=0).log, None), Config(epochs=2)
    descendants = descendant_arrays(fit_hawkes(events, 8), events)

    def stage(shrink):
        generator = Generator.untrained(config, events, descendants, "cpu")
        return likelihood_stage(generator, [(events, descendants)], config, shrink)

    return stage


def test_a_device_with_little_memory_takes_the_same_steps(untrained):
    whole, pieces = (untrained(it).run_round(0, np.random.default_rng(0)) for it in (1, 4))
    np.testing.assert_allclose(pieces, whole, rtol=1e-3)


def test_an_epoch_waits_for_the_device_only_to_read_its_loss(untrained):
    stage, waits = untrained(1), []

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ in WAITS:
                waits.append(function.__name__)
            return function(*args, **kwargs or {})

    with Watch():
        steps, _ = stage.run_round(0, np.random.default_rng(0))
    assert steps > 1
    assert waits == ["__float__"]
