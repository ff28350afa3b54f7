"""Exports and imports: only whole runs travel, and with only the rows that were kept."""

import io
import shutil
import zipfile
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from eventlens.intake import read_like
from eventlens.runs import Home, Run, StoreError, archive
from eventlens.runs.files import Label
from eventlens.runs.jobs.history import history
from eventlens.runs.jobs.network import (
    load_network,
)
from tests.eventlens.runs.stored import FILTER, exported, files_of, leaked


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


@pytest.mark.slow
def test_a_run_and_its_export_hold_only_the_kept_rows(eventlens, home, format_2, tmp_path):
    files, run, out = home.folder / "files", tmp_path / "run", tmp_path / "run.zip"
    eventlens(
        "baskets", files / "shop.csv", "--out", run, "--epochs", 1, "--level", "item", *FILTER
    )
    eventlens("refresh", run, files / "later.csv")
    said = eventlens("export", run, "--out", out).err
    shutil.unpack_archive(out, tmp_path / "unpacked")
    assert leaked(run) == leaked(tmp_path / "unpacked") == []
    orders = history(Run(run))[0]
    assert len(orders) == len(history(format_2["shop"])[0]) > Run(run).dataset.report.kept
    assert f"{len(orders)} order lines of 36 customers" in said
    assert "Country, Name, Phone" in said


def test_a_run_of_format_2_travels_without_its_dropped_rows(home, format_2, tmp_path):
    old, other = format_2["shop"], Home(tmp_path / "other")
    label = Label("shop: France, no Item 16")  # as the dashboard then named a slice
    label.write(old.folder)
    old.write("data/label.json", lambda path: label.write(path.parent))
    before = files_of(old := Run(old.folder))
    holding = {name for name, _ in leaked(old.folder)}
    assert holding >= {"dropped.parquet", "report.json", "refreshes.parquet"}
    zipfile.ZipFile(exported(old)).extractall(tmp_path / "unpacked")
    shutil.copy(
        home.folder / "files" / "shop.csv",
        by_hand := shutil.copytree(old.folder, tmp_path / "copy"),
    )
    copies = [
        Run(tmp_path / "unpacked"),
        archive.import_folder(other, old.folder),
        archive.import_archive(other, Path(shutil.make_archive(by_hand, "zip", by_hand))),
        other.add_run("Rerun", "baskets", other.keep(old.dataset), old.config),
    ]
    later = home.folder / "files" / "later.csv"
    wanted = read_like(later, old.dataset.report, same_slice=True).table
    for copy in copies:
        assert leaked(copy.folder) == []
        archive.check_whole(copy)
        assert copy.dataset.report.rows == old.dataset.report.rows
        assert_frame_equal(read_like(later, copy.dataset.report, same_slice=True).table, wanted)
    assert files_of(old) == before


def test_a_killed_export_leaves_nothing_beside_it(eventlens, format_2, tmp_path, monkeypatch):
    def look(*arguments):
        seen.extend(out.parent.iterdir())
        really_write(*arguments)

    seen, really_write, out = [], zipfile.ZipFile.write, tmp_path / "out" / "run.zip"
    out.parent.mkdir()
    (out.parent / f".partial-{2**30}-of-an-earlier-release.zip").touch()
    monkeypatch.setattr(zipfile.ZipFile, "write", look)
    eventlens("export", format_2["stream"].folder, "--out", out)
    assert (seen, list(out.parent.iterdir())) == ([], [out])
