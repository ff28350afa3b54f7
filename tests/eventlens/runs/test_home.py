"""The home folder and what it stores: damage, labels, permissions and expiry."""

import json
import os
import time
from dataclasses import replace

import pytest
from pandas.testing import assert_frame_equal

from eventlens.intake import read
from eventlens.runs import Home, StoreError
from eventlens.runs.files import EditConflict, Label
from eventlens.runs.jobs.network import load_network
from tests.eventlens.runs.stored import mode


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


def test_two_people_editing_one_label(old):
    seen = old.label
    replace(seen, name="Theirs").write_edit(old.folder, seen)
    replace(seen, note="Mine").write_edit(old.folder, seen)
    with pytest.raises(EditConflict, match="note to: “Mine”"):
        replace(seen, note="A third").write_edit(old.folder, seen)
    assert Label.read(old.folder) == Label("Theirs", "Mine")


@pytest.fixture
def open_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.usefixtures("open_umask")
def test_a_home_a_run_and_an_export_are_their_owners_alone(eventlens, tmp_path, log_file):
    (existing := tmp_path / "existing").mkdir(mode=0o755)
    (empty := tmp_path / "empty").mkdir(mode=0o755)
    for out in (tmp_path / "new", empty):
        eventlens("network", log_file, "--out", out, "--model", "structure")
    eventlens("export", empty, "--out", tmp_path / "run.zip")
    folders = Home().folder, Home(existing).folder, tmp_path / "new", empty
    assert [mode(folder) for folder in folders] == [0o700] * 4
    assert mode(tmp_path / "run.zip") == 0o600


def test_a_home_among_other_things_closes_only_its_own_folders(tmp_path):
    (tmp_path / "someone else’s").touch()
    tmp_path.chmod(0o755)
    Home(tmp_path)
    assert (mode(tmp_path), {mode(path) for path in tmp_path.glob("*/")}) == (0o755, {0o700})


@pytest.mark.usefixtures("open_umask")
def test_a_teams_home_is_open_to_its_group_and_no_one_else(eventlens, tmp_path, log_file):
    (team := tmp_path / "home").mkdir()
    team.chmod(0o2775)
    eventlens("network", log_file, "--model", "structure")
    paths = [team, *team.rglob("*")]
    assert any(path.name == "edges.csv" for path in paths)
    assert [path for path in paths if mode(path) & 0o067 != 0o060] == []


def test_an_abandoned_upload_goes_after_two_days_without_another(home):
    for name, days in (("fresh", 1.9), ("abandoned", 2.1)):
        (home.uploads / name).mkdir()
        (home.uploads / name / "shop.csv").touch()
        os.utime(home.uploads / name, (time.time() - days * 86_400,) * 2)
    assert [path.name for path in Home().uploads.iterdir()] == ["fresh"]
