"""Nothing is destroyed before its replacement is whole."""

import pytest

from eventlens.runs import Run, State, StoreError
from eventlens.runs.jobs.network import attach_truth, remove_truth, stored_truth, truth_warning
from eventlens.runs.queue import Halt, Placement, Tracker, mark_queued
from eventlens.runs.settings import Grid, parse_numbers, widen
from tests.eventlens.runs.stored import edges, files_of, network


@pytest.mark.slow
def test_replacing_removes_only_what_eventlens_wrote(eventlens, old):
    theirs = ["my-events.csv", "sweep.csv", "data/notes.txt", "model/a.parquet", "checkpoint/b.txt"]
    (old.folder / "checkpoint").mkdir()
    for name in theirs[1:]:
        (old.folder / name).write_text("mine")
    attach_truth(old, edges(("2", "7")))
    before = files_of(old)
    for look_back in (2, 3):  # in place of format 1, and then of today's
        eventlens(*network(old, "--look-back", look_back, "--replace"))
        new = Run(old.folder)
        assert (new.config["look_back"], stored_truth(new)) == (look_back, None)
        assert [name for name in theirs if files_of(new)[name] != before[name]] == []
    assert set(theirs) & set(new.own_files()) == set()


def test_a_file_of_the_users_is_not_overwritten_by_a_result(old):
    (old.folder / "extra.csv").write_text("mine")
    with pytest.raises(StoreError, match=r"did not write .*extra\.csv"):
        old.write_table("extra.csv", edges())
    assert (old.folder / "extra.csv").read_text() == "mine"


def test_a_refused_name_leaves_the_old_run(eventlens, old):
    before = files_of(old)
    assert "Give it a name" in eventlens(*network(old, "--replace", "--name", " "), status=2).err
    assert files_of(old) == before


@pytest.mark.slow
def test_an_interrupted_replacement_leaves_the_old_run_and_resumes(eventlens, old, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = files_of(old)
    with monkeypatch.context() as patch:
        patch.setattr(Tracker, "follow", interrupt)
        printed = eventlens(*network(old, "--look-back", 2, "--replace"), status=130)
    assert "are unchanged" in printed.err
    assert files_of(old) == before
    eventlens("resume", old.folder)
    assert Run(old.folder).config["look_back"] == 2


def test_a_refused_true_network_changes_nothing_and_one_can_be_removed(old):
    unscored = old.metrics()
    attach_truth(old, edges(("2", "7")))
    before = files_of(old)
    with pytest.raises(StoreError, match="two different markers"):
        attach_truth(old, edges(("2", "2"), ("7", "nobody")))
    assert files_of(old) == before
    remove_truth(old)
    assert (stored_truth(old), old.metrics()) == (None, unscored)


def test_names_that_the_log_lacks_are_reported(old):
    log = old.dataset.table()
    assert truth_warning(edges(("2", "7")), log) == ""
    warning = truth_warning(edges(("2", "7"), ("2", "x"), ("x", "y")), log)
    assert "“x”, “y”" in warning
    assert "2 of its 3 edges" in warning


def test_escape_codes_in_a_name_do_not_reach_the_terminal(eventlens, file):
    log = file("sequence,time,marker\n1,1,\x1b[2Ja\n1,2,b\n")
    printed = eventlens("network", log, "--truth", file("source,target\nx,y\n", "t.csv"), status=2)
    assert "[2Ja" in printed.err
    assert "\x1b" not in printed.err


@pytest.mark.slow
def test_a_finished_sweep_outlives_an_addition_that_is_cancelled(released, queue, monkeypatch):
    def cancel(self, stage, fraction=None):
        if len(list(sweep.folder.glob("trials/*"))) > trials + 1:
            raise Halt(State.CANCELLED)

    sweep = released["sweep"]
    before, trials = sweep.metrics(), len(list(sweep.folder.glob("trials/*")))
    monkeypatch.setattr(Tracker, "report", cancel)
    queue.submit(sweep, Placement("cpu"), lambda: widen(sweep, Grid([0.5], [1], seeds=30)))
    queue.join()
    reopened = Run(sweep.folder)
    assert (reopened.is_finished(), reopened.metrics()) == (True, before)
    assert Grid(**reopened.grid) == Grid([0.5], [1], seeds=1)
    assert "Adding trials was cancelled" in reopened.status().notice


def test_a_finished_sweep_outlives_an_addition_whose_process_dies(released):
    sweep = released["sweep"]
    widen(sweep, Grid([2], [1], 1))
    mark_queued(sweep, Placement("cpu"))
    assert Run(sweep.folder).is_finished()


@pytest.mark.parametrize("text", ["0, 0,5", "0,1; 0,5"])
def test_a_decimal_comma_in_a_list_is_not_taken_for_two_values(text):
    with pytest.raises(ValueError, match="one κ value or two"):
        parse_numbers(text, "κ")
    assert parse_numbers("0,0.5, 1", "κ") == [0, 0.5, 1]
