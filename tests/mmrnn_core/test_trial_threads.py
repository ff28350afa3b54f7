"""A trial's one thread is its own affair."""

from concurrent.futures import ThreadPoolExecutor

import torch

from mmrnn_core.sweep import _one_thread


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
