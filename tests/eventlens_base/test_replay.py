"""A replayed step trains as the step itself does."""

import torch

from eventlens_base.replay import Replayed


def trained(device, replayed):
    weights = torch.zeros(8, device=device, requires_grad=True)
    rate, calls = torch.tensor(0.1, device=device), []
    optimiser = torch.optim.Adam([weights], rate, fused=True, capturable=True)

    def step(indices, target):
        calls.append(target)
        optimiser.zero_grad()
        (weights.index_select(0, indices) - target).square().sum().backward()
        optimiser.step()

    take_step = Replayed(step, torch.device(device)) if replayed else step
    generator = torch.Generator().manual_seed(0)
    for number in range(60):
        rate.fill_(0.3 / (1 + number))
        take_step(torch.randperm(8, generator=generator)[: 2 + number % 2].to(device), number % 3)
    return weights.detach().cpu(), len(calls)


def test_cuda_records_each_shape_once_and_follows_new_indices_and_rates(cuda):
    (plain, _), (replayed, calls) = trained(cuda, False), trained(cuda, True)
    assert plain.min() > 0.1
    torch.testing.assert_close(replayed, plain)
    assert calls == 2 * 6  # each of six kinds of step runs once, and is recorded once
