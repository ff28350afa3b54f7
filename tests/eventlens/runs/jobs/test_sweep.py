"""A sweep on a real Dask scheduler with two worker processes, all on loopback."""

import socket
from contextlib import suppress
from dataclasses import asdict

import psutil
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from pandas.testing import assert_frame_equal

from eventlens.intake import read
from eventlens.runs import State
from eventlens.runs.jobs.sweep import _place_on_machine, results
from eventlens.runs.queue import QUEUE, Placement
from eventlens.runs.settings import Grid, admit
from tests.visiting import control, visit


class Crash(WorkerPlugin):
    """Kills the first worker that finishes training, before it can hand over its result."""

    def __init__(self, trace):
        self.trace = trace

    def transition(self, key, start, finish, **_):
        if (start, finish) == ("executing", "memory") and "trial" in str(key):
            with suppress(FileExistsError):
                self.trace.touch(exist_ok=False)
                psutil.Process().kill()


@pytest.fixture
def new_sweep(home, shop_file):
    dataset = home.add_dataset("Shop", read(shop_file, "orders"))
    config, grid = admit("sweep", dataset.table(), {"epochs": 2}), Grid([0, 0.5], [1], seeds=2)
    return lambda: home.add_run("Sweep", "sweep", dataset, config, asdict(grid))


@pytest.mark.slow
def test_the_dashboard_sends_a_sweep_to_a_cluster_that_loses_a_worker(
    home, new_sweep, finish, tmp_path
):
    local = new_sweep()
    form = visit(f"kappa?dataset={local.dataset.id}&like={local.id}")
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        places = [
            client.submit(_place_on_machine, workers=it, pure=False) for it in client.nthreads()
        ]
        assert sorted(client.gather(places)) == [0, 1]  # Each would take a GPU of its own.
        del places
        client.register_plugin(Crash(crashed := tmp_path / "crashed"))
        control(form, "Dask scheduler").set_value(cluster.scheduler_address)
        control(form, "Start the sweep").click().run()
        remote = home.runs()[0]
        assert remote.status().device == f"cluster at {cluster.scheduler_address}"
        QUEUE.join()
    assert crashed.exists()
    assert remote.status().state is finish(local).state is State.FINISHED
    # Workers may get smaller stacks, in which sums are rounded differently.
    assert_frame_equal(remote.read_table("sweep.csv"), local.read_table("sweep.csv"), rtol=1e-4)
    there, here = (results(run).recommendation for run in (remote, local))
    assert (there.statement, there.gap_statement) == (here.statement, here.gap_statement)


@pytest.mark.slow
def test_a_scheduler_that_does_not_answer_is_named(new_sweep, queue, monkeypatch):
    monkeypatch.setattr("eventlens.runs.jobs.sweep._CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        queue.submit(run := new_sweep(), Placement("cpu", address))
        queue.join()
    assert run.status().error.startswith(f"No Dask scheduler answers at “{address}”")
