"""GPUs that do not work, Windows' rules for open files, and what a command loads."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from filelock import FileLock, Timeout

from eventlens.failures import describe
from eventlens.intake import read, write_csv
from eventlens.runs import Run
from eventlens.runs.queue import Placement, mark_queued, resolve_device
from eventlens.runs.run import Status
from eventlens.ui.text import plain
from tests.visiting import visit

OLD = "no kernel image is available"


@pytest.fixture
def gpus(monkeypatch):
    """Stand-ins for GPUs: `faults` has each one's, and `started` those that were tried."""
    machine = SimpleNamespace(faults={}, started=set())

    def try_gpu(name):
        machine.started.add(name)
        return machine.faults[name]

    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(machine.faults))
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    for module in ("eventlens.runs.queue", "eventlens.ui.settings"):
        monkeypatch.setattr(f"{module}.gpu_fault", try_gpu)
    return machine


def test_auto_passes_over_a_gpu_that_does_not_work_and_says_why(released, gpus):
    gpus.faults = {"cuda:0": OLD, "cuda:1": "", "cuda:2": ""}
    assert (Placement().name, Placement().notice) == ("cuda:1", "")
    assert gpus.started == {"cuda:0", "cuda:1"}
    gpus.faults = {"cuda:0": OLD}
    mark_queued(run := released["lantern"], Placement())
    assert run.status().device == "cpu"
    assert f"The GPU cuda:0 cannot be used: {OLD}." in run.status().notice
    with pytest.raises(ValueError, match=f"{OLD}. Choose auto or cpu"):
        Placement("cuda")


@pytest.mark.parametrize("name", ["lantern", "sweep"])
def test_auto_starts_a_gpu_only_for_large_data(released, gpus, name, monkeypatch):
    gpus.faults, run = {"cuda:0": ""}, released[name]
    work = run.kind, run.config, run.dataset
    assert "unlikely to be faster" in Placement().suiting(*work).why_no_gpu
    assert not gpus.started
    assert Placement("cuda").suiting(*work).name == "cuda:0"
    monkeypatch.setattr("eventlens.runs.queue._FEWEST_ROWS_FOR_A_GPU", 10)
    assert Placement().suiting(*work).name == "cuda:0"


def test_workers_take_the_gpus_in_turn_unless_one_is_named(gpus):
    gpus.faults = {"cuda:0": "", "cuda:1": ""}
    for wish in ("auto", "cuda"):
        assert [resolve_device(wish, place) for place in range(4)] == ["cuda:0", "cuda:1"] * 2
    assert resolve_device("cuda:0", 1) == "cuda:0"


def test_the_train_page_says_why_it_will_not_use_a_gpu(home, shop_file, gpus, monkeypatch):
    dataset = home.add_dataset("Shop", read(shop_file, "orders"))

    def where(query=""):
        captions = (it.value for it in visit(f"train?dataset={dataset.id}{query}").caption)
        return next(it for it in captions if it.startswith("It trains"))

    assert plain("on cpu. No GPU with CUDA was found") in where()
    gpus.faults = {"cuda:0": "", "cuda:1": OLD}
    assert plain("on cuda:0.") in where("&device=cuda:0")
    assert plain("on cpu. A GPU is unlikely to be faster") in where("&device=cuda:1")
    gpus.faults = {}
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr("shutil.which", lambda program: program)
    assert "torch was built without CUDA" in where()
    with pytest.raises(ValueError, match="without CUDA"):
        Placement("cuda")


@pytest.mark.parametrize(
    ("error", "start"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 7 GiB"), "The GPU ran"),
        (torch.AcceleratorError("CUDA error: out of memory"), "The GPU ran"),
        (RuntimeError("CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"), "The GPU ran"),
        (MemoryError("The device cuda:0 ran out of memory. Shorten the context."), "The device"),
        (MemoryError("Unable to allocate 74.5 GiB for an array"), "The machine ran"),
    ],
)
def test_an_error_about_memory_keeps_its_message(error, start):
    assert describe(error).startswith(start)
    assert str(error) in describe(error)


@pytest.fixture
def windows(monkeypatch):
    """Nothing can be moved while a lock in it is held. Returns the files being read, each with
    the number of attempts that the reader outlasts."""
    really_replace, being_read = os.replace, {}

    def replace(source, target):
        if being_read.get(Path(target)):
            being_read[Path(target)] -= 1
            raise PermissionError(13, "Access is denied", str(target))
        for lock in (*Path(source).rglob(".lock"), *Path(source).rglob(".changing")):
            try:
                FileLock(lock).acquire(blocking=False).lock.release()
            except Timeout:
                raise PermissionError(13, "The file is in use", str(lock)) from None
        really_replace(source, target)

    monkeypatch.setattr(os, "replace", replace)
    return being_read


def test_on_windows_a_status_is_replaced_while_a_page_reads_it(windows, released):
    run = released["structure"]
    windows[run.folder / "status.json"] = 2
    run.write_status(Status(stage="Later"))
    assert (run.status().stage, windows[run.folder / "status.json"]) == ("Later", 0)


@pytest.mark.slow
def test_on_windows_a_run_is_replaced_deleted_and_restored(windows, eventlens, home, released):
    run, log = released["structure"], home.folder / "log.csv"
    write_csv(run.dataset.table(), log)
    flags = ("--model", "structure", "--name", "New", "--replace")
    eventlens("network", log, "--out", run.folder, *flags)
    home.delete_run(run.id)
    assert not run.folder.exists()
    home.trash.restore(home.trash.items()[0])
    assert Run(run.folder).name == "New"
