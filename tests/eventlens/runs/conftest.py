import shutil
from pathlib import Path

import pytest

from eventlens.intake import read
from eventlens.runs.placement import Placement
from eventlens.runs.queue import Queue
from eventlens.runs.settings import admit


@pytest.fixture
def released(home):
    """The finished runs that version 0.1.0 stored, by name. They cost no training."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), home.folder)
    return {run.name: run for run in home.runs()}


@pytest.fixture
def queue():
    queue = Queue()
    yield queue
    queue.shutdown()


@pytest.fixture
def dataset(home, log_file):
    return home.add_dataset("Alerts", read(log_file, "events"))


@pytest.fixture
def new_run(home, dataset):
    def make(**settings):
        config = admit("network", dataset.table(), settings or {"model": "structure"})
        return home.add_run("A run", "network", dataset, config)

    return make


@pytest.fixture
def finish(queue):
    """Trains a run to its end, whatever that is, and returns its status."""

    def train(run):
        queue.submit(run, Placement("cpu"))
        queue.join()
        return run.status()

    return train


@pytest.fixture
def finished(new_run, finish):
    finish(run := new_run())
    return run
