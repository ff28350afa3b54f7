"""Real processes, killed or interrupted part of the way."""

import signal
import subprocess
import sys

import pytest
import torch

from eventlens.runs import State
from tests.waiting import wait_until

pytestmark = pytest.mark.slow

# Stores a data set again and again, so that a kill is sure to land inside an import.
IMPORTER = """
import sys
from eventlens.intake import read
from eventlens.runs import Home
imported = read(sys.argv[1], "events")
while True:
    Home().add_dataset("Alerts", imported)
"""


@pytest.fixture
def start():
    processes = []

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        processes.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return processes[-1]

    yield python
    for process in processes:
        process.kill()
        process.communicate()


def test_a_killed_run_shows_as_interrupted_and_resumes_to_the_same_result(
    home, start, log_file, new_run, finish
):
    process = start(
        "-m", "eventlens", "network", log_file, "--epochs", 6, "--adversarial-steps", 20
    )
    wait_until(lambda: home.runs() and list(home.runs()[0].checkpoint.glob("likelihood*tensors")))
    (killed,) = home.runs()
    assert killed.status().state is State.RUNNING
    process.kill()
    process.wait()
    assert killed.status().state is State.INTERRUPTED
    assert finish(killed).restart == "It resumes from its last checkpoint."
    finish(unbroken := new_run(epochs=6, adversarial_steps=20))
    assert killed.metrics() == unbroken.metrics()


def test_a_killed_import_leaves_whole_data_sets_and_no_litter(home, start, log_file, log):
    shelf = home.folder / "datasets"
    for count in (2, 6):
        process = start("-c", IMPORTER, log_file)
        wait_until(lambda count=count: len(list(shelf.glob("2*"))) > count)
        wait_until(lambda process=process: list(shelf.glob(f".partial-{process.pid}-*")))
        process.kill()
        process.wait()
    assert home.unreadable() == {}
    assert {len(dataset.table()) for dataset in home.datasets()} == {len(log)}
    home.tidy()
    assert len(list(shelf.iterdir())) == len(home.datasets())


@pytest.fixture
def terminal():
    """A shell starts background jobs, as this suite may be, with Ctrl-C ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("terminal")
def test_ctrl_c_exits_cleanly_and_says_how_to_go_on(home, eventlens, shop_file, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "backward", lambda *_: signal.raise_signal(signal.SIGINT))
    messages = eventlens("baskets", shop_file, status=130).err
    assert "eventlens resume" in messages
    assert home.runs()[0].status().state is State.INTERRUPTED
