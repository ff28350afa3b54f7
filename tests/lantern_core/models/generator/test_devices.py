"""The generator on a GPU: with stand-ins for what can be shown without one, and on a real one."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pandas.testing import assert_frame_equal

from lantern_core import Config, fit, load, simulate_events, simulate_stream
from lantern_core.data.log import EventLog
from lantern_core.models.generator import sampler as generators
from lantern_core.models.generator.network import Policy
from lantern_core.models.generator.sampler import Generator, Sampler

pytestmark = pytest.mark.slow
QUICK = Config(epochs=1, adversarial_steps=1)
FULL = torch.AcceleratorError("CUDA error: out of memory")


@pytest.fixture(scope="module")
def model(log):
    return fit(log.head(300), QUICK)


def test_batches_fit_the_free_memory_with_their_padding(model, monkeypatch):
    generator, sizes = model._state.generator, []
    lengths = np.r_[np.full(5000, 2), np.full(20, 128)]
    offsets, nothing = np.r_[0, lengths.cumsum()], np.zeros(lengths.sum(), int)
    windowed = generator.windowed(EventLog.from_zero(offsets, 1.0 * nothing, nothing, 1))
    assert max(windowed.gather(it).scored.numel() for it in windowed.plan(4096)) <= 4096

    monkeypatch.setattr(Generator, "device", SimpleNamespace(type="cuda"))
    for free in (1e8, 1e9):
        monkeypatch.setattr(generators, "free_memory", lambda device, free=free: free)
        sizes.append(generator.events_at_once())
    assert sizes[1] == pytest.approx(10 * sizes[0], rel=0.01)


def test_every_pass_retries_with_smaller_batches(log, model, monkeypatch):
    table, forward, observe = log.head(300), Policy.forward, Sampler.observe
    expected = model.next(table)

    def crowded_forward(policy, batch, *more):
        if batch.scored.numel() > 40:
            raise FULL
        return forward(policy, batch, *more)

    def crowded_observe(sampler, markers, *more):
        if len(markers) > 3000:
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate")
        return observe(sampler, markers, *more)

    monkeypatch.setattr(Policy, "forward", crowded_forward)
    monkeypatch.setattr(Sampler, "observe", crowded_observe)
    assert_frame_equal(model.next(table), expected, atol=1e-5)
    assert model.generate(4000)["sequence_id"].nunique() == 4000
    assert fit(table, Config(epochs=1, adversarial_steps=0)).edges["generator_score"].sum() > 100


def test_a_device_with_no_room_at_all_says_what_to_do(log, model, monkeypatch):
    def full(*_):
        raise FULL

    monkeypatch.setattr(Policy, "forward", full)
    for work in (lambda: fit(log.head(300), QUICK), lambda: model.next(log.head(3))):
        with pytest.raises(MemoryError, match=r"even with small batches.*run on the CPU"):
            work()


@pytest.mark.parametrize(
    ("variant", "is_stream"),
    [
        ({"model": "lantern-rnn", "parent_rule": "walk"}, False),
        ({"model": "lantern-pr"}, False),
        ({}, True),
    ],
    ids=str,
)
def test_no_tensor_is_made_without_a_device(log, variant, is_stream, tmp_path):
    table = simulate_stream(markers=4, sequences=1, events=150)[0] if is_stream else log.head(200)
    with torch.device("meta"):  # A tensor that names no device is unusable here.
        fit(table, Config(epochs=1, adversarial_steps=1, context=2, **variant)).save(tmp_path)
        model = load(tmp_path)
        answers = model.generate(5), model.next(table)
    assert_frame_equal(answers[0], load(tmp_path).generate(5))
    assert_frame_equal(answers[1], load(tmp_path).next(table))


@pytest.mark.parametrize(
    "variant", [{}, {"parent_rule": "walk"}, {"model": "lantern-rnn"}], ids=str
)
@pytest.mark.parametrize("simulate", [simulate_events, simulate_stream])
def test_cuda_agrees_with_the_cpu(cuda, simulate, variant, tmp_path):
    table, config = simulate(markers=15)[0], Config(epochs=3, adversarial_steps=2, **variant)
    on_cpu, on_cuda = fit(table, config), fit(table, config, device=cuda)
    figures = [model.metrics["next_event"][0]["log_likelihood"] for model in (on_cpu, on_cuda)]
    assert figures[1] == pytest.approx(figures[0], abs=0.1)
    assert on_cuda.generate(100)["sequence_id"].nunique() == 100
    on_cuda.save(tmp_path)
    chances = [model.next(table)["probability"] for model in (on_cuda, load(tmp_path, "cpu"))]
    np.testing.assert_allclose(*chances, atol=1e-3)


def test_cuda_fits_in_a_sliver_of_its_memory(cuda):
    table, _ = simulate_events(markers=300, sequences=1000, degree=5, length=100)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(3e8 / torch.cuda.mem_get_info()[1])
    try:
        model = fit(table, QUICK, device=cuda)
        assert model.next(table, top=1)["sequence_id"].nunique() > 900
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
