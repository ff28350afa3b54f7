"""Nothing is destroyed before its replacement is whole, and nothing broken passes for whole."""

import io
import shutil
import zipfile
from dataclasses import asdict, replace
from datetime import timedelta

import pandas as pd
import pytest

from eventlens.intake import write_csv
from eventlens.runs import Run, State, StoreError, archive, trash
from eventlens.runs.contents import visible_files
from eventlens.runs.files import EditConflict, Label
from eventlens.runs.jobs.network import attach_truth, remove_truth, stored_truth, truth_warning
from eventlens.runs.placement import Placement
from eventlens.runs.queue import mark_queued
from eventlens.runs.settings import Grid, parse_numbers, widen
from eventlens.runs.tracker import Halt, Tracker


def files_of(run):
    return {name: (run.folder / name).read_bytes() for name in visible_files(run.folder)}


def edges(*pairs):
    return pd.DataFrame(pairs, columns=["source", "target"])


@pytest.fixture
def old(released):
    """A run of format 1, with its log saved inside its folder."""
    run = released["structure"]
    write_csv(run.dataset.table(), run.folder / "my-events.csv")
    return run


def network(run, *flags):
    log = run.folder / "my-events.csv"
    return "network", log, "--out", run.folder, "--model", "structure", *flags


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
    assert reopened.grid == asdict(Grid([0.5], [1], seeds=1))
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


def test_two_people_editing_one_label(old):
    seen = old.label
    replace(seen, name="Theirs").write_edit(old.folder, seen)
    replace(seen, note="Mine").write_edit(old.folder, seen)
    with pytest.raises(EditConflict, match="note to: “Mine”"):
        replace(seen, note="A third").write_edit(old.folder, seen)
    assert Label.read(old.folder) == Label("Theirs", "Mine")


def test_a_deletion_can_be_undone_for_a_while(home, released, monkeypatch):
    run, before = released["sweep"], files_of(released["sweep"])
    home.delete_run(run.id)
    with pytest.raises(StoreError, match="There is no run"):
        home.delete_run(run.id)
    assert len(home.runs()) == len(released) - 1
    home.trash.restore(*home.trash.items())
    assert files_of(home.run(run.id)) == before
    home.delete_run(run.id)
    (deleted,) = home.trash.items()
    monkeypatch.setattr(trash, "KEPT_FOR", timedelta(0))
    home.tidy()
    with pytest.raises(StoreError, match="no longer in the trash"):
        home.trash.restore(deleted)


DAMAGE = {
    "missing": lambda content: None,
    "empty": lambda content: b"",
    "half": lambda content: content[: len(content) // 2],
}


def spoilt(run, name, damage):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as out:
        for each, content in files_of(run).items():
            if (content := damage(content) if each == name else content) is not None:
                out.writestr(each, content)
    return packed


def assert_no_damage_is_imported(home, run, spared=()):
    count = len(home.runs())
    trials = sorted(name for name in files_of(run) if name.startswith("trials/"))
    for name in files_of(run).keys() - {*spared, *trials[1:-1]}:
        for kind, damage in DAMAGE.items():
            with pytest.raises(StoreError, match=r"not imported|exactly one"):
                archive.import_archive(home, spoilt(run, name, damage))
                pytest.fail(f"{name}, {kind}, was imported")
    assert len(home.runs()) == count


@pytest.mark.slow
def test_no_damaged_file_is_imported(home, finished):
    assert_no_damage_is_imported(home, finished)
    altered = spoilt(finished, "edges.csv", lambda content: content.replace(b"true", b"false", 1))
    with pytest.raises(StoreError, match=r"edges\.csv is damaged"):
        archive.import_archive(home, altered)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["structure", "basic", "sweep"])
def test_no_damaged_file_of_format_1_is_imported(home, released, name):
    assert_no_damage_is_imported(home, released[name], spared=["first_edges.parquet"])
    assert archive.import_folder(home, released[name].folder).is_finished()


@pytest.mark.parametrize("content", ["", "{}", '{"log": 1}'])
def test_resuming_a_run_with_damaged_figures_says_so(eventlens, old, content):
    (old.folder / "metrics.json").write_text(content)
    assert "metrics.json is damaged" in eventlens("resume", old.folder, status=2).err


def test_a_run_without_its_model_is_neither_exported_nor_imported(eventlens, old, tmp_path):
    shutil.rmtree(old.folder / "model")
    assert "model" in eventlens("import", old.folder, status=2).err
    assert "model" in eventlens("export", old.folder, "--out", tmp_path / "a.zip", status=2).err
