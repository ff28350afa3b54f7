"""Looking into stored runs."""

import io
import stat
import zipfile

import pandas as pd

from eventlens.runs import archive
from eventlens.runs.contents import visible_files

# Of the shop in format-2.zip: its run's filter, and values that only the other rows have.
FILTER = ("--where", "Country=France", "--leave-out", "Item 16")
_LEFT_OUT = ("Spain", "Maria", "+34 600", "C05", "Item 16")


def files_of(run):
    return {name: (run.folder / name).read_bytes() for name in visible_files(run.folder)}


def edges(*pairs):
    return pd.DataFrame(pairs, columns=["source", "target"])


def exported(run, **more):
    archive.export_run(run, packed := io.BytesIO())
    with zipfile.ZipFile(packed, "a") as out:
        for name, content in more.items():
            out.writestr(name, content)
    return packed


def network(run, *flags):
    log = run.folder / "my-events.csv"
    return "network", log, "--out", run.folder, "--model", "structure", *flags


def leaked(folder):
    """Each value of a row that the shop's run did not keep, with the file that holds it."""
    found = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        text = path.read_bytes().decode(errors="ignore")
        if path.suffix == ".parquet":
            table = pd.read_parquet(path)
            unused = [list(it.cat.categories) for _, it in table.select_dtypes("category").items()]
            text = f"{table.to_csv()} {unused}"
        found += [(path.name, value) for value in _LEFT_OUT if value in text]
    return [(name, value) for name, value in found if not name.endswith(".safetensors")]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)
