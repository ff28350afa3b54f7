"""Whole-or-nothing writes: a reader finds the old file or the new one, even after a power cut."""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
SCRATCH_PREFIX = ".partial-"
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0)  # seconds


def scratch_beside(path: Path) -> Path:
    """A hidden, unused name on the same file system, which names the process that uses it."""
    return path.with_name(f"{SCRATCH_PREFIX}{os.getpid()}-{secrets.token_hex(4)}{path.suffix}")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def patiently(attempt: Callable[[], T]) -> T:
    """Windows refuses to move a file that is being read, or to read one that is being moved."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return attempt()
        time.sleep(pause)
    return attempt()


def move(source: Path, target: Path) -> None:
    patiently(lambda: source.replace(target))


def flush(path: Path) -> None:
    """Put a file, or all those in a folder, on the disk itself."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with naming(file), file.open("rb+") as written:
            os.fsync(written.fileno())


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """The system's error for a failed write does not say which file it was."""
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
