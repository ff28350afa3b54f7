"""Each write of each command fails in turn. What is left is the old state or the new one, whole."""

import builtins
import errno
import io
import os
import re
import shutil
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from zipfile import ZipFile

import pytest

import lantern_core
import mmrnn_core
from eventlens.cli import _COMMANDS, main, training
from eventlens.intake import write_csv
from eventlens.runs import Home, Run
from eventlens.runs.archive import check_whole
from eventlens.runs.contents import visible_files
from eventlens.runs.jobs import sweep
from eventlens.runs.queue import Tracker
from eventlens_base.files import remove

pytestmark = pytest.mark.slow

NETWORK = "network log.csv --out run --model structure"
BASKETS = "baskets shop.csv --out run --epochs 1"
SWEEP = "sweep shop.csv --out run --kappa 0 --seeds 1 --epochs 1"
EVENTS = "simulate events --out new --markers 9 --sequences 20"
ORDERS = "simulate orders --out new --customers 9 --items 20"
# A command, and those that come before it.
WRITING = {
    f"{NETWORK} --look-back 2 --truth truth.csv --replace": [NETWORK],
    f"{NETWORK} --truth truth.csv": [NETWORK],
    BASKETS: [],
    "read log.csv --as events --since 1 --dropped old.txt --replace": [],
    f"{SWEEP} --kappa 0.5": [SWEEP],
    "refresh run later.csv": [BASKETS],
    "resume run": [NETWORK, "interrupt"],
    "export run --out old.txt --replace": [NETWORK],
    "report run --out old.txt --replace": [NETWORK],
    "import run.zip": [NETWORK, "export run --out run.zip"],
    f"{EVENTS} --seed 1 --replace": [EVENTS],
    f"{ORDERS} --seed 1 --replace": [ORDERS],
}
PRINTING = {
    "read log.csv --as events": [],
    "next run log.csv": [NETWORK],
    "incidents run log.csv": [NETWORK],
    "generate run --count 3": [NETWORK],
    "precursors run --target 1 --within 1": [NETWORK],
    "open-sequences run log.csv": [NETWORK],
    "forecast run shop.csv": [BASKETS],
    "outlook run shop.csv": [BASKETS],
    "customers run": [BASKETS],
    "budget run": [BASKETS],
}
# These hold times, or are steps on the way to the results.
_VARYING = re.compile(
    r"(run|status|contents|dataset)\.json|first_edges|refreshes|trials/|checkpoint/"
)


class Disk:
    """Counts the files opened for writing and the renames, and fails at one of them."""

    def __init__(self, patch):
        self.count, self.failing, self.before = 0, None, lambda: None
        self._results = {}
        really_open, really_replace = io.open, os.replace

        def open_file(file, mode="r", *arguments, **options):
            opened = really_open(file, mode, *arguments, **options)
            if "w" in mode and self._fails():
                opened.close()
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return opened

        def replace(source, target):
            if self._fails():
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(source))
            really_replace(source, target)

        patch.setattr(io, "open", open_file)
        patch.setattr(builtins, "open", open_file)
        patch.setattr(os, "replace", replace)
        patch.setattr(os, "fsync", lambda _: None)
        patch.setattr(Tracker, "report", lambda *_: None)  # It writes by the clock.
        for module, name in (
            (lantern_core, "fit"),
            (mmrnn_core, "fit"),
            (mmrnn_core, "fit_outlook"),
        ):
            patch.setattr(module, name, self._remembered(getattr(module, name)))
        patch.setattr(training, "read", self._remembered(training.read))
        for name in ("prepare", "run_trials"):
            patch.setattr(sweep, name, self._remembered(getattr(sweep, name)))

    def _fails(self):
        self.before()
        self.count += 1
        return self.count == self.failing

    def _remembered(self, fit):
        """Slow work is repeated only if one of its own writes is to fail."""

        def remembered(data, *more, **options):
            key, start = (fit, repr(more[:1])), self.count
            result, writes = self._results.get(key, (None, 0))
            if result is None or start < (self.failing or 0) <= start + writes:
                result = fit(data, *more, **options)
                writes = self.count - start
                self._results[key] = result, writes
            self.count = start + writes
            return result

        return remembered

    @contextmanager
    def watching(self, failing=None, before=lambda: None):
        self.count, self.failing, self.before = 0, failing, before
        yield
        self.failing, self.before = None, lambda: None


