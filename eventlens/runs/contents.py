"""The list of what Eventlens wrote in a run folder, and changes to several files in one step.

A change is drafted in a hidden folder, and takes effect when that is renamed to `.change`. Its
files then move into place, the list last. Whoever opens the run next completes a change that was
cut short. Files that are not on the list are the user's, and are never removed or overwritten.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from eventlens.runs import upgrade
from eventlens.runs.files import StoreError, discard, lock, read_json, write_json
from eventlens_base.files import digest, drafting, flush, make_private, move, scratch_beside

CONTENTS = "contents.json"
_PENDING = ".change"
_REWRITTEN_IN_PLACE = ("run.json", "label.json", "status.json")  # so they have no checksum


@dataclass(frozen=True)
class Change:
    """Files that are to be written to a run's folder, or removed from it, in one step."""

    draft: Path  # laid out like the run's folder
    removed: set[str] = field(default_factory=set)  # names of files or folders

    def path(self, name: str) -> Path:
        """Where to write the file or folder that is to replace `name`."""
        self.removed.add(name)
        (self.draft / name).parent.mkdir(parents=True, exist_ok=True)
        return self.draft / name

    def keeps(self, name: str) -> bool:
        """Whether the file of this name stays as it is."""
        return not any(f"{name}/".startswith(f"{gone}/") for gone in self.removed)


@contextmanager
def changing(folder: Path) -> Iterator[Change]:
    """Yield a change to fill in. It takes effect when the block ends without an error."""
    make_private(folder)
    with drafting(scratch_beside(folder / _PENDING), folder) as draft:
        draft.mkdir()
        yield (change := Change(draft))
        flush(draft)
        written = {name: _checksum(draft, name) for name in visible_files(draft)}
        with _settled(folder):
            kept = {name: it for name, it in listed(folder).items() if change.keeps(name)}
            write_json(draft / CONTENTS, kept | written)
            _commit(draft, folder)


def replace_contents(folder: Path, source: Path) -> None:
    """Let the run in `source` take the place of the one in `folder`."""
    complete_change(source)
    make_private(folder)
    with _settled(folder):
        _commit(source, folder)


def complete_change(folder: Path) -> None:
    """Finish a change to the folder that a crash cut short, if there is one."""
    if (folder / _PENDING).exists():
        with _settled(folder):
            pass


def listed(folder: Path) -> dict[str, str]:
    """Eventlens's files by name, each with its checksum or a blank."""
    if (folder / CONTENTS).exists():
        return {name: it for name, it in read_json(folder / CONTENTS).items() if is_inside(name)}
    if not (folder / "run.json").exists():
        return {}
    return dict.fromkeys(upgrade.unlisted_files(folder), "")


def check_contents(folder: Path) -> None:
    """Raise a `StoreError` that names the first listed file that is missing or altered."""
    for name, checksum in listed(folder).items():
        if not (folder / name).is_file():
            raise StoreError(f"{folder / name} is missing.")
        if checksum and checksum != _checksum(folder, name):
            raise StoreError(f"{folder / name} is damaged: it has changed since it was saved.")


def visible_files(folder: Path) -> list[str]:
    """The names of the plain files in a folder and below it, without the hidden ones."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink()]
    names = [path.relative_to(folder).as_posix() for path in files]
    return [name for name in names if not is_hidden(name)]


def is_hidden(name: str) -> bool:
    """Whether a name is that of a lock, a flag or a draft, which never leave their machine."""
    return any(part.startswith(".") for part in PurePosixPath(name).parts)


def is_inside(name: str) -> bool:
    """Whether a file's name stays inside the folder that it is relative to, on every system."""
    return not (name.startswith("/") or ".." in name.split("/") or {"\\", ":"} & set(name))


def _checksum(folder: Path, name: str) -> str:
    return "" if name in _REWRITTEN_IN_PLACE else digest(folder / name)


@contextmanager
def _settled(folder: Path) -> Iterator[None]:
    """Hold the folder, with no change under way."""
    with lock(folder / ".changing"):
        _apply(folder)
        yield


def _commit(draft: Path, folder: Path) -> None:
    for name in sorted(listed(draft).keys() - listed(folder).keys()):
        if (folder / name).exists():
            raise StoreError(
                f"Eventlens did not write {folder / name}, and will not overwrite it. "
                "Move it away, and resume the run."
            )
    if not (folder / CONTENTS).exists() and (known := listed(folder)):
        # A folder without a list gets one first, or its files could not be told from the new ones.
        write_json(folder / CONTENTS, known)
    move(draft, folder / _PENDING)
    _apply(folder)


def _apply(folder: Path) -> None:
    """Move a committed change into place. It is safe to interrupt and to repeat."""
    pending = folder / _PENDING
    if (pending / CONTENTS).exists():
        names = listed(pending)
        for name in listed(folder).keys() - names.keys():
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # A folder goes with its last file.
                for parent in PurePosixPath(name).parents[:-1]:
                    (folder / parent).rmdir()
        for name in [*filter(names.__contains__, visible_files(pending)), CONTENTS]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            move(pending / name, folder / name)
    discard(pending)
