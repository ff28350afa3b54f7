"""Stored data sets and runs: damage, other formats, archives, and the released format."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from eventlens.findings import finding
from eventlens.intake import read
from eventlens.runs import Home, State, StoreError, archive
from eventlens.runs.jobs.baskets import load_baskets
from eventlens.runs.jobs.network import load_network
from eventlens.runs.settings import Grid, widen

# Written by version 0.1.0, and never to be written again: every later release must open it.
FORMAT_1 = Path(__file__).with_name("format-1.zip")


def exported(run, **more):
    archive.export_run(run, packed := io.BytesIO())
    with zipfile.ZipFile(packed, "a") as out:
        for name, content in more.items():
            out.writestr(name, content)
    return packed


def test_a_data_set_comes_back_as_it_was_read(home, dataset, log_file):
    stored, original = home.dataset(dataset.id), read(log_file, "events")
    assert_frame_equal(stored.table(), original.table)
    assert stored.report == original.report


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", "{", "run.json is damaged"),
        ("status.json", "[]", "status.json is damaged"),
        ("data/dataset.json", "{}", "dataset.json is damaged"),
        ("run.json", json.dumps({"format": 99}), "in format 99.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_run_is_explained_and_others_open(home, new_run, name, content, message):
    spoilt, sound = new_run(), new_run()
    (spoilt.folder / name).write_text(content)
    assert [run.id for run in home.runs()] == [sound.id]
    assert list(home.unreadable()) == [spoilt.folder]
    with pytest.raises(StoreError, match=message):
        home.run(spoilt.id)


def test_damaged_weights_are_explained(finished):
    (finished.folder / "model" / "weights.safetensors").write_bytes(b"")
    with pytest.raises(StoreError, match=r"^The model in .* is missing or damaged"):
        load_network(finished)


def test_a_newer_model_is_not_called_damaged(finished):
    (finished.folder / "model" / "model.json").write_text('{"format": 99}')
    with pytest.raises(StoreError, match=r"^The model in .* has format 99"):
        load_network(finished)


def test_an_id_is_never_a_path(home, finished):
    with pytest.raises(StoreError, match="There is no run"):
        home.run(f"../runs/{finished.id}")


def test_an_exported_run_opens_in_another_home(finished, tmp_path):
    copy = archive.import_archive(Home(tmp_path / "other"), exported(finished))
    assert copy.metrics() == finished.metrics()
    assert_frame_equal(load_network(copy).generate(5), load_network(finished).generate(5))
    kinds = {path.suffix for path in copy.folder.rglob("[!.]*") if path.is_file()}
    assert kinds == {".json", ".parquet", ".csv", ".safetensors"}  # None of them holds code.


@pytest.mark.parametrize(
    "name", ["../escaped", "data/../../escaped", "..\\escaped", "{root}/escaped"]
)
def test_an_archive_cannot_write_outside_its_folder(home, finished, tmp_path, name):
    with pytest.raises(StoreError, match="outside its folder"):
        archive.import_archive(home, exported(finished, **{name.format(root=tmp_path): "x"}))
    assert not list(tmp_path.rglob("*escaped"))
    assert len(home.runs()) == 1


def test_a_link_in_an_archive_becomes_a_plain_file(home, finished, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(packed := exported(finished), "a") as out:
        out.writestr(link, str(tmp_path))
    assert not (archive.import_archive(home, packed).folder / "link").is_symlink()


def test_an_oversized_or_broken_archive_leaves_nothing(home, finished, monkeypatch):
    with pytest.raises(StoreError, match="cannot be read as a zip"):
        archive.import_archive(home, io.BytesIO(exported(finished).getvalue()[:5000]))
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(StoreError, match="the limits are"):
        archive.import_archive(home, exported(finished))
    assert list(finished.folder.parent.iterdir()) == [finished.folder]


def test_format_1_opens_whole(home, finish):
    shutil.unpack_archive(FORMAT_1, home.folder)
    assert home.unreadable() == {}
    for dataset in home.datasets():
        assert len(dataset.table()) == dataset.report.kept
        assert list(dataset.dropped()["reason"]) == ["unreadable time"]
    runs = {run.name: run for run in home.runs()}
    assert runs.keys() == {"lantern", "structure", "basic", "topic", "sweep"}
    for name, run in runs.items():
        assert finding(run.kind, run.metrics()).text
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
    shutil.unpack_archive(FORMAT_1.with_name("format-1-interrupted.zip"), home.folder)
    run = home.run(kind)
    assert run.status().state is State.INTERRUPTED
    trials = {path: path.stat().st_mtime_ns for path in run.folder.glob("trials/*")}
    status = finish(run)
    assert status.state is State.FINISHED
    assert notice in status.restart
    assert finding(run.kind, run.metrics()).text
    assert trials == {path: path.stat().st_mtime_ns for path in trials}
