"""Runs and data sets that earlier releases stored."""

import json
import shutil
import zipfile
from pathlib import Path
from threading import Event

import pytest

from eventlens.findings import finding
from eventlens.runs import State, archive
from eventlens.runs.contents import visible_files
from eventlens.runs.jobs.baskets import load_baskets
from eventlens.runs.jobs.history import refreshes
from eventlens.runs.jobs.network import (
    load_network,
)
from eventlens.runs.queue import Placement, execute, mark_queued
from eventlens.runs.settings import Grid, resolved_settings, widen
from eventlens.runs.upgrade import order_lines
from mmrnn_core import find_fees


def test_format_1_opens_whole(home, finish):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), home.folder)
    assert home.unreadable() == {}
    for dataset in home.datasets():
        assert len(dataset.table()) == dataset.report.kept
        assert list(dataset.dropped()["reason"]) == ["unreadable time"]
    runs = {run.name: run for run in home.runs()}
    assert runs.keys() == {"lantern", "structure", "basic", "topic", "sweep"}
    for name, run in runs.items():
        assert finding(run).text
        if run.kind == "network":
            answer = load_network(run).next(run.dataset.table())
        elif run.kind == "baskets":
            answer = load_baskets(run).next_baskets(run.dataset.table())
        else:
            continue
        expected = json.loads((home.folder / "answers.json").read_text())[name]
        assert list(answer["probability"].head(20)) == pytest.approx(expected, abs=1e-4)
    sweep = runs["sweep"]
    before = sweep.read_table("sweep.csv")
    widen(sweep, Grid([2], [1], 1))
    assert finish(sweep).state is State.FINISHED
    assert len(sweep.read_table("sweep.csv").merge(before)) == len(before)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "notice"),
    [("network", "restarts from"), ("baskets", "restarts from"), ("sweep", "keeps its finished")],
)
def test_an_interrupted_run_of_format_1_goes_on_and_says_how(home, finish, kind, notice):
    shutil.unpack_archive(Path(__file__).with_name("format-1-interrupted.zip"), home.folder)
    run = home.run(kind)
    assert run.status().state is State.INTERRUPTED
    trials = {path: path.stat().st_mtime_ns for path in run.folder.glob("trials/*")}
    status = finish(run)
    assert status.state is State.FINISHED
    assert notice in status.restart
    assert finding(run).text
    assert trials == {path: path.stat().st_mtime_ns for path in trials}


def test_format_2_opens_whole_and_is_not_rewritten(home, format_2):
    assert format_2.keys() == {"lantern", "stream", "shop", "sweep"}
    assert home.unreadable() == {}
    for run in format_2.values():
        archive.check_whole(run)
        assert finding(run).text
    for dataset in (*home.datasets(), *(run.dataset for run in format_2.values())):
        assert len(dataset.table()) + len(dataset.dropped()) == dataset.report.rows
    assert len(refreshes(format_2["shop"])) == 1
    with zipfile.ZipFile(Path(__file__).with_name("format-2.zip")) as stored:
        written = {name: stored.read(name) for name in stored.namelist()}
    assert written == {
        name: (home.folder / name).read_bytes() for name in visible_files(home.folder)
    }


def test_a_sweep_of_format_2_takes_more_trials(format_2):
    before = (sweep := format_2["sweep"]).read_table("sweep.csv")
    widen(sweep, Grid([2], [1], 1))
    with sweep.claimed():
        mark_queued(sweep, Placement("cpu"))
        last = execute(sweep, Placement("cpu"), Event(), (seen := []).append)
    assert seen[0].notice == "It keeps its finished trials, and runs those that were added."
    assert last.notice == ""
    after = sweep.read_table("sweep.csv")
    assert len(after) > len(after.merge(before)) == len(before)
    assert [it.fraction for it in seen[:2]] == [0, len(before) / len(after)]


def test_a_finished_run_of_format_2_no_longer_says_that_it_resumes(format_2):
    path = format_2["sweep"].folder / "status.json"
    notice = "The GPU cannot be used. It resumes, and keeps its finished trials."
    path.write_text(json.dumps(json.loads(path.read_text()) | {"notice": notice}))
    assert format_2["sweep"].status().notice == "The GPU cannot be used."


def test_an_older_table_of_item_codes_has_its_fees_known_by_name(imports):
    text = "customer,date,StockCode,Description\n1,1,7,Tea\n1,1,P1,Postage\n"
    imported = imports(text, "orders", item="StockCode")
    older = imported.table.drop(columns="item_name")
    assert (find_fees(older), find_fees(order_lines(older, imported.report))) == ([], ["P1"])


@pytest.mark.parametrize("name", ["topic", "sweep"])
def test_a_stored_run_names_the_epochs_that_it_had_whatever_todays_default(released, name):
    run = released[name]
    trained = run.config["epochs"]
    run.amend(config=run.config | {"epochs": None})
    assert resolved_settings(run)["epochs"] == trained
