"""Moving runs between machines: a run folder as one zip file, and back."""

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from eventlens.runs.files import StoreError
from eventlens.runs.home import Home
from eventlens.runs.run import Run
from eventlens_base.files import atomically

MOST_FILES = 50_000
MOST_BYTES = 20 * 10**9


def export_run(run: Run, target: Path | IO[bytes]) -> None:
    with run.claimed(), zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for name in _contents(run.folder):
            out.write(run.folder / name, name)


def import_folder(home: Home, folder: Path) -> Run:
    """Copy a run folder, such as one from the command line, into the home."""
    run = Run(folder)
    if run.status().state.active:
        raise StoreError(f"The run “{run.name}” is still training. Import it when it has ended.")
    with atomically(target := home.new_run_folder()) as scratch:
        for name in _contents(folder):
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, scratch / name)
    return Run(target)


def import_archive(home: Home, source: Path | IO[bytes]) -> Run:
    """Unpack an exported run, or a run folder zipped by hand. Only plain files are written."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = _members(archive)
            with atomically(target := home.new_run_folder()) as scratch:
                for name, member in members.items():
                    (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(member) as packed, (scratch / name).open("wb") as unpacked:
                        shutil.copyfileobj(packed, unpacked)
                _check_opens(scratch)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise StoreError(f"The file cannot be read as a zip archive: {error}") from error
    return Run(target)


def _is_hidden(name: PurePosixPath) -> bool:
    """Locks, flags and half-written files belong to the machine that made them."""
    return any(part.startswith(".") for part in name.parts)


def _contents(folder: Path) -> list[PurePosixPath]:
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink()]
    names = [PurePosixPath(path.relative_to(folder).as_posix()) for path in files]
    return [name for name in names if not _is_hidden(name)]


def _members(archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    """The run's files, by their place in its folder."""
    files = {PurePosixPath(each.filename): each for each in archive.infolist() if not each.is_dir()}
    for name in files:
        if name.is_absolute() or ".." in name.parts or {"\\", ":"} & set(str(name)):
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
    return {name: member for name, member in inside.items() if not _is_hidden(name)}


def _check_opens(folder: Path) -> None:
    try:
        Run(folder).status()
    except StoreError as error:
        raise StoreError(str(error).replace(str(folder), "The archive’s run")) from error