@pytest.fixture(scope="module")
def disk():
    with pytest.MonkeyPatch.context() as patch:
        yield Disk(patch)


@pytest.fixture
def work(tmp_path, monkeypatch):
    """A folder with small inputs, a file of the user's, and the home."""
    (work := tmp_path / "work").mkdir()
    log, truth = lantern_core.simulate_events(markers=6, sequences=40)
    shop = mmrnn_core.simulate_orders(customers=12, orders=6, items=12, categories=4)
    later = shop.tail(3).assign(order_id="later")
    for name, table in {"log": log, "truth": truth, "shop": shop, "later": later}.items():
        write_csv(table, work / f"{name}.csv")
    (work / "old.txt").write_text("mine")
    monkeypatch.setenv("EVENTLENS_HOME", str(work / "home"))
    monkeypatch.chdir(work)
    return work


def call(line, output=None):
    """The exit status, and the last message."""
    with (
        redirect_stdout(output or io.StringIO()),
        redirect_stderr(messages := io.StringIO()),
        pytest.raises(SystemExit) as ending,
    ):
        main(line.split())
    return ending.value.code, messages.getvalue().strip().rpartition("\n")[2]


def prepare(lines):
    for line in lines:
        if line == "interrupt":
            status = Path("run/status.json")
            status.write_text(status.read_text().replace("finished", "running"))
        else:
            assert call(line)[0] == 0


def state(folder):
    """What a user finds. An unfinished run, which must open, shows no results."""
    found, in_runs = {}, set()
    for place in (*folder.glob("run"), *folder.glob("home/runs/[!.]*")):
        run = Run(place)
        check_whole(run)
        names = visible_files(run.folder)
        in_runs |= {run.folder / name for name in names}
        if run.is_finished():
            files = {it: (run.folder / it).read_bytes() for it in names if not _VARYING.search(it)}
            found["run" if place.name == "run" else "imported"] = run.config, run.grid, files
    for name in visible_files(folder):
        if (path := folder / name) not in in_runs and not name.startswith("home/trash/"):
            is_archive = path.read_bytes().startswith(b"PK")
            found[name] = len(ZipFile(path).namelist()) if is_archive else path.read_bytes()
    return found


def restore(work, saved):
    for path in work.iterdir():
        remove(path)
    shutil.copytree(saved, work, dirs_exist_ok=True)


@pytest.mark.parametrize("line", WRITING)
def test_a_failed_write_is_named_and_loses_nothing(line, disk, work, tmp_path):
    prepare(WRITING[line])
    Home()
    old, saved = state(work), shutil.copytree(work, tmp_path / "saved")
    with disk.watching():
        assert call(line)[0] == 0
    new, writes = state(work), disk.count
    assert new != old
    assert writes >= 2
    for failing in range(1, writes + 1):
        restore(work, saved)
        with disk.watching(failing):
            status, message = call(line)
        if disk.count >= failing and status != 0:
            assert (status, "The disk is full. " in message) == (2, True), (failing, message)
            assert "could not be written" in message
        assert state(work) in ([new] if status == 0 else [old, new]), (failing, message)
    restore(work, saved)
    with disk.watching(writes // 2):
        call(line)
    call(line)
    assert state(work) == new  # Giving the command again is all that it takes.


def test_a_crash_at_any_write_of_a_replacement_loses_nothing(disk, work, tmp_path):
    prepare([NETWORK])
    old, crashes = state(work), []

    def crash():
        disk.before = lambda: None
        crashes.append(shutil.copytree(work, tmp_path / str(len(crashes))))
        disk.before = crash

    with disk.watching(before=crash):
        call(f"{NETWORK} --look-back 3 --replace")
    is_new = [[old, state(work)].index(state(crashed)) for crashed in crashes]
    assert is_new == sorted(is_new)
    assert set(is_new) == {0, 1}


@pytest.mark.parametrize("line", PRINTING)
def test_output_that_cannot_be_written_is_an_error(line, disk, work):
    class Full(io.StringIO):
        def write(self, text):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    prepare(PRINTING[line])
    old = state(work)
    assert call(line, Full()) == (2, "Error: The disk is full. Free some space and try again.")
    assert state(work) == old


def test_every_command_is_tried():
    assert {line.split()[0] for line in WRITING | PRINTING} == _COMMANDS.keys() - {"app"}
