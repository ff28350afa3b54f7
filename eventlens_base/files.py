"""Whole-or-nothing writes, scratch files that do not outlive their process, and private folders.

A reader finds the old file or the new one, even after a power cut.
"""

import hashlib
import os
import secrets
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
SCRATCH_PREFIX = ".partial-"
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0)  # seconds
_TEAM_FOLDER = stat.S_ISGID | stat.S_IWGRP


def scratch_beside(path: Path) -> Path:
    """A hidden, unused name on the same file system, which names the process that uses it."""
    return path.with_name(f"{SCRATCH_PREFIX}{os.getpid()}-{secrets.token_hex(4)}{path.suffix}")


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a private folder in `parent`, or among the temporary files, and remove it afterwards.

    If the process is killed first, the next one that asks for a folder there removes it.
    """
    parent = parent or Path(tempfile.gettempdir())
    remove_leftovers(parent)
    folder = scratch_beside(parent / "folder")
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        remove(folder)


def remove_leftovers(folder: Path) -> None:
    """Delete the scratch files that processes which no longer exist have left in a folder."""
    import psutil  # `eventlens --help` imports this module, and has no time for it.

    for path in folder.glob(f"{SCRATCH_PREFIX}*"):
        writer = path.name.removeprefix(SCRATCH_PREFIX).partition("-")[0]
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            with suppress(PermissionError):  # It is another account's.
                remove(path)


@contextmanager
def removed_if_killed(file: Path) -> Iterator[None]:
    """Have a scratch file deleted when the block ends, even if this process is killed first.

    A second process waits for its input to close, which the system does in either case.
    """
    waiter = (
        "import pathlib, sys; sys.stdin.read(); pathlib.Path(sys.argv[1]).unlink(missing_ok=True)"
    )
    command = [sys.executable, "-I", "-S", "-c", waiter, str(file)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield


def make_private(folder: Path) -> None:
    """Close a folder to every account but its owner's, or but its team's.

    Once it has met a team's folder, this process lets the group change whatever it writes, since
    the team could otherwise only look.
    """
    mode = stat.S_IMODE(folder.stat().st_mode)
    closed = stat.S_IRWXO | stat.S_IRWXG
    if is_team_folder(folder):
        closed = stat.S_IRWXO
        os.umask(closed)
    if mode & closed:
        with suppress(OSError):  # It is another account's, or on a drive that has no permissions.
            folder.chmod(mode & ~closed)


def is_team_folder(folder: Path) -> bool:
    """Whether a folder is setgid and writable by its group, as `chmod 2770` makes it."""
    return folder.stat().st_mode & _TEAM_FOLDER == _TEAM_FOLDER


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def patiently(attempt: Callable[[], T]) -> T:
    """The result of `attempt`, which is repeated for a moment while permission is denied.

    Windows refuses to move a file that is being read, or to read one that is being moved.
    """
    for pause in _PAUSES:
        with suppress(PermissionError):
            return attempt()
        time.sleep(pause)
    return attempt()


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder in one step, over any file at `target`."""
    patiently(lambda: source.replace(target))


def flush(path: Path) -> None:
    """Put a file, or all those in a folder, on the disk itself."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with naming(file), file.open("rb+") as written:
            os.fsync(written.fileno())


def digest(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Name `path` in an `OSError` that names no file, as that of a failed write does not."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


@contextmanager
def drafting(scratch: Path, path: Path) -> Iterator[Path]:
    """Yield a scratch path, and remove it afterwards. A failed write names `path` in its place."""
    try:
        with naming(path):
            yield scratch
    except OSError as error:
        error.filename = str(error.filename).replace(str(scratch), str(path))
        raise
    finally:
        remove(scratch)


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path; the file or folder written there then becomes `path` in one step."""
    with drafting(scratch_beside(path), path) as scratch:
        yield scratch
        flush(scratch)
        move(scratch, path)


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, making its folder if needed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomically(path) as scratch:
        scratch.write_bytes(content)


def write_together(paths: Sequence[Path], write: Callable[[Path, Path], object]) -> None:
    """Call `write(path, scratch)` for files that belong together. If one fails, none changes."""
    with ExitStack() as tidy, ExitStack() as undo:
        drafts = {}
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = tidy.enter_context(drafting(scratch_beside(path), path))
            write(path, drafts[path])
            flush(drafts[path])
        for path, draft in drafts.items():
            if path.is_file():
                move(path, earlier := tidy.enter_context(drafting(scratch_beside(path), path)))
                undo.callback(move, earlier, path)
            move(draft, path)
            undo.callback(remove, path)
        undo.pop_all()
