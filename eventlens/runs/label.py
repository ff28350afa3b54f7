"""The name and note that a user gives to a data set or a run."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from eventlens.runs.files import StoreError, read_json, reading, write_json

LONGEST_NAME = 200


class EditConflict(StoreError):
    """Two people changed the same text."""


@dataclass(frozen=True)
class Label:
    """Kept in a file of its own, so that renaming never races with training."""

    name: str
    note: str = ""

    @classmethod
    def read(cls, folder: Path) -> "Label":
        with reading(folder / "label.json") as path:
            stored = read_json(path)
            return cls(str(stored["name"]), str(stored["note"]))

    def write(self, folder: Path) -> None:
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
