"""What was deleted or replaced, which can be brought back for a while.

Each item is a folder named `WHEN_KIND_ID`, so that one move both deletes and records it.
"""

import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from eventlens.runs.dataset import new_id
from eventlens.runs.files import Label, StoreError, discard, read_json, write_json
from eventlens.runs.run import Run
from eventlens_base.files import atomically, move

KEPT_FOR = timedelta(days=7)
# By the kind in an item's name. A deletion has that of the folder which it was taken from.
_NOUNS = {"datasets": "data set", "runs": "run", "replaced": "run", "file": "file"}


@dataclass(frozen=True)
class Deleted:
    """An item in the trash."""

    name: str
    noun: str
    when: datetime
    folder: Path  # the item
    path: Path  # the data set, run or file itself
    origin: Path  # where it goes back to
    was_replaced: bool

    @property
    def notice(self) -> str:
        """What a command says when it has replaced this."""
        way_back = f"or with: eventlens import {self.path}"
        if self.noun == "file":
            way_back = f"or copy it from {self.path}"
        return (
            f"The replaced {self.noun} “{self.name}” is in the trash for {KEPT_FOR.days} days. "
            f"Restore it on the dashboard’s Runs page, {way_back}"
        )


class Trash:
    """The trash of a home folder."""

    def __init__(self, home: Path) -> None:
        self._home, self._folder = home, home / "trash"

    def put(self, folder: Path) -> None:
        """Move one of the home's data sets or runs here."""
        self.expire()
        move(folder, self._new_item(folder.parent.name, folder.name))

    def keep_run(self, run: Run) -> Deleted:
        """Keep a copy of a run that is about to be replaced. It is restored to the home's runs."""
        self.expire()
        with atomically(item := self._new_item("replaced", new_id())) as draft:
            run.copy_to(draft)
        return self._open(item)

    def keep_file(self, path: Path) -> Deleted:
        """Keep a copy of a file that is about to be replaced."""
        self.expire()
        with atomically(item := self._new_item("file", new_id())) as draft:
            (draft / "file").mkdir(parents=True)
            shutil.copy(path, draft / "file")
            write_json(draft / "origin.json", {"path": str(path.absolute())})
        return self._open(item)

    def items(self) -> list[Deleted]:
        """Everything here. The last to arrive comes first."""
        paths = (path for kind in _NOUNS for path in self._folder.glob(f"[0-9]*_{kind}_*"))
        return [self._open(path) for path in sorted(paths, reverse=True)]

    def restore(self, item: Deleted) -> Path:
        """Put an item back, and return where. A file goes beside the one that replaced it."""
        if not item.path.exists():
            raise StoreError("It is no longer in the trash: it was restored, or deleted for good.")
        if item.noun == "file":
            with atomically(target := _free_name(item.origin)) as draft:
                shutil.copy(item.path, draft)
            self.destroy(item)
            return target
        if item.origin.exists():
            raise StoreError(f"“{item.name}” cannot go back: {item.origin} is taken.")
        move(item.path, item.origin)
        return item.origin

    def destroy(self, item: Deleted) -> None:
        """Delete an item for good."""
        discard(item.folder)

    def expire(self) -> None:
        """Delete for good whatever has been here for longer than `KEPT_FOR`."""
        for item in self.items():
            if datetime.now().astimezone() - item.when > KEPT_FOR:
                self.destroy(item)

    def _new_item(self, kind: str, stored_id: str) -> Path:
        return self._folder / f"{time.time_ns()}_{kind}_{stored_id}"

    def _open(self, folder: Path) -> Deleted:
        nanoseconds, kind, stored_id = folder.name.split("_", 2)
        name, path = stored_id, folder
        origin = self._home / ("datasets" if kind == "datasets" else "runs") / stored_id
        with suppress(StoreError):  # A damaged item is listed by its id, so that it can be deleted.
            if kind == "file":
                origin = Path(read_json(folder / "origin.json")["path"])
                name, path = origin.name, folder / "file" / origin.name
            else:
                name = Label.read(folder).name
        when = datetime.fromtimestamp(int(nanoseconds) / 1e9).astimezone()
        was_replaced = kind in ("replaced", "file")
        return Deleted(name, _NOUNS[kind], when, folder, path, origin, was_replaced)


def _free_name(path: Path) -> Path:
    """The path itself if nothing is there, or else one such as `report (restored 1).html`."""
    free, number = path, 0
    while free.exists():
        number += 1
        free = path.with_stem(f"{path.stem} (restored {number})")
    return free
