"""Deleted data sets and runs, which can be brought back for a while."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from eventlens.runs.files import StoreError, discard
from eventlens.runs.label import Label
from eventlens_base.files import move

KEPT_FOR = timedelta(days=7)
_NOUNS = {"datasets": "data set", "runs": "run"}


@dataclass(frozen=True)
class Deleted:
    name: str
    noun: str
    when: datetime
    folder: Path
    origin: Path


class Trash:
    """A folder's name here says when it was deleted and where from, so one move does it all."""

    def __init__(self, home: Path) -> None:
        self._home, self._folder = home, home / "trash"

    def put(self, folder: Path) -> None:
        self._folder.mkdir(exist_ok=True)
        move(folder, self._folder / f"{time.time_ns()}_{folder.parent.name}_{folder.name}")
        self.expire()

    def items(self) -> list[Deleted]:
        """The last to be deleted comes first."""
        paths = (path for shelf in _NOUNS for path in self._folder.glob(f"[0-9]*_{shelf}_*"))
        return [self._open(path) for path in sorted(paths, reverse=True)]

    def restore(self, item: Deleted) -> None:
        if not item.folder.exists():
            raise StoreError("It is no longer in the trash: it was restored, or deleted for good.")
        if item.origin.exists():
            raise StoreError(f"“{item.name}” cannot go back: {item.origin} is taken.")
        move(item.folder, item.origin)

    def destroy(self, item: Deleted) -> None:
        discard(item.folder)

    def expire(self) -> None:
        for item in self.items():
            if datetime.now().astimezone() - item.when > KEPT_FOR:
                self.destroy(item)

    def _open(self, folder: Path) -> Deleted:
        nanoseconds, shelf, stored_id = folder.name.split("_", 2)
        try:
            name = Label.read(folder).name
        except StoreError:
            name = stored_id
        when = datetime.fromtimestamp(int(nanoseconds) / 1e9).astimezone()
        return Deleted(name, _NOUNS[shelf], when, folder, self._home / shelf / stored_id)
