"""Background training: taking turns, cancelling, and failures that leave the queue working."""

import errno
from dataclasses import replace

import pytest

from eventlens.runs import Home, Run, State, StoreError
from eventlens.runs.queue import Placement, Queue, mark_queued
from lantern_core.models.generator import training
from tests.waiting import wait_until

CPU = Placement("cpu")


@pytest.mark.slow
def test_runs_take_turns_and_can_be_cancelled_waiting_or_training(queue, new_run):
    long, waiting, last = new_run(epochs=10_000), new_run(), new_run()
    for run in (long, waiting, last):
        queue.submit(run, CPU)
    wait_until(lambda: long.status().losses)
    assert (long.status().device, waiting.status().state) == ("cpu", State.QUEUED)
    queue.cancel(waiting)
    Queue().cancel(Home().run(long.id))  # As another process would.
    queue.join()
    states = [run.status().state for run in (long, waiting, last)]
    assert states == [State.CANCELLED, State.CANCELLED, State.FINISHED]


@pytest.mark.slow
def test_a_run_in_use_and_its_data_set_cannot_be_deleted(home, queue, new_run, dataset):
    queue.submit(run := new_run(epochs=10_000), CPU)
    with pytest.raises(StoreError, match="is used by “A run”"):
        home.delete_dataset(dataset.id)
    with pytest.raises(StoreError, match="queued or training"):
        home.delete_run(run.id)
    queue.shutdown()
    assert run.status().state is State.INTERRUPTED
    home.delete_run(run.id)
    home.delete_dataset(dataset.id)
    assert home.runs() == home.datasets() == []


@pytest.mark.slow
def test_a_loss_that_is_not_finite_fails_that_run_only(new_run, finish, monkeypatch):
    monkeypatch.setattr(training, "LEARNING_RATE", float("inf"))
    status = finish(new_run(epochs=1))
    assert status.state is State.FAILED
    assert "no longer a finite number" in status.error
    assert finish(new_run()).state is State.FINISHED


def test_a_full_disk_is_named_and_the_run_resumes_later(new_run, finish, monkeypatch):
    def write_half(table, path):
        path.write_text("source,tar")
        raise OSError(errno.ENOSPC, "No space left on device")

    run = new_run()
    with monkeypatch.context() as patch:
        patch.setattr("eventlens.runs.run.write_csv", write_half)
        assert finish(run).error.startswith("The disk is full")
    assert not list(run.folder.glob("*.csv"))
    assert finish(Run(run.folder)).state is State.FINISHED


def test_a_job_too_large_for_memory_is_refused_with_what_to_reduce(new_run, home, monkeypatch):
    monkeypatch.setattr("eventlens.runs.settings._memory_present", lambda: 10**8)
    with pytest.raises(ValueError, match=r"machine has 0\.1 GB\. Shorten the look-back"):
        new_run()
    assert home.runs() == []


def test_a_run_says_that_it_resumes_only_while_it_does(format_2):
    sweep = format_2["sweep"]
    with sweep.claimed():
        mark_queued(sweep, CPU)
        assert sweep.status().notice == "It resumes, and keeps its finished trials."
    assert (sweep.status().state, sweep.status().notice) == (State.INTERRUPTED, "")
    sweep.write_status(replace(sweep.status(), state=State.CANCELLED))
    assert sweep.status().notice == ""
