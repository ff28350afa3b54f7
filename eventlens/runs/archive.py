"""Moving runs between machines: a run folder as one zip file, and back."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd

import lantern_core
import mmrnn_core
from eventlens.findings import finding
from eventlens.runs.contents import (
    CONTENTS,
    check_contents,
    is_hidden,
    is_inside,
    listed,
    visible_files,
)
from eventlens.runs.files import StoreError, read_json, reading
from eventlens.runs.home import Home
from eventlens.runs.run import Run
from eventlens.runs.settings import core_of
from eventlens_base.files import atomically, naming

# MERGED checking
# Whether a run is whole: nothing in it is missing, cut short or altered.


def check_whole(run: Run) -> None:
    """Raises a `StoreError` that names the first damaged file."""
    if run.format > 1:
        read_json(run.folder / CONTENTS)
    check_contents(run.folder)
    with reading(run.folder / "run.json"):
        core_of(run.kind).Config(**run.config)
    if run.first_format == 1:  # Its data has no checksums.
        data = run.dataset.imported()
        _require(len(data.table) == data.report.kept, run, "data/table.parquet")
    if run.is_finished():
        with reading(run.folder / "metrics.json"):
            finding(run.kind, run.metrics())
        if run.format == 1:
            _check_format_1(run, data.table)


def _check_format_1(run: Run, data: pd.DataFrame) -> None:
    """Only its model has checksums, so its tables are compared with that and with the data."""
    if run.kind == "network":
        _check_table(run, "edges.csv", len(run.read_model(run.kind, lantern_core.load).edges))
        run.inputs()
        return
    if run.kind == "baskets":
        model = run.read_model(run.kind, mmrnn_core.load)
        _check_table(run, "error_by_gap.csv", len(model.error_by_gap))
        served = _check_table(run, "next_baskets.csv")["customer_id"].nunique()
        _require(served == data["customer_id"].nunique(), run, "next_baskets.csv")
        return
    with reading(run.folder / "trials") as trials:
        outcomes = [mmrnn_core.sweep.Outcome.load(it) for it in trials.glob("*.safetensors")]
        summary = mmrnn_core.sweep.summarise(outcomes)
    _check_table(run, "sweep.csv", len(summary.trials))
    for name in ("error_by_gap.csv", "objective.csv", "methods.csv"):
        _check_table(run, name)


def _check_table(run: Run, name: str, rows: int | None = None) -> pd.DataFrame:
    with reading(run.folder / name) as path:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        _require(path.read_bytes().endswith(b"\n") and rows in (None, len(table)), run, name)
    return table


def _require(is_whole: bool, run: Run, name: str) -> None:
    if not is_whole:
        raise StoreError(f"{run.folder / name} is damaged: it does not have all its rows.")


# MERGED archive
# Moving runs between machines: a run folder as one zip file, and back.

MOST_FILES = 50_000
MOST_BYTES = 20 * 10**9


def own_files(run: Run) -> list[str]:
    """Whatever else the user keeps in the folder does not travel."""
    own = {CONTENTS, *listed(run.folder), *(f"checkpoint/{it.name}" for it in run.checkpoints())}
    return [name for name in visible_files(run.folder) if name in own]


def export_run(run: Run, target: Path | IO[bytes]) -> None:
    with run.claimed(), zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        check_whole(run)
        for name in own_files(run):
            out.write(run.folder / name, name)


def import_folder(home: Home, folder: Path) -> Run:
    """Copy a run folder, such as one from the command line, into the home."""
    run = Run(folder)
    if run.status().state.active:
        raise StoreError(f"The run “{run.name}” is still training. Import it when it has ended.")
    return _import(home, {name: partial(FileIO, folder / name) for name in own_files(run)})


def import_archive(home: Home, source: Path | IO[bytes]) -> Run:
    """Unpack an exported run, or a run folder zipped by hand. Only plain files are written."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = _members(archive).items()
            return _import(home, {name: partial(archive.open, member) for name, member in members})
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise StoreError(f"The file cannot be read as a zip archive: {error}") from error


def _import(home: Home, openers: Mapping[str, Callable[[], IO[bytes]]]) -> Run:
    with atomically(target := home.new_run_folder()) as scratch:
        for name, opener in openers.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            with opener() as source, naming(scratch / name), (scratch / name).open("wb") as copy:
                shutil.copyfileobj(source, copy)
        try:
            check_whole(Run(scratch))
        except StoreError as error:
            cause = str(error).replace(f"{scratch}{os.sep}", "").replace(str(scratch), "It")
            raise StoreError(f"The run was not imported. {cause}") from error
    return Run(target)


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """The run's files, by their place in its folder."""
    files = {PurePosixPath(each.filename): each for each in archive.infolist() if not each.is_dir()}
    for name in files:
        if not is_inside(str(name)):
            raise StoreError(f"The archive was refused: “{name}” points outside its folder.")
    size = sum(member.file_size for member in files.values())
    if len(files) > MOST_FILES or size > MOST_BYTES:
        raise StoreError(
            f"The archive unpacks to {len(files):,} files and {size / 1e9:,.1f} GB; "
            f"the limits are {MOST_FILES:,} files and {MOST_BYTES / 1e9:.0f} GB."
        )
    roots = [name.parent for name in files if name.name == "run.json"]
    if len(roots) != 1:
        raise StoreError(f"The archive holds {len(roots)} runs, and must hold exactly one.")
    inside = {name.relative_to(roots[0]): files[name] for name in files if roots[0] in name.parents}
    return {str(name): member for name, member in inside.items() if not is_hidden(str(name))}
