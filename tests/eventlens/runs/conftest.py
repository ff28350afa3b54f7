import pytest

from eventlens.intake import read, write_csv
from eventlens.runs.queue import Placement, Queue
from eventlens.runs.settings import admit


@pytest.fixture
def old(released):
    """A run of format 1, with its log saved inside its folder."""
    run = released["structure"]
    write_csv(run.dataset.table(), run.folder / "my-events.csv")
    return run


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
