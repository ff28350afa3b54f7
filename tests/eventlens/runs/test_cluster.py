"""A sweep on a real Dask scheduler with two worker processes, all on loopback."""

import socket
from dataclasses import asdict

import psutil
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

from eventlens.intake import read
from eventlens.runs import State
from eventlens.runs.admission import admit
from eventlens.runs.grid import Grid
from eventlens.runs.placement import Placement
from tests.waiting import wait_until


@pytest.fixture
def new_sweep(home, shop_file):
    dataset = home.add_dataset("Shop", read(shop_file, "orders"))
    config, grid = admit("sweep", dataset.table(), {"epochs": 8}), Grid([0.1, 0.5], [1], seeds=3)
    return lambda: home.add_run("Sweep", "sweep", dataset, config, asdict(grid))


def test_results_equal_the_local_ones_though_a_worker_is_killed(new_sweep, queue, finish):
    local, remote = new_sweep(), new_sweep()
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        queue.submit(remote, Placement("cpu", cluster.scheduler_address))
        wait_until(lambda: list(remote.folder.glob("trials/mm-rnn*")))
        work = client.processing()
        busy = max(cluster.workers.values(), key=lambda worker: len(work[worker.worker_address]))
        assert work[busy.worker_address]
        psutil.Process(busy.pid).kill()
        queue.join()
    assert remote.status().state is finish(local).state is State.FINISHED
    assert_frame_equal(
        remote.read_table("sweep.csv"), local.read_table("sweep.csv"), check_exact=True
    )
    assert remote.metrics() == local.metrics()


def test_a_scheduler_that_does_not_answer_is_named(new_sweep, queue, monkeypatch):
    monkeypatch.setattr("eventlens.runs.jobs.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        queue.submit(run := new_sweep(), Placement("cpu", address))
        queue.join()
    assert run.status().error.startswith(f"No Dask scheduler answers at “{address}”")
