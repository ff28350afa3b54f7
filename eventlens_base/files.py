"""Whole-or-nothing writes: a reader finds the old file or the new one, even after a power cut."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SCRATCH_PREFIX = ".partial-"


def scratch_beside(path: Path) -> Path:
    """A hidden, unused name on the same file system, which names the process that uses it."""
    return path.with_name(f"{SCRATCH_PREFIX}{os.getpid()}-{secrets.token_hex(4)}{path.suffix}")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path; the file or folder written there then becomes `path` in one step."""
    scratch = scratch_beside(path)
    try:
        yield scratch
        for file in filter(Path.is_file, [scratch, *scratch.rglob("*")]):
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        remove(scratch)


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomically(path) as scratch:
        scratch.write_bytes(content)
