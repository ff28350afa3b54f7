"""The name and note that a user gives to a data set or a run."""

from dataclasses import asdict, dataclass
from pathlib import Path

from eventlens.runs.files import StoreError, read_json, reading, write_json

LONGEST_NAME = 200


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
