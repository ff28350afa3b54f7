import shutil
from pathlib import Path

import pytest

from eventlens.cli import main
from eventlens.intake import Options, read, write_csv
from eventlens.runs import Home


@pytest.fixture
def eventlens(capsys):
    def command(*arguments, status=0):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return printed

    return command


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes, and returns the path."""

    def write(content, name="input.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def imports(file):
    return lambda content, kind="events", **options: read(file(content), kind, Options(**options))


@pytest.fixture(scope="session")
def log_file(log, tmp_path_factory):
    write_csv(log, path := tmp_path_factory.mktemp("log") / "events.csv")
    return path


@pytest.fixture(scope="session")
def shop_file(shop, tmp_path_factory):
    write_csv(shop, path := tmp_path_factory.mktemp("shop") / "orders.csv")
    return path


@pytest.fixture
def home():
    return Home()


@pytest.fixture
def released(home):
    """The finished runs of format 1, by name, unpacked in the home. They cost no training."""
    return unpacked("format-1.zip", home)


@pytest.fixture
def format_2(home):
    """The same of format 2: lantern, stream, shop and sweep. Their input is in `files/` there."""
    return unpacked("format-2.zip", home)


def unpacked(name, home):
    """A release wrote each archive, and none may be written again."""
    shutil.unpack_archive(Path(__file__).parent / "runs" / name, home.folder)
    return {run.name: run for run in home.runs()}
