"""Moving runs between machines: a run folder as one zip file, and back.

Only whole runs travel, with only the files that Eventlens wrote and only the rows that were kept.
"""

import os
import shutil
import zipfile
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import IO

from eventlens.findings import finding
from eventlens.runs import upgrade
from eventlens.runs.contents import check_contents, is_hidden, is_inside, visible_files
from eventlens.runs.files import StoreError, reading
from eventlens.runs.home import Home
from eventlens.runs.run import TOPOLOGY, TRUTH, Run
from eventlens.runs.settings import core_of
from eventlens.wording import counted
from eventlens_base.files import atomically, naming, scratch_folder

MOST_FILES = 50_000
MOST_BYTES = 20 * 10**9
_INPUTS = {TRUTH: "the true network", TOPOLOGY: "the topology"}


def check_whole(run: Run) -> None:
    """Raise a `StoreError` that names the first file that is missing, cut short or altered."""
    check_contents(run.folder)
    with reading(run.folder / "run.json"):
        core_of(run.kind).Config(**run.config)
    if run.is_finished():
        with reading(run.folder / "metrics.json"):
            finding(run)
    upgrade.check_files_without_checksums(run)


def export_run(run: Run, target: Path | IO[bytes]) -> None:
    """Write a run as a zip to `target`. Raises `StoreError` if it is damaged or still training."""
    with run.claimed(), scratch_folder(run.folder) as scratch:
        check_whole(run)
        if not run.dataset.is_kept_only:
            run.copy_to(scratch)
            upgrade.remove_dropped_rows(run := Run(scratch))
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name in run.own_files():
                archive.write(run.folder / name, name)


def describe_export(run: Run) -> str:
    """What an export of the run holds, in words: how many customers or sequences, which columns."""
    if run.kind == "baskets":
        from eventlens.runs.jobs.history import history  # An event log has no need of its core.

        table = history(run)[0]  # with the later orders
    elif run.kind == "network":
        from eventlens.runs.jobs.stream import with_later_events  # Only an export needs it.

        table = with_later_events(run)
    else:
        table = run.dataset.table()
    row, owner = ("event", "sequence") if run.kind == "network" else ("order line", "customer")
    owners = counted(table[f"{owner}_id"].nunique(), owner)
    columns = ", ".join(name for name, column in table.items() if column.notna().any())
    inputs = "".join(f", {_INPUTS[name]}" for name in run.inputs())
    return (
        f"The export holds the run’s settings and results{inputs}, and its data: "
        f"{counted(len(table), row)} of {owners}, with the columns {columns}. It holds no row "
        "that was dropped or left out."
    )


def import_folder(home: Home, folder: Path) -> Run:
    """Copy a run folder, such as one from the command line, into the home. Returns the copy."""
    run = Run(folder)
    if run.status().state.active:
        raise StoreError(f"The run “{run.name}” is still training. Import it when it has ended.")
    return _import(home, run.copy_to)


def import_archive(home: Home, source: Path | IO[bytes]) -> Run:
    """Unpack an export, or a run folder zipped by hand, into the home. Returns the new run."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = _members(archive)
            return _import(home, lambda folder: _unpack(archive, members, folder))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise StoreError(f"The file cannot be read as a zip archive: {error}") from error


def _import(home: Home, fill: Callable[[Path], None]) -> Run:
    """`fill` writes the run's files to a draft, which joins the home only if it is a whole run."""
    with atomically(target := home.new_run_folder()) as draft:
        fill(draft)
        try:
            check_whole(run := Run(draft))
            for name in set(visible_files(draft)).difference(run.own_files()):
                (draft / name).unlink()
            upgrade.remove_dropped_rows(run)
            run.amend(imported=datetime.now(UTC).isoformat())
        except StoreError as error:
            cause = str(error).replace(f"{draft}{os.sep}", "").replace(str(draft), "It")
            raise StoreError(f"The run was not imported. {cause}") from error
    return Run(target)


def _unpack(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo], folder: Path) -> None:
    """Write each member as a plain file, even one that the archive calls a link."""
    for name, member in members.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as source, naming(path), path.open("wb") as copy:
            shutil.copyfileobj(source, copy)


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
