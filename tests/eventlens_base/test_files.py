"""Scratch folders, which hold copies of users' data."""

import subprocess
import sys

from eventlens_base.files import scratch_folder
from tests.waiting import wait_until

KILLED = """
import os, sys
from pathlib import Path
from eventlens_base.files import scratch_folder
with scratch_folder(Path(sys.argv[1])) as folder:
    (folder / "shop.csv").touch()
    os._exit(0)
"""


def test_the_next_process_removes_what_a_killed_one_left_but_not_what_is_in_use(tmp_path):
    with scratch_folder(tmp_path) as in_use:
        subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=True)
        assert len(list(tmp_path.rglob("shop.csv"))) == 1
        with scratch_folder(tmp_path) as latest:
            assert set(tmp_path.iterdir()) == {in_use, latest}
            assert latest.stat().st_mode & 0o077 == 0
    assert list(tmp_path.iterdir()) == []


def test_a_scratch_file_does_not_outlive_a_killed_process(tmp_path):
    (draft := tmp_path / "draft.zip").write_text("customers")
    writer = (
        "import sys; from eventlens_base.files import removed_if_killed\n"
        "with removed_if_killed(sys.argv[1]): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", writer, draft], **pipes) as process:
        process.stdout.readline()
        assert draft.exists()
        process.kill()
        process.wait()
    wait_until(lambda: not draft.exists())
