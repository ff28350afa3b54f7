"""What is deleted or replaced can be brought back."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from eventlens.runs import Run, StoreError, trash
from eventlens.runs.jobs.history import refreshes
from tests.eventlens.runs.stored import files_of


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


def test_a_replaced_run_comes_back_with_its_refreshes(eventlens, home, format_2, tmp_path):
    before = files_of(format_2["shop"])
    out = shutil.move(format_2["shop"].folder, tmp_path / "run")
    log = home.folder / "files" / "log.csv"
    said = eventlens("network", log, "--out", out, "--model", "structure", "--replace").err
    (replaced,) = home.trash.items()
    assert Run(out).kind == "network"
    assert f"eventlens import {replaced.path}" in said
    imported = Run(Path(eventlens("import", replaced.path).out.strip()))
    assert len(refreshes(imported)) == 1
    assert files_of(Run(home.trash.restore(replaced))) == before


@pytest.mark.parametrize("command", ["export", "report"])
def test_a_replaced_file_comes_back_beside_the_new_one(eventlens, home, format_2, file, command):
    out = file("mine", "old.txt")
    said = eventlens(command, format_2["sweep"].folder, "--out", out, "--replace").err
    assert "The replaced file “old.txt” is in the trash" in said
    restored = home.trash.restore(*home.trash.items())
    assert (restored, restored.read_text()) == (out.with_name("old (restored 1).txt"), "mine")
    assert (out.stat().st_size > 1000, home.trash.items()) == (True, [])
