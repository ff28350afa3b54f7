"""Whole-or-nothing writes and checked reads of the files that Eventlens stores."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FORMAT = 1
SCRATCH_PREFIX = ".partial-"


class StoreError(ValueError):
    """A stored data set or run cannot be opened or changed as asked."""


def scratch_beside(path: Path) -> Path:
    """A hidden, unused name on the same file system, which names the process that uses it."""
    return path.with_name(f"{SCRATCH_PREFIX}{os.getpid()}-{secrets.token_hex(4)}{path.suffix}")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def discard(path: Path) -> None:
    """Delete a folder so that it is never seen half deleted."""
    if path.exists():
        remove(path.rename(scratch_beside(path)))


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


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turn any failure to make sense of a stored file into a `StoreError` that names it."""
    try:
        yield path
    except StoreError:
        raise
    except FileNotFoundError as error:
        raise StoreError(f"{path} is missing.") from error
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise StoreError(f"{path} is damaged: {error}") from error


def write_json(path: Path, content: object) -> None:
    with atomically(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, allow_nan=False), encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        return {**json.loads(path.read_bytes())}


def read_manifest(path: Path) -> dict[str, Any]:
    """Read the file that describes a folder, and refuse a format from a later release."""
    manifest = read_json(path)
    with reading(path):
        if (found := manifest.pop("format")) > FORMAT:
            raise StoreError(
                f"{path.parent} is in format {found}, and this Eventlens reads up to format "
                f"{FORMAT}. Upgrade Eventlens to open it."
            )
    return manifest
