"""What stored data sets and runs have in common: checked reads, JSON, locks and labels."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from eventlens_base.files import move, patiently, remove, scratch_beside, write_atomically

# Raise it with any change that an earlier release would misread, and see upgrade.py.
FORMAT = 3
LONGEST_NAME = 200

Json = dict[str, Any]


class StoreError(ValueError):
    """A stored data set or run cannot be opened or changed as asked."""


class EditConflict(StoreError):
    """Two people changed the same text."""


@dataclass(frozen=True)
class Label:
    """The name and note that a user gives to a data set or a run.

    They are kept in a file of their own, so that renaming never races with training.
    """

    name: str
    note: str = ""

    @classmethod
    def read(cls, folder: Path) -> "Label":
        """The label that is stored in a data set's or a run's folder."""
        with reading(folder / "label.json") as path:
            stored = read_json(path)
            return cls(str(stored["name"]), str(stored["note"]))

    def write(self, folder: Path) -> None:
        """Store the label in a folder. Raises `StoreError` if the name is blank or too long."""
        if not self.name.strip():
            raise StoreError("Give it a name.")
        if len(self.name) > LONGEST_NAME:
            raise StoreError(
                f"The name has {len(self.name):,} characters; the limit is {LONGEST_NAME}."
            )
        write_json(folder / "label.json", asdict(self))

    def write_edit(self, folder: Path, seen: "Label") -> None:
        """Store the fields that differ from those `seen`, unless someone else changed them too."""
        stored, before = Label.read(folder), asdict(seen)
        edits = {part: text for part, text in asdict(self).items() if text != before[part]}
        for part, text in edits.items():
            if (theirs := getattr(stored, part)) not in (before[part], text):
                raise EditConflict(f"Someone else has just changed the {part} to: “{theirs}”")
        replace(stored, **edits).write(folder)


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turn any failure to make sense of a stored file into a `StoreError` that names it."""
    try:
        yield path
    except StoreError:
        raise
    except FileNotFoundError as error:
        raise StoreError(f"{path} is missing.") from error
    except (OSError, ValueError, KeyError, TypeError, AttributeError, StopIteration) as error:
        raise StoreError(f"{path} is damaged: {error}") from error


def write_json(path: Path, content: object) -> None:
    """Store `content` whole or not at all."""
    write_atomically(path, json.dumps(content, indent=1, allow_nan=False).encode())


def read_json(path: Path) -> Json:
    """The object in a JSON file. Raises `StoreError` if it is missing or damaged."""
    with reading(path):
        return {**json.loads(patiently(path.read_bytes))}


def read_manifest(path: Path) -> Json:
    """Read the file that describes a folder, and refuse a format from a later release."""
    manifest = read_json(path)
    with reading(path):
        if (found := manifest["format"]) > FORMAT:
            raise StoreError(
                f"{path.parent} is in format {found}, and this Eventlens reads up to format "
                f"{FORMAT}. Upgrade Eventlens to open it."
            )
    return manifest


def lock(path: Path) -> BaseFileLock:
    """A lock between processes, which any thread may release and a team's members may take."""
    return FileLock(path, mode=0o660, thread_local=False)


def discard(path: Path) -> None:
    """Delete a folder so that it is never seen half deleted."""
    if path.exists():
        move(path, aside := scratch_beside(path))
        remove(aside)
