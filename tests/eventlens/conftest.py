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
